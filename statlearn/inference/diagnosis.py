"""What went wrong in a fit, said in the user's own terms."""

from collections.abc import Sequence

import numpy as np

from statlearn.base.errors import count, listing
from statlearn.inference.regression import Regression
from statlearn.solvers.r_factor import RFactor


def aliasing_note(r_factor: RFactor, names: Sequence[str]) -> str:
    reasons = []
    for column, relation in zip(r_factor.aliased[:5], r_factor.relations(r_factor.aliased[:5]).T, strict=True):
        shares = np.abs(relation) * r_factor.norms
        partners = [names[j] for j in np.flatnonzero(shares > 1e-6 * shares.max()).tolist() if j != column]
        if not partners:
            reasons.append(f"{names[column]} is zero in every row")
        elif partners == ["(Intercept)"]:
            reasons.append(f"{names[column]} is constant")
        else:
            reasons.append(f"{names[column]} is a linear combination of {listing(partners, 6, quote=False)}")
    total = len(r_factor.aliased)
    more = f"; and {total - 5:,} more" if total > 5 else ""
    return (
        f"{count(total, 'coefficient')} {'is' if total == 1 else 'are'} aliased, and so NaN: "
        f"{'; '.join(reasons)}{more}."
    )


def _separation(model: Regression) -> str:
    separating_direction = model.solution.separating_direction
    assert separating_direction is not None
    sizes = np.abs(separating_direction) * np.sqrt(model.problem.pooled(lambda part: part.design.gram().diagonal()))
    terms = model.frame.blueprint.terms_of(np.flatnonzero(sizes > 1e-3 * sizes.max()))
    named = listing([term for term in terms if term != "(Intercept)"], quote=False)
    if not named:
        return "The response is the same in every row (complete separation), so the intercept has no finite estimate."
    what = "the outcomes" if model.family.is_binomial else "some zero counts from the rest"
    return (
        f"The data are separated: {named} can tell {what} perfectly in some rows, so the likelihood has no maximum. "
        "Those estimates, and their standard errors and p-values, mean nothing. "
        'Use method="firth", or merge levels.'
    )


def diagnose(model: Regression) -> list[str]:
    solution, notes = model.solution, []
    if model.rank < len(solution.beta):
        notes.append(aliasing_note(solution.r_factor, model.names))
    if solution.separating_direction is not None:
        notes.append(_separation(model))
    elif solution.on_boundary:
        notes.append(
            f"The fit stopped at the edge of what the {model.family.link.name} link allows, where standard errors and "
            "p-values do not hold, and it may not have converged. Another link avoids the edge."
        )
    elif not solution.converged:
        step = np.abs(
            solution.r_factor.effects(model.problem.weighted_rows().scan(solution.beta, gram=False).score)
            @ model.root.T
        )
        moving = np.argsort(-step * solution.r_factor.norms)[:3]
        notes.append(
            f"The fit did not converge in {count(solution.iterations, 'step')}; still moving: "
            f"{listing(model.frame.blueprint.terms_of(moving), quote=False)}. "
            "Raise maxit, give start=, or use another link."
        )
    if not model.family.fixed_dispersion:
        if not model.df_residual:
            notes.append("There are as many coefficients as rows, so the fit is perfect and has no standard errors.")
        elif model.is_perfect:
            terms = listing(model.frame.blueprint.terms.labels or ["a constant"], 4, quote=False)
            notes.append(
                f"The fit is perfect: the response is an exact function of {terms}. "
                "Its standard errors and p-values are rounding noise."
            )
    return notes
