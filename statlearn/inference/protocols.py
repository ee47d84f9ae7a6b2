"""What a model supplies. Every verb of inference is written against one of these, and never against a model's class."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

from statlearn.base.arrays import Matrix
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.response import ResponseSpec
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.row_scores import RowScores
from statlearn.inference.small_sample import Ddf, SmallSample
from statlearn.inference.submodels import Submodels
from statlearn.inference.training import Training, TrainingRows
from statlearn.solvers.families import Family


class PrintedCall(Protocol):
    @property
    def name(self) -> str:
        """The fitter's."""

    @property
    def formula(self) -> str: ...

    def text(self) -> str: ...


@runtime_checkable
class Model(Protocol):
    """Gives predictions, scores, cross-validation and effect plots."""

    @property
    def call(self) -> PrintedCall: ...

    @property
    def training(self) -> Training: ...

    @property
    def blueprint(self) -> Blueprint: ...

    @property
    def response_spec(self) -> ResponseSpec: ...

    @property
    def warnings(self) -> Sequence[str]: ...

    def means(self, new: NewRows) -> Matrix:
        """The mean of each row that has a design or, for classes, a row of probabilities."""


@runtime_checkable
class HasFamily(Protocol):
    """Gives a deviance and a log loss on new rows."""

    def family(self) -> Family | None: ...


@runtime_checkable
class HasEstimates(Model, Protocol):
    """Gives summaries, tables, and Wald's intervals and tests."""

    @property
    def estimates(self) -> Estimates: ...

    def small_sample(self, method: Ddf | None, for_means: bool = False) -> SmallSample | None: ...


@runtime_checkable
class HasLinearPredictor(HasEstimates, Protocol):
    """Gives marginal means, slopes, and standard errors of predictions."""

    def linear_predictor(self) -> LinearPredictor: ...


@runtime_checkable
class HasSubmodels(HasEstimates, Protocol):
    """Gives tests of terms, stepwise searches and profile intervals."""

    def submodels(self) -> Submodels: ...

    def formula(self) -> str: ...


@runtime_checkable
class HasRowScores(HasEstimates, Protocol):
    """Gives robust and clustered errors."""

    def row_scores(self) -> RowScores: ...


@runtime_checkable
class HasPartScores(HasRowScores, Protocol):
    """Gives robust and clustered errors on Dask too."""

    def part_scores(self) -> Callable[[TrainingRows], RowScores]:
        """What a worker calls for the scores of one partition's rows."""


def family_of(model: object) -> Family | None:
    return model.family() if isinstance(model, HasFamily) else None
