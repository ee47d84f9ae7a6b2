"""help() must be enough to use a function."""

import inspect
import re
import traceback

import pytest

import statlearn as sl
from statlearn.models import Fit
from statlearn.output.document import Printable

FUNCTIONS = {name: value for name in sl.__all__ if inspect.isfunction(value := getattr(sl, name))}
# Users do not call these: they are how a model talks to the verbs.
HOOKS = {
    "means",
    "refits",
    "complexity",
    "caveats",
    "draw_diagnostics",
    "small_sample",
    "table_rows",
    "table_notes",
    "coefficient_rows",
    "covariance_caveats",
    "formula_specials",
}
HOOKS |= {
    "linear_predictor",
    "decomposition",
    "for_means",
    "own_covariance",
    "row_scores",
    "part_scores",
    "risk_scores",
    "survival",
    "row_log_likelihoods",
    "coefficient_blocks",
    "submodels",
}


def descendants(kind):
    for child in kind.__subclasses__():
        if child.__module__.startswith("statlearn."):
            yield child
            yield from descendants(child)


MEMBERS = {
    f"{kind.__name__}.{name}": member
    for kind in {Fit, *descendants(Printable)}
    for name, member in vars(kind).items()
    if not name.startswith("_") and (inspect.isfunction(member) or inspect.isdatadescriptor(member))
}
METHODS = {name: one for name, one in MEMBERS.items() if inspect.isfunction(one) and one.__name__ not in HOOKS}


@pytest.mark.parametrize("name", sorted(FUNCTIONS | METHODS))
def test_a_docstring_has_each_parameter_the_result_and_an_example(name):
    function = (FUNCTIONS | METHODS)[name]
    text = inspect.getdoc(function) or ""
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", text, re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^(\S[^:\n]*?)(?: :.*)?\n    \S", section[1], re.MULTILINE) if section else []
    explained = {word.lstrip("*") for heading in headings for word in heading.split(", ")}
    assert explained == set(inspect.signature(function).parameters) - {"self"}
    assert "Returns\n---" in text
    assert ">>> " in text
    assert re.search(r"\bR\b", text)


def test_every_member_and_result_class_has_a_docstring():
    bare = [name for name, member in MEMBERS.items() if not member.__doc__]
    classes = [kind for kind in descendants(Printable) if not kind.__name__.startswith("_")]
    # A dataclass with no docstring is given its signature as one.
    bare += [kind.__name__ for kind in classes if re.match(r"[A-Z]\w+\(|$", kind.__doc__ or "")]
    assert not bare


@pytest.mark.parametrize("name", sorted(FUNCTIONS | METHODS))
def test_a_signature_fits_in_a_few_lines(name):
    assert len(str(inspect.signature((FUNCTIONS | METHODS)[name]))) < 420


def test_dir_shows_the_public_names_alone():
    assert dir(sl) == sorted(sl.__all__)
    assert all(callable(getattr(sl, name)) for name in dir(sl))


@pytest.mark.parametrize("call", [sl.lm, sl.glmnet, sl.tree, sl.model_matrix])
def test_a_mistyped_column_has_a_short_traceback(cars, call):
    with pytest.raises(sl.FormulaError, match="'weight'") as caught:
        call("mpg ~ poly(wieght, 2)", cars)
    assert len(traceback.extract_tb(caught.tb)) <= 2
    assert caught.value.__context__ is None or caught.value.__suppress_context__
