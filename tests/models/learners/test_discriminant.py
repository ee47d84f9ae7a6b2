import pickle

import numpy as np
import pytest

import statlearn as sl

IRIS = sl.dataset("iris")
both = pytest.mark.parametrize("fitter", [sl.lda, sl.qda])


def probabilities(fit, data=IRIS):
    return fit.predict(data, type="probs")


@both
def test_units_and_origins_change_no_probability(fitter):
    moved = IRIS.assign(**{"Sepal.Width": IRIS["Sepal.Width"] * 1e-9, "Petal.Width": IRIS["Petal.Width"] + 1e6})
    found = probabilities(fitter("Species ~ .", moved), moved)
    np.testing.assert_allclose(found, probabilities(fitter("Species ~ .", IRIS)), atol=1e-7)


@both
def test_a_prior_reweights_the_probabilities(fitter):
    weighted = probabilities(fitter("Species ~ .", IRIS)) * [0.1, 0.2, 0.7]
    fit = fitter("Species ~ .", IRIS, prior={"virginica": 0.7, "setosa": 0.1, "versicolor": 0.2})
    np.testing.assert_allclose(probabilities(fit), weighted.div(weighted.sum(axis=1), axis=0), atol=1e-12)
    with pytest.raises(ValueError, match="sum to 1"):
        fitter("Species ~ .", IRIS, prior=[1, 2, 7])


@both
def test_a_saved_or_pickled_model_predicts_and_prints_the_same(fitter, tmp_path):
    fit = fitter("Species ~ .", IRIS)
    for copy in (sl.load(fit.save(tmp_path / "fit.statlearn")), pickle.loads(pickle.dumps(fit))):
        np.testing.assert_array_equal(probabilities(copy), probabilities(fit))
        assert str(copy) == str(fit)


def test_lda_leaves_out_a_collinear_direction_and_qda_refuses_it():
    formula = "Species ~ Petal.Width + Sepal.Width"
    with pytest.warns(sl.StatlearnWarning, match="collinear"):
        fit = sl.lda(formula + " + I(Petal.Width - Sepal.Width)", IRIS)
    np.testing.assert_allclose(probabilities(fit), probabilities(sl.lda(formula, IRIS)), atol=1e-10)
    with pytest.raises(sl.DataError, match="collinear within class 'setosa'"):
        sl.qda(formula + " + I(Petal.Width - Sepal.Width)", IRIS)


@both
def test_a_column_without_spread_in_the_classes_is_named(fitter):
    with pytest.raises(sl.DataError, match="no spread in code"):
        fitter("Species ~ Petal.Width + code", IRIS.assign(code=np.repeat([0.1, 0.2, 0.7], 50)))
