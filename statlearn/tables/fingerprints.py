"""Noticing that a column was edited, without keeping a copy of it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from statlearn.base.arrays import Matrix, Vector

_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Fingerprint:
    """Weighted sums of blocks of values. Each row has its own weight, so moving values changes them too.

    The sums also show whether every value is finite, which saves a fit the pass that would find that out.
    """

    sums: bytes
    all_finite: bool


@lru_cache(maxsize=4)
def _weights(rows: int, whole: bool) -> Vector:
    rng = np.random.default_rng(0)
    return rng.integers(2**62, size=rows) * 2 + 1 if whole else rng.uniform(1, 2, rows)


def _weighted_sums(values: Matrix) -> Vector:
    if values.ndim == 2:
        # BLAS would add in an order that depends on its threads, and einsum does not.
        return np.einsum("ij,j->i", values, _weights(values.shape[1], values.dtype.kind == "i"))
    end = len(values) - len(values) % _BLOCK_ROWS
    return np.append(_weighted_sums(values[:end].reshape(-1, _BLOCK_ROWS)), _weighted_sums(values[None, end:]))


def fingerprint(values: Matrix) -> Fingerprint:
    """Of a vector of 64-bit numbers, or of a matrix with one column in each of its rows."""
    with np.errstate(all="ignore"):
        sums = _weighted_sums(values)
    if np.isfinite(sums).all():
        return Fingerprint(sums.tobytes(), all_finite=True)
    # A NaN would hide the rest of its block, so the values' bits are summed as integers.
    return Fingerprint(_weighted_sums(values.view(np.int64)).tobytes(), all_finite=False)
