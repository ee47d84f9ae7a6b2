"""Compare every fitter's families, lda and qda with live R: `uv run python -m tests.parity.compare_families`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

# The response, R's family, and ours.
FAMILIES = [
    *(("amount", f"statmod::tweedie({power}, 0)", f"tweedie({power}, 0)") for power in (1.1, 1.5, 1.9)),
    ("amount", "statmod::tweedie(1.3)", "tweedie(1.3)"),
    ("size", "statmod::tweedie(2.5, 0.25)", "tweedie(2.5, 0.25)"),
    ("n", "MASS::negative.binomial(2)", "negative_binomial(2)"),
    ("n", 'MASS::negative.binomial(0.7, "sqrt")', 'negative_binomial(0.7, "sqrt")'),
    ("size", 'quasi("log", "mu^2")', 'quasi("log", "mu^2")'),
    ("size", 'quasi("log", "constant")', 'quasi("log", "constant")'),
    ("n", 'quasi("sqrt", "mu")', 'quasi("sqrt", "mu")'),
    ("b", 'quasi("probit", "mu(1-mu)")', 'quasi("probit", "mu(1-mu)")'),
    ("size", 'Gamma("log")', '"Gamma", link="log"'),
    ("size", "Gamma()", '"Gamma"'),
    ("size", 'inverse.gaussian("log")', '"inverse.gaussian", link="log"'),
    ("b", 'binomial("cloglog")', '"binomial", link="cloglog"'),
    ("n", "quasipoisson()", '"quasipoisson"'),
]
ESTIMATES = [("coef(fit)", "fit.coef()"), ("sqrt(diag(vcov(fit)))", "np.sqrt(np.diag(fit.vcov()))")]
FITTED = [("fitted(fit)", "fit.fitted()"), ("deviance(fit)", "fit.deviance()")]
AIC = [("AIC(fit)", "fit.aic()")]


def random_data(rng):
    n = pick(rng, [120, 300])
    x, z = rng.uniform(-1, 1, size=(2, n))
    mu = np.exp(0.8 + x / 2 + np.sin(3 * z) / 3)
    return pd.DataFrame({"x": x, "z": z, "f": rng.choice(["a", "b", "c"], n), "w": rng.uniform(0.5, 2, n)}).assign(
        amount=rng.gamma(2 * rng.poisson(np.sqrt(mu)), np.sqrt(mu) / 2),
        size=rng.gamma(6, mu / 6),
        n=rng.poisson(rng.gamma(3, mu / 3)),
        b=1 * (rng.logistic(size=n) < x),
        kind=np.array(["p", "q", "r"])[np.digitize(x + z**2 + rng.normal(size=n) / 2, [0, 0.7])],
    )


def _discriminant(rng, fitter, data):
    formula = pick(rng, ["kind", "factor(b)"]) + " ~ " + pick(rng, ["x", "x * z", "poly(z, 2) + size + f"])
    prior = pick(rng, [None, (0.2, 0.3, 0.5) if formula.startswith("kind") else (0.9, 0.1)])
    r = f"MASS::{fitter}({formula}, {data}{f', prior = c{prior}' if prior else ''})"
    checks = [("predict(fit)$posterior", 'fit.predict(type="probs")'), ("fit$means", "fit.means")]
    if fitter == "lda":
        checks += [("abs(predict(fit)$x)", "fit.scores().abs()"), ("fit$svd", "fit.svd")]
    return r, f'{fitter}("{formula}", {data}, prior={prior})', checks


def _with_family(rng, fitter, data):
    y, theirs, ours = pick(rng, FAMILIES)
    weights = pick(rng, [None, "w"])
    given, r_weights = f"{data}, family={ours}, weights={weights!r}", f"weights = {f'{data}$w' if weights else 'NULL'}"
    if fitter == "glm":
        r = f"glm({y} ~ x + z + f, {theirs}, {data}, {r_weights}, control = list(epsilon = 1e-14, maxit = 200))"
        py = f'glm("{y} ~ x + z + f", {given}, engine="{pick(rng, ["native", "statsmodels"])}")'
        return r, py, ESTIMATES + FITTED + AIC
    if fitter == "feglm":
        r = f'fixest::feglm({y} ~ x + z | f, {data}, {theirs}, {r_weights}, vcov = "iid", glm.tol = 1e-12)'
        return r, f'feglm("{y} ~ x + z | f", {given}, vcov="iid")', ESTIMATES
    if fitter == "glmnet":
        alpha, x = pick(rng, [1, 0.4]), f"model.matrix(~ x + z + f, {data})[, -1]"
        r = (
            f"{{glmnet::glmnet.control(epsnr = 1e-13, mxitnr = 200); glmnet::glmnet({x}, {data}${y}, {theirs}, "
            f"{r_weights}, alpha = {alpha}, thresh = 1e-15, nlambda = 5, lambda.min.ratio = 0.02)}}"
        )
        py = f'glmnet("{y} ~ x + z + f", {given}, alpha={alpha}, nlambda=5, lambda_min_ratio=0.02)'
        return r, py, [("fit$lambda", "fit.lambda_"), ("as.matrix(coef(fit))", "fit.coef()")]
    for power in (1.1, 1.5, 1.9):
        theirs = theirs.replace(f"statmod::tweedie({power}, 0)", f"mgcv::Tweedie({power})")
    theirs, method = theirs.replace("MASS::negative.binomial", "mgcv::negbin"), pick(rng, ["GCV.Cp", "REML", "ML"])
    r = f'{{library(mgcv); gam({y} ~ x + s(z), {theirs}, {data}, {r_weights}, method = "{method}")}}'
    checks = [*FITTED, ("fit$sig2", "fit.summary().scale"), ("c(logLik(fit))", "fit.loglik()")]
    return r, f'gam("{y} ~ x + s(z)", {given}, method="{method}")', checks


def random_case(rng, number):
    fitter = pick(rng, ["glm", "glmnet", "gam", "feglm", pick(rng, ["lda", "qda"])])
    make = _discriminant if fitter in ("lda", "qda") else _with_family
    r, py, checks = make(rng, fitter, f"set{rng.integers(SETS)}")
    py = f"fit = {py}; checks = {[ours for _, ours in checks]}; tolerance = {2e-3 if fitter == 'gam' else 1e-4}"
    return Case(f"case {number}", py, f"fit <- {r}", [[f"bare({theirs})", ""] for theirs, _ in checks])


def judge(names, *answers):
    far, tolerance = [], names["tolerance"]
    for code, theirs in zip(names["checks"], answers, strict=True):
        if theirs is None:
            continue
        ours = np.array(eval(code, names), float).ravel("F")
        if not (ours.shape == theirs.shape and np.allclose(ours, theirs, tolerance, tolerance / 10, True)):
            far.append(f"{code} starts {ours[:2]}, and R's {theirs[:2]}")
    return ("disagrees", "; ".join(far)) if far else ("agrees", "")


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 200))
