"""Marginal means and their verbs beside R's emmeans. Every time includes the fit."""

from dataclasses import replace
from functools import partial

import statlearn as sl
from benchmarks.harness import BRIEF, Job, Python
from benchmarks.inference import LARGE, SMALL, binary, each_close, gaussian, r

CROSSED, SLOPED = "y ~ x0 + x1 + x2 + f0 * f1", "y ~ x0 * f0 + x1 + x2 + f1"
R_MEANS = f"emmeans(lm({CROSSED}, d), ~ f0 | f1)"


def means(data, specs="~ f0 | f1", **options):
    return sl.lm(CROSSED, data).emmeans(specs, **options)


def within(margin):
    """For R's answers that are simulated or rounded."""
    return lambda data, ours, theirs: ours.shape == theirs.shape and bool((abs(ours - theirs) <= margin).all())


def jobs(name, run, code, column, data=gaussian, check=each_close):
    peers = r(f"summary({code})", f"result[['{column}']]", "emmeans")
    ours = Python(run, lambda found: found.table[column])
    # At the smaller size, a slow first run in R is only its packages loading, and must not stand as its time.
    for rows, target, repeats in ((SMALL, 1, replace(BRIEF, slow=10)), (LARGE, 2, BRIEF)):
        yield Job(f"{name}, {rows:,} rows", partial(data, rows=rows), ours, peers, target, check=check, repeats=repeats)


def contrast_jobs(method, adjust, check=each_close):
    code = f"contrast({R_MEANS}, '{method}', adjust = '{adjust}')"
    return jobs(
        f"contrast, {method} by {adjust}",
        lambda d: means(d).contrast(method, adjust=adjust),
        code,
        "p.value",
        check=check,
    )


def of_means():
    yield from jobs("confint of pairs", lambda d: means(d).pairs().confint(), f"confint(pairs({R_MEANS}))", "lower.CL")
    yield from jobs("test of means", lambda d: means(d).test(), f"test({R_MEANS})", "t.ratio")
    yield from contrast_jobs("poly", "sidak")
    yield from contrast_jobs("eff", "fdr")
    yield from contrast_jobs("trt.vs.ctrl", "mvt", within(3e-3))
    yield from contrast_jobs("pairwise", "scheffe")
    yield from contrast_jobs("consec", "mvt", within(3e-3))
    yield from jobs(
        "interaction contrasts",
        lambda d: means(d, "~ f0 * f1").contrast(interaction="consec"),
        f"contrast(emmeans(lm({CROSSED}, d), ~ f0 * f1), interaction = 'consec', adjust = 'none')",
        "t.ratio",
    )
    # R's letters need multcomp, which is not among the peers, so it does only the tests behind them.
    yield from jobs(
        "cld",
        lambda d: means(d, "f0").cld(),
        f"{{m <- emmeans(lm({CROSSED}, d), 'f0'); summary(pairs(m)); m[order(predict(m))]}}",
        "emmean",
    )


def of_fits():
    yield from jobs(
        "emmeans with proportional weights",
        lambda d: means(d, "f0", weights="proportional"),
        f"emmeans(lm({CROSSED}, d), 'f0', weights = 'proportional')",
        "emmean",
    )
    yield from jobs(
        "odds ratios",
        lambda d: sl.glm(CROSSED, d, "binomial").emmeans("f0", type="response").pairs(),
        f"pairs(emmeans(glm({CROSSED}, binomial, d), 'f0', type = 'response'))",
        "odds.ratio",
        binary,
    )
    yield from jobs(
        "emtrends",
        lambda d: sl.lm(SLOPED, d).emtrends("f0", "x0"),
        f"emtrends(lm({SLOPED}, d), 'f0', var = 'x0')",
        "x0.trend",
    )
    yield from jobs(
        "joint_tests",
        lambda d: sl.lm(CROSSED, d).joint_tests(),
        f"joint_tests(lm({CROSSED}, d))",
        "F.ratio",
        check=within(1e-3),
    )


JOBS = [*of_means(), *of_fits()]
