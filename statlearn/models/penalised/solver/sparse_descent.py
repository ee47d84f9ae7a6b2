"""Coordinate descent on sparse columns, hastened by Anderson's extrapolation (Bertrand and Massias 2021).

Newton's method settles the coefficients among which it would crawl, such as those of a raw polynomial.
"""

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import kernel
from statlearn.base.errors import DataError
from statlearn.models.penalised.solver.penalty import TWIN_MARGIN, Penalties
from statlearn.models.penalised.solver.sparse_model import Entries, SparseModel, add_columns

_SWEEPS_BETWEEN_LEAPS = 4
_SWEEPS_OF_A_CRAWL = 200
_MOST_FILLED = 60  # coefficients of filled columns that are settled together as a matter of course
_MOST_JOINT = 1000  # coefficients that are settled together after a crawl
_MOST_STOPS = 20  # at zero or a limit, in one joint step
_DAMPING = 1e-13  # of each curvature, so that twin columns leave the Hessian regular
_MOST_UNPENALISED = 3000  # coefficients. The search for separation takes their cube in time.


def refuse_many_unpenalised(coefficients: int) -> None:
    if coefficients > _MOST_UNPENALISED:
        raise DataError(
            f"This would fit {coefficients:,} coefficients without a penalty, and with sparse columns the limit is "
            f"{_MOST_UNPENALISED:,}. Keep lambda and penalty_factor above zero or, with relax=True, end the path "
            "sooner by a larger lambda_min_ratio."
        )


@kernel
def _sweep(
    entries: Entries,
    weights: Matrix,
    shares: Matrix,
    state: Matrix,
    places: Index,
    beta: Vector,
    curvatures: Vector,
    penalty: Matrix,
) -> float:
    """Update each coefficient in turn, and return the fall in deviance that this assures.

    `penalty` has rows for the lasso, the ridge and the two limits. They and the vectors follow `places`. A negative
    curvature is one not yet known.
    """
    starts, rows, values = entries
    gain = 0.0
    for k in range(len(places)):
        c, j = (0, places[k]) if len(state) == 1 else divmod(places[k], len(starts) - 1)
        lasso, ridge, lower, upper = penalty[0, k], penalty[1, k], penalty[2, k], penalty[3, k]
        slope = 0.0
        for entry in range(starts[j], starts[j + 1]):
            slope += values[entry] * state[c, rows[entry]]
        if beta[k] == 0 and slope**2 <= lasso**2 * TWIN_MARGIN:
            continue
        if curvatures[k] < 0:
            curvature = 0.0
            for entry in range(starts[j], starts[j + 1]):
                i = rows[entry]
                curvature += values[entry] ** 2 * weights[c, i] * (1 - shares[c, i] if len(shares) else 1.0)
            curvatures[k] = curvature
        stiffness, pull = curvatures[k] + ridge, slope + curvatures[k] * beta[k]
        if not stiffness > 0:
            continue
        new = (pull - np.copysign(lasso, pull)) / stiffness if pull**2 > lasso**2 * TWIN_MARGIN else 0.0
        new = min(max(new, lower), upper)
        step = new - beta[k]
        beta[k] = new
        gain += stiffness * step**2
        for entry in range(starts[j], starts[j + 1]):
            state[c, rows[entry]] -= step * values[entry] * weights[c, rows[entry]]
        for other in range(len(shares)):
            for entry in range(starts[j], starts[j + 1]):
                i = rows[entry]
                state[other, i] += step * values[entry] * weights[c, i] * shares[other, i]
    return gain


def _extrapolated(history: Matrix, scales: Vector) -> Vector:
    """The mix of the sweeps' results whose mixed steps are shortest."""
    steps = np.diff(history, axis=0) * scales
    mix = np.linalg.lstsq(steps @ steps.T, np.ones(len(steps)))[0]
    return mix / mix.sum() @ history[1:]


def _joint_minimum(slopes: Vector, hessian: Matrix, beta: Vector, penalty: Matrix) -> Vector:
    """Newton's step for all of `beta` at once. One that reaches zero or a limit stays there, and the others go on."""
    lasso, ridge, lower, upper = penalty
    lower = np.where((lasso > 0) & (beta > 0), 0, lower)
    upper = np.where((lasso > 0) & (beta < 0), 0, upper)
    slopes = slopes - lasso * np.sign(beta) - ridge * beta
    hessian = hessian + np.diag(ridge + _DAMPING * hessian.diagonal())
    goal, free = beta.copy(), np.flatnonzero(hessian.diagonal() > 0)
    for _ in range(min(_MOST_STOPS, len(free))):
        scales = np.sqrt(hessian[free, free])
        try:
            step = np.linalg.solve(hessian[np.ix_(free, free)] / scales / scales[:, None], slopes[free] / scales)
        except np.linalg.LinAlgError:
            break
        step /= scales
        ends = np.where(step > 0, upper[free], lower[free])
        reach = np.divide(ends - goal[free], step, np.full(len(free), np.inf), where=step != 0)
        first = reach.argmin()
        goal[free] += min(reach[first], 1) * step
        if not reach[first] < 1:
            break
        goal[free[first]] = ends[first]
        slopes -= hessian[:, free] @ (reach[first] * step)
        free = np.delete(free, first)
    return goal


