"""step's scope: the terms that must stay in the model, and those that may enter it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from statlearn.base.errors import FormulaError, listing, one_of
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.parser import parse_formula
from statlearn.formula.syntax import DOT, Name, walk
from statlearn.formula.terms import Terms, expand
from statlearn.inference.protocols import Model
from statlearn.inference.reference_grid import inputs_of
from statlearn.inference.term_changes import Scope, scope_terms, term_sets
from statlearn.models.fit import Fit, live_call

StepScope: TypeAlias = Scope | Mapping[str, Scope]

_COLUMNS_ADVISED = 12


class Bounds(NamedTuple):
    """The smallest and the largest model, where the scope gives them."""

    lower: Terms | None
    upper: Terms | None


def _by_end(scope: StepScope | None) -> dict[str, Scope | None]:
    given: dict[str, Scope | None] = dict(scope) if isinstance(scope, Mapping) else {"upper": scope}
    for key, one in given.items():
        one_of("scope's key", key, ("lower", "upper"))
        is_text = isinstance(one, str) or (isinstance(one, Sequence) and all(isinstance(term, str) for term in one))
        if not (one is None or is_text or isinstance(one, Model)):
            raise TypeError(
                'scope takes a formula such as "~ a + b", a list of terms, a fitted model, or a dict of "lower" and '
                f'"upper", not a {type(one).__name__}.'
            )
    return given


def _refuse_outside(inner: Terms, outer: Terms, problem: str) -> None:
    present = set(term_sets(outer.terms))
    if outside := [":".join(term) for term in inner.terms if frozenset(term) not in present]:
        raise FormulaError(problem.format(listing(outside)))


def scope_bounds(blueprint: Blueprint, scope: StepScope | None) -> Bounds:
    ends = {key: scope_terms(blueprint, one) for key, one in _by_end(scope).items() if one is not None}
    lower, upper = ends.get("lower"), ends.get("upper")
    if lower is not None:
        _refuse_outside(lower, blueprint.terms, "The lower scope has {}, and the model must start with all of that.")
    if upper is not None:
        problem = 'The model has {}, which the upper scope lacks. To add to the model\'s terms, start it with "~ . +".'
        _refuse_outside(blueprint.terms, upper, problem)
    return Bounds(lower, upper)


def _has_dot(scope: Scope | None) -> bool:
    if scope is None or isinstance(scope, Model):
        return False
    text = scope if isinstance(scope, str) else " + ".join(scope)
    return DOT in walk(parse_formula(text if "~" in text else f"~ {text}").right)


def check_dot_adds_something(fit: Fit, scope: StepScope | None, upper: Terms) -> None:
    """In a scope, R reads a dot as the model's own terms, and whoever writes one alone may mean all the columns."""
    blueprint, given = fit.blueprint, _by_end(scope)["upper"]
    if len(upper.terms) > len(blueprint.terms.terms) or not _has_dot(given):
        return
    everything = expand(parse_formula(f"{fit.response_spec.label} ~ ."), live_call(fit).table.names)
    used = inputs_of(blueprint, blueprint.terms.variables)
    unused = [label for label, node in everything.variables.items() if isinstance(node, Name) and node.key not in used]
    if not unused:
        return
    if len(unused) > _COLUMNS_ADVISED:
        wider = f"give the largest model as the scope: a fit of {fit.response_spec.label + ' ~ .'!r}"
    else:
        wider = f"write scope={' + '.join(['~ .', *unused])!r}"
    raise FormulaError(
        f"In scope={given!r}, the dot stands for the model's own terms, so there is nothing to add. For all the "
        f'data\'s columns, {wider}. To only drop terms, write direction="backward".'
    )
