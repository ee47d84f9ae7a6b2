"""Passes over a Dask DataFrame. This is the one place that hands work to Dask."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError, FormulaError, collected_warnings
from statlearn.base.threads import as_worker, serial_blas, spans

if TYPE_CHECKING:
    import dask.dataframe

_JOINED_AT_ONCE = 8

DaskFrame: TypeAlias = "dask.dataframe.DataFrame"
Step = Callable[[Any], Any]
Join = Callable[[Any, Any], Any]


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


def _quietly(steps: Sequence[Step], number: int, part: Any) -> Any:
    with collected_warnings():  # whatever deserves one is counted over all partitions
        return on_worker(steps, number, part)


def _joined(join: Join, *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return reduce(join, present) if present else None


def _piece(pieces: Sequence[Any] | None, place: int) -> Any:
    return None if pieces is None else pieces[place]


def _present(pieces: Sequence[Any]) -> list[Any]:
    return [piece for piece in pieces if piece is not None]


def _discard(_: object) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Partitions(StaysBehind):
    """A frame's partitions, and the steps that each is put through. A step that gives none ends its partition."""

    data: DaskFrame
    parts: Sequence[Any]
    steps: tuple[Step, ...] = ()

    @staticmethod
    def of(data: DaskFrame, columns: Sequence[str]) -> "Partitions":
        """With just these columns, so that no others are read from a file."""
        wanted = set(columns)
        return Partitions(data, data[[name for name in data.columns if str(name) in wanted]].to_delayed())

    def then(self, step: Step) -> "Partitions":
        return replace(self, steps=(*self.steps, step))

    def _tasks(self, last: Sequence[Step]) -> list[Any]:
        from dask import delayed

        return [
            delayed(partial(_quietly, (*self.steps, step), number), pure=False)(part)
            for number, (part, step) in enumerate(zip(self.parts, last, strict=True))
        ]

    def pooled(self, measure: Step, join: Join = operator.add, keep: bool = True) -> Any:
        """One pass. The workers join the measures in a fixed order, so the answer is the same on any cluster.

        A pass that only checks need not `keep` its result, which then stays on the workers.
        """
        from dask import delayed

        tasks, joined = self._tasks([measure] * len(self.parts)), delayed(partial(_joined, join), pure=False)
        while len(tasks) > 1:
            tasks = [joined(*tasks[span]) for span in spans(len(tasks), _JOINED_AT_ONCE)]
        return (tasks[0] if keep else delayed(_discard)(tasks[0])).compute()

    def each(self, measure: Step) -> list[Any]:
        """One pass, with a result for each partition that gives one."""
        return self.pooled(lambda part: [measure(part)]) or []

    def numbered(self, measure: Callable[[int, Any], Any]) -> list[Any]:
        """One pass, with a result or None for every partition. `measure` gets the partition's number too."""
        from dask import compute

        return list(compute(*self._tasks([partial(measure, number) for number in range(len(self.parts))])))

    def exchanged(self, split: Step, measures: Sequence[Step]) -> list[Any]:
        """One pass. `split` cuts a partition into a piece for each measure, which gets a list of all its pieces."""
        from dask import compute, delayed

        shares, piece = self._tasks([split] * len(self.parts)), delayed(_piece, pure=False)
        tasks = [
            delayed(partial(_quietly, [_present, measure], place), pure=False)([piece(own, place) for own in shares])
            for place, measure in enumerate(measures)
        ]
        return list(compute(*tasks))

    def as_frame(self, last: Sequence[Step], like: pd.DataFrame) -> DaskFrame:
        """A lazy Dask DataFrame of what a last step, one for each partition, makes of it."""
        from dask import config
        from dask.dataframe import from_delayed

        with config.set({"dataframe.convert-string": False}):  # which would make text of dates and numbers as objects
            return from_delayed(self._tasks(last), like, verify_meta=False)


def by_field(*joins: Join) -> Join:
    """Joins tuples, each field in its own way."""
    return lambda first, second: tuple(join(a, b) for join, a, b in zip(joins, first, second, strict=True))
