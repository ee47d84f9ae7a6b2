"""From held-out predictions to an estimate of the loss and its standard error."""

from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.resampling.folds import Folding, Plan
from statlearn.resampling.losses import Loss

_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Scores:
    """Each candidate's mean loss in each fold, before any square root: candidates x repeats x folds."""

    loss: Loss
    means: Matrix
    weights: Matrix  # repeats x folds
    rows: Matrix  # the number scored, likewise
    within: Matrix | None = None  # the variance of the rows' losses in each fold, where the plan needs it

    @np.errstate(all="ignore")
    def joined(self, other: "Scores") -> "Scores":
        """With those of other rows in the same folds, for a loss that is a mean over rows."""
        weights = self.weights + other.weights

        def mean_of(ours: Matrix, theirs: Matrix) -> Matrix:
            pairs = (ours, self.weights), (theirs, other.weights)
            return sum(np.where(own > 0, values * own, 0) for values, own in pairs) / weights

        means, within = mean_of(self.means, other.means), None
        if self.within is not None and other.within is not None:
            within = mean_of(self.within + (self.means - means) ** 2, other.within + (other.means - means) ** 2)
        return Scores(self.loss, means, weights, self.rows + other.rows, within)

    def _usable(self) -> Matrix:
        return np.where(np.isnan(self.means), 0, self.weights)

    def _pooled(self) -> tuple[Vector, Vector]:
        weights = self._usable()
        means = np.where(np.isnan(self.means), 0, self.means)
        totals = weights.sum(axis=2)
        by_repeat = (weights * means).sum(axis=2) / totals
        squares = (means - by_repeat[..., None]) ** 2 + (0 if self.within is None else np.nan_to_num(self.within))
        units = np.where(weights > 0, 1 if self.within is None else self.rows, 0).sum(axis=2)
        # Repeats see the same rows again, so they steady the standard error and do not shrink it.
        variances = (weights * squares).sum(axis=2) / totals / np.where(units > 1, units - 1, np.nan)
        return by_repeat.mean(axis=1), np.sqrt(variances.mean(axis=1))

    @np.errstate(all="ignore")
    def summary(self) -> tuple[Vector, Vector]:
        """The estimates and their standard errors."""
        estimate, error = self._pooled()
        if not self.loss.root:
            return estimate, error
        return np.sqrt(estimate), np.where(error == 0, 0, error / (2 * np.sqrt(estimate)))

    def warnings(self) -> tuple[str, ...]:
        undefined = (np.isnan(self.means) & (self.weights > 0)).all(axis=0)
        if undefined.all():
            raise DataError(f"{self.loss.name} is undefined in every fold. Use fewer folds, strata=, or another loss.")
        if not undefined.any():
            return ()
        why = "which hold one class only. strata= prevents that" if self.loss.name == "auc" else "which are left out"
        return (f"{self.loss.name} is undefined in {int(undefined.sum())} of {undefined.size} folds, {why}.",)

    def by_fold(self) -> Matrix:
        return np.sqrt(self.means) if self.loss.root else self.means


def fold_sums(losses: Matrix, weights: Vector | None, spread: bool) -> tuple[Vector, Vector]:
    """The mean of each candidate's row losses in one fold and, if `spread`, their variance."""
    shares = np.full(losses.shape[-1], 1 / losses.shape[-1]) if weights is None else weights / weights.sum()
    means = losses @ shares
    return means, np.square(losses - means[:, None]) @ shares if spread else np.zeros(len(means))


@np.errstate(all="ignore")
def score_fold(loss: Loss, y: Vector, predicted: Matrix, weights: Vector | None, spread: bool) -> tuple[Vector, Vector]:
    """`predicted` has one candidate along its first axis, and the rows along its last."""
    if loss.per_row is not None:
        return fold_sums(loss.per_row(y, predicted), weights, spread)
    return np.array([loss.score(y, one, weights) for one in predicted]), np.zeros(len(predicted))


