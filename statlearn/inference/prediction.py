"""Any model's means for new rows, and the predictions that are made of them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, listing, one_of
from statlearn.base.types import DataLike, PerRow
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.model_spec import ARGUMENT_COLUMNS, row_values
from statlearn.formula.response import ResponseSpec
from statlearn.formula.syntax import Name
from statlearn.inference.protocols import Model
from statlearn.tables.sparse import is_sparse_matrix
from statlearn.tables.table import Table, as_table

PredictionType = Literal["link", "response", "probs", "class", "terms"]


def read_new(blueprint: Blueprint, table: Table, unseen: str, offset: PerRow | None = None) -> NewRows:
    """`offset` takes the place of the fitter's argument of that name."""
    one_of("unseen", unseen, ("error", "missing"))
    offsets, column = blueprint.offsets, ARGUMENT_COLUMNS["offset"]
    if offset is not None:
        if len(offsets) == len(blueprint.terms.offsets):
            raise ValueError(
                "offset= is for a model that was fitted with offset=. One in the formula is read from the new data."
            )
        table.extras[column.id] = row_values(table, "offset", offset)
        offsets = (*offsets[:-1], column)
    elif column in offsets and column.id not in table:
        raise DataError(
            "The model was fitted with an array as its offset, so new data needs one too. "
            "Pass offset= to predict, or fit with offset= naming a column."
        )
    return blueprint.read(table, unseen, offsets)


def _with_name(data: Any, blueprint: Blueprint) -> DataLike:
    """A bare matrix stands for the model's only variable, if that is a matrix."""
    if not (isinstance(data, np.ndarray) or is_sparse_matrix(data)):
        return data
    nodes = list(blueprint.variables.values())
    if len(nodes) == 1 and isinstance(nodes[0], Name):
        if blueprint.matrices:
            return {nodes[0].key: data.reshape(1, -1) if len(data.shape) == 1 else data}
        if data.shape[1:] == (1,) and not blueprint.factors:  # a matrix of one column is learned as a vector
            return {nodes[0].key: data}
    if len(nodes) > 1:
        names = list(dict.fromkeys(name for node in nodes for name in blueprint.inputs(node)))
        raise TypeError(
            f"The model finds {listing(names, 3)} by name, and a bare matrix has no names. "
            "Give a data frame or a dict that has them."
        )
    return data


def means_of(model: Model, table: Table, unseen: str = "missing") -> Matrix:
    """A mean, or a row of probabilities, for each of the table's rows. It is NaN where there is no prediction."""
    new = read_new(model.blueprint, table, unseen)
    return new.spread(model.means(new))


def training_means(model: Model) -> Matrix:
    return model.means(model.training.in_memory().as_new())


def as_probabilities(means: Matrix) -> Matrix:
    """A column for each class, even where there are two."""
    return np.column_stack([1 - means, means]) if means.ndim == 1 else means


def class_calls(means: Matrix, threshold: float) -> Vector:
    """The number of the likeliest class or, with two, of the one that the event's `threshold` gives."""
    if means.ndim > 1:
        return np.where(np.isnan(means[:, 0]), np.nan, means.argmax(axis=1))
    return np.where(np.isnan(means), np.nan, means > threshold)


@dataclass(frozen=True, eq=False)
class RowsToPredict:
    """New data or the training rows, with the way back to the caller's index."""

    new: NewRows
    response_spec: ResponseSpec
    source: Table | ModelFrame

    @staticmethod
    def of(
        model: Model,
        newdata: DataLike | None,
        unseen: str,
        offset: PerRow | None = None,
        blueprint: Blueprint | None = None,
    ) -> "RowsToPredict":
        """New data is read by the model's own `blueprint`, unless another is given."""
        if newdata is not None:
            table = as_table(_with_name(newdata, model.blueprint), kept=False)
            return RowsToPredict(
                read_new(blueprint or model.blueprint, table, unseen, offset), model.response_spec, table
            )
        if offset is not None:
            raise ValueError("offset= goes with new data.")
        rows = model.training.in_memory()
        return RowsToPredict(rows.as_new(), model.response_spec, rows.frame)

    def labelled(self, values: Matrix, columns: ArrayLike | None = None) -> pd.Series | pd.DataFrame:
        """From a value, or a row of them, for each row that has a design."""
        if isinstance(self.source, ModelFrame):
            return self.source.by_row(values, columns)
        values = self.new.spread(values)
        if values.ndim == 1:
            return pd.Series(values, self.source.index, copy=False)
        return pd.DataFrame(values, self.source.index, columns)

    def classes(self, numbers: Matrix, columns: ArrayLike | None = None) -> pd.Series | pd.DataFrame:
        """Class numbers as the response's own values."""

        def as_values(column: pd.Series) -> pd.Series:
            return pd.Series(self.response_spec.as_values(column.to_numpy()), column.index)

        labelled = self.labelled(numbers, columns)
        return as_values(labelled) if numbers.ndim == 1 else labelled.apply(as_values)

    def from_means(self, means: Matrix, type: str, threshold: float) -> pd.Series | pd.DataFrame:
        """The predictions of `type` "response", "probs" or "class"."""
        if type == "class":
            return self.classes(class_calls(means, threshold))
        return self.labelled(as_probabilities(means) if type == "probs" else means, list(self.response_spec.classes))


def prediction_type(response_spec: ResponseSpec, type: str | None, *own: str) -> str:
    """The checked `type`, for a model that has its `own` beside those that every model has."""
    if response_spec.kind == "numeric":
        one_of(f"The response {response_spec.label} is a number, so type", type, ("response", *own))
        return str(type)
    type = "probs" if type in ("prob", "raw") else type  # rpart's and randomForest's word, and e1071's
    one_of("type", type, ("response", "probs", "class", *own))
    return str(type)
