"""From an additive design and its response to the fit, with its smoothness, covariance and degrees of freedom."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.criteria import Criterion, CriterionName, Gcv, Marginal, Ubre
from statlearn.models.additive.gram import Gram, Inverse
from statlearn.models.additive.smoothness import Optimum, SmoothnessSearch
from statlearn.models.additive.working_model import AdditiveProblem, Working
from statlearn.solvers.dispersed_counts import best_over_theta
from statlearn.solvers.families import negative_binomial
from statlearn.solvers.glm_problem import pooled_mean
from statlearn.solvers.r_factor import RFactor, independent_columns

Method = Literal["GCV.Cp", "REML", "ML", "fREML"]

_ALIASED = 1e-11  # the share of a column's squared length that the earlier ones must leave
# For orthonormal parametric columns, whose information is about the mean response.
_SUSPECT_VARIANCE, _RIDGE = 1e5, 1e-9
_PRIOR_PRECISION = 0.1  # of a log smoothing parameter, which keeps the variance of an infinite one finite


class Settings(NamedTuple):
    method: Method
    gamma: float
    scale: float | None  # none where it is estimated
    sp: Vector  # negative where it is estimated
    estimates_theta: bool


def penalty_matrix(design: AdditiveDesign) -> Matrix:
    """Smoothing parameters x columns, in the order of a block's."""
    penalties, row = np.zeros((sum(len(smooth.sp) for smooth in design.smooths), design.p)), 0
    for smooth, place in zip(design.smooths, design.places[1:], strict=True):
        penalties[row : row + len(smooth.sp), place] = smooth.penalties
        row += len(smooth.sp)
    return penalties[:, design.order]


def _independent(gram: Matrix, candidates: Mask) -> Mask:
    """All columns but those candidates that earlier candidates add up to."""
    kept, places = np.ones(len(gram), bool), np.flatnonzero(candidates)
    kept[places] = independent_columns(gram[places[:, None], places], _ALIASED * gram.diagonal()[places])
    return kept


def _first_model(problem: AdditiveProblem) -> tuple[AdditiveProblem, RFactor, Working]:
    """The problem with orthonormal parametric columns, their factor, and the working model at a flat fit."""
    design, family = problem.design, problem.family
    level = None
    if not problem.is_linear:
        mean = pooled_mean(problem.parametric())
        inside = mean if family.bounds[0] < mean < family.bounds[1] else family.start(np.array([mean]), 1.0)[0]
        if not np.isfinite(level := float(family.link.link(np.asarray(inside)))):
            raise DataError(
                f"The response's mean lies outside what the {family.link.name} link allows. Use another link."
            )
    flat, r_factor = problem.flat_fit(level)
    problem = replace(problem, design=replace(design, mix=r_factor.root, is_reused=not problem.is_linear))
    beta = np.zeros(problem.design.p)
    beta[: r_factor.rank] = r_factor.factor @ flat
    if not np.isfinite((start := problem.working(beta, expected=True)).deviance):
        raise DataError(
            f"There is no valid flat fit to start from under the {family.link.name} link. Use another link."
        )
    return problem, r_factor, start


def _identifiable(problem: AdditiveProblem, start: Working, sp: Vector) -> tuple[AdditiveProblem, Working]:
    """Without the smooths' unpenalised functions that earlier terms have too, as s(x) and te(x, z) both have x."""
    design, q = problem.design, len(start.gram.dense)
    kept = np.ones(design.p, bool)
    kept[:q] = _independent(start.gram.dense, penalty_matrix(design)[sp != 0, :q].sum(axis=0) == 0)
    if kept.all():
        return problem, start
    by_column = kept[design.positions]
    by_column[design.places[0]] = True
    for smooth, place in zip(design.smooths, design.places[1:], strict=True):
        if not by_column[place].any() or (smooth.is_random and not by_column[place].all()):
            raise DataError(f"{smooth.label} has no penalty, and repeats other terms. Leave it out, or penalise it.")
    smooths = [one.only(by_column[place]) for one, place in zip(design.smooths, design.places[1:], strict=True)]
    problem = replace(problem, design=replace(design, smooths=smooths))
    return problem, problem.working(start.beta[by_column[design.order]], expected=True)


def _criterion(problem: AdditiveProblem, settings: Settings, unpenalised: int) -> Criterion:
    rows, gamma, scale = problem.size, settings.gamma, settings.scale
    if settings.method == "GCV.Cp":
        return Gcv("GCV", rows, gamma) if scale is None else Ubre("UBRE", rows, gamma, scale)
    integrated = 0 if settings.method == "ML" else unpenalised
    if rows <= gamma * integrated:
        raise DataError(f"REML needs more rows than gamma times the {integrated} unpenalised coefficients.")
    name: CriterionName = "ML" if settings.method == "ML" else "REML"
    return Marginal(name, rows, gamma, scale, integrated, problem.saturated, problem.has_shape)


def _search(problem: AdditiveProblem, settings: Settings, start: Working) -> SmoothnessSearch:
    penalties = penalty_matrix(problem.design) * (settings.sp != 0)[:, None]
    given = np.log(np.where(settings.sp < 0, np.nan, np.where(settings.sp == 0, 1, settings.sp)))
    criterion = _criterion(problem, settings, int((~penalties.any(axis=0)).sum()))
    return SmoothnessSearch(problem, criterion, penalties, given, start)


def _with_best_theta(problem: AdditiveProblem, settings: Settings, start: Working) -> tuple[AdditiveProblem, Optimum]:
    """The criterion is minimised over the negative binomial's theta too. Each fit starts from the best so far."""

    def fit(
        theta: float, best: tuple[AdditiveProblem, Optimum] | None
    ) -> tuple[float, tuple[AdditiveProblem, Optimum]]:
        own = replace(problem, family=negative_binomial(theta, problem.family.link.name))
        beta, log_sp = (start.beta, None) if best is None else (best[1].place.beta, best[1].log_sp)
        found = _search(own, settings, own.working(beta, expected=True)).run(log_sp)
        return found.place.value, (own, found)

    return best_over_theta(fit)


