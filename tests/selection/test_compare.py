import numpy as np
import pytest

import statlearn as sl


def test_the_table_pairs_each_candidate_with_the_best(mixed):
    fits = {"small": sl.lm("y ~ z", mixed), "right": sl.lm("y ~ x + z + g", mixed)}
    table = sl.compare(fits, 6).table
    gaps = sl.cv(fits["small"], 6).by_fold - sl.cv(fits["right"], 6).by_fold
    assert list(table.loc["small", ["diff", "diff_se", "wins"]]) == pytest.approx(
        [gaps.mean(), gaps.sem(), (gaps < 0).mean()]
    )
    assert table.loc["right", "train"] == pytest.approx(fits["right"].score())


def test_responses_on_different_scales_need_a_way_back(cars):
    fits = [sl.lm("mpg ~ weight", cars), sl.lm("log(mpg) ~ weight", cars)]
    with pytest.raises(sl.DataError, match="different scales"):
        sl.compare(fits)
    with pytest.raises(sl.DataError, match="different scales"):
        sl.compare(fits, back_transform=np.square)
    by_hand = ((cars.mpg - np.exp(sl.cv(fits[1]).predictions)) ** 2).mean()
    assert sl.compare(fits, back_transform={"log(mpg)": np.exp}).table["cv"].iloc[1] == pytest.approx(by_hand)


def test_fits_to_different_frames_are_matched_by_index(mixed):
    part = mixed.iloc[:20:-1]
    result = sl.compare({"all": sl.lm("y ~ x", mixed), "part": sl.lm("y ~ x", part)})
    assert result.table.loc["all", "cv"] == pytest.approx(result.table.loc["part", "cv"])


def test_training_and_test_losses_come_from_the_common_rows(cars):
    table = sl.compare(
        {"part": sl.lm("mpg ~ weight", cars[:300]), "all": sl.lm("mpg ~ weight", cars)}, test=cars[300:]
    ).table
    np.testing.assert_allclose(table.loc["part", ["train", "test"]], table.loc["all", ["train", "test"]])


def test_fits_whose_columns_only_share_their_names_are_not_nested(cars):
    fits = []
    for k in (3, 4):  # noqa: B007
        fits.append(sl.lm("mpg ~ ns(weight, k)", cars))
    with pytest.warns(sl.StatlearnWarning, match="not nested"):
        sl.anova(*fits)


def test_the_advised_back_transform_undoes_the_response(cars):
    fits = [sl.lm("sqrt(mpg) ~ weight", cars), sl.lm("mpg ~ weight", cars)]
    with pytest.raises(sl.DataError, match=r"back_transform=\{'sqrt\(mpg\)': np.square\}"):
        sl.compare(fits)
    found = sl.compare(fits, back_transform={"sqrt(mpg)": np.square}).table.cv.iloc[0]
    assert found == pytest.approx(((cars.mpg - sl.cv(fits[0]).predictions ** 2) ** 2).mean())


@pytest.mark.parametrize(
    ("fits", "words"),
    [
        (lambda d: [sl.lm("y ~ x", d), sl.lm("z ~ x", d)], "different columns"),
        (lambda d: [sl.polr("grade ~ x", d), sl.multinom("grade ~ x", d.astype({"grade": str}))], "different orders"),
        (lambda d: [sl.glm(f"I(y > {cut}) ~ x", d, "binomial") for cut in (0, 1)], "rows in different classes"),
        (
            lambda d: [sl.glm("flag ~ x", d, "binomial"), sl.lm("flag ~ x", d)],
            "two classes and the second as a numeric",
        ),
    ],
)
def test_models_of_different_responses_are_refused_with_the_reason(mixed, fits, words):
    with pytest.raises(sl.DataError, match=words):
        sl.compare(fits(mixed))


def test_one_model_fitted_in_two_ways_ties_with_itself(r_data):
    fits = [sl.tree("Days ~ Eth", r_data("quine")), sl.glm("Days ~ Eth", r_data("quine"), "poisson")]
    for order in (fits, fits[::-1]):
        found = sl.compare(order)
        assert found.best.call.name == order[0].call.name
        assert not found.table[["diff", "diff_se"]].any(axis=None)
        assert "does just as well" in found.verdict()


def test_a_test_loss_is_infinite_for_a_mean_that_the_family_cannot_have(r_data):
    air = r_data("airquality").dropna()
    assert sl.compare([sl.glm("Ozone ~ Temp", air, "Gamma")], test=air.assign(Temp=130)).table.test.item() == np.inf
