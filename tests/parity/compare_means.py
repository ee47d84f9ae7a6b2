"""Compare marginal means, their verbs and slopes with live R: `uv run python -m tests.parity.compare_means`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

RIGHT_SIDES = ["a + b + x", "a * b + c", "a * x + b", "a * b * c + x", "a * poly(x, 2) + b + c", "a * b + log(z) + x"]
# R's call, ours, and the relative tolerance, which is wider where R's own search stops sooner.
MODELS = {
    "lm": ("lm(y ~ {}, d)", 'lm("y ~ {}", d)', 1e-5),
    "weighted": ("lm(y ~ {}, d, weights = w)", 'lm("y ~ {}", d, weights="w")', 1e-5),
    "log": ("lm(log(time) ~ {}, d)", 'lm("log(time) ~ {}", d)', 1e-5),
    "logistic": ("glm(event ~ {}, binomial, d)", 'glm("event ~ {}", d, "binomial")', 1e-4),
    "rate": ("glm(n ~ {} + offset(log(w)), poisson, d)", 'glm("n ~ {} + offset(log(w))", d, "poisson")', 1e-4),
    "lmer": ("lme4::lmer(y ~ {} + (1 | id), d)", 'lmer("y ~ {} + (1 | id)", d)', 2e-3),
    "polr": ("polr(grade ~ {}, d, Hess = TRUE, control = list(reltol = 1e-15))", 'polr("grade ~ {}", d)', 2e-3),
    "survreg": ("survreg(Surv(time, event) ~ {}, d)", 'survreg("Surv(time, event) ~ {}", d)', 1e-4),
    "coxph": ("coxph(Surv(time, event) ~ {}, d)", 'coxph("Surv(time, event) ~ {}", d)', 1e-4),
}
METHODS = ["pairwise", "revpairwise", "poly", "eff", "del.eff", "consec", "mean_chg", "trt.vs.ctrl", "trt.vs.ctrlk"]
ADJUSTMENTS = ["tukey", "mvt", "sidak", "scheffe", "bonferroni", "holm", "hochberg", "fdr", "BY", "none"]
RANDOM_ERROR = 1e-2  # R's multivariate t is simulated
NUMBERS = """numbers <- function(m, infer) {
  s <- summary(m, infer = infer); k <- which(names(s) == "SE"); as.matrix(s[setdiff(names(s)[(k - 1):ncol(s)], "null")])
}"""
# R's own counterpart of avg_slopes is marginaleffects. This is its definition, from predict() and the delta method.
SLOPES = """slopes <- function(beta) {
  fit$coefficients <- beta; at <- function(...) mean(predict(fit, modifyList(d, list(...)), type = "response"))
  c((at(x = d$x + 1e-4) - at(x = d$x - 1e-4)) / 2e-4, sapply(levels(d$b)[-1], function(l) at(b = l) - at(b = "b0")))
}
with_errors <- function(b = coef(fit)) {
  J <- sapply(seq_along(b), function(j) { h <- 1e-4 * (seq_along(b) == j); (slopes(b + h) - slopes(b - h)) / 2e-4 })
  c(slopes(b), sqrt(diag(J %*% vcov(fit) %*% t(J))))
}"""


def numbers(result):
    table = result.table
    return table.iloc[:, table.columns.get_loc("SE") - 1 :]


def random_data(rng):
    n = pick(rng, [300, 500])
    a, b = rng.choice(4, n, p=[0.2, 0.2, 0.25, 0.35]), rng.choice(3, n, p=[0.4, 0.3, 0.3])
    x, subject = rng.normal(size=n), rng.integers(15, size=n)
    signal = a / 6 - b / 5 + x * (a - 1) / 6 + rng.normal(size=15)[subject] / 2
    y = signal + rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": y, "z": 2 + rng.gamma(3, size=n), "w": rng.integers(1, 4, n)}).assign(
        a=[f"a{code}" for code in a],
        b=[f"b{code}" for code in b],
        c=rng.choice(["no", "yes"], n),
        id=[f"s{code}" for code in subject],
        grade=[f"g{code}" for code in np.digitize(y, [-0.4, 0.6])],
        time=rng.exponential(np.exp(signal)),
        event=rng.binomial(1, 0.55, n),
        n=rng.poisson(3 * np.exp(signal / 2)),
    )


def _means(rng, model, right):
    """R's call and ours."""
    specs = pick(rng, ["~ a", "~ a | b", "~ a * b", "~ b | a"])
    options = f', weights = "{pick(rng, ["equal", "equal", "proportional", "outer", "cells", "flat"])}"'
    if "x" in right and rng.uniform() < 0.3 and ("a * x" in right or "poly" in right):
        specs = pick(rng, ["~ a", "~ a | b"])
        return f'emtrends(fit, {specs}, var = "x"{options})', f'fit.emtrends("{specs}", var = "x"{options})'
    if model in ("log", "logistic", "rate", "survreg") and rng.uniform() < 0.6:
        options += ', type = "response"'
    if model == "rate" and rng.uniform() < 0.5:
        options += ", offset = 0.5"
    return f"emmeans(fit, {specs}{options})", f'fit.emmeans("{specs}"{options})'


