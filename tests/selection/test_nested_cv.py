import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def coin_flips(seed, columns=1000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(100, columns))).add_prefix("x").assign(y=rng.integers(2, size=100))


def wrong_side(y, predicted):
    return (predicted > 0.5) != y


def by_subsets(data):
    return sl.cv(sl.regsubsets("y ~ .", data, method="forward", nvmax=3), 4, loss=wrong_side)


def by_lasso(data):
    return sl.cv(sl.cv_glmnet("y ~ .", data, "binomial", folds=3, nlambda=6, loss="zero_one"), 3, loss="zero_one")


def by_tuning(data):
    search = sl.tune(
        sl.lm,
        "y ~ v",
        data.iloc[:, -26:],
        {"v": list(data.columns[-26:-1])},
        folds=3,
        loss=sl.lower_is_better(wrong_side),
    )
    return search.nested()


def by_steps(data):
    return sl.cv(sl.step(sl.lm("y ~ .", data.iloc[:, -31:])), 3, loss=wrong_side)


@pytest.mark.parametrize("search", [by_subsets, by_lasso, by_tuning, by_steps])
def test_a_model_selected_from_pure_noise_is_no_better_than_a_coin(search):
    errors = pd.Series([search(coin_flips(seed)).estimate for seed in range(12)])
    assert abs(errors.mean() - 0.5) < 3 * errors.sem()


def test_the_noise_test_would_catch_a_leak():
    def leaky(data):
        chosen = sl.regsubsets("y ~ .", data, method="forward", nvmax=3).coef().index[1:]
        return sl.cv(sl.lm("y ~ " + " + ".join(chosen), data), 4, loss=wrong_side)

    errors = pd.Series([leaky(coin_flips(seed)).estimate for seed in range(6)])
    assert errors.mean() < 0.5 - 3 * errors.sem()


def test_nested_repeats_the_whole_search_in_each_fold(mixed):
    def search(data):
        return sl.tune(sl.lm, "y ~ x + ns(z, k)", data, {"k": [1, 3, 6]}, folds=4)

    labels, sweep = np.arange(120) % 3, search(mixed)
    by_hand = [search(mixed[labels != fold]).best.score(mixed[labels == fold]) for fold in range(3)]
    for result in (sweep.nested(labels), sl.cv(sweep, labels), sl.cv(sweep.best, labels)):
        np.testing.assert_allclose(result.by_fold, by_hand)


def test_outer_folds_keep_to_the_searchs_time_and_groups(mixed):
    ahead = sl.tune(sl.lm, "y ~ poly(x, k)", mixed, {"k": [1, 2]}, folds=sl.forward(2, "z"))
    for result in (
        sl.cv(ahead),
        sl.cv(ahead.best),
        ahead.nested(3),
        sl.cv(sl.cv_glmnet("y ~ x + z", mixed, folds=sl.forward(2, "z")), 2),
    ):
        assert "forward in time" in repr(result)
    family = np.arange(120) // 4
    assert sl.cv(sl.cv_glmnet("y ~ x + z", mixed, groups=family, folds=3), 3).folds.groupby(family).nunique().max() == 1


@pytest.mark.parametrize(
    "scheme", [{"groups": "year"}, {"folds": sl.forward(3, "displacement")}], ids=["groups", "time"]
)
def test_outer_folds_keep_to_the_groups_and_times_of_any_candidates_search(cars, scheme):
    plain = sl.lm("mpg ~ weight", cars)
    tuned = sl.tune(sl.lm, "mpg ~ poly(weight, k)", cars, {"k": [1, 2]}, **({"folds": 3} | scheme)).best
    searched = sl.regsubsets("mpg ~ weight + acceleration", cars, criterion="cv", **({"folds": 3} | scheme))
    expected = sl.cv(plain, **({"folds": 3} | scheme))
    for fit in (tuned, searched):
        assert sl.compare([plain, fit], folds=3).table["cv"].iloc[0] == pytest.approx(expected.estimate)
    assert repr(expected).splitlines()[-1].partition("; ")[2] in sl.learning_curve(tuned, [1.0], folds=3).heading[-1]


def test_a_search_with_a_fold_for_each_group_can_be_nested(cars):
    def search(data, folds):
        return sl.tune(sl.lm, "mpg ~ poly(weight, k)", data, {"k": [1, 2, 5]}, folds=folds, groups="origin")

    by_hand = [search(cars[cars.origin != one], 2).best.score(cars[cars.origin == one]) for one in (1, 2, 3)]
    np.testing.assert_allclose(sorted(search(cars, 3).nested().by_fold), sorted(by_hand))


def test_a_search_on_two_given_folds_needs_other_folds_around_it(cars):
    search = sl.tune(sl.lm, "mpg ~ poly(weight, k)", cars, {"k": [1, 2]}, folds=np.arange(392) % 2)
    with pytest.raises(sl.DataError, match="validate it on other folds"):
        search.nested()
    assert len(search.nested(3).by_fold) == 3
