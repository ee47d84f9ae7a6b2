import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_marginal_means_state_their_grid_and_treat_two_values_as_a_factor(mixed):
    data = mixed.assign(dose=np.where(mixed.z > 4, 10, 0))
    fit = sl.lm("y ~ g * dose + x", data)
    means = fit.emmeans("g")
    assert means.table["emmean"][0] == pytest.approx(
        fit.predict({"g": "a", "dose": [0, 10], "x": data.x.mean()}).mean()
    )
    assert "levels of dose (2)" in repr(means) and "Held at x = " in repr(means)


@pytest.mark.parametrize(
    ("left", "undo"),
    [
        ("log(z + 1)", np.expm1),
        ("log(2 + z)", lambda eta: np.exp(eta) - 2),
        ("log(z - 0.5)", lambda eta: np.exp(eta) + 0.5),
        ("log1p(z)", np.expm1),
        ("log2(z)", np.exp2),
        ("np.log10(z)", lambda eta: 10**eta),
        ("log(z, base = 3)", lambda eta: 3**eta),
        ("I(100 * log(z))", lambda eta: np.exp(eta / 100)),
        ("2 * sqrt(z + 1)", lambda eta: (eta / 2) ** 2 - 1),
    ],
)
def test_marginal_means_on_the_response_scale_undo_the_whole_transform(mixed, left, undo):
    fit, ends = sl.lm(f"{left} ~ g + x", mixed), ["lower.CL", "upper.CL"]
    on, back = fit.emmeans("g").table, fit.emmeans("g", type="response").table
    np.testing.assert_allclose(back[["response", *ends]], undo(on[["emmean", *ends]]))
    np.testing.assert_allclose(back.SE, on.SE * (undo(on.emmean + 1e-6) - undo(on.emmean - 1e-6)) / 2e-6, rtol=1e-6)


def test_ratios_of_means_are_the_same_in_any_base_and_do_not_survive_a_shift(mixed):
    natural, common, shifted = (
        sl.lm(f"{left} ~ g + x", mixed).emmeans("g", type="response").pairs(level=0.9).table
        for left in ("log(z)", "log10(z)", "log(z + 1)")
    )
    pd.testing.assert_frame_equal(natural, common)
    assert "ratio" in natural
    assert "ratio" not in shifted


def test_marginal_means_say_what_they_measure_when_that_is_no_column(mixed):
    with pytest.warns(sl.StatlearnWarning, match=r"means of I\(1/z\)"):
        sl.lm("I(1/z) ~ g", mixed).emmeans("g", type="response")
    assert "log scale, to z/w." in str(sl.lm("log(z/w) ~ g", mixed).emmeans("g", type="response"))
    with pytest.raises(ValueError, match=r'emmeans\("g"\).pairs\(\)'):
        sl.lm("y ~ g", mixed).emmeans("pairwise ~ g")


@pytest.mark.parametrize("made", ["factor(z > 4)", "factor(round(z / 4))", "cut(z, 3)"])
def test_a_number_made_a_factor_is_averaged_over_the_same_values_in_every_group(mixed, made):
    fit = sl.lm(f"y ~ g + {made} + I(x > 0)", mixed)
    expected = fit.predict({"g": "a", "z": mixed.z.unique(), "x": mixed.x.mean()}).mean()
    assert fit.emmeans("g").table["emmean"][0] == pytest.approx(expected)


def test_means_beyond_the_training_range_say_so_unless_it_is_an_offset(mixed):
    fit = sl.glm("visits ~ g + z + offset(log(w))", mixed, "poisson")
    with pytest.warns(UserWarning, match="z = 99 is outside the training range"):
        assert "extrapolated" in repr(fit.emmeans("g", at={"z": [mixed.z.max(), 99]}).pairs())
    assert "extrapolated" not in repr(fit.emmeans("g", at={"z": mixed.z.max(), "w": 1000}))


def test_a_link_is_undone_but_not_a_transform_beneath_it(mixed):
    fit = sl.glm("sqrt(z) ~ g", mixed, "gaussian", "log")
    means = fit.emmeans("g", type="response")
    assert list(means.table["response"]) == pytest.approx(list(np.sqrt(mixed.z).groupby(mixed.g).mean()))
    assert "sqrt(z)" in repr(means)


@pytest.mark.parametrize(
    "make",
    [
        lambda data: sl.lm("log(z) ~ g * flag + poly(x, 2) + factor(w)", data),
        lambda data: sl.glm("visits ~ g + flag + x + offset(log(z))", data, "poisson"),
        lambda data: sl.glm("visits ~ g + flag + x", data, "quasipoisson", offset=np.log(data.z.to_numpy())),
        lambda data: sl.glm_nb("I(visits^2) ~ g + flag + x", data),
        lambda data: sl.polr("grade ~ g + flag + ns(x, 2)", data),
        lambda data: sl.multinom("grade ~ g + flag + x", data),
    ],
)
@pytest.mark.parametrize(
    "options", [{"type": "link"}, {"type": "response", "by": "flag", "at": {"x": [0, 1]}}], ids=str
)
def test_a_loaded_model_has_the_same_marginal_means(mixed, make, options, tmp_path):
    fit = make(mixed)
    ours, theirs = (one.emmeans("g", **options) for one in (sl.load(fit.save(tmp_path / "m")), fit))
    pd.testing.assert_frame_equal(ours.table, theirs.table)
    assert repr(ours.pairs()) == repr(theirs.pairs())


def test_a_loaded_model_takes_the_values_that_it_did_not_keep_from_at(mixed, tmp_path):
    fit = sl.lm("y ~ g + cut(z, 3)", mixed)
    loaded = sl.load(fit.save(tmp_path / "m"))
    with pytest.raises(ValueError, match=r"at=\{'z'"):
        loaded.emmeans("g")
    pd.testing.assert_frame_equal(*(one.emmeans("g", at={"z": [2, 4]}).table for one in (loaded, fit)))


def test_a_missing_value_in_at_is_named(mixed):
    with pytest.raises(ValueError, match="at gives x a missing value"):
        sl.lm("y ~ g + x", mixed).emmeans("g", at={"x": [1, np.nan]})


def test_the_mean_of_a_model_without_coefficients_is_its_offset(mixed):
    assert sl.lm("y ~ 0 + offset(z)", mixed).emmeans().table["emmean"].item() == pytest.approx(mixed.z.mean())


def test_a_name_in_backticks_may_hold_the_signs_of_a_formula(mixed):
    fit = sl.lm("y ~ `a|b` * `c~d`", mixed.rename(columns={"g": "a|b", "flag": "c~d"}))
    expected = sl.lm("y ~ g * flag", mixed).emmeans("g", "flag").pairs().table["estimate"]
    pd.testing.assert_series_equal(fit.emmeans("`a|b` | `c~d`").pairs().table["estimate"], expected)
