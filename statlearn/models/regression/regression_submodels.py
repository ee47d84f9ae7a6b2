"""Fits to some of the columns of a linear model, a GLM, or a fit by Firth's method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.design import Design
from statlearn.inference.estimates import Estimates
from statlearn.inference.submodels import HeldFit, Submodel, Submodels
from statlearn.inference.training import Training
from statlearn.models.regression.batched_profile import batched_profile
from statlearn.models.regression.firth import fit_firth, penalty
from statlearn.models.regression.fitted_rows import FittedRows
from statlearn.models.regression.regression import Regression
from statlearn.partitioned.checksums import RowsChangedError
from statlearn.solvers.batched_irls import batched_irls
from statlearn.solvers.families import kinds_of_model
from statlearn.solvers.glm_problem import PooledProblem, Problem, Solution
from statlearn.solvers.irls import null_deviance, refit, solve_linear

_BATCH_CELLS = 2_000_000
_BATCH_TOL = 1e-12
_WELL_CONDITIONED = 1e-9  # the least eigenvalue of an information matrix with unit columns
_SINGULAR = 1e-10  # a direction this much shorter than the longest plays no part in a start
_CLEAR = 1e-8  # the share of a column's sum of squares that others must leave, for a formula to give its gain
_RUNS_OFF = 1e-4  # a separating direction's change in the linear predictor, through one column
_TELLING_CHANGE = 4.0  # in a linear predictor


def _places(columns: Index, groups: Sequence[Index]) -> list[Index]:
    """Where each group's columns stand among `columns`."""
    places = np.zeros(columns.max(initial=0) + 1, np.intp)
    places[columns] = np.arange(len(columns))
    return [places[group] for group in groups]


def _wald_weights(solution: Solution, groups: Sequence[Index]) -> tuple[Matrix, list[Vector]]:
    """The unscaled covariance, and for each group its coefficients times the inverse of their own covariance."""
    covariance, beta = solution.r_factor.root @ solution.r_factor.root.T, solution.beta
    return covariance, [
        beta[own] / covariance[own[0], own[0]]
        if len(own) == 1
        else np.linalg.solve(covariance[np.ix_(own, own)], beta[own])
        for own in groups
    ]


def _inverses_within(information: Matrix, used: Mask) -> Matrix:
    """For each row of `used`, the inverse on those columns, and zero elsewhere."""
    pairs = used[:, None] & used[:, :, None]
    if ((~used).sum(axis=1) == 1).all():  # each follows from the whole inverse
        whole, dropped = np.linalg.inv(information), used.argmin(axis=1)
        rows = whole[dropped] / np.sqrt(whole[dropped, dropped])[:, None]
        return (whole - rows[:, None] * rows[:, :, None]) * pairs
    return np.linalg.inv(np.where(pairs, information, np.eye(len(information)))) * pairs


class _RegressionSubmodels(Submodels):
    def __init__(self, estimates: Estimates, model: Regression, training: Training) -> None:
        family = model.family
        super().__init__(estimates, *kinds_of_model(family, family.theta is not None))
        self.model = model
        self.training = training
        self.solution = model.solution
        self.estimates_dispersion = not family.fixed_dispersion
        self.everything = np.arange(len(estimates.values))
        if not family.has_likelihood:
            self.why_no_search = "a quasi family has no likelihood"

    @property
    def pearson_statistic(self) -> float:
        return self.model.statistics.pearson_statistic

    @cached_property
    def problem(self) -> Problem:
        """The rows that have weight, which must be in memory."""
        if self.model.rows is None:
            self.training.in_memory()
        assert self.model.rows is not None
        return self.model.rows.problem.weighted_rows()

    @np.errstate(all="ignore")
    def changes(self, deviances: Vector) -> Vector:
        if self.model.family.is_gaussian:
            return self.training.nobs * np.log(deviances / self.deviance)
        return super().changes(deviances)


