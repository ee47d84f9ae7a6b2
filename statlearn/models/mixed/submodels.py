"""A mixed model fitted by maximum likelihood to some of its fixed columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.inference.estimates import Estimates
from statlearn.inference.submodels import Submodel, Submodels
from statlearn.inference.training import TrainingRows
from statlearn.models.mixed.components import VarianceComponent
from statlearn.models.mixed.intervals import Region
from statlearn.models.mixed.results import estimates_of
from statlearn.models.mixed.solver.estimation import MixedProblem, MixedSolution, solve
from statlearn.solvers.families import kinds_of_model


class MixedSubmodels(Submodels):
    """REML likelihoods of different fixed effects cannot be compared, so these are all by maximum likelihood."""

    is_mixed = True

    def __init__(
        self,
        estimates: Estimates,
        problem: MixedProblem,
        training: TrainingRows,
        components: Sequence[VarianceComponent],
    ) -> None:
        self.problem, self.components = replace(problem, reml=False), components
        if problem.reml:
            estimates = estimates_of(self.solution, training, is_rough=True)
            self.notes = ("Refitted by maximum likelihood, in place of REML.",)
        super().__init__(
            replace(estimates, dispersion=1.0), *kinds_of_model(problem.fixed.family, problem.estimates_theta)
        )

    @cached_property
    def solution(self) -> MixedSolution:
        return solve(self.problem)

    def fit(self, columns: Index) -> Submodel:
        found = solve(replace(self.problem, fixed=self.problem.fixed.select(np.sort(columns))))
        return Submodel(found.place.deviance if found.converged else np.nan, found.r_factor.rank)

    def held(self, place: int, value: float, start: Vector | None) -> None:
        """Every end that can be found comes from `quick_profile`."""

    def quick_profile(self, places: Index, cutoff: float) -> Matrix:
        return Region(self.solution, cutoff).coefficients(places)

    def random_structure(self) -> set[tuple[object, ...]]:
        """Each pair of terms that has a covariance, with its grouping as a partition of the rows."""
        found: set[tuple[object, ...]] = set()
        for one, part in zip(self.components, self.problem.random.components, strict=True):
            partition = np.unique(part.codes, return_index=True)[1][
                np.unique(part.codes, return_inverse=True)[1]
            ].tobytes()
            terms = [frozenset(term) for term in one.block.terms.terms]
            if one.block.terms.intercept or (one.block.dummies and len(terms[0]) == 1):
                terms.append(frozenset())
            found |= {(partition, first, second) for first in terms for second in terms}
        return found
