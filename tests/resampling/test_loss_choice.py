from functools import partial

import numpy as np
import pytest
from scipy import stats

import statlearn as sl


def test_a_nested_loss_does_not_depend_on_the_order_of_the_candidates(cars):
    fits = [sl.glm("cylinders ~ weight", cars, "poisson"), sl.lm("cylinders ~ weight", cars)]
    first, second = (sl.compare(own, folds=3).nested() for own in (fits, fits[::-1]))
    assert first.estimate == pytest.approx(second.estimate)
    with pytest.raises(ValueError, match="different deviances"):
        sl.compare(fits, folds=3).nested(loss="deviance")


def held_out_log_loss(fitter, data, folds, log_density):
    losses = []
    for fold in np.unique(folds):
        fit, held = fitter(data[folds != fold]), data[folds == fold]
        losses += list(-log_density(fit, held, fit.predict(held, type="response")))
    return np.mean(losses)


def test_negative_binomial_models_are_scored_by_each_folds_own_theta(r_data):
    def log_density(fit, held, mean):
        theta = fit.family().theta
        return stats.nbinom.logpmf(held.Days, theta, theta / (theta + mean))

    quine, folds = r_data("quine"), np.arange(146) % 4
    fitter = partial(sl.glm_nb, "Days ~ Eth")
    found = sl.cv(fitter(quine), folds)
    assert found.loss == "log_loss"
    assert found.estimate == pytest.approx(held_out_log_loss(fitter, quine, folds, log_density))
    assert found.estimate < sl.cv(sl.glm_nb("Days ~ 1", quine), folds).estimate


def test_families_with_different_deviances_are_compared_by_their_likelihoods(cars):
    def log_density(fit, held, mean):
        return stats.norm.logpdf(held.mpg, mean, np.sqrt(fit.deviance() / fit.nobs()))

    folds, fitter = np.arange(392) % 4, partial(sl.lm, "mpg ~ weight")
    table = sl.compare({"gamma": sl.glm("mpg ~ weight", cars, "Gamma"), "normal": fitter(cars)}, folds).table
    assert table.cv["normal"] == pytest.approx(held_out_log_loss(fitter, cars, folds, log_density))
    assert table.cv["gamma"] < table.cv["normal"]


@pytest.mark.parametrize(
    ("first", "second", "default", "refused"),
    [
        ("poisson", "quasipoisson", "deviance", ["log_loss"]),
        ("poisson", "negative binomial", "log_loss", ["deviance"]),
        ("negative binomial", "negative binomial", "log_loss", ["deviance"]),
        ("poisson", "gaussian", "mse", ["deviance", "log_loss"]),
        ("poisson", "tree", "mse", ["deviance", "log_loss"]),
    ],
)
def test_a_loss_is_what_its_name_says_or_an_error(r_data, first, second, default, refused):
    fitters = {"negative binomial": sl.glm_nb, "tree": sl.tree}
    fits = [
        fitters.get(kind, partial(sl.glm, family=kind))(formula, r_data("quine"))
        for kind, formula in ((first, "Days ~ Eth"), (second, "Days ~ Age"))
    ]
    assert f"\n{default} on 146 rows" in repr(sl.compare(fits, 3))
    for loss in refused:
        with pytest.raises(ValueError, match=f'loss="{loss}" does not exist here'):
            sl.compare(fits, 3, loss=loss)
