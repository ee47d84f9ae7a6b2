"""Penalised paths on partitions: least squares from one pass, and the other families from a pass for each step."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import serial_blas
from statlearn.design import Sums
from statlearn.design.moments import cell_moments
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import ResponseSpec
from statlearn.models.penalised.path_validation import GAMMAS, ValidatedPath, means_to_score
from statlearn.models.penalised.solver.path_solver import Walk
from statlearn.models.penalised.solver.problem import LIKELIHOODS, NetProblem, NetSettings, Path, off_centre
from statlearn.models.penalised.solver.quadratic_models import (
    GaussianGram,
    LikelihoodGram,
    Surface,
    column_moments,
    likelihood_hessian,
    likelihood_sums,
)
from statlearn.models.penalised.solver.routes import MOST_GRAM_COLUMNS, cell_totals, first_intercepts
from statlearn.partitioned.fold_labels import Folded, folds_of, loss_sums, scores_from
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.partitions import Join, Partitions, by_field, unheld
from statlearn.resampling.losses import Loss

# The rows' predictors are not at hand, so the furthest move is taken to be this many times their root mean square.
_FURTHEST_MOVE = 3.0

Pose = Callable[[ModelFrame], tuple[NetProblem, Vector]]  # a partition's problem, and its response as losses take it


@dataclass(frozen=True, eq=False)
class PartitionedNet(NetProblem):
    """`y` has no rows."""

    frame: PartitionedFrame = field(kw_only=True)
    response_spec: ResponseSpec = field(kw_only=True)
    pose: Pose = field(kw_only=True)

    @staticmethod
    def of(frame: PartitionedFrame, family: str, response_spec: ResponseSpec, pose: Pose) -> "PartitionedNet":
        blueprint, classes = frame.blueprint, len(response_spec.classes) if family == "multinomial" else 1
        design = unheld(n=frame.size, p=sum(blueprint.widths) + 1)
        if design.p * classes > MOST_GRAM_COLUMNS:
            raise DataError(
                f"The model has {design.p * classes:,} coefficients, and the limit for a penalised fit to a Dask "
                f"DataFrame is {MOST_GRAM_COLUMNS:,}. Use fewer columns, or the .compute() of a sample."
            )
        y, intercept = np.empty((classes, 0)), blueprint.terms.intercept
        return PartitionedNet(
            design, y, family, unheld(), unheld(), intercept, frame=frame, response_spec=response_spec, pose=pose
        )

    def on(self, frame: PartitionedFrame) -> "PartitionedNet":
        return PartitionedNet.of(frame, self.family, self.response_spec, self.pose)

    def pooled(self, measure: Callable[[NetProblem], Any], join: Join = operator.add) -> Any:
        return self.in_cells(None).pooled(lambda part: measure(part[0]), join)

    def in_cells(self, repeat: int | None) -> Partitions:
        """Each partition's problem, its rows' cells, and its response. A row's cell is its fold plus one."""
        pose = self.pose

        def posed(frame: ModelFrame) -> tuple[NetProblem, Index, Vector]:
            problem, truth = pose(frame)
            return problem, np.zeros(len(truth), np.int64) if repeat is None else folds_of(frame, repeat) + 1, truth

        return self.frame.frames.then(posed)


def _row_weights(part: tuple[NetProblem, Index, Vector], shares: Matrix) -> Matrix:
    return shares[..., part[1]] * (1.0 if part[0].weights is None else part[0].weights)


