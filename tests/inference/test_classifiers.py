import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_classifier_tables_count_the_rows(mixed):
    fit, new = sl.glm("event ~ x + g", mixed.head(80), "binomial"), mixed.tail(40)
    p, truth = fit.predict(new, type="response"), new.event == "yes"
    table = fit.confusion(new, sl.cost(false_negative=4, false_positive=1))
    np.testing.assert_array_equal(table.table, pd.crosstab(truth, p > 0.2))
    assert table.sensitivity == (p[truth] > 0.2).mean()
    curve = fit.roc(new).table
    assert fit.roc(new).auc == pytest.approx(np.trapezoid(curve["sensitivity"], curve["specificity"]))
    bins = fit.calibration(new, bins=4).table
    np.testing.assert_allclose(bins["observed"], truth.groupby(pd.qcut(p, 4), observed=True).mean())


def logistic(data, right="x", **options):
    return sl.glm(f"event ~ {right}", data, "binomial", **options)


def test_curves_of_the_same_rows_are_paired_in_any_order(mixed):
    first, second = logistic(mixed), logistic(mixed, "z + g")
    found = first.roc().test(second.roc())
    assert found.name == "Z"
    assert first.roc(mixed).test(second.roc(mixed[::-1])).statistic == pytest.approx(found.statistic)
    assert first.roc().test(first.roc()).p_value == 1
    assert first.roc(mixed[:60]).test(first.roc(mixed[60:])).name == "D"


def test_pairing_is_never_guessed(mixed):
    fit = logistic(mixed)
    other_sample = fit.roc(mixed.assign(x=mixed.x.to_numpy()[::-1]))
    for other in (other_sample, fit.roc(mixed[1:]), fit.roc(event="no")):
        with pytest.raises(sl.DataError, match="paired=False"):
            fit.roc().test(other)
    assert fit.roc().test(other_sample, paired=True).name == "Z"
    with pytest.raises(sl.DataError, match="the same rows"):
        fit.roc().test(fit.roc(mixed[1:]), paired=True)


def test_whole_weights_count_as_copies_of_rows(mixed):
    def numbers(data, **options):
        first, second = logistic(data[data.flag], **options), logistic(data, "z", **options)
        curve, line = first.roc(data), first.calibration(data).coefficients
        return [curve.test(second.roc(data)).statistic, curve.best_threshold().sensitivity, *line.to_numpy().ravel()]

    copies = mixed.loc[mixed.index.repeat(mixed.visits)]
    np.testing.assert_allclose(numbers(mixed, weights="visits"), numbers(copies), 1e-6)


@pytest.mark.parametrize("miss", [1e-3, 0.5, 3, 1e3])
def test_no_threshold_costs_less_than_the_best(mixed, miss):
    fit = logistic(mixed)
    best = fit.roc().best_threshold(sl.cost(false_negative=miss, false_positive=1))
    p, truth = fit.fitted(), mixed.event == "yes"
    least = min(miss * (truth & (p <= cut)).sum() + (~truth & (p > cut)).sum() for cut in [0, *p])
    table = fit.confusion(threshold=best).table
    assert miss * table.iloc[1, 0] + table.iloc[0, 1] == pytest.approx(least)


def test_a_line_that_does_not_exist_is_nan_and_says_why(mixed):
    with pytest.warns(sl.StatlearnWarning, match="all equal"):
        assert np.isnan(logistic(mixed, "1").calibration().slope)
    certain = sl.tree("event ~ x", mixed.assign(event=np.where(mixed.x > 0, "yes", "no")))
    with pytest.warns(sl.StatlearnWarning, match="exactly 0 or 1"):
        assert "no calibration line" in repr(certain.calibration(mixed))


def test_errors_under_sampling_weights_match_the_spread_over_samples():
    rng = np.random.default_rng(0)

    def sample():
        x = rng.normal(size=600)
        return pd.DataFrame(
            {"x": x, "event": x > rng.logistic(size=600), "w": rng.choice([0, 0.5, 0.5, 0.5, 9.5], 600)}
        )

    fit, found = sl.glm("event ~ x", sample(), "quasibinomial", weights="w"), []
    for _ in range(150):
        curve, line = fit.roc(rows := sample()), fit.calibration(rows, bins=1)
        rate = line.table.iloc[0]
        slope_error = line.coefficients.loc["Slope", "Std. Error"]
        found.append(
            [[curve.auc, line.slope, rate.observed], [curve.se, slope_error, (rate.upper - rate.lower) / 3.92]]
        )
    estimates, errors = np.swapaxes(found, 0, 1)
    np.testing.assert_allclose(errors.mean(axis=0), estimates.std(axis=0), 0.2)


def test_nearly_even_sampling_weights_give_delongs_error(mixed):
    weighted = sl.glm("event ~ x", mixed, "quasibinomial", weights=0.3 + 1e-10 * np.arange(len(mixed)))
    assert weighted.roc().se == pytest.approx(logistic(mixed).roc().se)
