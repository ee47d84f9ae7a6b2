"""Whether a fit without a penalty has no finite solution, because its columns separate some rows.

A row's *margin* along a direction is how much that direction favours the row's own outcome; a multinomial row has one
for each other class. The data are separated if some direction has no negative margin and some positive one. Such rows
are fitted all but perfectly, so the direction is sought only among those that leave every other margin at zero. That
is mostly none, and else a small linear programme decides. The size of a coefficient is never taken for proof.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.design import Sums, Working
from statlearn.models.penalised.solver.cox_problem import CoxProblem
from statlearn.models.penalised.solver.cox_separation import CoxSearch
from statlearn.models.penalised.solver.likelihood import class_contrast_gram, glm_family, likelihood_of
from statlearn.models.penalised.solver.problem import NetProblem, NetSettings, Path, PooledProblem

_NEGLIGIBLE = 1e-8  # of the null deviance: a hundred times what an unpenalised fit leaves to its separated rows
_FLAT = 1e-10  # an eigenvalue of cross-products with a unit diagonal
_ZERO = 1e-8  # a margin, beside the terms that it sums, or a coefficient beside the largest
_LEAST_MARGIN = 1e-5  # along a direction of unit size. Less is the rounding error of aliased columns.
_ROWS_PER_ROUND = 200
_MOST_ROUNDS = 50
_FEW_COLUMNS = (1, 2, 4, 8)


class Separation(NamedTuple):
    steps: Mask  # the lambdas at which the fit has no finite solution
    columns: Index  # those that separate, without the intercept


def _signs(part: NetProblem) -> Matrix:
    """Which way a row's predictor may run off without loss: up, down, or (zero) neither."""
    family = glm_family(part.family)
    if family is not None and family.link.name == "log":
        return -1.0 * (part.y == 0)
    return 1.0 * (part.y == 1) - (part.y == 0)


def _has_weight(part: NetProblem) -> Mask:
    return np.ones(part.design.n, bool) if part.weights is None else part.weights > 0


def _margins(part: NetProblem, eta: Matrix) -> Matrix:
    if len(eta) > 1:
        return (eta * part.y).sum(axis=0) - eta
    signs = _signs(part)
    return np.where(signs == 0, -np.abs(eta), signs * eta)


class _Check(NamedTuple):
    """What one pass finds out about a direction."""

    positive: int  # the number of margins above zero
    broken: Matrix  # the gradients of some of the margins below zero

    def joined(self, other: "_Check") -> "_Check":
        return _Check(self.positive + other.positive, np.vstack([self.broken, other.broken]))


