import pickle

import numpy as np
import patsy
import pytest

import statlearn as sl

TERMS = [
    "C(g, Sum)",
    "C(g, Sum())",
    "C(g, Sum(omit='a'))",
    "C(g, Treatment)",
    "C(g, Treatment('b'))",
    "C(g, Treatment(reference='c'))",
    "C(g, Treatment(1))",
    "C(w, Treatment(reference=2))",
    "C(flag, Treatment(True))",
    "C(g, contrast=Helmert)",
    "C(g, levels=['c', 'a', 'b'])",
    "C(g, Diff)",
    "C(w, Poly)",
    "C(w, Poly([1, 2, 10]))",
    "C(g, Sum) * x",
    "Q('fuel use')",
    "np.log(Q('fuel use'))",
    "center(z)",
    "standardize(z)",
    "standardize(z, ddof=1)",
    "standardize(z, center=False)",
    "standardize(z, rescale=False)",
    "0 + cr(z, df=5)",
    "cr(z, df=4, constraints='center')",
    "0 + cc(z, df=5)",
    "cc(z, knots=[2, 3, 4], lower_bound=0, upper_bound=6, constraints='center')",
]


@pytest.mark.parametrize("term", TERMS)
def test_a_statsmodels_formula_gives_patsys_columns_in_training_and_once_loaded(mixed, term, tmp_path):
    data = mixed.assign(**{"fuel use": mixed.z})
    expected = patsy.dmatrix(term, data[:90])
    fit = sl.lm(f"y ~ {term}", data[:90])
    np.testing.assert_allclose(fit.model_matrix(), expected, atol=1e-12)
    new = patsy.build_design_matrices([expected.design_info], data[90:])[0]
    np.testing.assert_allclose(sl.load(fit.save(tmp_path / "model")).predict(data[90:]), new @ fit.coef().to_numpy())


def test_a_function_of_ones_own_comes_before_patsys_of_that_name(mixed):
    def standardize(x):
        return x / 10

    center = patsy.builtins.center  # noqa: F841
    fit = sl.lm("y ~ standardize(z) + center(x)", mixed)
    np.testing.assert_allclose(fit.model_matrix().iloc[:, 1], mixed.z / 10)
    np.testing.assert_allclose(fit.predict(mixed[:3]), fit.fitted()[:3])


def test_a_fit_with_patsys_contrast_object_can_be_pickled(mixed):
    fit = sl.lm("y ~ g", mixed, contrasts={"g": patsy.Treatment("b")})
    assert list(pickle.loads(pickle.dumps(fit)).update().coef().index) == ["(Intercept)", "ga", "gc"]


class LastFirst(patsy.Treatment):
    def code_without_intercept(self, levels):
        return patsy.ContrastMatrix(np.eye(len(levels))[:, :-1], levels[:-1])


@pytest.mark.parametrize(
    "contrast", [patsy.Sum, patsy.Poly([1, 2, 5]), patsy.ContrastMatrix(np.eye(3)[:, 1:], ["b", "c"]), LastFirst()]
)
def test_a_fit_with_a_patsy_contrast_can_be_pickled_saved_and_refitted(cars, tmp_path, contrast):
    fit = sl.lm("mpg ~ factor(origin)", cars, contrasts={"factor(origin)": contrast})
    assert pickle.loads(pickle.dumps(fit)).update().coef().equals(fit.coef())
    np.testing.assert_allclose(sl.load(fit.save(tmp_path / "fit")).predict(cars), fit.fitted())


@pytest.mark.parametrize("contrast", [patsy.Treatment(object()), patsy.Poly(["a", "b"]), patsy.Term([]), len])
def test_an_unusable_contrast_is_refused_with_its_factor(cars, contrast):
    with pytest.raises(sl.FormulaError, match=r"factor\(origin\) cannot be coded"):
        sl.lm("mpg ~ factor(origin)", cars, contrasts={"factor(origin)": contrast})


def test_editing_a_contrast_matrix_never_changes_a_refit(cars):
    matrix = np.eye(3)[:, 1:]
    fit = sl.lm("mpg ~ factor(origin)", cars, contrasts={"factor(origin)": matrix})
    matrix *= 5
    assert fit.update().coef().equals(fit.coef())
