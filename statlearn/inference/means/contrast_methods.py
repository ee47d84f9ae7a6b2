"""The weights and the names of the contrasts among one group of means."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import count, listing, one_of, suggestion
from statlearn.inference.means.adjustments import Adjustment
from statlearn.inference.pairwise import pairs_among
from statlearn.tables.levels import label_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MethodName = Literal[
    "pairwise", "revpairwise", "trt.vs.ctrl", "trt.vs.ctrl1", "trt.vs.ctrlk", "dunnett", "consec", "mean_chg",
    "poly", "eff", "del.eff", "helmert",
]  # fmt: skip
Method: TypeAlias = MethodName | Mapping[str, ArrayLike] | pd.DataFrame
Control: TypeAlias = str | float | Sequence[str | float]

AGAINST_CONTROL = ("trt.vs.ctrl", "trt.vs.ctrl1", "trt.vs.ctrlk", "dunnett")
_REVERSIBLE = ("pairwise", "revpairwise", "consec", "mean_chg", *AGAINST_CONTROL)
_DEFAULT_ADJUSTMENTS: dict[str, Adjustment] = {
    "pairwise": "tukey",
    "revpairwise": "tukey",
    "consec": "mvt",
    "mean_chg": "mvt",
    "eff": "fdr",
    "del.eff": "fdr",
    **dict.fromkeys(AGAINST_CONTROL, "mvt"),
}
_DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")


class Contrasts(NamedTuple):
    names: list[str]
    weights: "csr_array"  # contrasts x means


def _from_dense(names: Sequence[str], weights: Matrix) -> Contrasts:
    from scipy.sparse import csr_array

    return Contrasts(list(names), csr_array(weights))


def _differences(labels: Sequence[str], pairs: Index, sign: str) -> Contrasts:
    from scipy.sparse import csr_array

    parts = np.tile([1.0, -1.0], len(pairs)), pairs.ravel(), np.arange(0, pairs.size + 1, 2)
    names = np.array(labels, object)[pairs]
    return Contrasts((names[:, 0] + f" {sign} " + names[:, 1]).tolist(), csr_array(parts, (len(pairs), len(labels))))


def whole_polynomials(size: int) -> Matrix:
    """Orthogonal polynomials at equal steps, in the smallest whole numbers, by the discrete Chebyshev recurrence.

    >>> whole_polynomials(4)
    array([[-3., -1.,  1.,  3.],
           [ 1., -1., -1.,  1.],
           [-1.,  3., -3.,  1.]])
    """
    steps = np.arange(1 - size, size, 2).astype(object)  # Python's integers cannot overflow
    rows = [steps**0, steps]
    for k in range(1, min(size - 1, len(_DEGREES))):
        rows.append(((2 * k + 1) * steps * rows[k] - k * (size**2 - k**2) * rows[k - 1]) // (k + 1))
    return np.array([row // math.gcd(*row) for row in rows[1:]], float)


def _given_weights(name: str, given: ArrayLike, labels: Sequence[str]) -> Vector:
    try:
        weights = np.asarray(given, float)
    except (TypeError, ValueError):
        raise TypeError(f"Contrast {name!r} must be a list of numbers, one for each of {listing(labels)}.") from None
    if weights.shape != (len(labels),):
        raise ValueError(
            f"Contrast {name!r} has {count(weights.size, 'weight')}, and needs one for each of these "
            f"{len(labels)}: {listing(labels)}."
        )
    if not np.isfinite(weights).all() or not weights.any():
        raise ValueError(f"The weights of contrast {name!r} must be finite, and not all zero.")
    if isinstance(given, pd.Series) and set(given.index) == set(labels):
        return given[list(labels)].to_numpy(float)
    return weights


@dataclass(frozen=True, eq=False)
class Scheme:
    """A method of contrasts with its options."""

    method: Method
    ref: Control | None = None
    reverse: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.method, str):
            one_of("method", self.method, get_args(MethodName))
        elif not isinstance(self.method, Mapping | pd.DataFrame) or not len(self.method):
            raise TypeError('method must be a name such as "poly", or a dict of weights such as {"b - a": [-1, 1]}.')
        if self.reverse and self.name not in _REVERSIBLE:
            raise ValueError(f"reverse= does not apply to {self.name} contrasts. It is for {listing(_REVERSIBLE, 8)}.")

    @property
    def name(self) -> str:
        return self.method if isinstance(self.method, str) else "custom"

    @property
    def is_pairwise(self) -> bool:
        return self.name in ("pairwise", "revpairwise")

    @property
    def adjust(self) -> Adjustment:
        return _DEFAULT_ADJUSTMENTS.get(self.name, "none")

    def _controls(self, labels: Sequence[str], levels: Sequence[str]) -> list[int]:
        """`levels` are the labels without a column's name before a number."""
        if self.ref is None:
            return [len(labels) - 1 if self.name == "trt.vs.ctrlk" else 0]
        places = []
        for one in np.ravel(np.array(self.ref, object)).tolist():
            text = label_of(one)
            named = [place for place, own in enumerate(zip(labels, levels, strict=True)) if text in own]
            if isinstance(one, str) and named:
                places.append(named[0])
            elif isinstance(one, str) or one not in range(1, len(labels) + 1):
                raise ValueError(
                    f"ref={one!r} is none of the means.{suggestion(text, labels)} Give one of {listing(labels)} as "
                    f"text, or its position from 1 to {len(labels)}."
                )
            elif named and named[0] != one - 1:
                raise ValueError(
                    f"ref={one} could be the level {labels[named[0]]!r}, or the position of {labels[int(one) - 1]!r}. "
                    "Give the one that you mean as text."
                )
            else:
                places.append(int(one) - 1)
        if not 0 < len(set(places)) < len(labels):
            raise ValueError("ref= must name at least one control, and leave a mean to compare with it.")
        return sorted(set(places))

    def _against(self, controls: list[int], labels: Sequence[str], sign: str) -> Contrasts:
        treated = np.setdiff1d(np.arange(len(labels)), controls)
        control = labels[controls[0]] if len(controls) == 1 else f"avg({','.join(labels[one] for one in controls)})"
        weights = np.eye(len(labels))[treated]
        weights[:, controls] = -1 / len(controls)
        if self.reverse:
            return _from_dense([f"{control} {sign} {labels[one]}" for one in treated], -weights)
        return _from_dense([f"{labels[one]} {sign} {control}" for one in treated], weights)

    def among(self, labels: Sequence[str], levels: Sequence[str], sign: str) -> Contrasts:
        """`sign` goes between the two sides of a difference's name."""
        if not isinstance(self.method, str):
            given = {str(name): _given_weights(str(name), own, labels) for name, own in self.method.items()}
            return _from_dense(list(given), np.array(list(given.values())))
        size = len(labels)
        if size < 2:
            return _from_dense([], np.zeros((0, size)))
        shown = [f"({label})" if re.search(r"[-+*/]", label) else label for label in labels]
        steps = np.arange(1, size)
        if self.is_pairwise:
            return _differences(shown, pairs_among(size, self.reverse != (self.name == "revpairwise")), sign)
        if self.name in AGAINST_CONTROL:
            return self._against(self._controls(labels, levels), shown, sign)
        if self.name == "consec":
            pairs = np.column_stack([steps, steps - 1])
            return _differences(shown, pairs[:, ::-1] if self.reverse else pairs, sign)
        if self.name == "poly":
            return _from_dense(_DEGREES[: size - 1], whole_polynomials(size))
        if self.name in ("eff", "del.eff"):
            effects = (size * np.eye(size) - 1) / (size if self.name == "eff" else size - 1)
            return _from_dense([f"{label} effect" for label in shown], effects)
        is_earlier = np.arange(size) < steps[:, None]
        if self.name == "helmert":
            names = [f"{label} vs earlier" for label in shown[1:]]
            return _from_dense(names, steps[:, None] * np.eye(size)[1:] - is_earlier)
        changes = np.where(is_earlier, -1 / steps[:, None], 1 / (size - steps[:, None]))
        return _from_dense([f"{shown[k - 1]}|{shown[k]}" for k in steps], -changes if self.reverse else changes)
