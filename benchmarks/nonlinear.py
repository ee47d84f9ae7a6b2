"""nls, from data frame and formula to a printed summary, beside R's nls and a bare call to scipy."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import statlearn as sl
from benchmarks.harness import Job, Python, R

START = {"Asym": 8, "xmid": 4, "scal": 2}
WRITTEN = "y ~ Asym / (1 + exp((xmid - x) / scal))"


def logistic(x, top, middle, scale):
    return top / (1 + np.exp((middle - x) / scale))


def growth(rng, rows):
    x = rng.uniform(0, 10, rows)
    return pd.DataFrame({"x": x, "y": logistic(x, 10, 5, 1.2) + rng.normal(0, 0.5, rows)})


def bare_scipy(data):
    """The estimates alone, at scipy's defaults."""
    x, y = data["x"].to_numpy(), data["y"].to_numpy()
    return least_squares(lambda values: logistic(x, *values) - y, list(START.values())).x


def job(name, formula, start, rows):
    def run(data):
        fit = sl.nls(formula, data, start)
        return fit, repr(fit.summary())

    in_r = ", list(Asym = 8, xmid = 4, scal = 2)" if start else ""
    peers = {"nls": R(f"fit <- nls({formula}, d{in_r}); capture.output(print(summary(fit))); fit", "coef(result)")}
    if start:
        peers["scipy"] = Python(bare_scipy, lambda result: result)
    ours = Python(run, lambda result: result[0].coef())
    return Job(f"nls, {name}, {rows:,} rows", partial(growth, rows=rows), ours, peers, 1, tolerance=1e-4)


JOBS = [
    job(name, formula, start, rows)
    for name, formula, start in [
        ("from a start", WRITTEN, START),
        ("SSlogis", "y ~ SSlogis(x, Asym, xmid, scal)", None),
    ]
    for rows in (100, 200_000)
]
