"""Any model's loss, or its ROC curve, on rows that lie in partitions."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.types import DataLike
from statlearn.formula.blueprint import NewRows
from statlearn.formula.response import Response, ResponseSpec
from statlearn.formula.syntax import names_in
from statlearn.inference.classifiers.predictions import event_against_the_rest
from statlearn.inference.classifiers.roc import Roc
from statlearn.inference.protocols import Model, family_of
from statlearn.inference.scoring import as_scored, check_scored, usable_rows
from statlearn.inference.training import TrainingRows
from statlearn.partitioned.partitioned_frame import schema_of
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.partitioned.partitions import DaskFrame, Partitions
from statlearn.partitioned.ranking import class_totals, pooled_areas, pooled_roc
from statlearn.resampling.loss_choice import LossLike, find_loss
from statlearn.resampling.losses import Loss, auc
from statlearn.solvers.families import Family
from statlearn.tables.table import Table, is_partitioned

Scorable = tuple[Response, Matrix, NewRows]  # the truth, the means and the design


def _is_by_row(loss: Loss, response_spec: ResponseSpec) -> bool:
    """Whether made-up rows keep their losses when the others are taken away."""
    assert loss.per_row is not None
    rng, classes = np.random.default_rng(0), len(response_spec.classes)
    y = np.array([1.0, 0, 1, 0, 0, 0, 0]) if classes else np.arange(1.0, 8)
    predicted = rng.dirichlet(np.ones(classes), 7).T if response_spec.kind == "classes" else rng.uniform(0.1, 0.9, 7)
    with np.errstate(all="ignore"):
        whole = loss.per_row(y, predicted)
        parts = [loss.per_row(y[rows], predicted[..., rows]) for rows in (slice(3), slice(3, None))]
    return bool(np.allclose(whole, np.concatenate(parts), equal_nan=True))


def poolable_loss(
    loss: LossLike | None,
    response_spec: ResponseSpec,
    families: Sequence[Family | None],
    *,
    choosing: bool,
    densities: bool = True,
    models: Sequence[object] = (),
) -> Loss:
    """As `find_loss`, for the AUC or a loss that can be found from sums over the partitions."""
    if response_spec.kind == "survival":
        raise DataError(
            "A loss for times to an event needs the rows in memory. Call .compute(), on a .sample() if it is too large."
        )
    y = np.arange(len(response_spec.classes), dtype=float) if response_spec.classes else np.array([1.0, 2.0])
    found = find_loss(loss, response_spec, families, y, choosing=choosing, densities=densities, models=models)
    if found.whole is not auc and (found.per_row is None or (callable(loss) and not _is_by_row(found, response_spec))):
        raise ValueError(
            f"{found.name} compares rows with each other, which cannot be done from sums over a Dask DataFrame. "
            'Use a loss for each row, such as "log_loss", "brier" or "mse".'
        )
    return found


@np.errstate(all="ignore")
def pooled_scores(loss: Loss, parts: Partitions) -> Vector:
    """Each model's score. A part has the truth, and models x rows of predictions."""
    if loss.per_row is None:
        return pooled_areas(parts.then(lambda part: [class_totals(part[0], own) for own in part[1]]))

    def sums(part: tuple[Response, Matrix]) -> Vector:
        assert loss.per_row is not None
        truth, predicted = part
        return np.array([*(loss.per_row(truth.y, own.T) @ truth.row_weights for own in predicted), truth.total_weight])

    totals = parts.pooled(sums)
    means = totals[:-1] / totals[-1]
    return np.sqrt(means) if loss.root else means


def new_tables(models: Sequence[Model], data: DaskFrame) -> Partitions:
    """A table for each partition that has rows, of the columns that these models are scored by."""
    columns = []
    for model in models:
        usable_rows(model, schema_of(data))  # which finds a missing column now, and not on some worker
        blueprint = model.blueprint
        nodes = [*blueprint.expressions.values(), *blueprint.offsets, blueprint.terms.response, blueprint.weights]
        columns += [name for node in nodes if node is not None for name in names_in(node)]

    def table(part: pd.DataFrame) -> Table | None:
        return Table(part) if len(part) else None

    return Partitions.of(data, columns).then(table)


def are_partitioned(model: Model, data: object) -> bool:
    """Whether the rows to score are on Dask. Without `data`, they are the training rows."""
    return isinstance(model.training, PartitionedRows) if data is None else is_partitioned(data)


def _scorable_parts(model: Model, data: DataLike | None) -> Partitions:
    """Each part is `Scorable`."""
    if data is None:
        assert isinstance(model.training, PartitionedRows)

        def trained(rows: TrainingRows) -> Scorable:
            return rows.response, model.means(new := rows.as_new()), new

        return model.training.frame.frames.then(model.training.read.rows).then(trained)

    def sizes(table: Table) -> Vector:
        truth = usable_rows(model, table)[0]
        return np.array([len(truth.y), len(table), truth.total_weight])

    tables = new_tables([model], cast(DaskFrame, data))
    usable, offered, weight = (0, 0, 0) if (found := tables.pooled(sizes)) is None else found
    check_scored(int(usable), int(offered), weight)
    return tables.then(partial(usable_rows, model)).then(lambda part: part if len(part[0].y) else None)


def score_partitions(model: Model, data: DataLike | None, loss: LossLike | None) -> float:
    measure = poolable_loss(loss, model.response_spec, [family_of(model)], choosing=False, models=[model])

    def predicted(part: Scorable) -> tuple[Response, Matrix]:
        truth, means, new = part
        return truth, as_scored(model, measure, truth.y, means, new)[None]

    return float(pooled_scores(measure, _scorable_parts(model, data).then(predicted))[0])


def roc_of_partitions(model: Model, data: DataLike | None, event: object, notes: Sequence[str]) -> Roc:
    spec = model.response_spec
    no_means = np.empty((0, len(spec.classes)) if spec.kind == "classes" else 0)
    note = event_against_the_rest(spec.classes, np.empty(0), no_means, event, "roc")[2]

    def against_the_rest(part: Scorable) -> tuple[Response, Vector]:
        y, p, _ = event_against_the_rest(spec.classes, part[0].y, part[1], event, "roc")
        return Response(y, part[0].weights), p

    return pooled_roc(_scorable_parts(model, data).then(against_the_rest), [note, *notes])
