"""boot(): standard errors and intervals from resampled rows or groups."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import count, listing, warn
from statlearn.base.random_streams import Stream
from statlearn.base.threads import serial_blas, spans
from statlearn.base.types import Grouping
from statlearn.formula.groupings import complete_codes, read_one_grouping
from statlearn.models.fit import Fit
from statlearn.models.refits import Refits
from statlearn.resampling.loop import run_all
from statlearn.selection.bootstrap_result import Bootstrap
from statlearn.selection.selection import refuse_selection
from statlearn.tables.table import as_table

Source = TypeVar("Source", bound=Fit | pd.DataFrame | pd.Series)
Statistic = Callable[..., object]  # of a fit or of data, whichever is resampled

_MOST_COUNTS = 4_000_000_000
_JACKKNIFE_BLOCKS = 200
_DRAWS_AT_ONCE = 500_000


def _has_names(value: object) -> bool:
    """A Series that is numbered 0, 1, 2, as a column of `tidy()` is, has only places."""
    if isinstance(value, pd.Series):
        return value.index.name is not None or not isinstance(value.index, pd.RangeIndex)
    return isinstance(value, dict)


def _as_series(value: object) -> pd.Series:
    if value is None:
        raise TypeError("statistic must return numbers, and it returned None. Does it lack a return?")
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
    source: Refits | pd.DataFrame | pd.Series
    statistic: Statistic | None  # None for a fit's coefficients
    units: Index | None  # each row's group
    size: int  # the number of rows or groups
    names: pd.Index
    n_jobs: int | None

    def _resample(self, rows: Index) -> Fit | pd.DataFrame | pd.Series:
        if isinstance(self.source, Refits):
            return self.source.resample(rows)
        return self.source.iloc[rows].reset_index(drop=True)  # repeated labels would upset pandas' alignment

    def _batch(self, counts: Index) -> Matrix:
        by_row = counts if self.units is None else counts[:, self.units]
        if self.statistic is None:
            return self.source.resampled_coefficients(by_row)
        resample = self._resample(np.repeat(np.arange(by_row.shape[1]), by_row[0]))
        value = self.statistic(resample)
        found = _as_series(value)
        if found.index.equals(self.names):
            return found.to_numpy()
        if not _has_names(value):
            raise ValueError(
                f"statistic returned {count(len(found), 'value')} in place of {len(self.names)}, with no names to "
                "match them by. Return a dict, or a Series with labels."
            )
        if isinstance(resample, Fit):
            # A statistic that fits anew, without the reference level, gives the old names to other contrasts.
            found = found.mask(found.index.isin(self.source.unidentified(resample)))
        return found.reindex(self.names).to_numpy()

    def run(self, counts: Index) -> tuple[Matrix, str | None]:
        """The statistic for each row of counts, and the first error if any failed."""
        batches = spans(len(counts), self.source.batch_size if self.statistic is None else 1)
        attempts = run_all(self._batch, [counts[batch] for batch in batches], "Resampling", self.n_jobs)
        values = np.full((len(counts), len(self.names)), np.nan)
        for batch, found in zip(batches, attempts, strict=True):
            values[batch] = np.nan if found.value is None else found.value
        return values, next((found.error for found in attempts if found.error), None)

    def jackknife(self) -> Matrix:
        """Many units are left out in random blocks, whose skewness estimates the same quantity."""
        blocks = Stream(1).indices(self.size, self.size) % _JACKKNIFE_BLOCKS
        return self.run((blocks != np.arange(min(self.size, _JACKKNIFE_BLOCKS))[:, None]).view(np.uint8))[0]


def _resample_counts(units: int, replicates: int, seed: int) -> Index:
    """How often each replicate draws each unit.

    R's boot deals its draws to the replicates in turn, and so does this.
    """
    stream, counts = Stream(seed), np.zeros(replicates * units, np.uint8)
    for span in spans(units, max(_DRAWS_AT_ONCE // replicates, 1)):
        drawn = stream.indices(units, (span.stop - span.start) * replicates, replace=True).reshape(-1, replicates)
        np.add.at(counts, (drawn + np.arange(replicates) * units).ravel(), np.uint8(1))
    return counts.reshape(replicates, units)


def _check_statistic(source: object, statistic: Statistic | None) -> None:
    refuse_selection(source, "boot")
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


def _units(source: Refits | pd.DataFrame | pd.Series, groups: Grouping | None) -> tuple[Index | None, int]:
    """Each row's group, if there are groups, and how many rows or groups there are to draw from."""
    positions = source.rows.frame.positions if isinstance(source, Refits) else np.arange(len(source))
    units = None
    if groups is not None:
        table = source.call.table if isinstance(source, Refits) else as_table(pd.DataFrame(source))
        units = complete_codes("groups", read_one_grouping(table, "groups", groups), positions)
    units = source.units_to_draw(units) if isinstance(source, Refits) else units
    return units, len(positions) if units is None else int(units.max(initial=-1)) + 1


