"""The memory that a fit and its summary need beyond the data frame, and how memory and time grow. Linux only."""

import ctypes
import gc
import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import statlearn as sl
from benchmarks.simulate import regression_data, right_side

MB = 1e6
ABOUT_TENFOLD = 12
WARM_UP_ROWS, TIMED_RUNS = 100_000, 3


@dataclass(frozen=True)
class Case:
    family: str
    rows: int
    numeric: int
    levels: tuple = ()
    limit: float | None = None  # in bytes; by default the frame's own size
    grows: bool = False  # whether to measure ten times the rows too
    is_additive: bool = False  # with a smooth of each number

    @property
    def name(self):
        factors = "".join(f", a factor of {size:,} levels" for size in self.levels)
        fitter = f"gam, {self.family}" if self.is_additive else "lm" if self.family == "gaussian" else self.family
        return f"{fitter}, {self.rows:,} x {self.numeric}{factors}"


@dataclass(frozen=True)
class Usage:
    frame: int
    peak: int
    loading: int
    seconds: float | None


def resident(field):
    """Bytes in memory: now for VmRSS, at most for VmHWM."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])


def settle():
    """Start a new peak from the present level, and return that level."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the fit would reuse freed pages, which are resident already, unseen
    Path("/proc/self/clear_refs").write_text("5")
    return resident("VmRSS")


def measure(case, rows, seed):
    formula, rng = f"y ~ {right_side(case.numeric, len(case.levels))}", np.random.default_rng(seed)

    def fit(data):
        start = time.perf_counter()
        if case.is_additive:
            found = sl.gam(re.sub(r"x\d+", r"s(\g<0>)", formula), data, case.family, method="REML")
        else:
            found = sl.lm(formula, data) if case.family == "gaussian" else sl.glm(formula, data, case.family)
        repr(found.summary())
        return time.perf_counter() - start

    # The first large fit loads compiled code, whatever its rows. That is reported apart, or it would flatter growth.
    bare = settle()
    fit(regression_data(rng, WARM_UP_ROWS, case.numeric, [min(size, 100) for size in case.levels], case.family))
    loading = settle() - bare
    data = regression_data(rng, rows, case.numeric, case.levels, case.family)
    level = settle()
    fit(data)
    peak = resident("VmHWM") - level
    seconds = statistics.median(fit(data) for _ in range(TIMED_RUNS)) if case.grows else None
    return Usage(int(data.memory_usage(deep=True).sum()), peak, loading, seconds)


def in_new_process(case, rows, seed):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, case, rows, seed).result()


def figures(case, seed):
    """What was measured, its figure and its target as text, and whether the target is met."""
    used = in_new_process(case, case.rows, seed)
    limit = case.limit or used.frame
    yield (
        "peak above the frame",
        f"{used.peak / MB:,.0f} MB, after {used.loading / MB:,.0f} MB once for code",
        f"{limit / MB:,.0f} MB{'' if case.limit else ', the frame'}",
        used.peak <= limit,
    )
    if case.grows:
        tall = in_new_process(case, 10 * case.rows, seed)
        for what, before, after, unit in (
            ("peak", used.peak / MB, tall.peak / MB, "MB"),
            ("time", used.seconds * 1000, tall.seconds * 1000, "ms"),
        ):
            figure = f"{after / before:.1f}x, {before:,.0f} to {after:,.0f} {unit}"
            yield f"{what} at ten times the rows", figure, f"{ABOUT_TENFOLD}x", after <= ABOUT_TENFOLD * before


def report(cases, seed):
    """Print the cases' table, and say whether any missed its target."""
    print("| fit and summary | measure | statlearn | at most |\n| --- | --- | --- | --- |")
    failed = False
    for case in cases:
        for what, figure, target, met in figures(case, seed):
            failed |= not met
            print(f"| {case.name} | {what} | {figure} | {target}{', missed' * (not met)} |", flush=True)
    return failed


CASES = [
    *(Case(family, 1_000_000, 10, grows=True) for family in ("gaussian", "binomial")),
    Case("poisson", 1_000_000, 10),
    *(Case(family, 1_000_000, 50) for family in ("gaussian", "binomial")),
    *(Case(family, 1_000_000, 5, (3000,), limit=1500 * MB) for family in ("gaussian", "poisson")),
    *(Case(family, 1_000_000, 4, limit=80 * MB, is_additive=True) for family in ("gaussian", "binomial")),
]
