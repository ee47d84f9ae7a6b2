"""Cross-validation of a whole penalised path, as glmnet does it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import spans, thread_map
from statlearn.models.penalised.solver.problem import LIKELIHOODS, Fits, NetProblem, NetSettings, Path, stand_ins
from statlearn.models.penalised.solver.routes import Paths, fit_paths, fits_at_once
from statlearn.resampling.folds import Plan
from statlearn.resampling.losses import Loss
from statlearn.resampling.scores import Scores, fold_totals, score_fold

GAMMAS = (0, 0.25, 0.5, 0.75, 1)
_LEAST_PROBABILITY = 1e-5  # as in glmnet, so that one confident miss does not decide lambda


@dataclass(frozen=True, eq=False)
class ValidatedPath:
    """The candidates in `scores` are the path's lambdas, once for each of `gammas`."""

    path: Path
    gammas: Sequence[float]
    fold_paths: list[Path]
    scores: Scores


def whole_path(problem: NetProblem, settings: NetSettings) -> Path:
    return fit_paths(problem, settings, Fits(np.zeros(problem.design.n, np.int64), np.ones((1, 1), bool))).paths[0]


def path_means(problem: NetProblem, path: Path, rows: Index, values: Matrix) -> Matrix:
    offset = None if problem.offset is None else problem.offset[rows]
    means = LIKELIHOODS[problem.family].means(path.predictor(problem.design.take(rows), offset, values))
    return means if len(problem.y) > 1 else means[:, 0]


def means_to_score(problem: NetProblem, path: Path, rows: Index, values: Matrix, loss: Loss) -> Matrix:
    means = path_means(problem, path, rows, values)
    if loss.name in ("deviance", "log_loss") and problem.family in ("binomial", "multinomial"):
        np.clip(means, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY, out=means)
    return means


def _batch(plan: Plan, repeat: int, folds: range, with_whole: bool) -> Fits:
    """Each of these folds is a cell. The rows of earlier folds are one more, and those of later folds another."""
    cells = np.clip(plan.labels[repeat] - folds.start + 1, 0, len(folds) + 1)
    stands_for = np.arange(folds.start - 1, folds.stop + 1)
    uses = [np.ones(len(stands_for), bool)] * with_whole + [plan.trains_on(fold, stands_for) for fold in folds]
    return Fits(cells, np.array(uses))


def validate_path(
    problem: NetProblem,
    settings: NetSettings,
    plan: Plan,
    loss: Loss,
    truth: Vector,
    relearn: Callable[[Index], NetProblem] | None = None,
) -> ValidatedPath:
    """Each fold runs its own lambda sequence, and is read at the whole fit's. `relearn` gives a fold its own design."""
    gammas = GAMMAS if settings.relax else (1,)
    whole = None if relearn is None else whole_path(problem, settings)
    # A row without weight may have an infinite loss, which no weight would cancel.
    scored = None if problem.weights is None else stand_ins(problem.weights > 0)

    def score(
        own: NetProblem, found: Paths, path: Path, cell: int, split: tuple[int, int]
    ) -> tuple[Path, Vector, Vector]:
        assert whole is not None
        values = np.concatenate([path.at(whole.lambdas, gamma) for gamma in gammas])
        if found.moments is not None and loss.name in ("mse", "rmse", "deviance") and not plan.spread_by_rows:
            return path, found.squared_error(cell, path, values), np.zeros(len(values))
        rows = plan.test(*split)
        weights = None if problem.weights is None else problem.weights[rows]
        rows = rows if scored is None else scored[rows]
        means = means_to_score(own, path, rows, values, loss)
        return path, *score_fold(loss, truth[rows], means, weights, plan.spread_by_rows)

    def relearned(split: tuple[int, int]) -> tuple[Path, Vector, Vector]:
        assert relearn is not None
        try:
            own = relearn(plan.train(*split))
        except DataError as error:
            raise DataError(f"Without {plan.split_name(*split)}: {error}") from None
        found = fit_paths(own, settings, _batch(plan, split[0], range(split[1], split[1] + 1), False))
        return score(own, found, found.paths[0], 1, split)

    results = [] if relearn is None else thread_map(relearned, plan.splits)
    for repeat in range(len(plan.labels) if relearn is None else 0):
        for span in spans(plan.folds, fits_at_once(problem) - 1):
            folds = range(span.start, span.stop)
            found = fit_paths(problem, settings, _batch(plan, repeat, folds, whole is None))
            whole = whole or found.paths[0]
            jobs = [
                (problem, found, path, cell, (repeat, fold))
                for cell, (fold, path) in enumerate(zip(folds, found.paths[-len(folds) :], strict=True), 1)
            ]
            results += (
                thread_map(lambda job: score(*job), jobs) if problem.design.n > 2000 else [score(*job) for job in jobs]
            )

    assert whole is not None
    fold_paths, means, within = zip(*results, strict=True)
    shape = (-1, len(plan.labels), plan.folds)
    prior = np.broadcast_to(1.0 if problem.weights is None else problem.weights, plan.labels.shape)
    weights, rows = fold_totals(plan, prior), fold_totals(plan, prior > 0)
    spread = np.array(within).T.reshape(shape) if plan.spread_by_rows else None
    return ValidatedPath(
        whole, gammas, list(fold_paths), Scores(loss, np.array(means).T.reshape(shape), weights, rows, spread)
    )
