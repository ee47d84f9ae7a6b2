"""Compare several responses, manova and tukey_hsd with live R: `uv run python -m tests.parity.compare_responses`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

RESPONSES = ["cbind(a, b)", "cbind(a, b, ifelse(w > 0.4, c, NA))", "cbind(log(d), a + b, c, b)"]
TERMS = ["f", "f * g", "x + f", "g / f", "poly(x, 2) + f:g", "0 + f + x", "f + x + I(2 * x)"]
LINEAR = [
    ("coef(fit)", "fit.coef()"),
    ("residuals(fit)", "fit.residuals()"),
    ("predict(fit, d[1:5, ])", "fit.predict(d[:5])"),
    ("coef(summary(fit)[[2]])", "fit.summary()[fit.responses[1]].coefficients.dropna()"),
    ("as.matrix(anova(fit))", "fit.anova().table"),
]
TESTS = [
    (f'summary(fit, test = "{test}")$stats', f'fit.summary("{test}").table')
    for test in ("Pillai", "Wilks", "Hotelling-Lawley", "Roy")
]


def random_data(rng):
    n = pick(rng, [48, 90, 400])
    x = rng.normal(size=n)
    f = rng.permutation(np.arange(n) % pick(rng, [2, 3, 4]))
    a = f / 2 + x + rng.normal(size=n)
    columns = {
        "x": x,
        "f": [f"f{code}" for code in f],
        "g": [f"g{code}" for code in rng.integers(2, size=n)],
        "a": a,
        "b": 20 + a / 2 + rng.normal(size=n),
        "c": rng.normal(size=n) / 100,
        "d": rng.gamma(2, size=n),
        "w": rng.uniform(0.2, 3, n),
    }
    return pd.DataFrame(columns)


def random_case(rng, number):
    fitter = pick(rng, ["lm", "manova", "aov"])
    if fitter == "aov":
        formula = f"{pick(rng, ['a', 'c', 'log(d)'])} ~ {pick(rng, ['f', 'g + f', 'f * g'])}"
        level = pick(rng, [0.9, 0.95])
        checks = [(f"TukeyHSD(fit, conf.level = {level})$f", f'fit.tukey_hsd(conf_level={level})["f"]')]
        argument = pick(rng, [None, ("subset", "x > -1")])
    else:
        formula = f"{pick(rng, RESPONSES)} ~ {pick(rng, TERMS)}"
        checks = LINEAR if fitter == "lm" else TESTS
        argument = pick(rng, [None, ("subset", "x > -1"), ("weights", "w")])
    data = f"set{rng.integers(SETS)}"
    in_r = ", {} = {}".format(*argument) if argument else ""
    in_python = ', {}="{}"'.format(*argument) if argument else ""
    r = f"d <- {data}; fit <- {fitter}({formula}, d{in_r})"
    py = f'd = {data}; fit = {fitter}("{formula}", d{in_python}); checks = {[ours for _, ours in checks]}'
    return Case(f"case {number}", py, r, [[f"bare({theirs})", ""] for theirs, _ in checks])


def judge(names, *answers):
    far = []
    for code, theirs in zip(names["checks"], answers, strict=True):
        if theirs is None:
            continue
        ours = np.array(eval(code, names), float).ravel("F")
        tolerance = 1e-4 if "tukey" in code else 1e-7  # R finds the studentised range's quantiles to four digits
        if not (ours.shape == theirs.shape and np.allclose(ours, theirs, tolerance, tolerance / 100, equal_nan=True)):
            far.append(code)
    return ("disagrees", str(far)) if far else ("agrees", "")


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 150))
