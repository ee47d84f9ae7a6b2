"""A model fitted again to some of its rows, as cross-validation and the bootstrap need it.

There are two ways, which must not be mixed up. A fold learns everything anew, knots and levels included. A resample
keeps what the formula learned, since a new `poly` basis would change what its coefficients mean.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError
from statlearn.inference.prediction import as_probabilities, means_of
from statlearn.inference.protocols import HasEstimates, Model
from statlearn.inference.scoring import Predict
from statlearn.models.model_call import ModelCall
from statlearn.resampling.cv_shortcut import CvShortcut
from statlearn.resampling.folds import Plan
from statlearn.tables.table import Table

if TYPE_CHECKING:
    from statlearn.models.fit import Fit


def _under_classes(classes: Sequence[str], refit: Model, table: Table) -> Matrix:
    """The training rows of a fold may lack a rare class, which then has no probability."""
    means = means_of(refit, table)
    if refit.response_spec.classes == tuple(classes):
        return means
    own = as_probabilities(means)
    probabilities = np.where(np.isnan(own[:, :1]), np.nan, np.zeros(len(classes)))
    probabilities[:, list(map(classes.index, refit.response_spec.classes))] = own
    return probabilities


def predicting_like(fit: Model, predict: Predict = means_of) -> Predict:
    """`predict`, with a refit's probabilities in the columns of this fit's classes."""
    spec = fit.response_spec
    return partial(_under_classes, spec.classes) if spec.kind == "classes" else predict


def coefficients_of(fit: Model) -> pd.Series | None:
    """As one vector, if the model has such a thing."""
    if isinstance(fit, HasEstimates):
        return pd.Series(fit.estimates.reported, fit.estimates.labels)
    found = fit.coef() if hasattr(fit, "coef") else None
    return found if isinstance(found, pd.Series) else None


class Refits:
    """Runs the model's own call again, which suits every model. A subclass may know quicker ways.

    Rows are counted among the fit's training rows.
    """

    def __init__(self, fit: "Fit") -> None:
        self.fit = fit
        self.rows = fit.training.in_memory()
        assert isinstance(fit.call, ModelCall)
        self.call = fit.call

    def held_out(self, train: Index, test: Index, predict: Predict = means_of) -> Matrix:
        """Predictions for the `test` rows, with everything learned anew from the `train` rows, any search included."""
        search, positions = self.fit.search, self.rows.frame.positions
        held_out = self.call.held_out if search is None or search.held_out is None else search.held_out
        return held_out(positions[train], positions[test], predicting_like(self.fit, predict))

    def shortcut(self, label: str | None = None, widths: Sequence[int] = ()) -> CvShortcut | None:
        """A way to all folds' means at once: for this model, or for it with one variable cut to each of some widths."""
        return None

    def held_out_notes(self, rows: Index, plan: Plan) -> list[str]:
        """What a reader must know of these folds of some rows."""
        return []

    def rows_together(self) -> Index | None:
        """Each row's group, where the model itself says that rows in one are not independent."""
        return None

    def units_to_draw(self, given: Index | None) -> Index | None:
        """Each row's group in a bootstrap, or none to draw single rows. `given` are the user's."""
        return self.rows_together() if given is None else given

    def resample(self, rows: Index) -> "Fit":
        """The fit to a resample. It repeats no search, and calls events where this fit does."""
        call = self.call.on_rows(self.rows.frame.positions[rows])
        return replace(self._refitted(call, rows), threshold=self.fit.threshold)

    def _refitted(self, call: ModelCall, rows: Index) -> "Fit":
        call.table.settled = self.fit.blueprint.memory.states
        refit = call.refit()
        if hasattr(refit, "coef") and not self._is_coded_alike(refit):
            raise DataError("a level was not drawn, which would change what the coefficients mean.")
        return refit

    def _is_coded_alike(self, refit: Model) -> bool:
        """A dummy means the same without some of the other levels, so long as the reference level is there."""
        own, other = self.fit.blueprint, refit.blueprint
        return (
            refit.response_spec.classes == self.fit.response_spec.classes
            and own.references() == other.references()
            and all(
                own.factors[label].levels == factor.levels
                for label, factor in other.factors.items()
                if factor.coding.table is not None
            )
        )

    def coefficients(self, fit: "Fit") -> pd.Series:
        """What the bootstrap takes of this fit, or of a resample's, when it is given no statistic."""
        if (found := coefficients_of(fit)) is None:
            raise ValueError(
                "This model has no single vector of coefficients. Give boot a statistic=, a function of the fit."
            )
        return found

    def unidentified(self, resample: "Fit") -> list[str]:
        """The names of the coefficients that this fit has and the fit to a resample has not."""
        own, other = coefficients_of(self.fit), coefficients_of(resample)
        if own is None or other is None:
            return []
        return [name for name in own.dropna().index if np.isnan(other.get(name, np.nan))]

    @property
    def batch_size(self) -> int:
        """How many resamples `resampled_coefficients` should be given at once."""
        return 1

    def resampled_coefficients(self, counts: Index) -> Matrix:
        """A row of coefficients for each row of counts, which say how often each training row is drawn."""
        names = self.coefficients(self.fit).index
        found = [self.coefficients(self.resample(np.repeat(np.arange(len(own)), own))) for own in counts]
        return np.array([own if own.index.equals(names) else own.reindex(names) for own in found])
