import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_the_callers_function_is_applied_to_new_data(cars):
    def hinge(x, at):
        return np.maximum(x - at, 0)

    ours, built_in = sl.lm("mpg ~ hinge(weight, at = 3000)", cars), sl.lm("mpg ~ pmax(weight - 3000, 0)", cars)
    np.testing.assert_allclose(ours.predict(cars.head()), built_in.predict(cars.head()))


def test_a_function_that_looks_at_other_rows_cannot_predict(cars):
    def centred(x):
        return x - x.mean()

    with pytest.raises(sl.DataError, match="depends on the other rows"):
        sl.lm("mpg ~ centred(weight)", cars).predict(cars.head())


OF_OTHER_ROWS = {
    "max": lambda x: x / x.max(),
    "min": lambda x: x - np.asarray(x).min(),
    "mean": lambda x: x - x.mean(),
    "median": lambda x: 1.0 * (x > np.median(x)),
    "rank": lambda x: pd.Series(x).rank(method="dense"),
    "cumsum": np.cumsum,
    "running max": np.maximum.accumulate,
    "shift": lambda x: np.roll(x, 1),
    "second largest": lambda x: np.minimum(x, np.unique(x)[-2:][0]),
    "tertiles": lambda x: pd.qcut(x, 3, labels=False),
    "count": lambda x: x / len(x),
    "hidden": lambda x: x / x.max() if isinstance(x, np.ndarray) else x,
}
OF_ONE_ROW = {
    "hinge": lambda x: np.maximum(x - 75, 0),
    "where": lambda x: np.where(x > 75, np.log(x), 0),
    "two columns": lambda x: np.column_stack([x, (x > 75).astype(float)]),
    "table": lambda x: np.interp(x, [70, 76, 90], [0, 1, 5]),
    "array": lambda x: np.sqrt(np.asarray(x, float)),
    "loop": lambda x: [value % 4 for value in x],
    "in place": lambda x: np.subtract(x, 70, out=x),
    "text": lambda x: np.where(x > 75, "late", "early"),
    "bins": lambda x: pd.cut(x, [0, 73, 77, 100]),
}


@pytest.mark.parametrize("name", OF_OTHER_ROWS)
def test_a_function_of_other_rows_fits_but_is_refused_wherever_it_would_meet_other_rows(cars, name):
    own = OF_OTHER_ROWS[name]
    cars = cars.sample(frac=1, random_state=0)
    fit = sl.lm("mpg ~ own(year) + weight", cars)
    as_response = sl.lm("own(year) ~ weight", cars)
    np.testing.assert_allclose(fit.model_matrix().iloc[:, 1], own(cars.year.to_numpy(float)))
    np.testing.assert_allclose(fit.predict(cars), fit.fitted())
    for use in (
        lambda: fit.predict(cars.head(3)),
        lambda: fit.score(cars[200:]),
        lambda: sl.cv(fit, folds=3),
        lambda: sl.cv(as_response, folds=3),
    ):
        with pytest.raises(ValueError, match="depends on the other rows"):
            use()
    with pytest.raises(ValueError, match="depends on the other rows"):
        sl.cv_glmnet("mpg ~ own(year) + weight", cars, folds=3)


@pytest.mark.parametrize("name", OF_ONE_ROW)
def test_a_function_of_one_row_predicts_and_validates_like_its_column(cars, name):
    own = OF_ONE_ROW[name]
    made = own(cars.year.to_numpy(float, copy=True))
    expected = sl.lm("mpg ~ made + weight", {**cars, "made": made})
    fit = sl.lm("mpg ~ own(year) + weight", cars)
    for rows in ([0], [391, 5, 200]):
        np.testing.assert_allclose(fit.predict(cars.iloc[rows]), expected.fitted().iloc[rows])
    assert sl.cv(fit, folds=3).estimate == pytest.approx(sl.cv(expected, folds=3).estimate)


def test_a_resample_never_gives_a_function_of_other_rows_another_meaning(cars):
    own = OF_OTHER_ROWS["cumsum"]
    held = sl.boot(sl.lm("mpg ~ made", cars.assign(made=own(cars.year))), replicates=20).t
    np.testing.assert_allclose(sl.boot(sl.lm("mpg ~ own(year)", cars), replicates=20).t, held)
    with pytest.raises((ValueError, sl.StatlearnWarning), match="depends on the other rows"):
        sl.boot(sl.tree("mpg ~ own(year)", cars), lambda fit: fit.score(), replicates=5)


def test_a_dependence_that_only_new_rows_bring_out_is_refused(cars):
    def capped(x):
        return np.minimum(x, 2 * np.median(x))

    fit = sl.lm("mpg ~ capped(year)", cars)
    assert fit.predict({"year": [75.5]}).item() == pytest.approx(fit.coef() @ [1, 75.5])
    with pytest.raises(sl.DataError, match="depends on the other rows"):
        fit.predict({"year": [500]})


def test_one_dependent_row_among_thousands_is_found():
    def without_spike(x):
        return np.where(np.abs(x - np.roll(x, 1)) == 0.25, 0, x)

    x = np.arange(3000.0)
    x[1234] = 1233.25
    with pytest.raises(sl.DataError, match="depends on the other rows"):
        sl.lm("y ~ without_spike(x)", {"x": x, "y": np.sin(x)}).predict({"x": [7]})


@pytest.mark.parametrize(
    ("column", "function"), [("weight", OF_ONE_ROW["hinge"]), ("name", lambda text: text.str.upper().str[0] == "A")]
)
def test_an_elementwise_function_is_not_called_row_by_row(cars, column, function):
    calls = []

    def own(x):
        calls.append(x)
        return function(x)

    data = cars.assign(name=[f"{'ab'[row % 2]}{row}" for row in range(len(cars))])
    fit = sl.lm(f"mpg ~ own({column})", data)
    assert len(calls) == 1
    np.testing.assert_allclose(fit.predict(data[:9]), fit.fitted()[:9])
    assert len(calls) == 4  # traced, on the training rows again, and on the new ones


def test_categories_from_a_function_keep_their_training_numbers(cars):
    def era(x):
        return pd.Categorical(np.where(x > 75, "late", "early"))

    fit = sl.lm("mpg ~ as.numeric(era(year))", cars)
    np.testing.assert_allclose(fit.predict(cars.tail(2)), fit.fitted().tail(2))


def test_a_function_may_take_a_summary_that_each_fold_learns(cars):
    def above(x, at):
        return [max(value - at, 0) for value in x]

    own, built_in = (
        sl.cv_glmnet(f"mpg ~ {term} + year", cars, folds=3)
        for term in ("above(weight, mean(weight))", "pmax(weight - mean(weight), 0)")
    )
    np.testing.assert_allclose(own.cvm, built_in.cvm)


@pytest.mark.parametrize("reading", [lambda x: x, np.asarray], ids=["traced", "row by row"])
@pytest.mark.parametrize("has_predicted", [False, True])
def test_a_function_whose_variable_has_changed_since_the_fit_is_refused(cars, reading, has_predicted):
    power = 2

    def bent(x):
        return reading(x) ** power

    fit = sl.lm("mpg ~ bent(year)", cars)
    if has_predicted:
        np.testing.assert_allclose(fit.predict(cars.head(3)), fit.fitted().head(3))
    power = 3
    with pytest.raises(sl.DataError, match="has changed since"):
        fit.predict(cars.head(3))