class LeastSquaresSubmodels(_RegressionSubmodels):
    """These need no rows: the R factor stands for them, and the model's own residuals lie beyond all its columns."""

    layout = "variance"

    def __init__(self, estimates: Estimates, model: Regression, training: Training) -> None:
        super().__init__(estimates, model, training)
        self.matrix = model.solution.r_factor.factor
        self.effects = self.matrix @ model.solution.beta

    def solve(self, columns: Index) -> Solution:
        """`columns` may come in any order, which decides those that count as aliased."""
        if np.array_equal(columns, self.everything) or not self.estimates.rank:
            return self.solution
        problem = Problem(Design.of(self.matrix), self.effects, self.model.family).select(columns)
        found, _ = solve_linear(problem, self.model.tol)
        return replace(found, deviance=found.deviance + self.deviance)

    def fit(self, columns: Index) -> Submodel:
        if len(columns) < self.estimates.rank == len(self.everything):  # nothing can be aliased
            if (columns == self.everything[: len(columns)]).all():  # the matrix is triangular already
                later = self.effects[len(columns) :]
                return Submodel(self.deviance + later @ later, len(columns))
            left = np.linalg.qr(np.column_stack([self.matrix[:, columns], self.effects]), "r")[-1][-1]
            return Submodel(self.deviance + left**2, len(columns))
        found = self.solve(columns)
        return Submodel(found.deviance, found.r_factor.rank)

    def held(self, place: int, value: float, start: Vector | None) -> HeldFit:
        covariances = self.estimates.root @ self.estimates.root[place]
        multiple = (value - self.solution.beta[place]) / covariances[place]
        return HeldFit(self.deviance + multiple**2 * covariances[place], self.solution.beta + multiple * covariances)

    def neighbours(self, columns: Index, drops: Sequence[Index], adds: Sequence[Index]) -> list[Submodel]:
        current = self.solve(columns)
        deviance, rank = current.deviance, current.r_factor.rank
        if rank < len(columns) or not self.estimates.rank:
            return super().neighbours(columns, drops, adds)
        groups = _places(columns, drops)
        without = [
            Submodel(deviance + float(weights @ current.beta[group]), rank - len(group))
            for weights, group in zip(_wald_weights(current, groups)[1], groups, strict=True)
        ]
        return [Submodel(deviance, rank), *without, *self._with_each(columns, current, adds)]

    def _with_each(self, columns: Index, current: Solution, groups: Sequence[Index]) -> list[Submodel]:
        if not groups:
            return []
        basis = self.matrix[:, columns] @ current.r_factor.root
        left = self.matrix - basis @ (basis.T @ self.matrix)
        residuals = self.effects - self.matrix[:, columns] @ current.beta
        squares = np.einsum("ij,ij->j", left, left)
        is_clear = squares > _CLEAR * self.solution.r_factor.norms**2
        deviances = np.maximum(
            current.deviance - (residuals @ left) ** 2 / np.where(is_clear, squares, 1), self.deviance
        )
        return [
            Submodel(deviances[group[0]], len(columns) + 1)
            if len(group) == 1 and is_clear[group[0]]
            else self.fit(np.append(columns, group))
            for group in groups
        ]

    @np.errstate(all="ignore")
    def criteria(self, columns: Index | None, submodels: Sequence[Submodel], penalty: float) -> Vector:
        """As in R, these leave out a constant. A model with a coefficient for every row fits exactly."""
        deviances, ranks = np.array(submodels, float).T
        nobs = self.training.nobs
        return nobs * np.log(np.where(ranks < nobs, deviances, 0) / nobs) + penalty * ranks


