import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import statlearn as sl
from statlearn.formula.functions import FUNCTIONS
from statlearn.formula.parser import parse_formula
from tests.tables.samples import PLAIN, SEEDED

ATOMS = [
    "y",
    "x",
    "h",
    "g",
    "flag",
    "day",
    ".",
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "1e308",
    "'u'",
    "TRUE",
    "NA",
    "NULL",
    "`a b`",
    "c()",
    "1:3",
]


OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", "<", "&", "|"]


NAMES = ["", "", "", "degree =", "df =", "knots =", "levels =", "labels =", "raw =", "ref =", "breaks =", "x ="]


def _calls(inner):
    argument = st.builds("{} {}".format, st.sampled_from(NAMES), inner)
    return st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("{}({})".format, st.sampled_from(["", "", "-", "!", "I"]), inner),
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), st.lists(argument, max_size=3).map(", ".join)),
        st.builds(
            "{}({}, {})".format,
            st.sampled_from(sorted(FUNCTIONS)),
            st.sampled_from(["x", "g", "flag", "day"]),
            argument,
        ),
    )


EXPRESSIONS = st.recursive(st.sampled_from(ATOMS), _calls, max_leaves=6)


TEXTS = st.one_of(
    EXPRESSIONS.map("y ~ {}".format),
    st.builds("{} ~ x".format, EXPRESSIONS),
    st.text("xyg~+-*^:()`'\"\\,.=%01 $[]é\n", max_size=14),
)


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
def test_any_text_gives_a_design_or_a_formula_error_and_each_happens_often():
    accepted = []

    @settings(SEEDED, max_examples=1000)
    @given(TEXTS)
    def attempt(text):
        try:
            matrix = sl.model_matrix(text, PLAIN)
        except sl.FormulaError:
            accepted.append(False)
        else:
            assert np.isfinite(matrix.to_numpy()).all()
            accepted.append(True)

    attempt()
    assert 0.05 < np.mean(accepted) < 0.95


def _combined(inner):
    operations = {"+": np.add, "-": np.subtract, "*": np.multiply}
    functions = {"abs": np.abs, "sin": np.sin, "-": np.negative, "scale": lambda x: (x - x.mean()) / x.std(ddof=1)}
    return st.one_of(
        st.builds(
            lambda a, sign, b: (f"({a[0]} {sign} {b[0]})", operations[sign](a[1], b[1])),
            inner,
            st.sampled_from(sorted(operations)),
            inner,
        ),
        st.builds(
            lambda name, a: (f"{name}({a[0]} + y)", functions[name](a[1] + PLAIN.y.to_numpy())),
            st.sampled_from(sorted(functions)),
            inner.filter(lambda a: np.ptp(a[1] + PLAIN.y.to_numpy()) > 0.01),
        ),
        st.builds(lambda a, b: (f"ifelse(flag, {a[0]}, {b[0]})", np.where(PLAIN.flag, a[1], b[1])), inner, inner),
    )


LEAVES = [("h", PLAIN.h.to_numpy()), ("log(x)", np.log(PLAIN.x.to_numpy())), ("-h^2", -(PLAIN.h.to_numpy() ** 2))]


@SEEDED
@given(st.recursive(st.sampled_from(LEAVES), _combined, max_leaves=5))
def test_a_well_formed_expression_is_never_refused_and_has_numpys_value(expression):
    text, expected = expression
    np.testing.assert_allclose(sl.model_matrix(f"~ 0 + I({text})", PLAIN).iloc[:, 0], expected, rtol=1e-7, atol=1e-7)


@SEEDED
@given(
    st.one_of(
        TEXTS,
        st.builds(
            "`{}` ~ I(x == '{}' + {})".format, st.text(min_size=1), st.text(), st.floats(0, allow_infinity=False)
        ),
    )
)
def test_a_printed_formula_parses_back_to_itself(text):
    try:
        tree = parse_formula(text)
    except sl.FormulaError:
        return
    assert parse_formula(str(tree)) == tree
