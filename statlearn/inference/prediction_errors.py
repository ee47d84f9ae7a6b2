"""Predictions from a linear predictor: with standard errors and intervals, or term by term."""

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import count, listing, warn
from statlearn.formula.blueprint import NewRows
from statlearn.inference.distributions import wald_ends
from statlearn.inference.estimates import NullSpace
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.protocols import HasEstimates, HasLinearPredictor, Model
from statlearn.inference.training import TrainingRows


def blank_inestimable(fit: Model, null_space: NullSpace | None, new: NewRows, values: Matrix) -> Matrix:
    """The values, with NaN and a warning for the rows that the training data does not determine."""
    training = fit.training
    if null_space is None:
        return values
    if isinstance(training, TrainingRows) and new.design is training.frame.design and training.nobs == len(training):
        return values  # a row that was fitted is estimable
    if len(lost := null_space.inestimable(new.design)):
        values[lost] = np.nan
        needed = listing((fit.blueprint.names[j] for j in null_space.aliased), 4, quote=False)
        warn(
            f"The prediction is not estimable in {count(len(lost), 'row')}, and is NaN there: it needs {needed}, "
            "which the training data could not determine."
        )
    return values


def estimable_eta(fit: HasLinearPredictor, new: NewRows, predictor: LinearPredictor | None = None) -> Matrix:
    """Rows x predictors, by default from the fit's own."""
    eta = (predictor or fit.linear_predictor()).eta(fit.estimates.values, new)
    return blank_inestimable(fit, fit.estimates.null_space, new, eta)


@np.errstate(all="ignore")
def with_uncertainty(
    fit: HasLinearPredictor,
    predictor: LinearPredictor,
    new: NewRows,
    on_response_scale: bool,
    level: float | None,
    noise: Vector | float,
) -> dict[str, Vector]:
    """`fit`, `lwr` and `upr` if there is a `level`, and `se_fit`. `noise` is a new row's own variance."""
    estimates, link, eta = fit.estimates, predictor.link, estimable_eta(fit, new, predictor)[:, 0]
    variance = predictor.variances(estimates, new)
    variance[np.isnan(eta)] = np.nan
    table = {"fit": link.inverse(eta) if on_response_scale else eta}
    if level is not None:
        df = predictor.interval_df(estimates, new, noise)
        lower, upper = wald_ends(eta, np.sqrt(variance + noise), level, df).T
        table["lwr"], table["upr"] = link.interval(eta, lower, upper) if on_response_scale else (lower, upper)
    table["se_fit"] = np.sqrt(variance) * (np.abs(link.slope(eta, table["fit"])) if on_response_scale else 1)
    return table


def term_contributions(fit: HasEstimates, new: NewRows, column_means: Vector) -> Matrix:
    """Each term's share of the linear predictor, centred on its training mean if there is an intercept."""
    blueprint = fit.blueprint
    is_in_term = blueprint.assign[:, None] == np.arange(1, len(blueprint.widths) + 1)
    by_term = is_in_term * fit.estimates.values[: new.design.p, None]
    shares = new.design.dot(by_term) - (column_means @ by_term if blueprint.terms.intercept else 0)
    shares[fit.estimates.inestimable(new.design)] = np.nan
    return shares
