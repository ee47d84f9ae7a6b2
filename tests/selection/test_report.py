import html
import re

import numpy as np
import pandas as pd
import pytest

import statlearn as sl

ODD = "a'\"</pre><b>$x$\\"


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(150, 2)), columns=["x", "noise"])
    rows["y"] = np.exp(1 + rows.x / 2 + rng.normal(size=150) / 4)
    rows["w"], rows["site"] = rng.integers(1, 4, 150), np.arange(150) % 15
    rows["time"], rows["dead"] = rng.exponential(np.exp(-rows.x)), rng.random(150) < 0.8
    rows["band"] = pd.cut(rows.x + rng.normal(size=150), [-9, -1, 1, 9], labels=["low", ODD, "high"])
    rows["visits"] = rng.poisson(rows.w * np.exp(rows.x / 2))
    return rows


@pytest.fixture
def page(tmp_path):
    return lambda subject, **options: subject.report(tmp_path / "page.html", **options).read_text("utf-8")


def rerun(page, **names):
    exec(html.unescape(re.search(r"<code>(.*?)</code>", page, re.DOTALL)[1]), names)
    return names


def baseline_score(page):
    return float(re.search(r"Baseline<small>.*?<td>(.*?)</td>", page)[1])


def test_the_lead_gives_the_held_out_miss_beside_that_of_the_mean(data, page):
    fit = sl.lm("y ~ x", data, weights="w")
    text, null = page(fit), fit.update(". ~ 1")
    assert f"misses y by {sl.cv(fit, loss='mae').estimate:.3f}" in text
    assert f"the average misses by {sl.cv(null, loss='mae').estimate:.3f}" in text
    assert "150 rows" in text and "to be chance" not in text


@pytest.mark.parametrize(
    ("fitter", "formula", "options"),
    [
        (sl.glm, "visits ~ x + offset(log(w))", {"family": "poisson"}),
        (sl.glm, "y > 3 ~ x", {"family": "binomial"}),
        (sl.multinom, "band ~ x", {}),
        (sl.coxph, "Surv(time, dead) ~ x", {}),
    ],
)
def test_the_baseline_scores_as_the_model_without_predictors(data, page, fitter, formula, options):
    fit = fitter(formula, data, **options)
    text = page(fit, folds=3)
    assert baseline_score(text) == pytest.approx(sl.cv(fit.update(". ~ . - x"), 3).estimate, rel=5e-3)
    assert rerun(text, data=data)["validation"].estimate == sl.cv(fit, 3).estimate
    assert "<b>" not in text and "cannot be drawn" not in text


def test_a_useless_model_is_not_recommended(data, page):
    text = page(sl.compare([sl.lm("y ~ noise", data), sl.lm("y ~ poly(noise, 4)", data)], 3))
    assert "a baseline that knows nothing" in text and "Use “" not in text


def test_the_code_repeats_a_comparison_whatever_its_names(data, page):
    tuned = sl.tune(sl.lm, "y ~ poly(x, k) + band", data, {"k": range(1, 3)}, folds=3)
    fits = {ODD: tuned, "log": sl.lm("log(y) ~ x", data), "trees": sl.random_forest("y ~ x", data, ntree=5)}
    choice = sl.compare(fits, 3, groups="site", seed=4, loss="mae", back_transform={"log": np.exp})
    text = page(choice)
    pd.testing.assert_frame_equal(rerun(text, data=data)["choice"].table, choice.table)
    assert "<b>" not in text and "diff_se" not in text


def test_values_for_each_row_are_asked_for_and_not_written_out(data, page):
    weights = data.w.to_numpy()
    choice = sl.tune(sl.lm, "y ~ poly(x, k)", data, {"k": [1, 2]}, folds=data.site.to_numpy() % 3, weights=weights)
    text = page(choice)
    again = rerun(text, data=data, weights=weights, folds=data.site.to_numpy() % 3)["choice"]
    pd.testing.assert_frame_equal(again.table, choice.table)
    assert "as they were: data, folds, weights." in text
    assert f"{choice.nested().estimate:.4f}"[:-2] in text.split("Repeating the whole choice")[1]


def test_only_a_model_with_p_values_is_warned_about_them(data, page):
    rows = data.assign(x=data.x.mask(data.index < 4))
    poor = sl.lm("y ~ noise", rows)
    forest = page(sl.compare([poor, sl.random_forest("y ~ x", rows, ntree=10)], 3))
    assert "p-values" not in forest and "Dropped 4 of 150 rows" in forest and "nested=True" in forest
    assert forest.count("one term is shuffled. Lines reach one standard error.</figcaption>") == 1
    assert "p-values" in page(sl.compare([poor, sl.lm("y ~ x", rows)], 3))
