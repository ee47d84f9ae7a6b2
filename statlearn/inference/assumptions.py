"""Checks of a model's assumptions: collinearity, constant variance, independence and dispersion."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arrays import Matrix
from statlearn.base.errors import listing, one_of, warn
from statlearn.base.threads import spans
from statlearn.design import Design
from statlearn.inference.distributions import chi_square_tail
from statlearn.inference.regression import Regression
from statlearn.inference.term_changes import columns_by_term
from statlearn.output.document import Block, Heading, Note, Printable
from statlearn.output.numbers import format_number, format_p_values
from statlearn.solvers.least_squares import least_squares

_EXACT_BELOW = 100  # rows, as in R's dwtest


@dataclass(frozen=True, eq=False, repr=False)
class TestResult(Printable):
    __test__ = False

    title: str
    name: str
    statistic: float
    df: tuple[float, ...]
    p_value: float
    notes: tuple[str, ...] = ()
    estimate: float | None = None

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"statistic": [self.statistic], "df": [self.df[0] if self.df else np.nan], "p_value": [self.p_value]},
            [self.name],
        )

    def _blocks(self) -> list[Block]:
        p_value = format_p_values([self.p_value], 4)[0]
        df = f", df = {' and '.join(format_number(one) for one in self.df)}" if self.df else ""
        line = (
            f"{self.name} = {format_number(self.statistic, 5, 'NaN')}{df}, p-value "
            f"{p_value if '<' in p_value else '= ' + p_value}"
        )
        return [Heading(self.title), "", line, *map(Note, self.notes)]


def _without_residuals(model: Regression, title: str, name: str) -> TestResult | None:
    if model.df_residual > 1 and not model.is_perfect:
        return None
    reason = "The fit leaves too little residual variation for this test."
    warn(reason)
    return TestResult(title, name, np.nan, (), np.nan, (reason,))


def variance_inflation(model: Regression) -> pd.Series | pd.DataFrame:
    """VIFs or, where a term has several columns, Fox and Monette's generalised ones."""
    blueprint, r_factor = model.frame.blueprint, model.solution.r_factor
    labels, groups = blueprint.terms.labels, list(columns_by_term(blueprint).values())
    if not blueprint.terms.intercept:
        warn("Without an intercept, VIFs measure the columns' distance from zero as well as their collinearity.")
    centred, values = r_factor.factor[int(blueprint.terms.intercept) :], []
    for group in groups:
        if r_factor.entangled[group].any():
            values.append(np.inf)
        else:
            own, root = centred[:, group] / r_factor.norms[group], r_factor.root[group] * r_factor.norms[group, None]
            values.append(np.linalg.det((own.T @ own) @ (root @ root.T)))
    if infinite := [label for label, value in zip(labels, values, strict=True) if value == np.inf]:
        warn(f"The VIF of {listing(infinite, quote=False)} is infinite: their columns are exactly collinear.")
    widths = np.array(blueprint.widths)
    if (widths == 1).all():
        return pd.Series(values, labels, float)
    return pd.DataFrame({"GVIF": values, "Df": widths, "GVIF^(1/(2*Df))": np.array(values) ** (0.5 / widths)}, labels)


def breusch_pagan(model: Regression, studentize: bool) -> TestResult:
    """Whether the squared Pearson residuals vary with the model's columns."""
    title = f"{'Studentised ' * studentize}Breusch-Pagan test"
    if (empty := _without_residuals(model, title, "BP")) is not None:
        return empty
    problem, squares = model.problem.weighted_rows(), model.residuals("pearson")[model.prior_weights > 0] ** 2
    design = problem.design if problem.design.intercept else Design(problem.design.n, ((), *problem.design.terms))
    excess = squares / squares.mean() - 1
    found = least_squares(design, excess)
    explained, df = excess @ excess - found.rss, found.r_factor.rank - 1
    statistic = len(excess) * explained / (excess @ excess) if studentize else explained / 2
    notes = (
        "A small p-value says that the variance changes with the predictors."
        if df
        else "The model has no predictor for the variance to change with.",
    )
    return TestResult(title, "BP", statistic if df else np.nan, (df,), chi_square_tail(statistic, df), notes)


