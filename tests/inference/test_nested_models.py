import numpy as np
import pytest
from scipy import stats

import statlearn as sl


@pytest.fixture
def counts(mixed):
    return mixed.assign(n=np.random.default_rng(3).negative_binomial(6, 6 / (6 + np.exp(1 + mixed.x / 2))))


@pytest.mark.parametrize("order", [1, -1])
def test_poisson_lies_on_the_negative_binomials_boundary_which_halves_the_p_value(counts, order):
    fits = [sl.glm("n ~ x", counts, "poisson"), sl.glm_nb("n ~ x", counts)]
    statistic = 2 * (fits[1].loglik() - fits[0].loglik())
    row = sl.anova(*fits[::order]).tidy().iloc[1]
    assert (row.df, row.statistic) == pytest.approx((order, order * statistic))
    assert row.p_value == pytest.approx(stats.chi2.sf(statistic, 1) / 2)


def test_further_terms_in_the_negative_binomial_give_a_mixture_of_two_chi_squares(counts):
    row = sl.anova(sl.glm("n ~ x", counts, "poisson"), sl.glm_nb("n ~ x + g", counts)).tidy().iloc[1]
    assert row.p_value == pytest.approx(stats.chi2.sf(row.statistic, [2, 3]).mean())


@pytest.mark.parametrize("more", ["z", "g"])
def test_a_poisson_fit_with_further_terms_is_not_nested_and_on_no_boundary(counts, more):
    with pytest.warns(sl.StatlearnWarning, match="not nested"):
        found = sl.anova(sl.glm(f"n ~ x + {more}", counts, "poisson"), sl.glm_nb("n ~ x", counts))
    assert "boundary" not in repr(found)


def test_models_of_other_kinds_go_to_compare_as_the_error_says(mixed):
    fits = [sl.polr("grade ~ x", mixed), sl.multinom("grade ~ x", mixed)]
    with pytest.raises(sl.DataError, match="Use compare"):
        sl.anova(*fits)
    assert sl.compare(fits).table["cv"].notna().all()


def test_anova_of_one_additive_model_is_its_own(mixed):
    fit = sl.gam("y ~ s(x) + g", mixed)
    assert str(sl.anova(fit)) == str(fit.anova())
