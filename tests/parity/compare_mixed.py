"""Compare lmer and glmer with live lme4 on random models: `uv run python -m tests.parity.compare_mixed`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

RANDOM = [
    *["(1 | g)", "(x | g)", "(1 | g) + (1 | h)"] * 2,
    "(x || g)",
    "(0 + f | g)",
    "(x + z | g)",
    "(1 | g/k)",
    "(1 | g:k) + (0 + x | g)",
    "(x | g) + (z | h)",
    "(x | g) + (1 | g:k) + (1 | h)",
]
FAMILIES = [
    ("event", "binomial", '"binomial"'),
    ("event", 'binomial("probit")', '"binomial", "probit"'),
    ("cbind(hits, 6 - hits)", "binomial", '"binomial"'),
    ("cbind(hits, 6 - hits)", 'binomial("cloglog")', '"binomial", "cloglog"'),
    ("count", "poisson", '"poisson"'),
]
ANSWERS = [
    "c(bare(logLik(fit)), bare(logLik(plain)))",
    "bare(coef(summary(fit))[, 1:3])",
    "bare(predict(fit, se.fit = TRUE)$se.fit)",
    "if (lme4::isLMM(fit)) bare(as.matrix(anova(fit))[, 4:5]) else stop()",
    "if (!lme4::isREML(fit) || any(weights(fit) != 1)) stop() else "
    'bare(as.matrix(anova(fit, ddf = "Kenward-Roger"))[, 4:5])',
]


def random_data(rng):
    """Unbalanced, and often with some variance of zero."""
    n, groups, others = pick(rng, [60, 120, 300]), pick(rng, [5, 8, 15]), pick(rng, [4, 7, 20])
    g, h = rng.choice(groups, n, p=rng.dirichlet(np.full(groups, 2))), rng.integers(others, size=n)
    k, f, x, z = rng.integers(3, size=n), rng.integers(3, size=n), rng.normal(1, 1, n), rng.uniform(size=n)
    parts = [
        rng.normal(size=groups)[g],
        rng.normal(size=groups)[g] * x / 2,
        rng.normal(size=others)[h],
        rng.normal(size=(groups, 3))[g, k],
        rng.normal(size=(groups, 3))[g, f] / 2,
    ]
    eta = rng.choice([0, 0, 0.3, 1], len(parts)) @ np.array(parts) + x / 3 - f / 4
    labels = {name: [f"{name}{code:02}" for code in codes] for name, codes in {"g": g, "h": h, "k": k, "f": f}.items()}
    return pd.DataFrame({"x": x, "z": z, **labels}).assign(
        w=rng.integers(1, 4, n),
        y=eta + pick(rng, [0.2, 1, 1]) * rng.normal(size=n),
        event=(rng.logistic(size=n) < eta).astype(int),
        hits=rng.binomial(6, 1 / (1 + np.exp(-eta))),
        count=rng.poisson(np.exp(0.5 + eta / 2)),
    )


def random_case(rng, number):
    right, data = f"{pick(rng, ['x', 'x + f', 'x * f', 'f * k + z'])} + {pick(rng, RANDOM)}", f"set{rng.integers(SETS)}"
    if rng.uniform() < 0.7:
        more = pick(rng, [("", "")] * 3 + [(", REML = FALSE", ", reml=False"), (", weights = w", ', weights="w"')])
        call, control, py = (
            f"lmerTest::lmer(y ~ {right}, {data}{more[0]}",
            "tight_lmer()",
            f'lmer("y ~ {right}", {data}{more[1]})',
        )
    else:
        response, theirs, ours = pick(rng, FAMILIES)
        call, control = f"lme4::glmer({response} ~ {right}, {data}, {theirs}", "tight_glmer()"
        py = f'glmer("{response} ~ {right}", {data}, {ours})'
    # lme4's own Laplace deviance is only as exact as its inner tolerance, so only the tight one counts.
    r = f"fit <- {call}, control = {control}); plain <- {'fit' if 'glmer' in call else call + ')'}"
    return Case(f"case {number}", f"fit = {py}", r, [[answer, ""] for answer in ANSWERS])


def judge(names, logliks, coefficients, errors, *tests):
    fit = names["fit"]
    gain, detail = fit.loglik() - logliks.max(), f"log likelihood {fit.loglik():.9g}, R's {logliks}; {fit.warnings}"
    if "separated" in str(fit.warnings):
        return "separated, and says so", ""
    if gain < -1e-5 or not fit.converged:
        return "disagrees", detail
    if fit.loglik() > logliks[0] + 1e-5:
        return "a higher likelihood than R's", ""
    ours, theirs = fit.summary().coefficients.to_numpy()[:, :3], coefficients.reshape(3, -1).T
    gaps = {
        "estimates": np.abs(ours[:, 0] - theirs[:, 0]) / theirs[:, 1],
        "errors": np.abs(ours[:, 1] / theirs[:, 1] - 1),
    }
    # With nested or several terms, lme4 2.0's errors of predictions are not those of the mixed model equations.
    if errors is not None and "df" in fit.summary().coefficients and fit.formula().count("|") == len(fit.ranef()) == 1:
        gaps["predictions"] = np.abs(fit.predict(se_fit=True)["se_fit"] / errors - 1)
    for ddf, table in zip(("Satterthwaite", "Kenward-Roger"), tests, strict=True):
        if table is not None:
            gaps["df"] = np.abs(ours[:, 2] / theirs[:, 2] - 1)
            gaps[ddf] = np.abs(fit.anova(ddf=ddf).table[["DenDF", "F value"]].to_numpy().ravel("F") / table - 1)
    if far := {name: f"{np.max(gap):.2g}" for name, gap in gaps.items() if not np.max(gap) < 0.01}:
        return ("singular, with other errors or df" if fit.is_singular() else "disagrees"), f"{far}; {detail}"
    return "agrees", ""


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 500))
