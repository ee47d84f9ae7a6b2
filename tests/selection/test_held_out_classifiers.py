import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.resampling.losses import auc


def test_repeats_are_pooled_and_add_no_evidence(mixed):
    fit, truth = sl.glm("event ~ x + g", mixed, "binomial"), (mixed.event == "yes").to_numpy(float)
    once, often = sl.cv(fit), sl.cv(fit, repeats=5)
    assert often.roc().auc == pytest.approx(auc(np.repeat(truth, 5), often.predictions.to_numpy().ravel(), None))
    assert often.roc().se == pytest.approx(once.roc().se, rel=0.1)
    np.testing.assert_allclose(
        often.calibration().coefficients.iloc[:, 1], once.calibration().coefficients.iloc[:, 1], 0.1
    )
    assert often.confusion().table.to_numpy().sum() == pytest.approx(len(mixed))
    assert often.roc().test(once.roc()).name == "Z"


@pytest.mark.parametrize("folds", [5, sl.holdout(0.4), sl.forward(3)])
def test_the_confusion_table_has_the_rows_weights_and_threshold_of_the_loss(mixed, folds):
    fit = sl.glm("event ~ x", mixed, "binomial", weights="visits")
    found = sl.cv(fit, folds, loss=sl.cost(false_negative=3, false_positive=1))
    table, p = found.confusion().table, found.predictions.dropna()
    rows = mixed.loc[p.index]
    np.testing.assert_allclose(table, pd.crosstab(rows.event, p > 0.25, rows.visits, aggfunc="sum").fillna(0))


def test_copies_within_a_group_add_no_evidence(mixed):
    data = mixed.assign(person=np.arange(len(mixed)))
    single, triple = (
        sl.cv(sl.glm("event ~ x", rows, "binomial"), groups="person") for rows in (data, pd.concat([data] * 3))
    )
    assert triple.roc().se == pytest.approx(single.roc().se)
    np.testing.assert_allclose(triple.calibration().coefficients, single.calibration().coefficients, 1e-6)
    plain = sl.cv(sl.glm("event ~ x", data, "binomial"), single.folds)
    assert single.roc().se == pytest.approx(plain.roc().se)


def test_several_classes_need_an_event_and_numbers_have_no_curve(mixed):
    found = sl.cv(sl.multinom("grade ~ x", mixed), loss="zero_one")
    assert found.confusion().accuracy == pytest.approx(1 - found.estimate)
    with pytest.raises(ValueError, match="pass event="):
        found.roc()
    with pytest.raises(ValueError, match="model of classes"):
        sl.cv(sl.lm("y ~ x", mixed)).calibration()


def test_the_groups_of_the_outer_folds_reach_the_standard_errors(mixed):
    data = mixed.assign(site=np.arange(len(mixed)) % 15)
    choice = sl.tune(sl.glm, "event ~ poly(x, k)", data, {"k": [1, 2]}, folds=3, family="binomial")
    assert "15 groups" in repr(sl.cv(choice, 3, groups="site").roc())