class _PartitionedLikelihood(LikelihoodGram):
    def __init__(
        self, parts: Partitions, uses: Mask, centre: Vector, moments: Matrix, saturated: Vector, classes: int
    ) -> None:
        weights = moments[:, 0, 0]
        self.parts, self.shares = parts, uses / (uses @ weights)[:, None]
        self.equal_shares = np.full(len(weights), 1 / weights.sum())
        self.products = moments.sum(axis=0)[:-1, :-1] / weights.sum()
        eta = np.zeros((len(uses), classes, len(centre) - 1))  # the coefficients stand for the predictors
        super().__init__(uses, centre, moments, eta, self.shares @ saturated)

    def _pass(self, beta: Matrix, fits: Index) -> Sums:
        self.eta[fits] = beta.reshape(len(fits), -1, len(self.centre))
        coefficients, shares = self._uncentred(beta), self.shares[fits]

        def sums(part: tuple[NetProblem, Index, Vector]) -> Sums:
            weights = _row_weights(part, shares)
            return likelihood_sums(part[0], coefficients, lambda rows: weights[:, rows])

        return self.parts.pooled(sums)

    def _hessian(self, beta: Vector, fit: int | None) -> Matrix:
        coefficients, centre = self._uncentred(beta), self.centre
        shares = self.equal_shares if fit is None else self.shares[fit]
        return self.parts.pooled(
            lambda part: likelihood_hessian(part[0], coefficients, _row_weights(part, shares), centre)
        )

    def _distances(self, fits: Index, others: Any) -> Vector:
        moves = self.eta[fits] - np.reshape(others, self.eta[fits].shape)
        return _FURTHEST_MOVE * np.sqrt(np.abs(np.vecdot(moves @ self.products, moves)).max(axis=1))


def _check_response_varies(net: PartitionedNet, totals: Matrix, moments: Matrix, names: list[str]) -> None:
    """From each fit's totals and cross-products."""
    weights, sums, label = totals[:, :1], totals[:, 2:], net.response_spec.label
    if net.family == "gaussian":
        squares = moments[:, -1, -1]
        lacks = {"one value only": squares - net.intercept * moments[:, 0, -1] ** 2 / weights[:, 0] <= 1e-13 * squares}
    elif net.family == "poisson":
        lacks = {"no count above zero": sums[:, 0] == 0}
    else:
        shares = (sums if net.family == "multinomial" else np.hstack([weights - sums, sums])) / weights
        lacks = {
            f"no row of class {name!r}": own < 1e-14
            for name, own in zip(net.response_spec.classes, shares.T, strict=True)
        }
    for what, fits in lacks.items():
        if fits.any():
            raise DataError(f"The response {label} has {what} in {names[fits.argmax()]}, so there is nothing to fit.")


def _check_spreads_survive(net: PartitionedNet, parts: Partitions, uses: Mask, moments: Matrix) -> None:
    """The fits share one centre. A column that seems constant about it, in some fit, must really be so."""
    means, squares = column_moments(moments, uses)
    flat = off_centre(means, squares, 1e-10)
    if not len(columns := np.flatnonzero(flat[:, 1:].any(axis=0)) + 1):
        return

    def extremes(part: tuple[NetProblem, Index, Vector]) -> Matrix:
        """Each fit's highest values, and its lowest negated."""
        design, used = part[0].design.select(columns), _row_weights(part, uses) > 0
        found = np.full((len(uses), 2, len(columns)), -np.inf)
        for rows in design.dense_spans():
            both = np.array([block := design.dense(rows), -block])
            found = np.maximum(found, [both.max(1, initial=-np.inf, where=own[rows, None]) for own in used])
        return found

    reach = parts.pooled(extremes, np.maximum)
    if (lost := (flat[:, columns] & (reach.sum(axis=1) > 1e-14 * np.abs(reach[:, 0]))).any(axis=0)).any():
        name = net.frame.blueprint.names[columns[lost.argmax()] - (not net.intercept)]
        raise DataError(
            f"Column {name!r} varies too little, beside its {'most extreme values' if net.intercept else 'size'}, for "
            "a penalised fit to a Dask DataFrame. Mend any outliers, keep the intercept, or fit to the .compute()."
        )


