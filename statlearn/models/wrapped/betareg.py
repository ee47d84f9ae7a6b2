"""Beta regression for proportions, on statsmodels' likelihood."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import block_diag

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, count, one_of
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.design import Design
from statlearn.formula.model_spec import bind
from statlearn.formula.specials import Specials
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.table_rows import Row, estimate_rows, part_rows
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.training_data import training_rows
from statlearn.models.wrapped.adapter import Wrapped, in_statsmodels
from statlearn.models.wrapped.basis import Basis, weighted_rows
from statlearn.models.wrapped.likelihood import Maximum, Part, maximise
from statlearn.models.wrapped.second_part import (
    learn_two_parts,
    second_blueprint,
    second_design,
    second_names,
    second_part_specials,
)
from statlearn.solvers.families import find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import fit_glm
from statlearn.solvers.links import LINKS, Link

MeanLink = Literal["logit", "probit", "cloglog", "cauchit", "loglog"]
_LEAST_START = 0.5  # of the precision, whose estimate by moments may be negative


@dataclass(frozen=True, eq=False, repr=False)
class Betareg(Wrapped):
    """A fitted beta regression, as `betareg` returns it. R: class ``betareg``."""

    @classmethod
    def formula_specials(cls) -> Specials:
        """The part of the formula after the bar."""
        return second_part_specials(moves_means=False)

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the means. Users call ``predict(type="link")``."""
        return LinearPredictor(self.link, "emmean", True, "response", averages_means=True)

    def coefficient_rows(self) -> list[Row]:
        """What each estimate is, for `model_table`."""
        if (second := second_blueprint(self.blueprint)) is None:
            return estimate_rows(self.estimates, self.blueprint)
        return [*part_rows(self.blueprint, 0), *part_rows(second, len(self.blueprint.names), "(phi)")]

    @property
    def precision(self) -> pd.Series:
        """Each training row's phi: its variance is mu (1 - mu) / (1 + phi). R: ``predict(type = "precision")``."""
        rows, gamma = self.training.in_memory(), self.estimates.values[len(self.blueprint.names) :]
        if not self.blueprint.terms.specials:
            return rows.frame.by_row(np.full(len(rows), gamma[0]))
        design, offset = second_design(rows.as_new())
        return rows.frame.by_row(np.exp(design.dot(gamma) + (0 if offset is None else offset)))


def _parts(rows: TrainingRows, link: Link) -> list[Part]:
    """The mean starts from a quasi-likelihood, and the precision from the spread about that."""
    y, weights, offset = rows.response.y, rows.response.row_weights, rows.frame.offset
    means = Basis.of(rows.frame.design, rows.blueprint.names, weights)
    family = replace(find_family("quasibinomial"), link=link)
    beta = fit_glm(Problem(Design.of(means.columns, False), y, family, weights, offset), maxit=3).beta
    mu = link.inverse(means.columns @ beta + (0 if offset is None else offset))
    if not np.ptp(y):
        raise DataError(
            f"The response {rows.response_spec.label} is {y[0]:g} in every row, so it has no spread to fit."
        )
    phi = max(1 / np.average((y - mu) ** 2 / (mu * (1 - mu)), weights=weights) - 1, _LEAST_START)
    if (names := second_names(rows.blueprint)) is None:
        precisions, shift = Basis(np.ones((len(y), 1)), np.eye(1), ["(phi)"]), None
    else:
        design, shift = second_design(rows.as_new())
        precisions = Basis.of(design, [f"(phi)_{name}" for name in names], weights, "The model of the precision")
    gamma = (weights * (np.log(phi) - (0 if shift is None else shift))) @ precisions.columns / weights.sum()
    return [Part(means, beta, offset), Part(precisions, gamma, shift)]


def _expected_root(parts: list[Part], at: Vector, link: Link, weights: Vector) -> Matrix:
    """R's covariance is from the expected information (Ferrari and Cribari-Neto, 2004)."""
    to_design = block_diag(*(part.basis.to_design for part in parts))
    own = np.split(np.linalg.solve(to_design, at), [len(parts[0].start)])
    eta, log_phi = (part.exog @ part.params(beta, 0) for part, beta in zip(parts, own, strict=True))
    mu, phi = link.inverse(eta), np.exp(log_phi)
    slope, (x, z) = link.slope(eta, mu), (part.basis.columns for part in parts)
    first, second, total = (weights * phi**2 * special.zeta(2, shape * phi) for shape in (mu, 1 - mu, 1))
    cross = (x.T * (slope * (mu * first - (1 - mu) * second))) @ z
    of_mean = (x.T * (slope**2 * (first + second))) @ x
    of_precision = (z.T * (mu**2 * first + (1 - mu) ** 2 * second - total)) @ z
    return to_design @ np.linalg.inv(np.linalg.cholesky(np.block([[of_mean, cross], [cross.T, of_precision]]))).T


def _maximum(rows: TrainingRows, link: Link, maxit: int) -> Maximum:
    from statsmodels.genmod.families import links
    from statsmodels.othermod.betareg import BetaModel

    parts, weights = _parts(rows, link), rows.response.row_weights
    model = BetaModel(rows.response.y, parts[0].exog, parts[1].exog, getattr(links, link.statsmodels_name)())
    found = maximise(lambda params: model.loglikeobs(np.concatenate(params)), parts, weights, maxit)
    return found if found.warnings else replace(found, root=_expected_root(parts, found.values, link, weights))


@public
def betareg(
    formula: str,
    data: DataLike | None = None,
    *,
    link: MeanLink = "logit",
    maxit: int = 100,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Betareg:
    """Fit proportions that lie strictly between 0 and 1. Weights count cases. R: ``betareg::betareg``.

    Parameters
    ----------
    formula : str
        In ``"y ~ x | z"``, x is for the mean and z for the log of the precision. Without a bar, the precision is one
        number, `(phi)`.
    link : {"logit", "probit", "cloglog", "cauchit", "loglog"}
        Of the mean.
    maxit : int
        The most iterations.

    Returns
    -------
    Betareg
        With `precision`, `summary`, `predict`, `emmeans`, `avg_slopes` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> list(sl.betareg("I(mpg / 50) ~ weight", sl.dataset("auto")).coef().index)
    ['(Intercept)', 'weight', '(phi)']
    """
    one_of("link", link, get_args(MeanLink))
    specials = second_part_specials(contrasts, moves_means=False)
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts, specials)
    training = training_rows(learn_two_parts(spec, repeats_first=False), "gaussian")
    rows = weighted_rows(training)
    if len(outside := rows.response.y[(rows.response.y <= 0) | (rows.response.y >= 1)]):
        raise DataError(
            f"The response {rows.response_spec.label} must lie strictly between 0 and 1, and has "
            f"{count(len(outside), 'other value')}, such as {outside[0]:g}. "
            'For proportions with zeros or ones, use glm(family="quasibinomial").'
        )
    with in_statsmodels():
        found = _maximum(rows, LINKS[link], whole("maxit", maxit))
    values, root, width = found.values.copy(), found.root.copy(), len(rows.blueprint.names)
    if not rows.blueprint.terms.specials:  # R reports a constant precision as it is, and not as its logarithm
        values[-1] = np.exp(values[-1])
        root[-1] *= values[-1]
    columns, df = np.append(np.arange(width), np.full(len(values) - width, -1)), len(rows) - len(values)
    estimates = Estimates(found.names, values, root, columns=columns, loglik=found.loglik, df_residual=df)
    call = ModelCall.of(betareg, spec, data, link=link, maxit=maxit)
    return announced(Betareg(call, training, LINKS[link], estimates=estimates, warnings=found.warnings))