def random_case(rng, number):
    model, right = pick(rng, list(MODELS)), pick(rng, RIGHT_SIDES)
    r_fit, our_fit, tolerance = MODELS[model]
    r_means, our_means = _means(rng, model, right)
    method, adjust = pick(rng, METHODS), pick(rng, ADJUSTMENTS)
    if adjust == "scheffe" and method not in ("pairwise", "consec", "trt.vs.ctrl"):
        adjust = "sidak"  # R can count rounding error in the rank
    if adjust == "mvt" and "a * b" in r_means:
        adjust = "holm"  # R takes minutes over 66 pairs
    loose = RANDOM_ERROR if adjust == "mvt" else max(tolerance, 1e-4)  # R's qtukey has four digits
    contrast = f'"{method}", adjust = "{adjust}"'
    checks = [
        ("numbers(m, c(TRUE, FALSE))", "numbers(m)", tolerance),
        (f"numbers(contrast(m, {contrast}), TRUE)", f"numbers(m.contrast({contrast}, level=0.95))", loose),
        ('numbers(update(m, adjust = "sidak"), c(FALSE, TRUE))', 'numbers(m.test(adjust="sidak"))', tolerance),
    ]
    if "a * b" in r_means:
        theirs = 'numbers(contrast(m, interaction = c("poly", "consec"), adjust = "none"), c(FALSE, TRUE))'
        checks.append((theirs, 'numbers(m.contrast(interaction=["poly", "consec"]))', tolerance))
    if model != "lmer":  # R's denominator degrees of freedom are only a bound
        by = pick(rng, ["", 'by = "b"'])
        theirs = f"sort(joint_tests(fit{by and ', '}{by})$p.value)"
        checks.append((theirs, f'np.sort(fit.joint_tests({by}).table["p.value"])', 10 * tolerance))
    if model in ("lm", "logistic", "rate") and "x" in right:
        checks.append(("with_errors()", 'fit.avg_slopes(["x", "b"]).table[["estimate", "std_error"]]', 1e-4))
    data = f"set{rng.integers(SETS)}"
    r = f"library(survival); {NUMBERS}; {SLOPES}; d <- {data}; fit <- {r_fit.format(right)}; m <- {r_means}"
    py = f"d = {data}; fit = {our_fit.format(right)}; m = {our_means}; checks = {[check[1:] for check in checks]}"
    return Case(f"case {number}", py, r, [[f"bare({check[0]})", ""] for check in checks])


def judge(names, *answers):
    if any(words in str(names["fit"].warnings) for words in ("is infinite", "are separated")):
        return "an infinite coefficient, and says so", ""
    if names["fit"].estimates.null_space is not None:  # and a fully converged glm in R can miss the alias
        return 'an empty cell, for which R has no df and adds a "(confounded)" test', ""
    far = []
    for (code, tolerance), theirs in zip(names["checks"], answers, strict=True):
        if theirs is None:
            continue
        ours = np.array(eval(code, names | {"numbers": numbers}), float).ravel("F")
        if ours.shape != theirs.shape:
            far.append(f"{code}: {len(ours)} numbers for R's {len(theirs)}")
        elif not (is_close := np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True)).all():
            far.append(f"{code}: {ours[~is_close][0]:.7g} for R's {theirs[~is_close][0]:.7g}")
    if far:
        return "disagrees", "; ".join(far)
    return ("agrees, where R has an answer" if any(one is None for one in answers) else "agrees"), ""


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 300))
