"""Robust errors, and tests of terms and of several fits, beside R's. Every time includes the fit."""

from dataclasses import replace
from functools import partial

import numpy as np

import statlearn as sl
from benchmarks.harness import BRIEF, Job, Python
from benchmarks.inference import (
    ADDITIVE,
    LARGE,
    LM,
    LM_CROSSED,
    LOGISTIC,
    NUMERIC,
    SMALL,
    binary,
    clustered,
    each_close,
    gaussian,
    lm,
    lm_crossed,
    logistic,
    overdispersed,
    r,
    statistic_and_p,
)
from statlearn.r import AIC, coeftest, lrtest, vcovHC, waldtest

SMALLER = f"lm({NUMERIC}, d)"


def positive(rng, rows):
    data = gaussian(rng, rows)
    return data.assign(y=np.exp(data.y / 4))


def similar_spread(data, ours, theirs):
    """The draws differ, so only their standard deviation is compared."""
    return bool(np.allclose(ours, theirs, 0.05))


def at_both_sizes(name, data, run, answer, peers, check=each_close):
    # At the smaller size, a slow first run in R is only its packages loading, and must not stand as its time.
    for rows, target, repeats in ((SMALL, 1, replace(BRIEF, slow=10)), (LARGE, 2, BRIEF)):
        label = f"{name}, {rows:,} rows"
        yield Job(label, partial(data, rows=rows), Python(run, answer), peers, target, check=check, repeats=repeats)


def column(name):
    return lambda found: found.table[name].dropna()


def covariances():
    yield from at_both_sizes(
        "newey_west, lm",
        gaussian,
        lambda d: lm(d).newey_west(),
        np.diag,
        r(f"NeweyWest({LM})", "diag(result)", "sandwich"),
    )
    yield from at_both_sizes(
        "coeftest with vcovHC, logistic",
        binary,
        lambda d: coeftest(logistic(d), vcovHC),
        column("Std. Error"),
        r(f"coeftest({LOGISTIC}, vcovHC)", "result[, 2]", "sandwich", "lmtest"),
    )
    yield from at_both_sizes(
        "delta_method, lm",
        gaussian,
        lambda d: lm(d).delta_method("x0 / x1"),
        column("SE"),
        r(f"deltaMethod({LM}, 'x0 / x1')", "result$SE", "car"),
    )


def tests():
    yield from at_both_sizes(
        "anova with HC3, lm",
        gaussian,
        lambda d: lm_crossed(d).anova(vcov="HC3"),
        column("F"),
        r(f"Anova({LM_CROSSED}, white.adjust = 'hc3')", "na.omit(result$F)", "car"),
    )
    yield from at_both_sizes(
        "drop1 with clusters, lm",
        clustered,
        lambda d: lm(d).drop1(cluster="firm"),
        column("F"),
        r(f"f <- {LM}; Anova(f, vcov. = vcovCL(f, d['firm']))", "na.omit(result$F)", "car", "sandwich"),
    )
    yield from at_both_sizes(
        "bgtest, lm",
        gaussian,
        lambda d: lm(d).bgtest(4),
        statistic_and_p,
        r(f"bgtest({LM}, 4)", "c(result$statistic, result$p.value)", "lmtest"),
    )
    for test, name in ((lrtest, "Chisq"), (waldtest, "F")):
        yield from at_both_sizes(
            f"{test.__name__} of two lm fits",
            gaussian,
            lambda d, test=test: test(sl.lm(NUMERIC, d), lm(d)),
            column(name),
            r(f"{test.__name__}({SMALLER}, {LM})", f"result${name}[2]", "lmtest"),
        )


def choices():
    yield from at_both_sizes(
        "AIC of two lm fits",
        gaussian,
        lambda d: AIC(sl.lm(NUMERIC, d), lm(d)),
        lambda found: found["AIC"],
        r(f"AIC({SMALLER}, {LM})", "result$AIC"),
    )
    yield from at_both_sizes(
        "boxcox, lm",
        positive,
        lambda d: lm(d).boxcox(),
        lambda found: found.y,
        r(f"boxcox(lm({ADDITIVE}, d, y = TRUE), plotit = FALSE)", "result$y", "MASS"),
    )
    yield from at_both_sizes(
        "simulate 20 sets, lm",
        gaussian,
        lambda d: lm(d).simulate(20),
        lambda found: found.to_numpy().std(),
        r(f"simulate({LM}, 20)", "sd(as.matrix(result))"),
        similar_spread,
    )
    yield from at_both_sizes(
        "step, glm_nb",
        overdispersed,
        lambda d: sl.step(sl.glm_nb(NUMERIC, d)),
        lambda found: found.coef(),
        r(f"stepAIC(glm.nb({NUMERIC}, d), trace = 0)", "coef(result)", "MASS"),
    )


JOBS = [*covariances(), *tests(), *choices()]
