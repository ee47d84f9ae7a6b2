"""One survival curve: its steps, their intervals, and what is read off them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from statlearn.base.arrays import Matrix, Vector
from statlearn.inference.distributions import critical_value

ConfType = Literal["log", "log-log", "plain", "logit", "arcsin", "none"]

_LEVEL = 1.5e-8  # how near a curve must be to a quantile's height to lie on it


@dataclass(frozen=True, eq=False)
class Curve:
    """It has a step at each time when a row has its event or is censored."""

    label: str
    records: int
    time: Vector
    n_risk: Vector
    n_event: Vector
    n_censor: Vector
    surv: Vector
    cumhaz: Vector
    std_err: Vector  # of the logarithm of `surv`, as in R
    conf_type: ConfType
    level: float
    entries: Matrix | None = None  # with late entry, each row's start and its weight

    @cached_property
    @np.errstate(all="ignore")
    def ends(self) -> Matrix:
        """The lower and the upper ends of the pointwise intervals."""
        surv, reach = self.surv, critical_value(self.level, np.inf) * np.array([[-1], [1]]) * self.std_err
        match self.conf_type:
            case "log":
                ends = surv * np.exp(reach)
            case "log-log":
                ends = surv ** np.exp(reach / np.log(surv))
            case "plain":
                ends = surv * (1 + reach)
            case "logit":
                ends = special.expit(special.logit(surv) + reach / (1 - surv))
            case "arcsin":
                angles = np.arcsin(np.sqrt(surv)) + reach * np.sqrt(surv / (1 - surv)) / 2
                ends = np.sin(angles.clip(0, np.pi / 2)) ** 2
            case _:
                return np.full(reach.shape, np.nan)
        return np.where(surv == 0, np.nan, np.where(self.std_err == 0, surv, ends.clip(0, 1)))

    def quantiles(self, probability: float, *, to_last_time: bool = True) -> list[float]:
        """The time by which this share has had its event, and the ends of its interval.

        Where a curve ends level at that height, R's quantile takes the middle of the stretch `to_last_time`, and its
        printed median takes the beginning.
        """
        return [_first_below(self.time, heights, 1 - probability, to_last_time) for heights in (self.surv, *self.ends)]

    def at_risk(self, times: Vector) -> Vector:
        """Rows that enter later do not count, though they do in R's summary. The first to enter count from then."""
        if self.entries is None:
            return self._at_risk_next(times)
        starts, weights = self.entries.T
        left = np.append(0, np.cumsum(self.n_event + self.n_censor))[np.searchsorted(self.time, times)]
        entered = [weights[starts < time if time > starts.min() else starts == time].sum() for time in times]
        return (entered - left).clip(0)

    def _at_risk_next(self, times: Vector) -> Vector:
        return np.append(self.n_risk, 0)[np.searchsorted(self.time, times)]

    def restricted_mean(self, until: float) -> tuple[float, float]:
        """The area under the curve, and its standard error."""
        steps, start = int(np.searchsorted(self.time, until, "right")), min(self.time[0], 0)
        areas = np.diff(self.time[:steps], prepend=start, append=until) * np.append(1, self.surv[:steps])
        at_risk, events = self.n_risk[:steps], self.n_event[:steps]
        shares = events / np.where(at_risk > events, at_risk * (at_risk - events), np.inf)
        return float(start + areas.sum()), float(np.sqrt(np.cumsum(areas[:0:-1]) ** 2 @ shares[::-1]))

    @np.errstate(invalid="ignore")
    def at(self, times: Vector | None, extend: bool) -> dict[str, Vector]:
        """At some rising times, or else at those of the events. Events and censorings are counted since the last."""
        if times is None:
            times = self.time[self.n_event > 0]
        elif not extend:
            times = times[times <= self.time[-1]]
        steps = np.searchsorted(self.time, times, "right")

        def latest(values: Vector, before: float) -> Vector:
            return np.append(before, values)[steps]

        return {
            "time": times,
            "n.risk": self._at_risk_next(times),
            "n.event": np.diff(latest(np.cumsum(self.n_event), 0), prepend=0),
            "n.censor": np.diff(latest(np.cumsum(self.n_censor), 0), prepend=0),
            "surv": latest(self.surv, 1),
            "std.err": latest(self.surv * self.std_err, 0),
            "lower": latest(self.ends[0], np.nan if self.conf_type == "none" else 1),
            "upper": latest(self.ends[1], np.nan if self.conf_type == "none" else 1),
            "cumhaz": latest(self.cumhaz, 0),
        }


def _first_below(times: Vector, heights: Vector, height: float, to_last_time: bool) -> float:
    """Where a curve lies level at the height, the middle of that stretch."""
    is_down = heights < height + _LEVEL
    if not is_down.any():
        return np.nan
    first, is_under = is_down.argmax(), heights < height - _LEVEL
    if is_under[first]:
        return float(times[first])
    if is_under.any():
        return float(times[first] + times[is_under.argmax()]) / 2
    return float(times[first] + times[-1]) / 2 if to_last_time else float(times[first])
