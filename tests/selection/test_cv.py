import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.fit import Fit
from statlearn.models.regression.glm import Glm
from statlearn.models.regression.linear_folds import LinearFolds
from statlearn.models.regression.lm import Lm
from statlearn.resampling import loop

SCHEMES = [{"folds": 5, "repeats": 2}, {"folds": "loo"}, {"folds": sl.holdout(0.3)}, {"folds": sl.forward(3, "z")}]


@pytest.fixture
def shortcuts(monkeypatch):
    """For each call of the least-squares shortcut, how many folds it left to refits."""
    left, held_out = [], LinearFolds.held_out

    def counted(self, rows, plan):
        means, pending = held_out(self, rows, plan)
        left.append(len(pending))
        return means, pending

    monkeypatch.setattr(LinearFolds, "held_out", counted)
    return left


def forbid_shortcuts(patch):
    for kind in (Lm, Glm):
        patch.setattr(kind, "refits", Fit.refits)


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize(
    "right",
    [
        "poly(x, 3) * g + scale(z) + offset(w / 9)",
        "x + I(2 * x) + rare",
        "poly(x, 2):z",
        "0 + scale(x) + z",
        "ns(x, 3) + I(z - mean(z))",
        "x + offset(z / max(z))",
    ],
)
def test_every_shortcut_equals_plain_refitting(mixed, monkeypatch, scheme, family, right):
    data = mixed.head(45).assign(rare=["one"] + ["u", "v"] * 22)
    options = {"weights": "w - (z > 4.5)"}
    fit = sl.glm(f"visits ~ {right}", data, family, **options) if family else sl.lm(f"y ~ {right}", data, **options)
    quick = sl.cv(fit, **scheme)
    forbid_shortcuts(monkeypatch)
    plain = sl.cv(fit, **scheme)
    np.testing.assert_allclose(quick.predictions, plain.predictions, rtol=1e-6)
    assert (quick.estimate, quick.se) == pytest.approx((plain.estimate, plain.se))


@pytest.mark.filterwarnings("ignore:.*could not be scored", "ignore:.*warned in")
@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
@pytest.mark.parametrize("right", ["poly(x, k)", "g * poly(x, degree = k) + z", "poly(exp(2 * x), k)"])
def test_a_degree_sweep_equals_fitting_each_degree(mixed, monkeypatch, shortcuts, scheme, right):
    def sweep():
        return sl.tune(
            sl.lm, f"y ~ {right}", mixed.head(70), {"k": [3, 1, 5]}, test=mixed.tail(50), weights="w", **scheme
        )

    quick = sweep()
    assert len(shortcuts) == 1
    forbid_shortcuts(monkeypatch)
    pd.testing.assert_frame_equal(quick.table, sweep().table, rtol=1e-6)
    assert len(shortcuts) == 1


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_least_squares_needs_no_refits_on_ordinary_data(mixed, shortcuts, scheme):
    sl.cv(sl.lm("y ~ poly(x, 3) * g + scale(z)", mixed, weights="w"), **scheme)
    assert shortcuts == [0]


def test_a_glm_is_cross_validated_from_its_own_design(mixed, monkeypatch):
    fit = sl.glm("visits ~ poly(x, 3) + g", mixed, "poisson")
    expected = sl.cv(fit).estimate
    monkeypatch.setattr("statlearn.models.model_call.ModelCall.refit", lambda *given: pytest.fail("It refitted."))
    assert sl.cv(fit).estimate == expected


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


def test_a_function_may_give_row_losses_or_one_number(mixed):
    fit = sl.lm("y ~ x", mixed)
    for loss in (lambda y, p: abs(y - p), lambda y, p: abs(y - p).mean()):
        assert sl.cv(fit, loss=loss).estimate == pytest.approx(sl.cv(fit, loss="mae").estimate)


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


def test_a_level_in_one_row_is_reported_and_left_out_for_all(mixed):
    data = mixed.assign(g=["lone", *mixed.g[1:]])
    with pytest.warns(sl.StatlearnWarning, match=f"1 row of 120 could not be scored.*{data.index[0]}"):
        result = sl.compare([sl.lm("y ~ x", data), sl.lm("y ~ x + g", data)])
    errors = (data.y - sl.cv(sl.lm("y ~ x", data)).predictions) ** 2
    assert result.table.loc["y ~ x", "cv"] == pytest.approx(errors.iloc[1:].mean())


def test_a_failure_in_one_fold_is_reported(mixed):
    data = mixed.assign(few=[9, *np.arange(119) % 3])
    with pytest.warns(sl.StatlearnWarning) as caught:
        result = sl.tune(sl.lm, "y ~ poly(few, k)", data, {"k": [1, 3, 4]})
    said = " ".join(str(warning.message) for warning in caught)
    assert "k = 4 could not be fitted" in said and "k = 3 failed in fold" in said and "12 rows of 120" in said
    assert list(result.table["cv"].notna()) == [True, True, False]


def test_any_number_of_workers_gives_the_same_answer(mixed):
    fit = sl.glm("event ~ ns(x, 3) + g", mixed, "binomial")
    assert sl.cv(fit, n_jobs=2).predictions.equals(sl.cv(fit, n_jobs=1).predictions)
    assert sl.boot(fit, replicates=40, n_jobs=2).t.equals(sl.boot(fit, replicates=40, n_jobs=1).t)


def test_a_long_run_shows_a_bar_and_ctrl_c_ends_it(monkeypatch, capsys):
    monkeypatch.setattr(loop, "_SECONDS_BEFORE_A_BAR", 0)
    seen = []

    def job(item):
        seen.append(item)
        if item == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loop.run_all(job, range(9), "Working", 1)
    assert seen == [0, 1, 2]
    assert "Working" in capsys.readouterr().err


def test_split_deals_every_row_once_and_keeps_groups_whole(mixed):
    data = mixed.assign(family=np.arange(120) // 4)
    parts = sl.split(data, 0.6, 0.2, 0.2, groups="family")
    assert [len(part) for part in parts] == [72, 24, 24]
    assert sum(part.family.nunique() for part in parts) == 30
    pd.testing.assert_frame_equal(pd.concat(parts).loc[data.index], data)
    train, test = sl.split(data, test=0.25, strata="event")
    assert abs((train.event == "yes").mean() - (test.event == "yes").mean()) < 0.03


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


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
def test_a_class_that_the_training_rows_lack_has_no_probability(mixed):
    data = mixed.assign(kind=["a", *np.where(mixed.flag[1:], "b", "c")])
    for fit in (sl.multinom("kind ~ z", data), sl.glmnet("kind ~ z", data, "multinomial", lambda_=0.1)):
        first = sl.cv(fit, 4).predictions.iloc[0]
        assert first["a"] == 0 and first.sum() == pytest.approx(1)
