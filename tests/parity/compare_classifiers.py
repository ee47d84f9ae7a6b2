"""Compare ROC tests, thresholds and calibration with live R: `uv run python -m tests.parity.compare_classifiers`."""

import sys

import numpy as np
import pandas as pd
from scipy import special

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

RIGHTS = ["x", "x + z", "k", "f + k", "x * f", "z + k"]  # k and f give tied probabilities
# Rounding keeps ties tied, whichever way the sums were taken.
CURVE = 'pROC::roc({1}$y, round(predict({0}, {1}, type = "response"), 12), direction = "<", quiet = TRUE)'


def random_data(rng):
    n = pick(rng, [150, 300, 900])
    x, k, f = rng.normal(size=n), rng.integers(5, size=n), rng.integers(3, size=n)
    y = rng.binomial(1, special.expit(pick(rng, [-1.5, -0.5]) + x * rng.uniform(0, 1.2) + k / 4 - f / 3))
    return pd.DataFrame({"y": y, "x": x, "z": rng.gamma(2, size=n), "k": k, "f": [f"f{code}" for code in f]})


def random_case(rng, number):
    data, (first, second) = f"set{rng.integers(SETS)}", rng.choice(RIGHTS, 2, replace=False)
    side, miss = pick(rng, ["two.sided", "less", "greater"]), rng.uniform(0.5, 4)
    other, paired = pick(rng, [("new", "TRUE"), ("old", "FALSE")])
    test = f'pROC::roc.test(curve, {CURVE.format("b", other)}, paired = {paired}, alternative = "{side}")'
    best = 'unlist(pROC::coords(curve, "best"{})[1, ])'
    checks = [
        (f"{test}$p.value", f'[curve.test(b.roc({other}), alternative="{side}").p_value]'),
        (best.format(""), "curve.best_threshold().table.iloc[0]"),
        (
            best.format(f", best.weights = c({miss}, mean(new$y))"),
            f"curve.best_threshold(cost(false_negative={miss}, false_positive=1)).table.iloc[0]",
        ),
        ("coef(summary(glm(new$y ~ predict(a, new), binomial)))[, 1:2]", "a.calibration(new).coefficients[:2]"),
    ]
    r = f"old <- {data}[c(TRUE, FALSE), ]; new <- {data}[c(FALSE, TRUE), ]"
    r += f"; a <- glm(y ~ {first}, binomial, old); b <- glm(y ~ {second}, binomial, old)"
    r += f"; curve <- {CURVE.format('a', 'new')}"
    py = f'old, new = {data}[::2], {data}[1::2]; a = glm("y ~ {first}", old, "binomial")'
    py += f'; b = glm("y ~ {second}", old, "binomial"); curve = a.roc(new)'
    py += f"; checks = [{', '.join(ours for _, ours in checks)}]"
    return Case(f"case {number}", py, r, [[f"bare({theirs})", ""] for theirs, _ in checks])


def judge(names, *answers):
    far = []
    for ours, theirs in zip(names["checks"], answers, strict=True):
        values = np.array(ours, float).ravel("F")
        if theirs is None or not np.allclose(values, theirs, 1e-5, 1e-7):
            far.append((values, theirs))
    return ("disagrees", str(far)) if far else ("agrees", "")


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 200))
