"""What is wrong with a mixed model's groupings or with its fit, said in the user's own terms."""

from collections.abc import Sequence

import numpy as np

from statlearn.base.errors import DataError, count, listing
from statlearn.formula.response import count_fractions
from statlearn.inference.estimates import aliasing_note
from statlearn.inference.training import TrainingRows
from statlearn.models.mixed.components import VarianceComponent
from statlearn.models.mixed.record import RandomEffects
from statlearn.models.mixed.solver.estimation import MixedProblem, MixedSolution
from statlearn.models.mixed.solver.laplace import LaplacePlace
from statlearn.models.regression.diagnosis import lost_rows_note, separating_terms, separation_note
from statlearn.solvers.dispersed_counts import is_as_good_as_poisson

_FEW_GROUPS = 5
_CONSTANT = 1e-12  # the share of a column's squares that lies within groups
_UNDETERMINED = 1e-9  # the share of a variance's information that the other parameters leave
_TAKES_PART = 0.1
_NO_RESIDUAL = 1e11  # a variance over the residual's, times the rows in a level
_NEGLIGIBLE = 1e-3  # a slope's or intercept's standard deviation in a typical row, as a share of its component's
_OVERDISPERSED = 1.5  # the counts' variance over Poisson's
_HUGE = 5  # a standard deviation of the rows' random log odds


def check_groupings(components: Sequence[VarianceComponent], problem: MixedProblem) -> list[str]:
    """It raises an error where no fit makes sense, and else gives any warnings."""
    rows, notes = len(problem.fixed.y), []
    for one, part in zip(components, problem.random.components, strict=True):
        sizes = np.bincount(part.codes)
        if (levels := np.count_nonzero(sizes)) < 2:
            raise DataError(
                f"{one.group} has only one level, so nothing varies among its groups. Leave {one.text()} out."
            )
        if levels == rows and (problem.is_linear or _is_binary(problem)):
            raise DataError(
                f"{one.group} has a level for each of the {rows:,} rows, so its variance cannot be told from the rows' "
                f"own. Leave {one.text()} out, or group by a column whose values repeat."
            )
        if problem.is_linear and levels * part.width >= rows:
            raise DataError(
                f"{one.text()} has {levels * part.width:,} random effects, {part.width} for each {one.group}, and "
                f"there are only {rows:,} rows, which leaves nothing for the residual. Leave out a slope."
            )
        if levels < _FEW_GROUPS:
            notes.append(
                f"{one.group} has only {levels} levels, too few to estimate a variance well. If they are the levels "
                "that you care about, write it as a fixed effect."
            )
        if one.block.terms.intercept and (constant := _constant_within(one, part.columns, part.codes, sizes)):
            notes.append(
                f"{constant} never varies within a level of {one.group}, so no group has a slope for it. Leave it out "
                f"of {one.text()}, and keep it as a fixed effect."
            )
    return list(dict.fromkeys(notes))


def _is_binary(problem: MixedProblem) -> bool:
    fixed = problem.fixed
    return fixed.family.is_binomial and (fixed.weights is None or bool((fixed.weights == 1).all()))


