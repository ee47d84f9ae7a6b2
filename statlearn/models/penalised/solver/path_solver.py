"""Several fits going down their lambda sequences in step."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.design.moments import Bulk
from statlearn.models.penalised.solver.likelihood import INVALID_LOSS, likelihood_of
from statlearn.models.penalised.solver.problem import (
    TALL_MIN_RATIO,
    TINY,
    FitTotals,
    NetSettings,
    Path,
    ProblemShape,
)
from statlearn.models.penalised.solver.proximal_newton import ProximalNewton
from statlearn.models.penalised.solver.quadratic_models import QuadraticModel
from statlearn.models.penalised.solver.tolerance import Tolerance

_LEAST_PATH = 5  # lambdas
_MOST_EXPLAINED = 0.999
LEAST_ALPHA = 1e-3  # ridge has no lambda that zeroes everything, so glmnet starts where this alpha would
_WARM_START_RATIO = 0.7  # between the lambdas that only lead to one of the user's

# The loosest `thresh` for the fits that others rest on, and for those that no penalty steadies.
_NULL_THRESH = 1e-14
_START_THRESH = 1e-12
_UNPENALISED_THRESH = 1e-10


class EarlyStop(NamedTuple):
    """glmnet ends a path when the deviance explained has grown by less than `least_gain` in `lag` steps."""

    least_gain: float = 1e-5
    is_relative: bool = False
    lag: int = 1


_EARLY_STOPS = {
    "gaussian": EarlyStop(is_relative=True),
    "poisson": EarlyStop(1e-4, is_relative=True, lag=4),
    "cox": EarlyStop(1e-3, is_relative=True, lag=4),
}


@dataclass
class _Solutions:
    """One fit's solutions, each as its non-zero coefficients."""

    places: list[Index] = field(default_factory=list)
    values: list[Vector] = field(default_factory=list)
    explained: list[float] = field(default_factory=list)
    missed: list[bool] = field(default_factory=list)

    def add(self, beta: Vector, explained: float, missed: bool) -> None:
        places = (beta != 0).nonzero()[0]
        self.places.append(places)
        self.values.append(beta[places])
        self.explained.append(explained)
        self.missed.append(missed)


