"""One model of each kind that can be saved. `python -m tests.storage.models` writes the current format's fixtures."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import Probit

import statlearn as sl
from statlearn.storage.archive import VERSION

HERE = Path(__file__).parent
RIGHT = "poly(weight, 2) + ns(horsepower, 2) + C(factor(origin), sum) + I(year > median(year)) + scale(acceleration)"
TIMES = "Surv(round(mpg), acceleration > 13)"
PROBABILITIES = {"type": "probs"}
# name: (how to fit, options for predict)
KINDS = {
    "lm": (
        lambda cars: sl.lm(f"mpg ~ {RIGHT} + cut(year, 3):cylinders + I(2 * scale(acceleration))", cars),
        {"interval": "prediction"},
    ),
    "aov": (lambda cars: sl.aov("mpg ~ factor(origin) * year", cars), {"se_fit": True}),
    "step": (lambda cars: sl.step(sl.lm("log(mpg) ~ .", cars, weights="cylinders")), {"se_fit": True}),
    "glm": (
        lambda cars: sl.glm(f"mpg > 25 ~ {RIGHT}", cars, "binomial", "probit"),
        {"type": "response", "interval": "confidence"},
    ),
    "firth": (
        lambda cars: sl.glm("mpg > 25 ~ weight + ordered(origin)", cars, "binomial", method="firth"),
        {"se_fit": True},
    ),
    "glm_nb": (
        lambda cars: sl.glm_nb("horsepower ~ year", cars, offset="log(weight)"),
        {"type": "response", "se_fit": True},
    ),
    "gam": (
        lambda cars: sl.gam(
            "mpg ~ s(weight, by = ordered(origin), k = 4) + te(year, horsepower, k = 3)"
            ' + s(factor(year > 76), bs = "re") + s(displacement, acceleration, k = 5)',
            cars,
            "Gamma",
            "log",
            method="REML",
        ),
        {"se_fit": True},
    ),
    "lmer": (
        lambda cars: sl.lmer("mpg ~ weight + (scale(weight) | year) + (1 | origin:cylinders)", cars),
        {"re_form": "~ (1 | origin:cylinders)"},
    ),
    "glmer": (lambda cars: sl.glmer_nb("horsepower ~ log(weight) + (1 | year)", cars), {"type": "response"}),
    "coxph": (
        lambda cars: sl.coxph(f"{TIMES} ~ ns(weight, 2) + year + strata(origin)", cars, cluster="cylinders"),
        {"se_fit": True},
    ),
    "survreg": (lambda cars: sl.survreg(f"{TIMES} ~ log(weight) + strata(origin)", cars), {"p": [0.2, 0.5]}),
    "cox_lasso": (lambda cars: sl.cv_glmnet(f"{TIMES} ~ weight + year", cars, "cox", nlambda=8, folds=3), {}),
    "feols": (
        lambda cars: sl.feols(
            "mpg ~ i(cylinders > 4, weight) | year + origin^cylinders | horsepower ~ displacement", cars, "cluster"
        ),
        {},
    ),
    "fepois": (lambda cars: sl.fepois("horsepower ~ log(weight) | year", cars), {"type": "link"}),
    "rq": (lambda cars: sl.rq("mpg ~ ns(weight, 2) + acceleration", cars, 0.8), {"se_fit": True}),
    "tweedie": (lambda cars: sl.glm("mpg ~ weight", cars, sl.tweedie(1.3)), {"type": "response"}),
    "known_theta_net": (
        lambda cars: sl.glmnet("horsepower ~ weight + year", cars, sl.negative_binomial(2), lambda_=0.02),
        {"type": "response"},
    ),
    "lda": (lambda cars: sl.lda("factor(origin) ~ weight + year", cars), PROBABILITIES),
    "qda": (lambda cars: sl.qda("factor(origin) ~ weight + year", cars), PROBABILITIES),
    "nls": (
        lambda cars: sl.nls("mpg ~ a[origin] * (weight / mean(weight))^b + pi", cars, {"a": 20, "b": -1}),
        {"se_fit": True},
    ),
    "rlm": (lambda cars: sl.rlm("mpg ~ poly(weight, 2)", cars, psi="psi.hampel"), {"se_fit": True}),
    "geeglm": (lambda cars: sl.geeglm("mpg > 25 ~ weight", cars, "binomial", id="year", corstr="ar1"), {}),
    "zeroinfl": (lambda cars: sl.zeroinfl("pmax(round(mpg) - 20, 0) ~ year | weight + factor(origin)", cars), {}),
    "hurdle": (lambda cars: sl.hurdle("pmax(round(mpg) - 20, 0) ~ year | 1", cars, dist="negbin"), {}),
    "betareg": (lambda cars: sl.betareg("I(mpg / 50) ~ weight | poly(year, 2)", cars), {}),
    "from_statsmodels": (lambda cars: sl.from_statsmodels(Probit, "mpg > 25 ~ weight", cars), {"type": "response"}),
    "multinom": (lambda cars: sl.multinom("origin ~ bs(weight) + year", cars), PROBABILITIES),
    "polr": (lambda cars: sl.polr(f"cut(mpg, 3) ~ {RIGHT}", cars), PROBABILITIES),
    "glmnet": (
        lambda cars: sl.glmnet("origin ~ weight + year", cars, "multinomial", lambda_=0.02),
        {"type": "response"},
    ),
    "cv_glmnet": (
        lambda cars: sl.cv_glmnet(f"mpg ~ {RIGHT}", cars, alpha=[0.5, 1], relax=True, nlambda=12, folds=3),
        {"s": "lambda.min"},
    ),
    "regsubsets": (lambda cars: sl.regsubsets("mpg ~ . + factor(origin) - origin", cars, nvmax=4), {"size": 3}),
}
NEW = pd.DataFrame(
    {
        "cylinders": [4, 8],
        "displacement": [110, 320],
        "horsepower": [80, 170],
        "weight": [2300, 3900],
        "acceleration": [16.5, 12],
        "year": [80, 73],
        "origin": [3, 1],
    }
)


def fitted(name):
    with warnings.catch_warnings(action="ignore", category=sl.StatlearnWarning):
        return KINDS[name][0](sl.dataset("auto"))


def fitted_strata():
    """It has no predictions, so its fixture stands apart."""
    return sl.aov("mpg ~ weight + Error(factor(year)/factor(origin))", sl.dataset("auto"))


def recorded_answers(path):
    """A kind that came after its format's release has its answers in a file of its own."""
    own = path.with_suffix(".json")
    return json.loads((own if own.exists() else path.parent / "answers.json").read_text())[path.stem]


def answers(name, fit):
    summary = fit.summary().table.select_dtypes("number")
    return {
        "predictions": np.ravel(fit.predict(NEW, **KINDS[name][1])).tolist(),
        "summary": summary.fillna(0).to_numpy().ravel().tolist(),
    }


if __name__ == "__main__":
    folder = HERE / f"v{VERSION}"
    folder.mkdir()  # a released format's files must never change
    fits = {name: fitted(name) for name in KINDS}
    for name, fit in fits.items():
        fit.save(folder / f"{name}.statlearn")
    (folder / "strata").mkdir()
    fitted_strata().save(folder / "strata" / "aov.statlearn")
    (folder / "answers.json").write_text(json.dumps({name: answers(name, fit) for name, fit in fits.items()}) + "\n")
