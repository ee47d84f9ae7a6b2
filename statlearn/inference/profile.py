"""Intervals from the profile likelihood: where the root of the rise in deviance reaches a normal quantile."""

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import listing, warn
from statlearn.inference.distributions import critical_value
from statlearn.inference.submodels import Submodels

_MOST_DOUBLINGS = 12
_ENDLESS = 1000  # times Wald's distance, at which a profile that is still low is taken to stay so
_PRECISION = 1e-7  # as a share of Wald's distance


class _NoFit(Exception):
    """The other coefficients could not be fitted with this one held."""


def _profile_end(submodels: Submodels, place: int, side: int, cutoff: float) -> float:
    from scipy.optimize import brentq

    estimates = submodels.estimates
    covariances = estimates.root @ estimates.root[place]
    reach = cutoff * np.sqrt(estimates.dispersion * covariances[place])
    drift = side * covariances / covariances[place]  # of all the estimates, as this one moves
    if (separation := submodels.separation(place)) is not None:  # the standard errors then mean nothing
        unbounded_side, telling_step = separation
        if side == unbounded_side:
            return side * np.inf
        reach = min(reach, telling_step)
    tried: dict[float, tuple[Vector, float]] = {0.0: (estimates.values, -cutoff)}

    def excess(distance: float) -> float:
        if distance not in tried:
            nearest = min(tried, key=lambda known: abs(known - distance))
            start = tried[nearest][0] + drift * (distance - nearest) if separation is None else None
            found = submodels.held(place, estimates.values[place] + side * distance, start)
            if found is None:
                raise _NoFit
            rise = max(found.deviance - submodels.deviance, 0) / estimates.dispersion
            tried[distance] = found.values, np.sqrt(rise) - cutoff
        return tried[distance][1]

    near, far = 0.0, 1.05 * reach
    for _ in range(_MOST_DOUBLINGS):
        try:
            if excess(far) >= 0:
                return estimates.values[place] + side * brentq(excess, near, far, xtol=_PRECISION * reach)
            near, far = far, 2 * far
        except _NoFit:
            far = (near + far) / 2
    return side * np.inf if near > _ENDLESS * reach else np.nan


def profile_ends(submodels: Submodels, places: Index, level: float) -> Matrix:
    estimates = submodels.estimates
    cutoff = critical_value(level, estimates.df if submodels.is_nonlinear else np.inf)
    ends = np.full((len(places), 2), np.nan)
    if not estimates.dispersion > 0:
        return ends
    exists = np.isin(places, estimates.kept)
    ends[exists] = submodels.quick_profile(places[exists], cutoff)
    for row, end in np.argwhere(np.isnan(ends) & exists[:, None]):
        ends[row, end] = _profile_end(submodels, places[row], 1 if end else -1, cutoff)
    for faulty, meaning in (
        (np.isinf(ends), "never falls far enough on one side, so that end is infinite"),
        (np.isnan(ends), "could not be followed to an end, which is NaN"),
    ):
        if names := [estimates.labels[j] for j in places[exists & faulty.any(axis=1)]]:
            warn(f"The profile likelihood of {listing(names, quote=False)} {meaning}.")
    return ends
