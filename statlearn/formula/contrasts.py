"""Contrasts by R's names, with R's column labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.errors import listing, suggestion
from statlearn.design import Coding
from statlearn.formula.polynomials import learn_orthogonal, orthogonal
from statlearn.tables.values import Columns, Factor, Unusable

NAMES = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS")
_SPELLINGS = {spelling.lower(): name for name in NAMES for spelling in (name, name.removeprefix("contr."))}


@dataclass(frozen=True)
class Contrast:
    """A request for a coding, made before the levels are known."""

    kind: Any  # a name or a matrix
    base: int = 1
    how_many: int | None = None
    complete: bool = False  # add columns until the matrix spans all levels, as R's C() does


def is_contrast_name(word: str) -> bool:
    return word.lower() in _SPELLINGS


def _named(name: str, levels: Sequence[str], base: int) -> tuple[Coding, list[str]]:
    if not is_contrast_name(name):
        raise Unusable(f"{name!r} is not a contrast. Choose from {listing(NAMES)}.{suggestion(name, NAMES)}")
    name, size = _SPELLINGS[name.lower()], len(levels)
    if name in ("contr.treatment", "contr.SAS"):
        baseline = size - 1 if name == "contr.SAS" else base - 1
        if baseline >= size:
            raise Unusable(f"base = {base} is past the last of the {size} levels.")
        return Coding(size, baseline), [*levels[:baseline], *levels[baseline + 1 :]]
    if name == "contr.poly":
        if size > limits.POLYNOMIAL_DEGREE + 1:
            raise Unusable(f"{size} levels are too many for polynomial contrasts. Use factor(..., ordered = FALSE).")
        scores = np.arange(float(size))
        table = orthogonal(learn_orthogonal(scores, size - 1), scores).T
        table[np.abs(table) < 1e-15 * np.abs(table).max(axis=0)] = 0
        return Coding(size, table=table), [".L", ".Q", ".C", *(f"^{j}" for j in range(4, size))][: size - 1]
    from patsy import Helmert, Sum

    table = (Sum if name == "contr.sum" else Helmert)().code_without_intercept(list(range(size))).matrix
    return Coding(size, table=table), [str(j) for j in range(1, size)]


def _given(matrix: Any, levels: Sequence[str], complete: bool) -> tuple[Coding, list[str]]:
    names = None
    if isinstance(matrix, Columns):
        matrix, names = matrix.values.T, matrix.names
    elif isinstance(matrix, pd.DataFrame):
        names = list(map(str, matrix.columns))
        if sorted(map(str, matrix.index)) == sorted(levels):
            matrix = matrix.rename(index=str).loc[list(levels)]
    try:
        table = np.array(matrix, float)
    except (TypeError, ValueError):
        raise Unusable(f"a contrast is one of {listing(NAMES)}, or a matrix of numbers.") from None
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(levels) or not np.isfinite(table).all():
        raise Unusable(f"its contrast matrix needs one row of numbers for each of the levels {listing(levels)}.")
    table = table[:, : len(levels) - 1]
    if complete and table.shape[1] < len(levels) - 1:
        basis = np.linalg.qr(np.column_stack([np.ones(len(levels)), table]), mode="complete")[0]
        table = np.column_stack([table, basis[:, table.shape[1] + 1 :]])
    width = table.shape[1]
    suffixes = [str(j + 1) for j in range(width)] if names is None else [*names, *[""] * width]
    return Coding(len(levels), table=table), suffixes[:width]


def coding_for(factor: Factor, chosen: Any = None) -> tuple[Coding, list[str]]:
    """A factor's contrasts and their column suffixes: as chosen, or as C() said, or by R's default."""
    contrast = factor.contrast if chosen is None else Contrast(chosen)
    contrast = contrast or Contrast(None)
    kind = ("contr.poly" if factor.ordered else "contr.treatment") if contrast.kind is None else contrast.kind
    if isinstance(kind, str):
        coding, suffixes = _named(kind, factor.levels, contrast.base)
    else:
        coding, suffixes = _given(kind, factor.levels, contrast.complete and contrast.how_many is None)
    if contrast.how_many is not None and contrast.how_many < coding.width:
        table = coding.rows(np.arange(coding.levels))[:, : contrast.how_many]
        return Coding(coding.levels, table=table), suffixes[: contrast.how_many]
    return coding, suffixes


def contrast_matrix(name: str, levels: Sequence[str], base: int) -> Columns:
    coding, suffixes = _named(name, levels, base)
    return Columns(coding.rows(np.arange(len(levels))).T, suffixes)
