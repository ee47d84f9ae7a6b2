"""Error(): the term that names a design's blocks, plots or subjects."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import FormulaError, TermError
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.specials import Arguments, Special, Specials
from statlearn.formula.syntax import Call, Formula, Name, deparse
from statlearn.formula.terms import SpecialTerm, Terms, expand
from statlearn.formula.transform_state import State
from statlearn.tables.levels import ranks
from statlearn.tables.values import Columns, Factor, Logical, raw

Term = tuple[str, ...]  # its variables' labels; the intercept has none


def _terms_within(term: SpecialTerm) -> Terms:
    assert isinstance(term.node, Call)
    arguments = term.node.arguments
    if len(arguments) == 1 and arguments[0][0] is None:
        terms = expand(Formula(None, arguments[0][1]))
        if terms.terms and terms.intercept and not terms.offsets:
            return terms
    raise FormulaError(f"{term.label} must hold just the design's units, as in Error(subject) or Error(block/plot).")


def _learn(term: SpecialTerm, columns: Arguments, constants: Arguments) -> State:
    variables = _terms_within(term).variables
    if "Within" in variables:
        raise TermError(f"In {term.label}, Within is also the name of the last stratum. Write factor(Within).")
    if constants:
        raise TermError(f"{term.label} needs columns, and {next(iter(constants))} is the same for every row.")
    factors = [label for label, value in columns.items() if isinstance(value, Factor | Logical)]
    for label, value in columns.items():
        if label not in factors and isinstance(variables.get(label), Name) and not (raw(value) % 1).any():
            raise TermError(
                f"In {term.label}, {label} holds whole numbers, which would count as one slope and not as "
                f"{len(np.unique(raw(value))):,} groups. For groups, write factor({label}). "
                f"For the slope, which is what R fits, write as.numeric({label})."
            )
    return {"factors": factors}


def _apply(state: State, columns: Arguments) -> Columns:
    """All the variables side by side, each column under its variable's label. A factor is its level numbers."""
    parts = {
        label: np.atleast_2d(ranks(value) if label in state["factors"] else raw(value))
        for label, value in columns.items()
    }
    return Columns(np.vstack(list(parts.values()), dtype=float), [label for label in parts for _ in parts[label]])


def _is_state(state: object) -> bool:
    return isinstance(state, dict) and isinstance(state.get("factors"), list)


ERROR: Specials = {"Error": Special("error", _learn, _apply, _is_state)}


def occupied_cells(codes: list[Index], rows: int) -> Index:
    """Each row's number, from 0, among the combinations of levels that occur."""
    cells = np.zeros(rows, np.intp)
    for own in codes:
        cells = np.unique(cells * (own.max() + 1) + own, return_inverse=True)[1]
    return cells


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """The terms within Error(), and their variables in the training rows."""

    terms: Terms
    factors: dict[str, Index]
    numbers: dict[str, list[Vector]]
    rows: int

    @staticmethod
    def of(frame: ModelFrame) -> "ErrorModel":
        blueprint = frame.blueprint
        if len(blueprint.terms.specials) != 1:
            raise FormulaError("A formula takes one Error() term. Join several within it, as in Error(a + b).")
        special, held = blueprint.terms.specials[0], frame.specials[0].values
        assert isinstance(held, Columns)
        factors: dict[str, Index] = {}
        numbers: dict[str, list[Vector]] = {}
        for label, column in zip(held.names or (), held.values, strict=True):
            if label in blueprint.memory.states[special.label]["factors"]:
                factors[label] = column.astype(np.intp)
            else:
                numbers.setdefault(label, []).append(column)
        terms = replace(_terms_within(special), intercept=blueprint.terms.intercept)
        return ErrorModel(terms, factors, numbers, frame.design.n)

    @property
    def sequence(self) -> list[Term]:
        """The terms in the order in which they are swept out."""
        return [(), *self.terms.terms] if self.terms.intercept else list(self.terms.terms)

    @cached_property
    def cells(self) -> dict[Term, Index]:
        """For each term, the rows' combinations of its factors."""
        return {
            term: occupied_cells([self.factors[label] for label in term if label in self.factors], self.rows)
            for term in self.sequence
        }

    def _numeric(self, term: Term) -> list[str]:
        return [label for label in term if label in self.numbers]

    def spans(self, term: Term, other: Term) -> bool:
        """Whether one term's cells can give all that another's can."""
        return set(other) <= set(term) and self._numeric(term) == self._numeric(other)

    def multipliers(self, term: Term) -> list[Vector]:
        """What the indicators of a term's cells are multiplied by: ones, or each product of its numeric columns."""
        numeric = self._numeric(term)
        columns = itertools.product(*(self.numbers[label] for label in numeric))
        products = [math.prod(parts, start=np.ones(self.rows)) for parts in columns]
        margin = tuple(label for label in term if label not in numeric)
        if numeric and any(self.spans(other, margin) for other in self.sequence[: self.sequence.index(term)]):
            return [product - product.mean() for product in products]  # the same span, with more digits left
        return products

    @property
    def width(self) -> int:
        """The number of columns that its design matrix would have."""
        dummies = self.terms.dummy_coded(self.factors)

        def columns(number: int, label: str) -> int:
            if label in self.numbers:
                return len(self.numbers[label])
            levels = int(self.factors[label].max()) + 1
            return levels if (number, label) in dummies else levels - 1

        widths = [math.prod(columns(number, label) for label in term) for number, term in enumerate(self.terms.terms)]
        return sum(widths) + self.terms.intercept

    @property
    def has_equal_cells(self) -> bool:
        return not any(np.ptp(np.bincount(cells)) for cells in self.cells.values())

    def mixed_formula(self, fixed: Terms) -> str:
        """The formula of the mixed model with the same sources of error."""
        pieces = [replace(fixed, specials=()).text()]
        for term in self.terms.terms:
            groups = ":".join(deparse(self.terms.variables[label]) for label in term if label in self.factors)
            slope = ":".join(self._numeric(term))
            if not groups:
                pieces.append(slope)
            elif self.cells[term].max() + 1 < self.rows:  # a cell for each row is the residual itself
                pieces.append(f"(0 + {slope} | {groups})" if slope else f"(1 | {groups})")
        return " + ".join(pieces)
