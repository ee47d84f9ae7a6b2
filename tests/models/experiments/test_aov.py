import tracemalloc

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn import r


def measures(subjects=8, seed=0):
    """Each subject under every combination of a and b."""
    rng = np.random.default_rng(seed)
    data = pd.MultiIndex.from_product([range(subjects), list("pq"), list("uvw")], names=["id", "a", "b"]).to_frame(
        False
    )
    return data.assign(
        subject="s" + data["id"].astype(str),
        group=np.where(data["id"] % 2, "treated", "control"),
        x=rng.normal(size=len(data)),
        y=rng.normal(size=len(data)) + rng.normal(size=subjects)[data["id"]],
    )


def test_a_plain_aov_is_an_lm_with_another_summary(mixed):
    fit, linear = sl.aov("y ~ x + g", mixed, weights="w"), sl.lm("y ~ x + g", mixed, weights="w")
    pd.testing.assert_frame_equal(fit.summary().table, linear.anova().table)
    pd.testing.assert_frame_equal(fit.summary().coefficients, linear.summary().table)
    pd.testing.assert_frame_equal(fit.summary(vcov="HC3").table, linear.summary(vcov="HC3").table)
    assert "Sum of Squares" in repr(fit.update(". ~ . - x"))


def test_two_measures_of_each_subject_give_the_paired_t_test():
    from scipy.stats import ttest_rel

    data = measures().query("b == 'u'")
    table = sl.aov("y ~ a + Error(subject)", data).summary().strata["Within"]
    assert table.loc["a", "Pr(>F)"] == pytest.approx(ttest_rel(data["y"][::2], data["y"][1::2]).pvalue)


@pytest.mark.filterwarnings("ignore:.*aliased", "ignore:There are as many")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("units", ["subject/(a * b)", "subject + a * b", "(subject + a + b)^2", "subject/x", "a:b + x"])
def test_a_stratum_is_what_its_term_adds_to_the_dense_error_model(units, seed):
    data = measures(seed=seed).sample(frac=0.75, random_state=seed)
    strata = sl.aov(f"y ~ 1 + Error({units})", data).summary().table.droplevel("term")
    dense = sl.aov(f"y ~ {units}", data).summary().table.rename({"Residuals": "Within"})
    assert list(strata.index) == list(dense.index)
    np.testing.assert_allclose(strata[["Df", "Sum Sq"]], dense[["Df", "Sum Sq"]], rtol=1e-8)


@pytest.mark.parametrize("column", ["I(x / 1e6)", "I(x + 1e6)"])
def test_a_covariates_units_change_no_test(column):
    plain, other = (sl.aov(f"y ~ {x} + a + Error(subject)", measures()).summary().table for x in ("x", column))
    np.testing.assert_allclose(other, plain, rtol=1e-7)


def test_an_offset_is_taken_from_the_response():
    expected = sl.aov("I(y - x) ~ a + Error(subject)", measures()).tidy()
    pd.testing.assert_frame_equal(sl.aov("y ~ a + offset(x) + Error(subject)", measures()).tidy(), expected)
    pd.testing.assert_frame_equal(sl.aov("y ~ a + Error(subject)", measures(), offset="x").tidy(), expected)


def test_a_row_without_its_subject_is_dropped_and_counted():
    data = measures()
    fit = sl.aov("y ~ a + Error(subject)", data.assign(subject=data["subject"].mask(data.index < 6)))
    pd.testing.assert_frame_equal(fit.tidy(), fit.update(data=data[6:]).tidy())
    assert "6" in fit.summary().notes[0]


def test_only_an_unbalanced_design_is_pointed_to_lmer():
    fit = sl.aov("y ~ group * a * b + Error(subject/(a * b))", measures(7))
    assert not fit.summary().notes
    notes = " ".join(fit.update(data=measures()[1:]).summary().notes)
    assert "singular" in notes
    assert "(1 | subject) + (1 | subject:a) + (1 | subject:b)', data)" in notes


@pytest.mark.parametrize(
    "verb", [lambda fit: fit.emmeans("a"), r.predict, r.residuals, r.TukeyHSD, sl.cv, lambda fit: fit.plot_effect("a")]
)
def test_what_strata_cannot_give_names_the_mixed_model(verb):
    fit = sl.aov("y ~ a + Error(subject/a)", measures())
    with pytest.raises((AttributeError, TypeError, ValueError), match=r"y ~ a \+ \(1 \| subject\) \+ \(1 \| subject:a"):
        verb(fit)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ a + Error(id/a)", {}, r"8 groups.*factor\(id\)"),
        ("y ~ a + Error(subject)", {"weights": "id"}, "cannot have weights"),
        ("y ~ a + Error(subject) + Error(b)", {}, "one Error"),
        ("y ~ a + Error(subject, b)", {}, "design's units"),
        ("y ~ a + Error(1)", {}, "design's units"),
        ("y ~ a * Error(subject)", {}, "interaction"),
    ],
)
def test_a_mistaken_error_term_is_refused(formula, options, words):
    with pytest.raises(ValueError, match=words):
        sl.aov(formula, measures(), **options)


