"""boot(): standard errors and intervals from resampled rows or groups."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, check_level, count, listing, one_of, warn
from statlearn.base.random_streams import Stream
from statlearn.base.threads import serial_blas, spans
from statlearn.formula.model_spec import row_values
from statlearn.inference.intervals import interval_table, places_of
from statlearn.models.fit import Fit
from statlearn.output.document import Block, Printable
from statlearn.output.table_result import TableResult
from statlearn.resampling.loop import run_all
from statlearn.tables.levels import ranks
from statlearn.tables.table import as_table
from statlearn.tables.values import missing, take

_MOST_COUNTS = 4_000_000_000
_JACKKNIFE_BLOCKS = 200


def _as_series(value: Any) -> pd.Series:
    try:
        if isinstance(value, pd.Series | dict):
            return pd.Series(value, dtype=float)
        values = np.asarray(value, float).ravel()
    except (TypeError, ValueError):
        raise TypeError(
            f"statistic must return numbers: one, an array, a Series or a dict. It returned a {type(value).__name__} "
            "that holds something else."
        ) from None
    return pd.Series(values, [f"t{j + 1}" for j in range(len(values))])


@dataclass(frozen=True, eq=False)
class _Resampler:
    source: Any  # a fit, or the data itself
    statistic: Callable[..., Any] | None
    units: Index | None  # each row's group
    names: pd.Index
    n_jobs: int | None

    def _resample(self, rows: Index) -> Any:
        if isinstance(self.source, Fit):
            return self.source._resolved(rows)
        return self.source.iloc[rows].reset_index(drop=True)  # repeated labels would upset pandas' alignment

    def _batch(self, counts: Index) -> Matrix:
        by_row = counts if self.units is None else counts[:, self.units]
        if self.statistic is None:
            return self.source._resampled_estimates(by_row)
        value = self.statistic(self._resample(np.repeat(np.arange(by_row.shape[1]), by_row[0])))
        found = _as_series(value)
        if len(found) != len(self.names) and not isinstance(value, pd.Series | dict):
            raise ValueError(
                f"statistic returned {count(len(found), 'value')} in place of {len(self.names)}, with no names to "
                "match them by. Return a Series or a dict."
            )
        return (found if found.index.equals(self.names) else found.reindex(self.names)).to_numpy()

    def run(self, counts: Index) -> tuple[Matrix, str | None]:
        """The statistic for each row of counts, and the first error if any failed."""
        batches = spans(len(counts), self.source._resamples_at_once() if self.statistic is None else 1)
        attempts = run_all(self._batch, [counts[batch] for batch in batches], "Resampling", self.n_jobs)
        values = np.full((len(counts), len(self.names)), np.nan)
        for batch, found in zip(batches, attempts, strict=True):
            values[batch] = np.nan if found.value is None else found.value
        return values, next((found.error for found in attempts if found.error), None)


def _resample_counts(units: int, replicates: int, seed: int) -> Index:
    """How often each replicate draws each unit.

    R's boot deals its draws to the replicates in turn, and so does this.
    """
    stream, counts = Stream(seed), np.zeros(replicates * units, np.uint8)
    for span in spans(units, max(500_000 // replicates, 1)):
        drawn = stream.indices(units, (span.stop - span.start) * replicates, replace=True).reshape(-1, replicates)
        np.add.at(counts, (drawn + np.arange(replicates) * units).ravel(), np.uint8(1))
    return counts.reshape(replicates, units)


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Printable):
    """`t0` is the statistic on the data, and `t` has a row for each replicate."""

    notes: tuple[str, ...]
    _t0: pd.Series
    _t: Matrix
    _heading: list[str]
    _resampler: _Resampler
    _units: int

    @property
    def t0(self) -> pd.Series:
        return self._t0.copy()

    @property
    def t(self) -> pd.DataFrame:
        return pd.DataFrame(self._t, columns=self._t0.index)

    @property
    def se(self) -> pd.Series:
        return self.t.std()

    @property
    def bias(self) -> pd.Series:
        return self.t.mean() - self._t0

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"original": self._t0, "bias": self.bias, "std. error": self.se})

    @cached_property
    def _acceleration(self) -> Vector:
        """From the jackknife. Many units are left out in random blocks, whose skewness estimates the same quantity."""
        blocks = Stream(1).indices(self._units, self._units) % _JACKKNIFE_BLOCKS
        counts = (blocks != np.arange(min(self._units, _JACKKNIFE_BLOCKS))[:, None]).view(np.uint8)
        values = pd.DataFrame(self._resampler.run(counts)[0])
        influence = values.mean() - values
        return ((influence**3).sum() / (6 * (influence**2).sum() ** 1.5)).fillna(0).to_numpy()

    def confint(self, parm: Any = None, level: float = 0.95, method: str = "percentile") -> pd.DataFrame:
        """By `method` "percentile", or "bca", which corrects for bias and skew."""
        check_level(level)
        one_of("method", method := method.lower() if isinstance(method, str) else method, ("percentile", "bca"))
        names, tails, extreme = list(self._t0.index), np.array([1 - level, 1 + level]) / 2, []
        places = places_of(parm, names)
        ends = np.full((len(places), 2), np.nan)
        for row, j in enumerate(places):
            values, shares = self._t[~np.isnan(self._t[:, j]), j], tails
            if len(values) > 1 and method == "bca":
                bias = special.ndtri(np.mean(values < self._t0.iloc[j]) + np.mean(values == self._t0.iloc[j]) / 2)
                with np.errstate(all="ignore"):
                    shifted = bias + special.ndtri(tails)
                    shares = special.ndtr(bias + shifted / (1 - self._acceleration[j] * shifted))
            if len(values) > 1 and not np.isnan(shares).any():
                ends[row] = np.quantile(values, shares, method="weibull")
            if len(values) > 1 and not min(shares[0], 1 - shares[1]) * (len(values) + 1) >= 1:
                extreme.append(names[j])
        if extreme:
            warn(
                f"The interval for {listing(extreme, quote=False)} reaches past the most extreme replicate. "
                "Use more replicates."
            )
        return interval_table(ends, [names[j] for j in places], level, "BCa" if method == "bca" else method)

    def _blocks(self) -> list[Block]:
        return TableResult(self._heading, self.table, self.notes)._blocks()


def _check_statistic(source: Any, statistic: Callable[..., Any] | None) -> None:
    if not isinstance(source, Fit | pd.DataFrame | pd.Series):
        raise TypeError(
            'boot takes a fitted model, such as lm("y ~ x", data), or a pandas DataFrame or Series, '
            f"not a {type(source).__name__}."
        )
    if statistic is None and isinstance(source, Fit):
        return
    try:
        inspect.signature(statistic).bind(source)  # type: ignore[arg-type]
    except TypeError:
        argument = "the fit to a resample" if isinstance(source, Fit) else "the resampled data"
        raise TypeError(
            f"statistic must be a function of one argument, {argument}. Their number is replicates=."
        ) from None
    except ValueError:  # a compiled function has no signature to check
        return


def _units(source: Any, groups: Any) -> tuple[Index | None, int]:
    """Each row's group, if there are groups, and how many rows or groups there are to draw from."""
    is_fit = isinstance(source, Fit)
    positions = source._frame.positions if is_fit else np.arange(len(source))
    if groups is None:
        return None, len(positions)
    table = source._recipe.table if is_fit else as_table(pd.DataFrame(source))
    labels = take(row_values(table, "groups", groups), positions)
    if missing(labels).any():
        raise DataError(
            f"groups is missing in {count(int(missing(labels).sum()), 'row')}{' of the fit' * is_fit}. "
            "Fill them in, or leave those rows out."
        )
    units = ranks(labels)
    return units, int(units.max(initial=-1)) + 1


