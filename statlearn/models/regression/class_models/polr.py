"""Ordinal regression by cumulative probabilities."""

import itertools
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, FormulaError, listing
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.covariance import Covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.summary import Summary
from statlearn.inference.table_rows import Row, estimate_rows
from statlearn.inference.training import Training
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.class_models.class_fit import (
    ClassFit,
    class_estimates,
    class_problem,
    class_warnings,
)
from statlearn.models.regression.class_models.class_solver import ClassSolution, fit_classes
from statlearn.models.training_data import class_rows
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.solvers.links import LINKS
from statlearn.tables.values import Factor

_LINKS = {"logistic": "logit", "probit": "probit", "loglog": "loglog", "cloglog": "cloglog", "cauchit": "cauchit"}


class _Cumulative(LinearPredictor):
    """A predictor for each threshold: the threshold less the latent mean. The thresholds stand for the intercept."""

    def eta(self, values: Vector, new: NewRows) -> Matrix:
        slopes, thresholds = np.split(values, [new.design.p - 1])
        return thresholds - super().eta(np.append(0, slopes), new)

    def inverse(self, eta: Matrix) -> Matrix:
        return np.diff(self.link.inverse(eta), axis=1, prepend=0, append=1)

    def slopes(self, eta: Matrix, mu: Matrix, which: int) -> Matrix:
        thresholds = np.arange(eta.shape[1])
        signs = 1.0 * (thresholds == which) - (thresholds == which - 1)
        return signs * self.link.slope(eta, self.link.inverse(eta))

    def gradient(self, by_column: Matrix, size: int) -> Vector:
        return np.append(-by_column[1:].sum(axis=1), by_column[0])

    def link_rows(self, matrix: Matrix, size: int) -> Matrix:
        """As in R's emmeans, the latent mean, measured from the mean of the thresholds."""
        thresholds = len(self.classes) - 1
        return np.hstack([matrix[:, 1:], np.tile(-matrix[:, :1] / thresholds, thresholds)])[None]


def ordinal_estimates(solution: ClassSolution, training: Training) -> Estimates:
    slopes = training.blueprint.names[1:]
    thresholds = [f"{low}|{high}" for low, high in itertools.pairwise(training.response_spec.classes)]
    columns = np.append(np.arange(1, len(slopes) + 1), np.zeros(len(thresholds), np.intp))
    return class_estimates(solution, training, slopes + thresholds, columns)


class PolrSummary(Summary):
    """The summary of an ordinal model: the slopes, and then the thresholds. R: ``summary.polr``."""

    @property
    def coefficients(self) -> pd.DataFrame:
        """As in R, `Value`, `Std. Error` and `t value`. `table` has p-values too."""
        return self.table.iloc[:, :3].set_axis(["Value", "Std. Error", "t value"], axis=1)

    @property
    def standard_errors(self) -> pd.Series:
        """Of the slopes and the thresholds."""
        return self.table["Std. Error"]


@dataclass(frozen=True, eq=False, repr=False)
class Polr(ClassFit, EstimateVerbs[PolrSummary], PredictorVerbs, TermVerbs, ClassifierVerbs):
    """A fitted ordinal model, as `polr` returns it. R: class ``polr``."""

    _estimates_of = staticmethod(ordinal_estimates)

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the probabilities. Users call `predict`."""
        assert self._link is not None
        return _Cumulative(self._link, "prob", True, "link", self.response_spec.classes, f"latent {self._link.name}")

    def table_notes(self) -> list[str]:
        """What a reader of `model_table` needs in order to read the coefficients."""
        order = (
            f"Order of classes: {' < '.join(self.response_spec.classes)}. A positive slope favours the higher ones. "
            "The rows with a | are the thresholds between them."
        )
        return [order]

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> PolrSummary:
        return PolrSummary(self.call.text(), (*self.table_notes(), *notes), self.estimates, found)

    def coefficient_rows(self) -> list[Row]:
        """What each estimate is, for `model_table`. A threshold is no effect, and zero is no hypothesis for it."""
        rows = estimate_rows(self.estimates, self.blueprint)
        return [row if row.variables else replace(row, has_ratio=False, is_tested=False) for row in rows]

    def _measures(self) -> dict[str, float]:
        return super()._measures() | {"nobs": self.training.total_weight}  # broom counts polr's cases

    def coef(self) -> pd.Series:
        """The slopes. `zeta` has the thresholds. R: ``coef``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.polr("cut(mpg, 3) ~ weight + year", sl.dataset("auto")).coef().index)
        ['weight', 'year']
        """
        return super().coef()[self.estimates.design_columns > 0]

    @property
    def zeta(self) -> pd.Series:
        """The thresholds between neighbouring classes. R: ``fit$zeta``."""
        return super().coef()[self.estimates.design_columns == 0]


@public
def polr(
    formula: str,
    data: DataLike | None = None,
    *,
    method: Literal["logistic", "probit", "loglog", "cloglog", "cauchit"] = "logistic",
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Polr:
    """Fit ordered classes by their cumulative probabilities. Weights count cases. R: ``MASS::polr``.

    Parameters
    ----------
    method : {"logistic", "probit", "loglog", "cloglog", "cauchit"}
        The link. "logistic" gives proportional odds.

    Returns
    -------
    Polr
        With `zeta`, `summary`, `predict`, `anova`, `emmeans`, `avg_slopes` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> round(sl.polr("cut(mpg, 3) ~ weight", sl.dataset("auto")).aic(), 2)
    407.84
    """
    if not isinstance(method, str) or method not in _LINKS:  # the nearest spelling may be another model, so no hint
        raise ValueError(f"method={method!r} is not one of {listing(_LINKS)}.")
    frame = learn(bind(formula, data, weights, offset, subset, na_action, contrasts))
    rows, link = class_rows(frame), LINKS[_LINKS[method]]
    frame.blueprint.check_memory_of_inverse(copies=1.5)
    if isinstance(frame.response, Factor) and frame.response.text:
        label = rows.response_spec.label
        raise DataError(
            f"The response {label} is text, which has no order. Give its levels in order: "
            f"ordered({label}, levels = c(...))."
        )
    if not frame.blueprint.terms.intercept:
        raise FormulaError("polr's thresholds are its intercepts, and cannot be removed.")
    solution = fit_classes(class_problem(rows, link))
    call, estimates = ModelCall.of(polr, frame.spec, data, method=method), ordinal_estimates(solution, rows)
    warnings = class_warnings(solution, estimates, rows)
    return announced(Polr(call, rows, warnings=warnings, estimates=estimates, _solution=solution, _link=link))
