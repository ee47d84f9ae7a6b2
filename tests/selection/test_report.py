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


@pytest.mark.parametrize("is_tuned", [False, True])
def test_different_values_with_one_name_get_different_names_in_the_code(data, page, is_tuned):
    def fitted(rows):
        if is_tuned:
            return sl.tune(sl.lm, "y ~ poly(x, k)", rows, {"k": [1, 2]}, folds=3).best
        return sl.lm("y ~ x", rows)

    choice = sl.compare({"rows": fitted(data), "other": fitted(data.assign(x=data.noise)), "again": fitted(data)}, 3)
    text = page(choice, nested=False)
    (first, second) = re.search(r"as they were: (\w+), (\w+)\.", text).groups()
    again = rerun(text, **{first: data, second: data.assign(x=data.noise)})["choice"]
    pd.testing.assert_frame_equal(again.table, choice.table)


def test_two_offsets_and_two_lambdas_are_each_asked_for(data, page):
    offsets = {"offset": data.x.to_numpy(), "offset_2": data.noise.to_numpy()}
    inverses = {"back_transform": lambda z: np.exp(z), "back_transform_2": lambda z: z**2}
    fits = {
        "log": sl.lm("log(y) ~ x", data, offset=offsets["offset"]),
        "root": sl.lm("sqrt(y) ~ x", data, offset=offsets["offset_2"]),
    }
    choice = sl.compare(fits, 3, back_transform=dict(zip(fits, inverses.values(), strict=True)))
    text = page(choice, nested=False)
    pd.testing.assert_frame_equal(rerun(text, data=data, **offsets, **inverses)["choice"].table, choice.table)
    assert "The task is to predict y from" in text


def test_a_log_response_is_also_told_as_a_factor(data, page):
    fit = sl.lm("log10(y) ~ x", data)
    assert f"misses y by a factor of {10 ** sl.cv(fit, 3, loss='mae').estimate:.2f}" in page(fit, folds=3)


def test_a_quantile_is_judged_by_the_share_beneath_it_and_not_by_its_miss(data, page):
    fit, folds = sl.rq("y ~ x", data, tau=0.9), data.site.to_numpy() % 3
    beneath = sum(
        (data.y[folds == fold] <= sl.rq("y ~ x", data[folds != fold], tau=0.9).predict(data[folds == fold])).sum()
        for fold in range(3)
    )
    text = page(fit, folds=folds)
    assert f"{beneath / 150:.1%} were" in text and "misses y" not in text and "it is exact" not in text


def test_weights_are_told_of_and_rows_without_weight_are_not_counted(data, page):
    text = page(sl.lm("y ~ x", data.assign(w=data.w.mask(data.index < 50, 0)), weights="w"), folds=3)
    assert "from 100 rows" in text and "by their weights" in text
    assert "by their weights" not in page(sl.lm("y ~ x", data), folds=3)


def test_rows_that_could_not_be_scored_are_told_of_once(data, page):
    rows = data.assign(kind=["rare", *["a", "b"] * 74, "a"])
    assert page(sl.lm("y ~ x + kind", rows), folds=3).count("could not be scored") == 1


def test_the_details_give_the_summary_as_tables(data, page):
    fit = sl.lm("y ~ x + band", data)
    details = page(fit, folds=3).split("The model in full")[1].split("</details>")[0]
    estimate = re.search(r">x</th><td[^>]*>(.*?)</td>", details)[1]
    assert float(estimate) == pytest.approx(fit.coef()["x"], rel=1e-3)
    assert "<pre>" not in details and "<div>---</div>" not in details and "<b>" not in details


def test_a_tree_keeps_its_indents_in_the_details(data, page):
    assert ">\N{NO-BREAK SPACE}\N{NO-BREAK SPACE}2) x" in page(sl.tree("y ~ x", data, max_leaves=3), folds=3)


def test_the_kind_of_standard_errors_is_a_detail_and_no_caution(data, page):
    data = data.assign(lever=data.x + data.noise)
    fit = sl.feols("y ~ 1 | site | x ~ lever", data)
    text = page(fit, folds=3)
    shown, folded = text.split("<details>", 1)
    assert "Standard errors:" not in shown and "Standard errors:" in folded
    pd.testing.assert_series_equal(rerun(text, data=data)["fit"].coef(), fit.coef())


@pytest.mark.parametrize(("response", "weights"), [("cbind(won, lost)", None), ("I(won / tried)", "tried")])
def test_counted_trials_are_successes_and_failures(data, page, response, weights):
    rows = data.assign(won=data.visits, lost=data.w, tried=data.visits + data.w)
    text = page(sl.glm(f"{response} ~ x", rows, "binomial", weights=weights), folds=3)
    successes = re.search(r">is success</th><td[^>]*>(\d+)</td><td[^>]*>(\d+)</td>", text).groups()
    assert sum(map(int, successes)) == rows.won.sum()
    assert "trials that are “success”" in text and not re.search("“[01]”|called [01]|0, 1", text)


def test_rows_of_zero_and_one_keep_those_names(data, page):
    text = page(sl.glm("high ~ x", data.assign(high=(data.y > 3) * 1), "binomial"), folds=3)
    assert "rows that are “1”" in text and "called 0" in text
