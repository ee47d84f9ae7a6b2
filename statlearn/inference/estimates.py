"""A fitted model's coefficients, their covariance and its likelihood, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import count, listing
from statlearn.design import Design
from statlearn.solvers.r_factor import RFactor

# A share of a column's length that is no more than rounding.
_NEGLIGIBLE = 1e-6
_ALIASES_EXPLAINED = 5
# A relation that held in training to within tol must hold nearly as closely in a new row.
_SLACK = 100
_LEAST_TOL = 1e-9


@dataclass(frozen=True, eq=False)
class NullSpace:
    """The combinations of a design's columns that are zero in every training row, one for each aliased column."""

    aliased: Index
    directions: Matrix  # columns x aliased
    typical: Vector  # the size of each aliased column in a training row
    tol: float

    @staticmethod
    def of(r_factor: RFactor, total_weight: float, tol: float) -> "NullSpace | None":
        """None for a design of full rank."""
        if not len(aliased := r_factor.aliased):
            return None
        return NullSpace(aliased, r_factor.null_space, r_factor.norms[aliased] / np.sqrt(total_weight), tol)

    def breaks(self, rows: Matrix) -> Mask:
        """Whether each row's prediction would change with the choice of which aliased column to drop."""
        slack = _SLACK * max(self.tol, _LEAST_TOL)
        sizes = np.abs(rows) @ np.abs(self.directions) + self.typical
        return (np.abs(rows @ self.directions) > slack * sizes).any(axis=1)

    def inestimable(self, design: Design) -> Index:
        found = [self.breaks(design.dense(rows)) for rows in design.dense_spans()]
        return np.flatnonzero(np.concatenate([np.empty(0, bool), *found]))


@dataclass(frozen=True, eq=False)
class Estimates:
    """All that Wald tests, intervals and tables need to know of a fit.

    The covariance of `values` is ``dispersion * root @ root.T``. A simple model gives just the first three fields.
    """

    names: list[str]  # R's, within each component
    values: Vector  # zero where aliased
    root: Matrix  # a row for each value, and a column for each that is not aliased
    dispersion: float = 1.0

    # The design column behind each value, and so its term; -1 for none. By default, the values follow the columns.
    columns: Index | None = None
    components: list[str] | None = None  # such as the class that each value belongs to
    component_heading: str = "component"
    null_space: NullSpace | None = None
    aliased: Index = field(default_factory=lambda: np.empty(0, np.intp))  # the values that are reported as NaN

    loglik: float = np.nan
    deviance: float = np.nan  # by default, minus twice the log likelihood
    extra_parameters: float = 0  # such as a variance, which the AIC counts too; negative where a penalty shrinks
    df_residual: float = np.inf
    df: float = np.inf  # of a coefficient's t statistic; infinite where it is a z
    contrast_df: float = np.inf  # the same for marginal means and their contrasts
    is_exact: bool = False  # whether t and F hold at any sample size, as they do for least squares

    def __post_init__(self) -> None:
        if np.isnan(self.deviance):  # tests of terms need only its differences
            object.__setattr__(self, "deviance", -2 * self.loglik)
        size = len(self.names)
        sizes = [len(part) for part in (self.root, self.columns, self.components) if part is not None]
        if self.values.shape != (size,) or self.root.ndim != 2 or any(own != size for own in sizes):
            raise ValueError(f"There are {size} names, and each needs one value and one row of the covariance's root.")

    @property
    def rank(self) -> int:
        return self.root.shape[1]

    @property
    def parameters(self) -> float:
        """The effective degrees of freedom."""
        return self.rank + self.extra_parameters

    @property
    def wald_df(self) -> float:
        """R's degrees of freedom for Wald intervals and robust tests, which are asymptotic in all but exact models."""
        return self.df if self.is_exact else np.inf

    @cached_property
    def labels(self) -> list[str]:
        """A distinct name for each value."""
        if self.components is None:
            return self.names
        return [f"{component}:{name}" for component, name in zip(self.components, self.names, strict=True)]

    @cached_property
    def kept(self) -> Index:
        places = np.arange(len(self.values))
        return np.delete(places, self.aliased) if len(self.aliased) else places

    @property
    def design_columns(self) -> Index:
        return np.arange(len(self.values)) if self.columns is None else self.columns

    @property
    def reported(self) -> Vector:
        return self.blanked(self.values)

    def blanked(self, array: Matrix) -> Matrix:
        """A copy with NaN for the aliased values, along every axis."""
        array = array.copy()
        array[self.aliased] = array[..., self.aliased] = np.nan
        return array

    def information_criterion(self, penalty: float) -> float:
        return -2 * self.loglik + penalty * self.parameters

    def inestimable(self, design: Design) -> Index:
        """The rows of a design whose prediction the training data does not determine."""
        return np.empty(0, np.intp) if self.null_space is None else self.null_space.inestimable(design)


def aliasing_reasons(r_factor: RFactor, names: Sequence[str]) -> str:
    """Which columns are aliased, and with which others."""
    explained, reasons = r_factor.aliased[:_ALIASES_EXPLAINED], []
    for column, relation in zip(explained, r_factor.relations(explained).T, strict=True):
        shares = np.abs(relation) * r_factor.norms
        partners = [names[j] for j in np.flatnonzero(shares > _NEGLIGIBLE * shares.max()).tolist() if j != column]
        if not partners:
            reasons.append(f"{names[column]} is zero in every row")
        elif partners == ["(Intercept)"]:
            reasons.append(f"{names[column]} is constant")
        else:
            reasons.append(f"{names[column]} is a linear combination of {listing(partners, 6, quote=False)}")
    total = len(r_factor.aliased)
    if total > len(explained):
        reasons.append(f"and {total - len(explained):,} more")
    return "; ".join(reasons)


def aliasing_note(r_factor: RFactor, names: Sequence[str]) -> str:
    total, reasons = len(r_factor.aliased), aliasing_reasons(r_factor, names)
    return f"{count(total, 'coefficient')} {'is' if total == 1 else 'are'} aliased, and so NaN: {reasons}."
