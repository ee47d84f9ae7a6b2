"""optimism(): a model's measures on its own rows, less what the bootstrap says that they flatter it by."""

from dataclasses import dataclass
from inspect import signature

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError, count, listing, warn
from statlearn.base.random_streams import Stream
from statlearn.base.threads import serial_blas, spans
from statlearn.base.types import Grouping
from statlearn.formula.groupings import complete_codes, read_one_grouping
from statlearn.inference.named_fits import check_fit
from statlearn.inference.scoring import Predict, predictions_for
from statlearn.models.fit import Fit
from statlearn.models.mixed.refits import MixedRefits
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits, predicting_like
from statlearn.models.survival.cox_refits import CoxRefits
from statlearn.output.table_result import TableResult
from statlearn.resampling.folds import Forward
from statlearn.resampling.loop import Attempt, run_all
from statlearn.resampling.loss_choice import LossLike
from statlearn.selection.candidates import Candidate, check_predicts
from statlearn.selection.optimism_measures import Measures, measures_for
from statlearn.selection.selection import refuse_selection
from statlearn.tables.levels import ranks

_DRAWS_AT_ONCE = 50_000_000
_NEARLY_PERFECT = 0.99  # a concordance or an R-squared


class Optimism(TableResult):
    """Each measure on the training rows, and corrected for overfitting. R: the result of ``rms::validate``.

    In `table`, `training` and `test` are the means of the resamples' fits on their own rows and on the data.
    `optimism` is the first less the second, and `n` the number of resamples that have both.
    """

    @property
    def corrected(self) -> pd.Series:
        """Each measure, less its optimism."""
        return self._table["index.corrected"].copy()

    def _tidy_table(self) -> pd.DataFrame:
        names = {"index.orig": "apparent", "index.corrected": "estimate"}
        return self._table.rename(columns=names).rename_axis("measure").reset_index()

    def _shown(self) -> pd.DataFrame:
        return self._table.round(4) + 0


def _draws_random_folds(call: ModelCall) -> bool:
    """Whether the fitter cross-validates by itself, in folds that could part the copies of a row."""
    defaults = {name: one.default for name, one in signature(call.fitter).parameters.items()}
    arguments = {"criterion": "cv", **defaults, **call.arguments}
    if "folds" not in arguments or "groups" not in arguments:
        return False
    if arguments["groups"] is not None or arguments["criterion"] != "cv":
        return False
    folds = arguments["folds"]
    return folds == "loo" if isinstance(folds, str) else not isinstance(folds, Forward)


@dataclass(frozen=True, eq=False)
class _Validation:
    refits: Refits
    units: Index | None  # each row's group
    measures: Measures
    predict: Predict

    @property
    def _has_matched_sets(self) -> bool:
        return isinstance(self.refits, CoxRefits) and self.refits.matched is not None

    def _predictions(self, rows: Index) -> Matrix:
        """For all the training rows, with everything learned from these."""
        refits, positions = self.refits, self.refits.rows.frame.positions
        fit, call = refits.fit, refits.call
        if fit.search is None:
            if isinstance(refits, MixedRefits) or self._has_matched_sets:
                refit = refits.resample(rows)  # in which a group that is drawn twice counts as two
                return predicting_like(fit, self.predict)(refit, call.table.take(positions))
            if _draws_random_folds(call):
                refit = call.refit(positions[rows], groups=positions[rows])
                return predicting_like(fit, self.predict)(refit, call.table.take(positions))
        return refits.held_out(rows, np.arange(len(positions)), self.predict)

    def replicate(self, counts: Index) -> Matrix:
        """The measures of one resample's fit: on the resample, and on the data."""
        truth = self.refits.rows.response
        rows = np.repeat(np.arange(len(truth.y)), counts if self.units is None else counts[self.units])
        predicted = self._predictions(rows)
        counted = np.flatnonzero(truth.row_weights > 0)
        if np.isnan(predicted[counted]).any():
            raise DataError("some rows have no prediction, as when one of their levels was not drawn.")
        rows = rows[truth.row_weights[rows] > 0]
        drawn = predicted[rows]
        if self._has_matched_sets:  # the last column is the set, and each copy of one is a set of its own
            drawn[:, -1] += (drawn[:, -1].max() + 1) * (np.arange(len(rows)) - np.searchsorted(rows, rows))
        training = self.measures(truth.take(rows), drawn)
        test = self.measures(truth.take(counted), predicted[counted])
        return np.array([list(training.values()), list(test.values())])


def _units(fit: Fit, refits: Refits, groups: Grouping | None) -> Index | None:
    """Each row's group: as given, or as the model or its own folds keep them."""
    positions = refits.rows.frame.positions
    if groups is not None:
        given = read_one_grouping(refits.call.table, "groups", groups)
        return refits.units_to_draw(complete_codes("groups", given, positions))
    scheme, places = Candidate("", fit, np.arange(len(positions))).own_scheme()
    if (places < 0).any():
        raise DataError(
            f"The search that chose this model left out {count(int((places < 0).sum()), 'row')} that the model uses, "
            "so it cannot be repeated on resamples of them. Run it on the rows that all candidates can use."
        )
    kept = scheme.take(places).columns.get("groups")
    return refits.units_to_draw(None if kept is None else ranks(kept))


