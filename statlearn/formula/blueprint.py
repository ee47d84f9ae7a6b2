"""All that is needed to turn any data into a model's design: terms, levels, contrasts and learned state."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Index, Mask, Rows, Vector
from statlearn.base.errors import FormulaError, TermError, count, listing, suggestion, warn
from statlearn.design import Coded, Coding, Design, Numeric, Part, Sparse
from statlearn.formula.evaluate import Evaluator, TransformState
from statlearn.formula.functions import find_function
from statlearn.formula.polynomials import learn_poly
from statlearn.formula.screening import Screen
from statlearn.formula.specials import (
    Arguments,
    SpecialColumns,
    Specials,
    apply_special,
    read_special_arguments,
    take_arguments,
)
from statlearn.formula.syntax import Call, Name, Node, deparse, walk
from statlearn.formula.terms import GROUPED, SpecialTerm, Terms
from statlearn.formula.variables import VariableKey, loose_terms, read_offsets, read_variables
from statlearn.tables.levels import as_factor, spelled_like
from statlearn.tables.sparse import filled
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, SparseColumns, Value, column_count, numbers, take

_BYTES_FOR_EACH_COVARIANCE = 48  # six matrices of doubles are alive at once


@dataclass(frozen=True, eq=False)
class Levels:
    """A factor variable's training levels, and its contrasts with their column suffixes."""

    levels: list[str]
    coding: Coding
    suffixes: list[str]


