"""Names for the kinds of array that pass between packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[Any]  # numbers along one axis
Matrix = NDArray[Any]  # numbers along any number of axes
Index = NDArray[Any]  # positions or codes
Mask = NDArray[Any]  # true or false
Rows = slice | Index

ALL = slice(None)
EPSILON = float(np.finfo(float).eps)
