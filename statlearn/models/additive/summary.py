"""summary() of an additive model, laid out as mgcv's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.inference.summary import Summary
from statlearn.models.additive.criteria import CriterionName
from statlearn.output.document import Block, Grid, Heading
from statlearn.output.grids import coefficient_table, with_stars
from statlearn.output.numbers import format_general, format_p_values, format_together
from statlearn.solvers.families import Family


@dataclass(frozen=True, eq=False)
class GamRecord:
    """What a fitted additive model says of itself, beside its estimates."""

    family: Family
    estimates_theta: bool
    scale_is_known: bool
    criterion: CriterionName
    score: float
    sp: Vector
    edf: Vector  # of each coefficient
    reference_df: float  # of the whole model
    smooth_tests: Matrix  # smooths x (edf, reference df, chi-square, p-value)
    null_deviance: float
    r_sq: float
    converged: bool
    basis_notes: list[str]


def smooth_frame(record: GamRecord, labels: list[str]) -> pd.DataFrame:
    return pd.DataFrame(_smooth_values(record), labels, _smooth_headers(record))


def _smooth_headers(record: GamRecord) -> list[str]:
    return ["edf", "Ref.df", "Chi.sq" if record.scale_is_known else "F", "p-value"]


def _smooth_values(record: GamRecord) -> Matrix:
    values = record.smooth_tests.copy()
    if not record.scale_is_known:
        values[:, 2] /= np.where(values[:, 1] > 0, values[:, 1], np.nan)
    return values


def smooth_blocks(record: GamRecord, labels: list[str]) -> list[Block]:
    if not labels:
        return []
    *numbers, p_values = _smooth_values(record).T
    columns = [*(format_together(np.round(own, 3).tolist(), 4) for own in numbers), format_p_values(p_values, 3)]
    table = with_stars(Grid(_smooth_headers(record), columns, labels), p_values.tolist())
    return ["", Heading("Approximate significance of smooth terms:"), *table]


@dataclass(frozen=True, eq=False, repr=False)
class GamSummary(Summary):
    """The summary of an additive model. Its `table` has the parametric coefficients. R: ``summary.gam``.

    Attributes
    ----------
    n : int
        The number of rows.
    """

    n: int
    _record: GamRecord
    _labels: list[str]

    @property
    def p_table(self) -> pd.DataFrame:
        """The parametric coefficients, with their tests."""
        return self.table

    @property
    def s_table(self) -> pd.DataFrame:
        """Each smooth's effective and reference degrees of freedom, with an approximate test that it is zero."""
        return smooth_frame(self._record, self._labels)

    @property
    def edf(self) -> pd.Series:
        """Each smooth's effective degrees of freedom: 1 for a straight line, and more as it bends."""
        return self.s_table["edf"]

    @property
    def r_sq(self) -> float:
        """The share of the response's variance that is explained, adjusted for the degrees of freedom."""
        return self._record.r_sq

    @property
    def dev_expl(self) -> float:
        """The share of the null deviance that is explained."""
        return 1 - self._estimates.deviance / self._record.null_deviance if self._record.null_deviance else np.nan

    @property
    def scale(self) -> float:
        """The dispersion: known, or else Fletcher's estimate."""
        return self._estimates.dispersion

    def _body(self) -> list[Block]:
        record, labels = self._record, self._estimates.labels
        parametric: list[Block] = []
        if labels:
            table = coefficient_table(labels, self._headers, self._tests)
            parametric = ["", Heading("Parametric coefficients:"), *table]
        name = f"-{record.criterion}" if record.criterion.endswith("ML") else record.criterion
        return [
            f"Family: {record.family.name}",
            f"Link function: {record.family.link.name}",
            *parametric,
            *smooth_blocks(record, self._labels),
            "",
            f"R-sq.(adj) = {format_general(self.r_sq, 3)}   Deviance explained = {100 * self.dev_expl:.3g}%",
            f"{name} = {format_general(record.score, 5)}  Scale est. = {format_general(self.scale, 5)}  n = {self.n}",
        ]
