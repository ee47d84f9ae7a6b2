"""What a model offers when it can give its held-out predictions without a refit for each fold."""

from collections.abc import Sequence
from typing import Protocol

from statlearn.base.arrays import Index, Matrix
from statlearn.formula.blueprint import NewRows
from statlearn.resampling.folds import Plan

Pending = list[tuple[int, int, int]]  # the member, repeat and fold of each refit that is still needed


class CvShortcut(Protocol):
    """For one model, or for several members that each use some of one model's columns."""

    @property
    def members(self) -> Sequence[Index]:
        """Each one's columns."""

    def means(self, new: NewRows) -> Matrix:
        """Members x rows, from all the training rows."""

    def held_out(self, rows: Index, plan: Plan) -> tuple[Matrix, Pending]:
        """Members x repeats x rows, NaN where a fold is pending. The plan is for these of the training rows."""
