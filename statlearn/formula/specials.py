"""Terms that only some fitters understand: calls such as s(x) and strata(g), (x | g), and what follows a top-level |.

A fitter passes `bind` a table of them, keyed by the call's name, by `GROUPED` or by `LATER_PART`. Such a term has no
columns in the design. The model frame holds its columns beside the design, and so does new data read by the Blueprint.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace

from statlearn.base.arrays import Rows
from statlearn.base.errors import TermError
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.screening import Screen
from statlearn.formula.terms import SpecialTerm
from statlearn.formula.transform_state import State
from statlearn.tables.values import Unusable, Value, take

# A term's variables go by their text, and its named arguments by their names: s(log(x), k = 5) has "log(x)" and "k".
Arguments = Mapping[str, Value]


@dataclass(frozen=True)
class Special:
    """How a fitter reads one kind of term. `learn` and `apply` may raise `Unusable`.

    `learn` gets the arguments that are columns, in the complete training rows, and then the constant ones. `apply` gets
    the columns of any rows, less those with other `levels`. `is_state` checks a state that was read from a file.
    """

    role: str  # what the columns are to the fitter, such as "smooth", "random" or "strata"
    learn: Callable[[SpecialTerm, Arguments, Arguments], State]
    apply: Callable[[State, Arguments], Value]
    is_state: Callable[[object], bool]
    levels: Callable[[State], Mapping[str, Sequence[str]]] | None = None  # of the arguments that are factors
    advice_on_new_levels: str = ""
    takes_new_levels: Callable[[State], Container[str]] | None = None  # the arguments that `apply` gets as they are
    is_nuisance: bool = False  # whether marginal means and slopes leave it out


Specials = Mapping[str, Special]


@dataclass(frozen=True, eq=False)
class SpecialColumns:
    """What a special term comes to in some rows: a matrix of columns, or a factor."""

    label: str
    role: str
    values: Value

    def take(self, rows: Rows) -> "SpecialColumns":
        return replace(self, values=take(self.values, rows))


def read_special_arguments(screen: Screen, terms: Sequence[SpecialTerm]) -> list[Arguments]:
    """Each term's arguments that are columns. A row that lacks one is incomplete."""
    varies = screen.evaluator.varies
    return [{key: screen.read(key, node) for key, node in term.arguments.items() if varies(node)} for term in terms]


def take_arguments(arguments: Sequence[Arguments], rows: Rows) -> list[Arguments]:
    return [{key: take(value, rows) for key, value in columns.items()} for columns in arguments]


def learn_specials(
    specials: Specials, terms: Sequence[SpecialTerm], arguments: Sequence[Arguments], evaluator: Evaluator
) -> None:
    """Add to the evaluator's memory the state of each term that a resample has not settled."""
    for term, columns in zip(terms, arguments, strict=True):
        constants = {key: evaluator.value(node) for key, node in term.arguments.items() if key not in columns}
        if term.label not in evaluator.memory.states:
            try:
                evaluator.memory.states[term.label] = specials[term.name].learn(term, columns, constants)
            except Unusable as problem:
                raise TermError(f"{term.label} cannot be evaluated: {problem}") from None


def apply_special(special: Special, label: str, state: State, columns: Arguments) -> SpecialColumns:
    try:
        values = special.apply(state, columns)
    except Unusable as problem:
        raise TermError(f"{label} cannot be evaluated: {problem}") from None
    return SpecialColumns(label, special.role, values)