@dataclass(frozen=True, eq=False)
class NewRows:
    """New data as a design. `rows` are the table's rows that have one, or none for all."""

    design: Design
    offset: Vector | None
    rows: Index | None
    size: int
    specials: tuple[SpecialColumns, ...] = ()

    def part(self, rows: Rows) -> "NewRows":
        """Some of the design's rows, as if they were all."""
        design, specials = self.design.take(rows), tuple(special.take(rows) for special in self.specials)
        return NewRows(design, take(self.offset, rows), None, design.n, specials)

    def first(self) -> "NewRows":
        return self.part(slice(0, 1))

    def without(self, lost: Mask) -> "NewRows":
        """Some of the design's rows then have none."""
        if not lost.any():
            return self
        kept = np.flatnonzero(~lost)
        return replace(self.part(kept), rows=kept if self.rows is None else self.rows[kept], size=self.size)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One result per input row, NaN where a row has no design."""
        if self.rows is None:
            return values
        full = np.full((self.size, *values.shape[1:]), np.nan)
        full[self.rows] = values
        return full


@dataclass(frozen=True, eq=False)
class Blueprint:
    terms: Terms
    memory: TransformState
    factors: dict[str, Levels]
    suffixes: dict[str, list[str]]  # of the numeric variables that have several columns
    runs: dict[int, int]  # first and past-the-last term of each long run of plain numeric columns
    offsets: tuple[Node, ...]  # the formula's, and the offset argument
    weights: Node | None = None  # scoring evaluates them on new data, under the same memory
    specials: Specials = field(default_factory=dict)

    @cached_property
    def population(self) -> "Blueprint":
        """Without the special terms that marginal means and slopes leave out, such as (x | g) and strata(g)."""
        fixed = tuple(
            special
            for special in self.terms.specials
            if not (special.name == GROUPED or self.specials[special.name].is_nuisance)
        )
        return self if fixed == self.terms.specials else replace(self, terms=replace(self.terms, specials=fixed))

    @cached_property
    def dummies(self) -> set[tuple[int, str]]:
        return self.terms.dummy_coded(self.factors)

    @cached_property
    def term_variables(self) -> list[list[Node]]:
        """The variables of each term, and then of each special term."""
        return [
            *([self.terms.variables[label] for label in term] for term in self.terms.terms),
            *([node for node in term.arguments.values() if self.inputs(node)] for term in self.terms.specials),
        ]

    @cached_property
    def variables(self) -> dict[str, Node]:
        """Those of the terms and the special terms, by their text."""
        in_specials = self.term_variables[len(self.terms.terms) :] if self.terms.specials else []
        return self.terms.variables | {deparse(node): node for nodes in in_specials for node in nodes}

    @property
    def matrices(self) -> dict[str, str]:
        """The variables that are the user's own matrices: each one's label, and its name in the data."""
        nodes = {label: self.terms.variables[label] for label in self.suffixes}
        return {label: node.key for label, node in nodes.items() if isinstance(node, Name)}

    @property
    def expressions(self) -> dict[str, Node]:
        """All that is evaluated on new data, by its text."""
        return self.variables | {deparse(node): node for node in self.offsets}

    def _special_levels(self, term: SpecialTerm) -> Mapping[str, Sequence[str]]:
        levels = self.specials[term.name].levels
        return {} if levels is None else levels(self.memory.states[term.label])

    @cached_property
    def levels(self) -> dict[str, Sequence[str]]:
        """Of every variable that is a factor, in a term or in a special term."""
        found: dict[str, Sequence[str]] = {label: factor.levels for label, factor in self.factors.items()}
        for term in self.terms.specials:
            found |= {deparse(term.arguments[key]): levels for key, levels in self._special_levels(term).items()}
        return found

    def _suffixes(self, number: int, label: str) -> Sequence[str]:
        if label in self.factors:
            factor = self.factors[label]
            return factor.levels if (number, label) in self.dummies else factor.suffixes
        return self.suffixes.get(label, ("",))

    @cached_property
    def widths(self) -> list[int]:
        """The number of columns of each term."""
        widths = [1] * len(self.terms.terms)
        for number, term in loose_terms(self.terms, self.runs):
            for label in term:
                widths[number] *= len(self._suffixes(number, label))
        return widths

    @cached_property
    def names(self) -> list[str]:
        """R's names for the columns."""
        names = ["(Intercept)"] if self.terms.intercept else []
        for number, term in enumerate(self.terms.terms):
            if len(term) == 1 and term[0] not in self.factors and term[0] not in self.suffixes:
                names.append(term[0])
                continue
            parts = [[label + suffix for suffix in self._suffixes(number, label)] for label in reversed(term)]
            names += [":".join(reversed(mix)) for mix in itertools.product(*parts)]
        return names

    @cached_property
    def assign(self) -> Index:
        """Each column's term, counted from 1; the intercept's is 0."""
        return np.repeat(np.arange(len(self.widths) + 1), [int(self.terms.intercept), *self.widths])

    def _widest(self) -> str:
        widest = self.widths.index(max(self.widths))
        return f"{sum(self.widths):,} columns, {self.widths[widest]:,} of them for {self.terms.labels[widest]}"

    def _way_to_narrow(self) -> str:
        if self.terms.labels[self.widths.index(max(self.widths))] in self.matrices:
            return "Keep fewer of the matrix's columns. glmnet and cv_glmnet fit a sparse matrix without filling it in."
        return "Merge levels, or leave terms out. feols and feglm absorb a factor of any size, as in y ~ x | id."

    def check_width(self) -> None:
        if sum(self.widths) > limits.DESIGN_COLUMNS:
            raise FormulaError(
                f"The design would have {self._widest()}. The limit is {limits.DESIGN_COLUMNS:,}. "
                "Merge levels, or leave the term out."
            )

    def check_memory(self, needed: float, what: str = "The fit") -> None:
        if needed > limits.memory():
            raise TermError(
                f"{what} would need about {limits.memory_text(needed)}, and the limit here is "
                f"{limits.memory_text(limits.memory())}: it has {self._widest()}. {self._way_to_narrow()}"
            )

    def check_memory_of_inverse(self, per_column: int = 1, copies: float = 1) -> None:
        """For a fit with standard errors and `per_column` coefficients for each column.

        An iterative fit holds several `copies` of what least squares needs.
        """
        self.check_memory(copies * _BYTES_FOR_EACH_COVARIANCE * (per_column * len(self.assign)) ** 2)

    def terms_of(self, columns: Iterable[int]) -> list[str]:
        labels = ["(Intercept)", *self.terms.labels]
        return list(dict.fromkeys(labels[self.assign[j]] for j in columns))

    def references(self) -> dict[str, str]:
        """The level that each treatment-coded factor is compared with."""
        contrasted = {
            label
            for number, term in loose_terms(self.terms, self.runs)
            for label in term
            if (number, label) not in self.dummies
        }
        return {
            label: factor.levels[factor.coding.baseline]
            for label, factor in self.factors.items()
            if factor.coding.baseline is not None and label in contrasted
        }

    def inputs(self, node: Node) -> list[str]:
        """The columns that new data must have for an expression."""
        return Evaluator(Table.empty(), self.memory).inputs(node)

    def learned_calls(self, node: Node) -> list[tuple[Call, str]]:
        """The calls in an expression that learn from the rows, each with what relearning would change."""
        calls = [call for call in walk(node) if isinstance(call, Call)]
        return [(call, change) for call in calls if (change := self._change_on_relearning(call)) is not None]

    def _change_on_relearning(self, call: Call) -> str | None:
        function = find_function(call.function, self.memory.functions)
        if function is None:
            return None if self.memory.states[deparse(call)].is_row_wise else "more"
        if function.learn is None:
            return None
        is_raw_polynomial = function.learn is learn_poly and self.memory.states[deparse(call)]["bases"] is None
        return None if is_raw_polynomial else function.relearning

    def relearning(self) -> dict[str, set[str]]:
        """For each variable or offset that learns more than levels, what other training rows would change."""
        changes = {
            label: {what if call == node else "more" for call, what in self.learned_calls(node) if what != "levels"}
            for label, node in self.expressions.items()
            if type(node) is not Name
        }
        for label in changes:  # within another call, as in as.numeric(reorder(g, y)), the levels' order may count
            if any(
                isinstance(call, Call) and call.function == "reorder"
                for call in list(walk(self.expressions[label]))[1:]
            ):
                changes[label].add("more")
        changes |= {term.label: {"more"} for term in self.terms.specials}
        return {label: found for label, found in changes.items() if found}

    @cached_property
    def span_is_fixed(self) -> bool:
        """Whether any training rows give columns with the same span, so that relearning changes no prediction."""
        changes = self.relearning()
        response = self.terms.response
        if response is not None and any(what != "levels" for _, what in self.learned_calls(response)):
            return False
        if any(found - {"scale", "span"} or label not in self.terms.variables for label, found in changes.items()):
            return False
        # Relearning adds a constant to the columns, which only the term's margins can absorb.
        present = set(self.terms.terms) | ({()} if self.terms.intercept else set())
        touched = [term for term in self.terms.terms if not changes.keys().isdisjoint(term)] if changes else []
        return all(
            margin in present
            for term in touched
            for size in range(len(term))
            for margin in itertools.combinations(term, size)
        )

    def leading_columns(self, label: str, width: int) -> Index:
        """The design's columns that use no more than the first `width` columns of a variable."""
        kept = [np.ones(int(self.terms.intercept), bool)]
        for number, term in enumerate(self.terms.terms):
            sizes = [len(self._suffixes(number, part)) for part in term]
            places = np.unravel_index(np.arange(self.widths[number]), sizes, order="F")
            kept.append(places[term.index(label)] < width if label in term else np.ones(self.widths[number], bool))
        return np.flatnonzero(np.concatenate(kept))

    def design(self, values: Mapping[VariableKey, Value], n: int) -> Design:
        """From each variable's complete values; a run's matrix goes under its first term's number."""
        parts: dict[tuple[VariableKey, bool], Part] = {}
        for key, by_dummies in self._part_keys:
            value = values[key]
            if isinstance(value, Factor):
                coding = Coding(len(value.levels)) if by_dummies else self.factors[str(key)].coding
                parts[key, by_dummies] = Coded(value.codes, coding)
            elif isinstance(value, SparseColumns) and key not in self._in_products:
                parts[key, by_dummies] = Sparse(value.matrix)
            else:
                array = numbers(filled(str(key), value) if isinstance(value, SparseColumns) else value)
                parts[key, by_dummies] = Numeric(array if array.ndim == 2 else array[None])
        return Design.joined(n, [tuple([parts[key] for key in term]) for term in self._layout])

    @cached_property
    def _layout(self) -> list[list[tuple[VariableKey, bool]]]:
        """Each term's variables, with whether they are coded by dummies. A run is one term."""
        terms: dict[int, list[tuple[VariableKey, bool]]] = {start: [(start, False)] for start in self.runs}
        for number, term in loose_terms(self.terms, self.runs):
            terms[number] = [(label, (number, label) in self.dummies) for label in term]
        layout = [terms[number] for number in sorted(terms)]
        return [[], *layout] if self.terms.intercept else layout

    @cached_property
    def _in_products(self) -> set[VariableKey]:
        return {key for term in self._layout if len(term) > 1 for key, _ in term}

    @cached_property
    def _part_keys(self) -> set[tuple[VariableKey, bool]]:
        return {key for term in self._layout for key in term}

    def read(self, table: Table, unseen: str = "error", offsets: Sequence[Node] | None = None) -> NewRows:
        """New data's design. With `unseen="missing"`, a row with an unseen level has none."""
        screen = Screen(Evaluator(table, self.memory))
        values = read_variables(screen, self.terms, self.runs)
        offset = read_offsets(screen, self.offsets if offsets is None else offsets)
        arguments = read_special_arguments(screen, self.terms.specials)
        for reason, gap in screen.gaps.items():
            if reason not in table and unseen == "error":
                warn(
                    f"{reason} has no value in {count(int(gap.sum()), 'row')}, such as one beyond the breaks. "
                    "The prediction there is NaN."
                )
        for label, value in values.items():
            if isinstance(label, int):
                continue
            if label in self.factors:
                values[label] = self._known_levels(label, value, screen, unseen)
            elif isinstance(value, Factor):
                raise TermError(f"{label} holds labels, and it held numbers in training.")
            elif column_count(value) != (width := len(self._suffixes(0, label))):
                raise TermError(
                    f"{label} has {count(column_count(value), 'column')}, and it had {width:,} in training."
                )
        for place, term in enumerate(self.terms.specials):
            own = arguments[place] = dict(arguments[place])
            special = self.specials[term.name]
            for key in self._special_levels(term):
                if not special.takes_new_levels or key not in special.takes_new_levels(self.memory.states[term.label]):
                    label = deparse(term.arguments[key])
                    own[key] = self._known_levels(label, own[key], screen, unseen, special.advice_on_new_levels)
        if (rows := screen.usable_rows()) is not None:
            values = {label: take(value, rows) for label, value in values.items()}
            offset = take(offset, rows)
            arguments = take_arguments(arguments, rows)
        design = self.design(values, len(table) if rows is None else len(rows))
        return NewRows(design, offset, rows, len(table), self.special_columns(arguments))

    def special_columns(self, arguments: Sequence[Arguments]) -> tuple[SpecialColumns, ...]:
        """From each special term's complete columns."""
        return tuple(
            apply_special(self.specials[term.name], term.label, self.memory.states[term.label], columns)
            for term, columns in zip(self.terms.specials, arguments, strict=True)
        )

    def known(self, label: str, value: Value) -> Factor:
        """A factor's new values under its training levels. An unseen one is missing."""
        levels = self.levels[label]
        return spelled_like(as_factor(value), levels).recoded(levels)

    def _known_levels(self, label: str, value: Value, screen: Screen, unseen: str, advice: str = "") -> Factor:
        levels, factor = self.levels[label], as_factor(value)
        known = self.known(label, factor)
        if known.codes is factor.codes:
            return known
        strange = (known.codes < 0) & (factor.codes >= 0)
        if unseen == "error" and strange.any():
            found = take(factor, np.flatnonzero(strange)).used_levels()
            raise TermError(
                f"{label} has {'a level' if len(found) == 1 else 'levels'} not seen in training: {listing(found, 5)} "
                f"({count(int(strange.sum()), 'row')}).\nKnown levels: "
                f"{listing(levels, 12)}.{suggestion(found[0], levels)}\n"
                f'To get NaN for such rows, pass unseen="missing". {advice}'.strip()
            )
        screen.drop(label, strange)
        return known
