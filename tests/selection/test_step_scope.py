from functools import partial

import pytest

import statlearn as sl
from statlearn.formula.specials import Special
from statlearn.models.training_data import training_frame


def test_step_takes_only_terms_from_its_scope(cars):
    assert sl.step(sl.lm("mpg ~ 1", cars), "~ weight + offset(year)").formula() == "mpg ~ weight"
    assert (
        sl.step(sl.lm("mpg ~ 0 + weight", cars), "~ . + factor(origin)").formula()
        == "mpg ~ weight + factor(origin) - 1"
    )


@pytest.mark.parametrize("scope", [".", "~ .", "mpg ~ .", ["."], {"upper": "~ ."}], ids=str)
def test_a_dot_that_adds_nothing_is_refused_with_a_scope_that_works(r_data, scope):
    data = r_data("mtcars")[["mpg", "wt", "cyl", "hp", "drat"]]
    fit = sl.lm("mpg ~ wt", data)
    with pytest.raises(sl.FormulaError, match=r"write scope='~ \. \+ cyl \+ hp \+ drat'"):
        sl.step(fit, scope)
    for wider in ("~ . + cyl + hp + drat", sl.lm("mpg ~ .", data)):
        assert sl.step(fit, wider).formula() == "mpg ~ wt + cyl + hp"


def test_a_dot_is_no_mistake_when_the_model_has_every_column(r_data):
    fit = sl.lm("mpg ~ .", r_data("mtcars"))
    assert sl.step(fit, "~ .").formula() == "mpg ~ wt + qsec + am"


@pytest.mark.parametrize(
    ("scope", "words"),
    [
        ("~ x", "The model has 'z', which the upper scope lacks"),
        ({"lower": "~ g"}, "The lower scope has 'g'"),
        (3, "scope takes a formula"),
        ("~ . + (1 | g)", "random effect"),
        ("~ . + s(w)", "smooth term"),
        ("~ . | g", "outside brackets"),
    ],
)
def test_a_scope_that_cannot_be_searched_says_why(mixed, scope, words):
    with pytest.raises((TypeError, ValueError), match=words):
        sl.step(sl.lm("y ~ x + z", mixed), scope)


@pytest.fixture
def with_a_special(mixed, monkeypatch):
    """A fit by an lm that reads s() as a special term."""
    special = Special(
        "smooth", lambda *given: {}, lambda state, columns: next(iter(columns.values())), lambda state: True
    )
    monkeypatch.setattr(
        "statlearn.models.regression.lm.training_frame", partial(training_frame, specials={"s": special})
    )
    return sl.lm("y ~ w + s(z)", mixed)


@pytest.mark.parametrize("scope", ["~ . + x", "~ w + x", "~ w + x + s(z)"])
def test_a_models_special_terms_stay_whatever_the_scope(with_a_special, scope):
    assert sl.step(with_a_special, scope, k=9).formula() == "y ~ x + s(z)"


def test_update_can_add_a_special_term_and_a_search_cannot(with_a_special):
    specials = with_a_special.update("~ . - s(z) + s(x)").blueprint.terms.specials
    assert [special.label for special in specials] == ["s(x)"]
    with pytest.raises(sl.FormulaError, match=r"cannot add a special term such as s\(x\)"):
        sl.step(with_a_special, "~ . + s(x)")
