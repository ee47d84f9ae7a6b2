"""How good a classifier's probabilities are: ROC, confusion and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import warn
from statlearn.inference.distributions import critical_value
from statlearn.output.classifier_plots import calibration_plot, roc_plot
from statlearn.output.document import Block, Heading, Note, Printable
from statlearn.output.table_result import TableResult
from statlearn.resampling.losses import tallies


def trial_counts(weights: Vector | None, rows: int) -> Vector:
    """Whole weights count trials. Others only say how much each row matters, so they are scaled to average one."""
    if weights is None:
        return np.ones(rows)
    return weights * np.count_nonzero(weights) / weights.sum() if (weights % 1).any() else weights


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Printable):
    """`table` has a row for each threshold; a row of the data is called an event when its probability is above it."""

    _scores: Vector  # distinct and increasing
    _events: Vector
    _others: Vector
    _notes: tuple[str, ...]

    @staticmethod
    def of(y: Vector, p: Vector, weights: Vector | None, notes: list[str]) -> "Roc":
        scores, events, others = tallies(y, p, trial_counts(weights, len(y)))
        if not (events.any() and others.any()):
            notes = [*notes, "These rows hold one class only, so there is no ROC curve, and the AUC is NaN."]
            warn(notes[-1])
        return Roc(scores, events, others, tuple(notes))

    @cached_property
    @np.errstate(all="ignore")
    def _delong(self) -> tuple[float, float]:
        events, others = self._events, self._others
        beaten, beating = (
            (np.cumsum(others) - others / 2) / others.sum(),
            1 - (np.cumsum(events) - events / 2) / events.sum(),
        )
        area = events @ beaten / events.sum()
        variance = sum(
            own @ (shares - area) ** 2 / own.sum() / (own.sum() - 1)
            for own, shares in ((events, beaten), (others, beating))
        )
        return float(area), float(np.sqrt(variance))

    @property
    def auc(self) -> float:
        return self._delong[0]

    @property
    def se(self) -> float:
        return self._delong[1]

    def confint(self, level: float = 0.95) -> pd.Series:
        """DeLong's interval for the AUC."""
        reach = critical_value(level, np.inf) * self.se
        return pd.Series(np.clip([self.auc - reach, self.auc + reach], 0, 1), ["lower", "upper"], name="DeLong")

    @property
    @np.errstate(all="ignore")
    def table(self) -> pd.DataFrame:
        missed, cleared = (np.append(0, np.cumsum(own)) / own.sum() for own in (self._events, self._others))
        return pd.DataFrame(
            {"threshold": np.append(-np.inf, self._scores), "sensitivity": 1 - missed, "specificity": cleared}
        )

    def plot(self, ax: Any = None, *, label: str = "") -> Any:
        """Draw several on one `ax`, each with a `label`, to compare them."""
        table = self.table
        return roc_plot(
            ax,
            1 - table["specificity"].to_numpy(),
            table["sensitivity"].to_numpy(),
            f"{label}{': ' * bool(label)}AUC {self.auc:.3f}",
        )

    def _blocks(self) -> list[Block]:
        lower, upper = self.confint()
        counts = f"{self._events.sum():,.6g} events and {self._others.sum():,.6g} others"
        return [
            Heading("ROC curve"),
            "",
            f"AUC: {self.auc:.4f} (95% interval by DeLong: {lower:.4f} to {upper:.4f})",
            counts,
            *map(Note, self._notes),
        ]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Confusion(TableResult):
    """True classes in rows, and calls in columns. The rates beyond accuracy are for two classes."""

    accuracy: float
    sensitivity: float = np.nan
    specificity: float = np.nan
    precision: float = np.nan

    def _shown(self) -> pd.DataFrame:
        return self._table.add_prefix("called ").add_prefix("is ", axis=0)


@np.errstate(all="ignore")
def confusion(
    shares: Matrix, calls: Index, weights: Vector | None, classes: Sequence[str], heading: str, notes: list[str]
) -> Confusion:
    """`shares` is classes x rows: how much of each row is truly of each class."""
    counts = np.array([np.bincount(calls, own if weights is None else own * weights, len(classes)) for own in shares])
    rates = {"accuracy": np.trace(counts) / counts.sum()}
    if len(classes) == 2:
        rates |= {
            "sensitivity": counts[1, 1] / counts[1].sum(),
            "specificity": counts[0, 0] / counts[0].sum(),
            "precision": counts[1, 1] / counts[:, 1].sum(),
        }
    whole = np.allclose(counts, counts.round(), rtol=1e-12)
    table = pd.DataFrame(
        counts.round().astype(int) if whole else counts,
        pd.Index(classes, name="truth"),
        pd.Index(classes, name="called"),
    )
    line = ", ".join(
        f"{name} {'undefined, with no such rows' if np.isnan(rate) else format(rate, '.3f')}"
        for name, rate in rates.items()
    )
    return Confusion(
        [heading], table, [line.capitalize() + ".", *notes], **{name: float(rate) for name, rate in rates.items()}
    )


class Calibration(TableResult):
    def plot(self, ax: Any = None) -> Any:
        return calibration_plot(ax, self._table)


def calibration(y: Vector, p: Vector, weights: Vector | None, bins: int, notes: list[str]) -> Calibration:
    """The observed rate in bins of about equal size, with Wilson's 95% intervals."""
    whole("bins", bins)
    counts = trial_counts(weights, len(y))
    codes = np.searchsorted(np.sort(p)[(np.arange(1, bins) * len(p) - 1) // bins], p)
    sizes, predicted, observed = (np.bincount(codes, counts * values).astype(float) for values in (1, p, y))
    used, z = sizes > 0, critical_value(0.95, np.inf)
    sizes, predicted, observed = sizes[used], predicted[used] / sizes[used], observed[used] / sizes[used]
    centre, reach = (
        (observed * sizes + z**2 / 2) / (sizes + z**2),
        z * np.sqrt(sizes * observed * (1 - observed) + z**2 / 4) / (sizes + z**2),
    )
    table = pd.DataFrame(
        {"n": sizes, "predicted": predicted, "observed": observed, "lower": centre - reach, "upper": centre + reach}
    )
    return Calibration(
        ["Calibration"], table, ["Mean probability and observed rate by bin, with Wilson's 95% intervals.", *notes]
    )