def _constant_within(one: VarianceComponent, columns: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> str | None:
    """The first slope that is. The columns are orthonormal, with the intercept first."""
    for name, column in zip(one.names[1:], columns[1:], strict=True):
        between = np.bincount(codes, column) ** 2 @ (1 / np.maximum(sizes, 1))
        if between > (1 - _CONSTANT) * (column @ column):
            return name
    return None


def _singular(one: VarianceComponent, effects: RandomEffects, typical: np.ndarray) -> str:
    """`typical` is the size of each column."""
    if not effects.root.size:
        what = f"the {'variance' if len(one.names) == 1 else 'variances'} of {one.text()} came out as zero"
        return f"The fit is singular: {what}. The model without that term has the same fit."
    terms, shares = one.block.terms, effects.deviations * typical
    slopes = terms.written_terms()
    sizes = np.bincount(one.block.assign, shares**2, len(slopes) + 1)[1:]
    if shares.min() < _NEGLIGIBLE * shares.max():
        what = f"{one.names[shares.argmin()]} hardly varies among the levels of {one.group}"
    elif len(one.names) == 2:
        what = (
            f"in {one.text()}, {one.names[0]} and {one.names[1]} have a correlation of {effects.correlations[0, 1]:.0f}"
        )
    else:
        what = f"the {len(one.names)} effects of {one.text()} vary in only {count(effects.root.shape[1], 'direction')}"
    if len(slopes) == 1 and one.block.terms.terms[0][0] in one.block.factors and len(terms.terms[0]) == 1:
        simpler = f"(1 | {':'.join(one.variables)}) + (1 | {':'.join([*one.variables, slopes[0]])})"
    else:
        fewer = [slope for place, slope in enumerate(slopes) if place != sizes.argmin()]
        simpler = one.text(fewer, terms.intercept or not fewer)
    return f"The fit is singular: {what}. The data support no more than a simpler term, such as {simpler}."


def _undetermined(components: Sequence[VarianceComponent], solution: MixedSolution) -> list[str]:
    design, (information, whole) = solution.problem.random, solution.place.information
    scales = np.sqrt(np.where(whole > 0, whole, np.inf))
    values, vectors = np.linalg.eigh(information / np.outer(scales, scales))
    is_involved = (np.abs(vectors[:, values < _UNDETERMINED]) > _TAKES_PART).any(axis=1) & (whole > 0)
    owners = np.repeat(np.arange(len(components)), [one.width for one in design.components])[design.triangle[0]]
    if not (named := list(dict.fromkeys(components[owner].text() for owner in owners[is_involved]))):
        return []
    return [
        f"The data cannot tell the variances of {listing(named, quote=False)} from each other, from the residual's or "
        "from the fixed effects, so other values fit as well as these. Leave out a term that repeats another."
    ]


def _is_poisson(problem: MixedProblem, mu: np.ndarray) -> bool:
    """Beside counts in the millions, even a huge theta can matter."""
    fixed = problem.fixed
    dispersion = np.average((fixed.y - mu) ** 2 / mu, weights=fixed.weights)
    return is_as_good_as_poisson(fixed.family.theta or 0) and bool(dispersion < _OVERDISPERSED)


def _of_generalised(solution: MixedSolution, place: LaplacePlace, training: TrainingRows) -> list[str]:
    problem, family, label = solution.problem, solution.problem.fixed.family, training.response_spec.label
    notes = []
    if fractions := count_fractions(training.response, family):
        way_out = "Give the numbers of trials as weights=." if family.is_binomial else "Use an offset for rates."
        notes.append(f"{label} is not a whole count in {count(fractions, 'row')}, so nothing here may hold. {way_out}")
    if (direction := solution.separating_direction) is not None:
        terms = separating_terms(training.blueprint, direction, solution.r_factor.norms) or ["(Intercept)"]
        notes.append(separation_note(terms))
    elif family.is_binomial and np.std(problem.random.dot(place.system.effects(place.modes[None])[0])) > _HUGE:
        notes.append(
            "The random effects are so large that nearly every group has just one outcome. The approximation to the "
            "likelihood is poor there, and the estimates may be far off. Raise nagq, or take one row from each group."
        )
    if problem.estimates_theta and _is_poisson(problem, place.found.mu):
        notes.append(
            'The counts vary no more than Poisson\'s do, so theta is as good as infinite. Use glmer with "poisson".'
        )
    return notes


def diagnose(
    components: Sequence[VarianceComponent],
    solution: MixedSolution,
    effects: Sequence[RandomEffects],
    training: TrainingRows,
) -> list[str]:
    place, notes = solution.place, []
    if len(solution.r_factor.aliased):
        notes.append(aliasing_note(solution.r_factor, training.blueprint.names))
    if isinstance(place, LaplacePlace):
        notes += _of_generalised(solution, place, training)
        if solution.separating_direction is None and (place.is_on_edge or place.is_held_by_edge):
            link = solution.problem.fixed.family.link.name
            return [
                *notes,
                f"Some means are at or near the edge of what the {link} link allows. "
                "The variances may then be far too small, and standard errors and p-values do not hold. The family's "
                "usual link has no edge.",
            ]
    elif (np.square(place.system.root).sum(axis=1) * place.level_sizes).max() > _NO_RESIDUAL:
        return [
            *notes,
            f"{training.response_spec.label} hardly varies within groups, so the residual variance is as good as zero, "
            "and the fit is rounding noise. Analyse one row for each group.",
        ]
    if solution.separating_direction is not None:
        return notes
    if not solution.converged:
        notes.append(
            "The fit did not converge: the likelihood's gradient is not zero here. Simplify the random effects, or use "
            "another link."
        )
    if undetermined := _undetermined(components, solution):
        return [*notes, *undetermined]
    for one, own, part in zip(components, effects, solution.problem.random.components, strict=True):
        if own.is_singular:
            notes.append(_singular(one, own, np.linalg.norm(np.linalg.inv(part.mix), axis=0)))
    return [*lost_rows_note(training.dropped), *notes] if notes else []
