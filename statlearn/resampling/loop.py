"""The one loop over folds and resamples: a progress bar when it is long, and workers when they pay."""

import sys
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Generic, TypeVar

from statlearn.base.errors import collected_warnings
from statlearn.base.threads import serial_blas, spans

if TYPE_CHECKING:
    from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result", covariant=True)

_SECONDS_BEFORE_A_BAR = 2.0
_SECONDS_WORTH_WORKERS = 8.0  # of work still to do: a worker takes a second or two to start
_nested: ContextVar[bool] = ContextVar("nested", default=False)
_resampling: ContextVar[bool] = ContextVar("resampling", default=False)


@dataclass(frozen=True)
class Attempt(Generic[Result]):
    """A job's value, or the reason why it has none; and what it would have warned of."""

    value: Result | None
    error: str | None
    warnings: list[str]


def is_resampling() -> bool:
    """Whether this is one of the many fits within folds or resamples, whose speed matters and which nobody sees."""
    return _resampling.get()


def attempt(function: Callable[[Item], Result], item: Item, resampling: bool = True) -> Attempt[Result]:
    """Without `resampling`, the job is a fit that the user may be given."""
    nested, hidden = _nested.set(True), _resampling.set(resampling or _resampling.get())
    try:
        with collected_warnings() as messages:
            return Attempt(function(item), None, messages)
    except Exception as error:  # one fold's failure must not end the run
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        return Attempt(None, f"{kind}{error}", [])
    finally:
        _nested.reset(nested)
        _resampling.reset(hidden)


def _attempts(
    function: Callable[[Item], Result], items: Sequence[Item], resampling: bool = True
) -> list[Attempt[Result]]:
    with serial_blas():
        return [attempt(function, item, resampling) for item in items]


def _bar(label: str, total: int, done: int) -> "tqdm":
    from tqdm import tqdm

    return tqdm(desc=label, total=total, initial=done, unit="fit", leave=False)


def run_all(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    label: str,
    n_jobs: int | None = None,
    resampling: bool = True,
) -> list[Attempt[Result]]:
    """The results in order, the same for any number of workers. Ctrl-C stops the workers and clears the bar.

    By default the work starts here, and moves to all cores once it proves long.
    """
    if not isinstance(n_jobs, Integral | None) or n_jobs == 0:
        raise ValueError(f"n_jobs={n_jobs!r} is not a number of workers. 1 means none, and -1 all cores.")
    if _nested.get():
        return _attempts(function, items)
    done: list[Attempt[Result]] = []
    started = warm = time.perf_counter()
    bar = None

    def show_progress() -> None:
        nonlocal bar
        if bar is None and time.perf_counter() - started > _SECONDS_BEFORE_A_BAR and len(done) < len(items):
            bar = _bar(label, len(items), len(done))
        elif bar is not None:
            bar.update(len(done) - bar.n)

    try:
        with serial_blas() as threads:
            workers = _configured_workers() if n_jobs is None else n_jobs
            while len(done) < len(items) and workers in (None, 1):
                done.append(attempt(function, items[len(done)], resampling))
                now = time.perf_counter()
                warm = now if len(done) == 1 else warm  # the first job also paid for imports
                seconds_left = (now - warm) / max(len(done) - 1, 1) * (len(items) - len(done))
                if workers is None and seconds_left > _SECONDS_WORTH_WORKERS:
                    workers = threads
                show_progress()
        if len(rest := items[len(done) :]):
            from joblib import Parallel, delayed, effective_n_jobs

            batches = spans(len(rest), -(-len(rest) // (10 * effective_n_jobs(workers))))
            for batch in Parallel(workers, return_as="generator")(
                delayed(_attempts)(function, rest[span]) for span in batches
            ):
                done += batch
                show_progress()
    finally:
        if bar is not None:
            bar.close()
    return done


def _configured_workers() -> int | None:
    """What a surrounding joblib.parallel_config asks for, such as a Dask cluster."""
    if "joblib" not in sys.modules:
        return None
    backend, workers = sys.modules["joblib"].parallel.get_active_backend()
    return backend.default_n_jobs if workers is None and backend.default_n_jobs != 1 else workers
