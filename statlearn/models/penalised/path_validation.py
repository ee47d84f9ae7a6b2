"""Cross-validation of a whole penalised path, as glmnet does it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import spans, thread_map
from statlearn.models.penalised.diagnosis import FoldTrouble, diagnose_fold, may_separate
from statlearn.models.penalised.solver.likelihood import likelihood_of
from statlearn.models.penalised.solver.problem import Fits, NetProblem, NetSettings, Path, stand_ins
from statlearn.models.penalised.solver.routes import Paths, fit_paths, fits_at_once, least_memory
from statlearn.resampling.folds import Plan
from statlearn.resampling.losses import Loss
from statlearn.resampling.scores import Scores, fold_totals, score_fold

_LEAST_PROBABILITY = 1e-5  # as in glmnet, so that one confident miss does not decide lambda
_ROWS_FOR_THREADS = 2000

Relearn = Callable[[Index], NetProblem]  # from training rows to the problem as they would define it


@dataclass(frozen=True, eq=False)
class ValidatedPath:
    """The candidates in `scores` are the path's lambdas, once for each of the settings' `gammas`."""

    path: Path
    fold_paths: list[Path]
    fold_troubles: list[FoldTrouble]
    scores: Scores


def candidates(fold_path: Path, whole: Path, settings: NetSettings) -> Matrix:
    """Each fold runs its own lambda sequence, and is read at the whole fit's."""
    return np.concatenate([fold_path.at(whole.lambdas, gamma) for gamma in settings.gammas])


def whole_path(problem: NetProblem, settings: NetSettings) -> Path:
    return fit_paths(problem, settings, Fits(np.zeros(problem.design.n, np.int64), np.ones((1, 1), bool))).paths[0]


def means_to_score(problem: NetProblem, path: Path, rows: Index, values: Matrix, loss: Loss) -> Matrix:
    offset = None if problem.offset is None else problem.offset[rows]
    means = likelihood_of(problem.family).means(path.predictor(problem.design.take(rows), offset, values))
    if loss.name in ("deviance", "log_loss") and problem.family in ("binomial", "multinomial"):
        np.clip(means, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY, out=means)
    return means if len(problem.y) > 1 else means[:, 0]


def _batch(plan: Plan, repeat: int, folds: range, with_whole: bool) -> Fits:
    """Each of these folds is a cell. The rows of earlier folds are one more, and those of later folds another."""
    cells = np.clip(plan.labels[repeat] - folds.start + 1, 0, len(folds) + 1)
    stands_for = np.arange(folds.start - 1, folds.stop + 1)
    uses = [plan.trains_on(fold, stands_for) for fold in folds]
    if with_whole:
        uses.insert(0, np.ones(len(stands_for), bool))
    return Fits(cells, np.array(uses))


class Fold(NamedTuple):
    path: Path
    trouble: FoldTrouble
    means: Vector  # of each candidate's loss
    variances: Vector  # of the rows' losses, where the plan needs them


@dataclass(frozen=True, eq=False)
class PathValidator:
    problem: NetProblem
    plan: Plan
    loss: Loss
    truth: Vector  # the response as the loss takes it
    relearn: Relearn | None = None  # where each fold needs its own design
    diagnoses: bool = True

    def __call__(self, settings: NetSettings) -> ValidatedPath:
        if self.relearn is None:
            whole, folds = self._in_batches(settings)
        else:
            whole = whole_path(self.problem, settings)
            splits = self.plan.splits
            at_once = max(int(limits.memory() / least_memory(self.problem)), 1)  # each has a design of its own
            folds = []
            for span in spans(len(splits), at_once):
                folds += thread_map(lambda split: self._relearned(settings, whole, *split), splits[span])
        paths, troubles = [fold.path for fold in folds], [fold.trouble for fold in folds]
        return ValidatedPath(whole, paths, troubles, self._scores(folds))

    def _in_batches(self, settings: NetSettings) -> tuple[Path, list[Fold]]:
        whole, results = None, []
        for repeat in range(len(self.plan.labels)):
            for span in spans(self.plan.folds, fits_at_once(self.problem) - 1):
                folds = range(span.start, span.stop)
                found = fit_paths(self.problem, settings, _batch(self.plan, repeat, folds, with_whole=whole is None))
                whole = whole or found.paths[0]
                results += self._scored(self.problem, settings, found, whole, repeat, folds)
        assert whole is not None
        return whole, results

    def _relearned(self, settings: NetSettings, whole: Path, repeat: int, fold: int) -> Fold:
        assert self.relearn is not None
        try:
            own = self.relearn(self.plan.train(repeat, fold))
        except DataError as error:
            raise DataError(f"Without {self.plan.split_name(repeat, fold)}: {error}") from None
        folds = range(fold, fold + 1)
        found = fit_paths(own, settings, _batch(self.plan, repeat, folds, with_whole=False))
        return self._scored(own, settings, found, whole, repeat, folds)[0]

    def _scored(
        self, own: NetProblem, settings: NetSettings, found: Paths, whole: Path, repeat: int, folds: range
    ) -> list[Fold]:
        """For a batch of folds, whose paths are the last in `found`."""
        plan = self.plan
        is_squared_error = self.loss.name in ("mse", "rmse", "deviance") and not plan.spread_by_rows

        def score(fold: int) -> Fold:
            path = found.paths[fold - folds.stop]
            trouble = self._trouble(own, settings, path, repeat, fold)
            values = candidates(path, whole, settings)
            errors = found.squared_error(fold - folds.start + 1, path, values) if is_squared_error else None
            if errors is not None:
                return Fold(path, trouble, errors, np.zeros(len(values)))
            return Fold(path, trouble, *self._held_out(own, path, values, repeat, fold))

        return thread_map(score, folds) if own.design.n > _ROWS_FOR_THREADS else [score(fold) for fold in folds]

    def _held_out(self, own: NetProblem, path: Path, values: Matrix, repeat: int, fold: int) -> tuple[Vector, Vector]:
        """The mean loss of each candidate in `values`, and the variance of its rows' losses."""
        rows, weights = self.plan.test(repeat, fold), None
        if own.weights is not None:
            weights = own.weights[rows]
            if weights.any():  # a row without weight may have an infinite loss, which no weight would cancel
                rows = rows[stand_ins(weights > 0)]
        means = means_to_score(own, path, rows, values, self.loss)
        return score_fold(self.loss, self.truth[rows], means, weights, self.plan.spread_by_rows)

    def _trouble(self, own: NetProblem, settings: NetSettings, path: Path, repeat: int, fold: int) -> FoldTrouble:
        if not self.diagnoses:
            return FoldTrouble(np.empty(0, np.intp))
        if may_separate(own.family, settings):
            own = replace(own, weights=own.prior_weights() * self.plan.trains_on(fold, self.plan.labels[repeat]))
        return diagnose_fold(own, settings, path)

    def _scores(self, folds: list[Fold]) -> Scores:
        plan = self.plan
        shape = (-1, len(plan.labels), plan.folds)
        prior = np.broadcast_to(self.problem.prior_weights(), plan.labels.shape)
        means = np.transpose([fold.means for fold in folds]).reshape(shape)
        by_rows = plan.spread_by_rows and self.loss.per_row is not None
        within = np.transpose([fold.variances for fold in folds]).reshape(shape) if by_rows else None
        return Scores(self.loss, means, fold_totals(plan, prior), fold_totals(plan, prior > 0), within)