class GlmSubmodels(_RegressionSubmodels):
    layout = "deviance"

    def _selected(self, columns: Index) -> PooledProblem:
        whole = self.model.partitions or self.problem
        return whole.changed(lambda part: part.select(columns), len(columns))

    def solve(self, columns: Index, start: Vector | None = None) -> Solution:
        """`columns` may come in any order, which decides those that count as aliased."""
        if np.array_equal(columns, self.everything):
            return self.solution
        problem = self._selected(columns)
        model = self.model
        r_factor = self.solution.r_factor
        if start is None:  # the nearest point on the model's quadratic
            scales = np.where(r_factor.norms[columns] > 0, r_factor.norms[columns], 1)
            target = r_factor.factor @ self.solution.beta
            start = np.linalg.lstsq(r_factor.factor[:, columns] / scales, target, rcond=_SINGULAR)[0] / scales
        found = refit(problem, start if model.is_regular else None, model.tol)
        if model.family.has_one_optimum and (found.converged or found.separating_direction is not None):
            return found
        return min(found, refit(problem, None, model.tol), key=lambda solution: solution.deviance)

    def fit(self, columns: Index, start: Vector | None = None) -> Submodel:
        if not len(columns):
            return Submodel(null_deviance(self.model.partitions or self.problem, intercept=False), 0)
        try:
            found = self.solve(columns, start)
        except RowsChangedError:
            raise
        except DataError:  # no coefficients give valid means
            return Submodel(np.nan, len(columns))
        return Submodel(found.deviance, found.r_factor.rank)

    def neighbours(self, columns: Index, drops: Sequence[Index], adds: Sequence[Index]) -> list[Submodel]:
        current = self.solve(columns)
        beta = current.beta
        if current.r_factor.rank < len(columns) or not current.converged:
            return super().neighbours(columns, drops, adds)
        found = [Submodel(current.deviance, len(columns))]
        if drops:
            groups = _places(columns, drops)
            covariance, weights = _wald_weights(current, groups)
            starts = np.array([beta - own @ covariance[group] for own, group in zip(weights, groups, strict=True)])
            used = np.ones(starts.shape, bool)
            for own, group in zip(used, groups, strict=True):
                own[group] = False
            found += self._batch(columns, beta, starts * used, used)
        if not adds or self.estimates.rank < len(self.everything):
            return found + [self.fit(np.append(columns, group)) for group in adds]
        wider = np.concatenate([columns, *adds])
        owners = np.repeat(np.arange(-1, len(adds)), [len(columns), *map(len, adds)])
        used = (owners < 0) | (owners == np.arange(len(adds))[:, None])
        beta = np.append(beta, np.zeros(len(wider) - len(columns)))
        return found + self._batch(wider, beta, np.tile(beta, (len(adds), 1)), used)

    def _batch(self, columns: Index, beta: Vector, starts: Matrix, used: Mask) -> list[Submodel]:
        """GLMs on the `used` among some columns of full rank, all near `beta`."""
        is_solved, deviances = np.zeros(len(starts), bool), np.empty(len(starts))
        is_small = self.model.partitions is None and self.problem.design.is_small
        if is_small and self.model.family.has_one_optimum and len(starts) * len(columns) ** 2 < _BATCH_CELLS:
            problem, norms = self.problem, self.solution.r_factor.norms[columns]
            matrix = problem.design.dense()[:, columns] / norms
            information = (matrix.T * problem.working_weights(self._spread(columns, beta))) @ matrix
            if np.linalg.eigvalsh(information)[0] > _WELL_CONDITIONED:
                inverses = _inverses_within(information, used)
                _, deviances, is_solved = batched_irls(problem, matrix, starts * norms, inverses, _BATCH_TOL)
        return [
            Submodel(deviances[k], int(own.sum())) if is_solved[k] else self.fit(columns[own], starts[k, own])
            for k, own in enumerate(used)
        ]

    def _spread(self, columns: Index, beta: Vector) -> Vector:
        whole = np.zeros(len(self.everything))
        whole[columns] = beta
        return whole

    def criteria(self, columns: Index | None, submodels: Sequence[Submodel], penalty: float) -> Vector:
        """R measures the neighbours of a Gamma or inverse Gaussian fit by that fit's own dispersion."""
        if columns is None or self.model.family.is_gaussian or not self.estimates_dispersion:
            return super().criteria(columns, submodels, penalty)
        model = Regression.of(
            FittedRows(self.problem.select(columns), self.solve(columns)), self.model.method, self.model.tol
        )
        estimates = model.estimates([self.estimates.names[j] for j in columns])
        return GlmSubmodels(estimates, model, self.training).criteria(None, submodels, penalty)

    def widened(self, wider: Submodels) -> Submodels:
        """As in R, terms are added to a negative binomial fit at its own theta."""
        assert isinstance(wider, GlmSubmodels)
        if self.model.family.theta == wider.model.family.theta:
            return wider
        model = wider.model.solved(replace(wider.problem, family=self.model.family))
        return GlmSubmodels(model.estimates(wider.estimates.names), model, wider.training)

    def _column(self, place: int) -> Vector:
        return self.problem.design.dot(np.eye(1, len(self.everything), place)[0])

    def held(self, place: int, value: float, start: Vector | None) -> HeldFit | None:
        problem, kept = self.problem, self.solution.r_factor.kept
        others = kept[kept != place]
        offset = self._column(place) * value + (0 if problem.offset is None else problem.offset)
        try:
            found = refit(
                replace(problem.select(others), offset=offset), None if start is None else start[others], self.model.tol
            )
        except DataError:
            return None
        if not (found.converged or found.on_boundary or found.separating_direction is not None):
            return None
        return HeldFit(found.deviance, self._spread(np.append(others, place), np.append(found.beta, value)))

    def quick_profile(self, places: Index, cutoff: float) -> Matrix:
        if not (self.model.is_regular and self.model.family.has_one_optimum):
            return super().quick_profile(places, cutoff)
        return batched_profile(self.problem, self.solution, places, cutoff * np.sqrt(self.estimates.dispersion))

    def separation(self, place: int) -> tuple[int, float] | None:
        if (direction := self.solution.separating_direction) is None:
            return None
        size = np.abs(self._column(place)).max()
        side = int(np.sign(direction[place])) if abs(direction[place]) * size > _RUNS_OFF else 0
        return side, _TELLING_CHANGE / size


