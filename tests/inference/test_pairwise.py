import tracemalloc

import numpy as np
import pytest
from scipy import stats

import statlearn as sl
from statlearn.inference.distributions import studentised_range_tail


@pytest.mark.parametrize("df", [1, 4, 60, np.inf])
def test_tukeys_distribution_equals_scipys(df):
    for means in (3, 12):
        np.testing.assert_allclose(
            studentised_range_tail([0.5, 3, 6], means, df),
            stats.studentized_range.sf([0.5, 3, 6], means, df),
            rtol=1e-6,
        )


@pytest.mark.parametrize(("means", "df"), [(40, 3), (40, np.inf), (500, 20), (500, 4500)])
def test_interpolated_tukey_tails_equal_exact_ones(means, df):
    q = np.append([0, np.inf, np.nan], np.random.default_rng(0).uniform(0, 14, 2000))
    many, few = studentised_range_tail(q, means, df), studentised_range_tail(q[:80], means, df)
    np.testing.assert_allclose(many[:80], few, rtol=1e-5, atol=1e-14)


def test_one_huge_difference_does_not_coarsen_the_other_tukey_tails():
    q = np.append(np.linspace(3, 9, 600), 1e12)
    exact = studentised_range_tail(q[::20], 36, 100)
    np.testing.assert_allclose(studentised_range_tail(q, 36, 100)[::20], exact, rtol=1e-4, atol=1e-14)


def test_all_pairs_of_500_levels_are_right_and_need_little_memory():
    rng = np.random.default_rng(1)
    level = np.arange(2000) % 500
    fit = sl.lm("y ~ factor(level)", {"level": level, "y": rng.normal(size=500)[level] + rng.normal(size=2000)})
    means = fit.emmeans("level")
    tracemalloc.start()
    try:
        table = means.pairs().table
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6  # a row of coefficients for each pair would take 500 MB
    first, second = np.triu_indices(500, 1)
    values = means.table["emmean"].to_numpy()
    np.testing.assert_allclose(table["estimate"], values[first] - values[second], atol=1e-10)
    np.testing.assert_allclose(table["SE"], fit.sigma() / np.sqrt(2))
    some = table.sort_values("p.value").iloc[[100, 1000, 3000]]
    exact = stats.studentized_range.sf(some["t.ratio"].abs() * np.sqrt(2), 500, 1500)
    np.testing.assert_allclose(some["p.value"], exact, rtol=1e-4, atol=1e-9)
