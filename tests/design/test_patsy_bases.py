"""patsy's contrasts and regression splines have patsy's numbers."""

import pickle

import numpy as np
import patsy
import pytest

import statlearn as sl
from statlearn.formula import splines
from statlearn.formula.contrasts import plain_contrast
from statlearn.tables.values import Unusable


class FirstAgainstRest:
    def code_without_intercept(self, levels):
        return patsy.ContrastMatrix([[1.0]] + [[0.0]] * (len(levels) - 1), ["[first]"])


@pytest.mark.parametrize(
    ("contrast", "suffixes"),
    [
        (patsy.Treatment, ["b", "c"]),
        (patsy.Treatment("b"), ["a", "c"]),
        (patsy.Treatment(1), ["a", "c"]),
        (patsy.Treatment(-1), ["a", "b"]),
        (patsy.Sum, ["1", "2"]),
        (patsy.Sum("a"), ["[S.b]", "[S.c]"]),
        (patsy.Helmert(), ["1", "2"]),
        (patsy.Poly, [".L", ".Q"]),
        (patsy.Poly([10, 2, 3]), [".L", ".Q"]),
        (patsy.Diff, ["b-a", "c-b"]),
        (patsy.ContrastMatrix([[1], [0], [-2]], ["[trend]"]), ["[trend]"]),
        (patsy.ContrastMatrix(np.eye(3), ["A", "B", "C"]), ["A", "B", "C"]),
        (FirstAgainstRest, ["[first]"]),
    ],
)
def test_a_patsy_contrast_codes_as_in_patsy(mixed, contrast, suffixes):
    expected = patsy.dmatrix("C(g, contrast)", mixed)
    for given in (contrast, pickle.loads(pickle.dumps(plain_contrast(contrast)))):
        matrix = sl.model_matrix("~ g", mixed, contrasts={"g": given})
        np.testing.assert_allclose(matrix, expected, atol=1e-14)
        assert list(matrix.columns[1:]) == [f"g{suffix}" for suffix in suffixes]


@pytest.mark.parametrize(("column", "reference"), [("w", 1), ("w", 2), ("w", 0), ("flag", True), ("flag", False)])
def test_a_reference_is_a_level_before_it_is_a_position(mixed, column, reference):
    matrix = sl.model_matrix(f"~ factor({column})", mixed, contrasts={f"factor({column})": patsy.Treatment(reference)})
    np.testing.assert_array_equal(matrix, patsy.dmatrix(f"C({column}, Treatment(reference))", mixed))


@pytest.mark.parametrize(
    ("contrast", "message"),
    [(patsy.Treatment("bb"), "'bb' is not among"), (patsy.Sum(3), "'3' is not among"), (patsy.Poly([1, 2]), "scores")],
)
def test_a_contrast_that_does_not_fit_the_levels_is_refused(mixed, contrast, message):
    with pytest.raises(sl.FormulaError, match=message):
        sl.model_matrix("~ g", mixed, contrasts={"g": contrast})


@pytest.mark.parametrize("name", ["cr", "cc"])
@pytest.mark.parametrize("constraints", [None, "center"])
@pytest.mark.parametrize(("origin", "scale"), [(0, 1), (1.7e9, 1e4), (0, 1e-9)])
@pytest.mark.parametrize(
    "settings", [{"df": 3}, {"df": 7}, {"knots": [2, 1, 3.5]}, {"df": 4, "lower_bound": 0.5, "upper_bound": 4}]
)
def test_regression_splines_equal_patsys_within_and_beyond_the_data(name, constraints, origin, scale, settings):
    x = origin + scale * np.random.default_rng(1).gamma(2, size=80).round(1)
    new = origin + scale * np.linspace(-9.01, 15, 41)
    settings = {key: value if key == "df" else origin + scale * np.array(value) for key, value in settings.items()}
    theirs = patsy.dmatrix(f"0 + {name}(x, constraints=constraints, **settings)", {"x": x})
    state = getattr(splines, f"learn_{name}")(np.append(x, np.nan), constraints=constraints, **settings)
    apply = getattr(splines, f"apply_{name}")
    np.testing.assert_allclose(apply(state, x).values.T, theirs, atol=1e-9)
    np.testing.assert_allclose(apply(state, new).values.T, patsy.dmatrix(theirs.design_info, {"x": new}), atol=1e-9)
    assert np.isnan(apply(state, np.array([np.nan])).values).all()


@pytest.mark.parametrize("name", ["cr", "cc"])
@pytest.mark.parametrize("outlier", [999999.0, -999999.0])
def test_regression_splines_keep_their_digits_beside_an_outlier(name, outlier):
    x = np.append(np.random.default_rng(1).normal(size=80), outlier)
    ours = getattr(splines, f"apply_{name}")(getattr(splines, f"learn_{name}")(x, 6), x).values.T
    np.testing.assert_allclose(ours, patsy.dmatrix(f"0 + {name}(x, 6)", {"x": x}), atol=1e-8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs df or knots"),
        ({"df": 1}, "df must be"),
        ({"df": 4, "knots": np.array([2.0])}, "only one of the two"),
        ({"knots": np.array([2.0, 99.0])}, "strictly between 0 and 9"),
        ({"df": 4, "constraints": "centre"}, 'only be "center"'),
    ],
)
@pytest.mark.parametrize("learn", [splines.learn_cr, splines.learn_cc])
def test_a_regression_spline_says_what_is_wrong_with_its_settings(learn, settings, message):
    with pytest.raises(Unusable, match=message):
        learn(np.arange(10.0), **settings)
