"""Fits to some of a model's columns, or with one coefficient held. Tests of terms and profiles are made of these."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.design import Design
from statlearn.inference.estimates import Estimates
from statlearn.inference.training import TrainingRows


class Submodel(NamedTuple):
    """`deviance` is on the model's own scale, and NaN where there is no fit. `rank` counts a scale's estimate too."""

    deviance: float
    rank: int


class HeldFit(NamedTuple):
    """`values` are laid out as the model's estimates are, with the held one among them."""

    deviance: float
    values: Vector


class Submodels(ABC):
    """A model writes `fit` and `held`. The rest suits a likelihood with no dispersion, and is there to be overridden.

    Columns are those of the model's design.
    """

    # Which of R's layouts the tables follow: that of lm, of glm, or of a model that has just a likelihood.
    layout: Literal["variance", "deviance", "likelihood"] = "likelihood"
    estimates_dispersion = False
    is_mixed = False
    is_nonlinear = False  # whether the mean is a curve in the estimates, so that tests and profiles are those of nls
    is_sequential = False  # whether tables of just a likelihood are those of R's survival package, of type 1 by default
    notes: tuple[str, ...] = ()  # for every table
    why_no_search: str | None = None  # if the AICs of submodels are not what their own fits would have
    why_not_comparable: str | None = None  # if the deviance cannot be set against another fit's

    def __init__(self, estimates: Estimates, kind: str, limit_of_kind: str | None = None) -> None:
        """`kind` names the distribution and link. `limit_of_kind` is another that lies on this one's boundary."""
        if np.isnan(estimates.deviance):
            raise ValueError("Tests of terms need the fit's loglik or deviance, and its Estimates have neither.")
        self.estimates = estimates
        self.kind = kind
        self.limit_of_kind = limit_of_kind

    @abstractmethod
    def fit(self, columns: Index) -> Submodel:
        """The fit to these columns."""

    @abstractmethod
    def held(self, place: int, value: float, start: Vector | None) -> HeldFit | None:
        """The best fit with any one estimate, a scale too, held at a value; None if it cannot be found."""

    def neighbours(self, columns: Index, drops: Sequence[Index], adds: Sequence[Index]) -> list[Submodel]:
        """The fit to some columns; then without each group of them in `drops`; then with each group in `adds`."""
        return [
            self.fit(columns),
            *(self.fit(columns[~np.isin(columns, group)]) for group in drops),
            *(self.fit(np.append(columns, group)) for group in adds),
        ]

    def design(self, rows: TrainingRows) -> Design:
        """The columns that another model's must span for this one to be nested in it."""
        return rows.frame.design

    def random_structure(self) -> set[tuple[object, ...]]:
        """The variances and covariances that another model must have too, for this one to be nested in it."""
        return set()

    def widened(self, wider: "Submodels") -> "Submodels":
        """The submodels of a fit with more terms, holding whatever these hold."""
        return wider

    @property
    def deviance(self) -> float:
        """What the model's own fit minimises, with any penalty."""
        return self.estimates.deviance

    @property
    def pearson_statistic(self) -> float:
        """For F tests on an estimated dispersion, which only the layouts of lm and glm have."""
        return np.nan

    def changes(self, deviances: Vector) -> Vector:
        """How far -2 log likelihood moves from the model to others of the same rows."""
        return (deviances - self.deviance) / self.estimates.dispersion

    def criteria(self, columns: Index | None, submodels: Sequence[Submodel], penalty: float) -> Vector:
        """R's extractAIC of the neighbours of a fit to some `columns`, or by default of the model's own."""
        deviances, ranks = np.array(submodels, float).T
        estimates = self.estimates
        return estimates.information_criterion(2) + self.changes(deviances) - 2 * estimates.rank + penalty * ranks

    def quick_profile(self, places: Index, cutoff: float) -> Matrix:
        """Places x 2: those ends of profile intervals that the model can find quickly, and NaN for the rest."""
        return np.full((len(places), 2), np.nan)

    def separation(self, place: int) -> tuple[int, float] | None:
        """Under separation: the side on which this estimate is unbounded, or 0; and a step that the data can tell."""
        return None
