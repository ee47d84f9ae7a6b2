"""Work on several cores, within the user's own thread limits."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from statlearn.base import cgroups
from statlearn.base.arrays import Matrix

if TYPE_CHECKING:
    from threadpoolctl import LibController

Item = TypeVar("Item")
Result = TypeVar("Result")

_inside_worker: ContextVar[bool] = ContextVar("inside_worker", default=False)


@cache
def _cpu_quota() -> float:
    return cgroups.cpu_quota()


def usable_cores() -> int:
    """The cores that this process may run on, or fewer under a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _cpu_quota()))


@cache
def _blas_libraries() -> list["LibController"]:
    import scipy.linalg  # noqa: F401 (scipy has a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasLimit:
    """BLAS thread counts are global, so the first fit in saves them and the last one out restores them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.found: list[int] = []

    def acquire(self) -> int:
        with self.lock:
            if self.holders == 0:
                self.found = [library.get_num_threads() for library in _blas_libraries()]
                self._set([1] * len(self.found))
            self.holders += 1
            return min([usable_cores(), *self.found])

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self._set(self.found)

    def lend(self, is_lent: bool) -> None:
        with self.lock:
            if self.holders:
                self._set([min(found, usable_cores()) if is_lent else 1 for found in self.found])

    @staticmethod
    def _set(counts: list[int]) -> None:
        for library, threads in zip(_blas_libraries(), counts, strict=True):
            library.set_num_threads(threads)


_limit = _BlasLimit()


@contextmanager
def serial_blas() -> Iterator[int]:
    """Keep BLAS to one thread, and give the number of threads that statlearn may use in its place."""
    allowed = _limit.acquire()
    try:
        yield 1 if _inside_worker.get() else allowed
    finally:
        _limit.release()


@contextmanager
def parallel_blas(is_worthwhile: bool) -> Iterator[None]:
    """Within `serial_blas`, give BLAS its threads back for one large call, unless other jobs are using the cores."""
    if not is_worthwhile or _inside_worker.get():
        yield
        return
    _limit.lend(True)
    try:
        yield
    finally:
        _limit.lend(False)


def as_worker(function: Callable[..., Result], *arguments: object) -> Result:
    """Run one of several parallel jobs, which must start no threads of its own."""
    token = _inside_worker.set(True)
    try:
        return function(*arguments)
    finally:
        _inside_worker.reset(token)


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order. Only functions that release the GIL gain."""
    if len(items) < 2:
        return [function(item) for item in items]
    with serial_blas() as allowed:
        if allowed == 1:
            return [function(item) for item in items]
        pool = ThreadPoolExecutor(min(allowed, len(items)))
        try:
            jobs = [pool.submit(copy_context().run, as_worker, function, item) for item in items]
            return [job.result() for job in jobs]
        finally:
            pool.shutdown(cancel_futures=True)


def product(left: Matrix, right: Matrix) -> Matrix:
    """`left @ right`, for contiguous arrays on a thread. The operator keeps the GIL if its result is small."""
    return np.dot(left, right)


def spans(length: int, size: int) -> list[slice]:
    """Consecutive ranges of at most `size` that cover `length`.

    >>> spans(5, 2)
    [slice(0, 2, None), slice(2, 4, None), slice(4, 5, None)]
    """
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
