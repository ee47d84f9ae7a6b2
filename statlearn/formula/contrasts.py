"""Contrasts by R's names or by patsy's, with R's column labels."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import listing, suggestion
from statlearn.design import Coding
from statlearn.formula.polynomials import learn_orthogonal, orthogonal
from statlearn.tables.conversion import library_of
from statlearn.tables.levels import as_factor, spelled_like
from statlearn.tables.values import Columns, Factor, Logical, Unusable, Value, one_number, one_string, vector

NAMES = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS")
_SPELLINGS = {spelling.lower(): name for name in NAMES for spelling in (name, name.removeprefix("contr."))}
# car has R's codings under these names, and marks their columns, as in type[T.prof].
_CAR_MARKS = {"contr.Treatment": "T", "contr.Sum": "S", "contr.Helmert": "H"}

# patsy's contrasts, each with the name of its one argument.
PATSY_CONTRASTS = {"Treatment": "reference", "Sum": "omit", "Helmert": None, "Poly": "scores", "Diff": None}
_ROUNDED_ZERO = 1e-15  # relative to its column, what rounding leaves of an exact zero

_Coded = tuple[Coding, list[str]]  # a coding, and the suffixes of its columns


@dataclass(frozen=True)
class Contrast:
    """A request for a coding, made before the levels are known."""

    kind: str | Value | pd.DataFrame | None  # a name or a matrix; none for R's default
    base: int = 1
    how_many: int | None = None
    complete: bool = False  # add columns until the matrix spans all levels, as R's C() does
    reference: str | float | None = None  # the level that patsy's Treatment compares with, or that its Sum omits
    scores: Vector | None = None  # where patsy's Poly places the levels


def is_contrast_name(word: str) -> bool:
    return word.lower() in _SPELLINGS


def patsy_contrast(name: str, reference: Any = None) -> Contrast:
    """One of `PATSY_CONTRASTS` as plain data. `reference` is its argument, as a Python or a formula's value.

    As in patsy, a number means the level of that name if there is one, and else a position counted from 0.

    >>> coding_for(Factor(np.arange(3), ["a", "b", "c"]), patsy_contrast("Treatment", "b"))[1]
    ['a', 'c']
    """
    if name not in PATSY_CONTRASTS:
        raise Unusable(f"{name!r} is not one of patsy's contrasts, {listing(PATSY_CONTRASTS)}.")
    kind = "Diff" if name == "Diff" else _SPELLINGS[name.lower()]
    argument = PATSY_CONTRASTS[name]
    if reference is None:
        return Contrast(kind)
    if argument is None:
        raise Unusable(f"{name} takes no argument.")
    if name == "Poly":
        return Contrast(
            kind, scores=vector(reference if isinstance(reference, Value) else _matrix_of(reference)).copy()
        )
    if isinstance(reference, bool | np.bool_ | Logical):
        return Contrast(kind, reference="TRUE" if one_number(reference, argument) else "FALSE")
    if isinstance(reference, str | Factor):
        return Contrast(kind, reference=one_string(reference, argument))
    if np.asarray(reference).dtype.kind not in "fiu":
        raise Unusable(f"the {argument} of {name} must be a level's name, in quotes, or a number.")
    return Contrast(kind, reference=one_number(reference, argument))


@dataclass(frozen=True, eq=False)
class OwnContrast:
    """An object of the user's own class, written for patsy, in pieces: a subclass of patsy's refuses to be pickled."""

    own_class: type
    attributes: dict[str, object]

    def for_levels(self, levels: Sequence[str]) -> Contrast:
        coder: Any = object.__new__(self.own_class)
        vars(coder).update(self.attributes)
        coded = plain_contrast(coder.code_without_intercept(list(levels)))
        if not isinstance(coded, Contrast):
            raise Unusable(f"{self.own_class.__name__}.code_without_intercept must return a patsy.ContrastMatrix.")
        return coded


def plain_contrast(chosen: Any) -> object:
    """A value of `contrasts=` as data that can be pickled, and that later edits do not reach."""
    if isinstance(chosen, type) and hasattr(chosen, "code_without_intercept"):
        chosen = chosen()
    if chosen is None or isinstance(chosen, str | Contrast | OwnContrast):
        return chosen
    if isinstance(chosen, pd.DataFrame):
        return chosen.copy()
    name = type(chosen).__name__
    if library_of(chosen) != "patsy":
        if hasattr(chosen, "code_without_intercept"):
            return OwnContrast(type(chosen), dict(vars(chosen)))
        return _matrix_of(chosen)
    if name == "ContrastMatrix":
        matrix = Columns(_matrix_of(chosen.matrix).T, list(map(str, chosen.column_suffixes)))
        return Contrast(matrix, how_many=len(matrix.values))
    argument = PATSY_CONTRASTS.get(name)
    return patsy_contrast(name, None if argument is None else getattr(chosen, argument))


def _matrix_of(given: object) -> Matrix:
    try:
        return np.array(given, float)
    except (TypeError, ValueError):
        raise Unusable(f"a contrast is one of {listing(NAMES)}, one of patsy's, or a matrix of numbers.") from None


def _position(reference: str | float, levels: Sequence[str]) -> int:
    given = Factor(np.array(0), [reference]) if isinstance(reference, str) else as_factor(np.array(reference))
    label = one_string(spelled_like(given, levels), "the level")
    if label in levels:
        return list(levels).index(label)
    if isinstance(reference, str) or reference % 1 or not -len(levels) <= reference < len(levels):
        raise Unusable(f"{label!r} is not among the levels {listing(levels)}.{suggestion(label, levels)}")
    return int(reference) % len(levels)


def _numbered(columns: int) -> list[str]:
    return [str(j + 1) for j in range(columns)]


def _treatment(levels: Sequence[str], baseline: int) -> _Coded:
    if baseline >= len(levels):
        raise Unusable(f"base = {baseline + 1} is past the last of the {len(levels)} levels.")
    return Coding(len(levels), baseline), [*levels[:baseline], *levels[baseline + 1 :]]


def _patsy_table(name: str, size: int, *arguments: int) -> Matrix:
    import patsy

    return getattr(patsy, name)(*arguments).code_without_intercept(list(range(size))).matrix


def _sum(levels: Sequence[str], omitted: int) -> _Coded:
    size = len(levels)
    coding = Coding(size, table=_patsy_table("Sum", size, omitted))
    if omitted == size - 1:
        return coding, _numbered(size - 1)
    return coding, [f"[S.{level}]" for j, level in enumerate(levels) if j != omitted]  # R has no such coding


def _polynomial(size: int, scores: Vector | None, how_many: int | None) -> _Coded:
    degree = min(how_many or size, size - 1)
    if degree > limits.POLYNOMIAL_DEGREE:
        raise Unusable(f"{size} levels are too many for polynomial contrasts. Use factor(..., ordered = FALSE).")
    if scores is None:
        scores = np.arange(float(size))
    elif not len(scores) == len(np.unique(scores)) == size or not np.isfinite(scores).all():
        raise Unusable(f"the scores must be {size} different numbers, one for each level.")
    table = orthogonal(learn_orthogonal(scores, degree), scores).T
    table[np.abs(table) < _ROUNDED_ZERO * np.abs(table).max(axis=0)] = 0
    return Coding(size, table=table), [".L", ".Q", ".C", *(f"^{j}" for j in range(4, size))][:degree]


def _named(name: str, levels: Sequence[str], contrast: Contrast) -> _Coded:
    size = len(levels)
    if name == "Diff":  # MASS::contr.sdif is the same coding, and has these labels
        steps = [f"{later}-{earlier}" for earlier, later in itertools.pairwise(levels)]
        return Coding(size, table=_patsy_table("Diff", size)), steps
    if not is_contrast_name(name):
        raise Unusable(f"{name!r} is not a contrast. Choose from {listing(NAMES)}.{suggestion(name, NAMES)}")
    if name in _CAR_MARKS:
        coding, suffixes = _named(name.lower(), levels, contrast)
        labels = levels[:-1] if name == "contr.Sum" else suffixes
        return coding, [f"[{_CAR_MARKS[name]}.{label}]" for label in labels]
    reference = None if contrast.reference is None else _position(contrast.reference, levels)
    match _SPELLINGS[name.lower()]:
        case "contr.treatment":
            return _treatment(levels, contrast.base - 1 if reference is None else reference)
        case "contr.SAS":
            return _treatment(levels, size - 1)
        case "contr.sum":
            return _sum(levels, size - 1 if reference is None else reference)
        case "contr.poly":
            return _polynomial(size, contrast.scores, contrast.how_many)
        case _:
            return Coding(size, table=_patsy_table("Helmert", size)), _numbered(size - 1)


def _given(contrast: Contrast, levels: Sequence[str]) -> _Coded:
    matrix = contrast.kind
    names = None
    if isinstance(matrix, Columns):
        names = matrix.names
        matrix = matrix.values.T
    elif isinstance(matrix, pd.DataFrame):
        names = list(map(str, matrix.columns))
        if sorted(map(str, matrix.index)) == sorted(levels):
            matrix = matrix.rename(index=str).loc[list(levels)]
    table = _matrix_of(matrix)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(levels) or not np.isfinite(table).all():
        raise Unusable(f"its contrast matrix needs one row of numbers for each of the levels {listing(levels)}.")
    table = table[:, : contrast.how_many or len(levels) - 1]
    if contrast.complete and contrast.how_many is None and table.shape[1] < len(levels) - 1:
        basis = np.linalg.qr(np.column_stack([np.ones(len(levels)), table]), mode="complete")[0]
        table = np.column_stack([table, basis[:, table.shape[1] + 1 :]])
    width = table.shape[1]
    suffixes = _numbered(width) if names is None else [*names, *[""] * width]
    return Coding(len(levels), table=table), suffixes[:width]


def _requested(factor: Factor, chosen: object, ordered_degree: int | None) -> Contrast:
    if chosen is None:
        return factor.contrast or Contrast(None, how_many=ordered_degree if factor.ordered else None)
    plain: Any = plain_contrast(chosen)
    if isinstance(plain, OwnContrast):
        return plain.for_levels(factor.levels)
    return plain if isinstance(plain, Contrast) else Contrast(plain)


def coding_for(factor: Factor, chosen: object = None, ordered_degree: int | None = None) -> _Coded:
    """A factor's contrasts and their column suffixes: as chosen, or as C() said, or by R's default.

    `ordered_degree` cuts short the polynomials that an ordered factor gets by default.
    """
    contrast = _requested(factor, chosen, ordered_degree)
    if contrast.kind is None:
        coding, suffixes = _named("contr.poly" if factor.ordered else "contr.treatment", factor.levels, contrast)
    elif isinstance(contrast.kind, str):
        coding, suffixes = _named(contrast.kind, factor.levels, contrast)
    else:
        coding, suffixes = _given(contrast, factor.levels)
    if contrast.how_many is not None and contrast.how_many < coding.width:
        table = coding.rows(np.arange(coding.levels))[:, : contrast.how_many]
        return Coding(coding.levels, table=table), suffixes[: contrast.how_many]
    return coding, suffixes


def contrast_matrix(name: str, levels: Sequence[str], base: int) -> Columns:
    coding, suffixes = _named(name, levels, Contrast(name, base))
    return Columns(coding.rows(np.arange(len(levels))).T, suffixes)