def _run(validation: _Validation, size: int, replicates: int, seed: int, n_jobs: int | None) -> list[Attempt[Matrix]]:
    stream, attempts = Stream(seed), []
    for span in spans(replicates, max(_DRAWS_AT_ONCE // size, 1)):
        draws = (stream.indices(size, size, replace=True) for _ in range(span.start, span.stop))
        counts = [np.bincount(drawn, minlength=size).astype(np.uint8) for drawn in draws]
        attempts += run_all(validation.replicate, counts, "Resampling", n_jobs)
    return attempts


@np.errstate(all="ignore")
def _table(apparent: pd.Series, values: Matrix) -> pd.DataFrame:
    """`values` is resamples x (training, test) x measures."""
    is_known = np.isfinite(values[:, 0]) & np.isfinite(values[:, 1])
    number = is_known.sum(axis=0)
    training, test = np.where(is_known[:, None], values, 0).sum(axis=0) / number
    columns = {"index.orig": apparent, "training": training, "test": test, "optimism": training - test}
    return pd.DataFrame(columns | {"index.corrected": apparent - (training - test), "n": number})


def _warnings(table: pd.DataFrame, attempts: list[Attempt[Matrix]]) -> list[str]:
    notes, errors = [], [found.error for found in attempts if found.error]
    if errors:
        notes.append(f"{len(errors):,} of {len(attempts):,} resamples failed, and are left out: {errors[0]}")
    if len(lacking := table.index[table["n"] < len(attempts) - len(errors)]):
        notes.append(f"Some resamples have no finite {listing(lacking, quote=False)}. n counts those that do.")
    if warned := [found.warnings[0] for found in attempts if found.warnings]:
        notes.append(f"{len(warned):,} of {len(attempts):,} resamples gave a warning, such as: {warned[0]}")
    ranking = table.reindex(["C", "R-square"])
    if ((ranking["training"] > _NEARLY_PERFECT) & (ranking["test"] < _NEARLY_PERFECT)).any():
        notes.append("The model all but memorises its rows, and the bootstrap then corrects too little. Use cv.")
    return notes


@public
@serial_blas()
def optimism(
    fit: Fit,
    *,
    replicates: int = 200,
    loss: LossLike | None = None,
    groups: Grouping | None = None,
    seed: int = 1,
    n_jobs: int | None = None,
) -> Optimism:
    """Correct a model's measures for overfitting, by the bootstrap. R: ``rms::validate``.

    Each resample learns everything anew, and repeats any search that chose the model. Its optimism is how much better
    it does on its own rows than on the data. For a model that memorises its rows, such as a forest, use `cv`.

    Parameters
    ----------
    fit : fitted model
        Any model.
    replicates : int
        The number of resamples.
    loss : str, cost() or function, optional
        One measure to correct, as in `cv`. By default, two classes get C (the AUC), Dxy, the calibration Intercept and
        Slope, and B (the Brier score); a number gets R-square, MSE, Intercept and Slope; times to an event get C and
        Dxy; and more classes get log_loss, brier and zero_one.
    groups : str or array, optional
        Rows that are drawn together. By default, any groups that the model or its search keeps together.
    seed : int
        ``seed=n`` draws the resamples of R's ``set.seed(n); validate(...)``.

    Returns
    -------
    Optimism
        With `corrected` and `table`.

    Examples
    --------
    >>> import statlearn as sl
    >>> fit = sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial")
    >>> sl.optimism(fit, replicates=40).corrected[["C", "Slope"]].round(1).tolist()
    [0.9, 1.0]
    """
    refuse_selection(fit, "optimism")
    check_predicts(check_fit(fit, "optimism"))
    whole("replicates", replicates, 2)
    refits = fit.refits()
    truth, units = refits.rows.response, _units(fit, refits, groups)
    size = len(truth.y) if units is None else int(units.max()) + 1
    if size < 2:
        raise DataError("A bootstrap needs at least 2 rows or groups, and this has 1.")
    measures, form = measures_for(fit, loss, truth.y)
    predict, counted = predictions_for(form), np.flatnonzero(truth.row_weights > 0)
    own = predict(fit, refits.call.table.take(refits.rows.frame.positions[counted]))
    apparent = pd.Series(measures(truth.take(counted), own), dtype=float)

    attempts = _run(_Validation(refits, units, measures, predict), size, replicates, seed, n_jobs)
    if not (values := [found.value for found in attempts if found.value is not None]):
        raise DataError(f"Every resample failed: {attempts[0].error}")
    table = _table(apparent, np.array(values))
    notes = _warnings(table, attempts)
    for message in notes:
        warn(message)
    if fit.search is not None:
        notes.append("The search that chose this model was repeated in each resample.")
    if isinstance(refits, MixedRefits):
        notes.append("The groups that were drawn keep their random effects. For new groups alone, use cv with groups=.")
    how = f"{replicates:,} resamples of {count(size, 'row' if units is None else 'group')}, seed {seed}"
    return Optimism(["Optimism of", fit.call.text(), how], table, notes)
