"""rq, from data frame and formula. statlearn's time has the standard errors in it, and R's first has not."""

from functools import partial

import statlearn as sl
from benchmarks.harness import Job, Python, R
from benchmarks.simulate import regression_data


def job(rows, numeric, levels, tau, target):
    call = f"rq(y ~ ., {tau}, d, method = 'fn')"
    peers = {
        "quantreg": R(call, "coef(result)", "library(quantreg)"),
        "with summary": R(f"summary({call}, se = 'nid')", "coef(result)[, 1]", "library(quantreg)"),
    }
    data = partial(regression_data, rows=rows, numeric=numeric, levels=levels)
    ours = Python(lambda d: sl.rq("y ~ .", d, tau), lambda fit: fit.coef())
    name = f"rq at {tau}, {rows:,} x {numeric + sum(levels) - len(levels)}"
    return Job(name, data, ours, peers, target, tolerance=1e-3)


JOBS = [job(100_000, 10, (), 0.5, 1), job(100_000, 5, (20,), 0.9, 1), job(500, 4, (), 0.5, 0)]
