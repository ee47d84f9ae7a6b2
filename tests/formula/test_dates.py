import re

import numpy as np
import pandas as pd
import pyarrow
import pytest

import statlearn as sl
from tests.tables.samples import columns


@pytest.fixture(params=["Europe/Berlin", "America/Denver", "Pacific/Kiritimati", "+05:30"])
def zoned(request):
    at = pd.date_range("2023-12-25", periods=400, freq="7h", tz=request.param)
    return pd.DataFrame({"at": at, "y": np.random.default_rng(0).normal(size=400)})


def on_the_clock(data):
    return data.assign(at=data["at"].dt.tz_localize(None))


@pytest.mark.parametrize(
    "term",
    [
        "weekdays(at)",
        "months(at)",
        "quarters(at)",
        "as.Date(at)",
        "factor(as.Date(at))",
        "weekdays(ifelse(y > 0, at, max(at)))",
        "I(at >= '2024-04-01')",
        "I(at >= as.Date('2024-01-01'))",
        "I(at %in% as.Date(c('2024-01-01', '2024-01-08')))",
        "cut(at, as.Date(c('2023-01-01', '2024-02-01', '2025-01-01')), labels = FALSE)",
    ],
)
def test_a_time_with_a_zone_has_that_zones_calendar(zoned, term):
    expected = sl.model_matrix(f"~ {term}", on_the_clock(zoned))
    tables = [zoned, pyarrow.table(zoned), zoned.convert_dtypes(dtype_backend="pyarrow"), zoned.astype({"at": object})]
    for table in tables:
        pd.testing.assert_frame_equal(sl.model_matrix(f"~ {term}", table), expected)


def test_an_instant_has_one_prediction_in_whatever_zone_it_comes(zoned, tmp_path):
    fit = sl.lm("y ~ at + weekdays(at)", zoned)
    for model in (fit, sl.load(fit.save(tmp_path / "model"))):
        np.testing.assert_allclose(
            model.predict(zoned.assign(at=zoned["at"].dt.tz_convert("Asia/Tokyo"))), fit.fitted()
        )
        with pytest.raises(sl.DataError, match="new times have no zone") as refusal:
            model.predict(on_the_clock(zoned))
    zone = re.search(r"tz_localize\('(.*)'\)", str(refusal.value))[1]
    mended = on_the_clock(zoned[:9])["at"].dt.tz_localize(zone)
    np.testing.assert_allclose(fit.predict({"at": mended}), fit.fitted()[:9])
    assert "no zone" in fit.check(on_the_clock(zoned))["problem"].iloc[0]
    assert fit.predict({"at": [pd.NaT]}).isna().all()


def test_a_model_of_times_without_a_zone_refuses_times_with_one(zoned):
    with pytest.raises(sl.DataError, match=r"tz_localize\(None\)"):
        sl.lm("y ~ at", on_the_clock(zoned)).predict(zoned)


def test_columns_with_and_without_a_zone_are_compared_only_as_days(zoned):
    data = zoned.assign(since=pd.Timestamp("2023-12-25"))
    with pytest.raises(sl.DataError, match=r"put as.Date\(\) around each"):
        sl.model_matrix("~ I(at - since)", data)
    days = sl.model_matrix("~ 0 + I(as.Date(at) - as.Date(since))", data).iloc[:, 0]
    np.testing.assert_array_equal(days, (on_the_clock(data)["at"] - data.since).dt.days)


def test_as_date_takes_another_zone(zoned):
    in_utc = zoned.assign(at=zoned["at"].dt.tz_convert("UTC"))
    np.testing.assert_array_equal(
        sl.model_matrix("~ as.Date(at, tz = 'UTC')", zoned), sl.model_matrix("~ as.Date(at)", in_utc)
    )


def test_times_in_several_zones_are_instants_with_no_calendar():
    data = {"at": [pd.Timestamp("2024-01-01 00:00+01:00"), pd.Timestamp("2024-01-02 01:00+02:00")]}
    assert np.diff(sl.model_matrix("~ at", data)["at"]) == pytest.approx(1)
    with pytest.raises(sl.DataError, match="several zones"):
        sl.model_matrix("~ weekdays(at)", data)


def test_a_spreadsheets_day_number_gets_a_warning_whose_origin_gives_the_right_day():
    data = {"day": [45292, 45293]}
    with pytest.warns(sl.StatlearnWarning, match='45293 is 2094.*origin = "1899-12-30"'):
        sl.model_matrix("~ as.Date(day)", data)
    for call in ('as.Date(day, origin = "1899-12-30")', 'as.Date(day, "1899-12-30")'):
        assert columns(f"~ 0 + factor({call})", data)[0].endswith("2024-01-01")
    assert columns("~ 0 + factor(as.Date(day))", {"day": [19723, 19724]})[0].endswith("2024-01-01")


def test_the_later_of_two_times_keeps_their_zone(zoned):
    both = zoned.assign(before=zoned["at"] - pd.Timedelta(hours=30))
    later = sl.model_matrix("~ weekdays(pmax(before, at))", both)
    np.testing.assert_array_equal(later, sl.model_matrix("~ weekdays(at)", on_the_clock(zoned)))


def test_the_advice_for_cutting_dates_by_month_gives_the_months(zoned):
    with pytest.raises(sl.FormulaError, match=re.escape("substr(x, 1, 7)")):
        sl.model_matrix("~ cut(at, 'month')", zoned)
    months = pd.get_dummies(zoned["at"].dt.strftime("%Y-%m"))
    np.testing.assert_array_equal(sl.model_matrix("~ 0 + substr(at, 1, 7)", zoned), months)


@pytest.mark.parametrize(
    ("column", "advice"),
    [
        ([20240101, 20240301], 'as.Date(as.character(x), format = "%Y%m%d")'),
        ([1_704_067_200, 1_709_251_200], "as.Date(x / 86400)"),
        (["45292", "45352"], 'as.Date(as.numeric(x), origin = "1899-12-30")'),
    ],
)
def test_dates_in_another_code_are_refused_with_the_expression_that_reads_them(column, advice):
    with pytest.raises(sl.DataError, match=re.escape(advice)):
        sl.model_matrix("~ months(as.Date(x))", {"x": column})
    assert sl.model_matrix(f"~ {advice}", {"x": column}).iloc[:, 1].tolist() == [19723, 19783]
