"""Covariances of the estimates: the model's own, heteroscedasticity-consistent, clustered, and Newey and West's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol, TypeAlias, get_args, runtime_checkable

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import count, listing, one_of, warn
from statlearn.base.types import Grouping
from statlearn.inference.autocorrelation import newey_west_meat, series_rows
from statlearn.inference.distributions import critical_value
from statlearn.inference.estimates import Estimates
from statlearn.inference.protocols import HasEstimates, HasPartScores, HasRowScores
from statlearn.inference.row_scores import RowScores
from statlearn.inference.sandwich_meat import clustered_meat, heteroscedastic_meat
from statlearn.inference.small_sample import Ddf, SmallSample
from statlearn.inference.training import NoRowsError, SavedTraining, TrainingRows

Heteroscedastic = Literal["HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5"]
Vcov: TypeAlias = Heteroscedastic | Literal["NeweyWest"] | Ddf | Matrix | pd.DataFrame
PartScores: TypeAlias = Callable[[TrainingRows], RowScores]

# Below these shares, a robust variance is only rounding: of the same variance without clusters, and of an average one.
_LEFT_BY_CLUSTERS = 1e-11
_ROUNDING = 1e-14
_MOST_WAYS = 6  # each more doubles the work
_ENOUGH_CLUSTERS = 40  # a rule of thumb; with fewer, tests reject noticeably too often


@dataclass(frozen=True, eq=False)
class Covariance:
    """``root @ middle @ root.T``. The model's own has the dispersion for its middle."""

    root: Matrix
    middle: Matrix | float
    df: float  # of a coefficient's test
    description: str = ""  # of any but the model's own
    noise: Matrix | None = None  # like the middle; a variance no larger than it gives is taken not to exist
    warnings: tuple[str, ...] = ()
    small_sample: SmallSample | None = None
    cautions: tuple[str, ...] = ()  # which are printed, and not raised
    sets_df: bool = False  # whether `df` holds for intervals, means and slopes too

    @property
    def is_robust(self) -> bool:
        return bool(self.description)

    @property
    def notes(self) -> list[str]:
        return [self.description, *self.cautions, *self.warnings] if self.is_robust else []

    @property
    def matrix(self) -> Matrix:
        return np.dot(self.root, self.middle) @ self.root.T

    def table(self, estimates: Estimates) -> pd.DataFrame:
        """The matrix under the coefficients' names. Its cautions go with it, for when it comes back as `vcov=`."""
        table = pd.DataFrame(estimates.blanked(self.matrix), estimates.labels, estimates.labels)
        if self.cautions:
            table.attrs["cautions"] = self.cautions
        return table

    def df_of(self, projected: Matrix, common: float) -> Vector | float:
        """The degrees of freedom of each of ``combinations @ root``, unless they all have the `common` ones."""
        if self.sets_df:
            return self.df
        return common if self.small_sample is None else self.small_sample.df(projected)

    @property
    def coefficient_df(self) -> Vector | float:
        return self.df_of(self.root, self.df)

    def between(self, combinations: Matrix) -> Matrix:
        projected = combinations @ self.root
        return np.dot(projected, self.middle) @ projected.T

    def errors(self, combinations: Matrix | None = None) -> Vector:
        """The standard errors of the estimates, or of some combinations of them."""
        return self.projected_errors(self.root if combinations is None else combinations @ self.root)

    def projected_errors(self, projected: Matrix) -> Vector:
        """The same from ``combinations @ root``."""
        variances = np.vecdot(np.dot(projected, self.middle), projected)
        if self.noise is not None:
            variances[(variances <= np.vecdot(projected @ self.noise, projected)) & projected.any(axis=1)] = np.nan
        with np.errstate(invalid="ignore"):
            return np.sqrt(variances)


def few_clusters(clusters: int) -> tuple[str, ...]:
    if clusters >= _ENOUGH_CLUSTERS:
        return ()
    cautious = critical_value(0.95, clusters - 1)
    return (
        f"With only {clusters} clusters, the p-values tend to be too small and the intervals too narrow. A t on "
        f"{count(clusters - 1, 'degree')} of freedom is safer: at the 5% level it needs {cautious:.2f}.",
    )


