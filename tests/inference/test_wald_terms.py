import numpy as np
import pytest

import statlearn as sl
from statlearn import r

MODELS = [
    (sl.lm, "y"),
    (sl.glm_nb, "visits"),
    (sl.multinom, "grade"),
    (sl.polr, "grade"),
    (sl.coxph, "Surv(exp(y / 9), visits > 0)"),
    (sl.survreg, "Surv(exp(y / 9), visits > 0)"),
]


@pytest.mark.filterwarnings("ignore:.*aliased")
@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("right", ["x * g + flag", "g * flag", "x + I(2 * x) + g", "0 + g + x"])
def test_under_its_own_covariance_a_linear_model_has_its_usual_tests(mixed, kind, right):
    fit = sl.lm(f"y ~ {right}", mixed, weights=np.arange(120) % 7)
    wald, usual = fit.anova(kind, vcov=fit.vcov()).table["F"].dropna(), fit.anova(kind).table["F value"].dropna()
    assert list(wald.index) == list(usual.index)
    np.testing.assert_allclose(wald, usual, 1e-7)


@pytest.mark.parametrize(("fitter", "response"), MODELS)
def test_type_three_tests_each_terms_coefficients_under_sum_contrasts(mixed, fitter, response):
    fit = fitter(f"{response} ~ x * g", mixed)
    summed = fit.update(contrasts={"g": "contr.sum"})
    table = fit.anova(3, vcov="HC0", test="Chisq").table
    for term, names in {"x": ["x"], "g": ["g1", "g2"], "x:g": ["x:g1", "x:g2"]}.items():
        rows = np.eye(len(summed.estimates.names))[np.isin(summed.estimates.names, names)]
        expected = summed.linear_hypothesis(rows, vcov="HC0", test="Chisq")
        assert table.loc[term].tolist() == pytest.approx([len(rows), expected.statistic, expected.p_value], 1e-5)


@pytest.mark.parametrize(("fitter", "response"), MODELS)
def test_dropping_a_term_is_its_test_of_type_two_and_that_of_two_fits(mixed, fitter, response):
    fit, cluster = fitter(f"{response} ~ x + g", mixed), np.arange(120) % 45
    dropped = fit.drop1("g", cluster=cluster).table.loc["g"].tolist()
    assert dropped == pytest.approx(fit.anova(cluster=cluster).table.loc["g"].tolist())
    assert dropped == pytest.approx(sl.anova(fit.update(". ~ x"), fit, cluster=cluster).table.iloc[1, 1:].tolist())


def test_a_term_with_more_columns_than_clusters_has_no_test(mixed):
    with pytest.warns(sl.StatlearnWarning, match="No test for g: .*too few clusters"):
        table = sl.lm("y ~ x + g", mixed).anova(cluster=np.arange(120) % 2).table
    assert table["F"].notna().tolist() == [True, False, False]


def test_few_clusters_are_counted_and_explained_wherever_they_are_used(mixed):
    fit, few = sl.lm("y ~ x + g", mixed), np.arange(120) % 8
    for result in (
        fit.summary(cluster=few),
        fit.anova(cluster=few),
        fit.emmeans("g", cluster=few),
        r.coeftest(fit, r.vcovCL(fit, few)),
    ):
        assert "only 8 clusters, the p-values tend to be too small" in " ".join(str(result).split())
    assert "too small" not in str(fit.summary(cluster=np.arange(120) % 60))


def test_wald_tests_refuse_likelihood_ratios_and_fits_that_do_not_share_coefficients(mixed):
    fit = sl.lm("y ~ x + g", mixed)
    with pytest.raises(ValueError, match="For Wald's tests"):
        fit.drop1(test="LRT", vcov="HC3")
    for other in ("y ~ flag", "y ~ g + offset(x)", "y ~ x + g"):
        with pytest.raises(sl.DataError, match="Neither of models 1 and 2"):
            sl.anova(sl.lm(other, mixed), fit, vcov="HC3")
