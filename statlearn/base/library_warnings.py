"""Catching the warnings of other libraries in one thread, which `warnings.catch_warnings` cannot do.

Python has one list of filters and one display function for the whole process. While any thread captures, a filter
that matches only in capturing threads stands first in that list, and the display function hands their warnings over.
"""

import operator
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from statlearn.base.errors import StatlearnWarning

# The display function and the reset of "already shown" have no public names, and no stubs.
_internals: dict[str, Any] = vars(warnings)

# Both tests are built-ins on purpose. Python code would let another thread free the list of filters in mid-search.
_NO_CATEGORY: Callable[[type], bool] = ().__contains__
_NOT_OURS: Callable[[type], bool] = partial(operator.is_not, StatlearnWarning)


class _ThreadState(threading.local):
    caught: list[warnings.WarningMessage] | None = None
    captures: Callable[[type], bool] = _NO_CATEGORY


_thread = _ThreadState()


class _PerThread(type):
    thread = _thread
    __subclasscheck__ = property(operator.attrgetter("thread.captures"))


class _Captured(Warning, metaclass=_PerThread):
    """A category that holds every foreign warning in a capturing thread, and none in any other."""


_FILTER = ("always", None, _Captured, None, 0)


class _Hooks:
    """The first capture to begin installs the filter and the display function, and the last to end removes them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.filters = warnings.filters
        self.display = _internals["_showwarnmsg"]

    def acquire(self) -> None:
        with self.lock:
            if self.holders == 0:
                self.filters = warnings.filters
                self.display = _internals["_showwarnmsg"]
                _internals["_showwarnmsg"] = self.show
            self.holders += 1
            warnings.filters = [_FILTER, *(entry for entry in warnings.filters if entry != _FILTER)]
            _forget_what_was_shown()

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                _internals["_showwarnmsg"] = self.display
                # The whole list goes back, since the libraries' own catch_warnings leak filters when they overlap.
                # If our filter is gone, another thread has already put back an older list.
                if _FILTER in warnings.filters:
                    warnings.filters = self.filters
                _forget_what_was_shown()

    def show(self, message: warnings.WarningMessage) -> None:
        if _thread.caught is not None and _NOT_OURS(message.category):
            _thread.caught.append(message)
        else:
            _forget_what_was_shown()
            self.display(message)


def _forget_what_was_shown() -> None:
    """Python drops a warning that it has shown before, without a look at the filters."""
    _internals["_filters_mutated"]()


_hooks = _Hooks()


@contextmanager
def captured_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """Collect every warning that other libraries raise in this thread, whatever the user's filters say.

    Other threads' warnings, and statlearn's own, go their usual way.

    >>> with captured_warnings() as caught:
    ...     warnings.warn("did not converge")
    >>> [str(warning.message) for warning in caught]
    ['did not converge']
    """
    caught: list[warnings.WarningMessage] = []
    outer = _thread.caught, _thread.captures
    _hooks.acquire()
    _thread.caught, _thread.captures = caught, _NOT_OURS
    try:
        yield caught
    finally:
        _thread.caught, _thread.captures = outer
        _hooks.release()
