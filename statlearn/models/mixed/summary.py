"""summary() of a mixed model, laid out as lmerTest's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statlearn.inference.summary import Summary
from statlearn.models.mixed.components import VarianceComponent
from statlearn.models.mixed.record import MixedRecord
from statlearn.models.mixed.variances import variance_grid
from statlearn.output.document import Block, Grid, Heading, NamedValues
from statlearn.output.numbers import format_together

_MOST_CORRELATIONS = 12  # as in lme4


def title_lines(record: MixedRecord) -> list[Block]:
    if record.family.is_gaussian:
        return [f"Linear mixed model fit by {'REML' if record.method == 'REML' else 'maximum likelihood'}"]
    how = "Laplace's approximation" if record.nodes == 1 else f"adaptive quadrature on {record.nodes} points"
    return [f"Generalised linear mixed model fit by {how}", f"Family: {record.family.name} ({record.family.link.name})"]


def size_line(components: Sequence[VarianceComponent], rows: int) -> str:
    groups = {one.group: one.levels for one in components}
    return f"Number of obs: {rows}, groups: " + "; ".join(f"{name}, {levels}" for name, levels in groups.items())


@dataclass(frozen=True, eq=False, repr=False)
class MixedSummary(Summary):
    """The summary of a mixed model. Its `coefficients` are the fixed effects. R: ``lmerTest``'s ``summary``.

    Attributes
    ----------
    n : int
        The number of rows.
    """

    n: int
    _record: MixedRecord
    _components: Sequence[VarianceComponent]

    @property
    def sigma(self) -> float:
        """The residual standard deviation, which is 1 in a generalised model."""
        return float(np.sqrt(self._estimates.dispersion))

    def _criteria(self) -> list[Block]:
        own = self._estimates
        if self._record.method == "REML":
            return [f"REML criterion at convergence: {own.deviance:.1f}"]
        values = [own.information_criterion(2), own.information_criterion(np.log(self.n)), own.loglik, own.deviance]
        texts = [*(f"{value:.1f}" for value in values), f"{own.df_residual:.0f}"]
        return [NamedValues(["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"], texts)]

    def _correlations(self) -> list[Block]:
        kept = self._estimates.kept
        if not 1 < len(kept) <= _MOST_CORRELATIONS:
            return []
        covariance, names = self._covariance.matrix[np.ix_(kept, kept)], [self._estimates.names[j] for j in kept]
        errors = np.sqrt(covariance.diagonal())
        rows = (covariance / np.outer(errors, errors)).tolist()
        columns = [[f"{rows[i][j]:.3f}" if i > j else "" for i in range(1, len(kept))] for j in range(len(kept) - 1)]
        headers = [
            "(Intr)" if name == "(Intercept)" else name if len(name) < 8 else f"{name[:4]}…{name[-2:]}"
            for name in names
        ]
        return ["", Heading("Correlation of Fixed Effects:"), Grid(headers[:-1], columns, names[1:])]

    def _body(self) -> list[Block]:
        record, small_sample = self._record, self._covariance.small_sample
        quartiles = format_together(np.round(record.residual_quartiles, 4), 4)
        return [
            *title_lines(record),
            *([] if small_sample is None else [f"t tests use the {small_sample.method} method"]),
            "",
            *self._criteria(),
            "",
            Heading("Scaled residuals:"),
            NamedValues(["Min", "1Q", "Median", "3Q", "Max"], quartiles),
            "",
            Heading("Random effects:"),
            variance_grid(self._components, record, self._estimates.dispersion, with_variances=True),
            size_line(self._components, self.n),
            "",
            *self._coefficient_blocks("Fixed effects"),
            *self._correlations(),
        ]
