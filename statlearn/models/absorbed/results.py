"""From a model's rows to its estimates, effects and measures."""

from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, listing
from statlearn.design import Design
from statlearn.inference.estimates import Estimates, NullSpace, aliasing_note
from statlearn.models.absorbed.absorber import Groupings
from statlearn.models.absorbed.effects import Effects
from statlearn.models.absorbed.errors import absorbed_parameters, fewest_clusters, meat, root_of
from statlearn.models.absorbed.instruments import WEAK, FirstStage, InstrumentTests
from statlearn.models.absorbed.rows import PanelRows
from statlearn.models.absorbed.solver import Solution, WithinColumns, solve_glm
from statlearn.solvers.families import Family
from statlearn.solvers.least_squares import least_squares
from statlearn.solvers.r_factor import ALIASING_TOL

_TROUBLES = {
    "separated": "Some coefficient or effect is infinite: the terms predict the response perfectly in some rows, as a "
    "level with no events does. Its standard error and p-value mean nothing. Merge levels, or leave the term out.",
    "indefinite": "The clustered covariance had negative eigenvalues, which were set to zero, as in fixest.",
    "unfinished": "The fit did not converge. Look for an outlier, or use the family's usual link.",
}


@dataclass(frozen=True, eq=False)
class Solved:
    solution: Solution
    measures: dict[str, float]
    tests: InstrumentTests | None = None
    unexplained: Vector | None = None  # by the instruments, of each row's prediction


def _sum_of_squares(y: Vector, weights: Vector, is_centred: bool) -> float:
    deviations = y - weights @ y / weights.sum() if is_centred else y
    return np.einsum("i,i,i", weights, deviations, deviations)


def _least_squares(rows: PanelRows, x: Matrix, offset: Vector, names: list[str]) -> Solved:
    """As in fixest, the R² of a model with instruments is its second stage's."""
    response, has_intercept = rows.training.response, rows.training.blueprint.terms.intercept
    y = response.y - offset
    weights = np.broadcast_to(1.0, len(y)) if response.weights is None else response.weights
    total = _sum_of_squares(y, weights, has_intercept)
    instruments = [] if rows.instruments is None else list(rows.instruments.T)
    columns = WithinColumns(rows.groupings, [y, *x.T[int(has_intercept) :], *instruments])
    columns.absorb(weights)
    within = None if rows.groupings is None else _sum_of_squares(y, weights, True)
    own, stage = [names[j].removeprefix("fit_") for j in rows.instrumented], None
    if rows.instruments is not None:
        stage = FirstStage(x, rows.instrumented, rows.instruments, weights, has_intercept)
        x = stage.fitted(own)
    fit = least_squares(Design.of(x, has_intercept), y, response.weights)
    unexplained = None if stage is None else stage.residuals @ fit.beta[rows.instrumented]
    errors = fit.residuals if unexplained is None else fit.residuals - unexplained
    rss = fit.rss if stage is None else float(weights @ errors**2)
    effects = columns.effects_left(fit.beta[int(has_intercept) :])
    solution = Solution(x, fit, errors, weights, rss, effects)
    absorbed = absorbed_parameters(rows.groupings)
    left, share = len(y) - fit.r_factor.rank - absorbed, fit.rss / total
    measures = {"r_squared": 1 - share, "adj_r_squared": 1 - share * (len(y) - has_intercept) / max(left, 1)}
    if within is not None:
        measures["within_r_squared"] = 1 - fit.rss / within
    measures["rmse"] = (solution.deviance / weights.sum()) ** 0.5
    return Solved(solution, measures, None if stage is None else stage.tests(own, y, errors, absorbed), unexplained)


@np.errstate(divide="ignore", invalid="ignore")
def solve(rows: PanelRows, family: Family, is_linear: bool, names: list[str]) -> Solved:
    frame, response = rows.training.frame, rows.training.response
    frame.blueprint.check_memory(3 * 8 * frame.design.n * frame.design.p)
    frame.blueprint.check_memory_of_inverse()
    x = np.require(frame.design.dense(), requirements=["F", "W", "O"])
    offset = np.broadcast_to(0.0, len(x)) if frame.offset is None else frame.offset
    if is_linear:
        return _least_squares(rows, x, offset, names)
    found = solve_glm(rows.groupings, x, frame.design.intercept, response.y, response.row_weights, offset, family)
    assert found.means is not None
    return Solved(found, {"squared_correlation": np.corrcoef(response.y, found.means)[0, 1] ** 2})


