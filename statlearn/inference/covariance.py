"""Covariances of the coefficients: the model's own, heteroscedasticity-consistent, and clustered."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, listing, one_of, warn
from statlearn.formula.model_spec import row_values
from statlearn.inference.regression import Regression
from statlearn.tables.levels import ranks
from statlearn.tables.values import missing, take


@dataclass(frozen=True, eq=False)
class Covariance:
    """`root @ middle @ root.T`. The model's own has the dispersion for its middle."""

    root: Matrix
    middle: Any
    df: float  # of a coefficient's test
    note: str = ""

    @property
    def is_robust(self) -> bool:
        return bool(self.note)

    def between(self, combinations: Matrix) -> Matrix:
        projected = combinations @ self.root
        return np.dot(projected, self.middle) @ projected.T

    def errors(self, combinations: Matrix | None = None) -> Vector:
        projected = self.root if combinations is None else combinations @ self.root
        with np.errstate(invalid="ignore"):
            return np.sqrt(np.einsum("ij,ij->i", np.dot(projected, self.middle), projected))

    @property
    def matrix(self) -> Matrix:
        return np.dot(self.root, self.middle) @ self.root.T


def _heteroscedastic(model: Regression, kind: str) -> Matrix:
    squares = model.scores**2
    if kind == "HC1":
        squares *= model.nobs / model.df_residual
    elif kind != "HC0":
        if exact := int((model.leverage == 1).sum()):
            warn(
                f"{kind} does not exist: the model fits {count(exact, 'row')} exactly, with leverage 1. HC0 and HC1 do."
            )
            return np.full((model.rank, model.rank), np.nan)
        squares /= (1 - model.leverage) ** (1 if kind == "HC2" else 2)
    return model.solution.r_factor.orthonormal_gram(model.problem.design, squares)


def _cluster_meat(model: Regression, codes: Index) -> Matrix:
    design, clusters = model.problem.design, int(codes.max()) + 1
    sums = np.zeros((design.p, clusters))
    for rows in design.dense_spans(at_least=clusters):
        for total, column in zip(sums, design.dense(rows).T, strict=True):
            total += np.bincount(codes[rows], column * model.scores[rows], clusters)
    projected, used = model.root.T @ sums, np.count_nonzero(np.bincount(codes, model.prior_weights))
    if used < 2:
        raise DataError("cluster has one value, and clustered errors need at least two clusters.")
    return projected @ projected.T * used / (used - 1)


def _clustered(model: Regression, kind: str | None, cluster: Any) -> tuple[Matrix, str]:
    kind = kind or ("HC1" if model.is_linear else "HC0")  # as in R's vcovCL
    one_of("With cluster=, vcov", kind, ("HC0", "HC1"))
    table = model.frame.spec.table
    if isinstance(cluster, pd.DataFrame):
        cluster = [cluster[name] for name in cluster]
    ways = cluster if isinstance(cluster, list | tuple) and len(cluster) in (1, 2, 3) and len(table) > 3 else [cluster]
    if len(ways) > 2:
        raise ValueError("cluster takes one or two ways of grouping the rows.")
    codes, names = [], []
    for way in ways:
        labels = row_values(table, "cluster", way.removeprefix("~") if isinstance(way, str) else way)
        labels = labels if model.frame.rows is None else take(labels, model.frame.rows)
        if absent := int(missing(labels).sum()):
            raise DataError(
                f"cluster is missing in {count(absent, 'row')} of the fit. Fill them in, or fit without them."
            )
        codes.append(ranks(labels))
        names.append(
            f"{way if isinstance(way, str) else getattr(way, 'name', None) or 'the given labels'} "
            f"({count(int(codes[-1].max()) + 1, 'cluster')})"
        )
    meat = sum(_cluster_meat(model, own) for own in codes)
    if len(codes) == 2:
        meat -= _cluster_meat(model, ranks(codes[0] * (codes[1].max() + 1) + codes[1]))
    scale = (model.nobs - 1) / model.df_residual if kind == "HC1" else 1
    return np.asarray(meat * scale), f"Standard errors: clustered by {listing(names, quote=False)}, {kind}."


def _given(model: Regression, matrix: Any) -> Matrix:
    names = [model.names[j] for j in model.kept]
    if (
        isinstance(matrix, pd.DataFrame)
        and matrix.index.is_unique
        and set(names) <= set(matrix.index) & set(matrix.columns)
    ):
        return matrix.loc[names, names].to_numpy(float)
    values = np.asarray(matrix)
    if isinstance(matrix, pd.DataFrame) or values.shape not in ((len(names),) * 2, (len(model.names),) * 2):
        raise ValueError(f'vcov must be "HC0" to "HC3", or a square matrix for the coefficients {listing(names)}.')
    return (values if len(values) == len(names) else values[np.ix_(model.kept, model.kept)]).astype(float)


def covariance(model: Regression, vcov: Any = None, cluster: Any = None) -> Covariance:
    """`vcov` is "HC0" to "HC3" or a matrix; `cluster` is one or two columns, or their values."""
    if vcov is None and cluster is None:
        return Covariance(model.root, model.dispersion, model.test_df)
    df = model.df_residual if model.is_linear else np.inf  # as in R's coeftest
    if cluster is None and not isinstance(vcov, str):
        return Covariance(
            np.eye(len(model.names))[:, model.kept], _given(model, vcov), df, "Standard errors: from the given matrix."
        )
    if not model.df_residual:
        warn("Robust errors do not exist: the fit has no residual degrees of freedom.")
        return Covariance(model.root, np.nan, df, "Standard errors: none.")
    if cluster is None:
        one_of("vcov", vcov, ("HC0", "HC1", "HC2", "HC3"))
        return Covariance(
            model.root, _heteroscedastic(model, vcov), df, f"Standard errors: {vcov}, robust to unequal variances."
        )
    middle, note = _clustered(model, vcov, cluster)
    found = Covariance(model.root, middle, df, note)
    if negative := [model.names[j] for j in np.flatnonzero(np.isnan(found.errors()))]:
        warn(
            f"The two-way variance of {listing(negative, quote=False)} is negative, so its standard error is NaN. "
            "There are too few clusters."
        )
    return found
