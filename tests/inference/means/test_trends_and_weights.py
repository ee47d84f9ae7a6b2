import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import statlearn as sl

MODELS = {
    "lm": lambda data: sl.lm("y ~ g * x + flag", data),
    "glm": lambda data: sl.glm("event ~ g * x + flag", data, "binomial"),
    "gam": lambda data: sl.gam("y ~ g * x + flag + s(z, k = 4)", data),
    "lmer": lambda data: sl.lmer("y + batch ~ g * x + flag + (1 | batch)", data),
    "polr": lambda data: sl.polr("grade ~ g * x + flag", data),
    "coxph": lambda data: sl.coxph('Surv(z, event == "yes") ~ g * x + flag', data),
    "survreg": lambda data: sl.survreg('Surv(z, event == "yes") ~ g * x + flag', data),
}


@pytest.mark.parametrize("name", MODELS)
def test_trends_and_joint_tests_are_those_of_the_coefficients_even_when_loaded(mixed, name, tmp_path):
    fit = MODELS[name](mixed)
    tidy = fit.tidy().set_index("term")
    for model in (fit, sl.load(fit.save(tmp_path / "m"))):
        differences = model.emtrends("g", "x").contrast("trt.vs.ctrl").table["estimate"]
        np.testing.assert_allclose(differences, tidy["estimate"][["gb:x", "gc:x"]])
        tests = model.joint_tests().tidy().set_index("term")
        assert tests["statistic"]["flag"] == pytest.approx(tidy["statistic"]["flagTRUE"] ** 2, rel=0.02)
        assert tests["df"]["g:x"] == 2


def test_joint_tests_of_classes_test_each_term_in_all_of_them(mixed):
    assert sl.multinom("grade ~ g + x", mixed).joint_tests().table["df1"].tolist() == [4, 2]


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_joint_tests_do_not_depend_on_a_columns_units(mixed, unit):
    tables = [sl.lm("y ~ g * x * z", mixed.assign(x=mixed.x * own)).joint_tests().table for own in (1, unit)]
    pd.testing.assert_frame_equal(*tables)


def test_cell_weights_give_the_raw_means(mixed):
    found = sl.lm("y ~ g * flag + event", mixed).emmeans("g", weights="cells")
    np.testing.assert_allclose(found.table["emmean"], mixed.groupby("g").y.mean())
    assert "by each cell's count" in repr(found)


def test_proportional_weights_give_the_average_predicted_probability(mixed):
    fit = sl.polr("grade ~ g + flag", mixed)
    found = fit.emmeans("grade", at={"g": "b"}, mode="prob", weights=mixed.flag.value_counts().sort_index())
    np.testing.assert_allclose(found.table["prob"], fit.predict(mixed.assign(g="b"), type="probs").mean())
    by_g = fit.emmeans("~ grade | g", mode="prob", weights="proportional").table
    np.testing.assert_allclose(by_g["prob"][by_g.g == "b"], found.table["prob"])


def test_an_offset_takes_the_place_of_the_models_own_however_that_was_given(mixed):
    inside = sl.glm("visits ~ g + offset(log(z))", mixed, "poisson")
    outside = sl.glm("visits ~ g", mixed, "poisson", offset="log(z)")
    rates = mixed.groupby("g").visits.sum() / mixed.groupby("g").z.sum()
    for fit in (inside, outside):
        np.testing.assert_allclose(fit.emmeans("g", offset=np.log(100), type="response").table["rate"], 100 * rates)


def test_means_that_average_over_an_interaction_say_so(mixed):
    fit = sl.lm("y ~ g * flag + x", mixed)
    assert "interaction with flag" in repr(fit.emmeans("g").pairs())
    assert "interaction" not in repr(fit.emmeans("~ g | flag")) + repr(fit.emmeans("x"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: fit.emtrends("flag", "g"), "g acts as a factor"),
        (lambda fit: fit.emtrends("g", "x", delta_var=0), "other than zero"),
        (lambda fit: fit.emmeans("g", weights=[1, 2, 3]), "averages over 2 cells"),
        (lambda fit: fit.emmeans("g", weights=[1, -1]), "not negative"),
        (lambda fit: fit.emmeans("g", weights="cell"), "cells"),
        (lambda fit: fit.emmeans("g", at={"g": ["a", "a"]}, weights="cells"), "repeats a value of g"),
        (lambda fit: fit.emmeans("g", offset="x"), "one finite number"),
    ],
)
def test_bad_options_are_refused(mixed, call, words):
    with pytest.raises(ValueError, match=words):
        call(sl.lm("y ~ g * x + flag", mixed))


@pytest.mark.parametrize(
    "damage",
    [
        lambda grid: grid["nested"][0].update(parents=[]),
        lambda grid: grid["nested"][0].update(name="x"),
        lambda grid: grid["nested"][0].update(parents=["other"]),
        lambda grid: grid["predictors"]["x"].update(name="g"),
    ],
)
def test_a_damaged_reference_grid_is_refused_as_it_loads(mixed, damage, tmp_path):
    path = sl.lm("y ~ g / flag + x", mixed).save(tmp_path / "whole")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "broken", "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith(".json"):
                document = json.loads(content)
                damage(document["training"]["grid"])
                content = json.dumps(document)
            target.writestr(name, content)
    with pytest.raises(sl.ModelFileError, match="is damaged"):
        sl.load(tmp_path / "broken")


@pytest.mark.parametrize("origin", [0, 1e6])
def test_slopes_that_the_model_makes_equal_have_no_test(mixed, origin):
    pairs = sl.lm("y ~ g * flag + x", mixed.assign(x=mixed.x + origin)).emtrends("g", "x").pairs().table
    assert (pairs[["estimate", "SE"]] == 0).all(axis=None)
    assert pairs["p.value"].isna().all()


def test_the_logarithm_of_a_small_number_has_its_joint_test(mixed):
    fit = sl.lm("y ~ g + log(z)", mixed.assign(z=mixed.z / 10))
    np.testing.assert_allclose(fit.joint_tests().table["F.ratio"], fit.anova(type=2).tidy()["statistic"].dropna())
