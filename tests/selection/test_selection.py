import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.r import set_seed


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


def test_the_table_pairs_each_candidate_with_the_best(mixed):
    fits = {"small": sl.lm("y ~ z", mixed), "right": sl.lm("y ~ x + z + g", mixed)}
    table = sl.compare(fits, 6).table
    gaps = sl.cv(fits["small"], 6).by_fold - sl.cv(fits["right"], 6).by_fold
    assert list(table.loc["small", ["diff", "diff_se", "wins"]]) == pytest.approx(
        [gaps.mean(), gaps.sem(), (gaps < 0).mean()]
    )
    assert table.loc["right", "train"] == pytest.approx(fits["right"].score())


def test_test_data_is_scored_and_takes_no_part_in_the_choice(mixed):
    train, test = mixed.head(80), mixed.tail(40).assign(y=0.0)
    blind, shown = (
        sl.tune(sl.glmnet, "y ~ x + z", train, {"lambda_": [0.01, 0.3, 5]}, test=given) for given in (None, test)
    )
    pd.testing.assert_frame_equal(shown.table.drop(columns="test"), blind.table)
    assert shown.best_params == blind.best_params != {"lambda_": shown.table["test"].idxmin()}
    assert shown.table["test"].iloc[0] == pytest.approx(sl.glmnet("y ~ x + z", train, lambda_=0.01).score(test))


def test_one_se_is_the_simplest_whatever_the_grids_order(cars):
    assert sl.tune(sl.lm, "mpg ~ ns(horsepower, k)", cars, {"k": [6, 4, 1, 2]}).one_se_params == {"k": 2}


def test_a_grid_may_mix_formula_names_and_arguments(mixed):
    sweep = sl.tune(sl.glm, "event ~ poly(x, k)", mixed, {"k": [1, 2], "link": ["logit", "probit"]}, family="binomial")
    direct = sl.cv(sl.glm("event ~ poly(x, 2)", mixed, "binomial", "probit"))
    assert sweep.table.loc[(2, "probit"), "cv"] == pytest.approx(direct.estimate)


def test_responses_on_different_scales_need_a_way_back(cars):
    fits = [sl.lm("mpg ~ weight", cars), sl.lm("log(mpg) ~ weight", cars)]
    with pytest.raises(sl.DataError, match="different scales"):
        sl.compare(fits)
    with pytest.raises(sl.DataError, match="different scales"):
        sl.compare(fits, back_transform=np.square)
    by_hand = ((cars.mpg - np.exp(sl.cv(fits[1]).predictions)) ** 2).mean()
    assert sl.compare(fits, back_transform={"log(mpg)": np.exp}).table["cv"].iloc[1] == pytest.approx(by_hand)


def test_fits_to_different_frames_are_matched_by_index(mixed):
    part = mixed.iloc[:20:-1]
    result = sl.compare({"all": sl.lm("y ~ x", mixed), "part": sl.lm("y ~ x", part)})
    assert result.table.loc["all", "cv"] == pytest.approx(result.table.loc["part", "cv"])


def test_a_chosen_models_summary_says_that_its_p_values_ignore_the_choice(mixed):
    fit = sl.lm("y ~ x + z + w", mixed)
    for chosen in (sl.step(fit), sl.regsubsets("y ~ x + z + w", mixed), sl.compare([fit, fit.update("~ . - w")]).best):
        assert "ignore that choice" in " ".join(repr(chosen.summary()).split())
    assert "ignore" not in repr(fit.summary())


@pytest.mark.parametrize("family", ["gaussian", "poisson", "Gamma"])
def test_steps_aic_is_that_of_refitting(mixed, family):
    start = sl.glm("I(visits + 1) ~ flag + w", mixed, family, "log", weights="w")
    found = sl.step(start, "~ (x + z + g)^2 + flag + w")
    assert list(found.steps["AIC"].iloc[[0, -1]]) == pytest.approx([start.aic(), found.aic()])
    assert len(found.steps) > 2


