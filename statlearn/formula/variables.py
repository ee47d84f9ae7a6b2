"""Reading a formula's variables from a table, for a fit or for a prediction."""

from collections.abc import Mapping, Sequence

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.base.errors import TermError
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import Name, Node, deparse
from statlearn.formula.terms import Terms
from statlearn.tables.values import Unusable, Value, vector

VariableKey = str | int  # a variable's label, or the number of the first term in a run


def loose_terms(terms: Terms, runs: Mapping[int, int]) -> list[tuple[int, tuple[str, ...]]]:
    """The numbered terms outside the runs."""
    edges = [0, *(edge for run in runs.items() for edge in run), len(terms.terms)]
    return [
        (number, terms.terms[number])
        for start, stop in zip(edges[::2], edges[1::2], strict=True)
        for number in range(start, stop)
    ]


def read_variables(screen: Screen, terms: Terms, runs: Mapping[int, int]) -> dict[VariableKey, Value]:
    labels = dict.fromkeys(label for _, term in loose_terms(terms, runs) for label in term)
    values: dict[VariableKey, Value] = {label: screen.read_term(label, terms.variables[label]) for label in labels}
    for start, stop in runs.items():
        nodes = [terms.variables[term[0]] for term in terms.terms[start:stop]]
        values[start] = screen.read_run([node.id for node in nodes if isinstance(node, Name)])
    return values


def read_numbers(screen: Screen, label: str, node: Node) -> Vector:
    try:
        return vector(screen.read(label, node))
    except Unusable as problem:
        raise TermError(f"{label} cannot be used: {problem}") from None


def read_offsets(screen: Screen, offsets: Sequence[Node]) -> Vector | None:
    columns = [read_numbers(screen, deparse(node), node) for node in offsets]
    if not columns:
        return None
    with np.errstate(invalid="ignore"):
        return sum(columns[1:], columns[0])
