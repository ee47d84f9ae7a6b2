"""Passes over a Dask DataFrame. This is the one place that hands work to Dask."""

import operator
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError, FormulaError, collected_warnings
from statlearn.base.threads import as_worker, serial_blas, spans
from statlearn.inference.parts import Join, by_field
from statlearn.partitioned.checksums import FirstPasses, checksum

if TYPE_CHECKING:
    import dask.dataframe

__all__ = ["DaskFrame", "DaskSource", "Join", "Partitions", "StaysBehind", "by_field", "is_same_frame", "on_worker"]

_JOINED_AT_ONCE = 8

DaskFrame: TypeAlias = "dask.dataframe.DataFrame"
Step = Callable[[Any], Any]


class StaysBehind:
    """A fit that is sent to the workers, or pickled, leaves its data behind: this becomes None."""

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()


@dataclass(frozen=True, eq=False)
class DaskSource(StaysBehind):
    """The Dask DataFrame that a table with no rows stands for."""

    data: DaskFrame


def on_worker(steps: Sequence[Step], number: int, part: Any) -> Any:
    """Dask has one task on each of its threads already, so the steps start none."""
    try:
        with serial_blas(), np.errstate(all="ignore"):
            for step in steps:
                part = None if part is None else as_worker(step, part)
    except (DataError, FormulaError) as error:
        raise type(error)(f"In partition {number}: {error}") from None
    return part


def is_same_frame(first: DaskFrame, second: DaskFrame) -> bool:
    from dask.base import tokenize

    return first is second or tokenize(first) == tokenize(second)


def _quietly(steps: Sequence[Step], number: int, part: Any) -> Any:
    with collected_warnings():  # whatever deserves one is counted over all partitions
        return on_worker(steps, number, part)


@dataclass(frozen=True, eq=False)
class _Measured:
    """The result for some partitions, and the evidence of which rows they had."""

    result: Any
    rows: int
    checksums: list[int]


def _piece(measured: _Measured, place: int) -> Any:
    return None if measured.result is None else measured.result[place]


def _present(pieces: Sequence[Any]) -> list[Any]:
    return [piece for piece in pieces if piece is not None]


def _measured(steps: Sequence[Step], watched: Sequence[frozenset[str]], number: int, part: pd.DataFrame) -> _Measured:
    return _Measured(_quietly(steps, number, part), len(part), [checksum(part, columns) for columns in watched])


def _joined(join: Join, *measured: _Measured) -> _Measured:
    present = [one.result for one in measured if one.result is not None]
    checksums = [sum(own) for own in zip(*(one.checksums for one in measured), strict=True)]
    return _Measured(reduce(join, present) if present else None, sum(one.rows for one in measured), checksums)


def _without_result(measured: _Measured) -> _Measured:
    return _Measured(None, measured.rows, measured.checksums)


@dataclass(frozen=True, eq=False)
class Partitions(StaysBehind):
    """A frame's partitions, and the steps that each is put through. A step that gives none ends its partition."""

    data: DaskFrame
    parts: Sequence[Any]
    columns: Sequence[str]
    steps: tuple[Step, ...] = ()
    watched: tuple[frozenset[str], ...] = ()  # sets of columns in which every pass must find the same rows
    first_passes: FirstPasses = field(default_factory=FirstPasses)

    @staticmethod
    def of(data: DaskFrame, columns: Sequence[str], unused: Collection[str] = ()) -> "Partitions":
        """With just these columns, so that no others are read from a file. The `unused` ones are free to change."""
        wanted = set(columns)
        names = [name for name in data.columns if str(name) in wanted]
        watched = frozenset(map(str, names)).difference(unused)
        return Partitions(data, data[names].to_delayed(), columns, watched=(watched,))

    def with_columns(self, more: Sequence[str]) -> "Partitions":
        """The same partitions with further columns, and without the steps. They are held to the earlier passes."""
        wider = Partitions.of(self.data, [*self.columns, *more], set(self.columns).difference(self.watched[-1], more))
        watched = tuple(dict.fromkeys(self.watched + wider.watched))
        return replace(wider, watched=watched, first_passes=self.first_passes)

    def beside(self, other: "Partitions") -> "Partitions":
        """With the columns of both, and without the steps, for partitions of the same data."""
        watched = tuple(dict.fromkeys(self.watched + other.watched))
        first_passes = self.first_passes.joined(other.first_passes)
        return replace(self.with_columns(other.columns), watched=watched, first_passes=first_passes)

    def then(self, step: Step) -> "Partitions":
        return replace(self, steps=(*self.steps, step))

    def _tasks(self, last: Sequence[Step]) -> list[Any]:
        from dask import delayed

        return [
            delayed(partial(_measured, (*self.steps, step), self.watched, number), pure=False)(part)
            for number, (part, step) in enumerate(zip(self.parts, last, strict=True))
        ]

    def _check_rows(self, measured: Sequence[_Measured]) -> None:
        rows = sum(one.rows for one in measured)
        for place, columns in enumerate(self.watched):
            self.first_passes.check(columns, rows, sum(one.checksums[place] for one in measured))

    def pooled(self, measure: Step, join: Join = operator.add, keep: bool = True) -> Any:
        """One pass. The workers join the measures in a fixed order, so the answer is the same on any cluster.

        A pass that only checks need not `keep` its result, which then stays on the workers.
        """
        from dask import delayed

        tasks, joined = self._tasks([measure] * len(self.parts)), delayed(partial(_joined, join), pure=False)
        while len(tasks) > 1:
            tasks = [joined(*tasks[span]) for span in spans(len(tasks), _JOINED_AT_ONCE)]
        try:
            measured = (tasks[0] if keep else delayed(_without_result)(tasks[0])).compute()
        except (DataError, FormulaError):
            if self.steps and self.first_passes.seen:  # new rows may be the cause, and then that is what to say
                replace(self, steps=()).pooled(len)
            raise
        self._check_rows([measured])
        return measured.result

    def each(self, measure: Step) -> list[Any]:
        """One pass, with a result for each partition that gives one."""
        return self.pooled(lambda part: [measure(part)]) or []

    def numbered(self, measure: Callable[[int, Any], Any]) -> list[Any]:
        """One pass, with a result or None for every partition. `measure` gets the partition's number too."""
        from dask import compute

        measured = compute(*self._tasks([partial(measure, number) for number in range(len(self.parts))]))
        self._check_rows(measured)
        return [one.result for one in measured]

    def exchanged(self, split: Step, measures: Sequence[Step]) -> list[Any]:
        """One pass. `split` cuts a partition into a piece for each measure, which gets a list of all its pieces."""
        from dask import compute, delayed

        shares, piece = self._tasks([split] * len(self.parts)), delayed(_piece, pure=False)
        tasks = [
            delayed(partial(_quietly, [_present, measure], place), pure=False)([piece(own, place) for own in shares])
            for place, measure in enumerate(measures)
        ]
        results, measured = compute(tasks, [delayed(_without_result)(own) for own in shares])
        self._check_rows(measured)
        return results

    def as_frame(self, last: Sequence[Step], like: pd.DataFrame) -> DaskFrame:
        """A lazy Dask DataFrame of what a last step, one for each partition, makes of it."""
        from dask import config, delayed
        from dask.dataframe import from_delayed

        tasks = [
            delayed(partial(_quietly, (*self.steps, step), number), pure=False)(part)
            for number, (part, step) in enumerate(zip(self.parts, last, strict=True))
        ]
        with config.set({"dataframe.convert-string": False}):  # which would make text of dates and numbers as objects
            return from_delayed(tasks, like, verify_meta=False)
