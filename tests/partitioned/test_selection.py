"""compare, tune and cv on Dask have the folds, tables and choices that they have in memory."""

import pickle
import warnings

import dask
import numpy as np
import pandas as pd
import pytest

import statlearn as sl

pytestmark = pytest.mark.usefixtures("without_threads")


def assert_same_choice(choose, awkward, spread_out):
    """Gives both choices, with that on Dask first."""
    with warnings.catch_warnings(action="ignore", category=sl.StatlearnWarning):  # the notes repeat them
        spread, held = choose(spread_out(awkward)), choose(awkward)
    pd.testing.assert_frame_equal(spread.table, held.table, rtol=1e-6, atol=1e-9)
    assert (spread.best_params, spread.one_se_params) == (held.best_params, held.one_se_params)
    assert spread.notes == held.notes
    assert str(spread).splitlines()[:2] == str(held).splitlines()[:2]
    return spread, held


@pytest.mark.parametrize(
    "options",
    [
        {"folds": 3, "seed": 4},
        {"folds": sl.holdout(0.3), "repeats": 2, "loss": "rmse"},
        {"folds": "fold", "loss": "mae"},
    ],
)
def test_fits_are_compared_on_the_rows_that_all_can_use(awkward, spread_out, options):
    def choose(data):
        fits = [
            sl.lm("y ~ x + z", data, weights="w"),
            sl.lm("y ~ ns(x, 3) + g", data, weights="2 * w", subset="u < quantile(u, 0.9)"),
            sl.glmnet("y ~ x + u", data, lambda_=0.05, weights="w", offset="x / 9", thresh=1e-13),
        ]
        return sl.compare(fits, test=awkward[::3], **options)

    assert_same_choice(choose, awkward, spread_out)


@pytest.mark.usefixtures("many_ranges")
@pytest.mark.parametrize("options", [{"folds": 2, "repeats": 2}, {"folds": sl.holdout()}])
def test_the_auc_of_tied_and_weighted_rows_chooses_alike(awkward, spread_out, options):
    def choose(data):
        grid = {"v": ["g + k", "poly(x, 3) + z"]}
        return sl.tune(sl.glm, "sold ~ v", data, grid, loss="auc", test=data, family="binomial", weights="w", **options)

    assert_same_choice(choose, awkward, spread_out)


def test_a_fold_of_one_class_has_no_auc(awkward, spread_out):
    data = awkward.assign(fold=awkward["fold"].mask((awkward.index < 90) & (awkward["sold"] == "no"), 3))
    with pytest.warns(sl.StatlearnWarning, match="undefined in 1 of 4 folds"):
        spread, held = (
            sl.cv(sl.glm("sold ~ x", own, "binomial"), "fold", loss="auc") for own in (spread_out(data), data)
        )
    pd.testing.assert_series_equal(spread.by_fold, held.by_fold, rtol=1e-12)


def test_families_are_compared_by_their_densities(awkward, spread_out):
    def choose(data):
        return sl.compare([sl.lm("cost ~ x", data), sl.glm("cost ~ x + z", data, "Gamma", "log")], 2, test=data)

    assert "log_loss" in str(assert_same_choice(choose, awkward, spread_out)[0])


def test_a_back_transform_serves_the_table_and_lazy_predictions(awkward, spread_out):
    def choose(data):
        fits = [sl.lm("cost ~ u", data), sl.lm("log(cost) ~ ns(x, 3) + z", data)]
        return sl.compare(fits, 2, loss="mae", back_transform=np.exp)

    spread, held = assert_same_choice(choose, awkward, spread_out)
    assert spread.best.formula().startswith("log")
    pd.testing.assert_series_equal(spread.predict(spread_out(awkward)).compute(), held.predict(awkward))


def test_the_best_of_a_grid_is_a_fit_to_the_dask_frame(awkward, spread_out, tmp_path):
    unit = 3

    def choose(data):
        return sl.tune(sl.lm, "y ~ poly(x / unit, p) + g", data, {"p": [5, 4, 3, 1]}, folds=3, subset=f"x > 1 / {unit}")

    spread, held = assert_same_choice(choose, awkward, spread_out)
    assert spread.one_se_params == {"p": 3}
    for copy in (spread.best, pickle.loads(pickle.dumps(spread.best)), sl.load(spread.best.save(tmp_path / "best"))):
        pd.testing.assert_series_equal(copy.coef(), held.best.coef())
        assert "chosen from 4" in str(copy.summary())
    pd.testing.assert_frame_equal(spread.best.anova().table, held.best.anova().table)
    assert len(spread.plot().lines) == len(held.plot().lines)


