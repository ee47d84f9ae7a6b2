"""Adding and dropping whole terms, with marginality respected."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.parser import parse_formula
from statlearn.formula.terms import Terms, expand, updated
from statlearn.inference.regression import Regression

Term = frozenset[str]


def term_sets(terms: Iterable[Sequence[str]]) -> list[Term]:
    return [frozenset(term) for term in terms]


def scope_terms(own: Terms, scope: Any) -> Terms:
    """The terms of a scope: a formula in which a dot is the model's own, a list of terms, or another fit."""
    if not isinstance(scope, str):
        scope = "~" + scope.formula().partition("~")[2] if hasattr(scope, "formula") else " + ".join(scope)
    return expand(parse_formula(updated(own, scope if "~" in scope else f"~ {scope}")))


def droppable(present: Sequence[Term]) -> list[Term]:
    """The terms that are no margin of another."""
    products = [term for term in present if len(term) > 1]
    return [term for term in present if not any(term < other for other in products)]


def addable(present: Sequence[Term], scope: Sequence[Term]) -> list[Term]:
    """The absent terms whose margins within the scope are all present."""
    there = set(present)
    absent = [term for term in scope if term not in there]
    return [term for term in absent if len(term) == 1 or not any(other < term for other in absent)]


def columns_by_term(blueprint: Blueprint) -> dict[Term, Index]:
    ends = np.cumsum([int(blueprint.terms.intercept), *blueprint.widths])
    return {
        term: np.arange(start, stop)
        for term, start, stop in zip(term_sets(blueprint.terms.terms), ends, ends[1:], strict=False)
    }


@np.errstate(all="ignore")
def deviance_changes(model: Regression, deviances: Vector) -> Vector:
    """R's measure of how far -2 log likelihood moves from the model to others of the same rows."""
    if model.family.name == "gaussian":
        return model.nobs * np.log(deviances / model.objective)
    return (deviances - model.objective) / model.dispersion


@np.errstate(all="ignore")
def submodel_criteria(model: Regression, deviances: Vector, ranks: Index, penalty: float) -> Vector:
    """R's extractAIC, for other models of the same rows. For lm it leaves out a constant, as R's does."""
    if model.is_linear:
        return model.nobs * np.log(deviances / model.nobs) + penalty * ranks
    return model.information_criterion(2) + deviance_changes(model, deviances) - 2 * model.rank + penalty * ranks
