from functools import partial

import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_a_chosen_models_summary_says_that_its_p_values_ignore_the_choice(mixed):
    fit = sl.lm("y ~ x + z + w", mixed)
    for chosen in (sl.step(fit), sl.regsubsets("y ~ x + z + w", mixed), sl.compare([fit, fit.update("~ . - w")]).best):
        assert "ignore that choice" in " ".join(repr(chosen.summary()).split())
    assert "ignore" not in repr(fit.summary())


def test_a_model_chosen_for_a_cost_calls_events_at_its_threshold(mixed):
    loss = sl.cost(false_negative=9, false_positive=1)
    for fit in (
        sl.cv_glmnet("event ~ x + z", mixed, "binomial", loss=loss),
        sl.compare([sl.glm(f"event ~ {x}", mixed, "binomial") for x in "xz"], loss=loss).best,
    ):
        assert ((fit.predict(type="class") == "yes") == (fit.predict(type="response") > 0.1)).all()


@pytest.mark.parametrize(("fitter", "degrees"), [(sl.glm, [1]), (sl.gradient_descent, [1, 2])])
def test_a_model_chosen_by_a_cost_calls_events_at_its_threshold(cars, fitter, degrees):
    data = cars.assign(kind=pd.Categorical(np.where(cars.mpg > 25, "frugal", "thirsty"), ["thirsty", "frugal"]))
    loss = sl.cost(false_negative=9, false_positive=1)
    best = sl.tune(fitter, "kind ~ poly(weight, k)", data, {"k": degrees}, family="binomial", loss=loss, folds=3).best
    expected = list(np.where(best.predict(type="response") > 0.1, "frugal", "thirsty"))
    assert list(best.predict(type="class")) == expected
    assert list(sl.as_sklearn(best).fit(data, data.kind).predict(data)) == expected


@pytest.mark.parametrize("fitter", [partial(sl.glm, family="binomial"), sl.naive_bayes], ids=["glm", "naive_bayes"])
def test_a_resample_calls_events_at_the_threshold_of_the_cost_that_chose_the_model(cars, fitter):
    fits = [fitter(f"I(mpg > 25) ~ {right}", cars) for right in ("weight", "weight + year")]
    best = sl.compare(fits, loss=sl.cost(false_negative=9, false_positive=1)).best

    def calls_less_those_at_the_cost(fit):
        return float((fit.confusion().table - fit.confusion(threshold=0.1).table).abs().to_numpy().sum())

    assert not np.asarray(sl.boot(best, calls_less_those_at_the_cost, replicates=5).t).any()


@pytest.mark.parametrize(
    ("result", "columns"),
    [
        (sl.cv, ["estimate", "std_error"]),
        (lambda fit: sl.compare([fit]), ["model", "estimate", "std_error"]),
        (sl.learning_curve, ["rows", "estimate", "std_error"]),
        (lambda fit: sl.boot(fit, replicates=9), ["term", "estimate", "std_error"]),
        (sl.step, ["term", "estimate", "std_error", "statistic", "p_value"]),
    ],
)
def test_every_result_has_a_tidy_table_with_the_shared_names(cars, result, columns):
    assert set(columns) <= set(result(sl.lm("mpg ~ weight", cars)).tidy())
