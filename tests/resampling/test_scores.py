import numpy as np
import pytest

import statlearn as sl


def test_the_estimate_pools_rows_and_the_error_comes_from_folds(mixed):
    result = sl.cv(sl.lm("y ~ x", mixed), folds=6, loss="mae")
    losses = (mixed.y - result.predictions).abs()
    assert result.estimate == pytest.approx(losses.mean())
    assert result.se == pytest.approx(losses.groupby(result.folds).mean().sem())


def test_repeats_do_not_shrink_the_standard_error(mixed):
    result = sl.cv(sl.lm("y ~ x", mixed), repeats=8)
    assert result.se == pytest.approx(np.sqrt((result.by_fold.sem() ** 2).mean()))


def test_weights_carry_into_the_loss(mixed):
    result = sl.cv(sl.lm("y ~ x", mixed, weights="w"), loss="rmse")
    assert result.estimate == pytest.approx(np.sqrt(np.average((mixed.y - result.predictions) ** 2, weights=mixed.w)))


def test_auc_is_averaged_over_folds_and_cannot_be_leave_one_out(mixed):
    fit = sl.glm("event ~ x", mixed, "binomial")
    result = sl.cv(fit, 4, loss="auc", strata="event")
    held = result.predictions[result.folds == 1]
    events = mixed.event[held.index] == "yes"
    assert result.by_fold[1] == pytest.approx((held[events].to_numpy()[:, None] > held[~events].to_numpy()).mean())
    with pytest.raises(ValueError, match="leave-one-out"):
        sl.cv(fit, "loo", loss="auc")


def test_counts_of_successes_score_as_the_trials_they_stand_for(mixed):
    rows = mixed.assign(hit=(mixed.event == "yes") * 1)
    table = rows.groupby("g").hit.agg(["sum", "count"]).reset_index().rename(columns={"sum": "s", "count": "n"})
    grouped, single = (
        sl.glm("cbind(s, n - s) ~ I(g == 'b')", table, "binomial"),
        sl.glm("hit ~ I(g == 'b')", rows, "binomial"),
    )
    for loss in ("log_loss", "brier", "zero_one", "auc", sl.cost(false_negative=3, false_positive=1)):
        assert grouped.score(table, loss) == pytest.approx(single.score(rows, loss))
