"""Responses drawn from a family's distribution."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from statlearn.base.arguments import random_state, whole
from statlearn.base.arrays import Vector
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import Response
from statlearn.solvers.families import Family


def response_draws(
    family: Family, response: Response, dispersion: float
) -> Callable[[np.random.Generator, Vector], Vector]:
    """A function of the means. Weights are trials or precisions, and a row of no weight gets NaN."""
    used = np.flatnonzero(response.row_weights)
    weights = (response.row_weights if response.trials is None else response.trials)[used]
    if not family.has_likelihood:
        raise ValueError(
            f"The {family.name} family has a variance and no distribution, so nothing can be drawn from it."
        )
    if family.is_binomial and np.abs(weights - np.round(weights)).max() > 1e-7:
        raise ValueError("Events can be drawn only for whole numbers of trials, and these weights are not whole.")

    def of_used(rng: np.random.Generator, mu: Vector) -> Vector:
        if family.is_gaussian:
            return rng.normal(mu, np.sqrt(dispersion / weights))
        if not family.bounds[0] <= mu.min() <= mu.max() <= family.bounds[1]:
            raise ValueError(f"Under the {family.link.name} link, some means are not valid, so nothing can be drawn.")
        if family.is_binomial:
            return rng.binomial(np.round(weights).astype(np.int64), mu) / np.round(weights)
        if family.is_count:
            theta = family.theta or family.known_theta
            return rng.poisson(mu if theta is None else rng.gamma(theta, mu / theta))
        if family.name == "Gamma":
            return rng.gamma(weights / dispersion, mu * dispersion / weights)
        return rng.wald(mu, weights / dispersion)

    def draw(rng: np.random.Generator, mu: Vector) -> Vector:
        values = np.full(len(mu), np.nan)
        values[used] = of_used(rng, mu[used])
        return values

    return draw


def simulated(frame: ModelFrame, draw: Callable[[np.random.Generator], Vector], nsim: int, seed: int) -> pd.DataFrame:
    """A column for each draw of all the rows."""
    rng = np.random.default_rng(random_state(seed))
    values = np.array([draw(rng) for _ in range(whole("nsim", nsim))])
    return frame.by_row(values.T, [f"sim_{j + 1}" for j in range(nsim)])