@np.errstate(all="ignore")
def score_rows(
    loss: Loss, plan: Plan, y: Vector, predicted: Matrix, weights: Vector | None, scored: Mask
) -> tuple[Scores, Matrix | None]:
    """The scores and the rows' losses, from candidates x repeats x rows of predictions. Only the `scored` count."""
    counted = scored if weights is None else np.where(scored, weights, 0)
    if loss.per_row is not None:
        losses = loss.per_row(y, predicted if predicted.ndim == 3 else predicted.swapaxes(2, 3))
        losses[np.isnan(losses)] = loss.worst
        losses[:, counted == 0] = 0
        return pool_rows(loss, plan, losses, counted), losses
    means = np.full((len(predicted), plan.repeats, plan.folds), np.nan)
    for repeat, fold in plan.splits:
        rows = np.flatnonzero((plan.labels[repeat] == fold) & (counted[repeat] > 0))
        if len(rows):
            held = predicted[:, repeat][:, rows]
            held = held if held.ndim == 2 else held.swapaxes(1, 2)
            means[:, repeat, fold], _ = score_fold(
                loss, y[rows], held, None if weights is None else weights[rows], False
            )
    return Scores(loss, means, fold_totals(plan, counted), fold_totals(plan, counted > 0)), None


def fold_totals(plan: Plan, values: Matrix) -> Matrix:
    """Sums over each fold's rows, from repeats x rows."""
    return np.array(
        [np.bincount(labels + 1, own, plan.folds + 1)[1:] for labels, own in zip(plan.labels, values, strict=True)]
    )


@np.errstate(all="ignore")
def pool_rows(loss: Loss, plan: Plan, losses: Matrix, weights: Matrix) -> Scores:
    if plan.is_leave_one_out:
        return Scores(loss, losses, weights.astype(float), weights > 0)
    totals, rows = fold_totals(plan, weights), fold_totals(plan, weights > 0)
    means = np.array([fold_totals(plan, own * weights) for own in losses]) / totals
    if not plan.spread_by_rows:
        return Scores(loss, means, totals, rows)
    centres = np.take_along_axis(np.nan_to_num(means), np.maximum(plan.labels, 0)[None], axis=2)
    within = np.array([fold_totals(plan, own * weights) for own in (losses - centres) ** 2]) / totals
    return Scores(loss, means, totals, rows, within)


def check_loss_suits(loss: Loss, plan: Folding) -> None:
    if loss.whole is not None and loss.name != "auc" and plan.spread_by_rows and plan.folds > 1:
        raise ValueError(
            f"{loss.name} returns one number for a whole fold, and these folds are too small for that. "
            "Use fewer folds, or a loss that has a value for each row."
        )
    if loss.name == "auc" and plan.rows < 2 * plan.folds:
        raise ValueError(
            'AUC compares rows within a fold, so it cannot be leave-one-out. Use fewer folds, or loss="brier".'
        )


@np.errstate(invalid="ignore")
def are_tied(first: Matrix, second: Matrix) -> Mask:
    """Whether two losses differ only by rounding, as those of one model fitted in two ways do."""
    return (first == second) | (np.abs(first - second) < _TIE * np.abs(second))


def best_index(estimates: Vector, loss: Loss) -> int:
    """The first of the best."""
    return int(np.nanargmin(-estimates if loss.higher_is_better else estimates))


def one_se_index(estimates: Vector, errors: Vector, loss: Loss, complexity: Vector | None = None) -> int:
    """The simplest candidate within one standard error of the best; by default, the simplest come first.

    >>> one_se_index(np.array([9.0, 5.2, 5.0]), np.array([0.3, 0.3, 0.3]), Loss("mse"))
    1
    """
    best, signed = best_index(estimates, loss), -estimates if loss.higher_is_better else estimates
    near = np.flatnonzero(signed <= signed[best] + np.nan_to_num(errors[best]))
    return int(near[0] if complexity is None else near[np.lexsort([signed[near], complexity[near]])[0]])
