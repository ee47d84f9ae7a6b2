"""Compare gam with live mgcv on random models: `uv run python -m tests.parity.compare_additive`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

# The response, and the family as R and statlearn write it.
FAMILIES = [
    *[("y", "gaussian", '"gaussian"')] * 4,
    ("event", "binomial", '"binomial"'),
    ("event", 'binomial("probit")', '"binomial", "probit"'),
    ("count", "poisson", '"poisson"'),
    ("spread", "quasipoisson", '"quasipoisson"'),
    ("spread", "nb()", '"nb"'),
    ("size", 'Gamma("log")', '"Gamma", "log"'),
    ("size", 'gaussian("log")', '"gaussian", "log"'),
    ("size", 'inverse.gaussian("log")', '"inverse.gaussian", "log"'),
]
ANSWERS = ["bare(fit$gcv.ubre)", "bare(fit$linear.predictors)", "bare(predict(fit, se.fit = TRUE)$se.fit)"]


def random_data(rng):
    n = int(pick(rng, [150, 300, 600]))
    a, b, c, u = rng.uniform(size=n), rng.normal(size=n), np.round(rng.gamma(3, size=n), 1), rng.uniform(size=n)
    f, g = rng.integers(0, 3, n), rng.integers(0, 12, n)
    parts = [np.sin(2 * np.pi * a), b**2 / 4, np.sqrt(c) - 1.6, (a - 0.5) * b, (f - 1) * u, rng.normal(size=12)[g] / 2]
    eta = rng.choice([0, 0.5, 1], len(parts)) @ np.array(parts)
    mean = np.exp(0.7 + eta / 2)
    columns = {"a": a, "b": 1e4 + 30 * b, "c": c, "u": u, "f": [f"f{i}" for i in f], "g": [f"g{i:02}" for i in g]}
    return pd.DataFrame(columns).assign(
        w=rng.integers(1, 4, n),
        y=eta + rng.normal(size=n) / 2,
        event=(rng.logistic(size=n) < eta).astype(int),
        count=rng.poisson(mean),
        spread=rng.poisson(mean * rng.gamma(2, 0.5, n)),
        size=mean * rng.gamma(8, 1 / 8, n),
    )


def random_right_side(rng):
    x, z, v = rng.permutation(["a", "b", "c"])

    def curve(name):
        basis = pick(rng, ["tp", "tp", "tp", "cr", "ps", "ts", "cc"])
        return f's({name}, bs = "{basis}", k = {pick(rng, [5, 8, 10, 15])})'

    pair = [
        *[f"{curve(x)} + {curve(z)}"] * 4,
        f"te({x}, {z})",
        f'te({x}, {z}, bs = "ps", k = c(5, 6))',
        f"s({x}) + s({z}) + ti({x}, {z})",
        "s(a, u, k = 20)",
        f"s({x}, by = f, k = 6) + f",
        f"s({x}, k = 6) + s({z}, by = u, k = 6)",
    ]
    first = pick(rng, pair)
    return first + pick(rng, ["", f" + {v}", ' + s(g, bs = "re")', " + offset(u / 5)", *[f" + {curve(v)}"] * 2])


def random_case(rng, number):
    response, theirs, ours = pick(rng, FAMILIES)
    formula, data = f"{response} ~ {random_right_side(rng)}", f"set{rng.integers(SETS)}"
    options = f'method = "{pick(rng, ["GCV.Cp", "REML", "REML", "ML"])}", gamma = {pick(rng, [1, 1, 1.4])}'
    more = pick(rng, [("", "")] * 4 + [(", select = TRUE", ", select=True"), (", weights = w", ', weights="w"')])
    # Tightened, mgcv's least-squares GCV runs to smoothing parameters so large that it loses a column.
    control = "gam.control()" if response == "y" and "GCV" in options else "tight_gam()"
    r = f"library(mgcv); fit <- gam({formula}, {theirs}, {data}, {options}{more[0]}, control = {control})"
    py = f"fit = gam({formula!r}, {data}, {ours}, {options}{more[1]})"
    return Case(f"case {number}", py, r, [[answer, ""] for answer in ANSWERS])


def judge(names, scores, eta, errors):
    (score,) = scores
    fit = names["fit"]
    ours = fit.predict(se_fit=True)
    apart = max(np.abs((ours["fit"] - eta) / errors).max(), np.abs(ours["se_fit"] / errors - 1).max())
    detail = f"score {fit.gcv_ubre:.8g}, R's {score:.8g}; {apart:.2g} standard errors apart; {fit.warnings}"
    excess = (fit.gcv_ubre - score) / max(abs(score), 0.1)
    if apart < 0.02 and abs(excess) < 1e-5:
        return "agrees", ""
    if apart < 1e-4:  # REML's constant depends on which of two terms loses a line that they share
        return "the same fit, with another constant in its score", detail
    return ("a lower score than R's", detail) if excess < 1e-8 else ("disagrees", detail)


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 300))
