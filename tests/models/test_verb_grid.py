"""Every verb on every model: it works, or it is refused with a sentence that says why."""

import tempfile
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import statlearn as sl
from tests.conftest import mixed_rows
from tests.models.every_model import MODELS, RIGHT

DATA = mixed_rows().assign(fold=np.arange(120) % 4)

EVERY = set(MODELS)
REGRESSIONS = {"lm", "aov", "step", "logistic", "poisson", "firth", "glm_nb"}
LIKELIHOODS = REGRESSIONS | {"polr", "multinom"}
SINGLE_LAMBDAS = {"lasso", "group lasso", "multinomial net"}
DISCRIMINANTS = {"lda", "qda"}
MIXED = {"lmer", "glmer"}
WRAPPED = {"rlm", "geeglm", "hurdle", "betareg"}
WITH_ERRORS = LIKELIHOODS | MIXED | {"gam", "logistic gam"} | WRAPPED
SAVED = WITH_ERRORS | SINGLE_LAMBDAS | {"cv_glmnet", "regsubsets"}
WITH_COEFFICIENTS = SAVED | {"gradient_descent"}
CLASSIFIERS = {name for name, (_, response, _) in MODELS.items() if response in ("event", "grade")}
WITHOUT_A_PLOT = WRAPPED | (
    SINGLE_LAMBDAS | {"multinom", "polr", "svm", "svm regression", "naive_bayes", "learner"} | DISCRIMINANTS
)

NO_ERRORS = "it has no standard errors|each row's score|no profile intervals"
NO_PREDICTOR = "it has no linear predictor"
NO_LIKELIHOOD = "likelihood"
NO_CLASSES = "is a number|is numeric"


class Verb(NamedTuple):
    call: Callable
    models: set[str] = EVERY
    refusal: str | None = None


def reloaded(fit):
    with tempfile.TemporaryDirectory() as folder:
        return sl.load(fit.save(f"{folder}/model"))


def last_class(fit):
    return fit.response_spec.classes[-1] if fit.response_spec.classes else None


