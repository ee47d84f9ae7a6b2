"""Each row's log likelihood in a model of location and scale, when a time may be known only to lie between two ends."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Matrix, Rows, Vector
from statlearn.base.errors import DataError, count, listing
from statlearn.formula.survival import SurvivalResponse
from statlearn.models.survival.parametric.distributions import Distribution, Errors
from statlearn.output.numbers import format_number


class RowTerms(NamedTuple):
    """Under R's names: the log likelihood g, and its derivatives in the linear predictor and in s, the log scale."""

    g: Vector
    dg: Vector
    ddg: Vector
    ds: Vector
    dds: Vector
    dsg: Vector


def _between(errors: Errors, low: Vector, high: Vector) -> list[Vector]:
    """The terms of an interval's probability for a scale of one, from whichever tail is the smaller."""
    above, below = errors.log_survival(low).value, errors.log_cdf(high).value
    larger = np.minimum(above, below)
    smaller = np.where(above < below, errors.log_survival(high).value, errors.log_cdf(low).value)
    value = larger + np.log(-np.expm1(smaller - larger))
    ends = np.array([low, high])
    density = errors.log_density(ends)
    shares = np.exp(density.value - value) * [[-1], [1]]
    bends = np.where(shares == 0, 0, shares * density.slope)
    shift, stretch = shares.sum(axis=0), (ends * shares).sum(axis=0)
    return [
        value,
        -shift,
        bends.sum(axis=0) - shift**2,
        -stretch,
        stretch + (ends**2 * bends).sum(axis=0) - stretch**2,
        shift + (ends * bends).sum(axis=0) - shift * stretch,
    ]


@dataclass(frozen=True, eq=False)
class Ends:
    """What each time, or its log, lies between. An open end is infinite, and an event's two ends are equal."""

    lower: Vector
    upper: Vector
    distribution: Distribution

    @staticmethod
    def of(y: Matrix, spec: SurvivalResponse, distribution: Distribution) -> "Ends":
        first, last, status = y[:, 0], y[:, -2], y[:, -1]
        if distribution.is_logged and (bad := (first < 0) | (last <= 0)).any():
            examples = listing([format_number(time) for time in np.unique(first[bad])[:4]], quote=False)
            raise DataError(
                f"In {spec.label}, the time is not positive in {count(int(bad.sum()), 'row')}, such as {examples}, and "
                f"the {distribution.title} distribution takes its log. Mend those rows, leave them out with subset=, "
                'or use dist="gaussian".'
            )
        if spec.censoring == "left":
            status = 2 - status  # R's code for intervals
        lower = np.where(status == 2, -np.inf, distribution.transformed(first))
        return Ends(lower, np.where(status == 0, np.inf, distribution.transformed(last)), distribution)

    def take(self, rows: Rows) -> "Ends":
        return Ends(self.lower[rows], self.upper[rows], self.distribution)

    def less(self, shift: Vector) -> "Ends":
        return Ends(self.lower - shift, self.upper - shift, self.distribution)

    @cached_property
    def exact(self) -> Index:
        return np.flatnonzero(self.lower == self.upper)

    @cached_property
    def right(self) -> Index:
        return np.flatnonzero(self.upper == np.inf)

    @cached_property
    def left(self) -> Index:
        return np.flatnonzero(self.lower == -np.inf)

    @cached_property
    def intervals(self) -> Index:
        return np.flatnonzero((self.lower < self.upper) & np.isfinite(self.upper - self.lower))

    def centres(self, scales: Vector) -> Vector:
        """The linear predictor that suits each row best or, for an open interval, its one end."""
        centres, rows = np.where(self.lower == -np.inf, self.upper, self.lower), self.intervals
        widths = (self.upper[rows] - self.lower[rows]) / scales[rows]
        centres[rows] -= scales[rows] * self.distribution.errors.likeliest_start(widths)
        return centres

    def log_jacobian(self) -> Vector:
        """What turns the log density of a log time into that of the time."""
        return np.where((self.lower == self.upper) & self.distribution.is_logged, -self.lower, 0)

    @np.errstate(all="ignore")
    def terms(self, eta: Vector, scales: Vector) -> RowTerms:
        errors, found = self.distribution.errors, np.empty((len(RowTerms._fields), len(eta)))
        low, high = (self.lower - eta) / scales, (self.upper - eta) / scales
        for rows, end, curve in (
            (self.exact, low, errors.log_density),
            (self.right, low, errors.log_survival),
            (self.left, high, errors.log_cdf),
        ):
            z = end[rows]
            value, slope, curvature = curve(z)
            cross = slope + z * curvature
            for term, own in zip(found, (value, -slope, curvature, -z * slope, z * cross, cross), strict=True):
                term[rows] = own
        if len(rows := self.intervals):
            found[:, rows] = _between(errors, low[rows], high[rows])
        g, dg, ddg, ds, dds, dsg = found
        g[self.exact] -= np.log(scales[self.exact])
        ds[self.exact] -= 1
        return RowTerms(g, dg / scales, ddg / scales**2, ds, dds, dsg / scales)
