"""The solution at one lambda, for several fits at once: descend on the quadratic model, renew it, and repeat."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.threads import thread_map
from statlearn.models.penalised.solver.coordinate_descent import descend, workspace
from statlearn.models.penalised.solver.group_newton import GroupNewton
from statlearn.models.penalised.solver.penalty import Penalties
from statlearn.models.penalised.solver.problem import NetSettings, ProblemShape
from statlearn.models.penalised.solver.quadratic_models import QuadraticModel
from statlearn.models.penalised.solver.sparse_descent import SparseDescent, refuse_many_unpenalised
from statlearn.models.penalised.solver.sparse_model import SparseModel
from statlearn.models.penalised.solver.tolerance import Tolerance

_USUAL_NEWTON_STEPS = 20
_MOST_NEWTON_STEPS = 100
_MOST_HALVINGS = 60  # enough to take back a step that sent an outlier's predictor to 1e18
_FIRST_PASSES = 500
_MOST_PASSES = 10_000
_PASSES_BETWEEN_GROUP_STEPS = 20
_MOST_GROUP_ROUNDS = 100
_LEAST_ROOM = 100  # coefficients, in a Cholesky factor
_MOST_ROOM = 2500  # likewise, in one that has to grow
_THREADED_FROM = 150  # coefficients


class Descent(NamedTuple):
    """What descending on the quadratic model did, for each fit."""

    met: Mask  # the optimality conditions
    gains: Vector  # the model's fall in deviance
    rises: Vector  # of the penalty


class ProximalNewton:
    """It holds the fits' coefficients, `beta`, and what can be kept from one lambda to the next."""

    def __init__(
        self, shape: ProblemShape, settings: NetSettings, model: QuadraticModel, tolerance: Tolerance, beta: Matrix
    ) -> None:
        self.model = model
        self.tolerance = tolerance
        self.beta = beta
        self.penalties = Penalties.of(shape, settings, model.spreads)
        is_held = self.penalties.is_reference & self.penalties.unpenalised
        self.movable = replace(self.penalties, allowed=self.penalties.allowed & ~is_held)
        self.screen = model.screen if settings.alpha else None
        self.curvatures = np.full(self.penalties.allowed.shape, -1.0)  # negative until known
        self.working = np.zeros_like(self.penalties.allowed)
        self.groups = None
        # Whitened groups have much the same curvature in every direction, unless a few rows hold most of it.
        is_even = not (shape.has_uneven_weights or tolerance.has_outlying_counts)
        if settings.has_groups and not (settings.standardize and shape.intercept and is_even):
            self.groups = GroupNewton(model, self.penalties, beta, self.working, tolerance.ordinary_variance)
        self.sparse = None
        if isinstance(model, SparseModel):  # a Cholesky factor of its free coefficients would not be sparse
            self.sparse = SparseDescent(model, self.penalties, beta, self.curvatures, self.working)
        else:
            groups = self.working.shape[1]
            self._make_room(groups if model.screen is None else max(3 * shape.rows * shape.classes // 2, _LEAST_ROOM))
        model.reset(beta, np.arange(len(beta)))

    def solve(self, fits: Index, lambdas: Vector, previous: Vector, along_path: bool) -> Index:
        """Go from the solution at the `previous` lambdas to the one at these. Returns the fits that miss it."""
        if self.sparse is not None:
            self.sparse.is_at_new_lambda[fits] = along_path
        screen = self.screen
        if screen is None:
            self.working[:] = self.movable.allowed
            return self._newton(fits, lambdas, along_path)
        # The strong rule guesses which coefficients may enter, and the whole gradient then checks the guess.
        screen.admit(fits, self.beta, self.movable, np.maximum(2 * lambdas - previous, 0), self.working, anew=True)
        missed = np.zeros(len(self.beta), bool)
        while len(fits):
            missed[fits] = False
            missed[self._newton(fits, lambdas, along_path)] = True
            screen.update(self.model.state, fits)
            fits = screen.admit(fits, self.beta, self.movable, lambdas, self.working, anew=False)
        return np.flatnonzero(missed)

    def solve_unpenalised(self, fits: Index, chosen: Mask) -> Index:
        """Fit the `chosen` groups alone, without a penalty. Returns the fits that miss the optimum."""
        self.working[fits] = chosen[fits] & ~self.penalties.is_reference
        if self.sparse is not None:
            refuse_many_unpenalised(int(self.working[fits].sum(axis=1).max()))
        return self._newton(fits, np.zeros(len(self.beta)), along_path=False)

    def _newton(self, fits: Index, lambdas: Vector, along_path: bool) -> Index:
        """Solve on the working sets."""
        model, missed = self.model, []
        model.focus(self.working, self.penalties.starts)
        for attempt in range(_MOST_NEWTON_STEPS):
            if renewed := model.renew(self.beta, fits, attempt):
                self.curvatures[renewed] = -1
            if attempt >= _USUAL_NEWTON_STEPS:
                self._widen_for(fits)
            if along_path and attempt == 0:
                model.anticipate(fits)
            tol = self.tolerance.at(self.beta, model.deviance)
            if model.is_exact:
                met, settled = self._exact_step(fits, lambdas, tol)
            else:
                # The first step at a lambda is always checked against the data.
                met, settled = self._damped_step(fits, lambdas, tol, may_settle=attempt > 0)
            missed += fits[settled & ~met].tolist()
            fits = fits[~settled]
            if not len(fits):
                break
        return np.array(missed + fits.tolist(), np.intp)

    def _exact_step(self, fits: Index, lambdas: Vector, tol: Vector) -> tuple[Mask, Mask]:
        """Returns which fits met the optimality conditions, and which are settled."""
        met = self._descend(fits, lambdas, tol).met
        self.model.move(self.beta, fits, met)
        return met, self.tolerance.still_serves(tol, self.beta, self.model.deviance)[fits]

    def _damped_step(self, fits: Index, lambdas: Vector, tol: Vector, may_settle: bool) -> tuple[Mask, Mask]:
        """The same for a likelihood. The step is halved until the objective falls."""
        model = self.model
        before, deviance = self.beta[fits], model.deviance[fits]
        met, gains, rises = self._descend(fits, lambdas, tol)
        settled = np.zeros(len(fits), bool)
        if may_settle:
            settled = gains < (tol * self.tolerance.newton_ratio)[fits]
            if model.screen is None:  # where the loss is flat, a small gain can be a long step
                steps = (self.beta[fits] - before).reshape(len(fits), -1, len(model.centre))
                settled &= (np.abs(steps) * model.spreads[fits, None]).max(axis=(1, 2)) < 1
        model.move(self.beta, fits, settled)
        ceiling = deviance + self.tolerance.slack[fits]
        for halving in range(_MOST_HALVINGS + 1):
            worse = ~(model.deviance[fits] + 2 * rises / 2**halving <= ceiling)
            if not worse.any():
                break
            is_last = halving == _MOST_HALVINGS  # no part of the step helps, so the fit stays where it was
            self.beta[fits[worse]] = before[worse] if is_last else (self.beta[fits[worse]] + before[worse]) / 2
            model.reset(self.beta, fits[worse])
            settled[worse] = is_last
            met[worse] = False
        return met, settled

    def _descend(self, fits: Index, lambdas: Vector, tol: Vector) -> Descent:
        results = self._descend_for(_FIRST_PASSES, fits, lambdas, tol)
        if self.groups is not None:
            self._settle_groups(self.groups, fits, lambdas, tol, results)
        elif not results[0].all():
            slow = results[0] == 0
            self._widen_for(fits[slow])
            results[:, slow] += self._descend_for(_MOST_PASSES, fits[slow], lambdas, tol)
        return Descent(results[0] > 0, results[1], results[2])

    def _settle_groups(self, groups: GroupNewton, fits: Index, lambdas: Vector, tol: Vector, results: Matrix) -> None:
        """Coordinate descent picks the groups, and Newton's method settles them. It adds to the `results`."""
        for place in np.flatnonzero((results[0] == 0) | ~groups.conditions(fits, lambdas, tol).are_met):
            met, gain, rise = results[:, place]
            for _ in range(_MOST_GROUP_ROUNDS):
                newton_gain, newton_rise = groups.settle(fits[place], lambdas, tol)
                if met and not newton_gain:
                    break
                met, more_gain, more_rise = self._descend_for(_PASSES_BETWEEN_GROUP_STEPS, fits[[place]], lambdas, tol)[
                    :, 0
                ]
                gain += newton_gain + more_gain
                rise += newton_rise + more_rise
            else:
                met = False
            results[:, place] = met, gain, rise

    def _descend_for(self, passes: int, fits: Index, lambdas: Vector, tol: Vector) -> Matrix:
        if self.sparse is not None:
            return np.transpose([self.sparse.minimise(fit, lambdas[fit], tol[fit], passes) for fit in fits])
        model, penalties = self.model, self.penalties
        unknowns = model.state, self.beta, self.curvatures, self.working
        penalty = penalties.starts, penalties.lasso, penalties.ridge, penalties.lower, penalties.upper, lambdas

        def run(some: Index) -> Matrix:
            results, space = np.empty((3, len(some))), workspace(model.state, self.beta, self.working)
            descend(some, *model.quadratic(), *unknowns, *penalty, *self.faces, tol, passes, results, *space)
            return results

        if model.screen is not None or model.is_exact or self.beta.shape[1] < _THREADED_FROM:
            return run(fits)  # these come in teams, each on a thread already
        return np.hstack(thread_map(run, np.array_split(fits, min(len(fits), 4))))

    def _make_room(self, room: int) -> None:
        """Empty Cholesky factors, for up to `room` free coefficients."""
        fits, groups = self.working.shape
        self.room = room = min(room, groups)
        if room % 64 == 0:  # rows a power of two apart would share cache lines
            room += 1
        self.faces = (
            np.empty((fits, room, room)),
            np.zeros((fits, room), np.int64),
            np.zeros((fits, groups), bool),
            np.zeros((fits, 2), np.int64),
        )

    def _widen_for(self, slow: Index) -> None:
        """A ridge part can free more coefficients than there are rows.

        Coordinate descent mostly settles them sooner than so large a factor would, but crawls among correlated columns.
        """
        free = int(np.count_nonzero(self.beta[slow], axis=1).max())
        if self.sparse is None and self.room < min(free, self.working.shape[1]) and free <= _MOST_ROOM:
            self._make_room(min(2 * free, _MOST_ROOM))
