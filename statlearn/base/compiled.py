"""How numba kernels are declared. Import this only from modules that are themselves imported on first use."""

import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz"}


@cache
def _dispatcher(function: Callable[..., Any], **more: bool) -> Any:
    options: dict[str, Any] = {"nogil": True, "fastmath": _REORDER, "error_model": "numpy", **more}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(**options)(function)


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code on disk where there is a place for it."""
    return cast(Function, _dispatcher(function))


def inner_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It counts no references, which threads that share an array would fight over."""
    return cast(Function, _dispatcher(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True))


class _Notice(event.Listener):
    """Says once why a call is waiting."""

    def __init__(self) -> None:
        self.unsaid = threading.Lock()

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("statlearn.")
        if ours and self.unsaid.acquire(blocking=False):
            print("statlearn: compiling its numerical loops, a few seconds on first use.", file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