def _clustered(fit: HasEstimates, scores_of: PartScores, kind: str | None, cluster: Grouping) -> Covariance:
    kind = kind or ("HC1" if fit.estimates.is_exact else "HC0")  # as in R's vcovCL
    one_of("With cluster=, vcov", kind, ("HC0", "HC1"))
    grouped = fit.training.grouped_parts("cluster", cluster, in_order=False)
    if len(grouped.names) > _MOST_WAYS:
        raise ValueError(
            f"cluster takes up to {_MOST_WAYS} ways of grouping the rows, and this names {len(grouped.names)}. "
            'For one cluster in each combination of some columns, write "a:b".'
        )
    meat, plain, cases, sizes = clustered_meat(grouped, scores_of)
    if kind == "HC1":
        meat *= (cases - 1) / fit.estimates.df_residual
    names = [
        f"{name or 'the given labels'} ({count(size, 'cluster')})"
        for name, size in zip(grouped.names, sizes, strict=True)
    ]
    description = f"Standard errors: clustered by {listing(names, quote=False)}, {kind}."
    noise, df = _noise(plain) + _LEFT_BY_CLUSTERS * plain, fit.estimates.wald_df
    return Covariance(fit.estimates.root, meat, df, description, noise, cautions=few_clusters(min(sizes)))


def _noise(meat: Matrix) -> Matrix:
    return _ROUNDING * meat.trace() / max(len(meat), 1) * np.eye(len(meat))


def _given_matrix(estimates: Estimates, matrix: Matrix | pd.DataFrame) -> Matrix:
    kept = estimates.kept
    names = [estimates.labels[j] for j in kept]
    if isinstance(matrix, pd.DataFrame):
        if list(matrix.index) == list(matrix.columns) == estimates.labels:  # even where two share a name
            return matrix.to_numpy(float)[np.ix_(kept, kept)]
        if matrix.index.is_unique and set(names) <= set(matrix.index) & set(matrix.columns):
            return matrix.loc[names, names].to_numpy(float)
    elif np.shape(matrix) == (len(kept),) * 2:
        return np.array(matrix, float)
    elif np.shape(matrix) == (len(estimates.values),) * 2:
        return np.array(matrix, float)[np.ix_(kept, kept)]
    raise ValueError(
        f'vcov must be "HC0" to "HC5", "NeweyWest", or a square matrix for the coefficients {listing(names)}.'
    )


def _with_lost_errors_named(found: Covariance, estimates: Estimates, is_clustered: bool) -> Covariance:
    lost = [estimates.labels[j] for j in np.flatnonzero(np.isnan(found.errors()))]
    if not lost or np.isnan(found.middle).any():
        return found
    why = (
        "There are too few clusters for it, or it is estimated from one cluster's own mean."
        if is_clustered
        else "It rests on rows that the model fits exactly, or far more closely than the others."
    )
    message = (
        f"The robust variance of {listing(lost, quote=False)} is zero or negative, so it has no standard error. {why}"
    )
    warn(message)
    return replace(found, warnings=(message,))


def _own_covariance(fit: HasEstimates, method: Ddf | None, for_means: bool) -> Covariance:
    estimates, found = fit.estimates, fit.small_sample(method, for_means)
    if method is not None and found is None:
        raise ValueError(f"The {method} method is for lmer, and this is a {fit.call.name} fit.")
    middle = estimates.dispersion * (1.0 if found is None or found.inflation is None else found.inflation)
    return Covariance(estimates.root, middle, estimates.df, small_sample=found)


def _row_scores(fit: HasEstimates) -> RowScores:
    if not isinstance(fit, HasRowScores):
        way_out = "For its own robust errors, pass cluster=" if isinstance(fit, HasOwnCovariances) else "Use boot"
        raise ValueError(f"These errors need each row's score, which {fit.call.name} does not give. {way_out}.")
    return fit.row_scores()


def _part_scores(fit: HasEstimates) -> PartScores:
    if isinstance(fit, HasPartScores) and _is_partitioned(fit):
        return fit.part_scores()
    scores = _row_scores(fit)
    return lambda _: scores


