"""Verbs of a fit that rest on cross-validation. That is built on models, so `selection` registers what they do."""

from functools import singledispatch
from pathlib import Path

from statlearn.base.types import DataLike, Grouping
from statlearn.inference.importance import TermImportance
from statlearn.resampling.folds import Folds
from statlearn.resampling.loss_choice import LossLike


@singledispatch
def importance_of(
    fit: object, data: DataLike | None, folds: Folds | None, loss: LossLike | None, groups: Grouping | None, seed: int
) -> TermImportance:
    raise NotImplementedError


@singledispatch
def report_of(
    fit: object, path: Path, title: str | None, folds: Folds | None, loss: LossLike | None, groups: Grouping | None
) -> Path:
    raise NotImplementedError
