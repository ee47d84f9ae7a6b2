"""What a user must be told about a path: where it has no finite solution, and where the solver fell short."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask
from statlearn.base.errors import DataError, count, listing
from statlearn.formula.blueprint import Blueprint
from statlearn.models.penalised.solver.likelihood import SolverFamily, response_kind
from statlearn.models.penalised.solver.problem import NetSettings, Path, PooledProblem
from statlearn.models.penalised.solver.separation import Separation, find_separation
from statlearn.output.numbers import format_together

# Under these a mean reaches the edge of its range only as the predictor runs off.
_OPEN_ENDED_LINKS = ("log", "logit", "probit", "cauchit", "cloglog", "loglog")


class Trouble(NamedTuple):
    """Of one path, or of its relaxed twin."""

    separation: Separation | None
    missed: Mask  # the other lambdas at which the optimality conditions were not met


def may_separate(family: SolverFamily, settings: NetSettings) -> bool:
    """Whether any column is ever fitted without a penalty, in a family whose data can be separated."""
    if not isinstance(family, str) and (not family.is_count or family.link.name not in _OPEN_ENDED_LINKS):
        return False
    reaches_zero = settings.lambdas is not None and not settings.lambdas.all()
    return family != "gaussian" and (settings.relax or reaches_zero or not settings.penalty_factor[1:].all())


def _diagnose(problem: PooledProblem, settings: NetSettings, path: Path) -> list[Trouble]:
    """For the path, and then for its relaxed twin if it has one."""

    def trouble(own: Path) -> Trouble:
        separation = None
        if may_separate(problem.shape.family, settings):
            separation = find_separation(problem, settings, own, is_relaxed=own is not path)
        return Trouble(separation, own.missed if separation is None else own.missed & ~separation.steps)

    return [trouble(own) for own in (path, path.relaxed) if own is not None]


class FoldTrouble(NamedTuple):
    separating: Index  # columns, if any
    only_when_relaxed: bool = False
    missed: bool = False


def diagnose_fold(problem: PooledProblem, settings: NetSettings, path: Path) -> FoldTrouble:
    """Of a fold it is enough to know whether anything is wrong, and not at which lambdas."""
    paths = [own for own in (path, path.relaxed) if own is not None]
    if may_separate(problem.shape.family, settings):
        for own in paths:
            found = find_separation(problem, settings, own, is_relaxed=own is not path, every_lambda=False)
            if found is not None:
                return FoldTrouble(found.columns, only_when_relaxed=own is not path)
    return FoldTrouble(np.empty(0, np.intp), missed=any(own.missed.any() for own in paths))


def _separated(family: SolverFamily, blueprint: Blueprint, columns: Index) -> str:
    terms = blueprint.terms_of(columns - (not blueprint.terms.intercept))
    if family == "cox":
        return f"{listing(terms, quote=False)} can tell perfectly which of some rows have their events first"
    what = "zero counts from the rest" if response_kind(family) == "poisson" else "the classes apart"
    return f"{listing(terms, quote=False)} can tell {what} perfectly in some rows"


def _some_lambdas(path: Path, steps: Mask) -> str:
    shown = listing(format_together(path.lambdas[steps], 3), 3, quote=False)
    return f"{count(int(steps.sum()), 'lambda')} ({shown})"


def _remedy(settings: NetSettings, columns: Index, is_relaxed: bool) -> str:
    if not settings.penalty_factor[columns].any():
        return "Give such a term a penalty_factor above zero, or merge its levels."
    return "Use gamma=1 there, or relax=False." if is_relaxed else "Keep lambda above zero."


def path_warnings(problem: PooledProblem, settings: NetSettings, path: Path, blueprint: Blueprint) -> tuple[str, ...]:
    """It raises an error if there is no path at all."""
    troubles = _diagnose(problem, settings, path)
    if not path.lambdas[0] and len(path.lambdas) > 1 and not path.missed[0] and troubles[0].separation is None:
        raise DataError(
            "No penalised column varies with the response, so there is no path. "
            "Check that the predictors are not constant."
        )
    notes = []
    already = np.zeros(len(path.lambdas), bool)
    for is_relaxed, (separation, missed) in zip((False, True), troubles, strict=False):
        solution = "relaxed solution" if is_relaxed else "solution"
        if separation is not None and (separation.steps & ~already).any():
            already = separation.steps
            notes.append(
                f"The data are separated: {_separated(problem.shape.family, blueprint, separation.columns)}. "
                f"So there is no finite {solution} at {_some_lambdas(path, separation.steps)}, and the size of "
                f"those coefficients means nothing. {_remedy(settings, separation.columns, is_relaxed)}"
            )
        if missed.any():
            notes.append(
                f"The {solution} misses the optimality conditions at {_some_lambdas(path, missed)}. "
                "There, some columns may be nearly collinear, or hold extreme outliers. "
                "Use a larger lambda, and a penalty_factor above zero for every column."
            )
    return tuple(notes)


def fold_warnings(
    folds: Sequence[FoldTrouble], family: SolverFamily, settings: NetSettings, blueprint: Blueprint
) -> tuple[str, ...]:
    notes = []
    if separated := [fold for fold in folds if len(fold.separating)]:
        columns = np.concatenate([fold.separating for fold in separated])
        remedy = _remedy(settings, columns, all(fold.only_when_relaxed for fold in separated))
        notes.append(
            f"In {count(len(separated), 'fold')}, the training rows are separated: "
            f"{_separated(family, blueprint, columns)}. Where that has no penalty, the cross-validated loss is "
            f"unreliable. {remedy}"
        )
    if missed := sum(fold.missed for fold in folds):
        notes.append(f"In {count(missed, 'fold')}, the solution misses the optimality conditions at some lambda.")
    return tuple(notes)