def _penalty_value(penalty: Matrix, beta: Vector) -> float:
    return float(penalty[0] @ np.abs(beta) + penalty[1] @ beta**2 / 2)


class SparseDescent:
    """It changes `beta`, `curvatures` and the model's state in place, for the `working` coefficients."""

    def __init__(
        self, model: SparseModel, penalties: Penalties, beta: Matrix, curvatures: Matrix, working: Mask
    ) -> None:
        self.model = model
        self.penalties = penalties
        self.beta = beta
        self.curvatures = curvatures
        self.working = working
        self.earlier = beta.copy()  # each fit's solution before its latest
        self.is_at_new_lambda = np.zeros(len(beta), bool)

    def minimise(self, fit: int, strength: float, tol: float, passes: int) -> tuple[bool, float, float]:
        """Returns whether a whole sweep gained no more than `tol`, the fall in deviance, and the penalty's rise."""
        model, penalties = self.model, self.penalties
        places = np.flatnonzero(self.working[fit])
        beta, curvatures = self.beta[fit].take(places), self.curvatures[fit].take(places)
        parts = penalties.lasso[fit], penalties.ridge[fit], penalties.lower, penalties.upper
        penalty = np.array([part.take(places) for part in parts])
        penalty[:2] *= strength
        quadratic = model.entries, model.curvature[fit], model.probabilities[fit], model.state[fit]
        before = _penalty_value(penalty, beta)
        gain = 0.0
        if self.is_at_new_lambda[fit]:  # the path is nearly straight, so its last step is a good guess at the next
            goal = 2 * beta - self.earlier[fit].take(places)
            self.earlier[fit], self.is_at_new_lambda[fit] = self.beta[fit], False
            gain = self._leap(fit, places, beta, goal, penalty)
        history = [beta.copy()]
        filled = np.flatnonzero(model.is_filled.take(places))
        for count in range(1, passes + 1):
            swept = _sweep(*quadratic, places, beta, curvatures, penalty)
            if count % _SWEEPS_OF_A_CRAWL == 0:
                swept += self._settle(fit, places, beta, penalty, np.arange(len(places)), _MOST_JOINT)
            elif not swept > tol:  # among correlated columns, a sweep gains little even far from the optimum
                swept += self._settle(fit, places, beta, penalty, filled, _MOST_FILLED)
            gain += swept
            if not swept > tol:
                break
            history.append(beta.copy())
            if len(history) > _SWEEPS_BETWEEN_LEAPS:
                goal = _extrapolated(np.array(history), np.sqrt(np.maximum(curvatures, 0)))
                gain += self._leap(fit, places, beta, goal, penalty)
                gain += self._settle(fit, places, beta, penalty, filled, _MOST_FILLED)
                history = [beta.copy()]
        self.beta[fit][places], self.curvatures[fit][places] = beta, curvatures
        return swept <= tol, gain, _penalty_value(penalty, beta) - before

    def _settle(self, fit: int, places: Index, beta: Vector, penalty: Matrix, among: Index, most: int) -> float:
        """Minimise over the free coefficients `among` the places together, if at `most` so many. Returns the gain."""
        problem = self.model.problem
        needless = len(problem.y) * (2 if problem.intercept else 1)  # one centred column is apart from its intercept
        if len(among) <= needless:
            return 0.0
        lasso, _, lower, upper = penalty[:, among]
        free = among[((beta[among] != 0) | (lasso == 0)) & (lower < beta[among]) & (beta[among] < upper)]
        if not needless < len(free) <= most:
            return 0.0
        own, own_penalty = beta[free], penalty[:, free]
        goal = _joint_minimum(*self.model.local_quadratic(fit, places[free]), own, own_penalty)
        gain = self._leap(fit, places[free], own, goal, own_penalty)
        beta[free] = own
        return gain

    def _leap(self, fit: int, places: Index, beta: Vector, goal: Vector, penalty: Matrix) -> float:
        """Move `beta` as far towards the goal as pays, without crossing zero or a limit. Returns the gain."""
        model = self.model
        lasso, ridge, lower, upper = penalty
        change = np.clip(np.where((goal * beta > 0) | (lasso == 0), goal, 0), lower, upper) - beta
        rise = np.zeros_like(model.state[fit])
        add_columns(model.entries, places, change, rise)
        fall = model.fall_of_residuals(fit, rise)
        descent = np.vdot(model.state[fit], rise) - (lasso * np.sign(beta) + ridge * beta) @ change
        curvature = np.vdot(fall, rise) + ridge @ change**2
        if not (descent > 0 and curvature > 0):
            return 0.0
        step = min(descent / curvature, 1)
        beta[:] = np.clip(beta + step * change, lower, upper)
        model.state[fit] -= step * fall
        return step * (2 * descent - step * curvature)
