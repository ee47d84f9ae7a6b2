import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close

import statlearn as sl
from tests.models.learners.fitters import forest


def test_a_value_on_a_threshold_goes_as_the_printed_rule_says():
    fit = sl.tree("y ~ x", {"x": [1] * 10 + [3] * 10, "y": [5] * 10 + [9] * 10})
    assert fit.rules()["rule"].iloc[0] == "x <= 2"
    assert fit.predict({"x": [2]}).item() == 5


def test_a_trees_rules_select_exactly_the_rows_of_each_leaf(mixed):
    data = mixed.assign(far=mixed.z + 1e9, tiny=mixed.x * 1e-9)
    fit = sl.tree("y ~ tiny + far", data, max_leaves=6)
    assert fit.leaves == len(fit.rules()) == 6
    for rule, n, prediction in fit.rules().itertuples(index=False):
        rows = data.query(rule)
        assert len(rows) == n
        close([rows.y.mean(), *fit.predict(rows)], prediction)


def test_a_tree_splits_any_one_level_off_and_keeps_an_ordered_factors_order(mixed):
    def rules(formula):
        return list(sl.tree(formula, mixed, max_depth=1).rules()["rule"])

    assert rules("I(g == 'a') ~ x + g") == ["g = a", "g != a"]
    assert rules("I(event == 'no') ~ g + event") == ["event = no", "event = yes"]
    assert rules("I(grade == 'low') ~ grade") == ["grade = low", "grade != low"]
    assert "grade = mid" not in rules("I(grade == 'mid') ~ grade")


def test_pruning_harder_leaves_fewer_leaves_and_tune_prefers_fewer(cars):
    leaves = [sl.tree("mpg ~ .", cars, cp=cp).leaves for cp in (0, 0.01, 0.1, 1)]
    assert leaves[0] > leaves[1] > leaves[2] > leaves[3] == 1
    assert list(sl.tree("mpg ~ .", cars, cp=1).rules()["rule"]) == ["all rows"]
    sweep = sl.tune(sl.tree, "mpg ~ .", cars, grid={"max_depth": [12, 4, 1]}, folds=5)
    assert sweep.one_se_params == {"max_depth": 4}


def test_plots_keep_labels_as_text_and_fit_a_large_tree(cars, axes):
    data = cars.rename(columns={"weight": r"$\oops$"})
    for cp in (0, 1):
        ax = axes()
        assert sl.tree("mpg ~ .", data, cp=cp).plot(ax) is ax
        assert ("the top 4 levels" in ax.get_title("left")) == (cp == 0)
    assert len(forest("mpg ~ .", data).plot(axes(), top=5).patches) == 5


def test_a_drawn_threshold_is_short_and_parts_the_training_rows_as_the_exact_one_does(cars):
    from matplotlib.figure import Figure

    fit = sl.tree("mpg ~ log(horsepower)", cars, max_depth=1)
    drawn = next(text.get_text() for text in fit.plot(Figure().add_subplot()).texts if "<=" in text.get_text())
    cut = drawn.split()[-1]
    assert len(cut) == 4 < len(fit.rules()["rule"].iloc[0].split()[-1])
    assert (np.log(cars.horsepower) <= float(cut)).sum() == fit.rules()["n"].iloc[0]


def test_a_split_on_a_date_is_told_as_a_date():
    data = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40, freq="2D"), "y": np.repeat([2.0, 5.0], 20)})
    assert list(sl.tree("y ~ day", data).rules()["rule"]) == ["day <= 2024-02-09", "day > 2024-02-09"]


def test_a_threshold_is_the_decimal_midpoint_of_its_nodes_own_neighbours():
    # The 0.5 lies between them, but in the other branch.
    data = {"g": ["a"] * 20 + ["b"] * 10, "x": [0.1] * 10 + [0.7] * 10 + [0.5] * 10, "y": np.repeat([0, 2, 50], 10)}
    fit = sl.tree("y ~ g + x", data, cp=0)
    assert list(fit.rules()["rule"]) == ["g = a & x <= 0.4", "g = a & x > 0.4", "g = b"]
    assert fit.predict({"g": ["a"], "x": [0.4]}).item() == 0


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [
        (1e-300, 3e-300, "2e-300"),
        (1e15, 1e15 + 1, "1000000000000000.5"),
        (1, np.nextafter(1, 2), "1"),
        (-1e308, 1e308, "0"),
    ],
)
def test_any_two_distinct_numbers_can_be_parted(low, high, shown):
    fit = sl.tree("y ~ x", {"x": np.repeat([low, high], 10), "y": np.repeat([5, 9], 10)})
    assert fit.score() == 0
    assert f"x <= {shown} *" in repr(fit)


def test_times_less_than_a_second_apart_get_a_threshold_between_them():
    times = pd.to_datetime(["2024-01-01 10:00:00.25", "2024-01-01 10:00:00.75"]).repeat(10)
    rule = sl.tree("y ~ time", pd.DataFrame({"time": times, "y": np.repeat([5, 9], 10)})).rules()["rule"].iloc[0]
    assert rule == "time <= 2024-01-01 10:00:00.500000"