@dataclass(frozen=True, eq=False)
class _Search:
    """For one solution. A direction is classes x columns, for the columns less `centre`."""

    problem: PooledProblem
    columns: Index  # that have no penalty, with the first
    centre: Vector
    deviations: Vector  # of the columns' ordinary values
    lower: Vector
    upper: Vector
    fitted: Matrix  # classes x all columns
    negligible: float  # a row's weighted residual

    def _is_perfect(self, part: NetProblem) -> Mask:
        """Which margins may be positive: those of outcomes that the fit has all but ruled out."""
        likelihood, eta = likelihood_of(part.family), part.predictor(self.fitted)
        residuals = np.abs(likelihood.residuals(eta, part.y, likelihood.means(eta)))
        may_run_off = part.y == 0 if len(part.y) > 1 else _signs(part) != 0
        weighted = residuals if part.weights is None else residuals * part.weights
        return may_run_off & (weighted < self.negligible) & _has_weight(part)

    def _gram(self, part: NetProblem, counted: Mask) -> Matrix:
        """The sum of the squares of the `counted` margins, as a quadratic form in the direction."""
        design = part.design.select(self.columns)

        def gram(rows: Mask) -> Matrix:
            weights = (rows & _has_weight(part)).astype(float)
            sums: Sums = design.scan(None, lambda block, _: Working(weights[block], None))
            return sums.gram_about(self.centre)

        if len(counted) == 1:
            return gram(counted[0])
        own = part.y == 1
        return class_contrast_gram(len(own), lambda a, b: gram(own[a] & counted[b] | own[b] & counted[a]))

    def _null_space(self, counted: Callable[[NetProblem], Mask]) -> tuple[Matrix, Vector]:
        """A basis of the directions that leave the `counted` margins at zero, and the scales of its rows."""
        gram = self.problem.pooled(lambda part: self._gram(part, counted(part)))
        scales = np.sqrt(np.maximum(gram.diagonal(), np.tile(self.deviations, len(self.fitted)) ** 2))
        moving = np.flatnonzero(self.problem.shape.intercept | (np.arange(len(gram)) % len(self.columns) > 0))
        sizes, axes = np.linalg.eigh((gram / np.outer(scales, scales))[np.ix_(moving, moving)])
        is_flat = sizes < _FLAT * max(sizes[-1], 1)
        basis = np.zeros((len(gram), np.count_nonzero(is_flat)))
        basis[moving] = axes[:, is_flat]
        return basis, scales

    def _blocks(self, part: NetProblem) -> Iterator[tuple[NetProblem, Matrix]]:
        """Runs of the rows that have weight, each with its centred columns."""
        part = replace(part, design=part.design.select(self.columns)).take(np.flatnonzero(_has_weight(part)))
        for rows in part.design.dense_spans():
            yield part.take(rows), part.design.dense(rows) - self.centre

    def _check(self, direction: Matrix) -> _Check:
        def check(part: NetProblem) -> _Check:
            positive, broken = 0, [np.empty((0, direction.size))]
            for block, x in self._blocks(part):
                eta = direction @ x.T
                margins = _margins(block, eta)
                terms = (np.abs(direction) @ np.abs(x.T)).sum(axis=0)
                positive += int(np.count_nonzero(margins > _LEAST_MARGIN * np.maximum(terms, 1)))
                shortfalls = (-margins - _ZERO * np.maximum(terms, 1)).ravel()
                if sum(map(len, broken)) < _ROWS_PER_ROUND:
                    worst = np.argsort(-shortfalls)[: min(np.count_nonzero(shortfalls > 0), _ROWS_PER_ROUND)]
                    broken.append(_margin_gradients(block, x, eta, *np.unravel_index(worst, margins.shape)))
            return _Check(positive, np.vstack(broken))

        return self.problem.pooled(check, _Check.joined)

    def _total_margin(self, part: NetProblem) -> Vector:
        """The gradient of the sum of the margins, with each row scaled so that no outlier rules it."""
        total = np.zeros((len(part.y), len(self.columns)))
        for block, x in self._blocks(part):
            signs = _signs(block) if len(part.y) == 1 else len(part.y) * block.y - 1
            total += signs / np.linalg.norm(x / self.deviations, axis=1) @ x
        return total.ravel()

    def _keeps_limits(self, direction: Matrix) -> bool:
        return not ((direction < 0) & np.isfinite(self.lower) | (direction > 0) & np.isfinite(self.upper)).any()

    def _as_direction(self, scaled: Vector, scales: Vector) -> Matrix:
        """Cleared of rounding errors, and of a size at which its strongest column moves an ordinary row by one."""
        scaled = np.where(np.abs(scaled) > _ZERO * np.abs(scaled).max(), scaled, 0)
        direction = (scaled / scales).reshape(len(self.fitted), -1)
        return direction / (np.abs(direction * self.deviations).max() or 1)

    def _separates(self, direction: Matrix, least: int = 1) -> bool:
        positive, broken = self._check(direction)
        return positive >= least and not len(broken) and self._keeps_limits(direction)

    def _by_linear_programme(self, basis: Matrix, scales: Vector) -> Matrix | None:
        """Maximise the total margin, adding the rows whose margins come out negative until there are none."""
        from scipy.optimize import linprog

        classes = len(self.fitted)
        goal = self.problem.pooled(self._total_margin) / scales @ basis
        limits = basis[np.tile(np.isfinite(self.lower), classes)], -basis[np.tile(np.isfinite(self.upper), classes)]
        constraints = np.vstack(limits)
        for _ in range(_MOST_ROUNDS):
            result = linprog(-goal, -constraints, np.zeros(len(constraints)), bounds=(-1, 1))
            if not result.success or not result.x.any():
                return None
            direction = self._as_direction(basis @ result.x, scales)
            positive, broken = self._check(direction)
            if not len(broken):
                return direction if positive else None
            rows = broken / scales @ basis
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), _ZERO)
            grown = np.unique(np.vstack([constraints, rows]), axis=0)
            if len(grown) == len(constraints):
                return None
            constraints = grown
        return None

    def direction(self) -> Matrix | None:
        if not self.problem.pooled(lambda part: np.count_nonzero(self._is_perfect(part))):
            return None
        basis, scales = self._null_space(lambda part: ~self._is_perfect(part))
        classes = len(self.fitted)
        common = len(self.columns) - (not self.problem.shape.intercept) if classes > 1 else 0
        if basis.shape[1] <= common:  # a change that is common to all classes moves nothing
            return None
        # The solver has most often run along such a direction already.
        fitted = self.fitted[:, self.columns]
        fitted[:, 0] += fitted @ self.centre
        guess = self._as_direction(basis @ (basis.T @ (fitted.ravel() * scales)), scales)
        return guess if self._separates(guess) else self._by_linear_programme(basis, scales)

    def needed_columns(self, direction: Matrix) -> Index:
        """The direction's columns, the strongest first. A few are enough if they separate as many rows."""
        aliased, scales = self._null_space(lambda part: np.ones(part.y.shape, bool))
        scaled = direction.ravel() * scales
        direction = self._as_direction(scaled - aliased @ (aliased.T @ scaled), scales)
        sizes = np.abs(direction).max(axis=0) * self.deviations
        order = np.array([j for j in np.argsort(-sizes, kind="stable") if j and sizes[j] > _LEAST_MARGIN], np.intp)
        positive = self._check(direction).positive
        for few in (few for few in _FEW_COLUMNS if few < len(order)):
            trimmed = direction.copy()
            trimmed[:, order[few:]] = 0
            if self._separates(trimmed, positive):
                return self.columns[order[:few]]
        return self.columns[order]


