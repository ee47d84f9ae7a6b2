"""patsy builds a model matrix of ordinary size, from columns that are already evaluated and complete."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import patsy
from pandas import Categorical, CategoricalDtype  # only as the carrier in which patsy takes ready-made codes

from statlearn.base.arrays import Matrix
from statlearn.design.parts import Coding, Numeric, Part, Sparse, Term


class _Shape(NamedTuple):
    """All that patsy needs to know of a part before it sees the rows."""

    width: int
    levels: int | None = None  # none for numbers
    baseline: int | None = None
    table: bytes | None = None

    def contrast_matrix(self) -> patsy.ContrastMatrix:
        assert self.levels is not None
        table = None if self.table is None else np.frombuffer(self.table).reshape(self.levels, self.width)
        matrix = Coding(self.levels, self.baseline, table).rows(np.arange(self.levels))
        return patsy.ContrastMatrix(np.asfortranarray(matrix), [""] * self.width)


class _Factor:
    """A patsy factor that finds its values by position in the data."""

    origin = None

    def __init__(self, position: int) -> None:
        self.position = position

    def name(self) -> str:
        return f"v{self.position}"

    def eval(self, state: object, data: Sequence[Matrix | Categorical]) -> Matrix | Categorical:
        return data[self.position]


class _Complete(patsy.NAAction):
    """Spares patsy a search for missing values, and a copy of every column without them."""

    def is_numerical_NA(self, values: Matrix) -> None:
        return None

    def handle_NA(self, values: list[Matrix], is_NAs: object, origins: object) -> list[Matrix]:
        return values


_COMPLETE = _Complete()


@lru_cache(maxsize=32)
def _design_info(shapes: tuple[_Shape, ...], terms: tuple[tuple[int, ...], ...]) -> patsy.DesignInfo:
    """Folds and predictions repeat a layout, and describing one costs more than building a small matrix."""
    factors = [_Factor(position) for position in range(len(shapes))]
    infos = {}
    contrasts = {}
    for factor, shape in zip(factors, shapes, strict=True):
        if shape.levels is None:
            infos[factor] = patsy.FactorInfo(factor, "numerical", {}, num_columns=shape.width)
        else:
            infos[factor] = patsy.FactorInfo(factor, "categorical", {}, categories=range(shape.levels))
            contrasts[factor] = shape.contrast_matrix()
    subterms = []
    for term in terms:
        own = [factors[position] for position in term]
        width = int(np.prod([shapes[position].width for position in term]))
        subterms.append(patsy.SubtermInfo(own, {key: contrasts[key] for key in own if key in contrasts}, width))
    names = [f"c{j}" for j in range(sum(subterm.num_columns for subterm in subterms))]
    # Nothing reads the names, so all the terms pass as the subterms of one.
    return patsy.DesignInfo(names, infos, OrderedDict({patsy.Term(factors): subterms}))


@lru_cache(maxsize=64)
def _numbered(levels: int) -> CategoricalDtype:
    return CategoricalDtype(np.arange(levels))


def _for_patsy(part: Part) -> tuple[_Shape, Matrix | Categorical]:
    if isinstance(part, Numeric):
        return _Shape(part.width), np.asarray(part.columns).T
    if isinstance(part, Sparse):
        return _Shape(part.width), part.matrix.toarray()
    coding = part.coding
    if len(part.codes) < coding.levels:  # the contrasts of all levels would be larger than the answer
        return _Shape(part.width), coding.rows(part.codes)
    table = None if coding.table is None else np.asarray(coding.table, float).tobytes()
    values = Categorical.from_codes(part.codes, dtype=_numbered(coding.levels), validate=False)
    return _Shape(part.width, coding.levels, coding.baseline, table), values


def patsy_matrix(terms: Sequence[Term], n: int) -> Matrix:
    """The terms' columns side by side, column-major."""
    positions: dict[Part, int] = {}
    layout = tuple(tuple(positions.setdefault(part, len(positions)) for part in term) for term in terms)
    # An intercept alone does not tell patsy how many rows there are, so it then gets a factor with no columns.
    shapes, values = zip(*map(_for_patsy, positions or [Numeric(np.empty((0, n)))]), strict=True)
    (matrix,) = patsy.build_design_matrices([_design_info(shapes, layout)], values, NA_action=_COMPLETE)
    return np.asfortranarray(matrix)