def test_equally_good_splits_go_to_the_first_column_unless_a_seed_chooses(iris):
    def first_split(formula, **seed):
        return sl.tree(formula, iris, max_depth=1, **seed).rules()["rule"].iloc[0].split()[0]

    assert first_split("Species ~ Petal.Width + Petal.Length") == "Petal.Width"
    assert first_split("Species ~ Petal.Length + Petal.Width") == "Petal.Length"
    assert {first_split("Species ~ .", seed=seed) for seed in range(12)} == {"Petal.Length", "Petal.Width"}


def shops(levels, rows):
    rng = np.random.default_rng(0)
    code = rng.integers(levels, size=rows)
    return pd.DataFrame({"shop": [f"s{c:03d}" for c in code], "y": 10 * (code % 2) + rng.normal(size=rows)})


def test_two_hundred_levels_part_into_two_leaves_whose_rules_name_every_level():
    fit = sl.tree("y ~ shop", shops(200, 4000))
    rules = fit.rules().sort_values("prediction")["rule"]
    assert list(rules) == ["shop in {" + ", ".join(f"s{c:03d}" for c in range(odd, 200, 2)) + "}" for odd in (0, 1)]
    assert "s022 and 88 more}" in repr(fit)
    assert "rules() names every level" in repr(fit)


@pytest.mark.parametrize("fitter", [sl.tree, forest])
def test_a_thousand_levels_need_no_dummy_matrix(fitter):
    data = shops(1000, 20_000)
    fitter("y ~ shop", shops(5, 100)).predict()  # loads the compiled loops
    tracemalloc.start()
    try:
        assert fitter("y ~ shop", data).score(data) < 1.1
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000 * 1000 * 8 / 10


def test_each_node_sorts_the_levels_by_its_own_rows():
    data = pd.DataFrame(itertools.product([0, 1], "abcd", range(10)), columns=["x", "g", "copy"])
    data["y"] = 20 * data.x + 5 * np.where(data.x == 0, data.g.isin(["a", "c"]), data.g.isin(["a", "b"]))
    assert list(sl.tree("y ~ x + g", data).rules()["rule"]) == [
        "x <= 0.5 & g in {a, c}",
        "x <= 0.5 & g in {b, d}",
        "x > 0.5 & g in {a, b}",
        "x > 0.5 & g in {c, d}",
    ]


def test_a_level_that_a_node_never_saw_goes_with_most_of_its_rows():
    data = {
        "x": np.repeat([0, 1], 30),
        "g": list("a" * 20 + "b" * 10 + "abc" * 10),
        "y": [1] * 20 + [3] * 10 + [50] * 30,
    }
    fit = sl.tree("y ~ x + g", data, cp=0)
    assert fit.predict({"x": [0], "g": ["c"]}).item() == 1
    assert list(fit.rules()["rule"]) == ["x <= 0.5 & g = b", "x <= 0.5 & g != b", "x > 0.5"]


def test_cross_validation_shows_that_the_levels_of_noise_predict_nothing():
    data = shops(100, 1000).assign(y=np.random.default_rng(1).normal(size=1000))
    fit = sl.tree("y ~ shop", data, max_depth=3)
    assert fit.score() < 0.95 * data.y.var() < data.y.var() < sl.cv(fit).estimate


def test_an_interaction_splits_on_its_columns_and_a_factor_on_its_levels(mixed):
    fit = sl.tree("y ~ g * x", mixed.assign(y=5.0 * (mixed.g == "c") * (mixed.x > 0.5)), max_depth=1)
    assert fit.features == ["g", "x", "ga:x", "gb:x", "gc:x"]
    assert fit.score() == 0


def test_the_estimator_is_the_tree_before_pruning(cars):
    fit = sl.tree("mpg ~ weight + year", cars)
    assert len(np.unique(fit.estimator.predict(cars[fit.features]))) > fit.leaves
    with pytest.raises(ValueError, match="one column for each"):
        fit.estimator.predict(cars)


def test_a_split_on_a_time_is_told_in_its_own_zone():
    times = pd.date_range("2024-01-01", periods=40, freq="2h", tz="America/New_York")
    fit = sl.tree("y ~ time", pd.DataFrame({"time": times, "y": np.repeat([2.0, 5.0], 20)}))
    assert fit.rules()["rule"].iloc[0] == "time <= 2024-01-02 15:00:00-05:00"


def test_a_drawn_set_names_whole_levels_and_counts_the_rest(axes):
    ax = sl.tree("y ~ shop", shops(20, 400)).plot(axes())
    assert "shop\nin {s000, s002,\ns004 and 7 more}" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("fitter", [sl.tree, forest])
def test_an_ordered_factor_of_many_levels_splits_as_its_ranks_do(fitter):
    rank = np.arange(1500) % 150
    data = pd.DataFrame({"rank": rank, "grade": pd.Categorical(rank, ordered=True), "y": np.sin(rank / 20)})
    close(fitter("y ~ grade", data).predict(data), fitter("y ~ rank", data).predict(data))
