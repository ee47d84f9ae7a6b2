"""The labels of a result's rows and columns."""

from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

_FEW_LABELS = 200


@lru_cache(maxsize=64)
def _remembered(labels: tuple[str, ...]) -> pd.Index:
    return pd.Index(labels)


def as_index(labels: Sequence[str]) -> pd.Index:
    """An index of text takes pandas a tenth of a small fit's time to make, and a simulation asks for the same again."""
    if not 0 < len(labels) <= _FEW_LABELS:
        return pd.Index(labels)
    return _remembered(tuple(labels)).copy(deep=True)  # pandas lets a user write into the array beneath an index
