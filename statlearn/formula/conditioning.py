"""Learning a basis again from the fitted rows, where the one from all rows would lose its digits on them.

As in R, poly(), scale() and the splines learn from every row, including those that subset, a missing value or a zero
weight then leaves out. If one of those holds a sentinel such as 9999, the columns can be all but collinear on the rest.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import collected_warnings
from statlearn.formula.evaluate import Evaluator, TransformState
from statlearn.formula.syntax import Call, Name, Node, deparse, walk
from statlearn.formula.transform_state import State
from statlearn.tables.values import Unusable, Value, numbers, take

# A direction of the columns that is shorter than this, beside the columns themselves, has under ten good digits.
_SHORTEST_DIRECTION = 1e-6


def basis_calls(variables: Iterable[Node], evaluator: Evaluator) -> list[Call]:
    """The calls that learn a basis, the inner ones first, apart from those that the table has fixed."""
    fixed = evaluator.table.fixed_states()
    calls = (
        one
        for node in variables
        if type(node) is not Name
        for one in reversed(list(walk(node)))
        if isinstance(one, Call)
    )
    return [
        call
        for call in dict.fromkeys(calls)
        if (function := evaluator.function(call)) is not None
        and function.is_basis
        and deparse(call) not in fixed
        and evaluator.varies(call)
    ]


def replace_state(call: Call, state: object, variables: Iterable[Node], memory: TransformState) -> None:
    """Also forget what the calls around it learned from its old values."""
    for node in variables:
        for outer in walk(node):
            if isinstance(outer, Call) and call in walk(outer):
                memory.states.pop(deparse(outer), None)
    memory.states[deparse(call)] = state


def cross_products(basis: Value) -> Matrix:
    """Of a constant and the basis's columns."""
    columns = np.atleast_2d(numbers(basis))
    sums = columns.sum(axis=1)
    with np.errstate(over="ignore"):
        return np.block([[np.array([[columns.shape[1]]]), sums[None]], [sums[:, None], columns @ columns.T]])


def _directions(products: Matrix) -> int:
    """How many independent directions the columns have to good precision."""
    lengths = np.sqrt(np.diag(products))
    if not np.isfinite(lengths).all():
        return 0
    lengths = np.where(lengths > 0, lengths, 1)
    return int((np.linalg.eigvalsh(products / np.outer(lengths, lengths)) > _SHORTEST_DIRECTION**2).sum())


def _knots_are_covered(state: State, relearned: State) -> bool:
    """A spline with inner knots beyond the fitted rows lacks directions for that reason, and is R's model as it is."""
    if "knots" not in state:
        return True
    knots = state["knots"]
    inner = knots[(knots > knots[0]) & (knots < knots[-1])]
    return bool(((inner > relearned["knots"][0]) & (inner < relearned["knots"][-1])).all())


def better_state(
    state: State, products: Matrix, relearn: Callable[[], Any], products_under: Callable[[State], Matrix]
) -> State | None:
    """The state that the fitted rows alone give, if it has directions on them that this one has lost; or none.

    `products` are the `cross_products` on the fitted rows, and `products_under` gives them for another state.
    """
    directions = _directions(products)
    if directions == len(products):
        return None
    try:
        with collected_warnings():
            relearned = relearn()
    except Unusable:  # the fitted rows have too few distinct values for any basis
        return None
    is_better = _knots_are_covered(state, relearned) and _directions(products_under(relearned)) > directions
    return relearned if is_better else None


def _better_state_in_memory(call: Call, basis: Value, rows: Index, evaluator: Evaluator) -> State | None:
    function = evaluator.function(call)
    assert function is not None
    data, named = function.match(call.arguments)

    def on_fitted_rows(node: Node) -> Value:
        value = evaluator.value(node)
        return take(value, rows) if evaluator.varies(node) else value

    def relearn() -> State:
        assert function.learn is not None
        settings = {name: evaluator.value(node) for name, node in named.items()}
        return function.learn(*map(on_fitted_rows, data), **settings)

    def products_under(state: State) -> Matrix:
        assert function.apply is not None
        return cross_products(function.apply(state, *map(on_fitted_rows, filter(evaluator.varies, data))))

    return better_state(evaluator.memory.states[deparse(call)], cross_products(basis), relearn, products_under)


def relearn_in_memory(
    variables: Collection[Node], rows: Index, evaluator: Evaluator, evaluated: Mapping[Any, Value]
) -> bool:
    """Say whether any basis was learned again from these rows. If so, the variables must be evaluated again.

    `evaluated` has the values in these rows of any variables that are at hand, by their text.
    """
    changed = False
    for call in basis_calls(variables, evaluator):
        with np.errstate(all="ignore"), collected_warnings():
            at_hand = None if changed else evaluated.get(deparse(call))
            basis = take(evaluator.value(call), rows) if at_hand is None else at_hand
            state = _better_state_in_memory(call, basis, rows, evaluator)
        if state is not None:
            replace_state(call, state, variables, evaluator.memory)
            changed = True
    return changed
