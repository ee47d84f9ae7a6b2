"""P-values and intervals that allow for the other tests in their family."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np
from scipy import special

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.inference.distributions import chi_square_tail, critical_value, f_tail, two_sided_p
from statlearn.inference.means.largest_t import LargestT
from statlearn.inference.pairwise import quantile_of, sidak, tukey_quantile, tukey_tail

Adjustment = Literal[
    "tukey", "dunnettx", "dunnett", "mvt", "sidak", "scheffe",
    "bonferroni", "holm", "hochberg", "fdr", "BH", "BY", "none"
]  # fmt: skip

SYNONYMS: dict[str, Adjustment] = {"dunnett": "mvt", "dunnettx": "mvt", "BH": "fdr"}
STEPWISE = ("holm", "hochberg", "fdr", "BY")  # they have no intervals, so Bonferroni's stand in, as in R
DESCRIPTIONS = {
    "tukey": "Tukey's method",
    "mvt": "the multivariate t distribution",
    "sidak": "Sidak's method",
    "scheffe": "Scheffe's method",
    "bonferroni": "Bonferroni's method",
    "holm": "Holm's method",
    "hochberg": "Hochberg's method",
    "fdr": "Benjamini and Hochberg's false discovery rate",
    "BY": "Benjamini and Yekutieli's false discovery rate",
}


def _by_df(function: Callable[[Index, float], Vector | float], dfs: Vector) -> Vector:
    """From a function of some places and the degrees of freedom that they share, to six digits."""
    found = np.full(len(dfs), np.nan)
    rounded = dfs if (dfs == dfs[0]).all() else np.exp(np.round(np.log(dfs), 6))
    for df in np.unique(rounded[~np.isnan(rounded)]).tolist():
        places = np.flatnonzero(rounded == df)
        found[places] = function(places, df)
    return found


def _stepwise(p_values: Vector, adjust: Adjustment) -> Vector:
    order = np.argsort(p_values)
    ranks = np.arange(1, len(order) + 1)
    multiples = ranks[::-1] if adjust in ("holm", "hochberg") else len(order) / ranks
    scaled = p_values[order] * multiples * ((1 / ranks).sum() if adjust == "BY" else 1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(scaled) if adjust == "holm" else np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(adjusted, 1)


@dataclass(frozen=True, eq=False)
class Family:
    """Estimates that are adjusted together. All of them exist, and there is at least one."""

    dfs: Vector
    adjust: Adjustment
    correlation_root: Callable[[], Matrix]  # only two adjustments need it, and it can be large

    @cached_property
    def _rank(self) -> int:
        return self.correlation_root().shape[1]

    @cached_property
    def _largest(self) -> LargestT:
        return LargestT.of(self.correlation_root())

    def _tail(self, statistics: Vector, df: float) -> Vector:
        if self.adjust == "mvt":
            return self._largest.tail(statistics, df)
        if self.adjust == "scheffe":
            squares, rank = statistics**2, self._rank
            return chi_square_tail(squares, rank) if df == np.inf else f_tail(squares / rank, rank, df)
        return tukey_tail(statistics, len(self.dfs), df)

    def p_values(self, statistics: Vector) -> Vector:
        single, tests = two_sided_p(statistics, self.dfs), len(self.dfs)
        if self.adjust == "none" or tests == 1:
            return single
        if self.adjust in STEPWISE:
            return _stepwise(single, self.adjust)
        if self.adjust == "bonferroni":
            return np.minimum(single * tests, 1)
        if self.adjust == "sidak":
            return sidak(single, tests)
        return _by_df(lambda places, df: self._tail(statistics[places], df), self.dfs)

    def _quantile(self, level: float, df: float) -> float:
        tests = len(self.dfs)
        if self.adjust == "none" or tests == 1:
            return critical_value(level, df)
        if self.adjust == "tukey":
            return tukey_quantile(level, tests, df)
        if self.adjust == "mvt":
            return quantile_of(partial(self._tail, df=df), level, tests, df)
        if self.adjust == "scheffe":
            rank = self._rank
            return np.sqrt(special.chdtri(rank, 1 - level) if df == np.inf else rank * special.fdtri(rank, df, level))
        return critical_value(level ** (1 / tests) if self.adjust == "sidak" else 1 - (1 - level) / tests, df)

    def quantiles(self, level: float) -> Vector:
        """How many standard errors each interval reaches."""
        if self.adjust == "none":
            return -special.stdtrit(self.dfs, (1 - level) / 2)
        return _by_df(lambda _, df: self._quantile(level, df), self.dfs)