def test_step_keeps_to_one_set_of_rows(r_data):
    found = sl.step(sl.lm("Temp ~ Wind + Solar.R + Day + Month", r_data("airquality")), k=25)
    assert "Solar.R" not in found.formula()
    assert found.nobs() == 146


@pytest.mark.parametrize("seed", range(3))
def test_branch_and_bound_finds_what_trying_everything_finds(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 14)) @ (np.eye(14) + 0.6 * rng.normal(size=(14, 14)))
    centred = values - values.mean(axis=0)
    least = [
        min(
            np.linalg.lstsq(centred[:, list(mix)], centred[:, -1])[1][0]
            for mix in itertools.combinations(range(13), size)
        )
        for size in (1, 2, 3, 4, 11, 13)
    ]
    table = sl.regsubsets("v13 ~ .", pd.DataFrame(values).add_prefix("v"), nvmax=13).table
    np.testing.assert_allclose(table.loc[[1, 2, 3, 4, 11, 13], "rss"], least)


def test_subsets_by_cv_repeat_the_search_in_each_fold(mixed):
    labels, formula = np.arange(120) % 3, "y ~ x + z + w + flag"
    fit = sl.regsubsets(formula, mixed, criterion="cv", folds=labels)
    held = pd.concat([sl.regsubsets(formula, mixed[labels != k]).predict(mixed[labels == k], size=3) for k in range(3)])
    assert fit.table.loc[3, "cv"] == pytest.approx(((mixed.y - held) ** 2).mean())


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_batched_resamples_equal_solving_each(mixed, family):
    fit = sl.glm("I(y > 0) ~ poly(x, 2) + g", mixed, family, weights="w")
    pd.testing.assert_frame_equal(
        sl.boot(fit, replicates=30).t, sl.boot(fit, lambda one: one.coef(), replicates=30).t, atol=1e-6
    )


def test_resampling_groups_allows_for_copied_rows(mixed):
    copied = mixed.iloc[np.repeat(np.arange(120), 4)].assign(person=np.repeat(np.arange(120), 4))
    grouped = sl.boot(sl.lm("y ~ x", copied), replicates=50, groups="person")
    pd.testing.assert_frame_equal(grouped.t, sl.boot(sl.lm("y ~ x", mixed), replicates=50).t)


def test_a_resample_without_the_reference_level_has_no_contrast(mixed):
    data = mixed.assign(g=["A", "A", *mixed.g[2:]])
    with pytest.warns(sl.StatlearnWarning, match="have no value for"):
        draws = sl.boot(sl.lm("y ~ x + g", data.assign(g=data.g.replace("a", "b"))), replicates=60).t
    assert draws["gb"].isna().any() and draws["x"].notna().all()


def test_a_learning_curve_ends_at_the_cross_validated_loss(mixed, axes):
    fit = sl.lm("y ~ x + z", mixed)
    curve = sl.learning_curve(fit, [0.1, 1])
    assert curve.table["cv"].iloc[-1] == pytest.approx(sl.cv(fit).estimate)
    assert curve.table["train"].iloc[0] < curve.table["cv"].iloc[0]
    np.testing.assert_array_equal(curve.plot(axes()).lines[0].get_xdata(), [11, 108])


def test_the_plot_stays_readable_when_a_degree_explodes(cars, axes):
    sweep = sl.tune(sl.lm, "mpg ~ poly(horsepower, k)", cars, {"k": range(1, 21)})
    low, high = sweep.plot(axes()).get_ylim()
    assert sweep.table["cv"].max() > 1000
    assert low < sweep.table["train"].min() < sweep.table["cv"][1] < high < 40


def test_a_statistic_that_refits_sees_the_resample(cars):
    fit = sl.lm("mpg ~ weight + year", cars)
    refitted = sl.boot(fit, lambda one: one.update("~ . - year").coef(), replicates=10)
    pd.testing.assert_frame_equal(refitted.t, sl.boot(fit.update("~ . - year"), replicates=10).t)


