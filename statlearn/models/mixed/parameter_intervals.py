"""confint() of a mixed model: its parameters under lme4's names, and their intervals by each method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from statlearn.base.arguments import random_state, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, check_level, listing, one_of, warn
from statlearn.base.types import Names
from statlearn.inference.distributions import critical_value, wald_ends
from statlearn.inference.estimates import Estimates
from statlearn.inference.intervals import interval_table, places_of
from statlearn.inference.training import NoRowsError
from statlearn.models.mixed.components import VarianceComponent
from statlearn.models.mixed.intervals import Region
from statlearn.models.mixed.record import MixedRecord
from statlearn.models.mixed.solver.estimation import MixedProblem, solve
from statlearn.resampling.loop import run_all

Draws = Callable[[np.random.Generator], Vector]


def _refitted(problem: MixedProblem, entries: Sequence[tuple[int, int, int]], y: Vector) -> Vector:
    found = solve(replace(problem, fixed=replace(problem.fixed, y=y)), is_thorough=False)
    if not found.converged or found.separating_direction is not None:
        raise DataError("it was separated or did not converge.")
    covariances, values = [root @ root.T for root in found.roots], []
    with np.errstate(invalid="ignore"):
        for component, a, b in entries:
            own = covariances[component]
            values.append(np.sqrt(own[a, a]) if a == b else own[a, b] / np.sqrt(own[a, a] * own[b, b]))
    return np.concatenate([values, [np.sqrt(found.place.dispersion)] if problem.is_linear else [], found.beta])


@dataclass(frozen=True, eq=False)
class ParameterIntervals:
    estimates: Estimates
    record: MixedRecord
    components: Sequence[VarianceComponent]
    problem: Callable[[], MixedProblem]
    response_draws: Callable[[], Draws]

    @cached_property
    def entries(self) -> list[tuple[int, int, int]]:
        """Each component, with a column and a row of its covariance matrix: deviations first, and then correlations."""
        found = []
        for number, one in enumerate(self.components):
            found += [(number, a, a) for a in range(len(one.names))]
            found += [(number, a, b) for a in range(len(one.names)) for b in range(a + 1, len(one.names))]
        return found

    @cached_property
    def variance_labels(self) -> list[str]:
        labels = []
        for number, a, b in self.entries:
            names, group = self.components[number].names, self.components[number].group
            labels.append(f"sd_{names[a]}|{group}" if a == b else f"cor_{names[b]}.{names[a]}|{group}")
        return [*labels, "sigma"] if self.record.family.is_gaussian else labels

    def _profile(self, places: Index, level: float) -> Matrix:
        try:
            solution = solve(replace(self.problem(), reml=False))
        except NoRowsError as error:
            raise NoRowsError(f'{error} Intervals by method="wald" need no rows.') from None
        region, first = Region(solution, critical_value(level, np.inf)), len(self.variance_labels)
        ends = np.full((len(places), 2), np.nan)
        for own, place in zip(ends, places.tolist(), strict=True):
            if place < len(self.entries):
                number, a, b = self.entries[place]
                one = solution.problem.random.components[number]
                own[:] = region.deviation(one, a) if a == b else region.correlation(one, a, b)
            elif place < first:
                own[:] = region.sigma()
            elif place - first in self.estimates.kept:
                own[:] = region.coefficients(np.array([place - first]))
        return ends

    def _boot(self, level: float, nsim: int, seed: int) -> Matrix:
        problem, draw, rng = self.problem(), self.response_draws(), np.random.default_rng(random_state(seed))
        rows = []
        for start in range(0, whole("nsim", nsim, 2), 100):  # so that the responses need little memory
            responses = [y[~np.isnan(y)] for y in (draw(rng) for _ in range(min(100, nsim - start)))]
            attempts = run_all(partial(_refitted, problem, self.entries), responses, "Simulating", None)
            rows += [found.value for found in attempts if found.value is not None]
        if len(rows) < nsim:
            warn(
                f"{nsim - len(rows):,} of {nsim:,} simulated responses were separated or had no fit, and are left out."
            )
        values = pd.DataFrame(rows, columns=range(len(self.variance_labels) + len(self.estimates.names)), dtype=float)
        return values.quantile([(1 - level) / 2, (1 + level) / 2]).to_numpy(copy=True).T

    def in_varcorr_order(self, level: float) -> Matrix:
        return self.table("theta_", level, "profile", 0, 0).to_numpy()

    def table(self, parm: Names | None, level: float, method: str, nsim: int, seed: int) -> pd.DataFrame:
        method = method.lower() if isinstance(method, str) else method
        one_of("method", method, ("profile", "wald", "boot"))
        check_level(level)
        estimates, first = self.estimates, len(self.variance_labels)
        labels = [*self.variance_labels, *estimates.names]
        sets = {"theta_": np.arange(first), "beta_": np.arange(first, len(labels))}
        places = sets[parm] if isinstance(parm, str) and parm in sets else places_of(parm, labels)
        is_aliased = np.isin(places - first, estimates.aliased)
        if method == "wald":
            errors = np.linalg.norm(estimates.root, axis=1) * np.sqrt(estimates.dispersion)
            ends = np.vstack([np.full((first, 2), np.nan), wald_ends(estimates.values, errors, level, np.inf)])[places]
        elif method == "boot":
            ends = self._boot(level, nsim, seed)[places]
        else:
            with np.errstate(all="ignore"):
                ends = self._profile(places, level)
            if lost := [labels[j] for j in places[np.isnan(ends).any(axis=1) & ~is_aliased]]:
                warn(
                    f"The profile likelihood of {listing(lost, quote=False)} could not be followed to an end, which is "
                    'NaN. Try method="boot".'
                )
        ends[is_aliased] = np.nan
        return interval_table(ends, [labels[j] for j in places], level, "Wald" if method == "wald" else method)
