"""Names for the kinds of array that pass between packages."""

from collections.abc import Callable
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


def quantiles_by_rank(ranked: Callable[[Index], Vector], size: int, shares: Vector) -> Vector:
    """R's default quantiles, from a function that gives the values at some places in sorted order."""
    at = shares * (size - 1)
    below, above = np.split(ranked(np.append(np.floor(at), np.ceil(at)).astype(np.intp)), 2)
    return below + (at % 1) * (above - below)


def read_only(values: Vector) -> Vector:
    """A view that a user can be given, and cannot change a fit through."""
    view = values.view()
    view.flags.writeable = False
    return view


def spaced_rows(n: int, least: int) -> slice:
    """Evenly spaced rows: `least` of them or a few more, or all `n`."""
    return slice(0, n, max(n // least, 1))
