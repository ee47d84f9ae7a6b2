"""The point of an ROC curve that is best by Youden's index or by a cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError
from statlearn.output.table_result import TableResult
from statlearn.resampling.losses import Loss

_TIED = 1e-12  # of a sum of rates


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestThreshold(TableResult):
    """The best threshold. Where several tie, `table` has them all, and the fields the lowest. R: ``pROC::coords``.

    Attributes
    ----------
    threshold : float
        Midway between two probabilities. It is infinite where it is best to call every row the same.
    sensitivity, specificity : float
        When rows above it are called events.
    """

    threshold: float
    sensitivity: float
    specificity: float

    def __float__(self) -> float:
        return self.threshold


def best_threshold(
    curve: pd.DataFrame, share_of_events: float, cost: Loss | None, prevalence: float | None, notes: Sequence[str]
) -> BestThreshold:
    """`curve` is the table of a Roc."""
    if cost is not None and (not isinstance(cost, Loss) or cost.threshold is None):
        raise TypeError(f"cost={cost!r} must be a cost(), as in cost(false_negative=5, false_positive=1).")
    if prevalence is not None and cost is None:
        raise ValueError("Youden's index does not depend on prevalence=. Give a cost() too.")
    if prevalence is not None and not (isinstance(prevalence, Real) and 0 < prevalence < 1):
        raise ValueError(f"prevalence={prevalence!r} must be the share of events, between 0 and 1.")
    if not 0 < share_of_events < 1:
        raise DataError("These rows hold one class only, so no threshold is best. Use rows of both classes.")
    scores, sensitivity, specificity = curve.to_numpy().T
    if cost is None or cost.threshold is None:
        heading, merit = "Best threshold by Youden's index", sensitivity + specificity
    else:
        share = share_of_events if prevalence is None else prevalence
        heading = f"Best threshold by {cost.name}, at prevalence {share:.4g}"
        merit = (1 - cost.threshold) * share * sensitivity + cost.threshold * (1 - share) * specificity
    best = np.flatnonzero(merit >= merit.max() * (1 - _TIED))
    below, above = scores[best], np.append(scores[1:], np.inf)[best]
    middle = (below + above) / 2
    # Between neighbouring floats the middle may round up, and would then miss the rows above it.
    thresholds = np.where((middle < above) | np.isinf(above), middle, below)
    table = pd.DataFrame({"threshold": thresholds, "specificity": specificity[best], "sensitivity": sensitivity[best]})
    caution = "The threshold was chosen on these rows, so its rates will be lower on new ones."
    return BestThreshold(
        [heading],
        table,
        [*notes, caution],
        threshold=float(thresholds[0]),
        sensitivity=float(sensitivity[best[0]]),
        specificity=float(specificity[best[0]]),
    )
