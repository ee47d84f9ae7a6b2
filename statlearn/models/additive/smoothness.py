"""The search for smoothing parameters.

Newton's method finds a minimum of the working model's criterion. Where the model is not linear, the fit is then settled
there and the working model renewed, until the true gradient is zero. A criterion may have several minima, so each
parameter is also swept over its range, and any other dip is followed down, as is a start from stiff curves.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.models.additive.criteria import Criterion
from statlearn.models.additive.gram import Inverse
from statlearn.models.additive.surface import Place, Surface
from statlearn.models.additive.working_model import AdditiveProblem, Working, settle
from statlearn.solvers.newton import Objective, Point, Quadratic, minimise

# In log smoothing parameters.
_LONGEST_STEP = 5.0
_BEYOND = 20.0  # how far the search may go past the points at which a penalty halves a coefficient
_SWEPT_BEYOND, _SWEEP_POINTS = 7.0, 40

# In the criterion.
_NO_GAIN = 1e-9
_WORTH_FOLLOWING = 1.5  # how far above the best minimum another dip may be
_LOWER = 1e-5

_WARM_UP_PASSES = 3
_MOST_STEPS = 200
_CANCELLED = 1e-6  # of the first deviance; below this, sums about the start have lost too many digits


class Optimum(NamedTuple):
    log_sp: Vector
    place: Place
    converged: bool


@dataclass(frozen=True, eq=False)
class SmoothnessSearch:
    problem: AdditiveProblem
    criterion: Criterion
    penalties: Matrix
    given: Vector  # log smoothing parameters; NaN where they are to be found
    start: Working

    @cached_property
    def is_free(self) -> Mask:
        return np.isnan(self.given)

    @cached_property
    def _halving(self) -> Matrix:
        """For each penalty: the least, middle and greatest log parameter that halves one of its coefficients."""
        information = np.abs(self.start.gram.diagonal())
        found = np.zeros((3, len(self.penalties)))
        for own, row in zip(found.T, self.penalties, strict=True):
            if len(used := np.flatnonzero(row * information)):
                ratios = np.sort(np.log(information[used] / row[used]))
                own[:] = ratios[0], ratios[len(ratios) // 2], ratios[-1]
        return found

    @cached_property
    def bounds(self) -> tuple[Vector, Vector]:
        return self._halving[0] - _BEYOND, self._halving[2] + _BEYOND

    def surface(self, working: Working) -> Surface:
        measured = working.gram if self.criterion.is_likelihood else self.problem.expected_gram(working)
        return Surface(self.criterion, self.penalties, working, measured)

    def tilted(self, place: Place) -> Surface:
        surface, is_likelihood = place.surface, self.criterion.is_likelihood
        matrix = place.measuring.as_gram() if is_likelihood else place.measuring.around(place.penalty)
        return replace(surface, tilt=self.problem.trace_gradient(surface.working.beta, matrix, not is_likelihood))

    def newton_step(self, log_sp: Vector, place: Place) -> Quadratic:
        (gradient, hessian), (low, high) = place.derivatives, self.bounds
        is_blocked = np.where(gradient < 0, log_sp >= high, log_sp <= low)
        moving = np.flatnonzero(self.is_free & ~is_blocked & (np.abs(gradient) > _NO_GAIN / 10))
        step = np.zeros(len(log_sp))
        values, vectors = np.linalg.eigh(hessian[moving[:, None], moving])
        step[moving] = -vectors @ (gradient[moving] @ vectors / np.maximum(np.abs(values), _NO_GAIN / 100))
        gain = -float(gradient @ step) / 2
        # Towards infinity the criterion levels off as exp(-x), where Newton's step is always 1.
        is_levelling = (np.abs(step - 1) < 0.15) & (np.abs(gradient) < 0.1)
        step = np.where(is_levelling, _LONGEST_STEP, step / max(np.abs(step).max() / _LONGEST_STEP, 1))
        step = np.where(self.is_free, np.clip(log_sp + step, low, high) - log_sp, 0)
        return Quadratic(log_sp, step, gain, np.empty((0, 0)), _NO_GAIN + 1e-14 * abs(place.value))

    def _other_dips(self, best: Optimum) -> list[Vector]:
        """Places to start from, the lowest first."""
        dips, dense_columns = [], len(self.start.gram.dense)
        for parameter in np.flatnonzero(self.is_free & ~self.penalties[:, dense_columns:].any(axis=1)).tolist():
            low, _, high = self._halving[:, parameter]
            grid = np.linspace(low - _SWEPT_BEYOND, high + _SWEPT_BEYOND, _SWEEP_POINTS)
            here = best.log_sp[parameter]
            values = best.place.along(parameter, np.exp(grid - here)) - best.place.value
            padded = np.concatenate([[np.inf], values, [np.inf]])
            is_dip = (values < padded[:-2] - _LOWER / 100) & (values <= padded[2:]) & (values < _WORTH_FOLLOWING)
            is_own = np.abs(grid - np.clip(here, grid[0], grid[-1])) <= grid[1] - grid[0]
            for point in np.flatnonzero(is_dip & ~is_own):
                dips.append(
                    (values[point], np.where(np.arange(len(self.given)) == parameter, grid[point], best.log_sp))
                )
        return [log_sp for _, log_sp in sorted(dips, key=lambda dip: dip[0])]

    def _descend(self, surface: Surface, log_sp: Vector) -> Optimum | None:
        return _descend(_OnSurface(self, surface) if self.problem.is_linear else _Exact(self, surface), log_sp)

    def _best_from(self, surface: Surface, log_sp: Vector) -> Optimum:
        if (best := self._descend(surface, log_sp)) is None:
            raise np.linalg.LinAlgError
        dips = self._other_dips(best)
        if self.is_free.sum() > 1:  # some minima are reached only by moving several parameters at once
            dips.append(np.where(self.is_free, self._halving[2], self.given))
        while dips:
            surface = best.place.surface
            rival = _descend(_OnSurface(self, surface), dips.pop(0))
            if rival is not None and not self.problem.is_linear:
                is_new = abs(rival.place.value - best.place.value) > _LOWER
                is_near = rival.place.value < best.place.value + _WORTH_FOLLOWING
                rival = self._descend(surface, rival.log_sp) if is_new and is_near else None
            if rival is not None and rival.converged and rival.place.value < best.place.value - _LOWER:
                best, dips = rival, self._other_dips(rival) + dips[-1:]
        return best

    def _warmed_up(self, surface: Surface, log_sp: Vector) -> tuple[Surface, Vector]:
        """A few rounds of one pass each, in which the smoothness and the coefficients move together."""
        for passes in range(_WARM_UP_PASSES + 1):
            if (found := _descend(_OnSurface(self, surface), log_sp)) is None:
                break
            log_sp, penalty, before = found.log_sp, found.place.penalty, surface.working
            if passes == _WARM_UP_PASSES:
                break
            after = self.problem.working(found.place.beta)
            if not after.deviance + penalty @ after.beta**2 < before.deviance + penalty @ before.beta**2:
                break
            surface = self.surface(after)
        return surface, log_sp

    def run(self, log_sp: Vector | None = None) -> Optimum:
        """It raises LinAlgError if no fit can be found."""
        surface = self.surface(self.start)
        if log_sp is None:
            log_sp = np.where(self.is_free, self._halving[1], self.given)
            if not self.problem.is_linear and self.criterion.is_likelihood:
                surface, log_sp = self._warmed_up(surface, log_sp)
        best = self._best_from(surface, log_sp)
        if self.problem.is_linear and best.place.measures[0] < _CANCELLED * self.start.deviance:
            best = self._best_from(self.surface(self.problem.working(best.place.beta)), best.log_sp)
        return best


class _OnSurface(Objective):
    """The criterion of one working model."""

    def __init__(self, search: SmoothnessSearch, surface: Surface) -> None:
        self.search, self.surface = search, surface
        self.level: float | None = None  # the first value. Only changes in the criterion mean anything.
        self.latest: Optimum | None = None

    def place(self, log_sp: Vector) -> tuple[Place, bool]:
        return self.surface.at(log_sp), True

    def step(self, here: Optimum) -> Quadratic:
        return self.search.newton_step(here.log_sp, here.place)

    def evaluate(self, at: Vector) -> Point:
        try:
            here = Optimum(at, *self.place(at))
        except np.linalg.LinAlgError:
            return Point(np.inf, lambda: Quadratic(at, at, 0.0, np.empty((0, 0))))
        self.level = here.place.value if self.level is None else self.level

        def quadratic() -> Quadratic:
            self.latest = here
            return self.step(here) if self.search.is_free.any() else Quadratic(at, 0 * at, 0.0, np.empty((0, 0)))

        return Point(here.place.value - self.level, quadratic)


class _Exact(_OnSurface):
    """The criterion itself. Each step goes to the minimum of the latest working model's."""

    def place(self, log_sp: Vector) -> tuple[Place, bool]:
        search, start = self.search, self.surface.working
        penalty = np.exp(log_sp) @ search.penalties
        try:
            guess = start.beta + Inverse.of(start.gram, penalty).times(start.score - penalty * start.beta)
        except np.linalg.LinAlgError:
            guess = start.beta
        working, converged = settle(search.problem, penalty, start, guess)
        return search.surface(working).at(log_sp), converged

    def step(self, here: Optimum) -> Quadratic:
        self.surface = self.search.tilted(here.place)
        self.latest = here = here._replace(place=replace(here.place, surface=self.surface))
        found = _descend(_OnSurface(self.search, self.surface), here.log_sp) or here
        gain, rounding = here.place.value - found.place.value, 100 * _NO_GAIN + 1e-11 * abs(here.place.value)
        return Quadratic(here.log_sp, found.log_sp - here.log_sp, gain, np.empty((0, 0)), rounding)


def _descend(objective: _OnSurface, log_sp: Vector) -> Optimum | None:
    start = objective.evaluate(log_sp)
    if not np.isfinite(start.deviance):
        return None
    found = minimise(objective, start, _MOST_STEPS)
    assert objective.latest is not None
    is_level = found.converged or found.quadratic.gain < _LOWER
    return objective.latest._replace(converged=objective.latest.converged and is_level)
