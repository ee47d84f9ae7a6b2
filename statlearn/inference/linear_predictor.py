"""The way from a model's estimates to its means: through the design, to a linear predictor, and through a link."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Rows, Vector
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.inference.estimates import Estimates
from statlearn.solvers.links import LINKS, Link


class ModelColumns(Protocol):
    """What the verbs need of a `Design`."""

    @property
    def p(self) -> int: ...

    @property
    def is_small(self) -> bool: ...

    def take(self, rows: Rows) -> "ModelColumns": ...

    def dense(self, rows: Rows = ALL) -> Matrix: ...

    def dense_spans(self) -> list[slice]: ...

    def dot(self, beta: Matrix) -> Matrix: ...

    def tdot(self, values: Vector) -> Vector: ...

    def row_norms(self, matrix: Matrix) -> Vector: ...


@dataclass(frozen=True)
class LinearPredictor:
    """One predictor, whose coefficients are the model's first estimates, in the order of the design's columns.

    A model with several, such as one for each class, overrides the first five methods. Arrays here have the data's
    rows on their first axis, and the predictors or the classes on their last.
    """

    link: Link = LINKS["identity"]
    mean_name: str = "response"  # R's heading for a marginal mean on the response scale
    is_count: bool = False  # events and counts are taken as they are, however the formula makes them
    default_scale: str = "link"  # of marginal means
    classes: tuple[str, ...] = ()  # the names of the means, if there are several
    own_scale: str | None = None  # what the link scale is called, if not by the link's name
    averages_means: bool = False  # whether marginal means average on the response scale, as they do for classes
    is_linear: bool = True  # if not, `design` gives the predictor's gradient in the estimates

    def eta(self, values: Vector, new: NewRows) -> Matrix:
        """Rows x predictors."""
        design = self.design(new)
        eta = design.dot(values[: design.p])
        return (eta if new.offset is None else eta + new.offset)[:, None]

    def inverse(self, eta: Matrix) -> Matrix:
        """Rows x means."""
        return self.link.inverse(eta)

    def slopes(self, eta: Matrix, mu: Matrix, which: int) -> Matrix:
        """Rows x predictors: how one of the means moves with each predictor."""
        return self.link.slope(eta, mu)

    def gradient(self, by_column: Matrix, size: int) -> Vector:
        """From a gradient in each predictor's coefficients, columns x predictors, to one in the `size` estimates."""
        return np.pad(by_column[:, 0], (0, size - len(by_column)))

    def link_rows(self, matrix: Matrix, size: int) -> Matrix:
        """Means x rows x estimates: the combinations of estimates that are reported on the link scale."""
        return np.pad(matrix, ((0, 0), (0, size - matrix.shape[1])))[None]

    def design(self, new: NewRows) -> ModelColumns:
        """A model with special terms puts their columns after the design's."""
        return new.design

    def variances(self, estimates: Estimates, new: NewRows) -> Vector:
        """Of the one predictor in each row."""
        design = self.design(new)
        return estimates.dispersion * design.row_norms(estimates.root[: design.p])

    def interval_df(self, estimates: Estimates, new: NewRows, noise: Vector | float) -> Vector | float:
        """Where errors rest on several estimated variances, each row has its own degrees of freedom."""
        return estimates.df

    def for_plots(self) -> "LinearPredictor":
        """A model whose marginal means have an arbitrary origin gives its curves a useful one."""
        return self

    def marginal_terms(self, blueprint: Blueprint, kept: Sequence[str]) -> Index:
        """Each of those columns' term, counted from 1; or -1 for one that marginal means of `kept` leave at zero."""
        return blueprint.assign

    @property
    def scale_name(self) -> str:
        return self.own_scale or self.link.name

    @np.errstate(all="ignore")
    def averages(self, values: Vector, new: NewRows, groups: Index, shares: Vector) -> Matrix:
        """Means x groups x (1 + estimates): each group's sum of `shares` times a mean, and then that sum's gradient."""
        eta = self.eta(values, new)
        mu = self.inverse(eta)
        found = np.zeros((mu.shape[1], groups.max() + 1, 1 + len(values)))
        for which, (own, means) in enumerate(zip(found, mu.T, strict=True)):
            own[:, 0] = np.bincount(groups, shares * means)
            sums = group_sums(self.design(new), groups, shares[:, None] * self.slopes(eta, mu, which))
            own[:, 1:] = [self.gradient(by_column, len(values)) for by_column in sums]
        return found


def group_sums(design: ModelColumns, groups: Index, multipliers: Matrix) -> Matrix:
    """Groups x columns x multipliers: each group's sum of the design's rows, times each column of `multipliers`."""

    def summed(part: ModelColumns, own: Matrix) -> Matrix:
        if own.shape[1] == 1 and not part.is_small:
            return part.tdot(own[:, 0])[:, None]
        return sum((part.dense(rows).T @ own[rows] for rows in part.dense_spans()), np.zeros((part.p, own.shape[1])))

    if not groups.any():
        return summed(design, multipliers)[None]
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    if design.is_small:
        return np.array([design.dense(rows).T @ multipliers[rows] for rows in members])
    return np.array([summed(design.take(rows), multipliers[rows]) for rows in members])
