import itertools

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.formula.groupings import read_groupings, read_one_grouping
from statlearn.tables.levels import ranks
from statlearn.tables.table import as_table
from statlearn.tables.values import missing


@pytest.fixture
def panel():
    """The codes of firm and year overlap, so that their sum, product and power group the rows differently."""
    rng = np.random.default_rng(2)
    data = pd.DataFrame(itertools.product(range(1, 7), range(1, 5), range(4)), columns=["firm", "year", "visit"])
    data = data.assign(x=rng.normal(size=96), cell=data.firm * 10 + data.year)
    return data.assign(y=data.x + rng.normal(size=7)[data.firm] + rng.normal(size=96)).sample(frac=1, random_state=1)


SEVERAL = {
    "formula": lambda data: "~ firm + year",
    "no tilde": lambda data: "firm + year",
    "star": lambda data: "~ (firm * year)",
    "list": lambda data: ["firm", "year"],
    "tuple": lambda data: ("firm", "year"),
    "frame": lambda data: data[["firm", "year"]].sort_index(),
    "arrays": lambda data: [data.firm.to_numpy(), data.year.to_numpy()],
}
COMBINED = {
    "colon": lambda data: "~ firm:year",
    "caret": lambda data: "firm^year",
    "call": lambda data: "interaction(firm, year)",
    "arithmetic": lambda data: "I(10 * firm + year)",
    "list of one": lambda data: ["cell"],
    "array": lambda data: data.cell.to_numpy(),
    "labels": lambda data: [f"cell {cell}" for cell in data.cell],
    "series in another order": lambda data: data.cell.sort_index(),
}


def is_same_partition(first, second):
    pairs = set(zip(first, second, strict=True))
    return len(pairs) == len(set(first)) == len(set(second))


@pytest.mark.parametrize("spelling", SEVERAL)
def test_several_columns_are_never_added_up(panel, spelling):
    given, fit = SEVERAL[spelling](panel), sl.lm("y ~ x", panel)
    firms, years = read_groupings(as_table(panel), "cluster", given)
    assert is_same_partition(ranks(firms.values), panel.firm)
    assert is_same_partition(ranks(years.values), panel.year)
    assert (pd.crosstab(sl.cv(fit, 4, strata=given).folds, panel.cell) == 1).all(axis=None)
    assert len(fit.avg_slopes("x", by=given).table) == 24
    for verb in (sl.cv, sl.boot):
        with pytest.raises(sl.FormulaError, match="groups names 2 columns"):
            verb(fit, groups=given)


@pytest.mark.parametrize("spelling", SEVERAL)
def test_several_clusters_give_the_two_way_variance(panel, spelling):
    fit = sl.lm("y ~ 1", panel)
    two_way = fit.vcov(cluster="firm") + fit.vcov(cluster="year") - fit.vcov(cluster="cell")
    pd.testing.assert_frame_equal(fit.vcov(cluster=SEVERAL[spelling](panel)), two_way)


@pytest.mark.parametrize("spelling", COMBINED)
def test_a_combination_is_one_grouping_for_every_argument(panel, spelling):
    given, fit = COMBINED[spelling](panel), sl.lm("y ~ x", panel)
    assert is_same_partition(ranks(read_one_grouping(as_table(panel), "groups", given)), panel.cell)
    pd.testing.assert_frame_equal(fit.vcov(cluster=given), fit.vcov(cluster="cell"))
    assert is_same_partition(sl.cv(fit, "loo", groups=given).folds, panel.cell)
    assert "of 24 groups" in repr(sl.boot(fit, groups=given, replicates=2))


def test_a_combination_is_missing_where_any_part_is():
    table = as_table({"a": [1, 1, None, 2], "b": ["u", None, "u", "u"]})
    assert list(missing(read_one_grouping(table, "groups", "a:b"))) == [False, True, True, False]


def test_labels_with_colons_do_not_merge():
    table = as_table({"a": ["u:v", "u"], "b": ["w", "v:w"]})
    assert len(set(ranks(read_one_grouping(table, "groups", "a:b")))) == 2


def test_a_columns_own_name_is_not_read_as_a_formula(panel):
    table = as_table(panel.rename(columns={"cell": "firm + year"}))
    assert is_same_partition(ranks(read_one_grouping(table, "groups", "firm + year")), panel.cell)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("~ 1 | cell", "cell"),
        ("firm/year", "firm:year"),
        ("cell - 1", "I(cell - 1)"),
        ("firm + year", "firm:year"),
        (["firm", "fiscal year"], "firm:`fiscal year`"),
    ],
)
def test_what_cannot_be_read_gets_advice_that_can(panel, given, advice):
    table = as_table(panel.assign(**{"fiscal year": panel.year}))
    with pytest.raises(sl.FormulaError) as caught:
        read_one_grouping(table, "groups", given)
    assert advice in str(caught.value).removeprefix(f"groups={given!r}")
    assert is_same_partition(ranks(read_one_grouping(table, "groups", advice)), panel.cell)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("firm | year", "names columns"),
        ("~ .", "names columns"),
        ("y ~ firm", "nothing on the left"),
        ("frim", "Did you mean 'firm'"),
        (True, "must name a column"),
        ([], "empty list"),
        (np.arange(5), "5 values"),
    ],
)
def test_what_names_no_grouping_is_refused(panel, given, words):
    with pytest.raises((TypeError, ValueError), match=words):
        read_groupings(as_table(panel), "cluster", given)
