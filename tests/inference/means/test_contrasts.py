import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import statlearn as sl
from statlearn.inference.means.contrast_methods import whole_polynomials
from statlearn.inference.means.largest_t import LargestT
from statlearn.inference.means.letters import letters_of


@pytest.fixture
def means(mixed):
    return sl.lm("y ~ factor(batch) * flag + x", mixed).emmeans("~ batch | flag")


@pytest.mark.parametrize("adjust", ["tukey", "dunnett", "mvt", "sidak", "scheffe", "bonferroni", "none"])
def test_an_interval_touches_zero_at_the_level_that_its_p_value_gives(mixed, adjust):
    pairs = sl.lm("y ~ g + x", mixed).emmeans("g").pairs(adjust)
    row = pairs.table["p.value"].idxmax()
    ends = pairs.confint(1 - pairs.table["p.value"][row]).table.loc[row, ["lower.CL", "upper.CL"]]
    assert ends.abs().min() < 1e-8


@pytest.mark.parametrize(("size", "df"), [(3, 5), (6, 40), (10, np.inf)])
def test_the_multivariate_t_of_all_pairs_of_alike_means_is_tukeys(size, df):
    first, second = np.triu_indices(size, 1)
    left, sizes, _ = np.linalg.svd((np.eye(size)[first] - np.eye(size)[second]) / np.sqrt(2), full_matrices=False)
    statistics = np.array([0.5, 1.5, 2.5, 3.5, 5])
    ours = LargestT.of((left * sizes)[:, :-1]).tail(statistics, df)
    exact = stats.studentized_range.sf(statistics * np.sqrt(2), size, df)
    np.testing.assert_allclose(ours, exact, atol=1e-3)
    np.testing.assert_allclose(ours, exact, rtol=1e-2)


def test_the_multivariate_t_against_a_control_is_dunnetts():
    def inside(z):
        return stats.norm.pdf(z) * (stats.norm.cdf(z + 2.4 * 2**0.5) - stats.norm.cdf(z - 2.4 * 2**0.5)) ** 4

    ours = LargestT.of(np.linalg.cholesky((np.eye(4) + 1) / 2)).tail(np.array([2.4]), np.inf)
    assert ours[0] == pytest.approx(1 - integrate.quad(inside, -9, 9)[0], abs=2e-4)


def test_scheffes_rank_is_one_less_than_the_means_for_any_full_set_of_contrasts(means):
    for method in ("eff", "poly", "pairwise"):
        table = means.contrast(method, adjust="scheffe").table
        np.testing.assert_allclose(table["p.value"], stats.f.sf(table["t.ratio"] ** 2 / 5, 5, table["df"]))


@pytest.mark.parametrize("size", [2, 5, 8, 40])
def test_polynomial_contrasts_are_orthogonal_whole_numbers(size):
    rows = np.vstack([np.ones(size), whole_polynomials(size)])
    products = rows @ rows.T
    assert (products == np.diag(products.diagonal())).all()
    assert (rows[:, -1] > 0).all()


def test_an_interaction_contrast_of_two_by_two_is_the_coefficient(mixed):
    fit = sl.glm("visits ~ flag * event", mixed, "poisson")
    table = fit.emmeans("~ flag * event", type="response").contrast(interaction="pairwise").table
    assert table["ratio"][0] == pytest.approx(np.exp(fit.coef().iloc[-1]))
    assert table["event_pairwise"][0] == "no / yes"


def test_weights_in_a_series_go_by_their_labels(mixed):
    means = sl.lm("y ~ g", mixed).emmeans("g")
    given = means.contrast({"k": pd.Series({"c": 1, "a": -1, "b": 0})})
    pd.testing.assert_frame_equal(given.table, means.contrast({"k": [-1, 0, 1]}).table)


def test_a_contrast_that_avoids_an_empty_cell_is_estimable(mixed):
    with pytest.warns(UserWarning, match="aliased"):
        fit = sl.lm("y ~ g * flag", mixed[(mixed.g != "c") | mixed.flag])
    with pytest.warns(UserWarning, match="Not estimable"):
        means = fit.emmeans("g")
    assert means.contrast({"b - a": [-1, 1, 0]}).table["p.value"].notna().all()
    with pytest.warns(UserWarning, match="Not estimable"):
        assert means.cld().table[".group"].iloc[-1] == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "poli"}, "poly"),
        ({"method": {"k": [1, -1]}}, "has 2 weights, and needs one for each of these 6"),
        ({"method": {"k": [0] * 6}}, "not all zero"),
        ({"method": "trt.vs.ctrl", "ref": 2}, "could be the level 'batch2', or the position of 'batch1'"),
        ({"method": "trt.vs.ctrl", "ref": "7"}, "none of the means"),
        ({"method": "poly", "ref": "1"}, "trt.vs.ctrl"),
        ({"method": "poly", "reverse": True}, "does not apply"),
        ({"method": "poly", "interaction": "poly"}, "either"),
        ({"interaction": ["poly", "poly"]}, "2 methods for 1 factor"),
        ({"adjust": "duncan"}, "adjust"),
        ({"by": "x"}, "by names 'x'"),
        ({"level": 95}, "level"),
    ],
)
def test_a_bad_contrast_is_refused(means, options, words):
    with pytest.raises(ValueError, match=words):
        means.contrast(**options)


def test_two_means_share_a_letter_exactly_when_they_do_not_differ():
    rng = np.random.default_rng(0)
    for size in rng.integers(1, 9, 100):
        p_values = np.triu(rng.uniform(size=(size, size)), 1)
        p_values += p_values.T + np.eye(size)
        letters = letters_of(p_values, 0.4, "abcdefghijklmnopqrst")
        for first, second in itertools.product(range(size), repeat=2):
            assert set(letters[first]).isdisjoint(letters[second]) == (p_values[first, second] < 0.4)


def test_letters_follow_the_pairs_of_their_own_group(means):
    letters = means.cld(0.6, adjust="none").table.set_index(["flag", "batch"])[".group"]
    for pair in means.pairs("none").tidy().itertuples():
        first, second = (letters[pair.flag, int(name[5:])] for name in pair.contrast.split(" - "))
        assert set(first).isdisjoint(second) == (pair.p_value < 0.6)


def test_plots_draw_the_numbers_of_the_table(means, axes):
    drawn = np.concatenate([line.get_ydata() for line in means.emmip("flag ~ batch", cis=True, ax=axes()).lines])
    np.testing.assert_allclose(drawn, means.table["emmean"])
    ends = np.concatenate([bars.get_segments() for bars in means.pairs().plot(ax=axes()).collections])[..., 0]
    np.testing.assert_allclose(ends, means.pairs().confint().table[["lower.CL", "upper.CL"]])
