"""Maximum likelihood for a statsmodels model with several linear predictors.

statsmodels supplies each row's log likelihood. Its own derivatives are wrong for some of these models, and it has no
weights, so the derivatives here are differences in the predictors, and Newton's method follows them.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, listing
from statlearn.models.wrapped.adapter import NOT_CONVERGED, UNBOUNDED
from statlearn.models.wrapped.basis import Basis
from statlearn.solvers.newton import Objective, Point, Quadratic, minimise

RowLikelihood = Callable[[Sequence[Vector]], Vector]  # from the parameters of each predictor's `exog`

_STEP = 5e-4  # in a predictor; it leaves about seven digits in both derivatives
_NO_GAIN = 1e-10  # in deviance
_LEAST_CURVATURE = 1e-10
_TAKES_PART = 0.1


@dataclass(frozen=True, eq=False)
class Part:
    """One linear predictor, and where its coefficients start."""

    basis: Basis
    start: Vector
    offset: Vector | None = None

    @property
    def exog(self) -> Matrix:
        """For statsmodels: the columns, any offset, and ones by which to move every row's predictor."""
        columns = self.basis.columns
        return np.column_stack([columns, *([] if self.offset is None else [self.offset]), np.ones(len(columns))])

    def params(self, beta: Vector, shift: float) -> Vector:
        return np.append(beta, [shift] if self.offset is None else [1, shift])


@dataclass(frozen=True, eq=False)
class Maximum:
    """The estimates of all the parts in turn, for the designs' own columns."""

    names: list[str]
    values: Vector
    root: Matrix
    loglik: float
    warnings: tuple[str, ...]


class _Deviance(Objective):
    def __init__(self, row_likelihood: RowLikelihood, parts: Sequence[Part], weights: Vector) -> None:
        self.row_likelihood = row_likelihood
        self.parts = parts
        self.weights = weights
        self.edges = np.cumsum([len(part.start) for part in parts])[:-1]
        self.information = np.empty((0, 0))  # at the last point that the search moved to

    def _rows(self, at: Vector, shifts: Vector) -> Vector:
        pieces = zip(self.parts, np.split(at, self.edges), shifts, strict=True)
        return self.weights * self.row_likelihood([part.params(beta, shift) for part, beta, shift in pieces])

    def evaluate(self, at: Vector) -> Point:
        here = self._rows(at, np.zeros(len(self.parts)))
        return Point(-2 * float(here.sum()), lambda: self._quadratic(at, here))

    def _quadratic(self, at: Vector, here: Vector) -> Quadratic:
        columns, steps = [part.basis.columns for part in self.parts], _STEP * np.eye(len(self.parts))
        gradient, bends = [], []
        for own, step in zip(columns, steps, strict=True):
            above, below = self._rows(at, step), self._rows(at, -step)
            gradient.append((above - below) @ own / (2 * _STEP))
            bends.append(above + below - 2 * here)
        blocks = {(j, j): (own.T * bends[j]) @ own for j, own in enumerate(columns)}
        for j, k in itertools.combinations(range(len(columns)), 2):
            both = self._rows(at, steps[j] + steps[k]) + self._rows(at, -steps[j] - steps[k]) - 2 * here
            blocks[j, k] = (columns[j].T * (both - bends[j] - bends[k]) / 2) @ columns[k]
            blocks[k, j] = blocks[j, k].T
        information = -np.block([[blocks[j, k] for k in range(len(steps))] for j in range(len(steps))]) / _STEP**2
        if not np.isfinite(information).all():  # at the edge of what can be computed, so the search ends
            return Quadratic(at, np.zeros(len(at)), np.nan)
        self.information = information
        # Where the likelihood is not concave, the size of its curvature still gives a step uphill of a fit length.
        curvatures, axes = np.linalg.eigh(information)
        concave = (axes * np.abs(curvatures)) @ axes.T
        return replace(Quadratic.of(at, np.concatenate(gradient), concave), rounding=_NO_GAIN * self.weights.mean())


def _unbounded(parts: Sequence[Part], root: Matrix) -> list[str]:
    """The coefficients that move along a direction in which the likelihood is flat."""
    names = []
    for part, own in zip(parts, np.split(root, np.cumsum([len(part.start) for part in parts])[:-1]), strict=True):
        basis = part.basis
        flat = own[:, np.abs(basis.columns @ own).max(axis=0) > UNBOUNDED]
        sizes = np.abs(basis.to_design @ flat) * np.linalg.norm(np.linalg.inv(basis.to_design), axis=0)[:, None]
        names += [
            basis.names[j] for j in np.flatnonzero((sizes > _TAKES_PART * sizes.max(axis=0)).any(axis=1)).tolist()
        ]
    return names


def maximise(row_likelihood: RowLikelihood, parts: Sequence[Part], weights: Vector, maxit: int) -> Maximum:
    """Weights count cases. The covariance is from the observed information."""
    deviance = _Deviance(row_likelihood, parts, weights)
    start = deviance.evaluate(np.concatenate([part.start for part in parts]))
    found = minimise(deviance, start, maxit) if np.isfinite(start.deviance) else None
    if found is None or not deviance.information.size:
        raise DataError("The likelihood cannot be computed at the starting values. Look for far outliers in the data.")
    curvatures, axes = np.linalg.eigh(deviance.information / weights.mean())
    root = axes / np.sqrt(curvatures.clip(_LEAST_CURVATURE))
    warnings = [] if found.converged else [f"{NOT_CONVERGED} Raise maxit, or try a simpler model."]
    if unbounded := _unbounded(parts, root):
        warnings.append(
            f"The data put no bound on {listing(unbounded, 8, quote=False)}: the likelihood is flat there, or rises "
            "for ever. Those estimates and their errors mean nothing. Merge levels, or try a simpler model."
        )
    to_design = block_diag(*(part.basis.to_design for part in parts))
    names = [name for part in parts for name in part.basis.names]
    root = to_design @ root / np.sqrt(weights.mean())
    return Maximum(names, to_design @ found.estimate, root, -found.deviance / 2, tuple(warnings))
