"""A few rows, chosen by their places among those of all the parts."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.inference.parts import Parts
from statlearn.partitioned.checksums import RowsChangedError
from statlearn.partitioned.partitions import Partitions

Part = TypeVar("Part")


def rows_by_place(
    parts: Parts[Part],
    size: Callable[[Part], int],
    choose: Callable[[int], Index],
    read: Callable[[Part, Index], Matrix],
) -> Matrix:
    """A column for each place that `choose` gives for the whole count of rows. `read` gives those of one part."""
    if not isinstance(parts, Partitions):
        return parts.pooled(lambda part: read(part, choose(size(part))))
    sizes = np.array([own or 0 for own in parts.numbered(lambda _, part: size(part))])
    wanted, ends = choose(int(sizes.sum())), np.cumsum(sizes)
    owners = ends.searchsorted(wanted, "right")

    def share(number: int, part: Part) -> Matrix:
        if size(part) != sizes[number]:
            raise RowsChangedError
        return read(part, wanted[owners == number] - (ends[number] - sizes[number]))

    found = np.hstack([own for own in parts.numbered(share) if own is not None])
    if found.shape[1] != len(wanted):
        raise RowsChangedError
    return found[:, np.argsort(np.argsort(owners, kind="stable"))]
