"""From a formula with Surv() to a penalised Cox problem, and from its predictors to survival curves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.types import DataLike
from statlearn.formula.blueprint import NewRows
from statlearn.models.penalised.solver.cox_problem import CoxRows
from statlearn.models.survival.baseline import Baseline, stratum_numbers
from statlearn.tables.table import is_partitioned

_LARGEST_EXPONENT = 700  # an infinite risk times a hazard of zero would be no number


def refuse_partitions(data: DataLike | None) -> None:
    if is_partitioned(data):
        raise DataError(
            'family="cox" needs the rows in memory, since a risk set reaches across the partitions of a Dask '
            "DataFrame. Call its .compute(), on a .sample() if it is too large."
        )


@dataclass(frozen=True, eq=False)
class CentredBaseline:
    """The baseline of each stratum's median row. That of a predictor of zero could overflow."""

    baseline: Baseline
    centres: Vector

    def __post_init__(self) -> None:
        if self.centres.shape != (len(self.baseline.openings) - 1,):
            raise ValueError("the baseline's centres do not match its strata")

    @staticmethod
    def of(sample: CoxRows, eta: Vector) -> "CentredBaseline":
        sets, centred = sample.likelihood.sets, eta.copy()
        numbers = np.searchsorted(sets.openings, sets.last) - 1
        centres = pd.Series(eta[sample.rows]).groupby(numbers).quantile(0.5, interpolation="higher").to_numpy()
        centred[sample.rows] -= centres[numbers]
        return CentredBaseline(Baseline.of(sample.at(centred)[0], sample.strata), centres)

    def survival(self, eta: Vector, new: NewRows, times: Vector) -> Matrix:
        centres = self.centres[stratum_numbers(self.baseline.strata, new, must_be_known=False)]
        return self.baseline.survival(np.minimum(eta - centres, _LARGEST_EXPONENT), new, times)
