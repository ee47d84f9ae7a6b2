"""Tests, intervals, diagnostics, effects and further models beside R's. Every time includes the fit."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import statlearn as sl
from benchmarks.harness import BRIEF, Job, Python, R
from benchmarks.simulate import regression_data

SMALL, LARGE = 1000, 200_000
TARGET = 2  # at the larger size; the smaller has none
ADDITIVE, CROSSED, NUMERIC = "y ~ x0 + x1 + x2 + x3 + f0", "y ~ x0 + x1 + x2 + f0 * f1", "y ~ x0 + x1 + x2 + x3"
LM, LM_CROSSED, LOGISTIC = f"lm({ADDITIVE}, d)", f"lm({CROSSED}, d)", f"glm({ADDITIVE}, binomial, d)"
# An answer with a value for each row is compared in every 97th.
SOME, R_SOME = slice(None, None, 97), "seq(1, nrow(d), 97)"

lm, lm_crossed = partial(sl.lm, ADDITIVE), partial(sl.lm, CROSSED)
logistic = partial(sl.glm, ADDITIVE, family="binomial")

gaussian = partial(regression_data, numeric=4, levels=(4, 3))
binary = partial(gaussian, family="binomial")


def clustered(rng, rows):
    return gaussian(rng, rows).assign(firm=rng.integers(rows // 20, size=rows), year=rng.integers(25, size=rows))


def overdispersed(rng, rows):
    data = gaussian(rng, rows)
    return data.assign(y=rng.poisson(np.exp(0.7 + data.y / 2)).astype(float))


def ordered(rng, rows):
    data = gaussian(rng, rows)
    return data.assign(y=pd.cut(data.y, [-np.inf, -0.7, 0.5, np.inf], labels=["low", "middle", "high"]))


def r(code, answer, *packages):
    return {"R": R(code, answer, "; ".join(f"library({package})" for package in packages))}


def each_close(data, ours, theirs):
    """Statistics, errors and p-values differ too much in size to share one margin."""
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-4, 1e-9)


def close_in_errors(data, ours, theirs):
    """For estimates and then their errors. At their default settings R's multinom and polr stop short of the maximum,
    which can cost an estimate near zero its third digit, so estimates are held to a hundredth of a standard error,
    and the errors to a thousandth.
    """
    margins = np.outer([1e-2, 1e-3], theirs.reshape(2, -1)[1]).ravel()
    return ours.shape == theirs.shape and bool((np.abs(ours - theirs) <= margins).all())


def at_both_sizes(name, data, run, answer, peers, target=TARGET, check=each_close):
    # At the smaller size, a slow first run in R is only its packages loading, and must not stand as its time.
    for rows, goal, repeats in ((SMALL, 0, replace(BRIEF, slow=10)), (LARGE, target if peers else 0, BRIEF)):
        label = f"{name}, {rows:,} rows"
        yield Job(label, partial(data, rows=rows), Python(run, answer), peers, goal, check=check, repeats=repeats)


def column_job(name, data, run, column, code, *packages):
    """For a table that has R's headings."""
    peers = r(code, f"na.omit(result[['{column}']])", *packages)
    return at_both_sizes(name, data, run, lambda found: found.table[column].dropna(), peers)


def statistic_and_p(test):
    return [test.statistic, test.p_value]


