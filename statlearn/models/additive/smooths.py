"""From a term and its training values to smooths: constrained, and in coefficients that make each penalty diagonal."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.inference.parts import Parts
from statlearn.models.additive.bases import Levels, Penalised, Piecewise, Radial, Tensor
from statlearn.models.additive.covariates import Covariates
from statlearn.models.additive.splines import cubic_spline, cyclic_spline, p_spline
from statlearn.models.additive.terms import SmoothTerm
from statlearn.models.additive.thin_plate import thin_plate
from statlearn.tables.values import Unusable

Knots = Mapping[str, Vector]

_DEFAULT_SIZE = 10
_SHRINKAGE = 0.1
_ROUNDING = 1e-9  # as a share of a direction's whole penalty
_MOST_FUNCTIONS = 2000


@dataclass(frozen=True, eq=False)
class Smooth:
    """One row of the summary: a term, or with `by` a factor, that term in one level."""

    label: str
    source: int  # the term's place among the formula's specials
    variables: list[str]
    basis: Piecewise | Radial | Tensor | Levels
    penalties: Matrix  # a row for each smoothing parameter, which holds its penalty's diagonal
    sp: list[float]  # negative where it is to be estimated
    by_level: int | None = None

    def __post_init__(self) -> None:
        if self.penalties.shape != (len(self.sp), self.basis.width):
            raise ValueError(f"the penalties of {self.label} do not match its basis")

    @property
    def width(self) -> int:
        return self.basis.width

    @property
    def is_random(self) -> bool:
        return isinstance(self.basis, Levels)

    def multipliers(self, inputs: Matrix) -> Vector | None:
        """What `by` multiplies each row by. `inputs` has a row for each variable, and then one for any `by`."""
        if len(inputs) == len(self.variables):
            return None
        return inputs[-1] if self.by_level is None else (inputs[-1] == self.by_level).astype(float)

    def fill(self, inputs: Matrix, out: Matrix, start: int) -> None:
        self.basis.fill(inputs[: len(self.variables)], out, start)
        if (multipliers := self.multipliers(inputs)) is not None:
            out[:, start : start + self.width] *= multipliers[:, None]

    def entries(self, inputs: Matrix) -> tuple[Index, Vector]:
        """A random effect's one column in each row, and its value."""
        assert isinstance(self.basis, Levels)
        codes, values = self.basis.entries(inputs[: len(self.variables)])
        return codes, values if (multipliers := self.multipliers(inputs)) is None else values * multipliers

    def combined(self, beta: Vector) -> "Smooth":
        """With the fitted function for its one column. A random effect stays as it is."""
        if isinstance(self.basis, Levels):
            return self
        return replace(self, basis=self.basis.transformed(beta[:, None]), penalties=self.penalties[:, :1])

    def only(self, kept: Mask) -> "Smooth":
        if kept.all():
            return self
        assert not isinstance(self.basis, Levels)
        basis = self.basis.transformed(np.eye(self.width)[:, kept])
        return replace(self, basis=basis, penalties=self.penalties[:, kept])


def _margin(basis: str, names: list[str], x: Covariates, k: int, orders: list[int], knots: Knots) -> Penalised:
    name, given = ", ".join(names), [knots[name] for name in names if name in knots]
    if given and (len(given) < len(names) or len(set(map(len, given))) > 1):
        raise Unusable(f"knots needs the same number of values for each of {name}.")
    if basis in ("tp", "ts"):
        found = thin_plate(name, x, k, orders, np.array(given) if given else None)
        return found.with_shrinkage([_SHRINKAGE] * found.free) if basis == "ts" else found
    k, own = k or _DEFAULT_SIZE, given[0] if given else None
    if basis == "ps":
        return p_spline(name, x, k, orders or [2], own)
    found = (cyclic_spline if basis == "cc" else cubic_spline)(name, x, k, own)
    return found.with_shrinkage([_SHRINKAGE**2, _SHRINKAGE]) if basis == "cs" else found


def _summing_to_zero(means: Vector) -> Matrix:
    """Orthonormal combinations of the columns, whose means are zero."""
    reflector = means / np.linalg.norm(means)
    reflector[0] += np.copysign(1, reflector[0])
    return (np.eye(len(means)) - np.outer(reflector, reflector) / abs(reflector[0]))[:, 1:]


def _as_margin(margin: Penalised, basis: str, x: Covariates, is_centred: bool) -> Penalised:
    """Coefficients become the function's values at even points, so that penalties mean the same in every margin."""
    if is_centred:
        margin = margin.transformed(_summing_to_zero(x.moments(margin.basis)[0]))
        margin = margin._replace(free=max(margin.free - 1, 0))
    if x.dimension == 1 and basis not in ("cr", "cs", "cc"):
        at_points = margin.basis.columns(np.linspace(x.ends[0], x.ends[1], margin.basis.width)[None])
        if np.linalg.cond(at_points) < np.finfo(float).eps ** -0.66:  # mgcv's limit
            margin = margin.transformed(np.linalg.inv(at_points))
    return margin._replace(penalty=margin.penalty / np.linalg.eigvalsh(margin.penalty)[-1])


class _Unconstrained(NamedTuple):
    basis: Piecewise | Radial | Tensor
    penalties: list[Matrix]
    free: int  # the number of functions that the penalties leave alone
    means: Vector | None = None


