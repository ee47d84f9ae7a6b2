"""Checks of a regression's assumptions: collinearity, constant variance, independence and dispersion."""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import listing, one_of, warn
from statlearn.base.threads import spans
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.hypothesis_test import HypothesisTest
from statlearn.inference.term_changes import TermColumns
from statlearn.models.regression.fitted_rows import FittedRows
from statlearn.models.regression.regression import Regression
from statlearn.solvers.least_squares import least_squares
from statlearn.solvers.r_factor import RFactor

Alternative = Literal["greater", "less", "two.sided"]

_EXACT_BELOW = 100  # rows, as in R's dwtest
_BLOCK_CELLS = 200_000


def _no_test(title: str, name: str, reason: str, df: tuple[float, ...] = ()) -> HypothesisTest:
    warn(reason)
    return HypothesisTest(title, name, np.nan, df, np.nan, (reason,), np.nan if df else None)


def _df_residual(model: Regression) -> int:
    return model.statistics.nobs - model.solution.r_factor.rank


def _without_residuals(model: Regression, title: str, name: str) -> HypothesisTest | None:
    if _df_residual(model) > 1 and not model.is_perfect:
        return None
    return _no_test(title, name, "The fit leaves too little residual variation for this test.")


def variance_inflation(blueprint: Blueprint, r_factor: RFactor) -> pd.Series | pd.DataFrame:
    """VIFs or, where a term has several columns, Fox and Monette's generalised ones."""
    labels = blueprint.terms.labels
    if not blueprint.terms.intercept:
        warn("Without an intercept, VIFs measure the columns' distance from zero as well as their collinearity.")
    centred, values = r_factor.factor[int(blueprint.terms.intercept) :], []
    for group in TermColumns(blueprint).values():
        if r_factor.entangled[group].any():
            values.append(np.inf)
        else:
            own = centred[:, group] / r_factor.norms[group]
            root = r_factor.root[group] * r_factor.norms[group, None]
            values.append(np.linalg.det((own.T @ own) @ (root @ root.T)))
    if infinite := [label for label, value in zip(labels, values, strict=True) if value == np.inf]:
        warn(f"The VIF of {listing(infinite, quote=False)} is infinite: their columns are exactly collinear.")
    widths = np.array(blueprint.widths)
    if (widths == 1).all():
        return pd.Series(values, labels, float)
    return pd.DataFrame({"GVIF": values, "Df": widths, "GVIF^(1/(2*Df))": np.array(values) ** (0.5 / widths)}, labels)


def breusch_pagan(model: Regression, rows: FittedRows, studentize: bool) -> HypothesisTest:
    """Whether the squared Pearson residuals vary with the model's columns."""
    title = "Studentised Breusch-Pagan test" if studentize else "Breusch-Pagan test"
    if (empty := _without_residuals(model, title, "BP")) is not None:
        return empty
    design, kept = rows.problem.weighted_rows().design, model.solution.r_factor.kept
    squares = rows.residuals("pearson")[rows.prior_weights > 0] ** 2
    excess = squares / squares.mean() - 1
    if design.intercept:  # the fit has settled which columns count, under its own tolerance and weights
        found = least_squares(design if len(kept) == design.p else design.select(kept), excess, tol=0)
    else:
        found = least_squares(Design(design.n, ((), *design.terms)), excess, tol=model.tol)
    explained, df = excess @ excess - found.rss, found.r_factor.rank - 1
    if not df:
        note = "The model has no predictor for the variance to change with."
        return HypothesisTest(title, "BP", np.nan, (df,), np.nan, (note,))
    statistic = len(excess) * explained / (excess @ excess) if studentize else explained / 2
    note = "A small p-value says that the variance changes with the predictors."
    return HypothesisTest(title, "BP", statistic, (df,), float(chi_square_tail(statistic, df)), (note,))


def _exact_durbin_watson(basis: Matrix, statistic: float) -> float:
    """P(DW < statistic) by Imhof's integral, for few rows."""
    from scipy.integrate import quad

    differences = np.diff(np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :], axis=0)
    weights = np.linalg.eigvalsh(differences.T @ differences) - statistic

    def integrand(u: float) -> float:
        return float(np.sin(np.arctan(weights * u).sum() / 2) * np.exp(-np.log1p((weights * u) ** 2).sum() / 4) / u)

    return float(np.clip(0.5 - quad(integrand, 0, np.inf, epsabs=1e-13, limit=500, full_output=1)[0] / np.pi, 0, 1))


