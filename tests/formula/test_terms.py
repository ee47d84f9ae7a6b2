import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("mpg ~ s(weight)", "only gam"),
        ("mpg ~ weight + (1 | origin)", "random effect"),
        ("mpg ~ weight / 1000", r"I\(weight/1000\)"),
        ("mpg ~ weight + 2", "inside I"),
        ("mpg ~ weight year", "operator is missing"),
        ("mpg = weight", "has ~ between"),
        ("mpg ~ . - wieght", "Did you mean 'weight'"),
        ("mpg ~ lgo(weight)", "no function 'lgo'"),
        ("mpg ~ ns(weight, dff = 3)", "dff ="),
        ("mpg ~ weight - offset(year)", "minus inside"),
        ("mpg ~ I(weight * c(1, 2))", "differ in size"),
        ("mpg ~ relevel(factor(origin), 'x')", "not among the levels"),
        ("~ weight", "needs a response"),
        ("mpg ~ cumsum(weight)", "other rows"),
        ("mpg ~ __import__('os')", "no function"),
    ],
)
def test_a_bad_formula_says_what_to_do(cars, formula, words):
    with pytest.raises(ValueError, match=words):
        sl.lm(formula, cars)


WIDE = pd.DataFrame(np.zeros((3, 100))).add_prefix("v")


MANY_LEVELS = pd.DataFrame(
    {"y": np.arange(4000.0), "a": np.arange(4000) % 2000, "b": np.arange(4000) % 400, "c": np.arange(4000) % 1999}
)


@pytest.mark.parametrize(
    ("formula", "data", "words"),
    [
        ("v0 ~ .^10", WIDE, r"\.\^10 expands"),
        ("v0 ~ " + "*".join(f"v{j}" for j in range(1, 40)), WIDE, r"v1 \* v2.* expands"),
        ("v0 ~ " + "(" * 500 + "v1" + ")" * 500, WIDE, "nested more than"),
        ("v0 ~ " + "v1 + " * 300_000 + "v1", WIDE, "characters"),
        ("y ~ poly(y, 5000)", MANY_LEVELS, r"poly\(y, 5000\).*from 1 to 100"),
        ("y ~ factor(a):factor(c)", MANY_LEVELS, r"for factor\(a\):factor\(c\)"),
        ("y ~ factor(a):factor(b)", MANY_LEVELS, r"GB.*for factor\(a\):factor\(b\)"),
    ],
    ids=range(7),
)
def test_input_past_a_limit_is_refused_by_name(formula, data, words):
    with pytest.raises(sl.FormulaError, match=words):
        sl.lm(formula, data)


def test_twenty_thousand_terms_can_be_written_out():
    names = [f"v{j}" for j in range(20_000)]
    assert (
        list(sl.model_matrix("~ 0 + " + " + ".join(names), pd.DataFrame(np.zeros((2, 20_000)), columns=names)).columns)
        == names
    )