def effects_of(groupings: Groupings, solution: Solution) -> Effects:
    from statlearn.models.absorbed.kernels import linked_levels

    values = np.where(groupings.counts > 0, solution.effects, np.nan)
    return Effects.of(
        values, groupings.edges, linked_levels(groupings.codes, groupings.size), float(solution.fit.beta[0])
    )


def _loglik(rows: PanelRows, family: Family, solution: Solution) -> float:
    """In fixest, the likelihood of least squares ignores weights, and Poisson counts need not be whole."""
    response = rows.training.response
    y, means = response.y, solution.means
    if means is None:
        return float(-len(y) * (np.log(2 * np.pi * (solution.residuals @ solution.residuals) / len(y)) + 1) / 2)
    weights = response.row_weights
    if family.name == "poisson" and family.saturated is not None:
        return float(weights @ family.saturated(y, 1) - solution.deviance / 2)
    trials = weights if response.trials is None else response.trials
    return family.loglik(y, lambda: means, weights, trials, solution.deviance)


def _middle(rows: PanelRows, solution: Solution, ways: list[Index], left: int) -> tuple[Matrix, int]:
    """Of a robust covariance, with its degrees of freedom."""
    r_factor, size = solution.fit.r_factor, len(solution.residuals)
    found = meat(solution.x, r_factor.root, solution.weights * solution.residuals, ways)
    if not ways:
        return found * size / left, left
    clusters, parameters = fewest_clusters(ways), r_factor.rank + absorbed_parameters(rows.groupings, ways)
    return found * clusters / (clusters - 1) * (size - 1) / (size - parameters), clusters - 1


def estimates_of(
    rows: PanelRows, family: Family, is_linear: bool, solution: Solution, names: list[str], ways: list[Index] | None
) -> tuple[Estimates, Estimates, list[str]]:
    """Those that are shown; the same with the intercept that fixed effects stand for; and warnings.

    `ways` of clustering are None for plain errors, and empty for robust ones.
    """
    r_factor, size, absorbed = solution.fit.r_factor, len(solution.residuals), absorbed_parameters(rows.groupings)
    if (left := size - r_factor.rank - absorbed) <= 0:
        raise DataError(
            f"There are {count(size, 'row')} for {r_factor.rank + absorbed:,} coefficients and fixed effects, which "
            "leaves none to estimate errors by. Leave out a term or a grouping."
        )
    dispersion = 1.0 if family.fixed_dispersion else solution.weights @ solution.residuals**2 / left
    plain = dispersion * (1 if is_linear else (size - 1) / left) * np.eye(r_factor.rank)
    middle, df = (plain, left) if ways is None else _middle(rows, solution, ways, left)
    loglik, is_t = _loglik(rows, family, solution), is_linear or not family.fixed_dispersion

    def after(skipped: int) -> tuple[Estimates, bool]:
        kept = r_factor.kept[skipped:]
        root = np.zeros((len(names), len(kept)))
        root[kept], was_mended = root_of(r_factor.root[kept], middle)
        found = Estimates(
            names[skipped:],
            solution.fit.beta[skipped:],
            root[skipped:],
            columns=np.arange(skipped, len(names)),
            null_space=None if skipped else NullSpace.of(r_factor, float(solution.weights.sum()), ALIASING_TOL),
            aliased=r_factor.aliased - skipped,
            loglik=loglik,
            deviance=solution.deviance,
            extra_parameters=absorbed + skipped,
            df_residual=left,
            df=df if is_t else np.inf,
            contrast_df=df if is_t else np.inf,
            is_exact=is_t,
        )
        return found, was_mended

    shown, was_mended = after(int(rows.groupings is not None))
    return shown, after(0)[0], [_TROUBLES["indefinite"]] if was_mended else []


def warnings_of(solved: Solved, names: list[str], has_effects: bool) -> list[str]:
    r_factor, found = solved.solution.fit.r_factor, []
    if len(r_factor.aliased) and has_effects:
        lost = listing([names[j] for j in r_factor.aliased], quote=False)
        found.append(f"The fixed effects and the earlier terms explain {lost}, whose coefficient is NaN.")
    elif len(r_factor.aliased):
        found.append(aliasing_note(r_factor, names))
    if solved.solution.trouble:
        found.append(_TROUBLES[solved.solution.trouble])
    if solved.tests is not None and not solved.tests.least_f >= WEAK:
        found.append(
            f"The instruments are weak: the first stage's F is {solved.tests.least_f:.3g}, below {WEAK}. The estimates "
            "lean towards those of least squares, and their intervals are too narrow."
        )
    return found
