# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["adelie"]
# ///
"""Times adelie's cross-validated path. It has an environment of its own, because it needs numpy 1."""

import json
import statistics
import sys
import time
from pathlib import Path

import adelie
import numpy as np

folder, family, alpha = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3])
limits, layout = json.load(sys.stdin), json.loads((folder / "layout.json").read_text())
values = np.fromfile(folder / "values").reshape(len(layout["names"]), -1)
lambdas = np.array(limits["ours"][1:]).reshape(3, -1)[0]


def run(threads):
    y, blocks = values[0], []
    for name, column in zip(layout["names"][1:], values[1:], strict=True):
        levels = layout["factors"].get(name)
        blocks.append(column[None] if levels is None else np.arange(1, len(levels))[:, None] == column)
    x = np.concatenate(blocks, dtype=float) if layout["factors"] else values[1:]
    x = ((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)).T
    glm = getattr(adelie.glm, family)(y)
    options = {"alpha": alpha, "n_threads": threads, "progress_bar": False, "early_exit": False}
    if not alpha:  # its lambdas start where the lasso's do, and glmnet's for ridge a thousand times higher
        options["penalty"] = np.full(x.shape[1], 1000 / y.std())
    path = {"min_ratio": lambdas[-1] / lambdas[0], "lmda_path_size": len(lambdas)}
    result = adelie.cv_grpnet(x, glm, n_folds=10, seed=1, **path, **options)
    full = adelie.grpnet(x, glm, lmda_path=result.lmdas, **options)
    return [result.lmdas[result.best_idx] * (1 if alpha else 1000), full.devs[result.best_idx]]


def timed(threads):
    start = time.perf_counter()
    answer = run(threads)
    return time.perf_counter() - start, answer


trials = {threads: timed(threads) for threads in (1, 2)}
threads = min(trials, key=trials.get)
runs = [trials[threads]] + [timed(threads) for _ in range(2 * (trials[threads][0] < limits["slow"] / 2))]
print(json.dumps({"seconds": statistics.median(seconds for seconds, _ in runs), "answer": runs[0][1]}))