def test_a_penalised_bootstrap_keeps_its_columns(cars):
    formula = "mpg ~ scale(weight) + poly(year, 2)"
    ours = sl.boot(sl.glmnet(formula, cars, lambda_=0, thresh=1e-14), replicates=10)
    pd.testing.assert_frame_equal(ours.t, sl.boot(sl.lm(formula, cars), replicates=10).t)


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


def test_a_model_chosen_for_a_cost_calls_events_at_its_threshold(mixed):
    loss = sl.cost(false_negative=9, false_positive=1)
    for fit in (
        sl.cv_glmnet("event ~ x + z", mixed, "binomial", loss=loss),
        sl.compare([sl.glm(f"event ~ {x}", mixed, "binomial") for x in "xz"], loss=loss).best,
    ):
        assert ((fit.predict(type="class") == "yes") == (fit.predict(type="response") > 0.1)).all()


def test_training_and_test_losses_come_from_the_common_rows(cars):
    table = sl.compare(
        {"part": sl.lm("mpg ~ weight", cars[:300]), "all": sl.lm("mpg ~ weight", cars)}, test=cars[300:]
    ).table
    np.testing.assert_allclose(table.loc["part", ["train", "test"]], table.loc["all", ["train", "test"]])


def test_step_takes_only_terms_from_its_scope(cars):
    assert sl.step(sl.lm("mpg ~ 1", cars), "~ weight + offset(year)").formula() == "mpg ~ weight"
    assert (
        sl.step(sl.lm("mpg ~ 0 + weight", cars), "~ . + factor(origin)").formula()
        == "mpg ~ weight + factor(origin) - 1"
    )


def test_the_users_own_fitter_gets_a_frame_and_runs_in_each_fold(mixed):
    def screened(formula, data, keep):
        best = data[["x", "z", "w"]].corrwith(data.y).abs().nlargest(keep).index
        return sl.lm(f"{formula} + {' + '.join(best)}", data)

    labels = np.arange(120) % 2
    by_hand = np.mean([screened("y ~ g", mixed[labels != fold], 2).score(mixed[labels == fold]) for fold in (0, 1)])
    assert sl.tune(screened, "y ~ g", mixed, {"keep": [1, 2]}, folds=labels).table["cv"][2] == pytest.approx(by_hand)


def test_the_bootstrap_of_a_statistic_of_the_data_draws_rs_resamples(cars):
    found = sl.boot(cars, lambda rows: rows.mpg.corr(rows.weight), replicates=200, seed=7)
    assert (found.t0.item(), found.se.item()) == pytest.approx((-0.8322442, 0.01276972))
    lower, upper = found.confint(level=0.8, method="bca").iloc[0]
    assert lower < found.t0.item() < upper


def test_the_bootstrap_of_a_mean_is_that_of_an_intercept(mixed):
    of_fit = sl.boot(sl.lm("y ~ 1", mixed), replicates=20, groups="visits").t
    np.testing.assert_allclose(sl.boot(mixed.y, np.mean, replicates=20, groups=mixed.visits).t, of_fit)
    for statistic in (None, lambda data, index: 0):
        with pytest.raises(TypeError, match="one argument, the resampled data"):
            sl.boot(mixed, statistic)


def test_subsets_plot_any_criterion_and_ring_its_best(cars):
    fit = sl.regsubsets("mpg ~ .", cars)
    ax = fit.plot(criterion="adjr2")
    np.testing.assert_allclose(ax.lines[0].get_ydata().astype(float), fit.table.adjr2)
    assert ax.lines[-1].get_xdata().item() == fit.table.adjr2.idxmax() != fit.best_size


def test_folds_follow_their_own_seed_and_not_the_shared_stream(cars):
    fit = sl.lm("mpg ~ weight", cars)
    before = sl.cv(fit).estimate
    set_seed(17)
    assert sl.cv(fit).estimate == before != sl.cv(fit, seed=17).estimate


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


