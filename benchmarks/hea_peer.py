# /// script
# requires-python = ">=3.11"
# dependencies = ["hea"]
# ///
"""Times hea's port of bam, in an environment of its own."""

import io
import json
import statistics
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import polars as pl
from hea import family, models

folder, formula, distribution = Path(sys.argv[1]), sys.argv[2], getattr(family, sys.argv[3].capitalize())
limits, names = json.load(sys.stdin), json.loads((folder / "layout.json").read_text())["names"]
data = pl.DataFrame(dict(zip(names, np.fromfile(folder / "values").reshape(len(names), -1), strict=True)))


def timed():
    start = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        fit = models.bam(formula, data, family=distribution(), discrete=True)
        fit.summary()
    return time.perf_counter() - start, np.ravel(fit.fitted_values)[: len(limits["ours"])].tolist()


first, answer = timed()
times = [timed()[0] for _ in range(limits["least"])] if first < limits["slow"] else [first]
print(json.dumps({"seconds": statistics.median(times), "answer": answer}))
