"""Multinomial and ordinal regression by Newton's method, in orthonormal coordinates of the design."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.threads import serial_blas
from statlearn.design import Design, Working
from statlearn.solvers.families import Link
from statlearn.solvers.r_factor import RFactor, factorise

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_FLAT = 1e-7  # in these coordinates, a healthy fit's information is about the variance of a class indicator

# From coefficients to the deviance, and a function that gives the score and the information there.
Objective = Callable[[Vector], tuple[float, Callable[[], tuple[Vector, Matrix]]]]


@dataclass(frozen=True, eq=False)
class ClassProblem:
    design: Design
    y: Vector  # each row's class, from 0
    classes: int
    weights: Vector
    offset: Vector | None = None
    link: Link | None = None  # of the cumulative probabilities; none for multinomial


@dataclass(frozen=True, eq=False)
class ClassSolution:
    """Multinomial estimates run class by class from the second. Ordinal ones are the slopes, then the thresholds."""

    estimates: Vector  # zero where aliased
    root: Matrix  # of their covariance
    r_factor: RFactor  # of the design
    deviance: float
    converged: bool
    separating_direction: Vector | None

    @property
    def rank(self) -> int:
        return self.root.shape[1]


def _maximise(objective: Objective, theta: Vector, back: Matrix, r_factor: RFactor) -> ClassSolution:
    deviance, derivatives = objective(theta)
    for _ in range(_MOST_STEPS):
        score, information = derivatives()
        sizes, axes = np.linalg.eigh(information)
        root = axes / np.sqrt(np.maximum(sizes, 1e-14))
        step = root @ (score @ root)
        separated = bool(len(sizes) and sizes[0] < _FLAT)
        if converged := bool(score @ step < (1e-9 if separated else 1e-16) * (deviance + 0.1)):
            break
        for _ in range(_MOST_HALVINGS):
            tried, derivatives = objective(theta + step)
            if tried <= deviance * (1 + 1e-12):
                break
            step = step / 2
        else:
            break
        theta, deviance = theta + step, tried
    separating_direction = np.abs(back @ axes[:, sizes < _FLAT]).max(axis=1) if separated else None
    return ClassSolution(
        back @ (theta + step * converged),
        back @ root,
        r_factor,
        deviance,
        converged and not separated,
        separating_direction,
    )


def class_probabilities(eta: Matrix) -> Matrix:
    """Classes x rows, from the log odds of each class after the first."""
    return special.softmax(np.vstack([np.zeros(eta.shape[1]), eta]), axis=0)


def _multinomial(problem: ClassProblem, r_factor: RFactor) -> ClassSolution:
    design, weights, others = problem.design, problem.weights, problem.classes - 1
    codes, root, rank = problem.y.astype(np.intp), r_factor.root, r_factor.rank

    def objective(theta: Vector) -> tuple[float, Callable[[], tuple[Vector, Matrix]]]:
        p = class_probabilities(design.dot(root @ theta.reshape(others, rank).T).T)

        def derivatives() -> tuple[Vector, Matrix]:
            information = np.empty((others, rank, others, rank))
            for a in range(others):
                for b in range(a + 1):
                    gram = r_factor.orthonormal_gram(
                        design, weights * p[a + 1] * (1 - p[a + 1] if a == b else p[b + 1])
                    )
                    information[a, :, b] = information[b, :, a] = gram if a == b else -gram
            score = [design.tdot(weights * ((codes == a) - p[a])) @ root for a in range(1, others + 1)]
            return np.ravel(score), information.reshape(theta.size, theta.size)

        return -2 * float(weights @ np.log(np.maximum(p[codes, np.arange(len(codes))], 1e-300))), derivatives

    start = np.zeros((others, rank))
    if design.intercept:
        totals = np.maximum(np.bincount(codes, weights, problem.classes), 1e-300)
        start[:, 0] = np.log(totals[1:] / totals[0]) * r_factor.factor[0, 0]
    return _maximise(objective, start.ravel(), np.kron(np.eye(others), root), r_factor)


# The derivative of the log of each link's density.
_DENSITY_SLOPES: dict[str, Callable[[Vector, Vector], Vector]] = {
    "logit": lambda eta, mu: 1 - 2 * mu,
    "probit": lambda eta, mu: -eta,
    "cloglog": lambda eta, mu: -np.expm1(np.minimum(eta, 700)),
}


def _ordinal(problem: ClassProblem, r_factor: RFactor, link: Link) -> ClassSolution:
    """The design's intercept only centres the other columns: the thresholds take its place."""
    design, weights, cuts = problem.design, problem.weights, problem.classes - 1
    codes, root, slopes, unit = problem.y.astype(np.intp), r_factor.root[:, 1:], r_factor.rank - 1, r_factor.root[0, 0]

    def edge(limit: Vector, exists: Vector, beyond: float) -> tuple[Vector, Vector, Vector]:
        mu = link.inverse(limit)
        density = link.slope(limit, mu) * exists
        return np.where(exists, mu, beyond), density, density * _DENSITY_SLOPES[link.name](limit, mu)

    def objective(theta: Vector) -> tuple[float, Callable[[], tuple[Vector, Matrix]]]:
        eta, zeta = (
            design.dot(root @ theta[:slopes]) + (0 if problem.offset is None else problem.offset),
            np.append(unit * theta[slopes:], 0),
        )
        (top, f_top, g_top), (bottom, f_bottom, g_bottom) = (
            edge(zeta[codes] - eta, codes < cuts, 1),
            edge(zeta[codes - 1] - eta, codes > 0, 0),
        )
        p = np.maximum(top - bottom, 1e-300)

        def derivatives() -> tuple[Vector, Matrix]:
            a, b = f_top / p, -f_bottom / p  # the score for each of the row's two limits
            aa, bb, ab = weights * (a * a - g_top / p), weights * (b * b + g_bottom / p), weights * a * b

            def by_cut(above: Vector, below: Vector) -> Vector:
                return unit * (np.bincount(codes, above, cuts + 1)[:-1] + np.bincount(codes, below, cuts + 1)[1:])

            beside = unit**2 * np.bincount(codes, ab, cuts + 1)[1:-1]
            among_cuts = np.diag(unit * by_cut(aa, bb)) + np.diag(beside, 1) + np.diag(beside, -1)
            across = -unit * np.array(
                [design.tdot((aa + ab) * (codes == j) + (bb + ab) * (codes == j + 1)) @ root for j in range(cuts)]
            )
            among_slopes = r_factor.orthonormal_gram(design, np.maximum(aa + bb + 2 * ab, 0))[1:, 1:]
            score = np.append(-design.tdot(weights * (a + b)) @ root, by_cut(weights * a, weights * b))
            return score, np.block([[among_slopes, across.T], [across, among_cuts]])

        return (-2 * float(weights @ np.log(p)) if (np.diff(zeta[:-1]) > 0).all() else np.inf), derivatives

    level = 0 if problem.offset is None else np.average(problem.offset, weights=weights)
    start = np.append(
        np.zeros(slopes), (link.link(np.cumsum(np.bincount(codes, weights))[:-1] / weights.sum()) + level) / unit
    )
    back = np.block([[root[1:], np.zeros((design.p - 1, cuts))], [np.tile(-root[0], (cuts, 1)), unit * np.eye(cuts)]])
    return _maximise(objective, start, back, r_factor)


@serial_blas()
@np.errstate(all="ignore")
def fit_classes(problem: ClassProblem) -> ClassSolution:
    sums = problem.design.scan(None, lambda rows, _: Working(problem.weights[rows], None))
    r_factor = factorise(problem.design, sums, lambda: problem.weights, 1e-7)
    return _multinomial(problem, r_factor) if problem.link is None else _ordinal(problem, r_factor, problem.link)
