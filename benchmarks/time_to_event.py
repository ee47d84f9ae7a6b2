"""Cox models and Kaplan-Meier curves, from data frame and formula to a printed summary."""

from functools import partial

import numpy as np

import statlearn as sl
from benchmarks.harness import Job, Python, R, Script
from benchmarks.penalised import times_data

COLUMNS = " + ".join(f"x{j}" for j in range(10))
DAYS = 365  # to each unit of time, where times are tied
CURVES = "Surv(time, status) ~ group"


def survival_data(rng, rows, is_tied):
    data = times_data(rng, rows, 10)
    time = np.ceil(DAYS * data.time) if is_tied else data.time
    start = np.floor(time * rng.uniform(size=rows))
    return data.assign(
        time=time, start=start, group=rng.integers(3, size=rows), site=rng.integers(rows // 50, size=rows)
    )


def printed(fit):
    return fit, repr(fit.summary())


def in_r(call, answer):
    return R(f"fit <- {call}; capture.output(print(summary(fit))); fit", answer, "library(survival)")


def cox_job(name, rows, is_tied, target, formula=f"Surv(time, status) ~ {COLUMNS}"):
    ours = Python(lambda data: printed(sl.coxph(formula, data)), lambda result: result[0].coef())
    peers = {
        "survival (PyPI)": Script("survival_peer.py", (formula,)),
        "R": in_r(f"coxph({formula}, d)", "coef(result)"),
    }
    data = partial(survival_data, rows=rows, is_tied=is_tied)
    return Job(f"coxph, {name}, {rows:,} x 10", data, ours, peers, target, tolerance=1e-4)


def survreg_job(rows, target):
    formula = f"Surv(time, status) ~ {COLUMNS}"
    ours = Python(lambda data: printed(sl.survreg(formula, data)), lambda result: result[0].coef())
    peers, data = {"R": in_r(f"survreg({formula}, d)", "coef(result)")}, partial(survival_data, rows=rows, is_tied=True)
    return Job(f"survreg, {rows:,} x 10", data, ours, peers, target, tolerance=1e-4)


def curves(data):
    fit = sl.survfit(CURVES, data)
    return fit, repr(fit)


def curves_job(name, rows, is_tied):
    ours, peers = Python(curves, lambda result: result[0].table["median"]), {"lifelines": Script("lifelines_peer.py")}
    data = partial(survival_data, rows=rows, is_tied=is_tied)
    return Job(f"survfit, 3 groups, {name}, {rows:,} rows", data, ours, peers, 2, tolerance=1e-3)


JOBS = [
    cox_job("many ties", 300_000, True, 4),
    cox_job("many ties", 1_000_000, True, 4),
    cox_job("no ties", 300_000, False, 3),
    cox_job("start and stop, in strata", 300_000, True, 2, f"Surv(start, time, status) ~ {COLUMNS} + strata(site)"),
    cox_job("many ties", 300, True, 1),
    survreg_job(300_000, 2),
    survreg_job(300, 1),
    curves_job("many ties", 1_000_000, True),
    curves_job("no ties", 1_000_000, False),
]
