"""Designed experiments and several responses beside R's. Every time includes the fit."""

from dataclasses import replace
from functools import partial

import numpy as np

import statlearn as sl
from benchmarks.inference import at_both_sizes, gaussian, r

DESIGN = "y ~ f0 * f1"
SEVERAL = "cbind(y, y2, y3) ~ x0 + x1 + f0 * f1"
AOV = f"aov({DESIGN}, d)"

aov = partial(sl.aov, DESIGN)


def three_responses(rng, rows):
    data = gaussian(rng, rows)
    return data.assign(y2=data.y / 2 + rng.normal(size=rows), y3=data.x1 + rng.normal(size=rows))


def experiments():
    yield from at_both_sizes(
        "aov and summary",
        gaussian,
        lambda d: aov(d).summary().table,
        lambda table: table["F value"].dropna(),
        r(f"summary({AOV})", "na.omit(result[[1]][['F value']])"),
    )
    yield from at_both_sizes(
        "tukey_hsd",
        gaussian,
        lambda d: aov(d).tukey_hsd(),
        lambda found: found["f0"][["diff", "lwr", "upr"]].T,
        r(f"TukeyHSD({AOV})", "result$f0[, 1:3]"),
    )
    yield from at_both_sizes(
        "model_tables",
        gaussian,
        lambda d: aov(d).model_tables("means"),
        lambda found: found.tables["f0"],
        r(f"model.tables({AOV}, 'means')", "result$tables$f0"),
    )
    yield from at_both_sizes(
        "levene_test",
        gaussian,
        lambda d: sl.levene_test(DESIGN, d),
        lambda found: found.table["F value"].dropna(),
        r(f"leveneTest({DESIGN}, d)", "result[1, 'F value']", "car"),
    )


def several_responses():
    yield from at_both_sizes(
        "lm of three responses, and summary",
        three_responses,
        lambda d: [one.coefficients for one in sl.lm(SEVERAL, d).summary().values()],
        lambda tables: np.concatenate([table["Std. Error"] for table in tables]),
        r(f"summary(lm({SEVERAL}, d))", "sapply(result, function(one) coef(one)[, 2])"),
    )
    yield from at_both_sizes(
        "manova and summary",
        three_responses,
        lambda d: sl.manova(SEVERAL, d).summary(),
        lambda found: found.table["approx F"].dropna(),
        r(f"summary(manova({SEVERAL}, d))", "na.omit(result$stats[, 'approx F'])"),
    )


# At least R's speed at the smaller size, and twice it at the larger.
JOBS = [job if job.target else replace(job, target=1) for job in (*experiments(), *several_responses())]
