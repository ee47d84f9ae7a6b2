import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.fixture
def schools():
    """Region n has two schools and region s has three. A school's mean score is its number."""
    school = np.repeat([1, 3, 4, 6, 11], [2, 6, 2, 4, 2])
    return pd.DataFrame(
        {
            "region": np.where(school < 4, "n", "s"),
            "school": [f"s{number:02}" for number in school],
            "rank": pd.Series(school).map({1: "i", 3: "ii", 4: "i", 6: "ii", 11: "iii"}),
            "sex": ["f", "m"] * 8,
            "y": school + np.tile([1, -1, -1, 1], 4),
        }
    )


@pytest.mark.filterwarnings("ignore:.*([Aa]liased|Not estimable)")
@pytest.mark.parametrize(("right", "inner"), [("region + school", "school"), ("region/rank", "rank")])
def test_a_nested_factor_is_averaged_within_its_parent(schools, right, inner):
    fit = sl.lm(f"y ~ {right}", schools)
    assert list(fit.emmeans("region").table["emmean"]) == pytest.approx([2, 7])
    assert fit.emmeans().table["emmean"][0] == pytest.approx(4.5)
    means = fit.emmeans(inner)
    assert list(means.table["region"]) == list("nnsss") and f"{inner} in region" in repr(means)
    assert list(fit.emmeans(inner, "region").pairs(level=0.9).table["estimate"]) == pytest.approx([-2, -2, -7, -5])
    assert np.isnan(fit.emmeans("region", nesting=None).table["emmean"][0])
    last = fit.emmeans("region", at={inner: schools[inner].iloc[-1]}).table
    assert list(last["emmean"]) == pytest.approx([np.nan, 11], nan_ok=True) and np.isnan(last["SE"][0])


def test_factors_that_only_share_a_call_are_crossed(schools):
    assert len(sl.lm("y ~ sex + I(region == 'n' & sex == 'f')", schools).emmeans("region").table) == 2


@pytest.mark.filterwarnings("ignore:.*([Aa]liased|Not estimable)")
def test_pairs_are_adjusted_only_for_the_means_that_exist(schools):
    pairs = sl.lm("y ~ region * rank", schools).emmeans("rank", "region")
    assert pairs.pairs(level=0.9).table.iloc[0].equals(pairs.pairs("none", level=0.9).table.iloc[0])