def tests():
    summed = f"lm({CROSSED}, d, contrasts = list(f0 = contr.sum, f1 = contr.sum))"
    for kind, code in enumerate((f"anova({LM_CROSSED})", f"Anova({LM_CROSSED})", f"Anova({summed}, type = 3)"), 1):
        yield from column_job(
            f"anova type {kind}, lm",
            gaussian,
            lambda d, kind=kind: lm_crossed(d).anova(kind),
            "F value",
            code,
            *["car"] * (kind > 1),
        )
    yield from column_job(
        "anova type 1, logistic", binary, lambda d: logistic(d).anova(), "Deviance", f"anova({LOGISTIC})"
    )
    yield from column_job(
        "anova of two lm fits",
        gaussian,
        lambda d: sl.anova(sl.lm(NUMERIC, d), lm(d)),
        "F",
        f"anova(lm({NUMERIC}, d), {LM})",
    )
    yield from column_job(
        "drop1, logistic",
        binary,
        lambda d: logistic(d).drop1(test="Chisq"),
        "LRT",
        f"drop1({LOGISTIC}, test = 'Chisq')",
    )
    yield from column_job(
        "add1, lm",
        gaussian,
        lambda d: lm(d).add1("~ . + f1 + x0:x1 + x0:f0"),
        "Sum of Sq",
        f"add1({LM}, ~ . + f1 + x0:x1 + x0:f0)",
    )
    yield from at_both_sizes(
        "linear_hypothesis, lm",
        gaussian,
        lambda d: lm(d).linear_hypothesis(["x0 = x1", "x2 = 0"]),
        lambda test: test.statistic,
        r(f"linearHypothesis({LM}, c('x0 = x1', 'x2 = 0'))", "result$F[2]", "car"),
    )


def intervals():
    # One coefficient: R refits a dozen times for each, which is too slow for all eight at the larger size.
    yield from at_both_sizes(
        "profile confint of one coefficient, logistic",
        binary,
        lambda d: logistic(d).confint("x0"),
        np.asarray,
        r(f"confint({LOGISTIC}, 'x0')", "result", "MASS"),
    )
    for name, run, code in (
        ("HC3 errors, lm", lambda d: lm(d).summary(vcov="HC3"), "vcovHC, type = 'HC3'"),
        ("one-way clustered errors, lm", lambda d: lm(d).summary(cluster="firm"), "vcovCL, cluster = d['firm']"),
        (
            "two-way clustered errors, lm",
            lambda d: lm(d).summary(cluster=["firm", "year"]),
            "vcovCL, cluster = d[c('firm', 'year')]",
        ),
    ):
        peers = r(f"coeftest({LM}, {code})", "result[, 2]", "sandwich", "lmtest")
        yield from at_both_sizes(name, clustered, run, lambda found: found.coefficients["Std. Error"], peers)


def diagnostics():
    def influence(data):
        fit = lm(data)
        return fit.hatvalues(), fit.rstandard(), fit.rstudent(), fit.cooks_distance(), fit.dfbetas()

    measures = "i$hat, rstandard(f, i), rstudent(f, i), cooks.distance(f, i), dfbetas(f, i)"
    yield from at_both_sizes(
        "influence measures, lm",
        gaussian,
        influence,
        lambda found: np.column_stack(found)[SOME].T,
        r(f"f <- {LM}; i <- lm.influence(f); list({measures})", f"do.call(cbind, result)[{R_SOME}, ]"),
    )
    yield from at_both_sizes(
        "vif, lm", gaussian, lambda d: lm(d).vif(), lambda found: found.T, r(f"vif({LM})", "result", "car")
    )
    for name in ("bptest", "dwtest"):
        peers = r(f"{name}({LM})", "c(result$statistic, result$p.value)", "lmtest")
        yield from at_both_sizes(
            f"{name}, lm", gaussian, lambda d, name=name: getattr(lm(d), name)(), statistic_and_p, peers
        )
    yield from at_both_sizes(
        "overdispersion, poisson",
        overdispersed,
        lambda d: sl.glm(ADDITIVE, d, "poisson").overdispersion(),
        lambda found: found.statistic,
        r(f"sum(residuals(glm({ADDITIVE}, poisson, d), 'pearson')^2)", "result"),
    )
    bins = "ceiling(rank(p) * 10 / length(p))"
    yield from at_both_sizes(
        "calibration, logistic",
        binary,
        lambda d: logistic(d).calibration(),
        lambda found: found.table[["predicted", "observed"]].T,
        r(f"p <- fitted({LOGISTIC}); rowsum(cbind(p, d$y), {bins}) / (length(p) / 10)", "result"),
    )


