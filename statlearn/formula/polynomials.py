"""poly(): orthogonal polynomials that stay accurate at any degree.

Powers of x are too alike to orthogonalise, and the three-term recurrence loses all its digits at outlying values.
So the polynomials are kept in Newton's basis on Leja points: each basis function is a product of distances to
training values, exact to rounding, at most one in size on the data, and far from the span of the earlier ones.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.threads import spans, thread_map
from statlearn.formula.operators import check_lengths, power
from statlearn.formula.transform_state import State
from statlearn.tables.values import Columns, Unusable, Value, all_finite, flag, length, numbers, whole_number

_BLOCK_ROWS = 32_768


def learn_orthogonal(x: Vector, degree: int) -> State:
    x = x if all_finite(x) else x[np.isfinite(x)]
    basis = np.ones((degree + 1, len(x)))
    nodes = np.empty(degree)
    scales = np.empty(degree)
    node = x.min() if len(x) else 0.0
    for j in range(degree):
        row = np.subtract(x, node, out=basis[j + 1])
        row *= basis[j]
        ends = sorted([row.argmin(), row.argmax()]) if len(x) else []
        if not row[ends].any():
            raise Unusable(
                f"degree {degree} needs more than {degree} distinct values, and there are {len(np.unique(x))}. "
                "Lower the degree, or use factor()."
            )
        furthest = ends[np.abs(row[ends]).argmax()]
        nodes[j] = node
        scales[j] = abs(row[furthest])
        node = x[furthest]
        row /= scales[j]
    # Cholesky twice is as accurate as QR for so tame a basis, and several times quicker.
    weights = np.linalg.inv(np.linalg.cholesky(basis @ basis.T))
    basis = weights @ basis
    weights = np.tril(np.linalg.solve(np.linalg.cholesky(basis @ basis.T), weights))
    return {"nodes": nodes, "scales": scales, "weights": weights[1:]}


def orthogonal(state: State, x: Vector) -> Matrix:
    out = np.empty((len(state["nodes"]), len(x)))

    def fill(rows: slice) -> None:
        basis = np.ones((len(out) + 1, rows.stop - rows.start))
        for j, (node, scale) in enumerate(zip(state["nodes"], state["scales"], strict=True)):
            np.multiply(basis[j], x[rows] - node, out=basis[j + 1])
            basis[j + 1] /= scale
        np.matmul(state["weights"], basis, out=out[:, rows])

    thread_map(fill, spans(len(x), _BLOCK_ROWS))
    return out


def _columns(variables: Sequence[Value]) -> list[Vector]:
    check_lengths(*variables)
    return [column for variable in variables for column in np.atleast_2d(numbers(variable))]


def learn_poly(
    x: Value, *more: Value, degree: Value | None = None, raw: Value | bool = False, simple: Value | bool = False
) -> State:
    if len(more) == 1 and length(more[0]) is None and degree is None:
        degree, more = more[0], ()
    if any(length(variable) is None for variable in more):
        raise Unusable("with several variables, or with raw, name the arguments: poly(a, b, degree = 2, raw = TRUE).")
    order = whole_number(1 if degree is None else degree, "the degree", 1, limits.POLYNOMIAL_DEGREE)
    columns = _columns((x, *more))
    if math.comb(order + len(columns), order) > limits.SPLINE_COLUMNS * 10:
        raise Unusable(f"it would have more than {limits.SPLINE_COLUMNS * 10:,} columns. Lower the degree.")
    bases = None if flag(raw, "raw") else [learn_orthogonal(column, order) for column in columns]
    return {"degree": order, "bases": bases}


def _exponents(variables: int, degree: int) -> list[tuple[int, ...]]:
    """Every mix of powers up to a total degree, the first variable's changing fastest."""
    picks = itertools.combinations_with_replacement(range(variables + 1), degree)
    mixes = (tuple(pick.count(variable) for variable in range(variables)) for pick in picks)
    return sorted(mixes, key=lambda mix: mix[::-1])[1:]


def apply_poly(state: State, *variables: Value) -> Columns:
    columns = _columns(variables)
    degree = state["degree"]
    if state["bases"] is None:
        bases = [np.array([power(column, np.array(float(j))) for j in range(1, degree + 1)]) for column in columns]
    else:
        bases = [orthogonal(basis, column) for basis, column in zip(state["bases"], columns, strict=True)]
    if len(bases) == 1:
        return Columns(bases[0])
    mixes = _exponents(len(bases), degree)
    products = [math.prod(basis[j - 1] for basis, j in zip(bases, mix, strict=True) if j) for mix in mixes]
    return Columns(np.array(products), [".".join(map(str, mix)) for mix in mixes])
