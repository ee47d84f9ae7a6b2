"""lmer and glmer, from data frame and formula to a printed summary. The answer is the fixed effects."""

from functools import partial

import numpy as np
import pandas as pd

import statlearn as sl
from benchmarks.harness import Job, Python, R, Script

FIXED = "y ~ x1 + x2 + x3"


def crossed(rng, rows, levels):
    return [rng.integers(size, size=rows) for size in levels]


def nested(rng, rows, levels):
    inner = rng.integers(levels[0], size=rows)
    return [inner, rng.integers(levels[1], size=levels[0])[inner]]


def pupils_and_teachers(rng, rows, levels):
    """Each year a pupil has another teacher, in a school of twenty. Now and then one moves to a school nearby."""
    pupils = np.arange(rows) % levels[0]
    schools = rng.integers(levels[1] // 20, size=levels[0])[pupils]
    schools += (rng.uniform(size=rows) < 0.05) * rng.integers(1, 4, rows)
    return [pupils, (20 * schools + rng.integers(20, size=rows)) % levels[1]]


def grouped_data(rng, design, rows, levels, slopes, family):
    x, groups = rng.normal(size=(3, rows)), design(rng, rows, levels)
    eta = np.array([0.5, -0.3, 0.1]) @ x
    for codes, size, spread in zip(groups, levels, (0.8, 0.5), strict=False):
        eta += spread * rng.normal(size=size)[codes] + (
            spread / 2 * rng.normal(size=size)[codes] * x[0] if slopes else 0
        )
    y = eta + rng.normal(size=rows) if family == "gaussian" else 1.0 * (rng.logistic(size=rows) < eta)
    factors = {name: pd.Categorical(codes) for name, codes in zip("gh", groups, strict=False)}
    return pd.DataFrame({"y": y, **{f"x{j + 1}": column for j, column in enumerate(x)}, **factors})


def ours(formula, family):
    def run(data):
        fit = sl.lmer(formula, data) if family == "gaussian" else sl.glmer(formula, data, family)
        return fit, repr(fit.summary())

    return Python(run, lambda result: result[0].fixef())


def lme4(formula, family):
    call = f"lmer({formula}, d)" if family == "gaussian" else f"glmer({formula}, d, {family})"
    return R(f"fit <- {call}; capture.output(print(summary(fit))); fit", "fixef(result)", "library(lmerTest)")


def job(name, random, design, rows, levels, target=2, family="gaussian"):
    formula = f"{FIXED} + {random}"
    peers = {"lme4": lme4(formula, family)} if rows < 1000 else {"glmm": Script("glmm_peer.py", (formula, family))}
    data = partial(grouped_data, design=design, rows=rows, levels=levels, slopes="x1" in random, family=family)
    title = f"{'lmer' if family == 'gaussian' else 'binomial glmer'}, {name}, {rows:,} rows"
    return Job(title, data, ours(formula, family), peers, target, tolerance=0.01)


BOTH = "(1 | g) + (1 | h)"
JOBS = [
    job("slopes in 10,000 groups", "(1 + x1 | g)", crossed, 200_000, [10_000]),
    job("slopes in 10,000 groups", "(1 + x1 | g)", crossed, 1_000_000, [10_000]),
    job("3,000 levels crossed with 1,000", BOTH, crossed, 100_000, [3000, 1000]),
    job("20,000 levels within 1,000", "(1 | h/g)", nested, 200_000, [20_000, 1000]),
    job("crossed slopes", "(1 + x1 | g) + (1 + x1 | h)", crossed, 3000, [60, 50]),
    job("40,000 pupils and 6,000 teachers", BOTH, pupils_and_teachers, 120_000, [40_000, 6000], 1.5),
    job("5,000 groups", "(1 | g)", crossed, 100_000, [5000], family="binomial"),
    job("300 levels crossed with 50", BOTH, crossed, 10_000, [300, 50], family="binomial"),
    job("slopes in 20 groups", "(1 + x1 | g)", crossed, 300, [20], 3),
    job("20 groups", "(1 | g)", crossed, 300, [20], 3),
    job("20 groups", "(1 | g)", crossed, 300, [20], 3, "binomial"),
]
