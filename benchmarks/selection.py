"""Model selection beside the R code that does the same work."""

from functools import partial

import numpy as np

import statlearn as sl
from benchmarks.harness import Job, Python, R
from benchmarks.simulate import regression_data


def curved(rng, rows):
    data = regression_data(rng, rows, 1).assign(x0=rng.uniform(0, 3, rows))
    return data.assign(y=np.sin(3 * data.x0) + rng.normal(size=rows))


SWEEP = """
set.seed(1); folds <- sample(rep_len(1:10, nrow(d)))
sapply(1:20, function(k) sum(sapply(1:10, function(i)
  sum((d$y[folds == i] - predict(lm(y ~ poly(x0, k), d[folds != i, ]), d[folds == i, ]))^2))) / nrow(d))
"""
BOOT = "set.seed(1); boot::boot(d, function(d, i) coef(glm(y ~ ., binomial, d[i, ])), 500)"


def sweep(rows, target):
    ours = Python(lambda d: sl.tune(sl.lm, "y ~ poly(x0, k)", d, grid={"k": range(1, 21)}), lambda s: s.table["cv"])
    return Job(
        f"tune, 20 degrees, 10 folds, {rows:,} rows",
        partial(curved, rows=rows),
        ours,
        {"R": R(SWEEP, "result")},
        target,
    )


def stepwise(rows, family, target):
    fit = sl.lm if family == "gaussian" else partial(sl.glm, family=family)
    call = "lm(y ~ ., d)" if family == "gaussian" else f"glm(y ~ ., {family}, d)"
    ours = Python(lambda d: sl.step(fit("y ~ .", d)), lambda found: found.coef())
    data = partial(regression_data, rows=rows, numeric=40, family=family, active=10)
    return Job(
        f"step, {family}, {rows:,} x 40", data, ours, {"R": R(f"step({call}, trace = 0)", "coef(result)")}, target
    )


def bootstrap(rows):
    ours = Python(lambda d: sl.boot(sl.glm("y ~ .", d, "binomial"), replicates=500), lambda found: found.se)
    data = partial(regression_data, rows=rows, numeric=8, family="binomial")
    return Job(f"boot, logistic, 500 replicates, {rows:,} x 8", data, ours, {"R": R(BOOT, "apply(result$t, 2, sd)")}, 5)


def subsets(largest, active):
    ours = Python(lambda d: sl.regsubsets("y ~ .", d, nvmax=largest), lambda found: found.table["rss"])
    leaps = R(f"summary(leaps::regsubsets(y ~ ., d, nvmax = {largest}))", "result$rss")
    data = partial(regression_data, rows=1000, numeric=30, active=active)
    return Job(f"regsubsets, 1,000 x 30, {active} real, nvmax {largest}", data, ours, {"leaps": leaps}, 1, 1e-9)


def leave_one_out(rows):
    formula = "y ~ poly(x0, 3) + x1 + x2 + x3 + x4 + f0"
    ours = Python(lambda fit: sl.cv(fit, folds="loo"), lambda found: found.estimate, partial(sl.lm, formula))
    one_fit = Python(partial(sl.lm, formula), lambda fit: fit.deviance() / rows)
    data = partial(regression_data, rows=rows, numeric=5, levels=(6,))
    return Job(f"cv, leave one out, {rows:,} rows", data, ours, {"one lm fit": one_fit}, 1 / 3, 40 / rows)


JOBS = [
    sweep(400, 2),
    sweep(100_000, 50),
    *(stepwise(rows, "gaussian", 20) for rows in (1000, 10_000)),
    stepwise(1000, "binomial", 20),
    *map(bootstrap, (500, 5000)),
    subsets(8, 10),
    subsets(30, 10),
    subsets(15, 30),
    *map(leave_one_out, (1000, 1_000_000)),
]