def _is_partitioned(fit: HasEstimates) -> bool:
    return not isinstance(fit.training, TrainingRows | SavedTraining)


def _without_residuals(estimates: Estimates) -> Covariance:
    warn("Robust errors do not exist: the fit has no residual degrees of freedom.")
    return Covariance(estimates.root, np.nan, estimates.wald_df, "Standard errors: none.")


def newey_west(
    fit: HasEstimates,
    lag: int | None = None,
    order_by: Grouping | None = None,
    prewhite: int = True,
    adjust: bool = False,
) -> Covariance:
    if _is_partitioned(fit):
        raise NoRowsError(
            "Newey-West errors need the rows in the order of time, which sums over a Dask DataFrame do not keep. "
            "Cluster by long periods with cluster=, or fit to the .compute() of the data."
        )
    estimates, scores = fit.estimates, _row_scores(fit)
    if estimates.df_residual <= 0:
        return _without_residuals(estimates)
    rows = series_rows(fit.training.in_memory(), order_by)
    meat, lag = newey_west_meat(scores, rows, lag, prewhite)
    if adjust:
        meat *= len(rows) / (len(rows) - estimates.rank)
    how = f"lag {lag}, prewhitened" if prewhite else f"lag {lag}"
    description = f"Standard errors: Newey-West ({how}), for rows that are in the order of time."
    found = Covariance(estimates.root, meat, estimates.wald_df, description, _noise(meat))
    return _with_lost_errors_named(found, estimates, is_clustered=False)


@runtime_checkable
class HasOwnCovariances(Protocol):
    """A model whose robust errors follow other rules than sandwich's."""

    def own_covariance(self, vcov: str | None, cluster: Grouping | None) -> Covariance: ...


def covariance(
    fit: HasEstimates, vcov: Vcov | None = None, cluster: Grouping | None = None, for_means: bool = False
) -> Covariance:
    """The covariance that the arguments `vcov` and `cluster` ask for."""
    estimates = fit.estimates
    if cluster is None and (vcov is None or (isinstance(vcov, str) and vcov in get_args(Ddf))):
        return _own_covariance(fit, vcov, for_means)  # type: ignore[arg-type]
    df = estimates.wald_df
    if vcov is not None and not isinstance(vcov, str):
        if cluster is not None:
            raise ValueError('With cluster=, vcov is "HC0" or "HC1", and not a matrix.')
        selection = np.eye(len(estimates.values))[:, estimates.kept]
        cautions = vcov.attrs.get("cautions", ()) if isinstance(vcov, pd.DataFrame) else ()
        description = "Standard errors: from the given matrix."
        return Covariance(selection, _given_matrix(estimates, vcov), df, description, cautions=cautions)
    if isinstance(fit, HasOwnCovariances):
        return fit.own_covariance(vcov, cluster)
    if vcov == "NeweyWest" and cluster is None:
        return newey_west(fit)
    scores_of = _part_scores(fit)
    if estimates.df_residual <= 0:
        return _without_residuals(estimates)
    if cluster is None:
        one_of("vcov", vcov, (*get_args(Heteroscedastic), "NeweyWest"))
        meat = heteroscedastic_meat(fit.training.parts().then(scores_of), estimates, str(vcov), fit.call.name)
        found = Covariance(
            estimates.root, meat, df, f"Standard errors: {vcov}, robust to unequal variances.", _noise(meat)
        )
    else:
        found = _clustered(fit, scores_of, vcov, cluster)
    return _with_lost_errors_named(found, estimates, cluster is not None)


def lost_error_notes(estimates: Vector, errors: Vector, covariance: Covariance) -> list[str]:
    """For derived quantities, such as marginal means, that exist and have no robust standard error."""
    lost = int((np.isnan(errors) & ~np.isnan(estimates)).sum())
    if not lost or covariance.noise is None or np.isnan(covariance.middle).any():
        return []
    note = f"The robust variance is zero or negative in {count(lost, 'row')}, so there is no standard error there."
    warn(note)
    return [note]
