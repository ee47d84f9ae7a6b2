"""Compare survreg with live R on random models: `uv run python -m tests.parity.compare_survreg`."""

import sys

import numpy as np
import pandas as pd

from statlearn.models.survival.parametric.distributions import DISTRIBUTIONS
from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

RESPONSES = ["Surv(time, event)"] * 2 + ["Surv(time, event, type = 'left')", "Surv(low, high, kind, type = 'interval')"]
TERMS = ["1", "x", "x + f", "x * f", "poly(x, 2) + z", "0 + f + z", "f + x + offset(z / 100)"]
ANSWERS = [
    "fit$loglik",
    "bare(summary(fit)$table[, 1:2])",
    'with(predict(fit, type = "quantile", p = 0.3, se.fit = TRUE), bare(c(fit, se.fit)))',
    'bare(residuals(fit, "working"))',
]


def random_data(rng):
    n = pick(rng, [40, 120, 400])
    f, g, x, z = rng.integers(3, size=n), rng.integers(2, size=n), rng.normal(1, 1, n), rng.uniform(0, 50, n)
    errors = pick(rng, [rng.normal(size=n), rng.logistic(size=n), -rng.gumbel(size=n)])
    time = np.exp(pick(rng, [0, 3]) + x / 3 - f / 4 + pick(rng, [0.2, 0.6]) * (1 + g / 2) * errors)
    limit, kind = rng.permutation(time) * pick(rng, [0.7, 2]), rng.integers(4, size=n)
    return pd.DataFrame({"x": x, "z": z, "f": [f"f{code}" for code in f], "g": g}).assign(
        w=rng.integers(1, 4, n),
        time=np.minimum(time, limit),
        event=(time <= limit).astype(int),
        low=time,
        high=time * rng.uniform(1, 3, n),
        kind=kind,
    )


def random_case(rng, number):
    dist, data = pick(rng, list(DISTRIBUTIONS)), f"set{rng.integers(SETS)}"
    formula = f"{pick(rng, RESPONSES)} ~ {pick(rng, TERMS)}"
    theirs, ours = pick(
        rng, [("", "")] * 2 + [(", weights = w", ', weights="w"'), (", subset = z > 9", ', subset="z > 9"')]
    )
    if DISTRIBUTIONS[dist].scale is None and rng.uniform() < 0.3:
        formula += " + strata(g)"
    elif dist in ("weibull", "lognormal", "loglogistic") and rng.uniform() < 0.2:
        theirs, ours = f"{theirs}, scale = 0.8", f"{ours}, scale=0.8"
    call = f'survreg({formula}, {data}, dist = "{dist}"{theirs}, rel.tolerance = 1e-13, maxiter = 200)'
    py = f'fit = survreg("{formula}", {data}, dist="{dist}"{ours})'
    return Case(f"case {number}", py, f"library(survival); fit <- {call}", [[answer, ""] for answer in ANSWERS])


def judge(names, logliks, table, quantiles, working):
    fit = names["fit"]
    detail = f"log likelihoods {fit.null_loglik:.9g} and {fit.loglik():.9g}, R's {logliks}; {fit.warnings}"
    if "is infinite" in str(fit.warnings):
        return "an infinite coefficient, and says so", ""
    if not fit.converged:
        return "disagrees", detail
    if not fit.loglik() < logliks[1] + 1e-5:
        return "a higher likelihood than R's", detail
    pairs = {
        "loglik": (fit.loglik(), logliks[1]),
        "null": (fit.null_loglik, logliks[0]),
        "table": (fit.summary().table.iloc[:, :2], table),
        "quantiles": (fit.predict(p=0.3, se_fit=True), quantiles),
        "residuals": (fit.residuals("working"), working),
    }
    far = [
        name
        for name, (ours, theirs) in pairs.items()
        if theirs is not None and not np.allclose(np.ravel(ours, "F"), theirs, rtol=1e-5, atol=1e-6, equal_nan=True)
    ]
    return ("disagrees", f"{far}; {detail}") if far else ("agrees", "")


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 200))
