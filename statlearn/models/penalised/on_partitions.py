"""Penalised paths on partitions: least squares from one pass, and the other families from a pass for each step."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Mask, Matrix
from statlearn.base.errors import DataError
from statlearn.base.threads import serial_blas
from statlearn.design import Sums
from statlearn.design.moments import Bulk, cell_moments
from statlearn.formula.response import Response
from statlearn.models.penalised.diagnosis import diagnose_fold
from statlearn.models.penalised.partitioned_problem import (
    Part,
    PartitionedGram,
    PartitionedProblem,
    SizedBulk,
    column_extremes,
)
from statlearn.models.penalised.path_validation import ValidatedPath, candidates, means_to_score
from statlearn.models.penalised.response_checks import ResponseRanges, check_response_varies
from statlearn.models.penalised.solver.path_solver import PathSolver
from statlearn.models.penalised.solver.problem import CellTotals, NetSettings, Path
from statlearn.models.penalised.solver.quadratic_models import GaussianGram, QuadraticModel
from statlearn.models.penalised.solver.routes import MOST_GRAM_COLUMNS
from statlearn.models.penalised.solver.spreads import ROUNDING_OF_VALUES, column_moments, off_centre
from statlearn.partitioned.fold_labels import Folded, pooled_loss_sums, scores_from
from statlearn.partitioned.partitions import Partitions
from statlearn.resampling.folds import Folding
from statlearn.resampling.losses import Loss

_LEAST_VARIANCE_SHARE = 1e-10  # of the mean square about the centre, which leaves six digits
_MOST_OUTLYING = 1e10  # a standard deviation, in ordinary deviations. Beyond it, sums alone are not trusted.
_BYTES_PER_ENTRY = 48  # of a cell's Gram matrix, with its copies


class _Survey(NamedTuple):
    """What the first pass finds in each cell."""

    sums: list[Sums]
    totals: CellTotals
    ranges: ResponseRanges
    sample: SizedBulk

    @staticmethod
    def of(part: Part, count: int) -> "_Survey":
        problem, cells = part.problem, part.cells
        y = problem.y_less_offset()
        centre, moments = cell_moments(problem.design, y, problem.weights, cells, count, problem.intercept)
        return _Survey(
            [Sums(gram, np.zeros(len(centre)), 0, centre) for gram in moments],
            CellTotals.of(problem, cells, count),
            ResponseRanges.of(problem, cells, count),
            SizedBulk(len(y), problem.bulk),
        )

    def joined(self, other: "_Survey") -> "_Survey":
        return _Survey(
            [first + second for first, second in zip(self.sums, other.sums, strict=True)],
            self.totals.joined(other.totals),
            self.ranges.joined(other.ranges),
            self.sample.joined(other.sample),
        )


def _check_supported(problem: PartitionedProblem, settings: NetSettings, cells: int) -> None:
    coefficients = problem.shape.columns * problem.shape.classes
    if coefficients > MOST_GRAM_COLUMNS:
        raise DataError(
            f"The model has {coefficients:,} coefficients, and the limit for a penalised fit to a Dask "
            f"DataFrame is {MOST_GRAM_COLUMNS:,}. Use fewer columns, or the .compute() of a sample."
        )
    if settings.has_groups:
        raise ValueError("group=True is not available on a Dask DataFrame. Use the .compute() of a sample.")
    problem.frame.blueprint.check_memory(_BYTES_PER_ENTRY * cells * coefficients**2)


def _check_spreads_survive(
    problem: PartitionedProblem, parts: Partitions, uses: Mask, moments: Matrix, bulk: Bulk
) -> None:
    """The fits share one centre. A column that seems constant about it, in some fit, must really be so."""
    intercept = problem.shape.intercept
    means, squares = column_moments(moments, uses)
    seems_constant = off_centre(means, squares, _LEAST_VARIANCE_SHARE)
    is_lost = (squares - means**2 > (_MOST_OUTLYING * bulk.deviation) ** 2).any(axis=0)[:-1]
    columns = np.flatnonzero(seems_constant[:, 1:-1].any(axis=0)) + 1
    if len(columns):
        lowest, highest = column_extremes(parts, uses, columns)
        varies = highest - lowest > ROUNDING_OF_VALUES * np.abs(highest)
        is_lost[columns] |= (seems_constant[:, columns] & varies).any(axis=0)
    lost = None
    if is_lost.any():
        lost = f"Column {problem.frame.blueprint.names[is_lost.argmax() - (not intercept)]!r}"
    elif problem.family == "gaussian" and intercept and seems_constant[:, -1].any():
        lost = f"The response {problem.response_spec.label}"
    if lost is not None:
        beside = "most extreme values or weights" if intercept else "size"
        remedy = "Mend any outliers" if intercept else "Keep the intercept"
        raise DataError(
            f"{lost} varies too little, beside its {beside}, for a penalised fit to a Dask DataFrame. "
            f"{remedy}, or fit to the .compute()."
        )


@serial_blas()
@np.errstate(all="ignore")
def _paths(
    problem: PartitionedProblem, settings: NetSettings, uses: Mask, plan: Folding | None = None, repeat: int = 0
) -> list[Path]:
    """`uses` has the cells that each fit learns from."""
    shape, cells = problem.shape, uses.shape[1]
    _check_supported(problem, settings, cells)
    parts = problem.parts(None if plan is None else repeat)
    survey = parts.pooled(lambda part: _Survey.of(part, cells), _Survey.joined)
    centre, moments = survey.sums[0].centre, np.array([own.gram for own in survey.sums])
    check_response_varies(survey.ranges, shape, problem.response_spec, plan, repeat)
    _check_spreads_survive(problem, parts, uses, moments, survey.sample.bulk)
    model: QuadraticModel
    if problem.family == "gaussian":
        model = GaussianGram(centre, moments, uses)
    else:
        model = PartitionedGram(parts, uses, centre, moments, survey.totals)
    return PathSolver(shape, settings, model, survey.totals.for_fits(uses), survey.sample.bulk).paths()


def whole_path(problem: PartitionedProblem, settings: NetSettings) -> Path:
    return _paths(problem, settings, np.ones((1, 1), bool))[0]


def _held_out_sums(parts: Partitions, read: dict[int, tuple[Path, Matrix]], loss: Loss) -> Matrix:
    """`read` has each fold's path, and its candidates."""

    def predicted(part: Part) -> list[tuple[Response, Matrix]]:
        problem, found = part.problem, []
        for fold, (path, values) in read.items():
            rows = np.flatnonzero(part.cells == fold + 1)
            weights = None if problem.weights is None else problem.weights[rows]
            found.append((Response(part.truth[rows], weights), means_to_score(problem, path, rows, values, loss)))
        return found

    return pooled_loss_sums(loss, parts.then(predicted))


