"""The result of boot(), and its intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import check_level, listing, one_of, warn
from statlearn.base.types import Names
from statlearn.inference.intervals import interval_table, places_of
from statlearn.output.document import Block, blocks_of
from statlearn.output.savable import Savable
from statlearn.output.table_result import TableResult, tidied


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Savable):
    """A statistic on the data and on each resample. R: class ``boot``.

    Attributes
    ----------
    notes : tuple of str
        Any replicates that were left out, and why.
    """

    notes: tuple[str, ...]
    _t0: pd.Series
    _t: Matrix
    _heading: list[str]
    _jackknife: Callable[[], Matrix]

    @property
    def t0(self) -> pd.Series:
        """The statistic on the data."""
        return self._t0.copy()

    @property
    def t(self) -> pd.DataFrame:
        """The statistic in each replicate, with NaN where it has none."""
        return pd.DataFrame(self._t, columns=self._t0.index, copy=True)

    @property
    def se(self) -> pd.Series:
        """The standard deviation of the replicates."""
        return self.t.std()

    @property
    def bias(self) -> pd.Series:
        """The mean of the replicates less the statistic on the data."""
        return self.t.mean() - self._t0

    @property
    def table(self) -> pd.DataFrame:
        """The statistic, its bias and its standard error, as R prints them."""
        return pd.DataFrame({"original": self._t0, "bias": self.bias, "std. error": self.se})

    def tidy(self) -> pd.DataFrame:
        """The table under the column names that every result shares. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `term`, `estimate`, `bias` and `std_error`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.boot(sl.lm("mpg ~ weight", sl.dataset("auto")), replicates=50).tidy())
        ['term', 'estimate', 'bias', 'std_error']
        """
        return tidied(self.table.set_axis(pd.Index(list(self._t0.index), name="term", tupleize_cols=False)))

    @cached_property
    def _acceleration(self) -> Vector:
        values = pd.DataFrame(self._jackknife())
        influence = values.mean() - values
        return ((influence**3).sum() / (6 * (influence**2).sum() ** 1.5)).fillna(0).to_numpy()

    @np.errstate(all="ignore")
    def _corrected(self, tails: Vector, values: Vector, place: int) -> Vector:
        """Efron's BCa: the shares of the replicates that stand for these tails."""
        original = self._t0.iloc[place]
        bias = special.ndtri(np.mean(values < original) + np.mean(values == original) / 2)
        shifted = bias + special.ndtri(tails)
        return special.ndtr(bias + shifted / (1 - self._acceleration[place] * shifted))

    @public
    def confint(
        self, parm: Names | None = None, level: float = 0.95, method: Literal["percentile", "bca"] = "percentile"
    ) -> pd.DataFrame:
        """Intervals from the replicates. R: ``boot::boot.ci``.

        Parameters
        ----------
        method : {"percentile", "bca"}
            "bca" corrects for bias and skew, which takes a jackknife.

        Returns
        -------
        DataFrame
            A lower and an upper end for each part of the statistic.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.boot(sl.lm("mpg ~ year", sl.dataset("auto"))).confint("year").round(1)
        percentile  2.5 %  97.5 %
        year          1.1     1.4
        """
        check_level(level)
        kind = method.lower() if isinstance(method, str) else method
        one_of("method", kind, ("percentile", "bca"))
        names, tails = list(self._t0.index), np.array([1 - level, 1 + level]) / 2
        places, extreme = places_of(parm, names), []
        ends = np.full((len(places), 2), np.nan)
        for row, place in enumerate(places):
            values = self._t[~np.isnan(self._t[:, place]), place]
            if len(values) < 2:
                continue
            shares = self._corrected(tails, values, place) if kind == "bca" else tails
            if not np.isnan(shares).any():
                ends[row] = np.quantile(values, shares, method="weibull")
            if not min(shares[0], 1 - shares[1]) * (len(values) + 1) >= 1:
                extreme.append(names[place])
        if extreme:
            warn(
                f"The interval for {listing(extreme, quote=False)} reaches past the most extreme replicate. "
                "Use more replicates."
            )
        return interval_table(ends, [names[j] for j in places], level, "BCa" if kind == "bca" else kind)

    def _blocks(self) -> list[Block]:
        return blocks_of(TableResult(self._heading, self.table, self.notes))
