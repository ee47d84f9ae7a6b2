"""What a formula learns from its rows, learned over all partitions.

Each function keeps its own way of learning, but is given a few pooled numbers in place of the column. For example,
cut(x, 3) needs only the least and greatest x, and ns(x, 4) only some quantiles.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import TermError, collected_warnings, count
from statlearn.formula.conditioning import basis_calls, better_state, cross_products, replace_state
from statlearn.formula.dates import as_date
from statlearn.formula.evaluate import Evaluator, TransformState
from statlearn.formula.functions import FUNCTIONS, Function, find_function
from statlearn.formula.model_frame import Variables
from statlearn.formula.polynomials import learn_orthogonal, orthogonal
from statlearn.formula.splines import apply_cc, apply_cr, centred_state, column_sums
from statlearn.formula.syntax import Call, Node, children, deparse
from statlearn.formula.transform_state import State
from statlearn.partitioned.partitions import Partitions
from statlearn.partitioned.pooled_levels import pooled_distinct
from statlearn.partitioned.row_wise import check_no_positions, check_own_function
from statlearn.partitioned.statistics import Moments, quantiles
from statlearn.tables.table import Table
from statlearn.tables.values import (
    Columns,
    Dates,
    Factor,
    Logical,
    Unusable,
    Value,
    flag,
    numbers,
    vector,
    whole_number,
)

_MOST_DISTINCT_VALUES = 100_000


@dataclass(frozen=True, eq=False)
class _Column:
    """The finite values of one numeric argument."""

    vectors: Partitions

    @cached_property
    def moments(self) -> Moments:
        if (found := self.vectors.pooled(Moments.of)) is None:
            raise Unusable("there are no values to summarise.")
        return found

    @property
    def ends(self) -> Vector:
        return np.array([self.moments.low, self.moments.high])

    def quantiles(self, *shares: float) -> Vector:
        return quantiles(self.vectors, self.moments, np.array(shares))

    def with_variance(self, lost: int) -> Vector:
        """Two values with this column's variance, when `lost` degrees of freedom are taken from both."""
        moments = self.moments
        return np.array([-1, 1]) * np.sqrt(moments.squares / (moments.size - lost) * (2 - lost) / 2)


# The function's own learn. It takes a few numbers in place of each column, and any changes to its settings.
_Learn = Callable[..., Any]
_Settings = Mapping[str, Value | None]  # a call's named arguments


def _from(stand_in: Callable[[_Column], Vector | float]) -> _Learn:
    return lambda learn, _, *columns: learn(*(np.atleast_1d(stand_in(column)) for column in columns))


def _quantile(learn: _Learn, _: _Settings, x: _Column) -> Vector:
    shares = learn(np.array([0.0, 1.0]))
    return x.quantiles(*np.ravel(shares)).reshape(np.shape(shares))


def _scale(learn: _Learn, settings: _Settings, x: _Column) -> State:
    moments = x.moments
    scale = settings.get("scale", True)
    centre = learn(np.array([moments.mean]), scale=False)["centre"]
    if isinstance(scale, bool | Logical) and flag(scale, "scale"):
        scale = np.sqrt((moments.squares + moments.size * (moments.mean - centre) ** 2) / max(moments.size - 1, 1))
    return learn(x.ends, center=centre, scale=scale)


def _spline(learn: _Learn, settings: _Settings, x: _Column) -> State:
    if (boundary := settings.get("Boundary_knots")) is not None and len(ends := np.sort(vector(boundary))) == 2:
        x = _Column(x.vectors.then(lambda values: values[(values >= ends[0]) & (values <= ends[1])]))
    with collected_warnings():
        trial = learn(x.ends)
    inner = 0 if settings.get("knots") is not None else len(trial["knots"]) - 2 * (trial["degree"] + 1)
    # Three of each, so that no rounding in a quantile's place can move it.
    return learn(np.repeat(x.quantiles(*np.linspace(0, 1, inner + 2)), 3))


def _standardize(learn: _Learn, settings: _Settings, x: _Column) -> State:
    lost = whole_number(settings.get("ddof", 0), "ddof", 0, 1)
    centre = learn(np.array([x.moments.mean]), rescale=False)["centre"]
    learn(x.ends)  # which refuses a constant column
    return {**learn(x.with_variance(lost)), "centre": centre}


