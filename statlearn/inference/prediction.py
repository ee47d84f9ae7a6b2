"""Predictions from a regression, with standard errors and intervals."""

from collections.abc import Sequence

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import count, listing, warn
from statlearn.design import Design
from statlearn.formula.blueprint import NewRows
from statlearn.inference.intervals import wald_ends
from statlearn.inference.regression import Regression
from statlearn.solvers.r_factor import RFactor


def warn_of_inestimable(rows: Index, r_factor: RFactor, names: Sequence[str]) -> None:
    if len(rows):
        warn(
            f"The prediction is not estimable in {count(len(rows), 'row')}, and is NaN there: it needs "
            f"{listing((names[j] for j in r_factor.aliased), 4, quote=False)}, which the training data could not "
            "determine."
        )


def linear_predictor(model: Regression, new: NewRows) -> Vector:
    eta, lost = new.design.dot(model.solution.beta), model.inestimable(new.design)
    eta[lost] = np.nan
    warn_of_inestimable(lost, model.solution.r_factor, model.names)
    return eta if new.offset is None else eta + new.offset


def with_uncertainty(
    model: Regression,
    design: Design,
    eta: Vector,
    response_scale: bool,
    se_fit: bool,
    interval: str | None,
    level: float,
    weights: Vector | float,
) -> dict[str, Vector]:
    variance = np.where(np.isnan(eta), np.nan, model.dispersion * design.row_norms(model.root))
    table = {"fit": eta}
    with np.errstate(all="ignore"):
        if interval is not None:
            noise = model.dispersion / weights if interval == "prediction" else 0
            table["lwr"], table["upr"] = wald_ends(eta, np.sqrt(variance + noise), level, model.test_df).T
        errors = np.sqrt(variance)
        if response_scale:
            link = model.family.link
            table["fit"] = link.inverse(eta)
            errors *= np.abs(link.slope(eta, table["fit"]))
            if interval is not None:
                table["lwr"], table["upr"] = link.interval(eta, table["lwr"], table["upr"])
    return {**table, "se_fit": errors} if se_fit else table


def term_contributions(model: Regression, design: Design) -> Matrix:
    """Each term's share of the linear predictor, centred on its training mean if there is an intercept."""
    blueprint = model.frame.blueprint
    by_term = (blueprint.assign[:, None] == np.arange(1, len(blueprint.widths) + 1)) * model.solution.beta[:, None]
    shares = design.dot(by_term) - (model.column_means @ by_term if blueprint.terms.intercept else 0)
    shares[model.inestimable(design)] = np.nan
    return shares
