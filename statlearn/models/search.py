"""How a model was chosen, so that cross-validation can repeat the choice."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.inference.scoring import Predict
from statlearn.storage.records import NOT_SAVED


@dataclass(frozen=True, eq=False)
class Search:
    """The search that chose a model."""

    note: str  # for its summary
    steps: pd.DataFrame | None = None
    # Repeats the choice on some rows of the fit's table, and predicts others.
    held_out: Callable[[Index, Index, Predict], Matrix] | None = field(default=None, metadata=NOT_SAVED)
    # Takes the place of cv, where the search has folds of its own.
    validate: Callable[..., Any] | None = field(default=None, metadata=NOT_SAVED)
