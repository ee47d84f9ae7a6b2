"""The kinds of basis, as plain data. Each turns variables x rows into a block of rows x basis functions."""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.threads import spans

_BLOCK_CELLS = 60_000
_BUCKETS_PER_BREAK = 8


class Basis(ABC):
    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def fill(self, x: Matrix, out: Matrix, start: int) -> None:
        """Write the basis functions into `out`, from column `start`."""

    def columns(self, x: Matrix) -> Matrix:
        out = np.empty((x.shape[1], self.width))
        self.fill(x, out, 0)
        return out

    def moments(self, x: Matrix) -> Matrix:
        """The columns' means over the rows, and their mean squares."""
        blocks = (self.columns(x[:, rows]) for rows in spans(x.shape[1], _BLOCK_CELLS // self.width + 1))
        sums = ([np.ones(len(block)) @ block, np.einsum("ij,ij->j", block, block)] for block in blocks)
        return np.sum(list(sums), axis=0) / x.shape[1]

    def largest_row(self, x: Matrix) -> float:
        """The largest sum of a row's absolute values."""
        return float((np.abs(self.columns(x)) @ np.ones(self.width)).max())


@dataclass(frozen=True, eq=False)
class Piecewise(Basis):
    """Polynomials in the distance from the last break. The first and the last piece lie beyond the breaks."""

    breaks: Vector
    table: Matrix  # pieces x powers, of which there are at least four, x basis functions
    is_cyclic: bool = False

    def __post_init__(self) -> None:
        pieces, powers, _ = self.table.shape
        if self.breaks.shape != (pieces - 1,) or powers < 4 or not self.breaks[-1] > self.breaks[0]:
            raise ValueError("a spline's pieces do not match its knots")

    @property
    def width(self) -> int:
        return self.table.shape[2]

    @property
    def dimension(self) -> int:
        return 1

    @cached_property
    def _guide(self) -> Index:
        buckets, (low, high) = _BUCKETS_PER_BREAK * len(self.breaks), self.breaks[[0, -1]]
        own = np.minimum(((self.breaks - low) * (buckets / (high - low))).astype(np.intp), buckets - 1)
        return np.bincount(own + 1, minlength=buckets + 1).cumsum(dtype=np.uint32)

    def _located(self, x: Vector) -> tuple[Index, Vector]:
        from statlearn.models.additive.kernels import locate

        low, high = self.breaks[0], self.breaks[-1]
        return locate(low + (x - low) % (high - low) if self.is_cyclic else np.array(x), self.breaks, self._guide)

    def fill(self, x: Matrix, out: Matrix, start: int) -> None:
        from statlearn.models.additive.kernels import fill_pieces

        fill_pieces(*self._located(x[0]), self.table, out, start)

    def moments(self, x: Matrix) -> Matrix:
        from statlearn.models.additive.kernels import add_powers, piece_sums

        powers = np.zeros((len(self.table), 2 * self.table.shape[1] - 1))
        for rows in spans(x.shape[1], _BLOCK_CELLS):
            add_powers(*self._located(x[0, rows]), powers)
        return piece_sums(self.table, powers) / x.shape[1]

    def transformed(self, transform: Matrix) -> Self:
        table = self.table.reshape(-1, self.width) @ transform
        return replace(self, table=table.reshape(*self.table.shape[:2], -1))


def polynomial_powers(dimension: int, order: int) -> Index:
    """Monomials x variables: those of degree below `order`, with the first variable's power changing fastest."""
    mixes = itertools.product(range(order), repeat=dimension)
    return np.array([mix[::-1] for mix in mixes if sum(mix) < order])


def monomials(x: Matrix, order: int) -> Matrix:
    return np.prod(x.T[:, None, :] ** polynomial_powers(len(x), order), axis=2)


def radial_functions(x: Matrix, knots: Matrix, order: int) -> Matrix:
    """Rows x knots: the thin plate's Green's function (Wood 2003, section 2.1)."""
    from scipy.spatial.distance import cdist

    d, squares = len(x), cdist(x.T, knots.T, "sqeuclidean")
    scale = 4**order * np.pi ** (d / 2) * math.factorial(order - 1)
    if d % 2:
        return math.gamma(d / 2 - order) / scale * squares ** (order - d / 2)
    power = order - d // 2
    values = np.log(squares + 1e-300)  # the addend makes 0 log 0 zero
    values *= squares if power == 1 else squares**power
    values *= (-1) ** (power + 1) / (scale * math.factorial(power))
    return values


@dataclass(frozen=True, eq=False)
class Radial(Basis):
    """Sums of radial functions about the knots, and of the polynomials that the penalty leaves alone."""

    centre: Vector
    knots: Matrix  # variables x knots, less the centre
    order: int
    weights: Matrix  # (knots + monomials) x basis functions

    @property
    def width(self) -> int:
        return self.weights.shape[1]

    @property
    def dimension(self) -> int:
        return len(self.centre)

    def fill(self, x: Matrix, out: Matrix, start: int) -> None:
        knots, x = self.knots.shape[1], x - self.centre[:, None]
        for rows in spans(x.shape[1], _BLOCK_CELLS // knots + 1):
            curved = radial_functions(x[:, rows], self.knots, self.order) @ self.weights[:knots]
            out[rows, start : start + self.width] = curved + monomials(x[:, rows], self.order) @ self.weights[knots:]

    def transformed(self, transform: Matrix) -> Self:
        return replace(self, weights=self.weights @ transform)


@dataclass(frozen=True, eq=False)
class Tensor(Basis):
    """Combinations of the products of the margins' functions, among which the last margin changes fastest."""

    margins: list[Piecewise | Radial]
    transform: Matrix | None = None

    @property
    def width(self) -> int:
        return math.prod(one.width for one in self.margins) if self.transform is None else self.transform.shape[1]

    def fill(self, x: Matrix, out: Matrix, start: int) -> None:
        products, first = np.ones((1, x.shape[1])), 0
        for margin in self.margins:
            own = np.ascontiguousarray(margin.columns(x[first : first + margin.dimension]).T)
            products = (products[:, None] * own).reshape(len(products) * margin.width, -1)
            first += margin.dimension
        out[:, start : start + self.width] = products.T if self.transform is None else products.T @ self.transform

    def transformed(self, transform: Matrix) -> Self:
        return replace(self, transform=transform if self.transform is None else self.transform @ transform)


@dataclass(frozen=True, eq=False)
class Levels(Basis):
    """A column for each combination of the factors' levels, the first changing fastest, times the numeric variables."""

    counts: list[int]  # each variable's number of levels; 0 for a number

    @property
    def width(self) -> int:
        return math.prod(count for count in self.counts if count)

    def entries(self, x: Matrix) -> tuple[Index, Vector]:
        """Each row's one column that is not zero, and its value."""
        codes, values, stride = np.zeros(x.shape[1], np.intp), np.ones(x.shape[1]), 1
        for variable, count in zip(x, self.counts, strict=True):
            if count:
                codes += stride * variable.astype(np.intp)
                stride *= count
            else:
                values *= variable
        return codes, values

    def fill(self, x: Matrix, out: Matrix, start: int) -> None:
        codes, values = self.entries(x)
        out[:, start : start + self.width] = 0
        out[np.arange(len(codes)), start + codes] = values


class Penalised(NamedTuple):
    """A basis before any constraint, with its roughness penalty, which leaves `free` functions alone."""

    basis: Piecewise | Radial
    penalty: Matrix
    free: int
    means: Vector | None = None  # of the functions over the rows, if they are known already

    def transformed(self, transform: Matrix) -> "Penalised":
        means = None if self.means is None else self.means @ transform
        return Penalised(self.basis.transformed(transform), transform.T @ self.penalty @ transform, self.free, means)

    def with_shrinkage(self, shares: list[float]) -> "Penalised":
        """The free functions get these shares of the least penalty that any other has, so that they can vanish too."""
        values, vectors = np.linalg.eigh(self.penalty)
        values[: self.free] = values[self.free] * np.array(shares)
        return self._replace(penalty=(vectors * values) @ vectors.T, free=0)
