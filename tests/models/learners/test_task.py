from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close
from sklearn.neighbors import KNeighborsClassifier

import statlearn as sl
from tests.models.learners.fitters import LEARNERS, forest, net

neighbours = partial(sl.learner, KNeighborsClassifier())


@pytest.fixture
def claims():
    """Counts that are all 0 or 1, but for the first."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=60), "claims": np.append(2, rng.random(59) < 0.3)})


@pytest.mark.parametrize("fitter", [sl.tree, forest, sl.svm, net])
def test_a_regression_stays_one_in_every_resample(fitter, claims):
    draws = sl.boot(fitter("claims ~ x", claims), lambda fit: len(fit.response_spec.classes), replicates=10).t
    assert np.ravel(draws).tolist() == [0] * 10


def test_a_regression_stays_one_in_the_fold_that_holds_out_its_only_two(claims):
    folds = np.arange(60) % 2
    shifted = sl.cv(sl.tree("I(claims + 5) ~ x", claims), folds=folds).by_fold
    close(sl.cv(sl.tree("claims ~ x", claims), folds=folds).by_fold, shifted)
    close(sl.tune(sl.tree, "claims ~ x", claims, {"cp": [0.01]}, folds=folds).table["cv"], np.mean(shifted))


def test_other_data_decides_the_task_anew(claims):
    fit = sl.tree("claims ~ x", claims)
    assert fit.update(data=claims[1:]).response_spec.classes == ("0", "1")
    assert fit.update(subset="claims < 2").response_spec.classes == ("0", "1")
    assert not np.any(sl.boot(fit, lambda own: len(own.response_spec.classes), replicates=10).t)


@pytest.mark.parametrize("fitter", [*LEARNERS, neighbours])
@pytest.mark.parametrize("others", [["versicolor"], ["versicolor", "virginica"]])
def test_a_resample_that_lacks_a_class_gives_it_no_probability(fitter, others, iris):
    data = pd.concat([iris[:2], iris[iris.Species.isin(others)][::3]])

    def statistic(fit):
        assert fit.response_spec.label in repr(fit)
        return fit.predict(data[:1], type="probs").iloc[0]

    draws = np.asarray(sl.boot(fitter("Species ~ Petal.Length", data), statistic, replicates=25).t)
    assert draws.shape == (25, 1 + len(others))
    close(draws.sum(axis=1), 1)
    assert 0 < (draws[:, 0] == 0).sum() < 25


@pytest.mark.parametrize("fitter", [*LEARNERS, neighbours])
def test_a_class_of_two_rows_loses_no_fold(fitter, iris):
    found = sl.cv(fitter("Species ~ .", iris[48:]), folds=np.arange(102) % 3, loss="zero_one")
    assert len(found.by_fold) == 3
    assert found.estimate < 0.15
