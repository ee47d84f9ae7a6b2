"""survreg's training rows as a problem for its solver, and the refits of it that tests of terms and profiles need."""

from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import DataError, listing
from statlearn.formula.strata import strata_in
from statlearn.formula.survival import SurvivalResponse
from statlearn.inference.estimates import Estimates
from statlearn.inference.submodels import HeldFit, Submodel, Submodels
from statlearn.inference.training import TrainingRows
from statlearn.models.survival.parametric.distributions import Distribution
from statlearn.models.survival.parametric.likelihood import Ends
from statlearn.models.survival.parametric.solver import Problem, Solution, maximise

_TAKES_PART = 1e-2  # as a share of the largest part in a separating direction
_TELLING_CHANGE = 4.0  # in a linear predictor, in units of the scale


def problem_of(rows: TrainingRows, distribution: Distribution, scale: float | None) -> Problem:
    spec, frame, weights = rows.response_spec, rows.frame, rows.response.row_weights
    assert isinstance(spec, SurvivalResponse)
    strata = strata_in(frame.specials)
    codes = np.zeros(len(rows), np.intp) if strata is None else strata.codes.astype(np.intp)
    if strata is not None:
        totals = np.bincount(codes, weights)
        if empty := [str(level) for level, total in zip(strata.levels, totals, strict=True) if not total]:
            raise DataError(f"There is no weight in {listing(empty)}, and so no scale. Leave those rows out.")
    used = slice(None) if weights.all() else np.flatnonzero(weights)
    return Problem(
        design=frame.design if weights.all() else frame.design.take(used),
        ends=Ends.of(rows.response.y[used], spec, distribution),
        weights=weights[used],
        offset=(np.zeros(len(rows)) if frame.offset is None else frame.offset)[used],
        strata=codes[used],
        log_scales=np.full(codes.max() + 1, np.nan if scale is None else np.log(scale)),
    )


def infinite_directions(solution: Solution) -> Index:
    """For each coefficient, 1 or -1 if it runs off to infinity that way, and else 0."""
    if solution.separating_direction is None:
        return np.zeros(len(solution.beta), np.intp)
    sizes = solution.separating_direction * solution.r_factor.norms
    return np.where(np.abs(sizes) > _TAKES_PART * np.abs(sizes).max(), np.sign(sizes), 0).astype(np.intp)


def _has_deviance(solution: Solution) -> bool:
    return solution.converged or solution.separating_direction is not None


class SurvregSubmodels(Submodels):
    """Each has the model's own strata."""

    is_sequential = True

    def __init__(self, estimates: Estimates, problem: Problem, kind: str, strata: list[str], infinite: Index) -> None:
        super().__init__(estimates, kind)
        self.problem = problem
        self.strata = strata
        self.infinite = infinite
        if strata:
            self.notes = (f"Every model here has a scale for each level of {listing(strata, quote=False)}.",)

    def fit(self, columns: Index) -> Submodel:
        design = self.problem.design
        if len(columns) == design.p:
            return Submodel(self.deviance, self.estimates.rank)
        found = maximise(replace(self.problem, design=design.select(columns)))
        return Submodel(-2 * found.loglik if _has_deviance(found) else np.nan, found.root.shape[1])

    def held(self, place: int, value: float, start: Vector | None) -> HeldFit | None:
        problem, p = self.problem, self.problem.design.p
        others = np.setdiff1d(np.arange(p), [place, *self.estimates.aliased])
        values, log_scales = np.zeros(len(self.estimates.values)), problem.log_scales.copy()
        values[place] = value
        if place >= p:
            log_scales[place - p] = value
        offset = problem.offset + problem.design.dot(values[:p])
        try:
            found = maximise(
                replace(problem, design=problem.design.select(others), offset=offset, log_scales=log_scales)
            )
        except DataError:
            return None
        values[others] = found.beta
        values[p:] = found.log_scales[: len(values) - p]
        return HeldFit(-2 * found.loglik, values) if _has_deviance(found) else None

    def random_structure(self) -> set[tuple[object, ...]]:
        estimated = ["scale", *self.strata] if np.isnan(self.problem.log_scales).any() else []
        return {(name,) for name in estimated}

    def separation(self, place: int) -> tuple[int, float] | None:
        design = self.problem.design
        if place >= design.p or not self.infinite[place]:
            return None
        log_scales = np.append(self.estimates.values[design.p :], self.problem.log_scales)
        longest = np.abs(design.dot(np.eye(1, design.p, place)[0])).max()
        return int(self.infinite[place]), _TELLING_CHANGE * np.exp(np.nanmax(log_scales)) / longest
