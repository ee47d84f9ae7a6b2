"""What a penalised fit is without its rows: plain records of arrays, numbers and strings."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.models.penalised.arguments import FamilyName
from statlearn.models.penalised.solver.problem import Path
from statlearn.resampling.losses import Loss
from statlearn.resampling.scores import best_index, one_se_index
from statlearn.solvers.families import Family


@dataclass(frozen=True, eq=False)
class PathRecord:
    family: FamilyName | Family
    alpha: float
    path: Path
    nulldev: float
    has_one_lambda: bool  # it was given as a number, so results have no axis for it
    # By term, for summaries. They cost a pass over the rows, so a fit that has its rows computes them when asked.
    term_covariances: dict[int, Matrix] | None = None


@dataclass(frozen=True, eq=False)
class Curve:
    """One alpha's cross-validated losses and their standard errors, each gammas x lambdas."""

    alpha: float
    lambdas: Vector
    gammas: Vector
    estimates: Matrix
    errors: Matrix

    def __post_init__(self) -> None:
        if not self.estimates.shape == self.errors.shape == (*self.gammas.shape, *self.lambdas.shape):
            raise ValueError("the losses do not match their lambdas")


class Place(NamedTuple):
    """On a curve."""

    gamma: int
    lambda_: int


@dataclass(frozen=True, eq=False)
class CvRecord:
    curves: tuple[Curve, ...]
    chosen: int  # the best curve
    loss_name: str
    higher_is_better: bool
    cost_threshold: float | None
    fold_paths: tuple[Path, ...]  # for the best alpha
    folds: str  # their description
    rows_are_independent: bool = True  # false where the folds keep groups together or run forward in time

    @property
    def curve(self) -> Curve:
        return self.curves[self.chosen]

    @property
    def loss(self) -> Loss:
        """Enough of it to print, and to choose by."""
        return Loss(self.loss_name, higher_is_better=self.higher_is_better, threshold=self.cost_threshold)

    @cached_property
    def places(self) -> dict[str, Place]:
        """Of "lambda.min" and "lambda.1se". The simplest model has the largest lambda, and then the largest gamma."""
        gammas = len(self.curve.gammas)
        estimates = self.curve.estimates[::-1].T.ravel()
        errors = self.curve.errors[::-1].T.ravel()
        found = {
            "lambda.min": best_index(estimates, self.loss),
            "lambda.1se": one_se_index(estimates, errors, self.loss),
        }
        return {name: Place(gammas - 1 - place % gammas, place // gammas) for name, place in found.items()}


def best_curve(curves: list[Curve], loss: Loss) -> int:
    bests = [curve.estimates.flat[best_index(curve.estimates.ravel(), loss)] for curve in curves]
    return best_index(np.array(bests), loss)
