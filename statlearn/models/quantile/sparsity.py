"""Sandwich covariances of a regression quantile, from the response's density there (Koenker 2005, section 3.4)."""

from typing import Literal

import numpy as np
from scipy import special

from statlearn.base.arrays import Matrix, Vector
from statlearn.models.quantile.solver import solve_quantile

Se = Literal["nid", "ker"]

_IQR_OF_NORMAL = 1.34
_NO_GAP, _NO_CURVATURE = 1e-8, 1e-12  # as shares of the mean gap, and of the most curvature


def _normal_density(z: Vector) -> Vector:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def _bandwidth(tau: float, rows: int) -> float:
    """Hall and Sheather's, halved until it stays between 0 and 1."""
    z = special.ndtri(tau)
    width = (special.ndtri(0.975) ** 2 / rows * 1.5 * _normal_density(z) ** 2 / (2 * z**2 + 1)) ** (1 / 3)
    while not width < min(tau, 1 - tau):
        width /= 2
    return float(width)


@np.errstate(all="ignore")
def _densities(x: Matrix, y: Vector, tau: float, beta: Vector, se: Se) -> Vector:
    width = _bandwidth(tau, len(y))
    if se == "nid":
        above, below = (solve_quantile(x, y, own, beta).beta for own in (tau + width, tau - width))
        gaps = x @ (above - below)
        is_open = gaps > _NO_GAP * np.abs(gaps).mean() + np.finfo(float).eps ** 0.75 * np.abs(y)
        return np.where(is_open, 2 * width / gaps, 0)
    residuals = y - x @ beta
    spread = min(residuals.std(ddof=1), np.ptp(np.quantile(residuals, [0.25, 0.75])) / _IQR_OF_NORMAL)
    reach = spread * (special.ndtri(tau + width) - special.ndtri(tau - width))
    return np.nan_to_num(_normal_density(residuals / reach) / reach)


def covariance_root(x: Matrix, y: Vector, tau: float, beta: Vector, se: Se) -> Matrix:
    """For orthonormal columns. It is NaN where ties or too few rows leave the density unknown."""
    curvature = (x.T * _densities(x, y, tau, beta, se)) @ x
    values = np.linalg.eigvalsh(curvature)
    if not values[0] > _NO_CURVATURE * values[-1]:
        return np.full(curvature.shape, np.nan)
    return np.sqrt(tau * (1 - tau)) * np.linalg.inv(curvature)
