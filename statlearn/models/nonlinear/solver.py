"""Least squares for a curve, by scipy, with a check of the answer and advice where there is none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, listing
from statlearn.models.nonlinear.curve import Curve, Functions

_TOLERANCE = 1e-14  # scipy's, on the sum of squares and on the step
_RELATIVE_OFFSET = 1e-5  # R's default: the share of the residuals' length that one more step may still explain
_ROUNDING = 1e-13  # of the response's length
_SINGULAR = 1e-8  # a singular value of the gradient, once its columns have length one
_INVOLVED = 0.05  # a parameter's share of a direction in which the curve does not move
_UNDEFINED = 1e150  # the residuals' length where the curve has no value, which makes scipy step back
_EVALUATIONS = 400
_APPROACH_STEPS = 50
_HALVINGS = 10
_NEAR = 1e-4  # the relative offset at which scipy takes over
_ADVICE = (
    "Try starting values that draw a curve near the data, a self-starting model such as SSlogis, bounds, "
    "or a curve with fewer parameters."
)


class Solution(NamedTuple):
    values: Vector
    rss: float
    triangle: Matrix  # whose cross product is that of the gradient in the free estimates
    step: Vector  # that Gauss and Newton would take next
    is_converged: bool


def flat_directions(triangle: Matrix) -> Index:
    """The estimates that can move, alone or together, and leave the curve as it is."""
    lengths = np.linalg.norm(triangle, axis=0)
    _, sizes, directions = np.linalg.svd(triangle / np.where(lengths > 0, lengths, 1))
    return np.flatnonzero((np.abs(directions[sizes < _SINGULAR]) > _INVOLVED).any(axis=0))


@dataclass(frozen=True, eq=False)
class Problem:
    """The rows of positive weight, and the curve to fit to them."""

    curve: Curve
    functions: Functions
    columns: Matrix
    y: Vector
    roots: Vector | None  # of the weights
    lower: Vector
    upper: Vector

    @cached_property
    def _rounding(self) -> float:
        return _ROUNDING * float(np.linalg.norm(self._weighted(self.y)))

    def _weighted(self, values: Matrix) -> Matrix:
        return values if self.roots is None else values * self.roots

    def _length(self, values: Vector) -> float:
        """Of the residuals."""
        length = np.linalg.norm(self._weighted(self.y - self.curve.at(values, self.columns, self.functions).value))
        return float(length) if length < _UNDEFINED else _UNDEFINED

    def _rotated(self, values: Vector, free: Index) -> Matrix:
        """The residuals and then the gradient, rotated so that only the first residual is not zero.

        Rotation changes no step, and leaves scipy one row more than there are estimates, however large the data.
        """
        from scipy.linalg.lapack import dgeqrf

        found = self.curve.at(values, self.columns, self.functions, free.tolist())
        both = np.zeros((1 + len(free), max(len(self.y), 1 + len(free))))
        rows = both[:, : len(self.y)]
        rows[0] = found.value - self.y
        for row, place in zip(rows[1:], free.tolist(), strict=True):
            row[:] = found.slopes.get(place, 0.0)
        if self.roots is not None:
            rows *= self.roots
        triangle = np.triu(dgeqrf(both.T, overwrite_a=True)[0][: len(both)])
        if not np.isfinite(triangle).all():
            return np.zeros_like(triangle)
        return -triangle if triangle[0, 0] < 0 else triangle

    def _checked(self, values: Vector, free: Index) -> Solution:
        from scipy.optimize import lsq_linear

        rotated, length = self._rotated(values, free), self._length(values)
        sizes = np.linalg.norm(rotated[:, 1:], axis=0)
        sizes = np.where(sizes > 0, sizes, 1) / (length or 1)
        gradient, residuals = rotated[:, 1:] / (sizes * (length or 1)), rotated[:, 0] / (length or 1)
        room = ((self.lower - values)[free] * sizes, (self.upper - values)[free] * sizes)
        found = lsq_linear(gradient, -residuals, room, "bvls")
        explained = length * np.linalg.norm(gradient @ found.x)
        allowed = _RELATIVE_OFFSET * length + self._rounding
        is_converged = bool(explained <= allowed and length < _UNDEFINED)
        if is_converged:  # the last step puts an estimate that presses on a bound exactly there
            moved, sides = values.copy(), [found.active_mask < 0, found.active_mask > 0]
            moved[free] = np.select(sides, [self.lower[free], self.upper[free]], values[free] + found.x / sizes)
            if (shorter := self._length(moved)) <= length * (1 + _ROUNDING):
                values, length = moved, shorter
        return Solution(values, length**2, rotated[:, 1:], found.x / sizes, is_converged)

    @np.errstate(all="ignore")
    def solve(self, start: Vector, held: int | None = None) -> Solution:
        """From a start, at which one estimate may be `held`."""
        from scipy.optimize import least_squares

        free = np.delete(np.arange(len(start)), [] if held is None else held)
        if not len(free):
            length = self._length(start)
            return Solution(start, length**2, np.empty((1, 0)), np.empty(0), length < _UNDEFINED)

        def whole(part: Vector) -> Vector:
            values = start.copy()
            values[free] = part
            return values

        first = np.eye(1, 1 + len(free))[0]
        bounds = (self.lower[free], self.upper[free])
        # Levenberg and Marquardt's method is quicker, but has no bounds, and its first step can be too bold.
        for method in ["trf", "dogbox"] if np.isfinite(bounds).any() else ["lm", "trf"]:
            found = least_squares(
                lambda part: self._length(whole(part)) * first,
                start[free],
                lambda part: self._rotated(whole(part), free)[:, 1:],
                bounds,
                method,
                ftol=_TOLERANCE,
                xtol=_TOLERANCE,
                gtol=_TOLERANCE if method == "lm" else np.finfo(float).eps,
                x_scale="jac",
                max_nfev=_EVALUATIONS,
            )
            solution = self._checked(whole(found.x), free)
            if solution.is_converged and not len(flat_directions(solution.triangle)):
                break
        return solution

    def _approached(self, start: Vector) -> Vector:
        """A point near the minimum that Gauss and Newton's steps lead to, or else the start.

        R takes such steps. Where there are several minima or a long valley, damped ones can end somewhere else.
        """
        if np.isfinite([self.lower, self.upper]).any():
            return start
        values = start
        for _ in range(_APPROACH_STEPS):
            rotated = self._rotated(values, np.arange(len(start)))
            length, gradient = rotated[0, 0], rotated[:, 1:]
            if len(flat_directions(gradient)):
                break
            sizes = np.linalg.norm(gradient, axis=0)
            step = np.linalg.lstsq(gradient / sizes, -rotated[:, 0])[0] / sizes
            if np.linalg.norm(gradient @ step) <= _NEAR * length + self._rounding:
                return values + step
            tries = (values + step / 2**halvings for halvings in range(_HALVINGS + 1))
            if (better := next((one for one in tries if self._length(one) < length), None)) is None:
                break
            values = better
        return start

    def is_exact(self, solution: Solution) -> bool:
        return bool(np.sqrt(solution.rss) <= self._rounding)

    def with_linear_start(self, start: Vector, linear: Sequence[int]) -> Vector:
        """The start, with the best values of the estimates in which the curve is linear."""
        basis = self._weighted(self.curve.gradient(start, self.columns, self.functions)[linear])
        start = start.copy()
        if np.isfinite(basis).all():
            start[linear] = np.linalg.lstsq(basis.T, self._weighted(self.y))[0]
        return start

    def _at(self, values: Vector, places: Index) -> str:
        return listing((f"{self.curve.names[j]} = {values[j]:.4g}" for j in places), 8, quote=False)

    def check_start(self, start: Vector, index: pd.Index) -> None:
        if self._length(start) < _UNDEFINED and self._rotated(start, np.arange(len(start))).any():
            return
        means = self.curve.means(start, self.columns, self.functions)
        lacks_slope = ~np.isfinite(self.curve.gradient(start, self.columns, self.functions))
        lacks_value = ~(np.abs(means) < _UNDEFINED / len(means))
        if not len(rows := np.flatnonzero(lacks_value | lacks_slope.any(axis=0))):
            return
        suspects = self._mending(start) if lacks_value.any() else []
        suspects = suspects or np.flatnonzero(lacks_slope.any(axis=1)).tolist() or list(range(len(start)))
        raise DataError(
            f"At the start, the curve has no finite {'value' if lacks_value.any() else 'slope'} in "
            f"{count(len(rows), 'row')}, such as row {index[rows[0]]}. Try another start for "
            f"{self._at(start, np.array(suspects))}: one that divides by no zero, takes no log or root of a negative "
            "number, and keeps what is inside exp() small."
        )

    def _mending(self, start: Vector) -> list[int]:
        """The estimates of which another value alone gives the curve a value in every row."""

        def mends(place: int) -> bool:
            others = (0.0, 1.0, -start[place], 1e6, -1e6)
            moved = (np.where(np.arange(len(start)) == place, other, start) for other in others)
            return any(self._length(values) < _UNDEFINED for values in moved)

        return list(filter(mends, range(len(start))))

    @np.errstate(all="ignore")
    def best(self, starts: Matrix, index: pd.Index) -> Solution:
        """The solution from the first start that leads to one."""
        self.check_start(starts[0], index)
        failures = []
        for start in (self._approached(starts[0]), *starts):
            found = self.solve(start)
            if found.is_converged and not len(flat_directions(found.triangle)):
                return found
            failures.append(found)
        found = failures[0]
        if len(flat := flat_directions(found.triangle)):
            why = "the curve does not change with it" if len(flat) == 1 else "they can change and leave the same curve"
            raise DataError(
                f"The gradient is singular: the data cannot determine {listing(self.curve.names[j] for j in flat)}. "
                f"The search went from {self._at(starts[0], flat)} to {self._at(found.values, flat)}, where {why}. "
                f"{_ADVICE}"
            )
        moving = np.argmax(np.abs(found.step) / np.maximum(np.abs(found.values), np.abs(starts[0])), keepdims=True)
        raise DataError(
            f"nls did not converge. The search went from {self._at(starts[0], moving)} to "
            f"{self._at(found.values, moving)}, and had not settled. {_ADVICE}"
        )
