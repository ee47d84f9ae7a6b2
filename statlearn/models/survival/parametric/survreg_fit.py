"""A fitted parametric survival model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, listing, one_of
from statlearn.base.types import DataLike, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.formula.specials import Specials
from statlearn.formula.strata import STRATA, strata_in
from statlearn.formula.survival import SurvivalResponse
from statlearn.inference.covariance import Covariance
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.prediction import RowsToPredict
from statlearn.inference.prediction_errors import estimable_eta
from statlearn.inference.submodels import Submodels
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.models.survival.parametric.distributions import DISTRIBUTIONS, Distribution
from statlearn.models.survival.parametric.likelihood import Ends, RowTerms
from statlearn.models.survival.parametric.residuals import FittedRows, ResidualType
from statlearn.models.survival.parametric.submodels import SurvregSubmodels, problem_of
from statlearn.models.survival.parametric.summary import SurvregSummary, likelihood_lines, null_test, scale_blocks
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.output.axes import prepared
from statlearn.output.document import Block, Heading, NamedValues
from statlearn.output.numbers import format_together
from statlearn.output.scatter import points, smoother
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.links import LINKS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SurvregPrediction = Literal["response", "lp", "linear", "link", "terms", "quantile", "uquantile", "survival"]


def _numbers(name: str, given: ArrayLike) -> Vector:
    values = np.atleast_1d(np.asarray(given))
    if values.dtype.kind not in "iuf" or values.ndim > 1 or not values.size or np.isnan(values).any():
        raise ValueError(f"{name} must be a number or a list of numbers, not {given!r}.")
    return values.astype(float)


class _SurvregRefits(Refits):
    def __init__(self, fit: "Survreg", without_lost: Callable[["Survreg"], "Survreg"]) -> None:
        super().__init__(fit)
        self.without_lost = without_lost

    def _refitted(self, call: ModelCall, rows: Index) -> "Survreg":
        refit = super()._refitted(call, rows)
        assert isinstance(refit, Survreg)
        return self.without_lost(refit)


@dataclass(frozen=True, eq=False, repr=False)
class Survreg(EstimateVerbs[SurvregSummary], PredictorVerbs, TermVerbs):
    """A fitted parametric survival model, as `survreg` returns it. R: class ``survreg``.

    Attributes
    ----------
    dist : str
        The distribution.
    null_loglik : float
        The log likelihood of the intercept alone, with the same offset and strata. NaN if that has no maximum.
    iterations : int
        The number of Newton's steps.
    converged : bool
        Whether they reached a maximum.
    """

    dist: str
    null_loglik: float
    iterations: int
    converged: bool
    _fixed_scale: float | None
    _strata: list[str]
    _infinite: Index  # for each coefficient, the sign of the infinity that it runs off to, or 0

    @classmethod
    def formula_specials(cls) -> Specials:
        """strata(), which `load` needs again."""
        return STRATA

    @property
    def _distribution(self) -> Distribution:
        return DISTRIBUTIONS[self.dist]

    @property
    def _scales(self) -> Vector:
        if self._fixed_scale is not None:
            return np.array([self._fixed_scale])
        return np.exp(self.estimates.values[self.estimates.design_columns < 0])

    @property
    def scale(self) -> float | pd.Series:
        """The scale of the errors or, with strata, one for each. A Weibull's shape is its inverse. R: ``fit$scale``."""
        return pd.Series(self._scales, self._strata, copy=True) if self._strata else float(self._scales[0])

    @property
    def has_proportional_hazards(self) -> bool:
        """Whether two rows of one stratum have hazards in a constant ratio, as under a Weibull distribution."""
        return self._distribution.has_proportional_hazards

    def _strata_of(self, new: NewRows) -> Index:
        """-1 for a stratum that training did not have."""
        if (strata := strata_in(new.specials)) is None:
            return np.zeros(new.design.n, np.intp)
        return pd.Index(self._strata).get_indexer(pd.Index(strata.levels))[strata.codes]

    def _locations_and_scales(self, new: NewRows) -> tuple[Vector, Vector]:
        return estimable_eta(self, new)[:, 0], np.append(self._scales, np.nan)[self._strata_of(new)]

    def _ends(self, y: Matrix) -> Ends:
        assert isinstance(self.response_spec, SurvivalResponse)
        return Ends.of(y, self.response_spec, self._distribution)

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the times. Users call `predict`."""
        return LinearPredictor(LINKS["log" if self._distribution.is_logged else "identity"], is_count=True)

    def risk_scores(self, new: NewRows) -> Vector:
        """Higher for an earlier event; under proportional hazards, the log hazard ratio. Users call `score`."""
        eta, scales = self._locations_and_scales(new)
        return -eta / scales

    @np.errstate(all="ignore")
    def survival(self, new: NewRows, times: Vector) -> Matrix:
        """Rows x times: the chance of no event so far. Users call ``predict(type="survival")``."""
        eta, scales = self._locations_and_scales(new)
        z = (self._distribution.transformed(times) - eta[:, None]) / scales[:, None]
        return np.exp(self._distribution.errors.log_survival(z).value)

    def row_log_likelihoods(self, new: NewRows, y: Matrix) -> Vector:
        """Of each row's time and status. Users call ``score(loss="log_loss")``."""
        ends = self._ends(y)
        return ends.terms(*self._locations_and_scales(new)).g + ends.log_jacobian()

    def submodels(self) -> Submodels:
        """Fits to some of the columns, or with one estimate held. Users call `anova`, `drop1` and `confint`."""
        problem = problem_of(self.training.in_memory(), self._distribution, self._fixed_scale)
        # A scale of 1 may be tested against an estimated one, as an exponential is against a Weibull.
        kind = "Weibull" if self._distribution.scale else self._distribution.title
        if self._fixed_scale not in (None, 1):
            kind += f" with a scale of {self._fixed_scale:g}"
        strata = [term.label for term in self.blueprint.terms.specials]
        return SurvregSubmodels(self.estimates, problem, kind, strata, self._infinite)

    def row_scores(self) -> FittedRows:
        """Each row's gradient of the log likelihood. Users pass `vcov=` or `cluster=`."""
        rows = self.training.in_memory()
        new, ends, weights = rows.as_new(), self._ends(rows.response.y), rows.response.row_weights
        eta = self.linear_predictor().eta(self.estimates.values, new)[:, 0]
        return FittedRows(self.estimates, new.design, ends, weights, eta, self._strata_of(new), self._scales)

    def refits(self) -> Refits:
        """How `cv` and `boot` fit this model again to some of its rows."""
        return _SurvregRefits(self, Survreg._without_lost_estimates)

    def _without_lost_estimates(self) -> "Survreg":
        """The fit with NaN for the estimates that have no maximum, as a resample's must have."""
        if self.converged:
            return self
        lost = np.flatnonzero(self._infinite) if self._infinite.any() else np.arange(len(self.estimates.values))
        return replace(self, estimates=replace(self.estimates, aliased=np.union1d(self.estimates.aliased, lost)))

    @property
    def _logliks(self) -> tuple[float, float]:
        return self.null_loglik, self.loglik()

    @property
    def _test_df(self) -> int:
        return int(self.coef().count()) - 1

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> SurvregSummary:
        return SurvregSummary(
            self.call.text(),
            ("A positive coefficient means a later event.", *notes) if self._distribution.is_logged else notes,
            self.estimates,
            found,
            dist=self._distribution.title,
            scale=self.scale,
            loglik=self._logliks,
            iter=self.iterations,
            n=self.nobs(),
            _test_df=self._test_df,
        )

    def _measures(self) -> dict[str, float]:
        statistic, p_value = null_test(self._logliks, self._test_df)
        own = {"iter": self.iterations, "df": self.rank, "statistic": statistic, "p_value": p_value}
        return own | super()._measures()

    def _row_measures(self) -> dict[str, Matrix]:
        return {".resid": self.row_scores().residuals("response")}

    def _blocks(self) -> list[Block]:
        coef = self.coef()
        return [
            *(Heading("Call:"), self.call.text(), ""),
            *(Heading("Coefficients:"), NamedValues(list(coef.index), format_together(coef), gap=1), ""),
            *scale_blocks(self.scale, self._fixed_scale is not None, 7),
            "",
            *likelihood_lines(self._logliks, self._test_df, 3),
            f"n= {self.nobs()}",
        ]

    def coef(self) -> pd.Series:
        """The coefficients. As in R, `vcov` and `summary` have the log of the scale too. R: ``coef``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.survreg("Surv(mpg) ~ weight", sl.dataset("auto")).coef().index)
        ['(Intercept)', 'weight']
        """
        return super().coef()[self.estimates.design_columns >= 0]

    @public
    @by_partition
    def predict(  # type: ignore[override]
        self,
        newdata: DataLike | None = None,
        *,
        type: SurvregPrediction | None = None,
        p: ArrayLike | None = None,
        times: ArrayLike | None = None,
        se_fit: bool = False,
        interval: Literal["none", "confidence"] | None = None,
        level: float = 0.95,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """A prediction for each row. R: ``predict.survreg``.

        Parameters
        ----------
        type : {"response", "lp", "terms", "quantile", "uquantile", "survival"}, optional
            "response" is the linear predictor ("lp" or "linear") as a time, which is not the mean time. "quantile" is
            the time by which a share `p` have had the event, and "uquantile" the same on the predictor's scale.
            "survival" is the chance of no event by `times`. By default "response", unless `p` or `times` is given.
        p : float or list of float, optional
            For quantiles. By default 0.1 and 0.9.
        times : float or list of float, optional
            For chances of survival.
        se_fit : bool
            Whether to add standard errors.
        interval : {"confidence"}, optional
            An interval for the "response" or the "lp".
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        Series or DataFrame
            With a column for each of a list of `p` or `times`. With errors, there are `fit` and `se_fit`.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.survreg("Surv(mpg) ~ weight", sl.dataset("auto"))
        >>> fit.predict({"weight": [3000]}, type="quantile", p=[0.1, 0.5]).shape
        (1, 2)
        """
        kind = type or ("survival" if times is not None else "quantile" if p is not None else "response")
        one_of("type", kind, get_args(SurvregPrediction))
        if (times is not None) != (kind == "survival"):
            raise ValueError('times= and type="survival" go together.')
        if p is not None and kind not in ("quantile", "uquantile"):
            raise ValueError('p= goes with type="quantile" or "uquantile".')
        rows = RowsToPredict.of(self, newdata, unseen, offset)
        if kind not in ("quantile", "uquantile", "survival"):
            return self._predicted(rows, "link" if kind in ("lp", "linear") else kind, se_fit, interval, level, None)
        if interval not in (None, "none") or (se_fit and kind == "survival"):
            raise ValueError(f'type="{kind}" has no {"standard errors or " if times is not None else ""}intervals.')
        if unseen == "error":
            self._check_strata(rows.new)
        if times is None:
            return self._quantiles(rows, [0.1, 0.9] if p is None else p, kind == "quantile", se_fit)
        chances = self.survival(rows.new, at := _numbers("times", times))
        return rows.labelled(chances, at) if np.ndim(times) else rows.labelled(chances[:, 0])

    def _check_strata(self, new: NewRows) -> None:
        strata = strata_in(new.specials)
        if strata is not None and (unknown := [one for one in strata.used_levels() if one not in self._strata]):
            raise DataError(
                f"There is no scale for a stratum not seen in training: {listing(unknown)}. Known strata: "
                f'{listing(self._strata)}. unseen="missing" gives NaN for those rows.'
            )

    def _quantiles(self, rows: RowsToPredict, p: ArrayLike, as_times: bool, se_fit: bool) -> pd.Series | pd.DataFrame:
        shares, distribution = _numbers("p", p), self._distribution
        if ((shares <= 0) | (shares >= 1)).any():
            raise ValueError(f"p must lie between 0 and 1, and it is {p!r}.")
        eta, scales = self._locations_and_scales(rows.new)
        shifts = scales[:, None] * distribution.errors.quantile(shares)
        values = distribution.as_times(eta[:, None] + shifts) if as_times else eta[:, None] + shifts
        if not se_fit:
            return rows.labelled(values, shares) if np.ndim(p) else rows.labelled(values[:, 0])
        design, root = rows.new.design, self.estimates.root
        by_coefficients = design.dot(root[: design.p])
        by_scale = root[design.p + self._strata_of(rows.new)] if self._fixed_scale is None else 0
        errors = np.column_stack(
            [np.linalg.norm(by_coefficients + own[:, None] * by_scale, axis=1) for own in shifts.T]
        )
        errors *= values if as_times and distribution.is_logged else np.where(np.isnan(values), np.nan, 1)
        columns = pd.MultiIndex.from_product([["fit", "se_fit"], shares]) if np.ndim(p) else ["fit", "se_fit"]
        return rows.labelled(np.hstack([values, errors]), columns)

    @public
    def residuals(self, type: ResidualType = "response") -> pd.Series | pd.DataFrame:
        """The training rows' residuals, without their weights. R: ``residuals.survreg``.

        Parameters
        ----------
        type : {"response", "deviance", "working", "dfbeta", "dfbetas", "ldcase", "matrix"}
            "response" takes a censored time as it stands. "dfbeta" is about how far each row moves each estimate,
            "dfbetas" the same in standard errors, and "ldcase" its influence on them all. "matrix" has the row's log
            likelihood and its derivatives.

        Returns
        -------
        Series or DataFrame

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.survreg("Surv(mpg) ~ weight", sl.dataset("auto")).residuals("dfbeta"))
        ['(Intercept)', 'weight', 'Log(scale)']
        """
        one_of("type", type, get_args(ResidualType))
        columns = list(RowTerms._fields) if type == "matrix" else self.estimates.labels
        return self.training.in_memory().frame.by_row(self.row_scores().residuals(type), columns)

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the deviance residuals against the linear predictor. R has no such method.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.survreg("Surv(mpg) ~ weight", sl.dataset("auto")).plot()
        """
        rows, ax = self.row_scores(), prepared(ax, "Linear predictor", "Deviance residual")
        residuals = rows.residuals("deviance")
        points(ax, rows.eta, residuals)
        smoother(ax, rows.eta, residuals)
        return ax
