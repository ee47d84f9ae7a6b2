"""Inference after selection by repeated sample splitting (Meinshausen, Meier and Bühlmann, 2009).

Half the rows select columns, and the other half fit them without a penalty. The splits' Bonferroni-adjusted tests are
then pooled through their quantiles, at a price of 1 - log(least quantile). Intervals invert the pooled tests.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import count
from statlearn.base.random_streams import Stream
from statlearn.base.threads import serial_blas, thread_map
from statlearn.inference.distributions import interval_labels
from statlearn.models.penalised.path_validation import PathValidator
from statlearn.models.penalised.solver.likelihood import response_kind
from statlearn.models.penalised.solver.problem import NetProblem, NetSettings
from statlearn.output.table_result import TableResult
from statlearn.resampling.folds import Plan, shuffled
from statlearn.resampling.losses import Loss
from statlearn.resampling.scores import best_index
from statlearn.solvers.families import find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import refit

_LEAST_QUANTILE = 0.05
_INNER_FOLDS = 5
_OFTEN_SELECTED = 0.25
# A likelihood's Wald tests need some events for each coefficient.
_ROWS_PER_COLUMN = 2
_EVENTS_PER_COLUMN = 4
_ALIASING_TOL = 1e-7


@dataclass(frozen=True, eq=False)
class Splits:
    """Splits x contrasts x columns; NaN where a split did not select a column, or could not estimate it."""

    estimates: Matrix
    errors: Matrix
    df: Matrix  # splits x contrasts x 1

    def pooled(self, level: float) -> tuple[Matrix, Matrix, Matrix]:
        """Family-wise p-values, and the ends of simultaneous intervals."""
        splits = len(self.estimates)
        tested = np.isfinite(self.errors)
        tests = np.maximum(tested.sum(axis=(1, 2), keepdims=True), 1)
        price = 2 * (1 - np.log(_LEAST_QUANTILE))  # the 2 is for the two sides
        p_values = np.ones(tested.shape[1:])
        ends = np.full((2, *tested.shape[1:]), -np.inf)
        for side, estimates in enumerate((self.estimates, -self.estimates)):
            tails = np.sort(np.where(tested, tests * special.stdtr(self.df, -estimates / self.errors), np.inf), axis=0)
            for k in range(int(np.ceil(_LEAST_QUANTILE * splits)), splits + 1):
                p_values = np.minimum(p_values, price * tails[k - 1] * splits / k)
                bounds = estimates + special.stdtrit(self.df, (1 - level) * k / (splits * price * tests)) * self.errors
                ends[side] = np.maximum(ends[side], np.sort(np.where(tested, bounds, -np.inf), axis=0)[-k])
        return p_values, ends[0], -ends[1]


def _select(half: NetProblem, settings: NetSettings, loss: Loss, truth: Vector, most: float) -> Index:
    """The columns at the best lambda among those that select no more than `most`."""
    order = np.argsort(truth, kind="stable") if response_kind(half.family) != "gaussian" else np.arange(len(truth))
    labels = np.argsort(order) % _INNER_FOLDS
    plan = Plan.of(labels[None], range(_INNER_FOLDS), "")
    found = PathValidator(half, plan, loss, truth, diagnoses=False)(settings)
    selected = found.path.selected()
    estimates = np.where(selected.sum(axis=1) <= max(most, selected[0].sum()), found.scores.summary()[0], np.nan)
    return found.path.columns[1:][selected[best_index(estimates, loss)]]


def _unpenalised(half: NetProblem, columns: Index, contrast: int) -> tuple[Vector, Vector, float]:
    """For classes, each is set against the first on those two classes' rows, which estimates the same log odds."""
    if len(half.y) > 1:
        half = half.take(np.flatnonzero(half.y[0] + half.y[contrast + 1]))
    family = find_family("binomial" if len(half.y) > 1 else half.family)
    design = half.design.select(np.append(np.zeros(int(half.intercept), np.intp), columns))
    problem = Problem(design, half.y[-1 if len(half.y) == 1 else contrast + 1], family, half.weights, half.offset)
    found = refit(problem, tol=_ALIASING_TOL)
    df, r_factor = design.n - found.r_factor.rank, found.r_factor
    mu = family.link.inverse(problem.predictor(found.beta))
    pearson = (problem.y - mu) ** 2 / family.variance(mu) * (1 if half.weights is None else half.weights)
    dispersion = pearson.sum() / max(df, 1)
    if family.fixed_dispersion:  # counts are often more spread than the family says, and never safely less
        dispersion = 1 if np.isin(problem.y, (0, 1)).all() and half.weights is None else max(dispersion, 1)
    errors = np.sqrt(dispersion * np.square(r_factor.root).sum(axis=1))
    errors[r_factor.entangled | (errors == 0) | (not found.converged) | (df < 1)] = np.nan
    return np.where(np.isnan(errors), np.nan, found.beta)[half.intercept :], errors[half.intercept :], max(df, 1)


