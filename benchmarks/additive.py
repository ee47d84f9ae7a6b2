"""gam, from data frame and formula to a printed summary. The answer is the first fitted means."""

from functools import partial

import numpy as np
import pandas as pd

import statlearn as sl
from benchmarks.harness import Job, Python, R, Script

FOUR = "y ~ s(x0) + s(x1) + s(x2) + s(x3)"
SHOWN = 200


def curved_data(rng, rows, family="gaussian", groups=0):
    """Gu and Wahba's (1991) three curves, and a fourth variable that does nothing."""
    x = rng.uniform(size=(4, rows))
    bump = 0.2 * x[2] ** 11 * (10 * (1 - x[2])) ** 6 + 10 * (10 * x[2]) ** 3 * (1 - x[2]) ** 10
    eta = 2 * np.sin(np.pi * x[0]) + np.exp(2 * x[1]) + bump - 8
    columns = {f"x{j}": values for j, values in enumerate(x)}
    if groups:
        columns["g"] = pd.Categorical(codes := rng.integers(groups, size=rows))
        eta += rng.normal(size=groups)[codes]
    draws = {
        "gaussian": lambda: eta + 2 * rng.normal(size=rows),
        "binomial": lambda: 1.0 * (rng.logistic(size=rows) < eta / 3),
        "poisson": lambda: 1.0 * rng.poisson(np.exp(1 + eta / 6)),
    }
    return pd.DataFrame(columns | {"y": draws[family]()})


def ours(formula, family):
    def run(data):
        fit = sl.gam(formula, data, family, method="REML")
        return fit, repr(fit.summary()), data

    return Python(run, lambda result: result[0].predict(result[2].head(SHOWN), type="response"))


def mgcv(call):
    return R(f"fit <- {call}; capture.output(print(summary(fit))); fit", f"fitted(result)[1:{SHOWN}]", "library(mgcv)")


def close(_, first, second):
    """bam rounds the variables, and measures smoothness on its working model."""
    return np.abs(first - second).mean() < 0.03 * first.std()


def job(name, formula, family, rows, target, groups=0):
    peers = {"bam, discrete": mgcv(f"bam({formula}, {family}, d, discrete = TRUE, nthreads = 2)")}
    if rows > 10_000 and not groups:
        peers["hea"] = Script("hea_peer.py", (formula, family))
    if rows < 10_000:
        peers["gam"] = mgcv(f'gam({formula}, {family}, d, method = "REML")')
        peers["bam"] = mgcv(f"bam({formula}, {family}, d)")
    data = partial(curved_data, rows=rows, family=family, groups=groups)
    return Job(f"gam, {name}, {family}, {rows:,} rows", data, ours(formula, family), peers, target, check=close)


JOBS = [
    *(job("4 smooths", FOUR, family, 400, 5) for family in ("gaussian", "binomial")),
    *(job("4 smooths", FOUR, "gaussian", rows, 3) for rows in (100_000, 1_000_000)),
    *(job("4 smooths", FOUR, family, rows, 2) for family in ("binomial", "poisson") for rows in (100_000, 1_000_000)),
    job("a tensor product and a smooth", "y ~ te(x0, x1) + s(x2)", "gaussian", 100_000, 2),
    job("a smooth and 500 random levels", 'y ~ s(x2) + s(g, bs = "re")', "gaussian", 100_000, 2, groups=500),
]
