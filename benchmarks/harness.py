"""Running one job on statlearn and on each peer, and checking that their answers agree."""

import gc
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
# A first run may have been importing, so it is the only one only when it takes this long.
SLOW_FIRST_SECONDS = 9


@dataclass(frozen=True)
class Repeats:
    """After one run to warm up, runs go on until there are `least` of them and they add up to `seconds`."""

    seconds: float = 1.5
    least: int = 3
    most: int = 200
    slow: float = 3  # a run this long is not repeated: no repeat would bring it near the others


BRIEF = Repeats(seconds=0.25, slow=1)


@dataclass(frozen=True)
class R:
    """R code that is timed with the data in `d`, then code that reads the answer from its `result`."""

    code: str
    answer: str
    setup: str = ""


@dataclass(frozen=True)
class Python:
    """`run` is timed on what `setup` makes of the data; `answer` reads its result."""

    run: Callable
    answer: Callable
    setup: Callable = lambda data: data


@dataclass(frozen=True)
class Script:
    """A script in this folder with dependencies of its own. It prints its seconds and its answer as JSON."""

    name: str
    arguments: tuple = ()


@dataclass(frozen=True)
class Job:
    name: str
    data: Callable[[np.random.Generator], pd.DataFrame]
    ours: Python
    peers: dict = field(default_factory=dict)
    target: float = 2  # the least ratio of the fastest peer's time to ours; 0 for none
    tolerance: float = 1e-4
    check: Callable | None = None  # of the data and both answers, where closeness is not the test
    repeats: Repeats = Repeats()


def time_python(entry, data, repeats):
    prepared, times = entry.setup(data), []
    while len(times) < repeats.most and (len(times) <= repeats.least or sum(times[1:]) < repeats.seconds):
        result = None
        gc.collect(0)
        start = time.perf_counter()
        result = entry.run(prepared)
        times.append(time.perf_counter() - start)
        if times[-1] > (repeats.slow if len(times) > 1 else SLOW_FIRST_SECONDS):
            break
    return statistics.median(times[1:] or times), np.asarray(entry.answer(result), float).ravel()


def write_data(data, folder):
    factors = {
        name: list(map(str, column.cat.categories)) for name, column in data.items() if column.dtype == "category"
    }
    data.assign(**{name: data[name].cat.codes for name in factors}).to_numpy(float).T.tofile(folder / "values")
    (folder / "layout.json").write_text(
        json.dumps({"rows": len(data), "names": list(data.columns), "factors": factors})
    )


def time_outside(entry, folder, ours, repeats):
    limits = vars(repeats) | {"ours": ours.tolist() if isinstance(entry, Script) else []}
    if isinstance(entry, R):
        command = [os.environ.get("RSCRIPT", "Rscript"), HERE / "peer.R", folder]
    else:
        command = ["uv", "run", "--quiet", "--script", HERE / entry.name, folder, *entry.arguments]
    run = subprocess.run(command, input=json.dumps(vars(entry) | limits), stdout=subprocess.PIPE, text=True, check=True)
    printed = json.loads(run.stdout.splitlines()[-1])
    return printed["seconds"], np.array(printed["answer"], float).ravel()


def agree(job, data, ours, theirs):
    if job.check is not None:
        return job.check(data, ours, theirs)
    return ours.shape == theirs.shape and np.allclose(
        ours, theirs, job.tolerance, job.tolerance * np.abs(theirs).mean() / 10
    )


def run(job, seed, only=""):
    """Our seconds; and each peer's, with whether its answer agrees."""
    data = job.data(np.random.default_rng(seed))
    seconds, answer = time_python(job.ours, data, job.repeats)
    peers, chosen = {}, {name: entry for name, entry in job.peers.items() if re.search(only, name)}
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        if not all(isinstance(entry, Python) for entry in chosen.values()):
            write_data(data, Path(name))
        for peer, entry in chosen.items():
            time.sleep(0.2)  # the last one's idle threads are still spinning
            taken, theirs = (
                time_python(entry, data, job.repeats)
                if isinstance(entry, Python)
                else time_outside(entry, Path(name), answer, job.repeats)
            )
            peers[peer] = taken, agree(job, data, answer, theirs)
    return seconds, peers