def test_loaded_strata_print_as_before(tmp_path):
    fit = sl.aov("y ~ group * a + Error(factor(id)/a)", measures()[1:])
    loaded = sl.load(fit.save(tmp_path / "model"))
    assert (repr(loaded), repr(loaded.summary())) == (repr(fit), repr(fit.summary()))
    pd.testing.assert_series_equal(loaded.coef()["factor(id):a"], fit.coef()["factor(id):a"])


@pytest.mark.parametrize("units", ["subject/(a * b)", "subject * a * b"])
def test_memory_grows_with_the_rows_and_not_their_square(units):
    sl.aov(f"y ~ a + Error({units})", measures())  # so that imports do not count
    data = measures(2000).sample(frac=0.95, random_state=0)
    tracemalloc.start()
    fit = sl.aov(f"y ~ group * a * b + Error({units})", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.tidy()["df"].sum() == len(data) - 1
    assert peak < 40e6  # the Error model's matrix would take 1,100 MB


def test_tukey_equals_the_pairs_of_marginal_means_in_a_balanced_design():
    fit = sl.lm("y ~ subject + a * b", measures())
    found, pairs = fit.tukey_hsd("b").tidy(), fit.emmeans("b").pairs().tidy()
    np.testing.assert_allclose(found["estimate"], -pairs["estimate"])
    np.testing.assert_allclose(found["p_value"], pairs["p_value"])


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ 0 + a + b"])
def test_tukey_warns_only_where_the_order_of_terms_matters(formula):
    assert not sl.aov(formula, measures()).tukey_hsd().notes
    assert not sl.aov("y ~ a * b", measures()[1:]).tukey_hsd("a:b").notes
    with pytest.warns(sl.StatlearnWarning, match="emmeans"):
        sl.aov(formula, measures()[1:]).tukey_hsd()


def test_tukeys_plot_has_a_line_for_each_pair(axes):
    ax = sl.aov("y ~ b", measures()).tukey_hsd().plot(axes())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["v-u", "w-u", "w-v"]


def test_a_table_of_three_factors_holds_each_cells_mean():
    data = measures()
    tables = sl.aov("y ~ a * b * group", data).model_tables("means")
    expected = data.pivot_table("y", ["a", "group"], "b")
    pd.testing.assert_frame_equal(tables.tables["a:b:group"], expected)
    assert "p:control" in repr(tables)


def test_a_difference_of_means_has_the_error_of_its_own_stratum():
    fit = sl.aov("y ~ group * a + Error(subject)", measures())
    errors = fit.model_tables("means", se=True).se
    assert errors["group"] ** 2 == pytest.approx(2 * fit.summary().strata["subject"]["Mean Sq"].iloc[-1] / 24)
    assert np.isnan(errors["group:a"])
    with pytest.raises(ValueError, match="lmer"):
        fit.update(data=measures()[1:]).model_tables()


def test_levenes_test_is_scipys_from_a_formula_or_a_fit():
    from scipy.stats import levene

    data = measures()[3:]
    expected = levene(*(cell["y"] for _, cell in data.groupby(["a", "b"]))).pvalue
    for found in r.leveneTest("y ~ a * b", data), r.leveneTest(sl.lm("y ~ a * b", data)):
        assert found.table.loc["group", "Pr(>F)"] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:There are as many")
@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda data: sl.aov("y ~ id", data).tukey_hsd(), r"factor\(\)"),
        (lambda data: sl.aov("y ~ a", data).tukey_hsd("b"), "terms with means"),
        (lambda data: sl.aov("y ~ a", data, weights="id").tukey_hsd(), "emmeans"),
        (lambda data: sl.aov("y ~ subject * a * b", data).tukey_hsd(), "no residual"),
        (lambda data: sl.levene_test("y ~ id", data), r"factor\(id\)"),
        (lambda data: sl.levene_test("y ~ subject * b", data), "fewer factors"),
    ],
)
def test_comparisons_that_cannot_be_made_say_why(call, words):
    with pytest.raises(ValueError, match=words):
        call(measures())
