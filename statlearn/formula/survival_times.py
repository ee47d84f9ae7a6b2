"""The formula function Surv(), which lays times and statuses side by side."""

from typing import TypeGuard

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.base.errors import listing
from statlearn.formula.syntax import Call, Node
from statlearn.tables.values import Argument, Columns, Dates, Factor, Unusable, Value, one_number, vector

INTERVAL = "interval"
_TYPES = ("right", "left", "counting", INTERVAL, "interval2")


def is_survival(node: Node | None) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function in ("Surv", "survival::Surv")


def status_node(call: Call) -> Node | None:
    """As in R, a second argument is the status unless there is a third."""
    named = {name: node for name, node in call.arguments if name is not None}
    unnamed = [node for name, node in call.arguments if name is None]
    given = {
        **dict(zip([name for name in ("time", "time2", "event") if name not in named], unnamed, strict=False)),
        **named,
    }
    return given.get("event", given.get("time2"))


def _times(value: Value) -> Vector:
    if isinstance(value, Dates):
        raise Unusable("its times are dates. Give the days from each row's own beginning, as in end - begin.")
    return vector(value)


def _status(value: Value) -> Vector:
    if isinstance(value, Factor):
        levels = value.used_levels()
        raise Unusable(
            f"its status holds labels ({listing(levels, 4)}), and statlearn has no competing risks or multi-state "
            f'models. Name the one event, as in status == "{levels[-1] if levels else "dead"}".'
        )
    return vector(value)


def _between(lower: Vector, upper: Vector) -> list[Vector]:
    """From two ends, of which a missing or infinite one is open."""
    has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
    status = np.select([has_lower & has_upper, has_lower, has_upper], [np.where(lower == upper, 1, 3), 0, 2], np.nan)
    first = np.where(has_lower, lower, upper)
    return [first, np.where(has_upper, upper, first), status]


def surv(
    time: Value, time2: Value | None = None, event: Value | None = None, type: Value | None = None, origin: Argument = 0
) -> Columns:
    """The last column is named for the kind of censoring."""
    kind = type.labels()[0] if isinstance(type, Factor) else None
    if type is not None and kind not in _TYPES:
        raise Unusable(f"type must be one of {listing(_TYPES)}. statlearn has no multi-state models.")
    given = [one for one in (time2, event) if one is not None]
    kind = kind or ("counting" if len(given) == 2 else "right")
    needed = 2 if kind in ("counting", INTERVAL) else 1
    if len(given) != needed and (given or kind != "right"):
        raise Unusable(f"type = {kind!r} takes {needed + 1} columns, and it has {len(given) + 1}.")
    first = _times(time)
    if kind == "interval2":
        kind, columns = INTERVAL, _between(first, _times(given[0]))
    elif needed == 1:
        columns = [first, _status(given[0]) if given else np.ones(1)]
    else:
        second, status = _times(given[0]), _status(given[1])
        columns = [first, second if kind == "counting" else np.where(status == 3, second, first), status]
    if len({len(column) for column in columns} - {1}) > 1:
        raise Unusable("its columns differ in length.")
    values = np.array(np.broadcast_arrays(*columns), float)
    values[:-1] -= one_number(origin, "origin")
    return Columns(values, [*["start", "time"][3 - len(values) :], kind])
