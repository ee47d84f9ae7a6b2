"""Tables of effects and of means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from statlearn.base.errors import listing, one_of
from statlearn.models.experiments.cells import Cells
from statlearn.models.experiments.stratum import Stratum
from statlearn.output.document import Block, Grid, Heading, NamedValues, note_blocks
from statlearn.output.numbers import format_number, format_together, zap_small
from statlearn.output.savable import Savable

TableType = Literal["effects", "means"]

_DIGITS = 4


def _table_block(table: pd.Series | pd.DataFrame) -> Block:
    values = table.to_numpy(float)
    texts = format_together(zap_small(values.ravel("F").tolist(), _DIGITS + 1), _DIGITS)
    labels = [":".join(np.ravel(label)) for label in table.index]
    if table.ndim == 1:
        return NamedValues(labels, texts)
    return Grid(list(table.columns), np.reshape(texts, values.shape[::-1]).tolist(), labels)


@dataclass(frozen=True, eq=False, repr=False)
class ModelTables(Savable):
    """The effects or means of each term that is made of factors. R: ``model.tables``.

    Attributes
    ----------
    type : {"effects", "means"}
        What the tables hold.
    grand_mean : float
        The mean of all the rows.
    tables : dict of Series or DataFrame
        By term. An interaction has its second factor across, and the others down. An empty cell is NaN.
    n : dict of Series or DataFrame
        The number of rows in each cell, laid out in the same way.
    se : Series or None
        If asked for, each term's standard error of an effect, or of a difference between two means.
    notes : list of str
        What a reader must know to use the numbers.
    """

    type: TableType
    grand_mean: float
    tables: Mapping[str, pd.Series | pd.DataFrame]
    n: Mapping[str, pd.Series | pd.DataFrame]
    se: pd.Series | None
    notes: Sequence[str]

    def _saved_table(self) -> pd.DataFrame:
        rows = []
        for term, table in self.tables.items():
            cells = table.stack(future_stack=True) if isinstance(table, pd.DataFrame) else table
            for levels, value in zip(cells.index.to_frame().to_numpy(), cells, strict=True):
                rows.append((term, ":".join(map(str, levels)), value))
        return pd.DataFrame(rows, columns=["term", "levels", "estimate"])

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [Heading(f"Tables of {self.type}")]
        if self.type == "means":
            blocks.append(f"Grand mean: {format_number(self.grand_mean)}")
        for term, table in self.tables.items():
            blocks += ["", Heading(term), _table_block(table)]
            if np.ptp(self.n[term].to_numpy()):
                blocks += ["Replications:", _table_block(self.n[term])]
        if self.se is not None and len(errors := self.se.dropna()):
            title = "of effects" if self.type == "effects" else "for differences of means"
            texts = format_together(errors.tolist(), _DIGITS)
            columns = [
                [text, str(self.n[term].to_numpy().max())] for term, text in zip(errors.index, texts, strict=True)
            ]
            blocks += ["", Heading(f"Standard errors {title}"), Grid(list(errors.index), columns, ["", "replic."])]
        return [*blocks, *note_blocks(self.notes)]


def _standard_error(cells: Cells, term: str, type: TableType, strata: Mapping[str, Stratum]) -> float:
    """NaN where no one number serves for the whole table."""
    counts = cells.counts(term)
    counts = counts[counts > 0]
    involved = {strata[other] for other in ([term] if type == "effects" else cells.margins(term))}
    if np.ptp(counts) or len(involved) > 1 or not cells.is_orthogonal(term):
        return np.nan
    variance = strata[term].mean_square / counts[0]
    return float(np.sqrt(variance if type == "effects" else 2 * variance))


def tables_of(cells: Cells, type: TableType, se: bool, strata: Mapping[str, Stratum]) -> ModelTables:
    """`strata` has, for each term, the stratum in which it is estimated."""
    one_of("type", type, get_args(TableType))
    if not cells.frame.blueprint.terms.intercept:
        raise ValueError("model_tables measures effects from the grand mean, so the formula needs its intercept.")
    values = cells.effects if type == "effects" else cells.means
    notes = cells.imbalance_notes(list(cells.terms))
    errors = None
    if se:
        errors = pd.Series({term: _standard_error(cells, term, type, strata) for term in cells.terms})
        if lacking := list(errors.index[errors.isna()]):
            notes.append(
                f"There is no one standard error for {listing(lacking, quote=False)}: that needs a balanced design, "
                "and comparisons that lie in one stratum which has residual degrees of freedom."
            )
    tables = {term: cells.shaped(term, values(term)) for term in cells.terms}
    counts = {term: cells.shaped(term, cells.counts(term)) for term in cells.terms}
    return ModelTables(type, cells.grand_mean(), tables, counts, errors, notes)
