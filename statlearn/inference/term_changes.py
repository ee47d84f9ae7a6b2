"""Adding and dropping whole terms, with marginality respected."""

from collections.abc import Iterable, Sequence

import numpy as np

from statlearn.arrays import Index, Vector
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.regression import Regression

Term = frozenset[str]


def term_sets(terms: Iterable[Sequence[str]]) -> list[Term]:
    return [frozenset(term) for term in terms]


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
def submodel_criteria(model: Regression, deviance: Vector, rank: Index, penalty: float) -> Vector:
    """R's extractAIC, for other models of the same rows. For lm it leaves out a constant, as R's does."""
    n = model.nobs
    if model.is_linear:
        return n * np.log(deviance / n) + penalty * rank
    if model.family.fixed_dispersion:
        change = deviance - model.solution.deviance
    else:
        change = model.family.profiled_change(model.solution.deviance, deviance, n, float(model.prior_weights.sum()))
    return model.information_criterion(2) + change - 2 * model.rank + penalty * rank
