"""Compare feols, fepois and feglm with live fixest: `uv run python -m tests.parity.compare_absorbed`."""

import re
import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

CHECKS = [
    ("coeftable(fit)[, 1:4]", "fit.summary().coefficients"),
    ("c(nobs(fit), logLik(fit), AIC(fit))", "[fit.nobs(), fit.loglik(), fit.aic()]"),
    ("fitted(fit)", "fit.fitted()"),
    ("resid(fit)", "fit.residuals()"),
    ("as.matrix(confint(fit))", "fit.confint().dropna()"),
]
LINEAR = [('r2(fit, c("r2", "ar2"))', "[fit.summary().r_squared, fit.summary().adj_r_squared]")]
MODELS = {
    "feols": ("y", ""),
    "fepois": ("n", ""),
    "logit": ("b", ', "logit"'),
    "probit": ("b", ', "probit"'),
    "quasipoisson": ("n", ', "quasipoisson"'),
}


def random_data(rng):
    n = pick(rng, [200, 500, 1500])
    firm, year = rng.integers(n // pick(rng, [3, 8, 20]), size=n), rng.integers(6, size=n)
    x, z, v, e = rng.normal(size=(4, n)) + rng.normal(size=(4, n))[:, firm] / 2
    price, eta = z + v / 2 + e / 2 + rng.normal(size=n), x / 2 + rng.normal(size=n)[firm] + year / 5 - 1
    return pd.DataFrame({"firm": firm, "year": year, "x": x, "z": z, "v": v, "price": price}).assign(
        region=[f"r{code}" for code in firm % 9],
        shop=rng.integers(15, size=n),
        f=rng.choice(["a", "b", "c"], n),
        w=rng.uniform(0.2, 3, n),
        y=eta - price + e,
        n=rng.poisson(np.exp(eta)),
        b=1 * (rng.logistic(size=n) < eta),
    )


def random_case(rng, number):
    kind = pick(rng, ["feols", "feols", "feols", *MODELS])
    right = pick(rng, ["x", "x + f", "poly(x, 2)", "x * f", "x + i(f, x, ref = 'b')", "x + x^2 + offset(v / 4)"])
    effects = pick(rng, ["", "firm", "firm + year", "year + firm + shop", "region^year", "firm + region^year"])
    last = pick(rng, ["", "", "price ~ z", "price ~ z + v"]) if kind == "feols" else ""
    last = "" if "offset" in right else last  # fixest takes an offset from the instrumented column too
    formula = " | ".join(filter(None, [f"{MODELS[kind][0]} ~ {right}", effects, last]))
    errors = ["", ', vcov = "hetero"', ', cluster = "~region"', ', cluster = "~firm + shop"']
    options = MODELS[kind][1] + pick(rng, [*errors, *([', vcov = "cluster"'] if effects else [])])
    options += pick(rng, ["", "", ', weights = "~w"'])
    fitter, data = kind if kind.startswith("fe") else "feglm", f"set{rng.integers(SETS)}"
    tight = ", fixef.tol = 1e-10" + ("" if kind == "feols" else ", glm.tol = 1e-11, glm.iter = 200")
    in_r = re.sub('"(~.*?)"', r"\1", options)
    checks = CHECKS + (LINEAR if kind == "feols" and not (last and "~w" in options) else [])
    r = f"library(fixest); fit <- {fitter}({formula}, {data}{in_r}{tight})"
    py = f'fit = {fitter}("{formula}", {data}{options}); checks = {[ours for _, ours in checks]}'
    return Case(f"case {number}", py, r, [[f"bare({theirs})", ""] for theirs, _ in checks])


def judge(names, *answers):
    if "is infinite" in str(names["fit"].warnings):
        return "an infinite coefficient, and says so", ""
    far = []
    for code, theirs in zip(names["checks"], answers, strict=True):
        ours = np.array(eval(code, names), float).ravel("F")
        if theirs is not None and not (ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-4, 1e-5, True)):
            far.append(code)
    return ("disagrees", "; ".join(far)) if far else ("agrees", "")


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 300))