class FirthSubmodels(_RegressionSubmodels):
    """A smaller model is the larger with some coefficients held at zero, under the larger's penalty."""

    layout = "deviance"
    notes = ("Deviances and tests include Firth's penalty.",)
    why_no_search = "a fit by Firth's method maximises a penalised likelihood"
    why_not_comparable = (
        "Fits by Firth's method have different penalties. Use drop1 or anova(type=2) on the larger one."
    )

    @property
    def deviance(self) -> float:
        return self.solution.deviance + penalty(self.solution.r_factor)

    def _with_free(self, free: Index, beta: Vector) -> HeldFit:
        found = fit_firth(self.problem, self.model.tol, beta, free)
        return (
            HeldFit(found.deviance + penalty(found.r_factor), found.beta) if found.converged else HeldFit(np.nan, beta)
        )

    def _with_stand_ins(self, columns: Index) -> Submodel:
        """An aliased column may take the place of one that is left out, so the model is fitted with these first."""
        problem = self.problem.select(np.append(columns, np.setdiff1d(self.everything, columns)))
        whole = fit_firth(problem, self.model.tol)
        free = whole.r_factor.kept[whole.r_factor.kept < len(columns)]
        part = fit_firth(problem, self.model.tol, np.zeros(len(self.everything)), free)
        rise = part.deviance + penalty(part.r_factor) - whole.deviance - penalty(whole.r_factor)
        return Submodel(self.deviance + rise if part.converged else np.nan, len(free))

    def fit(self, columns: Index) -> Submodel:
        free = np.intersect1d(columns, self.solution.r_factor.kept)
        if len(free) < min(len(columns), self.estimates.rank):
            return self._with_stand_ins(columns)
        if len(free) == self.estimates.rank:
            return Submodel(self.deviance, len(free))
        return Submodel(self._with_free(free, np.zeros(len(self.everything))).deviance, len(free))

    def held(self, place: int, value: float, start: Vector | None) -> HeldFit | None:
        kept, near = self.solution.r_factor.kept, self.solution.beta if start is None else start
        try:
            found = self._with_free(kept[kept != place], np.where(self.everything == place, value, near))
        except DataError:
            return None
        return None if np.isnan(found.deviance) else found

    def criteria(self, columns: Index | None, submodels: Sequence[Submodel], penalty: float) -> Vector:
        return np.full(len(submodels), np.nan)
