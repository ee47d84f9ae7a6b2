"""Splitting columns among the error strata, without the Error model's design matrix.

That matrix has a column for each subject or plot, so it grows with the square of the rows. Here a term is a sparse
matrix of its cells. Once the terms with more cells are eliminated, its Gram matrix falls into small blocks, such as
one for each subject, which are inverted separately.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.models.experiments.error_term import ErrorModel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WITHIN = "Within"
INTERCEPT = "(Intercept)"

_LEAST_EIGENVALUE = 1e-10  # of a Gram matrix of unit columns; a smaller one is rounding


def _unit_columns(cells: Index, values: Vector) -> "csr_array":
    """A column of length one for each cell, which holds the values in that cell's rows."""
    from scipy import sparse

    lengths = np.sqrt(np.bincount(cells, values**2))
    return sparse.csr_array((values / np.where(lengths > 0, lengths, 1)[cells], (np.arange(len(cells)), cells)))


def _pseudo_inverse(gram: "csr_array") -> tuple["csr_array", int]:
    """With the rank. The blocks of each size are decomposed together."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    _, blocks = connected_components(gram, directed=False)
    sizes = np.bincount(blocks)[blocks]
    order = np.argsort(blocks, kind="stable")
    entries = []
    rank = 0
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        rows = np.repeat(members, size, axis=1).ravel()
        columns = np.tile(members, size).ravel()
        values, vectors = np.linalg.eigh(gram[rows, columns].reshape(-1, size, size))
        is_kept = values > _LEAST_EIGENVALUE
        inverses = (vectors / np.where(is_kept, values, np.inf)[:, None]) @ vectors.mT
        entries.append((inverses.ravel(), rows, columns))
        rank += int(is_kept.sum())
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((values, (rows, columns)), gram.shape), rank


def _swept(terms: Sequence["csr_array"], columns: Matrix) -> tuple[Matrix, int]:
    """What the terms leave of the columns, and the terms' joint rank, by block Gaussian elimination."""
    from scipy import sparse

    terms = sorted(terms, key=lambda term: -term.shape[1])
    design = sparse.hstack(terms, format="csr")
    gram = (design.T @ design).tocsr()
    steps: list[tuple[csr_array, csr_array]] = []
    rank = 0
    start = 0
    for term in terms:
        # design @ mix is what the earlier terms leave of this one.
        mix = sparse.eye_array(design.shape[1], term.shape[1], k=-start, format="csr")
        for earlier, inverse in steps:
            mix = mix - earlier @ (inverse @ (earlier.T @ (gram @ mix)))
        inverse, gained = _pseudo_inverse((mix.T @ (gram @ mix)).tocsr())
        steps.append((mix, inverse))
        rank += gained
        start += term.shape[1]
    for mix, inverse in [*steps, *steps]:  # the second pass removes what rounding left
        columns = columns - design @ (mix @ (inverse @ (mix.T @ (design.T @ columns))))
    return columns, rank


def split_by_stratum(error: ErrorModel, columns: Matrix) -> Iterator[tuple[str, int, Matrix]]:
    """Each stratum's name and degrees of freedom, and the columns' projections on it.

    A term's stratum is what it adds to the terms before it. One that adds nothing has none.
    """
    spanning: dict[tuple[str, ...], list[csr_array]] = {}
    left = columns
    rank = 0
    for term in error.sequence:
        spanning = {other: parts for other, parts in spanning.items() if not error.spans(term, other)}
        spanning[term] = [_unit_columns(error.cells[term], values) for values in error.multipliers(term)]
        rest, joint_rank = _swept([part for parts in spanning.values() for part in parts], left)
        if joint_rank > rank:
            yield ":".join(term) or INTERCEPT, joint_rank - rank, left - rest
            left, rank = rest, joint_rank
    if rank < error.rows:
        yield WITHIN, error.rows - rank, left