@serial_blas()
def split_estimates(
    problem: NetProblem, settings: NetSettings, loss: Loss, truth: Vector, splits: int, seed: int
) -> Splits:
    if problem.weights is not None:
        used = np.flatnonzero(problem.weights)
        problem, truth = problem.take(used), truth[used]
    n = problem.design.n
    contrasts = max(len(problem.y) - 1, 1)
    strata = None
    most = n / 2 / _ROWS_PER_COLUMN
    if response_kind(problem.family) != "gaussian":
        strata = truth.astype(np.int64) if len(problem.y) > 1 else (truth > 0).astype(np.int64)
        informative = [
            (y > 0).sum() for y in (problem.y if response_kind(problem.family) != "binomial" else (truth, 1 - truth))
        ]
        most = min(informative) / 2 / _EVENTS_PER_COLUMN
        if min(informative) < 2 * _INNER_FOLDS:
            raise ValueError(
                f"Sample splitting needs at least {2 * _INNER_FOLDS} rows of each outcome, and one has "
                f"{min(informative)}."
            )
    if n < 4 * _INNER_FOLDS:
        raise ValueError(f"Sample splitting needs at least {4 * _INNER_FOLDS} rows, and there are {n}.")
    unknown = np.full((splits, contrasts, problem.design.p), np.nan)
    result = Splits(unknown, unknown.copy(), np.ones((splits, contrasts, 1)))
    settings = replace(settings, relax=False)

    def run(job: tuple[int, Index]) -> None:
        split, order = job
        columns = _select(problem.take(order[: n // 2]), settings, loss, truth[order[: n // 2]], most)
        for contrast in range(contrasts if len(columns) else 0):
            with np.errstate(all="ignore"):
                estimates, errors, df = _unpenalised(problem.take(order[n // 2 :]), columns, contrast)
            result.estimates[split, contrast, columns], result.errors[split, contrast, columns] = estimates, errors
            result.df[split, contrast] = df

    stream = Stream(seed)
    thread_map(run, [(split, shuffled(stream, n, strata)) for split in range(splits)])
    return result


class _SplitTable(TableResult):
    def _shown(self) -> pd.DataFrame:
        table = self.table
        worth_showing = (table["selected"] >= _OFTEN_SELECTED) | (table["p_value"] < 1)
        return table[worth_showing].sort_values(["p_value", "selected"], ascending=[True, False])


def inference_table(found: Splits, names: Sequence[str], level: float) -> TableResult:
    """`names` has one for each column but the first, contrast after contrast."""
    estimates = found.estimates[..., 1:].reshape(len(found.estimates), -1)
    p_values, lower, upper = (values[:, 1:].ravel() for values in found.pooled(level))
    shares = np.isfinite(estimates).mean(axis=0)
    medians = np.full(len(names), np.nan)
    medians[shares > 0] = np.nanmedian(estimates[:, shares > 0], axis=0)
    lower_label, upper_label = interval_labels(level)
    columns = {"estimate": medians, lower_label: lower, upper_label: upper, "selected": shares, "p_value": p_values}
    notes = [
        f"From {count(len(estimates), 'random split')}: "
        "half the rows select columns, and the other half fit them without a penalty. "
        "The p-values and intervals hold for all columns at once, provided that the selection keeps the columns "
        "that matter.",
        "estimate: the median over the splits that selected the column. Columns that few selected are only in .table.",
    ]
    return _SplitTable(["Inference after selection, by sample splitting"], pd.DataFrame(columns, names), notes)
