"""feols and fepois, from data frame and formula to a printed summary, beside fixest on two threads."""

from functools import partial

import numpy as np
import pandas as pd

import statlearn as sl
from benchmarks.harness import Job, Python, R

YEARS = 10


def crossed(rng, rows, levels):
    return [rng.integers(size, size=rows) for size in levels]


def workers_and_firms(rng, rows, levels):
    """Each year one worker in twenty moves, to a firm nearby on a ring."""
    moves = (rng.uniform(size=(levels[0], YEARS)) < 0.05) * rng.integers(-5, 6, (levels[0], YEARS))
    firms = (rng.integers(levels[1], size=(levels[0], 1)) + moves.cumsum(axis=1)) % levels[1]
    return [np.arange(rows) // YEARS, firms.ravel()]


def panel(rng, design, rows, levels, fitter):
    groups = design(rng, rows, levels)
    effects = sum(rng.normal(0, 0.5, size)[codes] for codes, size in zip(groups, levels, strict=True))
    x = rng.normal(size=(3, rows)) + effects / 2
    eta = np.array([0.3, -0.2, 0.1]) @ x + effects
    y = eta + rng.normal(size=rows) if fitter == "feols" else rng.poisson(np.exp(eta)).astype(float)
    return pd.DataFrame({"y": y, "x1": x[0], "x2": x[1], "x3": x[2], "g": groups[0], "h": groups[1]})


def job(fitter, name, design, rows, levels, target):
    formula = "y ~ x1 + x2 + x3 | g + h"

    def run(data):
        fit = getattr(sl, fitter)(formula, data, cluster="g")
        return fit, repr(fit.summary())

    code = f"fit <- {fitter}({formula}, d, cluster = ~g); capture.output(print(summary(fit))); fit"
    setup = (
        "library(fixest); setFixest_nthreads(2); setFixest_notes(FALSE); d$g <- as.integer(d$g); d$h <- as.integer(d$h)"
    )
    data = partial(panel, design=design, rows=rows, levels=levels, fitter=fitter)
    ours, peers = Python(run, lambda result: result[0].coef()), {"fixest": R(code, "coef(result)", setup)}
    return Job(f"{fitter}, {name}, {rows:,} rows", data, ours, peers, target, tolerance=1e-4)


JOBS = [
    job("feols", "100,000 and 5,000 levels", crossed, 2_000_000, [100_000, 5_000], 2),
    job("fepois", "100,000 and 5,000 levels", crossed, 1_000_000, [100_000, 5_000], 2),
    job("feols", "weakly linked workers and firms", workers_and_firms, 1_000_000, [100_000, 5_000], 1),
    job("feols", "50 and 10 levels", crossed, 1_000, [50, 10], 1),
]
