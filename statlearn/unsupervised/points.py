"""A one-sided formula's rows as points in space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import switch
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, FormulaError, listing
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.syntax import deparse
from statlearn.models.learners.features import Scaling, feature_matrix, feature_names, mean_and_sd
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Heading, Note, Printable
from statlearn.tables.table import as_table


@dataclass(frozen=True, eq=False)
class Points:
    frame: ModelFrame
    original: Matrix
    scaling: Scaling

    @cached_property
    def scaled(self) -> Matrix:
        return self.scaling.apply(self.original)

    @property
    def names(self) -> list[str]:
        return feature_names(self.frame.blueprint)

    def by_row(self, newdata: Any, compute: Callable[[Matrix], Matrix], columns: Any = None) -> Any:
        """`compute` of the scaled points, for each row of the data on its index; NaN where a row is incomplete."""
        if newdata is None:
            return self.frame.by_row(compute(self.scaled), columns)
        table = as_table(newdata)
        new = self.frame.blueprint.read(table)
        values = new.spread(compute(self.scaling.apply(feature_matrix(new.design))))
        return pd.Series(values, table.index) if values.ndim == 1 else pd.DataFrame(values, table.index, columns)

    def profile(self, clusters: Vector) -> pd.DataFrame:
        """Each cluster's means in the original units, and those of all rows, beside the sizes."""
        table = pd.DataFrame(self.original, columns=self.names)
        means = pd.concat([table.groupby(clusters).mean(), table.mean().to_frame("all").T])
        means.insert(0, "size", [*np.bincount(clusters)[1:], len(table)], allow_duplicates=True)
        return means.rename_axis("cluster")


def read_points(spec: ModelSpec, who: str, scale: bool, center: bool = False) -> Points:
    """`scale` standardises the columns, and `center` alone only takes their means out."""
    if spec.formula.left is not None:
        left = deparse(spec.formula.left)
        raise FormulaError(
            f'{who} has no response, so the formula starts with ~. To use all columns but {left}, write "~ . - {left}".'
        )
    frame = learn(spec)
    blueprint = frame.blueprint
    if blueprint.factors:
        first = next(iter(blueprint.factors))
        raise DataError(
            f"{who} needs numbers, and {first} holds labels ({listing(blueprint.factors[first].levels, 3)}). "
            f'Leave it out, as in "~ . - {first}", or code it as numbers yourself.'
        )
    if blueprint.offsets or not blueprint.terms.terms:
        raise FormulaError(f'{who} needs columns on the right of ~, and no offset, as in "~ x + z" or "~ .".')
    x = feature_matrix(frame.design)
    if len(x) < 2:
        raise DataError(f"{who} needs at least two complete rows, and there is one.")
    if not switch("scale", scale):
        return Points(frame, x, Scaling(mean_and_sd(x, None)[0]) if center else Scaling())
    if (constant := np.ptp(x, axis=0) == 0).any():
        names = listing(np.array(feature_names(blueprint))[constant], quote=False)
        raise DataError(f"A constant column cannot be scaled to unit variance: {names}. Leave it out.")
    return Points(frame, x, Scaling.standard(x))


def numbered_by_appearance(labels: Vector) -> Vector:
    """From 1, so that the first row is in cluster 1."""
    return pd.factorize(labels)[0] + 1


@dataclass(frozen=True, eq=False, repr=False)
class Unsupervised(Printable):
    _recipe: ModelCall
    _points: Points

    def nobs(self) -> int:
        """The number of rows used."""
        return len(self._points.original)

    def _notes(self) -> list[str]:
        return self._points.frame.dropped.notes()

    def _scale_notes(self) -> list[str]:
        """Where one column outweighs all the others, which is seldom meant."""
        variances = self._points.scaled.var(axis=0)
        if len(variances) < 2 or not variances.max() > 0.9 * variances.sum():
            return []
        name, share = self._points.names[variances.argmax()], variances.max() / variances.sum()
        return [f"{name} has {share:.0%} of the variance, so it decides the result. scale=True weighs columns alike."]

    def _details(self) -> list[Block]:
        raise NotImplementedError

    def _blocks(self) -> list[Block]:
        notes = [*self._scale_notes(), *self._notes()]
        return [Heading("Call:"), self._recipe.call(), "", *self._details(), *map(Note, notes)]
