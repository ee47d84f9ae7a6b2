"""Generalised estimating equations, on statsmodels' GEE."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, one_of
from statlearn.base.types import Contrasts, DataLike, Grouping, NaAction, PerRow
from statlearn.design import Design
from statlearn.formula.groupings import complete_codes, read_one_grouping
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.covariance import Covariance, few_clusters
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.summary import Summary
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import Fit, announced
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.models.regression.diagnosis import separating_terms, separation_note
from statlearn.models.training_data import training_rows
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.models.wrapped.adapter import NOT_CONVERGED, Wrapped, in_statsmodels
from statlearn.models.wrapped.basis import Basis, column_of, covariance_root, weighted_rows
from statlearn.output.numbers import format_number
from statlearn.solvers.families import Family, FamilyName, find_family
from statlearn.solvers.glm_problem import Problem, residuals_of
from statlearn.solvers.irls import fit_glm

Corstr = Literal["independence", "exchangeable", "ar1", "unstructured"]
_ID = "(id)"  # the table's column for that argument
_SETTLED = 1e-6  # the length of the estimating equations at convergence, in their own standard deviations


def _clusters(rows: TrainingRows) -> Index:
    return complete_codes("id", column_of(rows, _ID), np.arange(len(rows)))


class _ClusterRefits(Refits):
    """Clusters stay together in folds and resamples, and one that is drawn twice counts as two."""

    def rows_together(self) -> Index:
        return _clusters(self.rows)

    def _refitted(self, call: ModelCall, rows: Index) -> Fit:
        clusters, copies = self.rows_together(), pd.Series(rows).groupby(rows).cumcount().to_numpy()
        call.table.extras[_ID] = (clusters[rows] + len(clusters) * copies).astype(float)
        return super()._refitted(replace(call, arguments={**call.arguments, "id": _ID}), rows)


class GeeglmSummary(Summary):
    """The summary of a fit by estimating equations. R: ``summary.geeglm``."""

    @property
    def coefficients(self) -> pd.DataFrame:
        """As in R, `Estimate`, `Std.err`, `Wald` and `Pr(>|W|)`. Wald's statistic is the square of `table`'s z."""
        table = self.table.set_axis(["Estimate", "Std.err", "Wald", "Pr(>|W|)"], axis=1)
        return table.assign(Wald=table["Wald"] ** 2)


@dataclass(frozen=True, eq=False, repr=False)
class Geeglm(Wrapped, ClassifierVerbs):
    """A fit by estimating equations, as `geeglm` returns it. R: class ``geeglm``.

    Attributes
    ----------
    corstr : str
        The kind of working correlation.
    alpha : array
        Its parameters. For "unstructured", those of positions 1:2, 1:3, ..., 2:3, and so on. R: ``fit$geese$alpha``.
    scale : float
        The dispersion. R: ``fit$geese$gamma``.
    clusters : int
        How many there are.
    """

    _family: Family
    corstr: str
    alpha: Vector
    scale: float
    clusters: int

    def __post_init__(self) -> None:
        if self.alpha.ndim != 1:
            raise ValueError("alpha is not a vector")

    def family(self) -> Family:
        """The variance function and the link. R: ``family``.

        Returns
        -------
        Family

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.geeglm("mpg ~ weight", sl.dataset("auto"), id="year").family().name
        'gaussian'
        """
        return self._family

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the means. Users call ``predict(type="link")``."""
        return LinearPredictor(self.link, self._family.mean_name, self._family.is_count)

    def refits(self) -> Refits:
        """How `cv` and `boot` fit this model again: to whole clusters."""
        return _ClusterRefits(self)

    @public
    def residuals(self, type: Literal["pearson", "working", "response"] = "pearson") -> pd.Series:
        """The training rows' residuals. R: ``residuals``.

        Parameters
        ----------
        type : {"pearson", "working", "response"}
            Their kind.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.geeglm("mpg ~ weight", sl.dataset("auto"), id="year").residuals())
        392
        """
        one_of("type", type, ("pearson", "working", "response"))
        rows = self.training.in_memory()
        eta = self.linear_predictor().eta(self.estimates.values, rows.as_new())[:, 0]
        y, weights = rows.response.y, rows.response.weights
        return rows.frame.by_row(residuals_of(self._family, y, eta, self.link.inverse(eta), weights, type))

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> GeeglmSummary:
        alpha = f", with alpha = {', '.join(map(format_number, self.alpha))}" if len(self.alpha) else ""
        own = [
            f"Working correlation: {self.corstr}{alpha}. Scale: {format_number(self.scale)}.",
            f"Standard errors: robust, from {self.clusters:,} clusters.",
            *few_clusters(self.clusters),
        ]
        return GeeglmSummary(self.call.text(), (*own, *notes), self.estimates, found)


