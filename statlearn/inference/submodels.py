"""Fits to some of a model's columns. Those of a linear model need only its triangular factor, not its rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.design import Design
from statlearn.inference.regression import Regression
from statlearn.solvers.batched_irls import batched_irls
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import null_deviance, refit

Submodel = tuple[float, int]  # deviance and rank
_BATCH_CELLS = 2_000_000


def _inverses_within(information: Matrix, used: Mask) -> Matrix:
    """For each row of `used`, the inverse on those columns, and zero elsewhere."""
    pairs = used[:, None] & used[:, :, None]
    if ((~used).sum(axis=1) == 1).all():  # each follows from the whole inverse
        whole, dropped = np.linalg.inv(information), used.argmin(axis=1)
        pulls = whole[dropped] / np.sqrt(whole[dropped, dropped])[:, None]
        return (whole - pulls[:, None] * pulls[:, :, None]) * pairs
    return np.linalg.inv(np.where(pairs, information, np.eye(len(information)))) * pairs


class Submodels:
    def __init__(self, model: Regression) -> None:
        self.model, self.problem, self.beyond = (
            model,
            model.problem.weighted_rows() if not model.is_linear else model.problem,
            0.0,
        )
        r_factor = model.solution.r_factor
        if model.is_linear and model.rank:
            self.problem = Problem(Design.of(r_factor.factor), r_factor.factor @ model.solution.beta, model.family)
            self.beyond = model.solution.deviance

    def solve(self, columns: Index, start: Vector | None = None) -> Solution:
        """`columns` may come in any order, which decides those that count as aliased."""
        model = self.model
        if np.array_equal(columns, np.arange(len(model.names))):
            return model.solution
        if start is None and not model.is_linear:  # the nearest point on the model's quadratic
            factor = model.solution.r_factor.factor
            scales = np.where((norms := model.solution.r_factor.norms[columns]) > 0, norms, 1)
            start = np.linalg.lstsq(factor[:, columns] / scales, factor @ model.solution.beta, rcond=1e-10)[0] / scales
        found = model.resolve(self.problem.select(columns), start)
        if not (model.family.has_one_optimum and (found.converged or found.separating_direction is not None)):
            found = min(
                found, refit(self.problem.select(columns), None, model.tol), key=lambda solution: solution.deviance
            )
        return replace(found, deviance=found.deviance + self.beyond)

    def without_each(self, columns: Index, current: Solution, groups: Sequence[Index]) -> list[Submodel]:
        """The deviance and rank when each group, given by places within `columns`, is dropped in turn."""
        root, beta, rank = current.r_factor.root, current.beta, current.r_factor.rank
        if rank < len(columns) or not current.converged or self.model.is_firth:
            return [self.outcome(np.delete(columns, group)) for group in groups]
        covariance = root @ root.T
        pulls = [
            beta[g] / covariance[g[0], g[0]] if len(g) == 1 else np.linalg.solve(covariance[np.ix_(g, g)], beta[g])
            for g in groups
        ]
        if self.model.is_linear:
            return [
                (current.deviance + float(pull @ beta[group]), rank - len(group))
                for pull, group in zip(pulls, groups, strict=True)
            ]
        starts = np.array([beta - pull @ covariance[group] for pull, group in zip(pulls, groups, strict=True)])
        used = np.ones(starts.shape, bool)
        for own, group in zip(used, groups, strict=True):
            own[group] = False
        return self._together(columns, beta, starts * used, used)

    def with_each(self, columns: Index, current: Solution, groups: Sequence[Index]) -> list[Submodel]:
        """The same when each group of the model's other columns is added in turn."""
        if (
            not (self.model.is_linear or self.model.is_firth)
            and self.model.rank == len(self.model.names)
            and current.converged
        ):
            everything = np.concatenate([columns, *groups])
            owners = np.repeat(np.arange(-1, len(groups)), [len(columns), *map(len, groups)])
            used = (owners < 0) | (owners == np.arange(len(groups))[:, None])
            beta = np.append(current.beta, np.zeros(len(everything) - len(columns)))
            return self._together(everything, beta, np.tile(beta, (len(groups), 1)), used)
        clear = np.zeros(len(self.model.names), bool)
        if self.beyond:
            matrix = self.problem.design.dense()
            basis = matrix[:, columns] @ current.r_factor.root
            left, residuals = matrix - basis @ (basis.T @ matrix), self.problem.y - matrix[:, columns] @ current.beta
            squares = np.einsum("ij,ij->j", left, left)
            clear = squares > 1e-8 * self.model.solution.r_factor.norms**2
            deviances = np.maximum(
                current.deviance - (residuals @ left) ** 2 / np.where(clear, squares, 1), self.beyond
            )
        return [
            (deviances[group[0]], current.r_factor.rank + 1)
            if len(group) == 1 and clear[group[0]]
            else self.outcome(np.append(columns, group))
            for group in groups
        ]

    def outcome(self, columns: Index, start: Vector | None = None) -> Submodel:
        if self.model.is_firth:  # a smaller model is the larger with some coefficients held at zero, under its penalty
            free = np.intersect1d(columns, self.model.kept)
            return self.model.firth_with_held(np.zeros(len(self.model.names)), free).deviance, len(free)
        if not len(columns) and not self.model.is_linear:
            return null_deviance(self.problem, intercept=False), 0
        if self.beyond and len(columns) < self.model.rank == len(self.model.names):  # nothing can be aliased
            joint = np.column_stack([self.model.solution.r_factor.factor[:, columns], self.problem.y])
            return self.beyond + np.linalg.qr(joint, "r")[-1][-1] ** 2, len(columns)
        try:
            found = self.solve(columns, start)
        except DataError:  # no coefficients give valid means
            return np.nan, len(columns)
        return found.deviance, found.r_factor.rank

    def _together(self, columns: Index, beta: Vector, starts: Matrix, used: Mask) -> list[Submodel]:
        """GLMs on the `used` among some columns of full rank, all near `beta`."""
        solved = np.zeros(len(starts), bool)
        if (
            len(starts)
            and self.problem.design.is_small
            and self.model.family.has_one_optimum
            and len(starts) * len(columns) ** 2 < _BATCH_CELLS
        ):
            norms = self.model.solution.r_factor.norms[columns]
            matrix = self.problem.design.dense()[:, columns] / norms
            full = np.zeros(len(self.model.names))
            full[columns] = beta
            weights = self.problem.working_weights(full)
            information = (matrix.T * weights) @ matrix
            if np.linalg.eigvalsh(information)[0] > 1e-9:
                inverses = _inverses_within(information, used)
                _, deviances, solved = batched_irls(self.problem, matrix, starts * norms, inverses, 1e-12)
        return [
            (deviances[k], int(used[k].sum())) if solved[k] else self.outcome(columns[used[k]], starts[k, used[k]])
            for k in range(len(starts))
        ]
