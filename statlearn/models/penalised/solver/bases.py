"""The group lasso is solved in another basis, one fit at a time, and then brought back to the user's columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.design import Design, Working
from statlearn.design.parts import Term, width
from statlearn.models.penalised.solver.problem import Fits, NetProblem, NetSettings, Path
from statlearn.models.penalised.solver.spreads import spreads

LEAST_AXIS = 1e-10  # a smaller share of the variance is taken for rounding error
_LEAST_LEVEL = 1e-6  # of the columns' means, along a direction in which they do not vary

Solve = Callable[[NetProblem, NetSettings, Fits], Path]


def _whitening(problem: NetProblem, term: Term, weights: Vector) -> tuple[Matrix, Vector]:
    """A matrix that makes the term's columns orthonormal over the training rows, and their standard deviations."""
    sums = Design(problem.design.n, ((), term)).scan(None, lambda rows, _: Working(weights[rows], None))
    means = sums.gram[0, 1:]
    spread = spreads(sums.centre[1:], means, sums.gram.diagonal()[1:])
    inverse = np.divide(1, spread, np.zeros_like(spread), where=spread > 0)
    sizes, axes = np.linalg.eigh((sums.gram[1:, 1:] - np.outer(means, means)) * np.outer(inverse, inverse))
    kept = sizes > LEAST_AXIS
    if not problem.intercept:
        levels = (sums.centre[1:] + means) * inverse
        if np.linalg.norm(levels @ axes[:, ~kept]) > _LEAST_LEVEL * (1 + np.linalg.norm(levels)):
            raise DataError(
                "Without an intercept, one term's columns add up to a constant, as the first factor's do. group=True "
                "penalises a term's spread, and so cannot fit its level. Keep the intercept, or use standardize=False."
            )
    return inverse[:, None] * axes[:, kept] / np.sqrt(sizes[kept]), spread


def whitened_path(problem: NetProblem, settings: NetSettings, fit: Fits, solve: Solve) -> Path:
    """The group lasso on orthonormalised groups, so that neither a reference level nor a basis changes the fit."""
    from scipy import sparse

    problem = problem.only_seeing(fit.rows(0))
    weights = fit.weights(problem.weights)[0]
    spread = np.zeros(problem.design.p)
    blocks = []
    first = 0
    group_sizes = dict(zip(settings.starts[:-1].tolist(), np.diff(settings.starts).tolist(), strict=True))
    for term in problem.design.terms:
        size = width(term)
        block = sparse.eye_array(size)
        if group_sizes.get(first, 1) > 1:
            block, spread[first : first + size] = _whitening(problem, term, weights)
            group_sizes[first] = block.shape[1]
        blocks.append(block)
        first += size
    mix = sparse.block_diag([sparse.coo_array(block) for block in blocks], "csc")
    origins, counts = np.array(list(group_sizes)), np.array(list(group_sizes.values()))
    inner = replace(
        settings,
        starts=np.append(0, np.cumsum(counts[counts > 0])),
        penalty_factor=np.repeat(settings.penalty_factor[origins], counts),
        lower=np.repeat(settings.lower[origins], counts),
        upper=np.repeat(settings.upper[origins], counts),
    )
    found = solve(replace(problem, design=problem.design.mixed(mix)), inner, fit)
    back = mix[:, found.columns].tocsr()
    columns = np.flatnonzero(np.diff(back.indptr))
    spread = np.where(spread > 0, spread, abs(back) @ found.spreads)

    def restored(path: Path) -> Path:
        values = (back[columns] @ path.values.reshape(-1, len(path.columns)).T).T.reshape(*path.values.shape[:2], -1)
        return replace(
            path,
            columns=columns,
            values=values,
            spreads=spread[columns],
            relaxed=path.relaxed and restored(path.relaxed),
        )

    return restored(found)
