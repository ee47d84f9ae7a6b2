"""Box and Cox's profile likelihood for a power of the response."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Vector
from statlearn.base.errors import DataError, count
from statlearn.base.threads import serial_blas
from statlearn.inference.distributions import critical_value, interval_labels
from statlearn.models.regression.fitted_rows import FittedRows
from statlearn.output.axes import prepared
from statlearn.output.document import Block, Heading, Note
from statlearn.output.savable import Savable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS = 100
_POWER_TOL = 1e-7


class _Profile:
    """The response is divided by its geometric mean, which takes the Jacobian out of the likelihood."""

    def __init__(self, rows: FittedRows, label: str) -> None:
        problem = rows.problem.weighted_rows()
        if problem.offset is not None:
            raise ValueError("An offset is on the scale of the response, which boxcox changes. Fit without it.")
        if bad := int((problem.y <= 0).sum()):
            raise DataError(
                f"boxcox needs a positive response, and {label} is zero or negative in {count(bad, 'row')}, down to "
                f"{problem.y.min():g}. Add a constant to it."
            )
        if rows.nobs <= rows.root.shape[1] or not np.ptp(problem.y):
            raise DataError(f"The model fits every power of {label} exactly, so boxcox cannot choose one.")
        self.design = problem.design
        self.weights = problem.weights
        self.r_factor = rows.solution.r_factor
        self.logs = np.log(problem.y)
        self.logs -= self.logs.mean()

    def _weighted(self, values: Vector) -> Vector:
        return values if self.weights is None else self.weights * values

    def loglik(self, power: float) -> float:
        values = np.expm1(power * self.logs) / power if power else self.logs
        effects = self.r_factor.orthonormal_score(self.design, self._weighted(values))
        residuals = values - self.design.dot(self.r_factor.root @ effects)
        return float(-len(values) / 2 * np.log(residuals @ self._weighted(residuals)))

    @serial_blas()
    @np.errstate(all="ignore")
    def along(self, powers: Sequence[float] | Vector) -> Vector:
        return np.array([self.loglik(power) for power in powers])


@dataclass(frozen=True, eq=False, repr=False)
class BoxCox(Savable):
    """The likelihood of each power of the response. R: the result of ``MASS::boxcox``.

    Attributes
    ----------
    x : array
        The powers, of which 0 is the logarithm.
    y : array
        The log likelihood of each, but for a constant.
    """

    x: Vector
    y: Vector
    _label: str
    _profile: _Profile

    @property
    def table(self) -> pd.DataFrame:
        """Each power `lambda`, and its `loglik`."""
        return pd.DataFrame({"lambda": self.x, "loglik": self.y})

    @cached_property
    def lambda_(self) -> float:
        """The best power between the least and the greatest of `x`. It need not be one of them."""
        from scipy.optimize import minimize_scalar

        best = self.x[np.nanargmax(self.y)]
        bounds = max(self.x[self.x < best], default=best), min(self.x[self.x > best], default=best)
        found = minimize_scalar(
            lambda power: -self._profile.loglik(power), bounds=bounds, options={"xatol": _POWER_TOL}
        )
        return float(found.x if -found.fun > np.nanmax(self.y) else best)

    def _cutoff(self, level: float) -> float:
        return self._profile.loglik(self.lambda_) - critical_value(level, np.inf) ** 2 / 2

    @public
    def confint(self, level: float = 0.95) -> pd.Series:
        """The powers that a likelihood ratio test does not reject. R: the dotted lines of ``MASS::boxcox``.

        Returns
        -------
        Series
            The lower and the upper end. One that lies beyond `x` is NaN, and both are if the best power does.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).boxcox().confint().round(1).tolist()
        [-0.5, -0.1]
        """
        from scipy.optimize import brentq

        cutoff, ends = self._cutoff(level), np.full(2, np.nan)
        rejected = self.x[self.y < cutoff]
        if self.x.min() < self.lambda_ < self.x.max():
            for side, beyond in enumerate((rejected[rejected < self.lambda_], rejected[rejected > self.lambda_])):
                if len(beyond):
                    nearest = beyond[np.abs(beyond - self.lambda_).argmin()]
                    ends[side] = brentq(lambda power: self._profile.loglik(power) - cutoff, nearest, self.lambda_)
        return pd.Series(ends, interval_labels(level), name="lambda")

    def tidy(self) -> pd.DataFrame:
        """The best power with its 95% interval. R: ``summary(car::powerTransform(fit))``.

        Returns
        -------
        DataFrame
            One row of `term`, `estimate`, `conf_low` and `conf_high`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight", sl.dataset("auto")).boxcox().tidy())
        ['term', 'estimate', 'conf_low', 'conf_high']
        """
        low, high = self.confint()
        return pd.DataFrame([{"term": "lambda", "estimate": self.lambda_, "conf_low": low, "conf_high": high}])

    @public
    def plot(self, ax: "Axes | None" = None, *, level: float = 0.95) -> "Axes":
        """Draw the likelihood, the best power and its interval. R: ``MASS::boxcox``.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.lm("mpg ~ weight", sl.dataset("auto")).boxcox().plot()
        """
        ends = self.confint(level).dropna()
        ax = prepared(ax, "λ", "log likelihood", f"Powers of {self._label}, with a {100 * level:g}% interval")
        powers = np.linspace(self.x.min(), self.x.max(), _CURVE_POINTS)
        ax.plot(powers, self._profile.along(powers))
        ax.axhline(self._cutoff(level), color="grey", linestyle=":")
        ax.axvline(self.lambda_, color="grey", linestyle="--")
        for end in ends:
            ax.axvline(end, color="grey", linestyle=":")
        return ax

    def _blocks(self) -> list[Block]:
        ends = self.confint()
        low, high = ("?" if np.isnan(end) else f"{end:.3g}" for end in ends)
        blocks: list[Block] = [
            Heading(f"Box-Cox transformation of {self._label}"),
            "",
            f"lambda = {self.lambda_:.3g}, 95% interval from {low} to {high}",
            Note("A lambda of 1 leaves the response as it is, 0.5 is its square root, and 0 its logarithm."),
        ]
        if ends.isna().any():
            blocks.append(Note(f"The interval reaches past {self.x.min():g} to {self.x.max():g}. Widen lambda_."))
        return blocks


def box_cox(rows: FittedRows, label: str, powers: ArrayLike | None) -> BoxCox:
    grid = np.arange(-20, 21) / 10 if powers is None else np.array(powers, float, ndmin=1)
    if grid.ndim != 1 or not len(grid) or not np.isfinite(grid).all():
        raise ValueError("lambda_ takes the powers to try, as in np.linspace(-2, 2, 41).")
    profile = _Profile(rows, label)
    return BoxCox(grid, profile.along(grid), label, profile)