def _exact_durbin_watson(basis: Matrix, statistic: float) -> float:
    """P(DW < statistic) by Imhof's integral, for few rows."""
    from scipy.integrate import quad

    differences = np.diff(np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :], axis=0)
    weights = np.linalg.eigvalsh(differences.T @ differences) - statistic

    def integrand(u: float) -> float:
        return float(np.sin(np.arctan(weights * u).sum() / 2) * np.exp(-np.log1p((weights * u) ** 2).sum() / 4) / u)

    return float(np.clip(0.5 - quad(integrand, 0, np.inf, epsabs=1e-13, limit=500, full_output=1)[0] / np.pi, 0, 1))


def durbin_watson(model: Regression, alternative: str) -> TestResult:
    one_of("alternative", alternative, ("greater", "less", "two.sided"))
    if (empty := _without_residuals(model, "Durbin-Watson test", "DW")) is not None:
        return empty
    used = model.prior_weights > 0
    design, residuals, roots = (
        model.problem.weighted_rows().design,
        model.residuals("pearson")[used],
        np.sqrt(model.working_weights[used]),
    )
    n, df, statistic = (
        len(residuals),
        model.df_residual,
        float(np.square(np.diff(residuals)).sum() / (residuals @ residuals)),
    )

    def basis(rows: slice) -> Matrix:
        return design.take(rows).dot(model.root) * roots[rows, None]

    if n < _EXACT_BELOW:
        below = _exact_durbin_watson(basis(slice(0, n)), statistic)
    else:  # Durbin and Watson's mean and variance, from traces that need only first and second differences
        first, second = np.zeros((model.rank, model.rank)), 0.0
        for rows in spans(n - 1, max(200_000 // max(model.rank, 1), 100)):
            steps = np.diff(basis(slice(rows.start, rows.stop + 2)), axis=0)
            own = steps[: rows.stop - rows.start]
            first += own.T @ own
            second += (
                np.square(np.diff(steps, axis=0)).sum()
                + np.square(steps[0]).sum() * (rows.start == 0)
                + np.square(own[-1]).sum() * (rows.stop == n - 1)
            )
        total = 2 * (n - 1) - np.trace(first)
        variance = 2 * (2 * (3 * n - 4) - 2 * second + np.square(first).sum() - total**2 / df) / (df * (df + 2))
        below = float(special.ndtr((statistic - total / df) / np.sqrt(variance)))
    p_value = {"greater": below, "less": 1 - below, "two.sided": 2 * min(below, 1 - below)}[alternative]
    what = {"greater": "above", "less": "below", "two.sided": "not"}[alternative]
    return TestResult(
        "Durbin-Watson test",
        "DW",
        statistic,
        (),
        p_value,
        (f"Alternative: the autocorrelation of neighbouring rows is {what} zero.",),
    )


def overdispersion(model: Regression) -> TestResult:
    family, title, name = model.family, "Overdispersion check", "Pearson's chi-squared"
    if not family.is_count:
        raise ValueError(f"Overdispersion is about counts. The {family.name} family estimates its own dispersion.")
    single_trials = family.is_binomial and np.isin(model.problem.y, (0, 1)).all()
    if single_trials or not model.df_residual:
        reason = (
            "Outcomes that are all 0 or 1 cannot show overdispersion."
            if single_trials
            else "The fit has no residual degrees of freedom."
        )
        warn(reason)
        return TestResult(title, name, np.nan, (model.df_residual,), np.nan, (reason,), np.nan)
    ratio, p_value = (
        model.pearson_statistic / model.df_residual,
        chi_square_tail(model.pearson_statistic, model.df_residual),
    )
    advice = (
        " The standard errors are too small: "
        f"use {'quasibinomial' if family.is_binomial else 'quasipoisson or glm_nb'}."
    )
    note = f"The variance is {ratio:.3g} times what the family says." + advice * bool(
        p_value < 0.05 and family.name in ("binomial", "poisson")
    )
    return TestResult(title, name, model.pearson_statistic, (model.df_residual,), p_value, (note,), ratio)
