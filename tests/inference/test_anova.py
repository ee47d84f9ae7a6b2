import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.mark.parametrize("contrast", ["contr.treatment", "contr.helmert", "contr.SAS"])
def test_type_3_does_not_depend_on_the_contrasts(mixed, contrast):
    tables = [
        sl.glm("visits ~ g * flag", mixed, "poisson", contrasts={"g": one}).anova(3).table
        for one in (contrast, "contr.sum")
    ]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.filterwarnings("ignore:.*aliased, and so NaN")
def test_what_does_not_exist_is_nan_with_a_reason(r_data):
    cars = r_data("mtcars")
    gap = sl.lm("mpg ~ factor(cyl) * factor(gear)", cars)
    with pytest.warns(sl.StatlearnWarning, match="a cell is empty"):
        assert list(gap.anova(3).table["F value"].isna())[1:4] == [True, True, False]
    with pytest.warns(sl.StatlearnWarning, match="Not estimable"):
        assert list(gap.emmeans("cyl").table["emmean"].isna()) == [False, False, True]
    with pytest.warns(sl.StatlearnWarning, match="leverage 1"):
        assert gap.vcov("HC3").isna().all(axis=None)
    with pytest.warns(sl.StatlearnWarning, match="leverage 1"):
        assert gap.cooks_distance().isna().sum() == 2
    with pytest.warns(sl.StatlearnWarning, match="as many coefficients"):
        saturated = sl.lm("mpg ~ wt + hp", cars.iloc[1:4])
    with pytest.warns(sl.StatlearnWarning, match="no residual degrees"):
        assert saturated.anova().table["Pr(>F)"].isna().all()


def test_anova_refuses_other_rows_and_warns_of_models_that_are_not_nested(mixed):
    with pytest.raises(sl.DataError, match="different rows"):
        sl.anova(sl.lm("y ~ x", mixed.head(60)), sl.lm("y ~ x + z", mixed.tail(60)))
    with pytest.warns(sl.StatlearnWarning, match="not nested"):
        sl.anova(sl.lm("y ~ x", mixed), sl.lm("y ~ g", mixed))
    assert sl.anova(sl.lm("y ~ x", mixed), sl.lm("y ~ ns(x, 3)", mixed)).table["Df"][2] == 2


def test_type_two_f_tests_of_counts_estimate_the_dispersion(mixed):
    plain, quasi = (sl.glm("visits ~ x + g", mixed, family) for family in ("poisson", "quasipoisson"))
    pd.testing.assert_frame_equal(plain.anova(2, test="F").table, quasi.anova(2, test="F").table)


def test_single_term_deletions_of_a_negative_binomial_count_theta():
    fit = sl.glm_nb("round(mpg^2 / 20) ~ weight", sl.dataset("auto").assign(mpg=lambda cars: cars.mpg + cars.year % 9))
    assert fit.drop1().table["AIC"].iloc[0] == pytest.approx(fit.aic())


@pytest.mark.parametrize("make", [sl.polr, sl.multinom])
def test_no_test_means_no_p_values(mixed, make):
    assert list(make("grade ~ x + g", mixed).anova(test="none").table) == ["LR Chisq", "Df"]


@pytest.mark.parametrize(
    ("right", "more"),
    [("0 + x", ["g", "flag", "z"]), ("x:g", ["x", "z"]), ("x", ["z", "z:g"]), ("g:x", ["x", "g", "gap"])],
)
@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.filterwarnings("ignore:The added terms are missing")
def test_each_row_of_add1_is_that_models_own_fit_however_its_factors_are_coded(mixed, right, more, family):
    data = mixed.assign(gap=mixed.z.where(mixed.w > 1))

    def fitted(right, rows):
        return sl.lm(f"visits ~ {right}", rows) if family is None else sl.glm(f"visits ~ {right}", rows, family)

    table = fitted(right, data).add1(more).table
    rows = data.dropna() if "gap" in more else data
    refits = [fitted(right, rows), *(fitted(f"{right} + {term}", rows) for term in table.index[1:])]
    np.testing.assert_allclose(table["RSS" if family is None else "Deviance"], [fit.deviance() for fit in refits])
    assert list(table["Df"][1:]) == [fit.rank - refits[0].rank for fit in refits[1:]]


def test_starting_values_do_not_follow_a_fit_to_other_columns(mixed):
    plain = sl.glm("visits ~ x + g", mixed, "poisson")
    started = plain.update(start=plain.coef())
    pd.testing.assert_frame_equal(started.add1("z").table, plain.add1("z").table)