def _gap_notes(original: pd.Series, values: Matrix, why: str) -> list[str]:
    gaps = np.isnan(values) & original.notna().to_numpy()
    if not gaps.any():
        return []
    note = (
        f"{int(gaps.any(axis=1).sum()):,} of {len(values):,} replicates have no value for "
        f"{listing(original.index[gaps.any(axis=0)], 4, quote=False)}, and are left out there: {why}"
    )
    warn(note)
    return [note]


@public
@serial_blas()
def boot(
    fit: Source,
    statistic: Callable[[Source], object] | None = None,
    *,
    replicates: int = 1000,
    groups: Grouping | None = None,
    seed: int = 1,
    n_jobs: int | None = None,
) -> Bootstrap:
    """Bootstrap a fit's coefficients, or any statistic, over rows or over whole groups. R: ``boot::boot``.

    Bases and knots stay as they are, so that a coefficient means the same in every resample. One that a resample
    cannot estimate as the fit does, because its reference level was not drawn or it is separated there, is NaN in
    that resample and is left out.

    Parameters
    ----------
    fit : fitted model, DataFrame or Series
        A model to fit again to each resample, or the data itself.
    statistic : function, optional
        Takes the fit to a resample, or the resampled data, and returns a number, an array, a Series or a dict.
        By default, the coefficients.
    replicates : int
        The number of resamples.
    groups : str or array, optional
        Rows that are drawn together: a column, a combination such as ``"school:class"``, or one label per row.
        A mixed model draws its outermost groups by default, and counts one that is drawn twice as two. In other
        models it keeps its label, so that with an effect for each group, only the other coefficients have a
        meaningful standard error.
    seed : int
        ``seed=n`` draws the resamples of R's ``set.seed(n); boot(...)``.

    Returns
    -------
    Bootstrap
        With `se`, `bias`, `t0`, `t` and `confint()`.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.boot(sl.lm("mpg ~ horsepower", sl.dataset("auto")), replicates=1000, seed=1).se.round(4)
    (Intercept)    0.8439
    horsepower     0.0074
    dtype: float64
    >>> round(sl.boot(sl.dataset("auto"), lambda cars: cars.mpg.median()).t0.item(), 2)
    22.75
    """
    _check_statistic(fit, statistic)
    whole("replicates", replicates, 2)
    # BCa intervals return to the data, which may have been edited by then.
    source = fit.refits() if isinstance(fit, Fit) else fit.copy()
    units, size = _units(source, groups)
    if size < 2 or size * replicates > _MOST_COUNTS:
        raise ValueError(
            f"A bootstrap needs at least 2 rows or groups, and at most {_MOST_COUNTS:,} draws in all. "
            f"This has {size:,} times {replicates:,}."
        )
    original = source.coefficients(source.fit) if statistic is None else _as_series(statistic(fit))
    resampler = _Resampler(source, statistic, units, size, original.index, n_jobs)
    values, error = resampler.run(_resample_counts(size, replicates, seed))
    if isinstance(fit, Fit):
        subject = fit.call.text()
        notes = _gap_notes(
            original, values, error or "a level was not drawn, or the resample was separated or did not converge."
        )
        if fit.search is not None:
            notes.append("The search that chose this model is not repeated, so these errors ignore that choice.")
    else:
        subject = "a statistic of the data"
        notes = _gap_notes(original, values, error or "the statistic is NaN.")
    how = f"{replicates:,} resamples of {count(size, 'row' if units is None else 'group')}, seed {seed}"
    return Bootstrap(tuple(notes), original, values, ["Bootstrap of", subject, how], resampler.jackknife)
