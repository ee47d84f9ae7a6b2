"""Which rows are complete. A missing value drops its row; a value that a transform cannot take is an error."""

from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Index, Mask
from statlearn.base.errors import TermError, count, listing
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.syntax import Name, Node
from statlearn.output.numbers import format_number
from statlearn.tables.values import (
    Columns,
    Factor,
    SparseColumns,
    Value,
    missing,
    numbers,
    raw,
    take,
    unusable_rows,
    vector,
)


@dataclass(frozen=True)
class _Fault:
    label: str
    inputs: list[str]
    rows: Mask


class Screen:
    """Evaluates variables, and keeps account of the rows that each cannot serve."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.table = evaluator.table
        self.gaps: dict[str, Mask] = {}  # by the column that is missing, or else by the variable
        self.faults: list[_Fault] = []

    def read(self, label: str, node: Node) -> Value:
        return self._screened(label, node, *self.evaluator.variable(node))

    def read_term(self, label: str, node: Node) -> Value:
        """The same for a variable of the design, which may stay sparse."""
        sparse = self.evaluator.sparse_variable(node)
        return self.read(label, node) if sparse is None else self._screened(label, node, sparse, None)

    def _screened(self, label: str, node: Node, value: Value, undefined: Mask | None) -> Value:
        is_clean = type(node) is Name and self.table.known_finite(node.key)
        unusable = None if is_clean else unusable_rows(value)
        if unusable is not None:
            inputs, unexplained = self.evaluator.inputs(node), unusable.copy()
            for name in inputs:
                absent = missing(self.table.stored(name))
                self.drop(name, absent & unusable)
                unexplained &= ~absent
            faulty = unexplained & (~missing(value) if undefined is None else undefined | ~missing(value))
            if faulty.any():
                self.faults.append(_Fault(label, inputs, faulty))
            self.drop(label, unexplained & ~faulty)
        return value

    def read_run(self, names: list[str]) -> Columns | SparseColumns:
        """Plain numeric columns as one matrix."""
        value = self.table.numeric_columns(names)
        if value is None:
            return Columns(np.array([vector(self.read(name, Name(name))) for name in names]))
        if not self.table.known_finite(*names) and unusable_rows(value) is not None:
            if isinstance(value, Columns):
                faulty = np.flatnonzero(~np.isfinite(value.values).all(axis=1))
            else:
                faulty = np.unique(value.matrix.indices[~np.isfinite(value.matrix.data)])
            for j in faulty:
                self.read(names[j], Name(names[j]))
        return value

    def drop(self, reason: str, rows: Mask) -> None:
        if rows.any():
            self.gaps[reason] = self.gaps[reason] | rows if reason in self.gaps else rows

    def incomplete(self) -> Mask | None:
        return np.logical_or.reduce(list(self.gaps.values())) if self.gaps else None

    def usable_rows(self) -> Index | None:
        """The complete rows, or none for all. A fault in one of them is an error."""
        complete = None if (incomplete := self.incomplete()) is None else ~incomplete
        self.refuse_faults(complete)
        return None if complete is None else np.flatnonzero(complete)

    def refuse_faults(self, in_use: Mask | None) -> None:
        for fault in self.faults:
            rows = np.flatnonzero(fault.rows if in_use is None else fault.rows & in_use)
            if len(rows):
                shown = [f"{name} = {self._shown(name, rows[0])}" for name in fault.inputs]
                raise TermError(
                    f"{fault.label} is not a finite number in {count(len(rows), 'row')}, first in row "
                    f"{self.table.row_label(rows[0])!r} ({listing(shown, 4, quote=False)}). "
                    "Mend the values or the transform, or leave those rows out."
                )

    def _shown(self, name: str, row: int) -> str:
        value = take(self.table.stored(name), np.array([row]))
        if isinstance(value, SparseColumns):
            value = value.matrix.data[~np.isfinite(value.matrix.data)]
        if isinstance(value, Factor):
            return repr(value.labels()[0])
        return ", ".join(format_number(number) for number in numbers(raw(value)).ravel()[:4])
