import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_a_failure_in_one_fold_is_reported(mixed):
    data = mixed.assign(few=[9, *np.arange(119) % 3])
    with pytest.warns(sl.StatlearnWarning) as caught:
        result = sl.tune(sl.lm, "y ~ poly(few, k)", data, {"k": [1, 3, 4]})
    said = " ".join(str(warning.message) for warning in caught)
    assert "k = 4 could not be fitted" in said and "k = 3 failed in fold" in said and "12 rows of 120" in said
    assert list(result.table["cv"].notna()) == [True, True, False]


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


def test_the_users_own_fitter_gets_a_frame_and_runs_in_each_fold(mixed):
    def screened(formula, data, keep):
        best = data[["x", "z", "w"]].corrwith(data.y).abs().nlargest(keep).index
        return sl.lm(f"{formula} + {' + '.join(best)}", data)

    labels = np.arange(120) % 2
    by_hand = np.mean([screened("y ~ g", mixed[labels != fold], 2).score(mixed[labels == fold]) for fold in (0, 1)])
    assert sl.tune(screened, "y ~ g", mixed, {"keep": [1, 2]}, folds=labels).table["cv"][2] == pytest.approx(by_hand)


def test_arrays_of_weights_follow_the_rows_into_the_folds_of_the_users_own_fitter(cars):
    def own(formula, data, **arguments):
        return sl.lm(formula, data, **arguments)

    formula, arrays = "mpg ~ poly(weight, k)", {"weights": cars.year.to_numpy(), "offset": cars.origin}
    tables = [sl.tune(fitter, formula, cars, {"k": [1, 2]}, folds=3, **arrays).table for fitter in (own, sl.lm)]
    pd.testing.assert_frame_equal(*tables)


def test_the_plot_stays_readable_when_a_degree_explodes(cars, axes):
    sweep = sl.tune(sl.lm, "mpg ~ poly(horsepower, k)", cars, {"k": range(1, 21)})
    low, high = sweep.plot(axes()).get_ylim()
    assert sweep.table["cv"].max() > 1000
    assert low < sweep.table["train"].min() < sweep.table["cv"][1] < high < 40


def test_a_name_that_stands_as_a_term_takes_pieces_of_formula(cars):
    pieces = ["weight", "log(weight)", "weight + year"]
    table = sl.tune(sl.lm, "mpg ~ v * factor(origin)", cars, {"v": pieces}).table
    expected = [sl.cv(sl.lm(f"mpg ~ ({piece}) * factor(origin)", cars)).estimate for piece in pieces]
    np.testing.assert_allclose(table.cv, expected)


def test_text_inside_a_call_stays_text(mixed):
    sweep = sl.tune(sl.lm, "y ~ I(g == level)", mixed, {"level": ["a", "b"]})
    assert sweep.table.cv["b"] == pytest.approx(sl.cv(sl.lm("y ~ I(g == 'b')", mixed)).estimate)


def test_a_grid_that_changes_the_responses_scale_is_sent_to_compare(cars):
    with pytest.raises(sl.DataError, match="Fit each, and give compare"):
        sl.tune(sl.lm, "I(mpg^p) ~ weight", cars, {"p": [1, 2]})


@pytest.mark.parametrize("verb", [sl.boot, sl.learning_curve, sl.step])
def test_a_verb_for_one_model_asks_for_the_best_of_a_choice(cars, verb):
    with pytest.raises(TypeError, match=r"Pass its \.best"):
        verb(sl.tune(sl.lm, "mpg ~ poly(weight, k)", cars, {"k": [1, 2]}))
