"""Profile intervals for a mixed model's variances and fixed effects.

An end of a profile interval is the extreme of its quantity among all parameters whose deviance is within the cutoff.
Found in that way, one search serves every quantity, and a variance of zero or a correlation of one is no special case.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.models.mixed.solver.estimation import MixedSolution
from statlearn.models.mixed.solver.profiled import LinearPlace
from statlearn.models.mixed.solver.random_design import Component

Quantity = Callable[[Vector], float]  # of the coefficients, then Λ's entries, then any log sigma

_ON_THE_CUTOFF = 1e-4  # in the deviance
_AT_THE_BOUND = 1e-6  # of a correlation, or of a variance over its upper end
_STEP = 1e-6
_MOST_STEPS, _MOST_CLIMBS = 100, 8
_REACH, _NO_GAIN = 5.0, 1e-10  # in rough standard errors
_PARALLEL = 1e-2  # an angle
_UNFIT = 1e6  # a deviance above the minimum


def _unit(vector: Vector) -> Vector:
    return vector / (np.linalg.norm(vector) or 1.0)


class Region:
    """The parameters that a likelihood ratio test does not reject. `solution` is by maximum likelihood."""

    def __init__(self, solution: MixedSolution, cutoff: float) -> None:
        self.solution, self.rise, place = solution, cutoff**2, solution.place
        self.size = len(place.coefficients)
        self.centre, units = np.append(place.coefficients, place.theta), place.units[-len(place.theta) :]
        self.spread = np.diag(np.append(np.zeros(self.size), units))
        self.spread[: self.size, : self.size] = place.root * np.sqrt(place.dispersion)
        if isinstance(place, LinearPlace):
            self.centre = np.append(self.centre, np.log(place.dispersion) / 2)
            self.spread = np.pad(self.spread, (0, 1))
            self.spread[-1, -1] = (2 * place.sums.rows) ** -0.5
        self.known: tuple[bytes, float, Vector] = (b"", 0.0, self.centre)

    def _room(self, steps: Vector) -> tuple[float, Vector]:
        """How far the deviance is below the cutoff, and its gradient, at so many rough standard errors away."""
        if self.known[0] != steps.tobytes():
            at, place = self.centre + self.spread @ steps, self.solution.place
            try:
                if isinstance(place, LinearPlace):
                    deviance, gradient = place.moved(at[self.size : -1]).unprofiled(at[: self.size], at[-1])
                else:
                    deviance, gradient = (moved := place.moved(at)).deviance, moved.gradient
                self.known = steps.tobytes(), place.deviance + self.rise - deviance, -gradient @ self.spread
            except np.linalg.LinAlgError:
                self.known = steps.tobytes(), -_UNFIT, -steps
        return self.known[1:]

    def _climbed(self, height: Callable[[Vector], float], start: Vector) -> Vector:
        """Where one search for the greatest height within the region ends.

        A variance grows much faster than the deviance does, so a search with no bounds could run away.
        """
        from scipy.optimize import approx_fprime, minimize

        level, scale = height(start), float(np.linalg.norm(approx_fprime(start, height, _STEP))) or 1.0
        reach = _REACH + np.abs(start)
        return minimize(
            lambda steps: (level - height(steps)) / scale,
            start,
            jac="3-point",
            method="SLSQP",
            bounds=np.column_stack([start - reach, start + reach]),
            constraints={"type": "ineq", "fun": lambda at: self._room(at)[0], "jac": lambda at: self._room(at)[1]},
            options={"ftol": _NO_GAIN, "maxiter": _MOST_STEPS},
        ).x

    def _extreme(self, quantity: Quantity, side: int, bound: float, tolerance: float = 0) -> float:
        """NaN if it cannot be found. At an end, the quantity's gradient and the deviance's point the same way."""
        from scipy.optimize import approx_fprime

        def height(steps: Vector) -> float:
            return side * quantity(self.centre + self.spread @ steps)

        # At a variance of zero every gradient vanishes, so the search starts a little away.
        start = 0.3 * np.cos(np.arange(len(self.centre)) ** 2.0) / np.sqrt(len(self.centre))
        direction = _unit(approx_fprime(start, height, _STEP))
        for reach in (0.5, 0.1, 1.5):
            at = start + reach * direction
            for _ in range(_MOST_CLIMBS):  # each with new bounds and a new scale
                at = self._climbed(height, at)
                (room, inwards), end = self._room(at), side * height(at)
                if room > -_ON_THE_CUTOFF and abs(end - bound) <= tolerance:
                    return bound
                outwards = _unit(approx_fprime(at, height, _STEP))
                if abs(room) < _ON_THE_CUTOFF and np.linalg.norm(outwards + _unit(inwards)) < _PARALLEL:
                    return end
        return np.nan

    def _ends(self, quantity: Quantity) -> list[float]:
        return [self._extreme(quantity, side, side * np.inf) for side in (-1, 1)]

    def coefficients(self, places: Index) -> Matrix:
        solution = self.solution
        rows = solution.r_factor.root[places]
        found = [self._ends(lambda at, row=row: row @ at[: self.size]) for row in rows]  # type: ignore[misc]
        return np.reshape(found, (-1, 2)) + solution.base[places, None]

    def _covariance(self, one: Component, at: Vector) -> Matrix:
        design = self.solution.problem.random
        root = np.zeros((design.width, design.width))
        root[design.triangle] = at[self.size : self.size + len(design.triangle[0])]
        own = one.mix @ root[one.own, one.own] * (np.exp(at[-1]) if self.solution.problem.is_linear else 1)
        return own @ own.T

    def _entry(self, one: Component, a: int, b: int, at: Vector) -> float:
        """A variance, or a correlation."""
        own = self._covariance(one, at)
        return own[a, a] if a == b else own[a, b] / np.sqrt(own[a, a] * own[b, b])

    def deviation(self, one: Component, column: int) -> list[float]:
        variance = partial(self._entry, one, column, column)
        upper = np.exp(self._extreme(lambda at: np.log(variance(at)), 1, np.inf))
        negligible = _AT_THE_BOUND * np.fmax(upper, variance(self.centre))
        lower = 0.0 if variance(self.centre) <= negligible else self._extreme(variance, -1, 0.0, negligible)
        return np.sqrt([lower, upper]).tolist()

    def correlation(self, one: Component, a: int, b: int) -> list[float]:
        if not self.deviation(one, a)[0] or not self.deviation(one, b)[0]:  # any correlation fits a variance of zero
            return [-1.0, 1.0]
        return [self._extreme(partial(self._entry, one, a, b), side, side, _AT_THE_BOUND) for side in (-1, 1)]

    def sigma(self) -> list[float]:
        return np.exp(self._ends(lambda at: at[-1])).tolist()