@dataclass(frozen=True, eq=False)
class _Solution:
    beta: Vector
    covariance: Matrix
    alpha: Vector
    scale: float
    converged: bool


def _solve(rows: TrainingRows, basis: Basis, family: Family, corstr: str, maxit: int) -> _Solution:
    from statsmodels.genmod.generalized_estimating_equations import GEE

    from statlearn.models.wrapped.working_correlation import WorkingCorrelation

    clusters, y, weights, offset = _clusters(rows), rows.response.y, rows.response.row_weights, rows.frame.offset
    sizes, order = np.bincount(clusters), np.argsort(clusters, kind="stable")
    if len(sizes) < 2 or (sizes.max() < 2 and corstr != "independence"):
        what = "the same in every row" if len(sizes) < 2 else "different in every row"
        raise DataError(f"id is {what}. It must say which rows belong to one subject or cluster.")
    start = fit_glm(Problem(Design.of(basis.columns, False), y, family, rows.response.weights, offset))
    if start.separating_direction is not None:
        norms = np.sqrt(rows.frame.design.gram().diagonal())
        terms = separating_terms(rows.blueprint, basis.to_design @ start.separating_direction, norms)
        raise DataError(separation_note(terms or ["the intercept"]))
    # In these columns, the estimating equations have about unit variance, whatever the response's units.
    whitening = start.r_factor.root / np.sqrt(start.deviance / len(y) or 1)
    correlation = WorkingCorrelation(corstr, sizes, weights[order])
    with in_statsmodels():
        x, shift = basis.columns[order] @ whitening, None if offset is None else offset[order]
        model = GEE(y[order], x, clusters[order], family=family.to_statsmodels(), cov_struct=correlation, offset=shift)
        result = model.fit(maxit, _SETTLED, np.linalg.solve(whitening, start.beta), ddof_scale=0, scale=1.0)
    if result is None or not np.isfinite(result.cov_robust).all():
        raise DataError(f'The estimating equations have no solution with corstr="{corstr}". Try a simpler model.')
    beta = whitening @ result.params
    mu = family.link.inverse(basis.columns @ beta + (0 if offset is None else offset))
    scale = float(np.average((y - mu) ** 2 / family.variance(mu), weights=weights))
    # The start solves the equations of independence, so one step proves nothing about any others.
    converged = result.converged and (maxit > 1 or corstr == "independence")
    return _Solution(beta, whitening @ result.cov_robust @ whitening.T, correlation.alpha, scale, converged)


@public
def geeglm(
    formula: str,
    data: DataLike | None = None,
    family: FamilyName | Family = "gaussian",
    link: str | None = None,
    *,
    id: Grouping,
    corstr: Corstr = "independence",
    maxit: int = 100,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Geeglm:
    """Fit a GLM's mean to clustered rows, with robust standard errors. R: ``geepack::geeglm``.

    Parameters
    ----------
    family : str or Family
        As in `glm`.
    link : str, optional
        By default, the family's usual one.
    id : str or array
        Each row's cluster. A cluster's rows need not be adjacent; "ar1" and "unstructured" go by their order.
    corstr : {"independence", "exchangeable", "ar1", "unstructured"}
        The working correlation within a cluster. Weights, and counts of trials, need "independence".
    maxit : int
        The most iterations.

    Returns
    -------
    Geeglm
        With `alpha`, `scale`, `summary`, `predict`, `emmeans`, `avg_slopes` and more. It has no likelihood.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.geeglm("mpg ~ weight", sl.dataset("auto"), id="year", corstr="exchangeable").clusters
    13
    """
    one_of("corstr", corstr, get_args(Corstr))
    own = find_family(family, link)
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    spec.table.extras[_ID] = read_one_grouping(spec.table, "id", id)
    training = training_rows(learn(replace(spec, companions=(_ID,))), own)
    rows = weighted_rows(training)
    if corstr != "independence" and (rows.response.row_weights != 1).any():
        raise DataError(f'Weights, and counts of trials, are available with corstr="independence", and not "{corstr}".')
    basis = Basis.of(rows.frame.design, rows.blueprint.names, rows.response.weights)
    found, df = _solve(rows, basis, own, corstr, whole("maxit", maxit)), len(rows) - len(basis.names)
    root = basis.to_design @ covariance_root(found.covariance)
    named = id if isinstance(id, str) else _ID
    fit = Geeglm(
        ModelCall.of(geeglm, spec, data, family=family, link=link, id=named, corstr=corstr, maxit=maxit),
        training,
        own.link,
        own,
        corstr,
        found.alpha,
        found.scale,
        int(_clusters(rows).max()) + 1,
        estimates=Estimates(list(basis.names), basis.to_design @ found.beta, root, df_residual=df, contrast_df=df),
        warnings=() if found.converged else (f"{NOT_CONVERGED} Raise maxit, or try a simpler corstr.",),
    )
    return announced(fit)