def _margin_gradients(block: NetProblem, x: Matrix, eta: Matrix, classes: Index, rows: Index) -> Matrix:
    """Of margins that are negative at `eta`."""
    if len(eta) == 1:
        return -np.sign(eta[0, rows, None]) * x[rows]
    contrasts = block.y[:, rows].T - np.eye(len(eta))[classes]
    return (contrasts[:, :, None] * x[rows, None]).reshape(len(rows), len(eta) * x.shape[1])


def _search(problem: PooledProblem, settings: NetSettings, path: Path, step: int, free: Mask) -> _Search | CoxSearch:
    """`free` marks the path's columns that have no penalty at this step."""
    shape, columns = problem.shape, path.columns[free]
    bulk = problem.bulk
    centre = bulk.median[columns] if shape.intercept else np.zeros(len(columns))
    deviations = np.where(np.isfinite(bulk.deviation[columns]), bulk.deviation[columns], path.spreads[free])
    centre[0], deviations[0] = 0, 1
    fitted = np.zeros((shape.classes, shape.columns))
    fitted[:, path.columns] = path.values[step]
    weight = problem.pooled(lambda part: part.design.n if part.weights is None else part.weights.sum())
    negligible = _NEGLIGIBLE * path.null_deviance * weight
    limits = settings.lower[columns], settings.upper[columns]
    if isinstance(problem, CoxProblem):
        return CoxSearch(problem, columns[1:], limits[0][1:], limits[1][1:], fitted, negligible)
    return _Search(problem, columns, centre, deviations, *limits, fitted, negligible)


def find_separation(
    problem: PooledProblem, settings: NetSettings, path: Path, is_relaxed: bool, every_lambda: bool = True
) -> Separation | None:
    """Where, along a path or its relaxed twin, the columns that have no penalty separate the data.

    Without `every_lambda`, the search ends at the first find.
    """
    has_no_penalty = is_relaxed | (path.lambdas[:, None] == 0) | (settings.penalty_factor[path.columns] == 0)
    free = has_no_penalty & path.values.any(axis=1)
    free[:, 0] = True
    is_open = free[:, 1:].any(axis=1)
    separated = np.zeros(len(free), bool)
    named: list[int] = []
    # More columns separate whatever fewer do. So the largest set may clear all, and else the smallest name the cause.
    order = np.argsort(free.sum(axis=1), kind="stable")
    for step in [order[-1], *order] if every_lambda else order[::-1]:
        if not is_open[step]:
            continue
        search = _search(problem, settings, path, step, free[step])
        direction = search.direction()
        if direction is None:
            is_open &= (free & ~free[step]).any(axis=1)
            continue
        columns = search.needed_columns(direction)
        if len(columns):
            named = [*columns.tolist(), *named]
            found = free[:, np.searchsorted(path.columns, columns)].all(axis=1)
            separated |= found
            is_open &= ~found
            if not every_lambda:
                break
    return Separation(separated, np.array(list(dict.fromkeys(named)), np.intp)) if separated.any() else None