def _unconstrained(term: SmoothTerm, x: Covariates, knots: Knots) -> _Unconstrained:
    margins, ends = [], np.cumsum([0, *term.dimensions])
    for basis, k, orders, own in zip(term.bases, term.sizes, term.orders, map(slice, ends, ends[1:]), strict=True):
        values = x.only(own)
        margin = _margin(basis, term.variables[own], values, k, orders, knots)
        if term.kind == "s":
            return _Unconstrained(margin.basis, [margin.penalty], margin.free, margin.means)
        margins.append(_as_margin(margin, basis, values, term.kind == "ti"))
    tensor = Tensor([margin.basis for margin in margins])
    if tensor.width > _MOST_FUNCTIONS:
        raise Unusable(f"it has {tensor.width:,} basis functions, and the limit is {_MOST_FUNCTIONS:,}. Lower k.")
    penalties = [
        reduce(np.kron, [other.penalty if other is margin else np.eye(other.basis.width) for other in margins])
        for margin in margins
    ]
    return _Unconstrained(tensor, penalties, int(np.prod([margin.free for margin in margins])))


def _diagonalised(penalties: list[Matrix], free: int) -> tuple[Matrix, Matrix]:
    """A transform under which every penalty is diagonal, and those diagonals. The free functions come last."""
    sizes = np.array([np.trace(penalty) for penalty in penalties])
    balanced = np.array(penalties) / sizes[:, None, None]
    values, vectors = np.linalg.eigh(balanced.sum(axis=0))
    if not values[free] > 1e-15 * values[-1]:
        raise Unusable(
            "its knots lie so unevenly that the penalty loses its digits. Mend any outlier, or transform it."
        )
    curves, shares = vectors[:, free:] / np.sqrt(values[free:]), np.ones((1, len(values) - free))
    if len(penalties) > 1:
        whitened = curves.T @ balanced @ curves
        # Matrices that share their eigenvectors share them with any mixture that has no ties by accident.
        rotation = np.linalg.eigh(np.tensordot(np.pi ** np.arange(len(penalties)), whitened, 1))[1]
        curves, rotated = curves @ rotation, rotation.T @ whitened @ rotation
        shares = np.diagonal(rotated, axis1=1, axis2=2).copy()
        if np.abs(rotated - shares[:, None] * np.eye(len(rotation))).max() > np.sqrt(_ROUNDING):
            raise Unusable('a product of three or more shrinkage bases is not available. Use select=True, or "cr".')
        shares[shares < _ROUNDING] = 0
    return np.hstack([curves, vectors[:, :free]]), np.hstack([shares * sizes[:, None], np.zeros((len(sizes), free))])


def _curve(
    term: SmoothTerm, x: Covariates, knots: Knots, is_centred: bool, select: bool
) -> tuple[Piecewise | Radial | Tensor, Matrix]:
    basis, penalties, free, means = _unconstrained(term, x, knots)
    # This gives a smoothing parameter the scale that it has in mgcv. It sets only units, so some rows serve for many.
    largest = basis.largest_row(x.sample())
    penalties = [penalty * largest**2 / np.linalg.norm(penalty, 1) for penalty in penalties]
    constraint = np.eye(basis.width)
    if is_centred:
        constraint = _summing_to_zero(x.moments(basis)[0] if means is None else means)
        free = max(free - 1, 0)
    transform, diagonals = _diagonalised([constraint.T @ penalty @ constraint for penalty in penalties], free)
    if select and free:
        diagonals = np.vstack([diagonals, ~diagonals.any(axis=0)])
    return basis.transformed(constraint @ transform), diagonals


def smooths_of(term: SmoothTerm, source: int, parts: Parts[Matrix], knots: Knots, select: bool) -> list[Smooth]:
    """Each of the `parts` has a row for each variable, and then one for any `by`."""
    inputs = Covariates(parts, len(term.variables) + (term.by is not None))
    x = inputs.only(slice(len(term.variables)))
    basis: Piecewise | Radial | Tensor | Levels
    if term.is_random:
        basis = levels = Levels([len(term.levels.get(name, ())) for name in term.variables])
        if term.is_fixed or not (largest := x.parts.pooled(lambda own: np.abs(levels.entries(own)[1]).max(), max)):
            raise Unusable("a random effect needs its penalty, and values that are not all zero. Write a plain term.")
        penalties = np.full((1, basis.width), largest**2)
    else:
        # A curve that multiplies a varying number has a level of its own, which the intercept cannot take.
        by_is_number = term.by is not None and "by" not in term.levels
        scales_a_number = by_is_number and np.ptp(inputs.only(slice(-1, None)).ends) > 0
        basis, penalties = _curve(term, x, knots, term.kind != "ti" and not scales_a_number, select)
    penalties = penalties[:0] if term.is_fixed else penalties
    if len(term.sp) not in (0, len(penalties)):
        raise Unusable(f"sp has {len(term.sp)} values, and the term has {len(penalties)} smoothing parameters.")
    smooth = Smooth(term.label, source, term.variables, basis, penalties, term.sp or [-1.0] * len(penalties))
    if term.by is None:
        return [smooth]
    if "by" not in term.levels:
        return [replace(smooth, label=f"{term.label}:{term.by}")]
    numbered = list(enumerate(term.levels["by"]))[term.by_is_ordered :]  # an ordered factor's first is the baseline
    return [replace(smooth, label=f"{term.label}:{term.by}{level}", by_level=code) for code, level in numbered]
