"""What lm, glm and glm_nb supply to the shared verbs, and the residuals and weights that they have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Vector
from statlearn.base.errors import one_of
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.prediction_errors import term_contributions
from statlearn.inference.row_scores import RowScores
from statlearn.inference.simulation import response_draws, simulated
from statlearn.inference.submodels import Submodels
from statlearn.inference.training import Training, TrainingRows
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.box_cox import BoxCox, box_cox
from statlearn.models.regression.engines import Labels, statsmodels_result
from statlearn.models.regression.fitted_rows import FittedRows, RegressionScores
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_refits import unidentified
from statlearn.models.regression.regression_submodels import FirthSubmodels, GlmSubmodels, LeastSquaresSubmodels
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import Problem

if TYPE_CHECKING:
    from statsmodels.base.wrapper import ResultsWrapper

ResidualType = Literal["response", "working", "pearson", "deviance", "partial"]
_SUBMODELS: dict[str, Callable[[Estimates, Regression, Training], Submodels]] = {
    "least squares": LeastSquaresSubmodels,
    "maximum likelihood": GlmSubmodels,
    "firth": FirthSubmodels,
}


def check_tolerance(tol: float) -> None:
    if not 0 <= tol < 1:
        raise ValueError(
            f"tol={tol!r} is not between 0 and 1. It is the share of a column that must be its own for it to stay."
        )


def problem_of(rows: TrainingRows, family: Family) -> Problem:
    return Problem(rows.frame.design, rows.response.y, family, rows.response.weights, rows.frame.offset)


def labels_of(rows: TrainingRows) -> Labels:
    return Labels(rows.blueprint.names, rows.frame.index, rows.response_spec.label)


def _scores_in_part(estimates: Estimates, model: Regression, rows: TrainingRows) -> RowScores:
    return RegressionScores(estimates, model.fitted_part(problem_of(rows, model.family), rows.response.trials))


def fitted_rows(fit: Fit, model: Regression) -> FittedRows:
    """The model's rows, or the error that says why the fit has none."""
    fit.training.in_memory()
    assert model.rows is not None
    return model.rows


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Fit):
    """A model with one linear predictor and an error distribution."""

    estimates: Estimates = field(kw_only=True)
    _model: Regression = field(kw_only=True)

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the means. Users call ``predict(type="link")``."""
        family = self._model.family
        return LinearPredictor(family.link, family.mean_name, family.is_count)

    def submodels(self) -> Submodels:
        """Fits to some of the columns, or with one coefficient held. Users call `anova`, `drop1` and `confint`."""
        return _SUBMODELS[self._model.method](self.estimates, self._model, self.training)

    def row_scores(self) -> RowScores:
        """Each row's gradient of the log likelihood. Users pass `vcov=` or `cluster=`."""
        return RegressionScores(self.estimates, fitted_rows(self, self._model))

    def part_scores(self) -> Callable[[TrainingRows], RowScores]:
        """The same for any one partition of a Dask DataFrame."""
        return partial(_scores_in_part, self.estimates, self._model.without_rows())

    def _column_means(self) -> Vector:
        return self._model.statistics.column_means

    def _without_rows(self) -> Self:
        return replace(super()._without_rows(), _model=self._model.without_rows())

    def _solved(self, rows: TrainingRows) -> Regression:
        return self._model.solved(problem_of(rows, self._model.family), rows.response.trials)

    def _on_resample(self, call: ModelCall, rows: TrainingRows) -> Self:
        model = self._solved(rows)
        estimates = model.estimates(self.estimates.names)
        aliased = np.union1d(estimates.aliased, np.flatnonzero(unidentified(model, self._model)))
        return replace(self, call=call, training=rows, estimates=replace(estimates, aliased=aliased), _model=model)

    def family(self) -> Family:
        """The error distribution and the link. R: ``family``.

        Returns
        -------
        Family
            Another fit can take it as its `family=`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glm("cylinders ~ weight", sl.dataset("auto"), "poisson").family()
        Family: poisson
        Link function: log
        """
        return self._model.family

    @public
    def residuals(self, type: ResidualType | None = None) -> pd.Series | pd.DataFrame:
        """The training rows' residuals. R: ``residuals``.

        Parameters
        ----------
        type : {"response", "working", "pearson", "deviance", "partial"}, optional
            By default "response" for `lm`, and "deviance" for a GLM.

        Returns
        -------
        Series or DataFrame
            On the data's index. Partial residuals have a column for each term.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).residuals().head(2).round(2).tolist()
        [-1.42, -2.97]
        """
        one_of("type", type, (None, *get_args(ResidualType)))
        rows, training = fitted_rows(self, self._model), self.training.in_memory()
        if type != "partial":
            return training.frame.by_row(
                rows.residuals(type or ("response" if self.estimates.is_exact else "deviance"))
            )
        shares = term_contributions(self, training.as_new(), rows.column_means)
        return training.frame.by_row(shares + rows.residuals("working")[:, None], self.blueprint.terms.labels)

    @public
    def weights(self, type: Literal["prior", "working"] = "prior") -> pd.Series:
        """The training rows' weights. R: ``weights``.

        Parameters
        ----------
        type : {"prior", "working"}
            Those that were given, times any binomial trials; or those of the last scoring step.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto"), weights="cylinders").weights().head(2).tolist()
        [8.0, 8.0]
        """
        one_of("type", type, ("prior", "working"))
        rows = fitted_rows(self, self._model)
        return self.training.in_memory().frame.by_row(rows.prior_weights if type == "prior" else rows.working_weights)

    @public
    def simulate(self, nsim: int = 1, *, seed: int = 1) -> pd.DataFrame:
        """New responses for the training rows, drawn from the fitted model. R: ``simulate``.

        Parameters
        ----------
        nsim : int
            The number of sets of responses.

        Returns
        -------
        DataFrame
            A column for each set. An event is 1 or 0, and several trials give the share of events.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glm("cylinders ~ weight", sl.dataset("auto"), "poisson").simulate(3).shape
        (392, 3)
        """
        training, means = self.training.in_memory(), fitted_rows(self, self._model).mu
        draw = response_draws(self._model.family, training.response, self.estimates.dispersion)
        return simulated(training.frame, lambda rng: draw(rng, means), nsim, seed)

    @public
    def boxcox(self, lambda_: ArrayLike | None = None) -> BoxCox:
        """Which power of a positive response suits a linear model best. R: ``MASS::boxcox``.

        Parameters
        ----------
        lambda_ : array, optional
            The powers to try. By default -2 to 2, in steps of 0.1.

        Returns
        -------
        BoxCox
            With the likelihood of each power, the best `lambda_`, `confint` and `plot`.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).boxcox().lambda_, 1)
        -0.3
        """
        if not self.estimates.is_exact:
            raise ValueError(f"boxcox is for lm, and this is a {self.call.name} fit, whose link does that job.")
        return box_cox(fitted_rows(self, self._model), self.response_spec.label, lambda_)

    def df_residual(self) -> int:
        """The number of rows less the rank. R: ``df.residual``.

        Returns
        -------
        int

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).df_residual()
        390
        """
        return int(self.estimates.df_residual)

    def sigma(self) -> float:
        """The root of the deviance per residual degree of freedom. R: ``sigma``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).sigma(), 3)
        4.333
        """
        return (self.estimates.deviance / self.df_residual()) ** 0.5 if self.df_residual() else np.nan

    def to_statsmodels(self) -> "ResultsWrapper":
        """The same fit as a statsmodels result. R has nothing like it.

        Returns
        -------
        statsmodels result
            Without aliased columns and rows of zero weight. Where `engine` is "statsmodels", it is the very result
            that gave the estimates. Its `aic` counts neither a dispersion nor theta.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(float(sl.lm("mpg ~ weight", sl.dataset("auto")).to_statsmodels().rsquared), 3)
        0.693
        """
        if self._model.method == "firth":
            raise ValueError("statsmodels has no Firth's method, so it cannot hold this fit.")
        rows, labels = fitted_rows(self, self._model), labels_of(self.training.in_memory())
        return statsmodels_result(rows.problem, rows.solution, labels, rows.trials, self.estimates.is_exact)