def validate_path(
    problem: PartitionedProblem, settings: NetSettings, folded: Folded, loss: Loss, relearn: bool
) -> ValidatedPath:
    """With `relearn`, each fold learns its own design, and so needs passes of its own."""
    frame, plan = problem.frame, folded.plan
    problem = replace(problem, frame=frame.on(frame.tables_of(folded.data, folded.columns)))
    whole = whole_path(problem, settings) if relearn else None
    batches = [[fold] for fold in range(plan.folds)] if relearn else [list(range(plan.folds))]
    labels = np.arange(-1, plan.folds)
    fold_paths: list[Path] = []
    troubles = []
    sums = []
    for repeat in range(plan.repeats):
        for folds in batches:
            own = problem
            if relearn:
                training = frame.tables_of(folded.side(repeat, folds[0], held_out=False))
                own = replace(problem, frame=problem.frame.relearned(training))
            uses = [labels != fold for fold in folds]
            if whole is None:
                uses.insert(0, np.ones(len(labels), bool))
            found = _paths(own, settings, np.array(uses), plan, repeat)
            whole = whole or found[0]
            paths = dict(zip(folds, found[-len(folds) :], strict=True))
            read = {fold: (path, candidates(path, whole, settings)) for fold, path in paths.items()}
            fold_paths += paths.values()
            troubles += [diagnose_fold(replace(own, held_out=(repeat, fold)), settings, paths[fold]) for fold in folds]
            sums += list(_held_out_sums(own.parts(repeat), read, loss))
    assert whole is not None
    return ValidatedPath(whole, fold_paths, troubles, scores_from(loss, plan, sums))