class PathSolver:
    def __init__(
        self, shape: ProblemShape, settings: NetSettings, model: QuadraticModel, totals: FitTotals, bulk: Bulk
    ) -> None:
        self.shape = shape
        self.settings = settings
        self.model = model
        self.sizes = totals.sizes
        self.all_fits = np.arange(len(self.sizes))
        self.beta = np.zeros((len(self.sizes), shape.classes * shape.columns))
        if shape.intercept:
            self.beta[:, :: shape.columns] = likelihood_of(shape.family).link(totals.y_means) - totals.offset_means
        self.tolerance = Tolerance(shape, model, totals, bulk)
        self.newton = ProximalNewton(shape, settings, model, self.tolerance, self.beta)
        self.penalties = self.newton.penalties
        self.null_deviance = self._fit_null_model()

    def paths(self) -> list[Path]:
        missed_start = self._fit_unpenalised_columns()
        tops = self._first_lambdas()
        sequences, wanted = self._sequences(tops)
        solutions = self._follow(sequences, wanted, tops, missed_start)
        paths = [self._path(k, own, sequences[k, wanted]) for k, own in enumerate(solutions)]
        if not self.settings.relax:
            return paths
        relaxed = self._relaxed(solutions)
        return [
            replace(path, relaxed=self._path(k, relaxed[k], path.lambdas, relaxes=path)) for k, path in enumerate(paths)
        ]

    def _explained(self) -> Vector:
        return 1 - self.model.deviance / self.null_deviance

    def _set_thresh(self, loosest: float = 1) -> None:
        self.tolerance.set(min(self.settings.thresh, loosest), self.null_deviance)

    def _is_intercept(self) -> Mask:
        return self.penalties.starts[:-1] % self.shape.columns == 0

    def _fit_null_model(self) -> Vector:
        if not isinstance(family := self.shape.family, str) and not self.model.deviance.max() < np.sqrt(INVALID_LOSS):
            raise DataError(
                f"The path starts with every slope at zero, where the {family.link.name} link gives some rows no valid "
                f"{family.name} mean. Use another link, such as the log, or keep the intercept and drop any offset."
            )
        self.tolerance.set(_NULL_THRESH, np.maximum(self.model.deviance, TINY))
        self.newton.solve_unpenalised(self.all_fits, self.penalties.allowed & self._is_intercept())
        null_deviance = np.maximum(self.model.deviance, TINY)
        if self.shape.family == "gaussian":
            # glmnet scales y to unit variance first, so a ridge lambda is in units of sd(y).
            self.penalties.ridge[:] /= np.sqrt(null_deviance)[:, None]
        return null_deviance

    def _fit_unpenalised_columns(self) -> Mask:
        """Returns which fits miss the optimum."""
        missed = np.zeros(len(self.beta), bool)
        if (self.penalties.unpenalised & ~self._is_intercept()).any():
            self._set_thresh(_START_THRESH)
            missed[self.newton.solve_unpenalised(self.all_fits, self.penalties.unpenalised)] = True
        if self.model.screen is not None:
            self.model.screen.update(self.model.state, self.all_fits)
        return missed

    def _first_lambdas(self) -> Vector:
        """Where the first penalised column enters."""
        gradient, penalties = self.model.negative_gradient(), self.penalties
        if self.settings.first_lambda is not None:
            return self.settings.first_lambda(gradient) / LEAST_ALPHA
        norms = penalties.norms(gradient)
        is_penalised = penalties.allowed & ~penalties.unpenalised
        entering = np.divide(norms, penalties.weights, np.zeros_like(norms), where=is_penalised)
        return entering.max(axis=1) / max(self.settings.alpha, LEAST_ALPHA)

    def _sequences(self, tops: Vector) -> tuple[Matrix, Mask]:
        """Each fit's lambdas, and which are wanted. The others only give the next a warm start."""
        settings = self.settings
        if settings.lambdas is None:
            ratios = settings.min_ratios(self.sizes, self.shape.columns)
            sequences = tops[:, None] * ratios[:, None] ** np.linspace(0, 1, settings.nlambda)
            return sequences, np.ones(settings.nlambda, bool)
        steps: list[float] = []
        wanted: list[bool] = []
        here = top = float(tops.max())
        for goal in settings.lambdas:
            while settings.alpha and _WARM_START_RATIO * here > max(goal, TALL_MIN_RATIO * top):
                here *= _WARM_START_RATIO
                steps.append(here)
                wanted.append(False)
            steps.append(goal)
            wanted.append(True)
            here = min(goal, top)
        return np.tile(steps, (len(tops), 1)), np.array(wanted)

    def _follow(self, sequences: Matrix, wanted: Mask, tops: Vector, missed_start: Mask) -> list[_Solutions]:
        solutions = [_Solutions() for _ in self.all_fits]
        explained: list[Vector] = []
        running, previous = self.all_fits, tops
        is_own_sequence = self.settings.lambdas is None
        # From these lambdas up, the start is the solution.
        ceilings = tops if self.settings.alpha >= LEAST_ALPHA else np.where(tops == 0, 0, np.inf)
        self._set_thresh()
        for lambdas, is_wanted in zip(sequences.T.copy(), wanted, strict=True):
            is_below = lambdas < ceilings
            missed = missed_start & ~is_below
            moving = running[is_below[running]]
            if len(moving) and not lambdas.any():
                self._set_thresh(_UNPENALISED_THRESH)
                missed[self.newton.solve_unpenalised(moving, self.penalties.allowed)] = True
            elif len(moving):
                missed[self.newton.solve(moving, lambdas, previous, along_path=is_own_sequence)] = True
            previous = np.minimum(lambdas, tops)
            if not is_wanted:
                continue
            explained.append(self._explained())
            for k in running.tolist():
                solutions[k].add(self.beta[k], explained[-1][k], missed[k])
            if is_own_sequence and len(explained) >= _LEAST_PATH:
                running = running[~self._has_ended(explained)[running]]
                if not len(running):
                    break
        return solutions

    def _has_ended(self, explained: list[Vector]) -> Mask:
        """glmnet's early stop, from the shares of deviance explained so far."""
        is_saturated = explained[-1] > _MOST_EXPLAINED
        if self.settings.has_a_limit_of_zero:  # which can stall a path that later goes on
            return is_saturated
        family = self.shape.family
        rule = _EARLY_STOPS.get(family if isinstance(family, str) else family.name, EarlyStop())
        least = rule.least_gain * explained[-1] if rule.is_relative else rule.least_gain
        return is_saturated | (explained[-1] - explained[-1 - rule.lag] < least)

    def _selected_groups(self, fit: int, places: Index) -> Mask:
        """As in glmnet, a column that any class selected counts for every class."""
        selected = self.penalties.unpenalised[fit]
        selected[np.searchsorted(self.penalties.starts, places, "right") - 1] = True
        return np.tile(selected.reshape(self.shape.classes, -1).any(axis=0), self.shape.classes)

    def _relaxed(self, solutions: list[_Solutions]) -> list[_Solutions]:
        """For each lambda, the unpenalised fit of the columns that it selected."""
        relaxed = [_Solutions() for _ in solutions]
        chosen = np.zeros_like(self.penalties.allowed)
        missed = np.zeros(len(solutions), bool)
        self._set_thresh(_UNPENALISED_THRESH)
        for step in range(max(len(own.places) for own in solutions)):
            running = [k for k, own in enumerate(solutions) if step < len(own.places)]
            changed = []
            for k in running:
                places = solutions[k].places[step]
                selected = self._selected_groups(k, places)
                # As in glmnet, a selection that nearly interpolates the rows keeps the last fit that did not.
                interpolates = len(places) > self.shape.classes * (self.sizes[k] - 2)
                if step == 0 or not (interpolates or (selected == chosen[k]).all()):
                    chosen[k] = selected
                    self.beta[k] = 0
                    self.beta[k, places] = solutions[k].values[step]
                    changed.append(k)
            if changed:
                fits = np.array(changed)
                self.model.reset(self.beta, fits)
                missed[fits] = np.isin(fits, self.newton.solve_unpenalised(fits, chosen))
            explained = self._explained()
            for k in running:
                relaxed[k].add(self.beta[k], explained[k], missed[k])
        return relaxed

    def _path(self, fit: int, solutions: _Solutions, lambdas: Vector, relaxes: Path | None = None) -> Path:
        classes, width = self.shape.classes, self.shape.columns
        is_used = np.zeros((classes, width), bool)
        is_used[:, 0] = True
        for places in solutions.places:
            is_used.reshape(-1)[places] = True
        columns = np.flatnonzero(is_used.any(axis=0)) if relaxes is None else relaxes.columns
        lambdas = lambdas[: len(solutions.places)]
        values = np.zeros((len(lambdas), classes, len(columns)))
        new_places = np.zeros((classes, width), np.intp)
        new_places[:, columns] = np.arange(classes * len(columns)).reshape(classes, -1)
        for row, places, found in zip(values.reshape(len(values), -1), solutions.places, solutions.values, strict=True):
            row[new_places.take(places)] = found
        values[..., 0] -= values @ self.model.centre[columns]
        if self.shape.classes > 1:  # without a penalty or limits, only differences between the classes mean anything
            is_free = (relaxes is not None) | (lambdas[:, None] == 0) | (self.settings.penalty_factor[columns] == 0)
            is_free &= self.settings.is_unlimited[columns]
            values -= np.where(is_free, values.mean(axis=1), 0)[:, None]
        return Path(
            lambdas=lambdas,
            columns=columns,
            values=values,
            dev_ratio=np.maximum(solutions.explained, 0),
            null_deviance=float(self.null_deviance[fit]),
            spreads=self.model.spreads[fit, columns],
            missed=np.array(solutions.missed),
        )
