"""What went wrong in a regression, said in the user's own terms."""

from collections.abc import Sequence

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.base.errors import count, listing
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.model_frame import Dropped
from statlearn.inference.estimates import aliasing_note
from statlearn.inference.training import Training
from statlearn.models.regression.regression import Regression
from statlearn.solvers.glm_problem import PooledProblem, pooled_sums

_TAKES_PART = 1e-3  # as a share of the largest part in a separating direction


def separating_terms(blueprint: Blueprint, direction: Vector, norms: Vector) -> list[str]:
    """The terms that take part in a separating direction, without the intercept. `norms` are the columns' lengths."""
    sizes = np.abs(direction) * norms
    terms = blueprint.terms_of(np.flatnonzero(sizes > _TAKES_PART * sizes.max()))
    return [term for term in terms if term != "(Intercept)"]


def separation_note(terms: Sequence[str], way_out: str = "Merge levels, or leave the term out.") -> str:
    return (
        f"The data are separated: {listing(terms, quote=False)} can tell the outcomes perfectly in some rows. Those "
        f"estimates, and their standard errors and p-values, mean nothing. {way_out}"
    )


def _separation(model: Regression, problem: PooledProblem, blueprint: Blueprint, direction: Vector) -> str:
    norms = np.sqrt(problem.pooled(lambda part: part.design.gram().diagonal()))
    named = listing(separating_terms(blueprint, direction, norms), quote=False)
    if not named:
        return "The response is the same in every row (complete separation), so the intercept has no finite estimate."
    family = model.family
    what = "the outcomes" if family.is_binomial else "some zero counts from the rest"
    has_firth = family.fixed_dispersion and family.is_canonical and model.rows is not None
    way_out = 'Use method="firth", or merge levels.' if has_firth else "Merge levels, or leave the term out."
    return (
        f"The data are separated: {named} can tell {what} perfectly in some rows, so the likelihood has no maximum. "
        f"Those estimates, and their standard errors and p-values, mean nothing. {way_out}"
    )


def _no_convergence(model: Regression, problem: PooledProblem, blueprint: Blueprint) -> str:
    solution, r_factor = model.solution, model.solution.r_factor
    step = r_factor.root @ r_factor.effects(pooled_sums(problem, solution.beta, gram=False).score)
    moving = blueprint.terms_of(np.argsort(-np.abs(step) * r_factor.norms)[:3])
    way_out = "Raise maxit, give start=, or use another link." if model.family.theta is None else "Try another link."
    return (
        f"The fit did not converge in {count(solution.iterations, 'step')}; still moving: "
        f"{listing(moving, quote=False)}. {way_out}"
    )


def lost_rows_note(dropped: Dropped) -> list[str]:
    """For a fit that has gone wrong: where most rows were incomplete, that is the likely cause."""
    if dropped.rows <= dropped.of / 2:
        return []
    return [
        f"Only {dropped.of - dropped.rows:,} of {dropped.of:,} rows could be used, because of missing values in "
        f"{dropped.reasons()}. Fill them in, or leave that column out."
    ]


def diagnose(model: Regression, training: Training) -> tuple[str, ...]:
    solution = model.solution
    blueprint = training.blueprint
    notes = []
    if len(solution.r_factor.aliased):
        notes.append(aliasing_note(solution.r_factor, blueprint.names))
    if solution.on_boundary and solution.separating_direction is None:
        notes.append(
            f"The fit stopped at the edge of what the {model.family.link.name} link allows, where standard errors and "
            "p-values do not hold, and it may not have converged. Another link avoids the edge."
        )
    elif not solution.converged or solution.separating_direction is not None:
        problem = model.partitions if model.rows is None else model.rows.problem.weighted_rows()
        assert problem is not None
        if solution.separating_direction is None:
            notes.append(_no_convergence(model, problem, blueprint))
        else:
            notes.append(_separation(model, problem, blueprint, solution.separating_direction))
    if not model.family.fixed_dispersion:
        if model.statistics.nobs == solution.r_factor.rank:
            notes.append("There are as many coefficients as rows, so the fit is perfect and has no standard errors.")
        elif model.is_perfect:
            terms = listing(blueprint.terms.labels or ["a constant"], 4, quote=False)
            notes.append(
                f"The fit is perfect: the response is an exact function of {terms}. "
                "Its standard errors and p-values are rounding noise."
            )
    return (*lost_rows_note(training.dropped), *notes) if notes else ()
