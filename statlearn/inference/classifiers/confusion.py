"""True classes against those that a model calls."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix
from statlearn.inference.classifiers.predictions import ClassPredictions
from statlearn.inference.classifiers.threshold import BestThreshold
from statlearn.inference.prediction import class_calls
from statlearn.output.table_result import TableResult
from statlearn.resampling.losses import Loss, indicators

Threshold = float | Loss | BestThreshold

_ROUNDING = 1e-12  # of a sum of weights


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Confusion(TableResult):
    """Counts of true classes, in rows, against calls, in columns. R: ``caret::confusionMatrix``.

    Attributes
    ----------
    accuracy : float
        The share of rows that are called rightly.
    sensitivity, specificity, precision : float
        For two classes: the shares of events that are found, of others that are cleared, and of alarms that are true.
    """

    accuracy: float
    sensitivity: float
    specificity: float
    precision: float

    def tidy(self) -> pd.DataFrame:
        """The counts, one in each row. R: ``as.data.frame(table)``.

        Returns
        -------
        DataFrame
            `truth`, `called` and `n`.

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").confusion().tidy())
        4
        """
        return self._table.stack().rename("n").reset_index()

    def _shown(self) -> pd.DataFrame:
        return self._table.add_prefix("called ").add_prefix("is ", axis=0)


def _probability(threshold: Threshold, means: Matrix) -> float:
    cut = threshold.threshold if isinstance(threshold, Loss | BestThreshold) else threshold
    if not isinstance(cut, Real) or not (0 <= cut <= 1 or np.isinf(cut)) or means.ndim > 1:
        raise ValueError(f"threshold={cut!r} must be a probability, and is for a response of two classes.")
    return float(cut)


@np.errstate(all="ignore")
def confusion(judged: ClassPredictions, threshold: Threshold | None, default: float) -> Confusion:
    """`default` is the threshold that the model itself calls events by."""
    classes, means, rows = judged.classes, judged.means, judged.rows
    cut = default if threshold is None else _probability(threshold, means)
    y, weights = rows.repeated(judged.response.y), rows.shared(judged.response.row_weights)
    if means.ndim > 1:
        heading, shares = "Confusion table", indicators(y, len(classes))
    else:
        heading, shares = f"Confusion table, at threshold {cut:.4g}", np.array([1 - y, y])
    calls = class_calls(means, cut).astype(np.intp)
    counts = np.array([np.bincount(calls, own * weights, len(classes)) for own in shares])
    rates = {"accuracy": np.trace(counts) / counts.sum()}
    if len(classes) == 2:
        rates |= {
            "sensitivity": counts[1, 1] / counts[1].sum(),
            "specificity": counts[0, 0] / counts[0].sum(),
            "precision": counts[1, 1] / counts[:, 1].sum(),
        }
    are_whole = np.allclose(counts, counts.round(), rtol=_ROUNDING)
    table = pd.DataFrame(
        counts.round().astype(int) if are_whole else counts,
        pd.Index(classes, name="truth"),
        pd.Index(classes, name="called"),
    )
    line = ", ".join(
        f"{name} {'undefined, with no such rows' if np.isnan(rate) else format(rate, '.3f')}"
        for name, rate in rates.items()
    )
    sensitivity, specificity, precision = (
        float(rates.get(name, np.nan)) for name in ("sensitivity", "specificity", "precision")
    )
    return Confusion(
        [heading],
        table,
        [line.capitalize() + ".", *judged.notes],
        accuracy=float(rates["accuracy"]),
        sensitivity=sensitivity,
        specificity=specificity,
        precision=precision,
    )