def _distinct_values(x: _Column) -> Vector:
    def few(values: Vector) -> Vector:
        if len(values) > _MOST_DISTINCT_VALUES:
            raise Unusable(
                f"on a Dask DataFrame, df places knots among at most {_MOST_DISTINCT_VALUES:,} distinct values. "
                "Give them instead, as in knots = quantile(x, c(0.25, 0.5, 0.75))."
            )
        return values

    return x.vectors.pooled(lambda values: few(np.unique(values)), lambda one, other: few(np.union1d(one, other)))


def _regression_spline(apply: Callable[..., Columns], learn: _Learn, settings: _Settings, x: _Column) -> State:
    """cr() or cc(), whose knots are quantiles of the distinct values."""
    values = x.ends
    if settings.get("knots") is None:
        values = _distinct_values(x)
    state = learn(values)
    if settings.get("constraints") is None:
        return state
    # That state is centred on the distinct values. The same knots must be centred on all the rows.
    outer = state["degree"] + 1
    free = learn(values, df=None, constraints=None, knots=state["knots"][outer:-outer])
    return centred_state(free, x.vectors.pooled(lambda part: column_sums(apply(free, part))))


def _orthogonal(x: _Column, degree: int) -> State:
    def far_apart(values: Vector) -> Vector:
        values = np.unique(values)
        return values if len(values) <= degree + 1 else learn_orthogonal(values, degree + 1)["nodes"]

    def products(values: Vector) -> Matrix:
        basis = np.vstack([np.ones(len(values)), orthogonal(state, values)])
        return basis @ basis.T

    state = learn_orthogonal(x.vectors.pooled(far_apart, np.union1d), degree)
    for _ in range(2):  # orthonormal on those points so far, and then on all the rows
        weights = np.vstack([np.eye(1, degree + 1), state["weights"]])
        state = {
            **state,
            "weights": np.tril(np.linalg.solve(np.linalg.cholesky(x.vectors.pooled(products)), weights))[1:],
        }
    return state


def _poly(learn: _Learn, _: _Settings, *columns: _Column) -> State:
    trial = learn(*(np.linspace(-1, 1, 2 * limits.POLYNOMIAL_DEGREE) for _ in columns))
    return trial if trial["bases"] is None else {**trial, "bases": [_orthogonal(x, trial["degree"]) for x in columns]}


_BY_NAME: dict[str, _Learn] = {
    **dict.fromkeys(["min", "max", "range", "cut"], _from(lambda x: x.ends)),
    **dict.fromkeys(["var", "sd"], _from(lambda x: x.with_variance(1))),
    **dict.fromkeys(["np.var", "np.std"], _from(lambda x: x.with_variance(0))),
    "bs": _spline,
    "ns": _spline,
    "poly": _poly,
    "polym": _poly,
    "mean": _from(lambda x: x.moments.mean),
    "sum": _from(lambda x: x.moments.mean * x.moments.size),
    "median": _from(lambda x: x.quantiles(0.5)),
    "IQR": _from(lambda x: np.repeat(x.quantiles(0.25, 0.75), 2)),
    "quantile": _quantile,
    "scale": _scale,
    "center": _from(lambda x: x.moments.mean),
    "standardize": _standardize,
    "cr": partial(_regression_spline, apply_cr),
    "cc": partial(_regression_spline, apply_cc),
}
_WAYS = {id(find_function(name)): way for name, way in _BY_NAME.items()}


def _column(tables: Partitions, memory: TransformState, node: Node, is_summary: bool) -> _Column:
    def finite(table: Table) -> Vector:
        value, undefined = Evaluator(table, memory).variable(node)
        x = vector(value)
        wrong = np.isinf(x) if undefined is None else np.isinf(x) | undefined
        if is_summary and wrong.any():
            raise Unusable(f"what it summarises is not a finite number in {count(int(wrong.sum()), 'row')}.")
        return x[np.isfinite(x)]

    return _Column(tables.then(finite))


