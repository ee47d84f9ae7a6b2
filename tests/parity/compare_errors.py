"""Compare robust errors, tests and intervals with live R: `uv run python -m tests.parity.compare_errors`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

RIGHT_SIDES = ["x + z", "x + z + f", "x * f + z", "x + z + f * g", "x + z + I(x^2) + g", "x * z", "0 + f + x + z"]
# The fitter, the response, and further arguments in R and in Python.
MODELS = [
    *[("lm", "y", "", "")] * 3,
    ("lm", "y", ", weights = w", ', weights="w"'),
    ("lm", "y", ", subset = w > 0.6", ', subset="w > 0.6"'),
    ("glm", "event", ", family = binomial", ', family="binomial"'),
    ("glm", "visits", ", family = poisson", ', family="poisson"'),
    ("glm", "y", ', family = Gamma("log")', ', family="Gamma", link="log"'),
    ("glm.nb", "visits", ", control = glm.control(1e-12, 100)", ""),
]
# R interpolates a profile between a few points.
PROFILE_TOLERANCE = 5e-3


def random_data(rng):
    n = pick(rng, [70, 150, 400])
    noise = np.convolve(rng.normal(size=n + 5), pick(rng, [0, 0.4, 0.7]) ** np.arange(6), "valid")
    x, f = np.convolve(rng.normal(size=n + 1), [1, 0.6], "valid"), rng.integers(3, size=n)
    eta = 0.3 * x + f / 4 + noise / 2
    columns = {
        "x": x,
        "z": pick(rng, [1, 30]) * rng.gamma(2, size=n),
        "f": [f"f{code}" for code in f],
        "g": [f"g{code}" for code in rng.integers(2, size=n)],
        "firm": rng.integers(25, size=n),
        "time": rng.permutation(n),
        "w": rng.uniform(0.3, 3, n),
    }
    responses = {
        "y": np.exp(1 + eta / 2),
        "event": 1 * (rng.logistic(size=n) < eta - 0.3),
        "visits": rng.poisson(np.exp(1 + eta) * rng.gamma(3, 1 / 3, n)),
    }
    return pd.DataFrame(columns | responses)


def _covariances(rng):
    lag, order, kind = rng.integers(9), rng.integers(3), pick(rng, ["HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5"])
    return [
        ("coeftest(fit, NeweyWest)[, ]", 'fit.tidy(vcov="NeweyWest").iloc[:, 1:]'),
        (f"NeweyWest(fit, prewhite = {order})", f"r.NeweyWest(fit, prewhite={order})"),
        (
            f"NeweyWest(fit, {lag}, rows$time, {order}, adjust = TRUE)",
            f'r.NeweyWest(fit, {lag}, "time", {order}, adjust=True)',
        ),
        (f'coeftest(fit, vcovHC, type = "{kind}")[, ]', f'r.coeftest(fit, r.vcovHC, type="{kind}").table'),
        ("coeftest(fit, df = 9)[, ]", "r.coeftest(fit, df=9).table"),
        ("coeftest(fit, vcovCL, cluster = rows$firm)[, ]", 'r.coeftest(fit, r.vcovCL, cluster="~firm").table'),
        ("vcovCL(fit)", "r.vcovCL(fit)"),
    ]


def _tests(rng, fitter):
    test, statistic = ("", "F") if fitter == "lm" else (', test.statistic = "Wald"', "Chisq")
    g = pick(rng, ["x / z", "exp(x) - z^2", "sqrt(1 + x^2) * z", "log(2 + x)^z", "pnorm(-x) / 2"])
    clustered = "vcovCL(fit, rows$firm)"
    return [
        (
            f"na.omit(car::Anova(fit, vcov. = {clustered}{test}))",
            'fit.anova(cluster="firm").table.dropna()',
        ),
        (
            f"na.omit(car::Anova(summed, type = 3, vcov. = vcovHC(summed){test})[labels(terms(fit)), '{statistic}'])",
            f'fit.anova(3, vcov="HC3").table["{statistic}"][fit.blueprint.terms.labels]',
        ),
        (f'car::deltaMethod(coef(fit), "{g}", vcovHC(fit))', f'fit.delta_method("{g}", vcov="HC3").table'),
        ("waldtest(small, fit, vcov = vcovHC)", "r.waldtest(small, fit, vcov=r.vcovHC).table"),
        ('waldtest(fit, small, test = "Chisq")', 'r.waldtest(fit, small, test="Chisq").table'),
        ("lrtest(fit, small)", "r.lrtest(fit, small).table"),
        ("cbind(AIC(fit, small), BIC(fit, small))", "np.c_[r.AIC(fit, small), r.BIC(fit, small)]"),
        ("coef(stepAIC(fit, trace = 0))", "r.stepAIC(fit, trace=0).coef()"),
        (
            "car::Anova(summed, type = 3)[labels(terms(fit)), 1:2]",
            "fit.anova(3).table.loc[fit.blueprint.terms.labels].iloc[:, :2]",
        ),
        ("confint(fit) / sqrt(diag(vcov(fit)))", "fit.confint().div(np.diag(fit.vcov()) ** 0.5, axis=0)"),
    ]


def _of_least_squares(rng):
    order, kind, (fill, own_fill) = rng.integers(1, 5), pick(rng, ["F", "Chisq"]), pick(rng, [(0, 0), ("NA", None)])
    by, own_by = pick(rng, [("NULL", None), ("rows$time", "time")])
    return [
        (
            f'with(bgtest(fit, {order}, {by}, "{kind}", fill = {fill}), c(statistic, p.value, parameter))',
            f'[(t := fit.bgtest({order}, order_by={own_by!r}, type="{kind}", fill={own_fill})).statistic, t.p_value, '
            "*t.df]",
        ),
        ("boxcox(update(fit, y = TRUE), plotit = FALSE)$y", "fit.boxcox().y"),
    ]


def random_case(rng, number):
    (fitter, response, options, own_options), right = pick(rng, MODELS), pick(rng, RIGHT_SIDES)
    checks = _covariances(rng) + _tests(rng, fitter)
    if fitter == "lm" and "weights" not in options:  # R's bgtest and boxcox do not follow the weights
        checks += _of_least_squares(rng)
    data, smaller = f"set{rng.integers(SETS)}", "0 + f + x" if right.startswith("0") else "x"
    sums = "options(contrasts = c('contr.sum', 'contr.poly'))"
    r = f"library(lmtest); d <- {data}; fit <- {fitter}({response} ~ {right}, data = d{options})"
    r += f"; small <- update(fit, . ~ {smaller}); rows <- d[names(fitted(fit)), ]"
    r += f"; old <- {sums}; summed <- update(fit); options(old)"
    py = f'fit = {fitter.replace(".", "_")}("{response} ~ {right}", {data}{own_options})'
    py += f'; small = fit.update(". ~ {smaller}"); checks = {[ours for _, ours in checks]}; from statlearn import r'
    return Case(f"case {number}", py, r, [[f"bare({theirs})", ""] for theirs, _ in checks])


def judge(names, *answers):
    if names["fit"].warnings:
        return "the fit warns", ""
    far = []
    for code, theirs in zip(names["checks"], answers, strict=True):
        if theirs is None:
            far.append(f"R fails at {code}")
            continue
        ours = np.array(eval(code, names), float).ravel("F")
        margins = (PROFILE_TOLERANCE, PROFILE_TOLERANCE) if "confint" in code else (1e-4, 1e-10)
        if not (ours.shape == theirs.shape and np.allclose(ours, theirs, *margins, equal_nan=True)):
            far.append(code)
    if all(code.startswith("R fails") for code in far):
        return ("agrees where R has an answer", str(far)) if far else ("agrees", "")
    return "disagrees", str(far)


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 300))
