"""The verbs that look at a Cox model's rows: residuals, and the test of proportional hazards."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import one_of
from statlearn.base.threads import serial_blas
from statlearn.models.survival.cox_record import CoxRecord
from statlearn.models.survival.cox_refits import CoxScores
from statlearn.models.survival.cox_rows import CoxRows
from statlearn.models.survival.proportionality import CoxZph, Transform, proportionality_tests, schoenfeld
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.solvers.partial_likelihood import Hazards

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ResidualType = Literal["martingale", "deviance", "score", "schoenfeld", "scaledsch", "dfbeta", "dfbetas"]

_REPORTED_PANELS = 4


@dataclass(frozen=True, eq=False, repr=False)
class CoxDiagnostics(PredictorVerbs):
    """A fit by the partial likelihood."""

    _record: CoxRecord

    def _rows(self) -> CoxRows:
        return CoxRows.of(self.training.in_memory(), self._record.ties)

    def _hazards(self, rows: CoxRows) -> Hazards:
        return rows.hazards(self.estimates.values, rows.column_means()[0])

    @property
    def _plain_root(self) -> Matrix:
        return self.estimates.root if self._record.plain_root is None else self._record.plain_root

    def _scores(self, rows: CoxRows) -> Matrix:
        if len(rows.problem.likelihood.exact_slots):
            raise ValueError('With tied times, the exact likelihood has no share for each row. Use ties="efron".')
        return rows.by_training_row(self._hazards(rows).scores())

    def row_scores(self) -> CoxScores:
        """Each row's share of the gradient. Users pass `vcov=` or `cluster=`."""
        if self._record.plain_root is not None:
            raise ValueError("This fit's errors are robust already. For other clusters, use update(cluster=...).")
        rows = self._rows()
        return CoxScores(self.estimates, 1.0 * (rows.training.response.row_weights > 0), self._scores(rows))

    def _martingales(self, rows: CoxRows) -> Vector:
        hazards = self._hazards(rows)
        weights = hazards.likelihood.weights
        return rows.by_training_row(rows.sets.is_event - hazards.expected / (1 if weights is None else weights))

    @public
    @serial_blas()
    def residuals(self, type: ResidualType = "martingale") -> pd.Series | pd.DataFrame:
        """The training rows' residuals. R: ``residuals.coxph``.

        Parameters
        ----------
        type : {"martingale", "deviance", "score", "schoenfeld", "scaledsch", "dfbeta", "dfbetas"}
            A row's event less its expected events, or the same made more symmetric; its share of the gradient; for
            each event, its columns less their mean among those at risk, or the same as estimates of the coefficients
            at that time; and about how far the coefficients would move without the row, or that in standard errors.

        Returns
        -------
        Series or DataFrame
            On the data's index. Schoenfeld's have a row for each event, under its time.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.coxph("Surv(time, event) ~ sex", sl.dataset("cats")).residuals().head(3).round(2).tolist()
        [0.77, -0.46, -0.19]
        """
        one_of("type", type, get_args(ResidualType))
        rows, names, root = self._rows(), self.estimates.names, self._plain_root
        frame, response = rows.training.frame, rows.training.response
        if type in ("schoenfeld", "scaledsch"):
            hazards = self._hazards(rows)
            events, values = schoenfeld(hazards)
            if type == "scaledsch":
                values = self.estimates.values + hazards.likelihood.deaths.sum() * values @ root @ root.T
            return pd.DataFrame(values, pd.Index(rows.sets.times[rows.sets.last[events]], name="time"), names)
        if type in ("martingale", "deviance"):
            found, status = self._martingales(rows), response.y[:, -1] * (response.row_weights > 0)
            if type == "deviance":
                found = np.sign(found) * np.sqrt((-2 * (found + special.xlogy(status, status - found))).clip(0))
            return frame.by_row(found)
        scores = self._scores(rows)
        with np.errstate(invalid="ignore"):
            if type == "score":
                return frame.by_row(np.nan_to_num(scores / response.row_weights[:, None]), names)
            moves = scores @ root @ root.T
            return frame.by_row(moves if type == "dfbeta" else moves / np.linalg.norm(root, axis=1), names)

    @public
    @serial_blas()
    def cox_zph(self, transform: Transform = "km", *, terms: bool = True) -> CoxZph:
        """Test whether each term's hazard ratio stays the same over time. R: ``survival::cox.zph``.

        Parameters
        ----------
        transform : {"km", "rank", "identity", "log"}
            The scale of time on which a trend is sought. "km" is the share that has had the event.
        terms : bool
            Whether to test whole terms, or else each coefficient.

        Returns
        -------
        CoxZph
            A row for each term and one for all together, and a `plot`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.coxph("Surv(time, event) ~ sex", sl.dataset("cats")).cox_zph().table.index)
        ['sex', 'GLOBAL']
        """
        rows = self._rows()
        y = rows.training.response.y[rows.places]
        return proportionality_tests(
            self._hazards(rows), y, self.estimates, self._plain_root, self.blueprint, transform, terms
        )

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """The first coefficients over time."""
        names = [self.estimates.names[j] for j in self.estimates.kept[:_REPORTED_PANELS]]
        if not names or self._record.is_matched:
            return False
        self.cox_zph().plot([figure.add_subplot(2, 2, place + 1) for place in range(len(names))], select=names)
        return True

    def _row_measures(self) -> dict[str, Vector]:
        return {".resid": self._martingales(self._rows())}
