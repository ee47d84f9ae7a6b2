"""How numba kernels are declared. Import this only from modules that are themselves imported on first use."""

import gc
import hashlib
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event, serialize
from numba.core.compiler import CompileResult

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz"}
_NOTICE = "statlearn: compiling its numerical loops, a few seconds on first use."


@cache
def _sources_in(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).digest()


class _ChecksummedCode(caching.CompileResultCacheImpl):
    """Damage in the middle of machine code still unpickles, and would crash the process or change its numbers.

    The checksum also covers the sources beside a kernel's file. numba watches only that file, and not those of the
    kernels that it calls.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.folder = Path(function.__code__.co_filename).parent

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(_sources_in(self.folder) + content).digest()

    def reduce(self, compiled: CompileResult) -> tuple[bytes, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return self._checksum(content), content

    def rebuild(self, target_context: object, payload: tuple[bytes, bytes]) -> CompileResult:
        checksum, content = payload
        if self._checksum(content) != checksum:
            raise ValueError("The cached code is damaged, or its sources have changed.")
        return super().rebuild(target_context, pickle.loads(content))


class _OptionalCache(caching.FunctionCache):
    """A cache that only ever saves time: what cannot be read is compiled again, and what cannot be written is not."""

    _impl_class = _ChecksummedCode

    def load_overload(self, signature: object, target_context: object) -> CompileResult | None:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # unpickling garbage can raise anything
            self._remove_index()
            return None

    def save_overload(self, signature: object, compiled: CompileResult) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            self._remove_index()  # it is written first, and may now point at code for an older source

    def _remove_index(self) -> None:
        with suppress(OSError):
            Path(self.cache_path, f"{self._impl.filename_base}.nbi").unlink()


def _compile_constants_as_variables(dispatcher: Any) -> None:
    """numba would compile a kernel anew for each constant that another passes it, even a counter's first 0."""
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: template_for(tuple(map(numba.types.unliteral, types)), named)


@cache
def _dispatcher(function: Callable[..., Any], **more: Any) -> Callable[..., Any]:
    options: dict[str, Any] = {"nogil": True, "fastmath": _REORDER, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options, **more)(function)
    _compile_constants_as_variables(dispatcher)
    with suppress(RuntimeError, OSError):  # neither the install nor the user's cache folder is writable
        dispatcher._cache = _OptionalCache(function)  # noqa: SLF001, RUF100 (numba has no public way to choose one)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code on disk where there is a place for it."""
    return cast(Function, _dispatcher(function))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It counts no references, which threads that share an array would fight over."""
    return cast(Function, _dispatcher(function, _nrt=False))


def inner_kernel(function: Function) -> Function:
    """A `lean_kernel` that only other kernels call."""
    return cast(Function, _dispatcher(function, _nrt=False, no_cpython_wrapper=True))


def inlined_kernel(function: Function) -> Function:
    """A kernel with one caller, which is compiled as part of that. Otherwise its code is optimised once for each."""
    return cast(Function, _dispatcher(function, inline="always"))


def _is_ours(compiling: event.Event) -> bool:
    return bool(compiling.data["dispatcher"].py_func.__module__.startswith("statlearn."))


class _Notice(event.Listener):
    """Says once why a call is waiting."""

    def __init__(self) -> None:
        self.unsaid = threading.Lock()

    def on_start(self, started: event.Event) -> None:
        if _is_ours(started) and self.unsaid.acquire(blocking=False):
            with suppress(OSError):  # stderr may be a file on a full disk
                print(_NOTICE, file=sys.stderr, flush=True)

    def on_end(self, ended: event.Event) -> None:
        pass


class _PausedCollector(event.Listener):
    """Compiling makes so many objects that Python's search for garbage would be an eighth of the wait."""

    def __init__(self) -> None:
        self.depth = 0  # kernels compile those that they call, and only one thread compiles at a time
        self.was_on = False

    def on_start(self, started: event.Event) -> None:
        if _is_ours(started):
            if self.depth == 0:
                self.was_on = gc.isenabled()
                gc.disable()
            self.depth += 1

    def on_end(self, ended: event.Event) -> None:
        if _is_ours(ended):
            self.depth -= 1
            if self.depth == 0 and self.was_on:
                gc.enable()


event.register("numba:compile", _Notice())
event.register("numba:compile", _PausedCollector())
