"""For a peer that runs in an environment of its own: its data, and its timing."""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np

FOLDER, *ARGUMENTS = sys.argv[1:]
LIMITS = json.load(sys.stdin)
LAYOUT = json.loads(Path(FOLDER, "layout.json").read_text())
COLUMNS = dict(zip(LAYOUT["names"], np.fromfile(Path(FOLDER, "values")).reshape(-1, LAYOUT["rows"]), strict=True))


def pandas_frame():
    import pandas as pd

    factors = {
        name: pd.Categorical.from_codes(COLUMNS[name].astype(int), own) for name, own in LAYOUT["factors"].items()
    }
    return pd.DataFrame(COLUMNS | factors)


def report(run, answer):
    """Print the median time of `run`, and the `answer` from its result."""

    def timed():
        start = time.perf_counter()
        result = run()
        return time.perf_counter() - start, result

    first, result = timed()
    times = [timed()[0] for _ in range(LIMITS["least"])] if first < LIMITS["slow"] else [first]
    print(json.dumps({"seconds": statistics.median(times), "answer": np.ravel(answer(result)).tolist()}))
