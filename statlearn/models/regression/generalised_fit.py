"""What glm and glm_nb have in common, and lm has not."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arrays import Vector
from statlearn.base.errors import listing
from statlearn.formula.response import count_fractions, fraction_warnings
from statlearn.inference.covariance import Covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.intervals import IntervalMethod
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import Fit
from statlearn.models.regression.diagnosis import diagnose
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.summaries import GeneralisedSummary, deleted_line
from statlearn.output.document import Block
from statlearn.output.numbers import format_number
from statlearn.partitioned.partitioned_rows import PartitionedRows


def starting_values(start: ArrayLike | None, names: list[str]) -> Vector | None:
    if start is None:
        return None
    values = np.array(start, float, ndmin=1)
    if values.shape != (len(names),) or np.isinf(values).any():
        raise ValueError(f"start needs one number for each of the {len(names)} columns: {listing(names)}.")
    return np.nan_to_num(values)  # another fit's coefficients have NaN where it is aliased


def glm_warnings(model: Regression, rows: TrainingRows | PartitionedRows) -> tuple[str, ...]:
    if isinstance(rows, TrainingRows):
        fractions, is_weighted = count_fractions(rows.response, model.family), rows.response.weights is not None
    else:
        fractions, is_weighted = rows.fractions, rows.is_weighted
    return *fraction_warnings(rows.response_spec.label, model.family, fractions, is_weighted), *diagnose(model, rows)


@dataclass(frozen=True, eq=False, repr=False)
class GeneralisedFit(Fit):
    """A model that is fitted by scoring steps, and judged by its deviance."""

    estimates: Estimates = field(kw_only=True)
    _model: Regression = field(kw_only=True)
    _default_intervals: ClassVar[IntervalMethod] = "profile"

    @property
    def converged(self) -> bool:
        """Whether the estimates reached the maximum of the likelihood. R: ``fit$converged``."""
        return self._model.solution.converged

    @property
    def null_deviance(self) -> float:
        """The deviance with just the intercept and any offset. R: ``fit$null.deviance``."""
        return self._model.statistics.null_deviance

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the null deviance. R: ``fit$df.null``."""
        return self.nobs() - self.blueprint.terms.intercept

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> GeneralisedSummary:
        return GeneralisedSummary(self.call.text(), notes, self.estimates, found, self._model, self.training)

    def _measures(self) -> dict[str, float]:
        return {"null_deviance": self.null_deviance, "df_null": self.df_null} | super()._measures()

    def _blocks(self) -> list[Block]:
        measures = self.null_deviance, self.estimates.deviance, self.estimates.information_criterion(2)
        null, deviance, aic = (format_number(float(f"{value:.4g}")) for value in measures)
        return [
            *super()._blocks(),
            "",
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {int(self.estimates.df_residual)} Residual",
            *deleted_line(self.training.dropped.rows),
            f"Null Deviance:\t    {null}",
            f"Residual Deviance: {deviance} \tAIC: {aic}",
        ]