def effects():
    def means(data):
        found = lm_crossed(data).emmeans("f0", by="f1")
        return found.table, found.pairs().table

    def margins(data):
        import statsmodels.formula.api as smf

        return smf.logit(NUMERIC, data).fit(disp=False).get_margeff()

    def area(data):
        curve = logistic(data).roc()
        return [curve.auc, *np.ravel(curve.confint())]

    yield from at_both_sizes(
        "emmeans and pairs, lm",
        gaussian,
        means,
        lambda found: np.r_[found[0][["emmean", "SE"]].T.to_numpy().ravel(), found[1]["t.ratio"]],
        r(
            f"m <- emmeans({LM_CROSSED}, 'f0', by = 'f1'); list(summary(m), summary(pairs(m)))",
            "c(result[[1]]$emmean, result[[1]]$SE, result[[2]]$t.ratio)",
            "emmeans",
        ),
    )
    # R's counterpart, marginaleffects, is not among the installed peers. statsmodels checks the answer and sets no
    # target, and the columns are numeric because it does not treat a factor's dummies as one predictor.
    yield from at_both_sizes(
        "avg_slopes, logistic",
        binary,
        lambda d: sl.glm(NUMERIC, d, "binomial").avg_slopes(),
        lambda found: found.table[["estimate", "std_error"]].T,
        {"statsmodels": Python(margins, lambda found: [found.margeff, found.margeff_se])},
    )
    curve = f"roc(d$y, fitted({LOGISTIC}), levels = 0:1, direction = '<')"
    yield from at_both_sizes(
        "roc with DeLong's interval, logistic",
        binary,
        area,
        np.asarray,
        r(f"ci.auc({curve}, method = 'delong')", "result[c(2, 1, 3)]", "pROC"),
    )


def models():
    def estimates(table):
        return table[["Estimate", "Std. Error"]].T

    def model(name, data, fit, peers, check=each_close):
        return at_both_sizes(
            f"{name} and summary", data, lambda d: fit(ADDITIVE, d).summary().table, estimates, peers, check=check
        )

    yield from model(
        "glm_nb", overdispersed, sl.glm_nb, r(f"summary(glm.nb({ADDITIVE}, d))", "coef(result)[, 1:2]", "MASS")
    )
    yield from model(
        "multinom",
        ordered,
        sl.multinom,
        r(
            f"summary(multinom({ADDITIVE}, d, trace = FALSE, Hess = TRUE))",
            "c(t(result$coefficients), t(result$standard.errors))",
            "nnet",
        ),
        close_in_errors,
    )
    yield from model(
        "polr",
        ordered,
        sl.polr,
        r(f"summary(polr({ADDITIVE}, d, Hess = TRUE))", "coef(result)[, 1:2]", "MASS"),
        close_in_errors,
    )
    # R's counterparts, logistf and brglm2, are not among the installed peers.
    yield from model("Firth's logistic", binary, partial(sl.glm, family="binomial", method="firth"), {})


def tables():
    def tidy(data):
        fit = lm(data)
        return fit.tidy(conf_int=True), fit.glance()

    yield from at_both_sizes(
        "tidy and glance, lm",
        gaussian,
        tidy,
        lambda found: np.r_[
            found[0][["estimate", "std_error", "conf_low", "conf_high"]].T.to_numpy().ravel(),
            found[1][["r_squared", "sigma", "aic"]].iloc[0],
        ],
        r(
            f"f <- {LM}; list(tidy(f, conf.int = TRUE), glance(f))",
            "unlist(c(result[[1]][c('estimate', 'std.error', 'conf.low', 'conf.high')], "
            "result[[2]][c('r.squared', 'sigma', 'AIC')]))",
            "broom",
        ),
    )
    added = (".fitted", ".resid", ".hat", ".sigma", ".cooksd", ".std.resid")
    yield from at_both_sizes(
        "augment, lm",
        gaussian,
        lambda d: lm(d).augment(),
        lambda found: found[list(added)].iloc[SOME].T,
        r(f"augment({LM})", f"unlist(result[{R_SOME}, c{added}])", "broom"),
    )


JOBS = [*tests(), *intervals(), *diagnostics(), *effects(), *models(), *tables()]