def test_a_nested_loss_does_not_depend_on_the_order_of_the_candidates(cars):
    fits = [sl.glm("cylinders ~ weight", cars, "poisson"), sl.lm("cylinders ~ weight", cars)]
    first, second = (sl.compare(own, folds=3).nested() for own in (fits, fits[::-1]))
    assert first.estimate == pytest.approx(second.estimate)
    with pytest.raises(ValueError, match="different deviances"):
        sl.compare(fits, folds=3).nested(loss="deviance")


@pytest.mark.parametrize(("fitter", "degrees"), [(sl.glm, [1]), (sl.gradient_descent, [1, 2])])
def test_a_model_chosen_by_a_cost_calls_events_at_its_threshold(cars, fitter, degrees):
    data = cars.assign(kind=pd.Categorical(np.where(cars.mpg > 25, "frugal", "thirsty"), ["thirsty", "frugal"]))
    loss = sl.cost(false_negative=9, false_positive=1)
    best = sl.tune(fitter, "kind ~ poly(weight, k)", data, {"k": degrees}, family="binomial", loss=loss, folds=3).best
    expected = list(np.where(best.predict(type="response") > 0.1, "frugal", "thirsty"))
    assert list(best.predict(type="class")) == expected
    assert list(sl.as_sklearn(best).fit(data, data.kind).predict(data)) == expected


def test_fits_whose_columns_only_share_their_names_are_not_nested(cars):
    fits = []
    for k in (3, 4):  # noqa: B007
        fits.append(sl.lm("mpg ~ ns(weight, k)", cars))
    with pytest.warns(sl.StatlearnWarning, match="not nested"):
        sl.anova(*fits)


def test_arrays_of_weights_follow_the_rows_into_the_folds_of_the_users_own_fitter(cars):
    def own(formula, data, **arguments):
        return sl.lm(formula, data, **arguments)

    formula, arrays = "mpg ~ poly(weight, k)", {"weights": cars.year.to_numpy(), "offset": cars.origin}
    tables = [sl.tune(fitter, formula, cars, {"k": [1, 2]}, folds=3, **arrays).table for fitter in (own, sl.lm)]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, cars: sl.compare([fit], test=cars.assign(mpg=np.nan)), "No row of the test data"),
        (lambda fit, cars: sl.compare([fit], back_transform="exp"), "back_transform='exp' must be a function"),
        (lambda fit, cars: sl.cv(fit, [(np.arange(9), np.arange(9, 12))]), "no splitter or pairs"),
        (lambda fit, cars: sl.cv(fit, loss=sl.cost), "needs its two costs"),
        (lambda fit, cars: sl.boot(fit, lambda own: own.summary()), "must return numbers"),
        (lambda fit, cars: sl.split(cars, "70%"), "train='70%'"),
        (lambda fit, cars: sl.step(fit, steps=-1), "steps=-1"),
    ],
)
def test_a_mistaken_argument_is_named(cars, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(sl.lm("mpg ~ weight", cars), cars)


@pytest.mark.parametrize("fitter", [partial(sl.glm, family="binomial"), sl.naive_bayes], ids=["glm", "naive_bayes"])
def test_a_resample_calls_events_at_the_threshold_of_the_cost_that_chose_the_model(cars, fitter):
    fits = [fitter(f"I(mpg > 25) ~ {right}", cars) for right in ("weight", "weight + year")]
    best = sl.compare(fits, loss=sl.cost(false_negative=9, false_positive=1)).best

    def calls_less_those_at_the_cost(fit):
        return float((fit.confusion().table - fit.confusion(threshold=0.1).table).abs().to_numpy().sum())

    assert not np.asarray(sl.boot(best, calls_less_those_at_the_cost, replicates=5).t).any()


def test_a_score_is_printed_as_one(cars):
    fit = sl.lm("mpg ~ weight", cars)
    assert "higher is better" in str(sl.cv(fit, loss=sl.higher_is_better(lambda y, p: -abs(y - p))))
    assert "higher is better" not in str(sl.cv(fit, loss=lambda y, p: abs(y - p)))
