import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.base.random_streams import Stream
from tests.models.every_model import MODELS, RIGHT


def by_refits(fitter, data, loss, replicates, units=None):
    """The mean loss of the resamples' fits on their own rows and on the data."""
    units = np.arange(len(data)) if units is None else units.to_numpy()
    stream, size, found = Stream(1), units.max() + 1, []
    for _ in range(replicates):
        counts = np.bincount(stream.indices(size, size, replace=True), minlength=size)
        drawn = data.iloc[np.repeat(np.arange(len(data)), counts[units])]
        fit = fitter(drawn)
        found.append([fit.score(drawn, loss), fit.score(data, loss)])
    return np.mean(found, axis=0)


@pytest.mark.parametrize(
    ("fitter", "loss"),
    [
        (lambda data: sl.step(sl.glm(f"event ~ {RIGHT}", data, "binomial")), "auc"),
        (lambda data: sl.lm("y ~ ns(x, 3)", data, weights="visits"), "mse"),
        (lambda data: sl.cv_glmnet(f"y ~ {RIGHT}", data, groups=None if data.index.is_unique else "row"), "mse"),
        (lambda data: sl.coxph("Surv(z, event == 'yes') ~ x + g", data), "concordance"),
    ],
)
def test_each_resample_learns_everything_anew(mixed, fitter, loss):
    data = mixed.assign(row=np.arange(len(mixed)))
    found = sl.optimism(fitter(data), replicates=4, loss=loss).table.loc[loss]
    training, test = by_refits(fitter, data, loss, 4)
    np.testing.assert_allclose(found[["training", "test"]], [training, test], 1e-6)
    assert found["index.corrected"] == pytest.approx(fitter(data).score(loss=loss) - training + test)


def test_groups_are_drawn_whole(mixed):
    data = mixed.assign(site=np.arange(len(mixed)) % 15)
    found = sl.optimism(sl.lm("y ~ x", data), replicates=5, groups="site").table.loc["MSE", ["training", "test"]]
    np.testing.assert_allclose(found, by_refits(lambda rows: sl.lm("y ~ x", rows), data, "mse", 5, data.site))


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_corrected_measures(mixed, name):
    fitter, response, _ = MODELS[name]
    places = np.arange(len(mixed))
    fit = fitter(f"{response} ~ {RIGHT}", mixed.assign(fold=places % 4, batch=places % 6))
    found = sl.optimism(fit, replicates=2)
    assert found.table["n"].iloc[0] == 2
    assert np.isfinite(found.tidy()["estimate"][0])
    assert "index.corrected" in repr(found)


def test_resamples_that_lack_a_level_are_counted_out(mixed):
    fit = sl.lm("y ~ x + rare", mixed.assign(rare=["a"] + ["b", "c"] * 59 + ["b"]))
    with pytest.warns(sl.StatlearnWarning, match="of 20 resamples failed"):
        assert 0 < sl.optimism(fit, replicates=20).table["n"].iloc[0] < 20


def test_a_model_that_memorises_noise_is_sent_to_cv():
    rng = np.random.default_rng(1)
    noise = pd.DataFrame({"x": rng.normal(size=80), "z": rng.normal(size=80), "y": rng.choice(["a", "b"], 80)})
    with pytest.warns(sl.StatlearnWarning) as caught:
        sl.optimism(sl.random_forest("y ~ x + z", noise, ntree=50), replicates=3)
    assert any("memorises" in str(one.message) for one in caught)


def test_a_matched_set_that_is_drawn_twice_counts_as_two(mixed):
    data = mixed.assign(case=np.arange(len(mixed)) % 4 == 0, set=np.arange(len(mixed)) // 4)

    def fitter(rows):
        copies = rows.groupby(level=0).cumcount().to_numpy()
        return sl.clogit("case ~ x + strata(set)", rows.assign(set=rows.set + 100 * copies))

    stream, scores = Stream(1), []
    for _ in range(3):
        counts = np.bincount(stream.indices(30, 30, replace=True), minlength=30)
        scores.append(fitter(data.loc[data.index.repeat(counts[data.set])]).score(loss="concordance"))
    assert sl.optimism(fitter(data), replicates=3).table.loc["C", "training"] == pytest.approx(np.mean(scores))


def test_a_choice_by_tune_is_made_again_with_copies_kept_together(mixed):
    def fitter(rows):
        groups = None if rows.index.is_unique else "row"
        return sl.tune(sl.lm, "y ~ poly(z, k)", rows, {"k": [1, 2, 3, 4]}, groups=groups).best

    data = mixed.assign(row=np.arange(len(mixed)))
    found = sl.optimism(fitter(data), replicates=8).table.loc["MSE", ["training", "test"]]
    np.testing.assert_allclose(found, by_refits(fitter, data, "mse", 8))
