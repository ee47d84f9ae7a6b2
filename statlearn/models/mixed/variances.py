"""The table of variance components, as lme4's VarCorr gives it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.models.mixed.components import VarianceComponent
from statlearn.models.mixed.record import MixedRecord
from statlearn.output.document import Block, Grid
from statlearn.output.numbers import format_together
from statlearn.output.table_result import TableResult


def distinct_groups(components: Sequence[VarianceComponent]) -> list[str]:
    """A grouping's second component is named as in R, Subject.1."""
    seen, names = Counter[str](), []
    for one in components:
        names.append(f"{one.group}.{seen[one.group]}" if seen[one.group] else one.group)
        seen[one.group] += 1
    return names


def variance_table(components: Sequence[VarianceComponent], record: MixedRecord, dispersion: float) -> pd.DataFrame:
    rows: list[tuple[str, str | None, str | None, float, float]] = []
    for group, one, own in zip(distinct_groups(components), components, record.effects, strict=True):
        covariance, correlations = own.covariance, own.correlations
        rows += [(group, name, None, sd**2, sd) for name, sd in zip(one.names, own.deviations, strict=True)]
        for a, b in zip(*np.triu_indices(len(one.names), 1), strict=True):
            rows.append((group, one.names[a], one.names[b], covariance[a, b], correlations[a, b]))
    if record.family.is_gaussian:
        rows.append(("Residual", None, None, dispersion, np.sqrt(dispersion)))
    return pd.DataFrame(rows, columns=["grp", "var1", "var2", "vcov", "sdcor"])


def variance_grid(
    components: Sequence[VarianceComponent], record: MixedRecord, dispersion: float, with_variances: bool
) -> Grid:
    groups, names, deviations, correlations = [], [], [], []
    for group, one, own in zip(distinct_groups(components), components, record.effects, strict=True):
        groups += [group, *[""] * (len(one.names) - 1)]
        names += one.names
        deviations += own.deviations.tolist()
        for place, row in enumerate(own.correlations):
            correlations.append(" ".join(f"{value:5.2f}".replace("nan", "NaN") for value in row[:place]))
    if record.family.is_gaussian:
        groups.append("Residual")
        names.append("")
        deviations.append(np.sqrt(dispersion))
        correlations.append("")
    columns = {"Groups": groups, "Name": names}
    if with_variances:
        columns["Variance"] = format_together(np.square(deviations), 4)
    columns["Std.Dev."] = format_together(deviations, 4)
    if any(correlations):
        columns[" Corr"] = correlations
    return Grid(list(columns), list(columns.values()), None, [0, 1, *([len(columns) - 1] if any(correlations) else [])])


def parameter_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The standard deviations and correlations under broom's names."""
    terms = [
        "sd__Observation" if pd.isna(first) else f"sd__{first}" if pd.isna(second) else f"cor__{first}.{second}"
        for first, second in zip(table["var1"], table["var2"], strict=True)
    ]
    return pd.DataFrame({"group": table["grp"], "term": terms, "estimate": table["sdcor"]})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VarCorr(TableResult):
    """The variances and correlations of the random effects. The numbers are in `table`. R: ``lme4::VarCorr``."""

    _grid: Grid

    def _tidy_table(self) -> pd.DataFrame:
        return parameter_rows(self._table)

    def _body(self) -> list[Block]:
        return [self._grid]