VERBS = {
    "print": Verb(lambda fit: repr(fit) + fit._repr_html_()),
    "summary": Verb(lambda fit: fit.summary().tidy()),
    "response": Verb(lambda fit: fit.predict(DATA, type="response")),
    "fitted": Verb(lambda fit: fit.fitted()),
    "residuals": Verb(lambda fit: fit.residuals()),
    "augment": Verb(lambda fit: fit.augment()),
    "glance": Verb(lambda fit: fit.glance()),
    "score": Verb(lambda fit: fit.score(DATA)),
    "check": Verb(lambda fit: fit.check(DATA.assign(x=99))),
    "update": Verb(lambda fit: fit.update(". ~ . - flag").fitted()),
    "design_info": Verb(lambda fit: fit.design_info.column_names),
    "model_matrix": Verb(lambda fit: fit.model_matrix()),
    "plot_effect": Verb(lambda fit: fit.plot_effect("x", "g", ax=Figure().subplots())),
    "cv": Verb(lambda fit: sl.cv(fit, 3).tidy()),
    "compare": Verb(lambda fit: sl.compare([fit, fit.update(". ~ . - flag")], folds=3).tidy()),
    "boot": Verb(lambda fit: sl.boot(fit, lambda own: own.score(DATA), replicates=3).tidy()),
    "learning_curve": Verb(lambda fit: sl.learning_curve(fit, [0.8, 1.0], folds=3).tidy()),
    "plot": Verb(lambda fit: fit.plot(), EVERY - WITHOUT_A_PLOT, "no plot of its own|at least two lambdas"),
    "save": Verb(lambda fit: reloaded(fit).predict(DATA, type="response"), SAVED | DISCRIMINANTS, "[Pp]ickle it"),
    "probs": Verb(lambda fit: fit.predict(DATA, type="probs"), CLASSIFIERS, NO_CLASSES),
    "class": Verb(lambda fit: fit.predict(DATA, type="class"), CLASSIFIERS, NO_CLASSES),
    "roc": Verb(lambda fit: fit.roc(event=last_class(fit)).tidy(), CLASSIFIERS, NO_CLASSES),
    "calibration": Verb(lambda fit: fit.calibration(event=last_class(fit)).tidy(), CLASSIFIERS, NO_CLASSES),
    "confusion": Verb(lambda fit: fit.confusion().tidy(), CLASSIFIERS, NO_CLASSES),
    "coef": Verb(lambda fit: fit.coef(), WITH_COEFFICIENTS, "it has no coefficients"),
    "tidy": Verb(lambda fit: fit.tidy()[["term", "estimate"]], SAVED, "no table of estimates"),
    "vcov": Verb(lambda fit: fit.vcov(), WITH_ERRORS, NO_ERRORS),
    "robust": Verb(lambda fit: fit.vcov("HC0"), LIKELIHOODS, NO_ERRORS),
    "clustered": Verb(lambda fit: fit.vcov(cluster="~fold:w"), LIKELIHOODS, NO_ERRORS),
    "confint": Verb(lambda fit: fit.confint(), WITH_ERRORS, NO_ERRORS),
    "profile": Verb(
        lambda fit: fit.confint(method="profile"), LIKELIHOODS | MIXED, f"{NO_ERRORS}|no profile likelihood"
    ),
    "hypothesis": Verb(lambda fit: fit.linear_hypothesis(fit.vcov().index[1]).tidy(), WITH_ERRORS, NO_ERRORS),
    "aic": Verb(lambda fit: fit.aic(), WITH_ERRORS, NO_ERRORS),
    "plot_coef": Verb(lambda fit: fit.plot_coef(Figure().subplots()), WITH_ERRORS, NO_ERRORS),
    "model_table": Verb(lambda fit: str(sl.model_table([fit])), WITH_ERRORS, "standard errors"),
    "emmeans": Verb(lambda fit: fit.emmeans("g").tidy(), WITH_ERRORS, NO_PREDICTOR),
    "pairs": Verb(lambda fit: fit.emmeans("g").pairs().tidy(), WITH_ERRORS, NO_PREDICTOR),
    "loaded emmeans": Verb(lambda fit: reloaded(fit).emmeans("g").tidy(), WITH_ERRORS, f"{NO_PREDICTOR}|[Pp]ickle"),
    "avg_slopes": Verb(lambda fit: fit.avg_slopes().tidy(), WITH_ERRORS, NO_PREDICTOR),
    "anova": Verb(lambda fit: fit.anova().tidy(), WITH_ERRORS - WRAPPED, NO_LIKELIHOOD),
    "drop1": Verb(lambda fit: fit.drop1().tidy(), LIKELIHOODS | MIXED, NO_LIKELIHOOD),
    "add1": Verb(lambda fit: fit.add1("~ . + w").tidy(), LIKELIHOODS | MIXED, NO_LIKELIHOOD),
    "nested anova": Verb(
        lambda fit: sl.anova(fit.update(". ~ . - g"), fit).tidy(),
        WITH_ERRORS - WRAPPED - {"firth"},
        "likelihood|different penalties",
    ),
    "step": Verb(
        lambda fit: sl.step(fit).steps, (LIKELIHOODS | MIXED) - {"firth", "step"}, "likelihood|plain AIC|already chosen"
    ),
    "hatvalues": Verb(lambda fit: fit.hatvalues(), REGRESSIONS, "that is for lm, glm and glm_nb"),
}


@pytest.fixture(scope="module", params=MODELS)
def named_fit(request):
    fitter, response, _ = MODELS[request.param]
    return request.param, fitter(f"{response} ~ {RIGHT}", DATA)


def has_something(result):
    if isinstance(result, pd.Series | pd.DataFrame):
        return pd.notna(result).to_numpy().any()
    return np.isfinite(result) if isinstance(result, float) else np.size(result) > 0 and result is not None


@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_works_or_says_why_not(named_fit, verb):
    name, fit = named_fit
    call, models, refusal = VERBS[verb]
    if (name, verb) == ("geeglm", "aic"):  # NaN, as for a quasi family
        assert np.isnan(call(fit))
    elif name in models:
        assert has_something(call(fit))
    else:
        with pytest.raises((AttributeError, TypeError, ValueError), match=refusal):
            call(fit)


def test_a_classifiers_three_predictions_agree(named_fit):
    name, fit = named_fit
    means = fit.predict(DATA, type="response")
    pd.testing.assert_frame_equal(pd.DataFrame(fit.fitted()), pd.DataFrame(means))
    if name in CLASSIFIERS:
        probabilities = fit.predict(DATA, type="probs")
        assert list(probabilities) == list(fit.response_spec.classes)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        np.testing.assert_allclose(means, probabilities if means.ndim == 2 else probabilities.iloc[:, 1])
        if name != "svm":  # which calls by its margins, as e1071's does
            assert list(fit.predict(DATA, type="class")) == list(probabilities.idxmax(axis=1))
