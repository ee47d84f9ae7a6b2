"""What the rows of a table of means or contrasts estimate, and the table itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import check_level, count, one_of
from statlearn.inference.covariance import lost_error_notes
from statlearn.inference.distributions import is_normal
from statlearn.inference.means.adjustments import DESCRIPTIONS, STEPWISE, SYNONYMS, Adjustment, Family
from statlearn.inference.means.combinations import Combinations
from statlearn.inference.response_scale import ResponseScale
from statlearn.output.table_result import beside
from statlearn.tables.levels import label_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Key(NamedTuple):
    """A column that says which mean or contrast each row is."""

    levels: Sequence[object]
    places: Index

    @staticmethod
    def of(values: Sequence[str]) -> "Key":
        places, levels = pd.factorize(np.array(values, object))
        return Key(levels.tolist(), places)

    def take(self, rows: Index) -> "Key":
        return Key(self.levels, self.places[rows])

    def values(self) -> list[object]:
        return np.array(self.levels, object)[self.places].tolist()

    def labels(self, name: str = "") -> list[str]:
        """As in R, a level that is a number goes with its column's name."""
        labels = np.array([label_of(level) for level in self.levels], object)
        are_numbers = bool(name) and not np.isnan(pd.to_numeric(labels, errors="coerce")).all()
        return (name + labels if are_numbers else labels)[self.places].tolist()


class Report(NamedTuple):
    keys: dict[str, object]
    results: dict[str, object]  # the estimates, their errors and degrees of freedom, any interval, and any test
    notes: list[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimands:
    """Means or, with `weights`, weighted sums of them."""

    title: str
    heading: str  # of the estimates' column
    means: Combinations
    weights: "csr_array | None" = None
    keys: dict[str, Key]
    by: list[str]  # the keys whose combinations each hold one family of comparisons
    common_df: float
    back: ResponseScale | None  # the scale that the estimates are brought back from, if they are
    scale_name: str | None  # of the means, unless they are in the response's own units
    grid_notes: list[str]  # which hold for any contrast too
    scale_notes: list[str] = field(default_factory=list)
    adjust: Adjustment = "none"
    are_all_pairs: bool = False

    @cached_property
    def numbers(self) -> Matrix:
        """Values, standard errors and degrees of freedom, before any is brought back."""
        return self.means.estimated_sums(self.weights, self.common_df)

    @property
    def specs(self) -> list[str]:
        return [name for name in self.keys if name not in self.by]

    def groups(self, names: Sequence[str]) -> list[Index]:
        """The rows in each combination of some keys, the first changing fastest."""
        codes = np.zeros(len(self.means.values) if self.weights is None else self.weights.shape[0], np.intp)
        for name in reversed(names):
            codes = codes * len(self.keys[name].levels) + self.keys[name].places
        order = np.argsort(codes, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)

    def labels(self, names: Sequence[str], with_names: bool = True) -> list[str]:
        """For each row, from some of its keys."""
        parts = [self.keys[name].labels(name if with_names else "") for name in names]
        return list(map(" ".join, zip(*parts, strict=True))) if names else ["overall"] * self.numbers.shape[1]

    def lost_notes(self) -> list[str]:
        if not (lost := int(np.isnan(self.numbers[0]).sum())):
            return []
        why = "They need a cell that the data lacks, or an aliased coefficient."
        return [f"Not estimable, and so NaN: {count(lost, 'row')}. {why}"]

    def _correlation_root(self, rows: Index) -> Matrix:
        own = self.means.take(rows) if self.weights is None else self.means.summed(self.weights[rows])
        return own.correlation_root()

    def _families(self, adjust: Adjustment) -> list[tuple[Index, Family]]:
        """An estimate that does not exist, or has no error, does not count."""
        _, errors, dfs = self.numbers
        groups = [rows[errors[rows] > 0] for rows in self.groups([] if adjust == "none" else self.by)]
        return [
            (rows, Family(dfs[rows], adjust, partial(self._correlation_root, rows))) for rows in groups if len(rows)
        ]

    def _adjustment_notes(self, adjust: Adjustment, sizes: set[int], has_ends: bool, has_tests: bool) -> list[str]:
        if adjust == "none" or max(sizes, default=0) < 2:
            return []
        noun = "pair" if self.are_all_pairs else "estimate"
        family = count(max(sizes), noun) if len(sizes) == 1 else f"the {noun}s in each group"
        notes = []
        if has_ends:
            method = DESCRIPTIONS["bonferroni" if adjust in STEPWISE else adjust]
            notes.append(f"Intervals are adjusted by {method}, for {family}.")
        if has_tests:
            notes.append(f"P-values are adjusted by {DESCRIPTIONS[adjust]}, for {family}.")
        return notes

    @np.errstate(all="ignore")
    def report(self, adjust: Adjustment, level: float | None, null: float | None) -> Report:
        """With intervals if there is a `level`, and with tests if there is a `null` value."""
        one_of("adjust", adjust, get_args(Adjustment))
        adjust = SYNONYMS.get(adjust, adjust)
        notes = [*self.grid_notes, *self.scale_notes]
        if adjust == "tukey" and not self.are_all_pairs:
            adjust = "sidak"
            notes.append("Tukey's method is only for all the pairs of some means, so Sidak's stands in for it.")
        values, errors, dfs = self.numbers
        df = dfs if self.means.covariance.small_sample else self.common_df
        families = self._families(adjust)

        reach = np.where(errors == 0, 0.0, np.nan)
        if level is not None:
            check_level(level)
            notes.append(f"Confidence level: {level:g}.")
            for rows, family in families:
                reach[rows] = errors[rows] * family.quantiles(level)
        shown = values, errors, np.array([values - reach, values + reach])
        if self.back is not None:
            shown = self.back.undo(*shown)
        results: dict[str, object] = {self.heading: shown[0], "SE": shown[1], "df": df}
        if level is not None:
            names = ("asymp.LCL", "asymp.UCL") if is_normal(df) else ("lower.CL", "upper.CL")
            results |= dict(zip(names, shown[2], strict=True))

        if null is not None:
            statistics = (values - null) / errors
            p_values = np.where(np.isinf(statistics), 0.0, np.nan)
            for rows, family in families:
                p_values[rows] = family.p_values(statistics[rows])
            results |= {"z.ratio" if is_normal(df) else "t.ratio": statistics, "p.value": p_values}
            if self.back is not None:
                notes.append(f"Tests are on the {self.scale_name} scale.")
            if null:
                notes.append(f"Each is tested against {null:g}.")
        if fixed := int((errors == 0).sum()):
            notes.append(f"The model's form fixes {count(fixed, 'row')}, with no error to estimate.")
        sizes = {len(rows) for rows, _ in families}
        notes += self._adjustment_notes(adjust, sizes, level is not None, null is not None)
        notes += lost_error_notes(values, errors, self.means.covariance) + self.lost_notes()
        return Report(beside({name: key.values() for name, key in self.keys.items()}, results), results, notes)
