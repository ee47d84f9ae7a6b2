"""What each row does to a fit, from its leverage and residual alone."""

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import count, warn
from statlearn.inference.regression import Regression


def _room(model: Regression) -> Vector:
    """One less the leverage; NaN for a row that the model fits whatever its response."""
    exact = model.leverage == 1
    if exact.any():
        warn(
            f"{count(int(exact.sum()), 'row')} with leverage 1 would be fitted exactly whatever the response, so "
            "this measure is NaN there."
        )
    return np.where(exact, np.nan, 1 - model.leverage)


@np.errstate(all="ignore")
def sigma_without(model: Regression, room: Vector | None = None) -> Vector:
    """The residual standard deviation with each row left out."""
    squares = model.residuals("deviance") ** 2
    left = squares.sum() - np.nan_to_num(
        squares / (np.where(model.leverage == 1, np.nan, 1 - model.leverage) if room is None else room)
    )
    return np.sqrt(np.maximum(left, 0) / (model.df_residual - 1 if model.df_residual > 1 else np.nan))


@np.errstate(all="ignore")
def standardised(model: Regression, kind: str = "deviance") -> Vector:
    return model.residuals(kind) / np.sqrt(model.dispersion * _room(model))


@np.errstate(all="ignore")
def studentised(model: Regression) -> Vector:
    room, deviance = _room(model), model.residuals("deviance")
    values = np.sign(deviance) * np.sqrt(deviance**2 + model.leverage * model.residuals("pearson") ** 2 / room)
    return values if model.family.name in ("binomial", "poisson") else values / sigma_without(model, room)


@np.errstate(all="ignore")
def cooks_distance(model: Regression) -> Vector:
    return (model.residuals("pearson") / _room(model)) ** 2 * model.leverage / (model.dispersion * model.rank)


@np.errstate(all="ignore")
def dfbetas(model: Regression) -> Matrix:
    """Rows x the coefficients that are not aliased: each one's change without the row, in standard errors."""
    room, root = _room(model), model.root
    unscaled = root @ root[model.kept].T / np.sqrt(np.square(root[model.kept]).sum(axis=1))
    changes = model.problem.design.dot(unscaled)
    changes *= (model.residuals("deviance") * np.sqrt(model.working_weights) / (room * sigma_without(model, room)))[
        :, None
    ]
    return changes