@serial_blas()
@np.errstate(all="ignore")
def _paths(net: PartitionedNet, settings: NetSettings, repeat: int | None, fits: dict[str, Mask]) -> list[Path]:
    """`fits` has the cells that each learns from, under words for its rows."""
    if len(settings.starts) - 1 < net.design.p:
        raise ValueError("group=True is not available on a Dask DataFrame. Use the .compute() of a sample.")
    parts, uses = net.in_cells(repeat), np.array(list(fits.values()))
    net.frame.blueprint.check_memory(48 * uses.shape[1] * (net.design.p * len(net.y)) ** 2)

    def by_cell(part: tuple[NetProblem, Index, Vector]) -> tuple[Any, ...]:
        (problem, cells, _), count = part, uses.shape[1]
        y = problem.y[0] if problem.offset is None else problem.y[0] - problem.offset
        centre, moments = cell_moments(problem.design, y, problem.weights, cells, count, problem.intercept)
        saturated = LIKELIHOODS[problem.family].saturated(problem.y) * _row_weights(part, np.ones(count))
        sums = np.array([Sums(gram, np.zeros(len(centre)), 0, centre) for gram in moments])
        return (
            sums,
            cell_totals(problem, cells, count),
            np.bincount(cells, None, count),
            np.bincount(cells, saturated, count),
        )

    sums, totals, sizes, saturated = parts.pooled(by_cell, by_field(*[operator.add] * 4))
    centre, moments = sums[0].centre, np.array([own.gram for own in sums])
    _check_response_varies(net, uses @ totals, np.tensordot(uses, moments, 1), list(fits))
    _check_spreads_survive(net, parts, uses, moments)
    surface: Surface = (
        GaussianGram(centre, moments, uses)
        if net.family == "gaussian"
        else _PartitionedLikelihood(parts, uses, centre, moments, saturated, len(net.y))
    )
    return Walk(net, settings, surface, uses @ sizes, first_intercepts(net, uses @ totals)).paths()


def whole_path(net: PartitionedNet, settings: NetSettings) -> Path:
    return _paths(net, settings, None, {"the data": np.ones(1, bool)})[0]


def _held_out_sums(net: PartitionedNet, repeat: int, paths: dict[int, tuple[Path, Matrix]], loss: Loss) -> Matrix:
    def sums(part: tuple[NetProblem, Index, Vector]) -> Matrix:
        (problem, cells, truth), found = part, []
        for fold, (path, values) in paths.items():
            rows = np.flatnonzero(cells == fold + 1)
            weights = None if problem.weights is None else problem.weights[rows]
            found.append(loss_sums(loss, truth[rows], means_to_score(problem, path, rows, values, loss), weights))
        return np.array(found)

    return net.in_cells(repeat).pooled(sums)


def validate_path(
    net: PartitionedNet, settings: NetSettings, folded: Folded, loss: Loss, relearn: bool
) -> ValidatedPath:
    """As in memory: each fold runs its own lambda sequence, and is read at the whole fit's."""
    frame, plan, gammas = net.frame, folded.plan, GAMMAS if settings.relax else (1,)
    net = net.on(frame.on(frame.tables_of(folded.data, folded.columns)))
    whole, fold_paths, sums = whole_path(net, settings) if relearn else None, [], []
    cells = np.arange(-1, plan.folds)
    for repeat in range(len(plan.labels)):
        for folds in [[fold] for fold in range(plan.folds)] if relearn else [list(range(plan.folds))]:
            own = net
            if relearn:
                own = net.on(net.frame.relearned(frame.tables_of(folded.side(repeat, folds[0], held_out=False))))
            fits = {} if whole is not None else {"the data": np.ones(len(cells), bool)}
            fits |= {f"the rows outside {plan.split_name(repeat, fold)}": cells != fold for fold in folds}
            found = _paths(own, settings, repeat, fits)
            whole, paths = whole or found[0], found[-len(folds) :]
            read = [(path, np.concatenate([path.at(whole.lambdas, gamma) for gamma in gammas])) for path in paths]
            fold_paths += paths
            sums += list(_held_out_sums(own, repeat, dict(zip(folds, read, strict=True)), loss))
    assert whole is not None
    return ValidatedPath(whole, gammas, fold_paths, scores_from(loss, plan, sums))
