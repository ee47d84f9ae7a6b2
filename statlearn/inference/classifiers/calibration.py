"""Whether probabilities can be taken at their word."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Matrix
from statlearn.base.errors import warn
from statlearn.inference.classifiers.predictions import EventPredictions
from statlearn.inference.classifiers.recalibration import NoLineError, calibration_line, in_the_large
from statlearn.inference.distributions import critical_value
from statlearn.output.classifier_plots import calibration_plot
from statlearn.output.document import Block, Note
from statlearn.output.grids import frame_grid
from statlearn.output.table_result import TableResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DECIMALS = 6  # so that an intercept of zero does not print as rounding noise


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration(TableResult):
    """Predicted against observed rates, in bins and as a line. R: ``caret::calibration``, ``rms::val.prob``."""

    _judged: EventPredictions

    @cached_property
    def _line(self) -> tuple[Matrix, list[str]]:
        """The estimates beside their errors, and why any are missing."""
        rows, values, notes = self._judged.rows, np.full((3, 2), np.nan), []
        units = self._judged.units
        groups = None if units is None else rows.repeated(units)
        try:
            for places, regression in ((slice(2, 3), in_the_large), (slice(0, 2), calibration_line)):
                estimates, covariance = regression(*self._judged.stacked(), groups)
                values[places] = np.column_stack([estimates, np.sqrt(covariance.diagonal())])
        except NoLineError as problem:
            notes.append(f"There is no calibration line: {problem}.")
            warn(notes[-1])
        return values, notes

    @property
    def intercept(self) -> float:
        """Of the logistic regression of the truth on the predicted log odds. Ideally 0."""
        return float(self._line[0][0, 0])

    @property
    def slope(self) -> float:
        """Of that regression. Ideally 1; below it, the probabilities are too extreme."""
        return float(self._line[0][1, 0])

    @property
    def in_the_large(self) -> float:
        """The intercept when the slope is held at 1. Ideally 0; below it, the probabilities are too high."""
        return float(self._line[0][2, 0])

    @property
    def coefficients(self) -> pd.DataFrame:
        """`intercept`, `slope` and `in_the_large`, with their standard errors."""
        return pd.DataFrame(
            self._line[0], ["Intercept", "Slope", "In the large"], ["Estimate", "Std. Error"], copy=True
        )

    def _body(self) -> list[Block]:
        line = frame_grid(self.coefficients.round(_DECIMALS) + 0.0, labels=True, missing="")
        return [*super()._body(), "", line, *map(Note, self._line[1])]

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the observed rates against the predicted, with their intervals. R: ``plot(calibration)``.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").calibration().plot()
        """
        return calibration_plot(ax, self._table)


def calibration(judged: EventPredictions, bins: int) -> Calibration:
    """The observed rate in bins of about equal size, with Wilson's 95% intervals."""
    whole("bins", bins)
    y, p, counts = judged.stacked()
    codes = np.searchsorted(np.sort(p)[(np.arange(1, bins) * len(p) - 1) // bins], p)
    sizes, predicted, observed = (np.bincount(codes, counts * values).astype(float) for values in (1, p, y))
    used, z = sizes > 0, critical_value(0.95, np.inf)
    sizes = sizes[used]
    predicted, observed = predicted[used] / sizes, observed[used] / sizes
    evidence = sizes
    if judged.is_sampled:  # Kish's effective size
        evidence = sizes**2 / np.bincount(codes, counts * judged.rows.repeated(judged.counts))[used]
    centre = (observed * evidence + z**2 / 2) / (evidence + z**2)
    reach = z * np.sqrt(evidence * observed * (1 - observed) + z**2 / 4) / (evidence + z**2)
    table = pd.DataFrame(
        {"n": sizes, "predicted": predicted, "observed": observed, "lower": centre - reach, "upper": centre + reach}
    )
    notes = ["Mean probability and observed rate by bin, with Wilson's 95% intervals.", *judged.notes]
    if judged.rows.groups is not None:
        notes.append("The bins' intervals take the rows to be independent.")
    return Calibration(["Calibration"], table, notes, _judged=judged)
