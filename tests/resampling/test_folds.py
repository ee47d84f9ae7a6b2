import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.r import set_seed


def test_strata_groups_and_time_shape_the_folds(mixed):
    fit = sl.lm("y ~ x", mixed)
    counts = pd.crosstab(sl.cv(fit, 7, strata="g").folds, mixed.g)
    assert (counts.max() - counts.min()).max() <= 1
    family = np.arange(120) // 4
    assert sl.cv(fit, 5, groups=family, strata="flag").folds.groupby(family).nunique().max() == 1
    ahead = sl.cv(fit, sl.forward(3, time="z"))
    last = mixed[ahead.folds == 3]
    np.testing.assert_allclose(
        ahead.predictions[last.index], sl.lm("y ~ x", mixed[mixed.z < last.z.min()]).predict(last)
    )


def test_fold_labels_are_matched_by_index(mixed):
    fit, labels = sl.lm("y ~ x", mixed), pd.Series(np.arange(120) // 40, mixed.index)
    assert sl.cv(fit, labels.sort_index()).estimate == sl.cv(fit, labels.to_numpy()).estimate


def test_folds_follow_their_own_seed_and_not_the_shared_stream(cars):
    fit = sl.lm("mpg ~ weight", cars)
    before = sl.cv(fit).estimate
    set_seed(17)
    assert sl.cv(fit).estimate == before != sl.cv(fit, seed=17).estimate


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 1}, "from 2 up"),
        ({"folds": 0.25}, r"holdout\(0.25\)"),
        ({"folds": 500}, "more than the 120 rows"),
        ({"folds": "loo", "repeats": 2}, "drawn at random"),
        ({"folds": [1, 2]}, "2 values"),
        ({"folds": "LOO"}, '"loo"'),
        ({"loss": "auc"}, "numeric response"),
    ],
)
def test_bad_options_say_what_is_allowed(mixed, options, words):
    with pytest.raises(ValueError, match=words):
        sl.cv(sl.lm("y ~ x", mixed), **options)
