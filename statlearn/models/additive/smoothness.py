"""The search for smoothing parameters.

Newton's method finds a minimum of the working model's criterion. Where the model is not linear, the fit is then settled
there and the working model renewed, until the true gradient is zero. A criterion may have several minima, so each
parameter is also swept over its range, and any other dip is followed down, as are starts from stiff and
from wiggly curves.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeGuard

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
_CORNER = 3.0  # how far beyond those points a search for another minimum starts
_CAREFUL_STEP = 2.0

# In the criterion.
_NO_GAIN = 1e-9
_WORTH_FOLLOWING = 1.5  # how far above the best minimum another dip may be
_LOWER = 1e-5

_SAME_DF = 0.3  # fits whose coefficients' degrees of freedom differ by less in all are in one basin
_WARM_UP_PASSES = 3
_FEW_ROWS_PER_COEFFICIENT = 100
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
        return Quadratic(log_sp, step, gain, rounding=_NO_GAIN + 1e-14 * abs(place.value))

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

    def _one_margin_stiff(self, best: Optimum) -> list[Vector]:
        """A tensor product's margins can trade places, one becoming straight as another bends."""
        starts, (_, middle, stiff) = [], self._halving
        for parameter, shares_columns in enumerate(self.penalties @ self.penalties.T > 0):
            if self.is_free[parameter] and (partners := shares_columns & self.is_free).sum() > 1:
                starts.append(np.where(partners, middle, best.log_sp))
                starts[-1][parameter] = stiff[parameter] + _CORNER
        return starts

    def _descend(self, surface: Surface, log_sp: Vector) -> Optimum | None:
        return _descend(_OnSurface(self, surface) if self.problem.is_linear else _Exact(self, surface), log_sp)

    @property
    def _surfaces_mislead(self) -> bool:
        """Whether one working model may be far from the criterion at other minima, as its weights move so much."""
        problem = self.problem
        if problem.is_linear or (self.criterion.is_likelihood and problem.family.is_canonical):
            return False
        return problem.size < _FEW_ROWS_PER_COEFFICIENT * problem.design.p

    def _rival(self, best: Optimum, log_sp: Vector) -> Optimum | None:
        surface = best.place.surface
        rival = _descend(_Rival(self, best), log_sp)
        if rival is None or self.problem.is_linear:
            return rival
        is_new = abs(rival.place.value - best.place.value) > _LOWER
        is_near = rival.place.value < best.place.value + _WORTH_FOLLOWING
        return self._descend(surface, rival.log_sp) if is_new and is_near else None

    def _best_from(self, surface: Surface, log_sp: Vector, is_first: bool) -> Optimum:
        if (best := self._descend(surface, log_sp)) is None:
            raise np.linalg.LinAlgError
        least, middle, stiff = np.where(self.is_free, self._halving, self.given)
        wiggly = least - _CORNER * self.is_free
        if is_first and self.is_free.any() and self._surfaces_mislead:
            for start in (middle, wiggly, stiff):
                if _is_better(rival := _descend(_Careful(self, self.surface(self.start)), start), best):
                    best = rival
        # Some minima are reached only by moving several parameters at once.
        corners = [stiff, wiggly, *self._one_margin_stiff(best)] if self.is_free.sum() > 1 else []
        dips = self._other_dips(best)
        while dips or corners:
            if _is_better(rival := self._rival(best, (dips or corners).pop(0)), best):
                best, dips = rival, self._other_dips(rival)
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
        surface, is_first = self.surface(self.start), log_sp is None
        if log_sp is None:
            log_sp = np.where(self.is_free, self._halving[1], self.given)
            if not self.problem.is_linear and self.criterion.is_likelihood:
                surface, log_sp = self._warmed_up(surface, log_sp)
        best = self._best_from(surface, log_sp, is_first)
        if self.problem.is_linear and best.place.measures[0] < _CANCELLED * self.start.deviance:
            best = self._best_from(self.surface(self.problem.working(best.place.beta)), best.log_sp, False)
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
            return Point(np.inf, lambda: Quadratic(at, at, 0.0))
        self.level = here.place.value if self.level is None else self.level

        def quadratic() -> Quadratic:
            self.latest = here
            return self.step(here) if self.search.is_free.any() else Quadratic(at, 0 * at, 0.0)

        return Point(here.place.value - self.level, quadratic)


class _Rival(_OnSurface):
    """A search for a minimum other than the best so far. It gives up once it is bound for that one."""

    def __init__(self, search: SmoothnessSearch, best: Optimum) -> None:
        super().__init__(search, best.place.surface)
        self.best = best.place

    def step(self, here: Optimum) -> Quadratic:
        place, best = here.place, self.best
        df_apart = np.abs(place.penalty * place.inverse.diagonal - best.penalty * best.inverse.diagonal).sum()
        if df_apart < _SAME_DF and place.value >= best.value:
            self.latest = here._replace(place=best)
            return Quadratic(here.log_sp, np.zeros(len(here.log_sp)), 0.0)
        return super().step(here)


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
        return Quadratic(here.log_sp, found.log_sp - here.log_sp, gain, rounding=rounding)


class _Careful(_Exact):
    """The criterion itself, by steps so short that they stay in the basin where they start."""

    def step(self, here: Optimum) -> Quadratic:
        found = super().step(here)
        assert self.latest is not None
        if np.abs(found.step).max() <= _CAREFUL_STEP:
            return found
        return self.search.newton_step(here.log_sp, self.latest.place)


def _is_better(rival: Optimum | None, best: Optimum) -> TypeGuard[Optimum]:
    if rival is None or not rival.converged:
        return False
    return rival.place.value < best.place.value + (-_LOWER if best.converged else _LOWER)


def _descend(objective: _OnSurface, log_sp: Vector) -> Optimum | None:
    start = objective.evaluate(log_sp)
    if not np.isfinite(start.deviance):
        return None
    found = minimise(objective, start, _MOST_STEPS)
    assert objective.latest is not None
    is_level = found.converged or found.quadratic.gain < _LOWER
    return objective.latest._replace(converged=objective.latest.converged and is_level)
