"""Predictions from a regression, with standard errors and intervals."""

import numpy as np

from statlearn.arrays import Matrix, Vector
from statlearn.design import Design
from statlearn.errors import count, listing, warn
from statlearn.formula.blueprint import NewRows
from statlearn.inference.intervals import wald_ends
from statlearn.inference.regression import Regression
from statlearn.threads import thread_map


def linear_predictor(model: Regression, new: NewRows) -> Vector:
    eta = new.design.dot(model.solution.beta)
    lost = model.inestimable(new.design)
    if len(lost):
        eta[lost] = np.nan
        aliased = [model.names[j] for j in model.solution.triangle.aliased]
        warn(
            f"The prediction is not estimable in {count(len(lost), 'row')}, and is NaN there: it needs "
            f"{listing(aliased, 4, quote=False)}, which the training data could not determine."
        )
    return eta if new.offset is None else eta + new.offset


def row_variances(design: Design, root: Matrix) -> Vector:
    """The diagonal of X V X', for V = root root', without the n x n matrix."""

    def block(rows: slice) -> Vector:
        projected = design.take(rows).dot(root) if not design.is_small else design.dense(rows) @ root
        return np.einsum("ij,ij->i", projected, projected)

    return np.concatenate([np.empty(0), *thread_map(block, design.dense_spans(at_least=design.n // 64))])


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
    variance = np.where(np.isnan(eta), np.nan, model.dispersion * row_variances(design, model.root))
    table = {"fit": eta}
    with np.errstate(all="ignore"):
        if interval is not None:
            noise = model.dispersion / weights if interval == "prediction" else 0
            table["lwr"], table["upr"] = wald_ends(eta, np.sqrt(variance + noise), level, model.test_df).T
        errors = np.sqrt(variance)
        if response_scale:
            link = model.family.link
            if interval is not None and (
                link.positive or link.name == "inverse"
            ):  # an interval stops at the link's edge
                table["lwr"] = np.where(eta > 0, np.maximum(table["lwr"], 0), table["lwr"])
                table["upr"] = np.where(eta < 0, np.minimum(table["upr"], -0.0), table["upr"])
            table = {name: link.inverse(values) for name, values in table.items()}
            errors *= np.abs(link.slope(eta, table["fit"]))
            if interval is not None:
                table["lwr"], table["upr"] = (
                    np.minimum(table["lwr"], table["upr"]),
                    np.maximum(table["lwr"], table["upr"]),
                )
    return {**table, "se_fit": errors} if se_fit else table


def term_contributions(model: Regression, design: Design) -> Matrix:
    """Each term's share of the linear predictor, centred on its training mean if there is an intercept."""
    blueprint = model.frame.blueprint
    by_term = (blueprint.assign[:, None] == np.arange(1, len(blueprint.widths) + 1)) * model.solution.beta[:, None]
    shares = design.dot(by_term) - (model.column_means @ by_term if blueprint.terms.intercept else 0)
    shares[model.inestimable(design)] = np.nan
    return shares
