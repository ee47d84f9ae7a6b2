"""Errors, warnings, and the phrases they are made of."""

import difflib
import inspect
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import CodeType, FrameType

import numpy as np

# This package, and the files of the decorators that it puts on its functions.
_NOT_THE_USER = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    contextmanager.__code__.co_filename,
    inspect.getfile(np.errstate.__call__),
)
PUBLIC_CODE: set[CodeType] = set()  # of `public` functions, which are never the user, wherever they are written
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


class FormulaError(ValueError):
    """The formula cannot be read, or asks for something that does not exist."""


class DataError(ValueError):
    """The data cannot be used as the formula and the model ask."""


class TermError(FormulaError, DataError):
    """A part of the formula cannot be made from this data. Either one may be at fault."""


class StatlearnWarning(UserWarning):
    """There is a result, but something about it needs the analyst's attention."""


def caller() -> tuple[FrameType, int]:
    """The nearest frame outside this package, and its stack level as seen by whoever asks."""
    frame, level = sys._getframe(1), 1  # noqa: SLF001
    while frame.f_back is not None and (
        frame.f_code.co_filename.startswith(_NOT_THE_USER) or frame.f_code in PUBLIC_CODE
    ):
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str) -> None:
    """Warn at the user's own line, unless the warnings are being collected."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, StatlearnWarning, stacklevel=caller()[1])
    else:
        collected.append(message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Hold back this thread's statlearn warnings, so that a hundred refits do not repeat one."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Iterable[object], most: int = 8, quote: bool = True) -> str:
    """
    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    items = list(items)
    shown = ", ".join(repr(str(item)) if quote else str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known spelling, or nothing.

    >>> suggestion("wieght", ["mpg", "Weight"])
    " Did you mean 'Weight'?"
    """
    folded = {name.strip().casefold(): name for name in known}
    near = difflib.get_close_matches(word.strip().casefold(), folded, n=1, cutoff=0.7)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def one_of(argument: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not among an argument's choices."""
    choices = list(choices)
    if not isinstance(value, str | int | None) or value not in choices:
        hint = suggestion(value, [c for c in choices if isinstance(c, str)]) if isinstance(value, str) else ""
        raise ValueError(f"{argument}={value!r} is not one of {', '.join(map(repr, choices))}.{hint}")


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level={level!r} is not between 0 and 1. For a 95% interval, write level=0.95.")