@public
@serial_blas()
def boot(
    fit: Any,
    statistic: Callable[..., Any] | None = None,
    *,
    replicates: int = 1000,
    groups: Any = None,
    seed: int = 1,
    n_jobs: int | None = None,
) -> Bootstrap:
    """Bootstrap a fit's coefficients, or any `statistic(fit)`, over its rows or over whole `groups`.

    In place of a fit, give a DataFrame or Series, and `statistic` gets each resample of it.
    Bases and knots stay as they are, so that a coefficient means the same in every resample.
    A group that is drawn twice keeps its label, so a `statistic` that groups by it sees one group of double size.
    `seed=n` draws the resamples of R's `set.seed(n); boot(...)`.

    >>> from statlearn import dataset, lm
    >>> boot(lm("mpg ~ horsepower", dataset("auto")), replicates=1000, seed=1).se.round(4)
    (Intercept)    0.8439
    horsepower     0.0074
    dtype: float64
    >>> round(boot(dataset("auto"), lambda cars: cars.mpg.median()).t0.item(), 2)
    22.75
    """
    _check_statistic(fit, statistic)
    whole("replicates", replicates, 2)
    is_fit, (units, size) = isinstance(fit, Fit), _units(fit, groups)
    fit = fit if is_fit else fit.copy(deep=False)  # BCa intervals return to the data, which may have changed by then
    if size < 2 or size * replicates > _MOST_COUNTS:
        raise ValueError(
            f"A bootstrap needs at least 2 rows or groups, and at most {_MOST_COUNTS:,} draws in all. "
            f"This has {size:,} times {replicates:,}."
        )
    original = fit._estimates() if statistic is None else _as_series(statistic(fit))
    resampler = _Resampler(fit, statistic, units, original.index, n_jobs)
    values, error = resampler.run(_resample_counts(size, replicates, seed))
    gaps, notes = np.isnan(values) & original.notna().to_numpy(), []
    if gaps.any():
        why = error or (
            "a level was not drawn, or the resample was separated or did not converge."
            if is_fit
            else "the statistic is NaN."
        )
        affected = listing(original.index[gaps.any(axis=0)], 4, quote=False)
        notes.append(
            f"{int(gaps.any(axis=1).sum()):,} of {replicates:,} replicates have no value for {affected}, and are "
            f"left out there: {why}"
        )
        warn(notes[0])
    notes += ["The search that chose this model is not repeated, so these errors ignore that choice."] * (
        is_fit and fit._search is not None
    )
    how = f"{replicates:,} resamples of {count(size, 'row' if units is None else 'group')}, seed {seed}"
    subject = fit._recipe.call() if is_fit else "a statistic of the data"
    return Bootstrap(tuple(notes), original, values, ["Bootstrap of", subject, how], resampler, size)
