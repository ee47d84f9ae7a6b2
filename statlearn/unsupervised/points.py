"""A one-sided formula's rows as points in space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import switch
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.docstrings import parameter_table
from statlearn.base.errors import DataError, FormulaError, listing
from statlearn.base.types import DataLike
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.syntax import deparse
from statlearn.models.learners.features import Scaling, feature_matrix, feature_names, training_matrix
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Heading, Note
from statlearn.output.savable import Savable
from statlearn.tables.table import as_table

# Distances and variances square a column's range, which must then neither overflow nor round to zero.
_LEAST_RANGE = 1e-140
_MOST_RANGE = 1e140
_DOMINANT_SHARE = 0.9  # of the variance

POINT_PARAMETERS = parameter_table("""
formula : str
    A one-sided formula of numeric columns, such as ``"~ log(x) + z"`` or ``"~ . - id"``.
scale : bool
    Whether to divide each column by its standard deviation, so that all count alike.
""")


@dataclass(frozen=True, eq=False)
class Points:
    """The rows that were used, in their own units, and how they were scaled."""

    frame: ModelFrame
    original: Matrix
    scaling: Scaling

    @cached_property
    def scaled(self) -> Matrix:
        return self.scaling.apply(self.original)

    @property
    def names(self) -> list[str]:
        return feature_names(self.frame.blueprint)

    def by_row(
        self, newdata: DataLike | None, compute: Callable[[Matrix], Matrix], columns: Sequence[str] | None = None
    ) -> pd.Series | pd.DataFrame:
        """`compute` of the scaled points, for each row of the data on its index; NaN where a row is incomplete."""
        if newdata is None:
            return self.frame.by_row(compute(self.scaled), columns)
        table = as_table(newdata)
        new = self.frame.blueprint.read(table)
        values = new.spread(compute(self.scaling.apply(feature_matrix(new.design))))
        return pd.Series(values, table.index) if values.ndim == 1 else pd.DataFrame(values, table.index, columns)

    def profile(self, clusters: Index) -> pd.DataFrame:
        """Each cluster's means in the original units, and those of all rows, beside the sizes."""
        table = pd.DataFrame(self.original, columns=self.names, copy=True)
        means = pd.concat([table.groupby(clusters).mean(), table.mean().to_frame("all").T])
        means.insert(0, "size", [*np.bincount(clusters)[1:], len(table)], allow_duplicates=True)
        return means.rename_axis("cluster")


def _check_ranges(ranges: Vector, names: Sequence[str], scale: bool) -> None:
    if scale and not ranges.all():
        constant = listing(np.array(names)[ranges == 0], quote=False)
        raise DataError(f"A constant column cannot be scaled to unit variance: {constant}. Leave it out.")
    # Unscaled, a tiny column beside a larger one merely counts for nothing.
    checked = [int(ranges.argmax()), int(ranges.argmin())] if scale else [int(ranges.argmax())]
    for j in checked:
        if ranges[j] and not _LEAST_RANGE < ranges[j] < _MOST_RANGE:
            raise DataError(
                f"{names[j]} has a range of {ranges[j]:.3g}, whose square cannot be computed. "
                "Change its unit, or mend its extreme values."
            )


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
    x = training_matrix(frame)
    if len(x) < 2:
        raise DataError(f"{who} needs at least two complete rows, and there is one.")
    ranges = np.ptp(x, axis=0)
    _check_ranges(ranges, feature_names(blueprint), switch("scale", scale))
    if scale:
        return Points(frame, x, Scaling.standard(x))
    if center:
        return Points(frame, x, Scaling(np.where(ranges > 0, x.mean(axis=0), x[0])))  # a constant becomes exactly 0
    return Points(frame, x, Scaling())


def printed_call(function: Callable[..., object], spec: ModelSpec, data: DataLike | None, **arguments: Any) -> str:
    return ModelCall.of(function, spec, data, **arguments).text()


def numbered_by_appearance(labels: Index) -> Index:
    """From 1, so that the first row is in cluster 1."""
    return pd.factorize(labels)[0] + 1


@dataclass(frozen=True, eq=False, repr=False)
class Unsupervised(Savable):
    """What the results of kmeans, hclust, prcomp and dependency_graph share."""

    _call: str
    _points: Points

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not name.startswith("_")]

    def nobs(self) -> int:
        """The number of rows used.

        R: ``nobs``.

        Returns
        -------
        int

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.prcomp("~ .", sl.dataset("usarrests")).nobs()
        50
        """
        return len(self._points.original)

    def _notes(self) -> list[str]:
        return self._points.frame.dropped.notes()

    def _scale_notes(self) -> list[str]:
        """Where one column outweighs all the others, which is seldom meant."""
        variances = self._points.scaled.var(axis=0)
        if len(variances) < 2 or not variances.max() > _DOMINANT_SHARE * variances.sum():
            return []
        name = self._points.names[variances.argmax()]
        share = variances.max() / variances.sum()
        return [f"{name} has {share:.0%} of the variance, so it decides the result. scale=True weighs columns alike."]

    def _details(self) -> list[Block]:
        raise NotImplementedError

    def _blocks(self) -> list[Block]:
        notes = [*self._scale_notes(), *self._notes()]
        return [Heading("Call:"), self._call, "", *self._details(), *map(Note, notes)]
