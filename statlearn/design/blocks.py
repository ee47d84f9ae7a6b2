"""The block engine multiplies out terms here, a range of rows at a time. A block has one column in each row."""

from collections.abc import Sequence

import numpy as np

from statlearn.base.arrays import ALL, Matrix, Vector
from statlearn.base.threads import spans, thread_map
from statlearn.design.parts import Numeric, Part, Sparse, Term, width

_BLOCK_CELLS = 250_000
_LEAST_BLOCK_ROWS = 32_768


def _columns(part: Part, rows: slice) -> Matrix:
    if isinstance(part, Numeric):
        return np.asarray(part.take(rows).columns)
    return part.block(rows) if isinstance(part, Sparse) else part.coding.columns(part.codes[rows])


def write_term(term: Term, rows: slice, out: Matrix, centre: Vector | None = None) -> None:
    """Put a term's columns for some rows into `out`, less any `centre`."""
    if not term:
        out[:] = 1
        return
    first, *others = term
    if isinstance(first, Numeric) and not others:
        first.write(rows, out, centre)
        return
    product = _columns(first, rows)
    if others:
        for part in others[:-1]:
            product = (_columns(part, rows)[:, None] * product).reshape(part.width * len(product), out.shape[1])
        last = _columns(others[-1], rows)
        np.multiply(last[:, None], product, out=out.reshape(len(last), *product.shape))  # splitting an axis is no copy
    else:
        out[:] = product
    if centre is not None:
        out -= centre[:, None]


def block_matrix(terms: Sequence[Term], n: int) -> Matrix:
    """The terms' columns side by side, column-major."""
    widths = [width(term) for term in terms]
    out = np.empty((sum(widths), n))

    def fill(rows: slice) -> None:
        start = 0
        for term, columns in zip(terms, widths, strict=True):
            write_term(term, rows, out[start : start + columns, rows])
            start += columns

    block_rows = max(_BLOCK_CELLS // max(len(out), 1), _LEAST_BLOCK_ROWS)
    if n <= block_rows:
        fill(ALL)
    else:
        thread_map(fill, spans(n, block_rows))
    return out.T
