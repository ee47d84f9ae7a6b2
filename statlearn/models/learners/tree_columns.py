"""A formula's terms as the columns that a tree splits on. A factor is one column, however many levels it has."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from statlearn.base.arrays import Mask, Matrix
from statlearn.design import Coded, Design, Numeric
from statlearn.formula.blueprint import Levels
from statlearn.formula.model_frame import ModelFrame
from statlearn.models.learners.features import as_ranks, check_matrix_fits, even_handed, feature_names
from statlearn.tables.table import Table


@dataclass(frozen=True)
class TreeColumn:
    name: str
    term: int  # counted from 0
    levels: tuple[str, ...] = ()  # a factor's
    is_unordered: bool = False  # whether a split may take any set of the levels
    is_date: bool = False
    zone: tzinfo | None = None


def for_splitting(factor: Levels, is_first: bool = False) -> Levels:
    """How a factor enters interactions: an ordered one by its rank, and any other with a column for each level."""
    is_ordered = factor.coding.table is not None and factor.suffixes[0] == ".L"
    return as_ranks(factor) if is_ordered else even_handed(factor)


def _zone_of(table: Table, name: str) -> tzinfo | None:
    if name not in table.places:
        return None
    times = getattr(table.frame.iloc[:, table.places[name]], "dt", None)
    return getattr(times, "tz", None)


def tree_columns(frame: ModelFrame) -> list[TreeColumn]:
    """For a frame whose factors are coded by `for_splitting`."""
    blueprint = frame.blueprint
    names = feature_names(blueprint)
    edges = np.cumsum([0, *blueprint.widths])
    columns = []
    for number, (label, *others) in enumerate(blueprint.terms.terms):
        if not others and label in blueprint.factors:
            factor = blueprint.factors[label]
            columns.append(TreeColumn(label, number, tuple(factor.levels), is_unordered=factor.coding.width > 1))
        elif not others and blueprint.memory.column_kinds.get(label.strip("`")) == "dates":
            columns.append(TreeColumn(label, number, is_date=True, zone=_zone_of(frame.spec.table, label.strip("`"))))
        else:
            columns += [TreeColumn(name, number) for name in names[edges[number] : edges[number + 1]]]
    check_matrix_fits(frame, len(columns))
    return columns


def unordered(columns: list[TreeColumn]) -> Mask:
    return np.array([column.is_unordered for column in columns])


def tree_matrix(design: Design) -> Matrix:
    """The values of the tree's columns, row by row, with a factor as its levels' codes."""
    terms = []
    for term in design.terms[design.intercept :]:
        if len(term) == 1 and isinstance(term[0], Coded):
            term = (Numeric([term[0].codes]),)
        terms.append(term)
    return np.array(Design(design.n, tuple(terms)).dense(), order="C")
