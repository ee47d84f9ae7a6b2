"""Compare nls with live R: `uv run python -m tests.parity.compare_nonlinear`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

CHECKS = [
    ("coef(summary(fit))[, 1:2]", "fit.summary().coefficients.iloc[:, :2]", 5e-4),
    ("c(nobs(fit), logLik(fit), AIC(fit), BIC(fit))", "[fit.nobs(), fit.loglik(), fit.aic(), fit.bic()]", 1e-6),
    ("as.vector(fitted(fit))", "fit.fitted()", 1e-4),
    ("as.vector(resid(fit))", "fit.residuals()", 1e-3),
    ("suppressMessages(confint(fit))", "fit.confint()", 1e-2),  # R interpolates a coarse profile
]
# Each formula with its start, or none for a self-starting model.
MODELS = [
    ("rise ~ SSmicmen(x, Vm, K)", None),
    ("rise ~ SSasymp(x, Asym, R0, lrc)", None),
    ("decay ~ SSasymp(x, Asym, R0, lrc)", None),
    ("rise ~ SSasympOff(x, Asym, lrc, c0)", None),
    ("rise ~ SSasympOrig(x, Asym, lrc)", None),
    ("decay ~ SSbiexp(x, A1, lrc1, A2, lrc2)", None),
    ("peak ~ SSfol(dose, x, lKe, lKa, lCl)", None),
    ("growth ~ SSlogis(x, Asym, xmid, scal)", None),
    ("fall ~ SSlogis(x, Asym, xmid, scal)", None),
    ("growth ~ SSfpl(log(x), A, B, xmid, scal)", None),
    ("fall ~ SSfpl(x, A, B, xmid, scal)", None),
    ("growth ~ SSgompertz(u, Asym, b2, b3)", None),
    ("growth ~ SSweibull(x, Asym, Drop, lrc, pwr)", None),
    ("rise ~ Vm[g] * u / (K + u)", {"Vm": [8, 8], "K": 1}),
    ("rise ~ (a + d * (g == 'b')) * u^p", {"a": 3, "d": 0, "p": 1}),
    ("growth ~ top * u^h / (half^h + u^h)", {"top": 10, "half": 4, "h": 2}),
    ("decay ~ a + b * exp(-k * u)", {"a": 0, "b": 5, "k": 1}),
    ("growth ~ a * pnorm((u - m) / s)", {"a": 8, "m": 5, "s": 2}),
]


def random_data(rng):
    n = pick(rng, [25, 80, 500])
    u, dose = rng.uniform(0.05, 10, n), rng.choice([1.0, 2.0], n)
    growth = 10 / (1 + np.exp((rng.uniform(3, 6) - u) / rng.uniform(0.6, 1.5)))
    means = {
        "rise": 10 * u / (rng.uniform(0.5, 3) + u),
        "decay": 8 * np.exp(-rng.uniform(1, 2) * u) + 4 * np.exp(-0.15 * u),
        "peak": 8 * dose * (np.exp(-0.2 * u) - np.exp(-rng.uniform(1, 2) * u)),
        "growth": growth,
        "fall": 10 - growth,
    }
    noise = pick(rng, [0.05, 0.3])
    columns = {name: mean + rng.normal(0, noise, n) for name, mean in means.items()}
    x = u * pick(rng, [0.01, 1, 1000])
    return pd.DataFrame(columns).assign(x=x, u=u, dose=dose, g=rng.choice(["a", "b"], n), w=rng.uniform(0.3, 3, n))


def random_case(rng, number):
    (formula, start), data = pick(rng, MODELS), f"set{rng.integers(SETS)}"
    in_r, options = pick(rng, [("", ""), (", weights = w", ', weights="w"'), (", subset = u < 9", ', subset="u < 9"')])
    if start:
        values = (f"{name} = c({str(value).strip('[]')})" for name, value in start.items())
        in_r += f", start = list({', '.join(values)})"
    r = f"fit <- nls({formula}, {data}{in_r}, control = list(tol = 1e-6))"
    py = f'fit = nls("{formula}", {data}, {start}{options}); checks = {[ours for _, ours, _ in CHECKS]}'
    return Case(f"case {number}", py, r, [[f"bare({theirs})", ""] for theirs, _, _ in CHECKS])


def judge(names, *answers):
    if "SSfol" in names["fit"].formula() and answers[0][0] > answers[0][1]:
        return "R has SSfol's two rates the other way round, which is the same curve", ""
    far = []
    for (_, code, tolerance), theirs in zip(CHECKS, answers, strict=True):
        if theirs is not None:
            ours, known = np.array(eval(code, names), float).ravel("F"), ~np.isnan(theirs)
            if not np.allclose(ours[known], theirs[known], tolerance, tolerance / 10):
                far.append(f"{code}: {ours[:8]}, R {theirs[:8]}")
    return ("disagrees", "; ".join(far)) if far else ("agrees", "")


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 200))
