"""Compare rlm, geeglm, zeroinfl and hurdle with live R: `uv run python -m tests.parity.compare_wrapped`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick


def random_data(rng):
    n = pick(rng, [200, 500])
    group, (x, z) = np.sort(rng.integers(n // 4, size=n)), rng.normal(size=(2, n))
    eta = x / 2 + rng.normal(size=n)[group] / 2
    counts = rng.poisson(np.exp(eta + 1) * rng.gamma(3, 1 / 3, n)) * (rng.logistic(size=n) < 1 + z)
    columns = {"g": group, "x": x, "z": z, "f": rng.choice(["a", "b", "c"], n), "w": rng.integers(1, 4, n)}
    return pd.DataFrame(columns | {"y": eta + rng.standard_t(3, n), "n": counts})


def random_case(rng, number):
    kind, data = pick(rng, ["rlm", "geeglm", "zeroinfl", "hurdle"]), f"set{rng.integers(SETS)}"
    right, weighted = pick(rng, ["x", "x + f", "poly(x, 2)", "x * f"]), pick(rng, [True, False])
    if kind == "rlm":
        formula, options = f"y ~ {right}", f'psi = "psi.{pick(rng, ["huber", "bisquare", "hampel"])}"'
        in_r = "acc = 1e-12, maxit = 500"
    elif kind == "geeglm":
        response, family = pick(rng, [("y", "gaussian"), ("n", "poisson")])
        corstr = "independence" if weighted else pick(rng, ["exchangeable", "ar1"])
        formula, options = f"{response} ~ {right}", f'family = "{family}", corstr = "{corstr}"'
        in_r = "id = g, control = geese.control(epsilon = 1e-10)"
    else:
        formula = f"n ~ {right} | {pick(rng, ['1', 'z', 'z + f', 'z + offset(x / 4)'])}"
        options, in_r = f'dist = "{pick(rng, ["poisson", "negbin", "geometric"])}"', "reltol = 1e-15"
    in_python = ', id="g"' if kind == "geeglm" else ""
    if weighted:
        in_r, in_python = f"{in_r}, weights = w", f'{in_python}, weights="w"'
    r = f"library(MASS); library(geepack); library(pscl); fit <- {kind}({formula}, data = {data}, {options}, {in_r})"
    py = f'fit = {kind}("{formula}", {data}, {options}{in_python})'
    checks = ["coef(fit)", "sqrt(diag(vcov(fit)))", "logLik(fit)"]
    return Case(f"case {number}", py, r, [[f"bare({check})", ""] for check in checks])


def judge(names, values, errors, loglik):
    if (fit := names["fit"]).warnings:
        return "warns", fit.warnings[0]
    if fit.call.name in ("zeroinfl", "hurdle") and fit.loglik() > loglik[0] + 1e-5:
        return "R stops short of the maximum", ""
    apart = max(np.abs((fit.coef() - values) / errors).max(), np.abs(np.sqrt(np.diag(fit.vcov())) / errors - 1).max())
    return ("agrees", "") if apart < 1e-3 else ("disagrees", f"by {apart:.2g} standard errors")


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 200))
