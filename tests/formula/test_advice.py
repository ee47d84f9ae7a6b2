"""Following the advice in an error gives the model that was meant."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from tests.tables.samples import CLEAN, PLAIN


def refusal(formula, data, **options):
    with pytest.raises((ValueError, TypeError)) as caught:
        sl.lm(formula, data, **options)
    return str(caught.value)


def advised(pattern, formula, data, **options):
    return re.search(pattern, refusal(formula, data, **options))[1]


def assert_same_model(fit, expected):
    assert fit.coef().notna().all()
    np.testing.assert_allclose(fit.fitted(), expected.fitted())


@pytest.mark.parametrize(
    ("formula", "meant"),
    [
        ("mpg ~ weight | year + origin", "mpg ~ weight + factor(year) + factor(origin)"),
        ("log(mpg) ~ weight + horsepower | year", "log(mpg) ~ weight + horsepower + factor(year)"),
        ("mpg ~ weight | year^origin", "mpg ~ weight + paste(year, origin)"),
        ("mpg ~ 1 | factor(cylinders) + year:origin", "mpg ~ factor(cylinders) + paste(year, origin)"),
    ],
)
def test_the_formula_advised_for_a_bar_has_an_effect_for_each_group(cars, formula, meant):
    assert_same_model(sl.lm(advised(r"fixed effects, write (.*?)\.( For|$)", formula, cars), cars), sl.lm(meant, cars))


@pytest.mark.parametrize(
    ("term", "meant"),
    [
        ("(1 | origin)", "factor(origin)"),
        ("(1 | year + origin)", "factor(year) + factor(origin)"),
        ("(1 | origin/year)", "paste(origin, year)"),
        ("(weight | origin)", "factor(origin) * weight"),
        ("(0 + weight || origin)", "factor(origin):weight"),
    ],
)
def test_the_terms_advised_for_a_random_effect_are_its_fixed_counterpart(cars, term, meant):
    terms = advised(r"in its place, write (.*?)\.( For|$)", f"mpg ~ horsepower + {term}", cars)
    assert_same_model(sl.lm(f"mpg ~ horsepower + {terms}", cars), sl.lm(f"mpg ~ horsepower + {meant}", cars))


@pytest.mark.parametrize(
    "formula", ["mpg ~ weight | year + origin", "mpg ~ weight + year | origin", "mpg ~ (1 | year)"]
)
def test_terms_are_never_advised_as_arithmetic(cars, formula):
    assert "I(" not in refusal(formula, cars)


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("(year > 80 | origin == 3)", lambda d: (d.year > 80) | (d.origin == 3)),
        ("weight / 1000", lambda d: d.weight / 1000),
        ("1 / weight", lambda d: 1 / d.weight),
        ("weight:2", lambda d: 2 * d.weight),
        ("weight^0.5", lambda d: np.sqrt(d.weight)),
        ("'weight'", lambda d: d.weight),
    ],
)
def test_the_term_advised_for_arithmetic_is_that_arithmetic(cars, term, column):
    term = advised(r"[Ww]rite (I\(.*\)|\w+)\.$", f"mpg ~ {term}", cars)
    np.testing.assert_allclose(sl.model_matrix(f"~ {term}", cars).iloc[:, 1], column(cars))


@pytest.mark.parametrize(
    ("term", "pattern", "width"),
    [
        ("s(x)", r"as in (.*)\.$", 4),
        ("te(x, z)", r"as in (.*)\.$", 24),
        ("factor(a:b)", r"with (interaction.*)\.$", 5),
        ("poly(a, b, 2)", r"arguments: (.*)\.$", 5),
        ("Q(x)", r"as in (.*)\.$", 1),
        ("factor(x, levels = c(NA, 1), exclude = NULL)", r"write (relevel.*)\.$", 3),
    ],
)
def test_an_example_in_an_error_can_be_pasted(mixed, term, pattern, width):
    data = mixed.assign(a=mixed.g, b=mixed.event, **{"fuel use": mixed.z})
    if term.startswith("poly"):
        data = data.assign(a=data.x, b=data.z)
    if "NA" in term:
        data = data.assign(x=data.w.mask(data.flag))
    assert len(sl.lm("y ~ " + advised(pattern, f"y ~ {term}", data), data).coef().dropna()) == 1 + width


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("s(weight)", "gam(formula, data)"),
        ("strata(origin)", "only coxph"),
        ("Error(origin)", "split-plot"),
    ],
)
def test_another_models_term_says_what_it_is_for(cars, term, words):
    assert words in refusal(f"mpg ~ year + {term}", cars)


@pytest.mark.parametrize("column", ["g", "w"])
def test_the_condition_advised_for_a_subset_keeps_some_rows(mixed, column):
    subset = advised(r"as in (.*?)\.( It|$)", "y ~ x", mixed, subset=column)
    assert sl.lm("y ~ x", mixed, subset=subset).nobs() == mixed[column].isin(["a", 1]).sum()


def test_the_formula_advised_for_a_function_of_other_rows_predicts_rightly(cars):
    def relative(x):
        return x / x.max()

    data = cars.assign(x=cars.year)
    fit = sl.lm("mpg ~ relative(x)", data)
    with pytest.raises(sl.DataError) as caught:
        fit.predict(data[:3])
    term = re.search(r"as in (.*);", str(caught.value))[1]
    np.testing.assert_allclose(sl.lm(f"mpg ~ {term}", data).predict(data[:3]), fit.fitted()[:3])


@pytest.mark.parametrize("name", ["full name", "Unnamed: 3"])
def test_the_way_advised_to_leave_a_column_out_of_a_dot_leaves_it_out(name):
    data = CLEAN[["y", "x"]].assign(**{name: [f"person {row}" for row in range(40)]})
    assert_same_model(sl.lm("y " + advised(r"as in (~ .*?), or", "y ~ .", data), data), sl.lm("y ~ x", data))


@pytest.mark.parametrize(
    ("written", "sep"),
    [("1.234,5", ";"), ("1234,5", ";"), ("1,234.5", ";"), ("1'234.5", ","), ("1 234.5", ","), ("1.234.500", ";")],
)
def test_the_arguments_advised_for_numbers_as_text_read_the_numbers(written, sep):
    text = f"y{sep}x\n" + "".join(f"{row}{sep}{row}{written}\n" for row in range(1, 20))
    message = refusal("y ~ x", pd.read_csv(io.StringIO(text), sep=sep))
    arguments = {name: mark for name, _, mark in re.findall(r"(decimal|thousands)=([\"'])(.)\2", message)}
    first = pd.read_csv(io.StringIO(text), sep=sep, **arguments).x[0]
    assert first == (11_234_500 if written.endswith("500") else 11_234.5)


@pytest.mark.parametrize(("twin", "mend"), [("U ", ".str.strip().str.lower()"), ("u.", '.str.rstrip(".")')])
def test_the_methods_advised_for_twin_levels_merge_them(twin, mend):
    data = PLAIN.assign(g=PLAIN.g.mask((PLAIN.g == "u") & PLAIN.flag, twin))
    with pytest.warns(sl.StatlearnWarning, match=re.escape(mend)):
        sl.lm("y ~ g", data)
    merged = data.g.str.strip().str.lower() if "lower" in mend else data.g.str.rstrip(".")
    assert_same_model(sl.lm("y ~ g", data.assign(g=merged)), sl.lm("y ~ g", PLAIN))