def _state(call: Call, function: Function, tables: Partitions, schema: Evaluator) -> object:
    memory = schema.memory
    data, named = function.match(call.arguments)
    varying = [node for node in data if schema.varies(node)]
    if any(map(schema.varies, named.values())):
        raise Unusable("on a Dask DataFrame, only its first argument may be a column.")
    settings = {name: schema.value(node) for name, node in named.items()}

    def learn(*stand_ins: Value, **changes: object) -> object:
        given = dict(zip(varying, stand_ins, strict=True))
        for node in varying:
            if isinstance(like := schema.value(node), Dates):
                given[node] = Dates(numbers(given[node]), like.zone)
        assert function.learn is not None
        return function.learn(
            *(given[node] if node in given else schema.value(node) for node in data), **settings | changes
        )

    if not varying:
        return learn()
    if function.relearning == "levels":
        found = pooled_distinct(
            deparse(call), tables, lambda table: [Evaluator(table, memory).argument(function, node) for node in varying]
        )
        return learn(*found or map(schema.value, varying))
    if id(function) not in _WAYS:
        raise Unusable("it cannot be learned over the partitions of a Dask DataFrame. Make it a column first.")
    for value in map(schema.value, varying):
        if isinstance(value, Factor):  # only the rows can say what the labels are, and whether they are misread numbers
            tables.pooled(lambda table: Evaluator(table, replace(memory, states=dict(memory.states))).value(call))
        if len(np.atleast_2d(numbers(value))) > 1:
            raise Unusable("on a Dask DataFrame, it cannot take a matrix. Give it the columns one by one.")
    columns = [_column(tables, memory, node, function.apply is None) for node in varying]
    return _WAYS[id(function)](learn, settings, *columns)


def _try_on_day_numbers(call: Call, tables: Partitions, schema: Evaluator) -> None:
    """Run as.Date here on the least and greatest number, since a worker's warning of spreadsheet days is not shown."""
    nodes = children(call)
    if len(nodes) == 1 and schema.varies(call) and isinstance(schema.value(nodes[0]), np.ndarray):
        with suppress(Unusable):  # there are no values, which is reported with the count of missing rows
            as_date(_column(tables, schema.memory, nodes[0], is_summary=False).ends)


def relearn_imprecise_bases(
    variables: Mapping[str, Node],
    tables: Partitions,
    complete: Callable[[Table], Variables],
    schema: Table,
    memory: TransformState,
) -> None:
    """Learn a basis again from the rows that count, as in memory, if the one from all rows loses its digits on them."""

    def counted(table: Table) -> Table | None:
        found = complete(table)
        rows = np.arange(len(table)) if found.rows is None else found.rows
        if found.weights is not None:
            rows = rows[found.weights > 0]
        return table.take(rows) if len(rows) else None

    fitted = tables.then(counted)
    evaluator = Evaluator(schema, memory)
    nodes = variables.values()
    for call in basis_calls(nodes, evaluator):
        function = evaluator.function(call)
        assert function is not None
        products_under = partial(_pooled_products, call, fitted, memory)
        relearn = partial(_state, call, function, fitted, evaluator)
        state = memory.states[deparse(call)]
        products = products_under(state)
        if products is not None and (better := better_state(state, products, relearn, products_under)) is not None:
            replace_state(call, better, nodes, memory)
            learn_states(nodes, tables, schema, memory)


def _pooled_products(call: Call, tables: Partitions, memory: TransformState, state: object) -> Matrix:
    trial = replace(memory, states=memory.states | {deparse(call): state})
    return tables.pooled(lambda table: cross_products(Evaluator(table, trial).value(call)))


def learn_states(nodes: Iterable[Node], tables: Partitions, schema: Table, memory: TransformState) -> None:
    """Add to the memory the state of each call that it lacks, the inner ones first."""
    evaluator = Evaluator(schema, memory)
    for node in nodes:
        learn_states(children(node), tables, schema, memory)
        check_no_positions(node, evaluator)
        if not isinstance(node, Call) or (key := deparse(node)) in memory.states:
            continue
        if (function := evaluator.function(node)) is None:
            if evaluator.varies(node):
                check_own_function(node, tables, memory)
            memory.states[key] = evaluator.own_call(node)
        elif function is FUNCTIONS["as.Date"]:
            _try_on_day_numbers(node, tables, evaluator)
        elif function.learn is not None:
            try:
                memory.states[key] = _state(node, function, tables, evaluator)
            except Unusable as problem:
                raise TermError(f"{key} cannot be evaluated: {problem}") from None
