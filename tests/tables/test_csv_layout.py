import io

import pandas as pd
import pytest

import statlearn as sl
from tests.tables.samples import CLEAN, PLAIN, saved


@pytest.mark.parametrize(
    ("text", "words", "mend"),
    [
        (saved(sep=";"), 'sep=";"', {"sep": ";"}),
        (saved(sep="\t"), r'sep="\t"', {"sep": "\t"}),
        (saved(decimal=","), 'decimal=","', {"decimal": ","}),
        (saved(CLEAN.assign(x=CLEAN.x.map("{:,.2f}".format))), 'thousands=","', {"thousands": ","}),
        (
            saved(CLEAN.assign(x=CLEAN.x.map("${}".format))),
            "converters=",
            {"converters": {"x": lambda text: float(text[1:])}},
        ),
        (
            saved(CLEAN.assign(x=CLEAN.x.map("{}%".format))),
            "percent",
            {"converters": {"x": lambda text: float(text[:-1])}},
        ),
        (saved() + "1.5,?,2020-01-01,u\n", "na_values=['?']", {"na_values": ["?"]}),
        ("Sales report\n" + saved(), "header=1", {"header": 1}),
        ("Sales report,,,\n,,,\n" + saved(), "header=2", {"header": 2}),
        ("Sales report\n\n" + saved(sep=";"), 'header=1 and sep=";"', {"header": 1, "sep": ";"}),
        (saved().replace(",", ", "), "skipinitialspace=True", {"skipinitialspace": True}),
        (saved(header=["Y", "X", "day", "g"]), "another case", {"names": ["y", "x", "day", "g"], "header": 0}),
    ],
)
def test_a_misread_file_names_the_argument_that_mends_it(text, words, mend):
    with pytest.raises(ValueError) as refusal:
        sl.lm("y ~ x + g", pd.read_csv(io.StringIO(text)))
    assert words in str(refusal.value)
    pd.testing.assert_series_equal(
        sl.lm("y ~ x + g", pd.read_csv(io.StringIO(text), **mend)).coef(), sl.lm("y ~ x + g", CLEAN).coef()
    )


def test_identifiers_saved_indexes_and_shifted_columns_are_caught():
    with pytest.raises(sl.DataError, match="identifier"):
        sl.lm("y ~ .", CLEAN.assign(name=[f"person {i}" for i in range(40)]))
    with pytest.raises(sl.DataError, match="index_col=0"):
        sl.lm("y ~ . - day", pd.read_csv(io.StringIO(CLEAN.to_csv())))
    header, _, body = PLAIN[["y", "x", "h", "g"]].to_csv(index=False).partition("\n")
    with pytest.raises(sl.DataError, match="index_col=False"):
        sl.lm("y ~ x", pd.read_csv(io.StringIO(header + "\n" + body.replace("\n", ",\n"))))


@pytest.mark.parametrize(
    ("header", "words"), [("x ", "'x ': trim"), ("x\n", "trim"), ("x\u200b", "rename it"), ("X", "{'X': 'x'}")]
)
def test_a_name_that_is_nearly_right_gets_a_mend_that_works(header, words):
    with pytest.raises(sl.FormulaError, match=words):
        sl.lm("y ~ x", CLEAN.rename(columns={"x": header}))


def test_a_dot_takes_in_no_unnamed_column_wherever_it_stands():
    twice_saved = pd.read_csv(io.StringIO(pd.read_csv(io.StringIO(CLEAN.to_csv())).to_csv()))
    for data in (twice_saved, twice_saved.iloc[:, [2, 1, 3]]):
        with pytest.raises(sl.DataError, match="a column with no name"):
            sl.lm("y ~ .", data)