@pytest.mark.parametrize("folds", [2, "fold"])
def test_a_search_is_repeated_in_each_fold(awkward, spread_out, folds):
    def choose(data):
        return sl.tune(sl.lm, "y ~ v", data, {"v": ["u", "k + z"]}, folds=folds, seed=3)

    spread, held = assert_same_choice(choose, awkward, spread_out)
    assert str(spread.nested()) == str(held.nested())
    np.testing.assert_allclose(sl.cv(spread.one_se, 2, loss="mae").by_fold, sl.cv(held.one_se, 2, loss="mae").by_fold)


def test_a_choice_stands_for_its_search_in_a_comparison(awkward, spread_out):
    def choose(data):
        tuned = sl.tune(sl.lm, "y ~ x + v", data, {"v": ["u", "u + z:u", "k"]}, folds=2)
        return sl.compare({"tuned": tuned, "plain": sl.lm("y ~ x", data)}, 2)

    assert_same_choice(choose, awkward, spread_out)


def test_a_fitter_of_ones_own_runs_again_in_each_fold(awkward, spread_out):
    def capped(formula, data, share):
        cap = dask.compute(data["x"].max())[0] * share
        return sl.lm(f"{formula} + pmin(x, {cap})", data)

    assert_same_choice(lambda data: sl.tune(capped, "y ~ u", data, {"share": [0.2, 0.9]}, folds=2), awkward, spread_out)


def test_rows_and_candidates_that_fail_are_told_of_alike(awkward, spread_out):
    data = awkward[::2].copy()
    data.loc[::40, "g"] = [f"only {number}" for number in range(8)]
    data["id"] = [f"row {number % 3 if number % 5 < 2 else number}" for number in range(len(data))]

    def choose(data):
        return sl.tune(sl.lm, "y ~ v", data, {"v": ["x", "g", "id", "absent"]}, folds=2)

    notes = " ".join(assert_same_choice(choose, data, spread_out)[0].notes)
    assert all(words in notes for words in ("could not be fitted", "under half the rows", "could not be scored"))


def test_rows_that_change_after_the_fits_stop_a_comparison(awkward, spread_out):
    rows = awkward.copy()
    fits = two(spread_out(rows))
    rows.loc[400, "y"] += 1
    with pytest.raises(sl.DataError, match="other rows than on an earlier pass"):
        sl.compare(fits, 2)


def two(data, first="y ~ x", second="y ~ u", **options):
    return [sl.lm(first, data), sl.lm(second, data, **options)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: sl.compare(two(data), 2).report("unwritten.html"), "does not hold them"),
        (lambda data: sl.compare(two(data), 2).best.residuals(), "does not hold them"),
        (lambda data: sl.compare([sl.lm("y ~ x", data), sl.lm("y ~ u", data.compute())]), "unlike 'y ~ u'"),
        (lambda data: sl.compare([sl.lm("y ~ x", data), sl.lm("y ~ u", data[data["x"] > 1])]), "different Dask"),
        (lambda data: sl.compare(two(data, "cost ~ x", "log(cost) ~ x")), "back_transform="),
        (lambda data: sl.compare(two(data, weights="1 + (x > 2.9)")), "weight the rows differently"),
        (lambda data: sl.compare([sl.lm("y ~ x", data, subset=f"x {sign} 1") for sign in "<>"]), "no rows in common"),
        (lambda data: sl.compare([sl.lm("y ~ x", data), sl.glm("y > 0 ~ x", data, "binomial")]), "no loss in common"),
        (lambda data: sl.compare(two(data), strata="g"), "put their labels in a column"),
        (lambda data: sl.tune(sl.tree, "y ~ v", data, {"v": ["x", "u"]}), "needs the rows in memory"),
        (lambda data: sl.tune(lambda f, d: sl.lm(f, d.dropna()), "y ~ v", data, {"v": ["x"]}), "that it is given"),
    ],
)
def test_what_cannot_be_compared_says_so(awkward, spread_out, call, message):
    with pytest.raises(ValueError, match=message):
        call(spread_out(awkward))
