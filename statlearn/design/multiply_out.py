"""patsy multiplies out the terms that hold factors or products."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import patsy
from pandas import Categorical, CategoricalDtype  # only as the carrier in which patsy takes ready-made codes

from statlearn.base.arrays import Matrix
from statlearn.design.parts import Coded, Numeric, Term, width

_NO_MISSING_VALUES = patsy.NAAction(NA_types=[])


class _Ready:
    """A patsy factor whose values are known."""

    origin = None

    def __init__(self, values: Any) -> None:
        self.values = values

    def name(self) -> str:
        return f"v{id(self)}"

    def eval(self, state: Any, data: Any) -> Any:
        return self.values


@lru_cache(maxsize=64)
def _numbered(levels: int) -> CategoricalDtype:
    return CategoricalDtype(np.arange(levels))


def _describe(part: Numeric | Coded) -> tuple[patsy.FactorInfo, patsy.ContrastMatrix | None]:
    if isinstance(part, Numeric):
        factor = _Ready(np.asarray(part.columns).T)
        return patsy.FactorInfo(factor, "numerical", {}, num_columns=part.width), None
    levels, codes = np.arange(part.coding.levels), part.codes
    if len(codes) < len(levels):  # a table for all levels would be larger than the answer
        levels, codes = codes, np.arange(len(codes))
    factor = _Ready(Categorical.from_codes(codes, dtype=_numbered(len(levels)), validate=False))
    info = patsy.FactorInfo(factor, "categorical", {}, categories=range(len(levels)))
    return info, patsy.ContrastMatrix(part.coding.rows(levels), [""] * part.width)


def multiply_out(terms: Sequence[Term]) -> Matrix:
    """The terms' columns side by side."""
    described = {part: _describe(part) for part in dict.fromkeys(part for term in terms for part in term)}
    codings = OrderedDict()
    for term in terms:
        factors = [described[part][0].factor for part in term]
        contrasts = {described[part][0].factor: described[part][1] for part in term if isinstance(part, Coded)}
        codings[patsy.Term(factors)] = [patsy.SubtermInfo(factors, contrasts, width(term))]
    names = [f"c{j}" for j in range(sum(map(width, terms)))]
    info = patsy.DesignInfo(names, {factor.factor: factor for factor, _ in described.values()}, codings)
    return np.asarray(patsy.build_design_matrices([info], {}, NA_action=_NO_MISSING_VALUES)[0])
