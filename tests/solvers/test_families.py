import numpy as np
import pandas as pd
import pytest
from scipy import stats

import statlearn as sl
from statlearn.solvers.families import find_family, negative_binomial
from statlearn.solvers.links import LINKS


@pytest.mark.parametrize("engine", ["statsmodels", "native"])
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("outlier", [1e6, 1e9, -1e9])
def test_a_far_outlier_whose_outcome_is_certain_changes_no_standard_error(mixed, engine, link, outlier):
    far = mixed.head(1).assign(x=outlier, event="yes" if outlier > 0 else "no")
    without, beside = (
        sl.glm("event ~ x + g", data, "binomial", link, engine=engine) for data in (mixed, pd.concat([mixed, far]))
    )
    pd.testing.assert_frame_equal(beside.tidy(), without.tidy(), rtol=1e-5)
    pd.testing.assert_frame_equal(beside.vcov("HC0"), without.vcov("HC0"), rtol=1e-5)
    pd.testing.assert_frame_equal(beside.vcov("HC3"), without.vcov("HC3"), rtol=1e-5)


@pytest.mark.parametrize("link", LINKS.values(), ids=list(LINKS))
def test_a_links_inverse_undoes_it_and_its_slope_is_the_derivative(link):
    mu = np.linspace(0.05, 0.95, 7)
    eta = link.link(mu)
    np.testing.assert_allclose(link.inverse(eta), mu)
    differences = (link.inverse(eta + 1e-6) - link.inverse(eta - 1e-6)) / 2e-6
    np.testing.assert_allclose(link.slope(eta, mu), differences, rtol=1e-5)


@pytest.mark.parametrize(
    ("family", "y", "dispersion", "expected"),
    [
        (find_family("gaussian"), [-1, 2], 3, lambda y, mu: stats.norm.logpdf(y, mu, 3**0.5)),
        (find_family("binomial"), [0, 1], 1, stats.bernoulli.logpmf),
        (find_family("poisson"), [0, 4], 1, stats.poisson.logpmf),
        (find_family("Gamma"), [0.5, 2], 0.25, lambda y, mu: stats.gamma.logpdf(y, 4, scale=mu / 4)),
        (find_family("inverse.gaussian"), [0.5, 2], 0.25, lambda y, mu: stats.invgauss.logpdf(y, mu / 4, scale=4)),
        (negative_binomial(2.5), [0, 4], 1, lambda y, mu: stats.nbinom.logpmf(y, 2.5, 2.5 / (2.5 + mu))),
    ],
)
def test_each_log_density_equals_scipys(family, y, dispersion, expected):
    y, mu = np.array(y, float), np.array([0.3, 0.8])
    np.testing.assert_allclose(family.log_density(y, mu, dispersion), expected(y, mu))


@pytest.mark.parametrize("outlier", [1e9, -1e12, 1e14])
def test_the_heavy_tail_of_the_cauchit_link_gives_a_far_outlier_no_weight(mixed, outlier):
    far = mixed.head(1).assign(x=outlier, event="yes" if outlier > 0 else "no")
    without, beside = (
        sl.glm("event ~ x + g", data, "binomial", "cauchit") for data in (mixed, pd.concat([mixed, far]))
    )
    pd.testing.assert_frame_equal(beside.tidy(), without.tidy(), rtol=1e-4)
