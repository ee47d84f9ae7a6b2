import io

import pandas as pd
import pytest

import statlearn as sl
from tests.tables.samples import CLEAN, PLAIN, saved


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%S"]
)
def test_dates_as_text_are_refused(spelling):
    with pytest.raises(sl.DataError, match=r"parse_dates=\['day'\]"):
        sl.lm("y ~ day", pd.read_csv(io.StringIO(saved(date_format=spelling))))


def test_numbers_as_text_are_recognised_wherever_they_are_used():
    text = CLEAN.assign(x=[*CLEAN.x[1:].astype(str), "n/a"])
    for formula in ("y ~ log(x)", "x ~ y", "y ~ poly(x, 2)", "y ~ x:g", "y ~ I(x > 5)"):
        with pytest.raises(sl.DataError, match=r"'x'.*na_values=\['n/a'\]"):
            sl.lm(formula, text)
    with pytest.raises(sl.DataError, match="na_values"):
        sl.lm("y ~ x", CLEAN).predict(text)
    assert sl.model_matrix("~ factor(x)", text).shape[1] == text.x.nunique()


def test_real_labels_are_not_mistaken():
    for labels in (
        ["1", "2", "3+"],
        ["10mg", "20mg"],
        ["0-9", "10-19", "20+"],
        ["none", "some"],
        ["2019", "2020"],
        ["<5", "5", "6"],
    ):
        assert sl.model_matrix("~ g", {"g": labels * 20}).shape == (20 * len(labels), len(labels))


@pytest.mark.parametrize("twin", ["Su\u0308d", "S\u00fcd\u200b", "\ufeffS\u00fcd", "\uff33\u00fcd"], ids=ascii)
def test_levels_that_look_alike_but_are_encoded_differently_get_a_warning(twin):
    data = PLAIN.assign(region=["S\u00fcd", "Nord", twin, "Nord"] * 10)
    with pytest.warns(sl.StatlearnWarning, match="encoded differently") as caught:
        sl.lm("y ~ region", data)
    assert ascii(twin) in str(caught[0].message)
    assert len(sl.lm("y ~ factor(region)", data).coef()) == 3


@pytest.mark.parametrize(
    ("odd", "words"), [(" ?", r"na_values=\[' \?'\]"), (".", "na_values"), ("#REF!", "na_values"), ("u.", "full stop")]
)
def test_a_stray_mark_among_labels_gets_a_warning(odd, words):
    with pytest.warns(sl.StatlearnWarning, match=words):
        sl.lm("y ~ g", PLAIN.assign(g=[odd, *PLAIN.g[1:]]))


def test_plus_and_minus_are_labels():
    assert sl.model_matrix("~ g", {"g": ["+", "-"] * 5}).shape == (10, 2)


def test_numbers_that_a_spreadsheet_wrapped_as_text_are_no_identifier():
    with pytest.raises(sl.DataError, match=r"numbers as text.*converters="):
        sl.lm("y ~ x", CLEAN.assign(x=CLEAN.x.map('="{}"'.format)))


def test_the_advice_for_full_width_digits_reads_them():
    data = pd.DataFrame({"x": ["\uff11\uff16", "2", "3"]})
    with pytest.raises(sl.DataError, match=r"\.map\(float\)"):
        sl.model_matrix("~ I(x + 0)", data)
    assert sl.model_matrix("~ x", data.assign(x=data["x"].map(float)))["x"].tolist() == [16, 2, 3]
