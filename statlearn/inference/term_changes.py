"""Adding and dropping whole terms, with marginality respected."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from statlearn.base.arrays import Index
from statlearn.base.errors import FormulaError
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.parser import parse_formula
from statlearn.formula.terms import Terms, expand, updated
from statlearn.inference.protocols import Model

Term = frozenset[str]
Scope: TypeAlias = str | Sequence[str] | Model


def term_sets(terms: Iterable[Sequence[str]]) -> list[Term]:
    return [frozenset(term) for term in terms]


def scope_terms(blueprint: Blueprint, scope: Scope) -> Terms:
    """The terms of a scope: a formula in which a dot is the model's own, a list of terms, or another fit.

    Special terms have no columns in the design, so they can be neither added nor dropped.
    """
    if isinstance(scope, Model):
        scope = "~" + scope.blueprint.terms.text().partition("~")[2]
    elif not isinstance(scope, str):
        scope = " + ".join(scope)
    text = updated(replace(blueprint.terms, specials=()), scope if "~" in scope else f"~ {scope}")
    terms, own = expand(parse_formula(text), specials=blueprint.specials), blueprint.terms.specials
    if new := [special.label for special in terms.specials if special.label not in {one.label for one in own}]:
        raise FormulaError(
            f"A scope cannot add a special term such as {new[0]}. Put it in the model, where it stays, or use compare."
        )
    return replace(terms, specials=())


def droppable(present: Sequence[Term]) -> list[Term]:
    """The terms that are no margin of another."""
    products = [term for term in present if len(term) > 1]
    return [term for term in present if not any(term < other for other in products)]


def addable(present: Sequence[Term], scope: Sequence[Term]) -> list[Term]:
    """The absent terms whose margins within the scope are all present."""
    there = set(present)
    absent = [term for term in scope if term not in there]
    return [term for term in absent if len(term) == 1 or not any(other < term for other in absent)]


def is_coded_alike(widest: Blueprint, present: Sequence[Term]) -> bool:
    """Whether a model with just these terms has the widest one's columns for them.

    It may not: without an intercept, only the first factor has a column for every level.
    """

    def dummies(terms: Terms) -> set[tuple[Term, str]]:
        return {(frozenset(terms.terms[number]), label) for number, label in terms.dummy_coded(widest.factors)}

    own = widest.terms.only(term for term in widest.terms.terms if frozenset(term) in present)
    return dummies(own) == {(term, label) for term, label in dummies(widest.terms) if term in present}


class TermColumns(dict[Term, Index]):
    """Each term's columns of the design."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.intercept = np.arange(int(blueprint.terms.intercept))
        ends = np.cumsum([len(self.intercept), *blueprint.widths])
        super().__init__(zip(term_sets(blueprint.terms.terms), map(np.arange, ends, ends[1:]), strict=True))

    def of_model(self, terms: Iterable[Term]) -> Index:
        """The columns of a model with these terms, and the intercept if there is one."""
        return np.concatenate([self.intercept, *(self[term] for term in terms)])