@dataclass(frozen=True, eq=False)
class AdditiveSolution:
    """Vectors are in the order of a block's columns, where the parametric ones are orthonormal."""

    problem: AdditiveProblem
    r_factor: RFactor  # of the parametric columns
    optimum: Optimum
    settings: Settings
    separating_direction: Vector | None  # of the parametric columns as they are

    @property
    def design(self) -> AdditiveDesign:
        return self.problem.design

    @property
    def criterion(self) -> Criterion:
        return self.optimum.place.surface.criterion

    @property
    def sp(self) -> Vector:
        return np.where(self.settings.sp < 0, np.exp(self.optimum.log_sp), self.settings.sp)

    @property
    def score(self) -> float:
        value = self.optimum.place.value
        if self.criterion.name == "REML":  # which depends on the scale of the unpenalised columns
            value += 2 * np.log(np.abs(self.r_factor.rows[:, self.r_factor.kept].diagonal())).sum()
        return self.criterion.score(value)

    @cached_property
    def gram(self) -> Gram:
        """The expected information."""
        surface = self.optimum.place.surface
        return self.problem.expected_gram(surface.working) if self.criterion.is_likelihood else surface.measured

    @cached_property
    def inverse(self) -> Inverse:
        """The posterior covariance, for a scale of one."""
        place = self.optimum.place
        return place.inverse if self.gram is place.surface.working.gram else Inverse.of(self.gram, place.penalty)

    @cached_property
    def edf(self) -> Vector:
        return 1 - self.inverse.diagonal * self.optimum.place.penalty

    @cached_property
    def reference_df(self) -> Vector:
        """The diagonal of 2F - F^2, where that of F is `edf`."""
        penalty = self.optimum.place.penalty
        return 1 - self.inverse.around(penalty).diagonal() * penalty

    def aic_df(self, scale: float) -> float:
        """Under REML or ML it allows for the smoothing parameters' uncertainty (Wood, Pya and Säfken 2016)."""
        place, is_free = replace(self.optimum.place, measuring=self.inverse), self.settings.sp < 0
        if not (self.criterion.is_likelihood and is_free.any()):
            return float(self.edf.sum())
        values, vectors = np.linalg.eigh(self.optimum.place.derivatives.hessian[is_free][:, is_free] / 2)
        is_curved = values > 1e-9
        moves = vectors[:, is_curved].T @ place.moves[is_free]
        through_mean = np.vecdot(self.gram.times(moves), moves) @ (1 / values[is_curved]) / scale
        whitened = place.whitened_parts
        identity = np.eye(whitened.shape[1])
        root_moves = np.tensordot(vectors.T, whitened[is_free], 1) * (np.tri(len(identity)) - identity / 2)
        sizes = (root_moves @ (identity - whitened.sum(axis=0)) * root_moves).sum(axis=(1, 2))
        through_root = sizes @ (1 / (np.maximum(values, 0) + _PRIOR_PRECISION))
        return float(min(self.edf.sum() + through_mean + through_root, self.reference_df.sum()))

    def reported(self, matrix: Matrix) -> Matrix:
        """Coefficients, or a row for each, in the formula's order and for the parametric columns as they are."""
        ordered, rank = matrix[self.design.positions], self.r_factor.rank
        return np.concatenate([self.r_factor.root @ ordered[:rank], ordered[rank:]])

    @property
    def root(self) -> Matrix:
        shared = self.reported(self.inverse.root)
        q, root = shared.shape[1], np.zeros((len(shared), self.design.p))
        root[:, :q] = shared
        rows = self.design.order[q:] + len(self.r_factor.aliased)
        root[rows, np.arange(q, self.design.p)] = np.sqrt(self.inverse.rest[q:])
        return root


def _optimised(problem: AdditiveProblem, settings: Settings, start: Working) -> tuple[AdditiveProblem, Optimum | None]:
    try:
        if settings.estimates_theta:
            return _with_best_theta(problem, settings, start)
        return problem, _search(problem, settings, start).run()
    except np.linalg.LinAlgError:
        return problem, None


def _plain_mean(problem: AdditiveProblem) -> float:
    """Of the response, without its weights."""
    return problem.parts().pooled(lambda rows: float(rows.y.sum())) / problem.size


def _separating_direction(problem: AdditiveProblem, optimum: Optimum | None) -> Vector | None:
    """Among the parametric columns. It costs a GLM, so it is sought only where one has little information."""
    if not problem.family.is_count:
        return None
    if optimum is not None:
        variances = optimum.place.inverse.diagonal[problem.design.places[0]]
        if variances.max(initial=0) * _plain_mean(problem) < _SUSPECT_VARIANCE:
            return None
    return problem.parametric_fit().separating_direction


def solve(problem: AdditiveProblem, settings: Settings) -> AdditiveSolution:
    problem, r_factor, start = _first_model(problem)
    problem, start = _identifiable(problem, start, settings.sp)
    found, optimum = _optimised(problem, settings, start)
    if (direction := _separating_direction(problem, optimum)) is not None:
        problem = replace(problem, ridge=_RIDGE * max(_plain_mean(problem), 1 / problem.size))
        found, optimum = _optimised(problem, settings, problem.working(start.beta, expected=True))
    if optimum is None:
        raise DataError(
            "The data do not determine the smooths, even with their penalties. Lower k or gamma, or leave out a term."
        )
    return AdditiveSolution(found, r_factor, optimum, settings, direction)