def _normal_durbin_watson(basis: Callable[[slice], Matrix], n: int, rank: int, statistic: float) -> float:
    """The same from Durbin and Watson's mean and variance, whose traces need only first and second differences."""
    first = np.zeros((rank, rank))
    second = 0.0
    df = n - rank
    for rows in spans(n - 1, max(_BLOCK_CELLS // max(rank, 1), 100)):
        steps = np.diff(basis(slice(rows.start, rows.stop + 2)), axis=0)
        own = steps[: rows.stop - rows.start]
        first += own.T @ own
        second += np.square(np.diff(steps, axis=0)).sum()
        if rows.start == 0:
            second += np.square(steps[0]).sum()
        if rows.stop == n - 1:
            second += np.square(own[-1]).sum()
    total = 2 * (n - 1) - np.trace(first)
    variance = 2 * (2 * (3 * n - 4) - 2 * second + np.square(first).sum() - total**2 / df) / (df * (df + 2))
    return float(special.ndtr((statistic - total / df) / np.sqrt(variance)))


def durbin_watson(model: Regression, rows: FittedRows, alternative: Alternative) -> HypothesisTest:
    one_of("alternative", alternative, get_args(Alternative))
    title = "Durbin-Watson test"
    if (empty := _without_residuals(model, title, "DW")) is not None:
        return empty
    used, design = rows.prior_weights > 0, rows.problem.weighted_rows().design
    residuals, roots = rows.residuals("pearson")[used], np.sqrt(rows.working_weights[used])
    statistic = float(np.square(np.diff(residuals)).sum() / (residuals @ residuals))

    def basis(span: slice) -> Matrix:
        return design.take(span).dot(rows.root) * roots[span, None]

    if design.n < _EXACT_BELOW:
        below = _exact_durbin_watson(basis(slice(0, design.n)), statistic)
    else:
        below = _normal_durbin_watson(basis, design.n, rows.root.shape[1], statistic)
    p_value = {"greater": below, "less": 1 - below, "two.sided": 2 * min(below, 1 - below)}[alternative]
    what = {"greater": "above", "less": "below", "two.sided": "not"}[alternative]
    note = f"Alternative: the autocorrelation of neighbouring rows is {what} zero."
    return HypothesisTest(title, "DW", statistic, (), p_value, (note,))


def breusch_godfrey(
    model: Regression, rows: FittedRows, series: Index, order: int, kind: Literal["Chisq", "F"], fill: float | None
) -> HypothesisTest:
    """Whether earlier Pearson residuals predict each one, beside the model's columns. `series` orders the rows."""
    one_of("type", kind, ("Chisq", "F"))
    title = f"Breusch-Godfrey test for serial correlation of order up to {order}"
    if (empty := _without_residuals(model, title, "LM test")) is not None:
        return empty
    skipped = order if fill is None or np.isnan(fill) else 0
    df_residual = _df_residual(model) - order - skipped
    if df_residual < 1:
        raise ValueError(f"order={order} is too many lags for {_df_residual(model)} residual degrees of freedom.")
    padded = np.append(np.full(order, 0 if skipped else fill), rows.residuals("pearson")[series])
    window = np.lib.stride_tricks.sliding_window_view(padded, order + 1)[skipped:]
    series, residuals = series[skipped:], window[:, -1]
    # The regression is weighted, so its residuals go in without the weights that Pearson's already have.
    weights = rows.working_weights[series]
    unweighted = window / np.sqrt(weights)[:, None]
    design = Design(len(series), (*rows.design.take(series).terms, *Design.of(unweighted[:, :-1]).terms))
    total, left = residuals @ residuals, least_squares(design, unweighted[:, -1], weights, model.tol).rss
    if kind == "F":
        statistic = (total - left) / order / (left / df_residual)
        p_value = float(f_tail(statistic, order, df_residual))
        return HypothesisTest(title, "LM test", float(statistic), (order, df_residual), p_value)
    statistic = len(series) * (total - left) / total
    return HypothesisTest(title, "LM test", float(statistic), (order,), float(chi_square_tail(statistic, order)))


def overdispersion(model: Regression, has_single_trials: bool) -> HypothesisTest:
    family = model.family
    df = _df_residual(model)
    statistic = model.statistics.pearson_statistic
    title, name = "Overdispersion check", "Pearson's chi-squared"
    if not family.is_count:
        raise ValueError(f"Overdispersion is about counts. The {family.name} family estimates its own dispersion.")
    if has_single_trials:
        return _no_test(title, name, "Outcomes that are all 0 or 1 cannot show overdispersion.", (df,))
    if not df:
        return _no_test(title, name, "The fit has no residual degrees of freedom.", (df,))
    p_value = float(chi_square_tail(statistic, df))
    note = f"The variance is {statistic / df:.3g} times what the family says."
    if p_value < 0.05 and family.name in ("binomial", "poisson"):
        way_out = "quasibinomial" if family.is_binomial else "quasipoisson or glm_nb"
        note += f" The standard errors are too small: use {way_out}."
    return HypothesisTest(title, name, statistic, (df,), p_value, (note,), statistic / df)
