"""Multinomial logistic regression."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import counted_classes, one_class_needed, response_of
from statlearn.inference.covariance import Covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.summary import Summary
from statlearn.inference.training import Training, TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.class_models.class_fit import (
    ClassFit,
    class_estimates,
    class_problem,
    class_warnings,
)
from statlearn.models.regression.class_models.class_solver import ClassSolution, fit_classes
from statlearn.models.regression.class_models.multinomial_likelihood import class_probabilities
from statlearn.models.training_data import class_rows
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.output.document import Block
from statlearn.output.grids import frame_grid
from statlearn.solvers.links import LINKS
from statlearn.tables.values import Columns


class _LogOdds(LinearPredictor):
    """A predictor for each class after the first: its log odds against that one."""

    def eta(self, values: Vector, new: NewRows) -> Matrix:
        return new.design.dot(values.reshape(len(self.classes) - 1, -1).T)

    def inverse(self, eta: Matrix) -> Matrix:
        return class_probabilities(eta.T).T

    def slopes(self, eta: Matrix, mu: Matrix, which: int) -> Matrix:
        return mu[:, [which]] * ((np.arange(1, len(self.classes)) == which) - mu[:, 1:])

    def gradient(self, by_column: Matrix, size: int) -> Vector:
        return by_column.T.ravel()

    def link_rows(self, matrix: Matrix, size: int) -> Matrix:
        """As in R's emmeans, each class's log probability less the mean of all of them."""
        centring = (np.eye(len(self.classes)) - 1 / len(self.classes))[:, 1:]
        return np.einsum("ck,mp->cmkp", centring, matrix).reshape(len(self.classes), len(matrix), size)


def _by_class(estimates: Estimates, values: Vector) -> pd.DataFrame:
    classes = list(dict.fromkeys(estimates.components or ()))
    return pd.DataFrame(values.reshape(len(classes), -1), classes, estimates.names[: len(values) // len(classes)])


def multinomial_estimates(solution: ClassSolution, training: Training) -> Estimates:
    names, others = training.blueprint.names, training.response_spec.classes[1:]
    estimates = class_estimates(solution, training, names * len(others), np.tile(np.arange(len(names)), len(others)))
    return replace(
        estimates,
        components=[name for name in others for _ in names],
        component_heading="y_level",
        contrast_df=float(solution.rank),  # as in R's emmeans
    )


class MultinomSummary(Summary):
    """The summary of a multinomial model. Its `table` has every coefficient's test. R: ``summary.multinom``."""

    @property
    def coefficients(self) -> pd.DataFrame:
        """As in R, a row for each class after the first, and a column for each of the design's."""
        return _by_class(self._estimates, self._tests[:, 0])

    @property
    def standard_errors(self) -> pd.DataFrame:
        """Laid out as `coefficients` is."""
        return _by_class(self._estimates, self._tests[:, 1])


@dataclass(frozen=True, eq=False, repr=False)
class LogOddsFit(ClassFit, EstimateVerbs[MultinomSummary], PredictorVerbs, TermVerbs):
    """What a multinomial model can do, whether its response is classes or their counts."""

    _estimates_of = staticmethod(multinomial_estimates)

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the probabilities. Users call `predict`."""
        classes = self.response_spec.classes
        return _LogOdds(LINKS["logit"], "prob", True, "response", classes, "centred log ratio")

    def table_notes(self) -> list[str]:
        """What a reader of `model_table` needs in order to read the coefficients."""
        return [f"Reference class: {self.response_spec.classes[0]!r}."]

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> MultinomSummary:
        return MultinomSummary(self.call.text(), (*self.table_notes(), *notes), self.estimates, found)

    def _coefficient_block(self) -> Block:
        return frame_grid(self.coef().T)

    def coef(self) -> pd.DataFrame:
        """Each class's log odds against the first. R: ``coef``.

        Returns
        -------
        DataFrame
            A row for each class after the first, and a column for each of the design's.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.multinom("origin ~ year", sl.dataset("auto")).coef().index.tolist()
        ['2', '3']
        """
        return _by_class(self.estimates, self.estimates.reported)


@dataclass(frozen=True, eq=False, repr=False)
class Multinom(LogOddsFit, ClassifierVerbs):
    """A fitted multinomial model, as `multinom` returns it. R: class ``multinom``."""


@dataclass(frozen=True, eq=False, repr=False)
class MultinomOfCounts(LogOddsFit):
    """A multinomial model of a column of counts for each class. R: class ``multinom``.

    Whatever judges predictions row by row needs one class in each row, and says so.
    """

    def _response_less(self, means: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
        rows = self.training.in_memory()
        return rows.frame.by_row(rows.response.y).to_numpy() - means

    def refits(self) -> NoReturn:
        """There are none. The error says how to give each row one class."""
        raise one_class_needed(self.response_spec.label)

    def row_scores(self) -> NoReturn:
        """There are none. The error says how to give each row one class."""
        raise one_class_needed(self.response_spec.label)

    if not TYPE_CHECKING:  # a type checker would take this to mean that every name exists

        def __getattr__(self, name: str) -> Any:
            if name in ("score", "confusion", "roc", "calibration"):
                raise AttributeError(str(one_class_needed(self.response_spec.label)))
            return super().__getattr__(name)

        score = property(doc="This needs one class in each row.")  # with no value, it leads to the message above


@public
def multinom(
    formula: str,
    data: DataLike | None = None,
    *,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Multinom:
    """Fit the log odds of each class against the first. Weights count cases. R: ``nnet::multinom``.

    The response is a class in each row, or a column of counts for each class, as in ``cbind(low, mid, high)``.

    Returns
    -------
    Multinom
        With `summary`, `predict`, `anova`, `emmeans`, `avg_slopes`, `confusion` and more. For counts it is a
        `MultinomOfCounts`, which has no verbs that need one class in each row.

    Examples
    --------
    >>> import statlearn as sl
    >>> round(sl.multinom("origin ~ weight", sl.dataset("auto")).aic(), 2)
    534.33
    """
    frame = learn(bind(formula, data, weights, None, subset, na_action, contrasts))
    label, response = response_of(frame)
    if isinstance(response, Columns) and len(response.values) > 1:
        kind: type[LogOddsFit] = MultinomOfCounts
        rows = TrainingRows(frame, *counted_classes(label, response, frame.weights))
    else:
        kind = Multinom
        rows = class_rows(frame)
    frame.blueprint.check_memory_of_inverse(len(rows.response_spec.classes) - 1, copies=1.5)
    if frame.offset is not None:
        raise FormulaError("multinom takes no offset: the same amount added to every class changes nothing.")
    solution = fit_classes(class_problem(rows, None))
    call, estimates = ModelCall.of(multinom, frame.spec, data), multinomial_estimates(solution, rows)
    warnings = class_warnings(solution, estimates, rows)
    return cast(Multinom, announced(kind(call, rows, warnings=warnings, estimates=estimates, _solution=solution)))
