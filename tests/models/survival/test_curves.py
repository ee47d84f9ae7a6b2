"""survfit and survdiff: what is read off the curves, what is drawn, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import statlearn as sl
from tests.models.survival.test_coxph import patients

EIGHT = pd.DataFrame({"time": range(1, 9), "status": [1, 1, 0, 1, 1, 1, 1, 1]})


def drawn(curves, **options):
    return curves.plot(Figure().add_subplot(), **options)


def test_without_censoring_the_curve_is_the_share_still_alive():
    data = patients()
    fit = sl.survfit("Surv(time) ~ 1", data)
    np.testing.assert_allclose(fit.surv, [(data.time > time).mean() for time in fit.time])
    assert fit.rmean()["rmean"].item() == pytest.approx(data.time.mean())


def test_a_distant_origin_keeps_every_step():
    data = patients()
    near, far = (sl.survfit(f"Surv(time + {origin}, status) ~ arm", data) for origin in (0, 1.7e12))
    np.testing.assert_array_equal(far.surv, near.surv)


def test_a_curve_that_ends_level_at_one_half_has_both_of_rs_medians():
    fit = sl.survfit("Surv(time, status) ~ 1", {"time": [1, 2, 3, 4], "status": [1, 1, 0, 0]})
    assert fit.quantile(0.5)["quantile"].item() == 3
    assert fit.table["median"].item() == 2


def test_a_quantiles_limit_is_where_the_band_first_crosses_even_if_it_rises_again():
    data = {"entry": [0, 0, 0, *[1.5] * 30], "time": [1, 2, 3, *range(2, 32)]}
    fit = sl.survfit("Surv(entry, time, time > 0) ~ 1", data, conf_type="logit")
    for share in (0.5, 0.85):
        assert fit.quantile(share)["lower"].item() == fit.time[fit.lower < 1 - share][0]


def test_a_curve_at_zero_has_no_interval_whatever_the_weights():
    for weights in (None, np.linspace(0.3, 1.4, 8)):
        fit = sl.survfit("Surv(time, status) ~ 1", EIGHT, weights=weights)
        assert fit.surv[-1] == 0
        assert np.isnan([fit.lower[-1], fit.upper[-1]]).all()


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_numbers_at_risk_leave_out_rows_that_have_not_entered(weights):
    data = pd.DataFrame({"entry": [40, 40, 52, 55], "time": [60, 70, 75, 80], "status": 1, "w": [1, 2, 3, 4]})
    ax = drawn(sl.survfit("Surv(entry, time, status) ~ 1", data, weights=weights))
    written = {text.xy[0]: int(text.get_text()) for text in ax.texts if text.get_text().isdigit()}
    assert ax.get_xlim()[0] == 40
    assert [written[time] for time in (40, 50, 60, 70, 80)] == ([3, 3, 10, 9, 4] if weights else [2, 2, 4, 3, 1])


@pytest.mark.parametrize(("right", "rows"), [("x", 1), ("x", 2), ("x + strata(site)", 2)])
def test_a_predicted_curve_has_no_marks_and_no_numbers_at_risk(right, rows):
    data = patients()
    ax = drawn(sl.coxph(f"Surv(time, status) ~ {right}", data).survfit(data[:rows]))
    assert (len(ax.lines), len(ax.texts)) == (rows, 0)


def test_the_cumulative_hazard_is_drawn_to_its_last_step():
    fit = sl.survfit("Surv(time, status) ~ 1", EIGHT)
    np.testing.assert_allclose(drawn(fit, fun="cumhaz").lines[0].get_ydata(), [0, *fit.cumhaz])


def test_the_log_rank_test_is_the_score_test_of_the_exact_likelihood():
    formula, data = "Surv(time, status) ~ arm + strata(site)", patients()
    assert sl.survdiff(formula, data).chisq == pytest.approx(sl.coxph(formula, data, ties="exact").summary().sctest[0])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda data: sl.survfit("Surv(time, status) ~ offset(x)", data), "takes no offset"),
        (lambda data: sl.survfit("Surv(time, status) ~ 1", data).quantile(50), "shares above 0"),
        (lambda data: sl.survfit("Surv(time, status) ~ 1", data).rmean(0.5), "before the first time"),
        (lambda data: sl.survfit("Surv(time, status) ~ x", data).plot(), "up to 12 curves"),
        (lambda data: sl.survfit(sl.coxph("Surv(time, status) ~ x", data), subset="x > 0"), "take only data"),
        (lambda data: sl.survfit(sl.coxph("Surv(time, status) ~ x", data), weights="w"), "take only data"),
        (lambda data: sl.survdiff("Surv(time, status) ~ 1", data), "Name a column of groups"),
        (lambda data: sl.survdiff("Surv(entry, time, status) ~ arm", data), "Use coxph"),
        (lambda data: sl.survdiff("Surv(time, status) ~ arm + strata(arm)", data), "cannot be compared"),
    ],
)
def test_what_curves_cannot_give_is_refused_with_the_reason(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(patients())
