"""What every fitted model can do: predict, score and be fitted again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, collected_warnings, count, one_of, warn
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.checking import check_rows, training_ranges
from statlearn.formula.model_frame import ModelFrame, contrasts_in_use, design_table, refuse_no_weight
from statlearn.formula.model_spec import ARGUMENT_COLUMNS, row_values
from statlearn.formula.parser import parse_formula
from statlearn.formula.response import Response, ResponseSpec, observe_new
from statlearn.formula.scope import forget_rebound
from statlearn.formula.terms import Terms, expand, updated
from statlearn.inference import classifiers
from statlearn.inference.effect_plots import effect_plot
from statlearn.inference.regression import Regression
from statlearn.models.model_call import ModelCall, Search
from statlearn.models.saving import saved_fit
from statlearn.output.document import Block, Heading, Printable
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.resampling.cv_shortcut import CvShortcut
from statlearn.resampling.losses import Loss, find_loss, indicators
from statlearn.solvers.families import Family
from statlearn.storage.archive import write_archive
from statlearn.tables.levels import label_of
from statlearn.tables.table import Table, as_table


def read_only(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable):
    _recipe: ModelCall
    _frame: ModelFrame
    response_spec: ResponseSpec
    _observed: Response
    _warnings: tuple[str, ...]
    _search: Search | None = field(default=None, kw_only=True)

    def _means(self, new: NewRows) -> Matrix:
        """The mean of each row that has a design or, for classes, a row of probabilities."""
        raise NotImplementedError

    def _complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders the models measured in it from simple to flexible."""
        return "", np.nan

    def _held_out(self, train: Index, test: Index) -> Matrix:
        """Means for the frame's `test` rows, with everything learned anew from its `train` rows."""
        positions = self._frame.positions
        if self._search is not None:
            return self._search.held_out(positions[train], positions[test])
        refit = self._recipe.refit(positions[train])
        own, classes = refit._predict_means(self._recipe.table.take(positions[test])), self.response_spec.classes
        if self.response_spec.kind != "classes" or refit.response_spec.classes == classes:
            return own
        # The training rows lack a rare class, which then has no probability.
        means = np.zeros((len(test), len(classes)))
        means[:, list(map(classes.index, refit.response_spec.classes))] = (
            own if own.ndim > 1 else np.column_stack([1 - own, own])
        )
        return means

    def _cv_shortcut(self, label: str | None = None, widths: Sequence[int] = ()) -> CvShortcut | None:
        """A way to all folds' predictions at once: for this model, or for it with a variable cut to each width."""
        return None

    def _resolved(self, rows: Index) -> "Fit":
        """The fit to a resample of the frame's rows, with bases and knots as they are."""
        recipe = self._recipe.on_rows(self._frame.positions[rows])
        recipe.table.settled = self.blueprint.memory.states
        return replace(recipe.refit(), _search=self._threshold_alone(recipe))

    def _threshold_alone(self, recipe: ModelCall) -> Search | None:
        """A resample repeats no search, but calls events where this fit does."""
        return None if self._threshold == 0.5 else Search("", recipe.held_out, threshold=self._threshold)

    def _regression(self, verb: str) -> Regression:
        raise TypeError(f"{verb} is for fits made by lm or glm, and this was made by {self._recipe.fitter.__name__}.")

    def _estimates(self) -> pd.Series:
        """The coefficients as one vector, for the bootstrap."""
        found = getattr(self, "coef", None)
        found = None if found is None else found()
        if not isinstance(found, pd.Series):
            raise ValueError(
                "This model has no single vector of coefficients. Give boot a statistic=, a function of the fit."
            )
        return found

    def _resamples_at_once(self) -> int:
        return 1

    def _resampled_estimates(self, counts: Index) -> Matrix:
        """One row of estimates for each row of counts, which say how often each of the frame's rows is drawn."""
        fits = [self._resolved(np.repeat(np.arange(len(own)), own)) for own in counts]
        for fit in fits:
            if fit.blueprint.names != self.blueprint.names or fit.response_spec.classes != self.response_spec.classes:
                raise DataError("a level was not drawn, which would change what the coefficients mean.")
        return np.array([fit._estimates().to_numpy() for fit in fits])

    def _diagnostic_plots(self, figure: Any) -> bool:
        """Draw what a report shows of this fit, if there is anything."""
        return False

    @property
    def steps(self) -> pd.DataFrame:
        """The path that `step` took to this model."""
        if self._search is None or self._search.steps is None:
            raise AttributeError("Only a model that step() returned has steps.")
        return self._search.steps.copy(deep=False)

    def _announced(self) -> Self:
        for message in self._warnings:
            warn(message)
        return self

    @property
    def _family(self) -> Family | None:
        return None

    @property
    def blueprint(self) -> Blueprint:
        return self._frame.blueprint

    def formula(self) -> str:
        """The formula with its terms written out."""
        return self.blueprint.terms.text()

    def nobs(self) -> int:
        """The number of rows that the fit rests on: complete, in the subset and of non-zero weight."""
        return self._nobs

    @cached_property
    def _nobs(self) -> int:
        return self._observed.nobs

    def model_matrix(self) -> pd.DataFrame:
        return design_table(self._frame)

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Self:
        """Fit again with changes. On each side of the formula, a dot stands for what was there.

        >>> from statlearn import dataset, lm
        >>> lm("mpg ~ weight + year", dataset("auto")).update("log(.) ~ . - year").formula()
        'log(mpg) ~ weight'
        """
        recipe, arguments = self._recipe, {**self._recipe.arguments, **changes}
        text = recipe.formula if formula is None else updated(self.blueprint.terms, formula)
        table = recipe.table.copy() if data is None else recipe.moved_to(data)
        if data is not None:
            arguments = {**recipe.arguments_for_new_data(changes), **changes}
        if formula is not None:
            tree = parse_formula(formula)
            forget_rebound(table, [side for side in (tree.left, tree.right) if side is not None])
            if "contrasts" in arguments and "contrasts" not in changes:
                arguments["contrasts"] = contrasts_in_use(arguments["contrasts"], expand(parse_formula(text)), table)
        return recipe.fitter(text, table, **arguments)

    def check(self, newdata: Any) -> pd.DataFrame:
        """One line for each problem in each row of new data, without predicting; empty if there are none.

        It finds missing columns and values, changed types, unseen levels, and values outside the training range.
        """
        return check_rows(self.blueprint, self._ranges, as_table(newdata))

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        return self._frame.ranges if isinstance(self._frame, PartitionedFrame) else training_ranges(self._frame)

    def _saved(self) -> dict[str, Any]:
        raise TypeError(
            f"save is for regression and penalised models, and this was made by {self._recipe.fitter.__name__}. "
            "Pickle it."
        )

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the model, without its training rows, to a file that `load` reads."""
        return write_archive(Path(path), saved_fit(self))

    def _widened(self, terms: Terms) -> Self:
        """The fit with these terms too. As in R, a scope's intercept and offsets play no part."""
        added = replace(terms, response=None, intercept=True, offsets=()).text().removeprefix("~")
        return self.update(f"~ . +{added}") if terms.terms else self

    def _with_sum_contrasts(self) -> Self:
        if not self.blueprint.factors:
            return self
        with collected_warnings():
            return self._recipe.refit(contrasts=dict.fromkeys(self.blueprint.factors, "contr.sum"))

    def score(self, data: Any = None, loss: Any = None) -> float:
        """The loss on any data that has the response; without data, on the training rows.

        >>> from statlearn import dataset, lm
        >>> cars = dataset("auto")
        >>> round(lm("mpg ~ weight", cars[:300]).score(cars[300:], loss="rmse"), 3)
        8.158
        """
        observed, means = (self._observed, self._training_means()) if data is None else self._scored(as_table(data))
        return self._loss(loss, observed).score(observed.y, means.T, observed.weights)

    def _judged(self, data: Any, verb: str) -> tuple[Response, Matrix, list[str]]:
        if self.response_spec.kind == "numeric":
            raise ValueError(
                f"{verb} is for a model of classes, and the response {self.response_spec.label} is numeric."
            )
        if data is not None:
            return *self._scored(as_table(data)), []
        return self._observed, self._training_means(), ["These are the training rows, which flatter a model."]

    def _against_the_rest(self, data: Any, event: Any, verb: str) -> tuple[Vector, Vector, Vector | None, list[str]]:
        observed, means, notes = self._judged(data, verb)
        classes = list(self.response_spec.classes)
        if event is not None or means.ndim > 1:
            one_of("event", None if event is None else label_of(event), classes)
        place = 1 if event is None else classes.index(label_of(event))
        notes = [f"Event: {classes[place]!r}.", *notes]
        if means.ndim > 1:
            return (observed.y == place).astype(float), means[:, place], observed.weights, notes
        return (
            (observed.y, means, observed.weights, notes)
            if place
            else (1 - observed.y, 1 - means, observed.weights, notes)
        )

    def roc(self, data: Any = None, *, event: Any = None) -> classifiers.Roc:
        """The ROC curve with its AUC, on the training rows or on `data`.

        With three or more classes, name the `event`.
        """
        return classifiers.Roc.of(*self._against_the_rest(data, event, "roc"))

    def calibration(self, data: Any = None, bins: int = 10, *, event: Any = None) -> classifiers.Calibration:
        """Predicted against observed rates, in bins of about equal size."""
        y, p, weights, notes = self._against_the_rest(data, event, "calibration")
        return classifiers.calibration(y, p, weights, bins, notes)

    def confusion(self, data: Any = None, threshold: float | Loss | None = None) -> classifiers.Confusion:
        """True classes against calls. A row is called an event above `threshold`, which may be a `cost`."""
        observed, means, notes = self._judged(data, "confusion")
        cut: Any = self._threshold if threshold is None else getattr(threshold, "threshold", threshold)
        if not 0 <= cut <= 1 or (means.ndim > 1 and threshold is not None):
            raise ValueError(f"threshold={threshold!r} must be a probability, and is for a response of two classes.")
        shares = indicators(observed.y, means.shape[1]) if means.ndim > 1 else np.array([1 - observed.y, observed.y])
        heading = "Confusion table" + f", at threshold {cut:.4g}" * (means.ndim == 1)
        return classifiers.confusion(
            shares,
            self._calls(means, cut).astype(np.intp),
            observed.weights,
            self.response_spec.classes,
            heading,
            notes,
        )

    @property
    def _threshold(self) -> float:
        """A model that was chosen for a cost calls events where that costs least."""
        return 0.5 if self._search is None or self._search.threshold is None else self._search.threshold

    def _calls(self, means: Matrix, threshold: float | None = None) -> Vector:
        if means.ndim > 1:
            return np.where(np.isnan(means[:, 0]), np.nan, means.argmax(axis=1))
        return np.where(np.isnan(means), np.nan, means > (self._threshold if threshold is None else threshold))

    def _means_with_band(self, new: NewRows) -> tuple[Matrix, Matrix | None]:
        return self._means(new), None

    def plot_effect(self, x: str, by: str | None = None, *, at: Mapping[str, Any] | None = None, ax: Any = None) -> Any:
        """The fitted curve for one column over the data, with a 95% band where the model has one.

        Other columns are held at their means or commonest levels, or as in `at`. `by` draws a curve for each of its
        values.
        """
        return effect_plot(self._frame, self.response_spec, self._observed, self._means_with_band, x, by, at, ax)

    def _loss(self, loss: Any, observed: Response | None = None) -> Loss:
        return find_loss(
            loss, self.response_spec.kind, self._family, (observed or self._observed).y, len(self.response_spec.classes)
        )

    def _observe(self, table: Table) -> tuple[Response, Index]:
        return observe_new(self._frame, self.response_spec, table)

    def _scored(self, table: Table) -> tuple[Response, Matrix]:
        means = self._predict_means(table, "error")
        observed, rows = self._observe(table)
        usable = np.flatnonzero(~np.isnan(means[rows]).reshape(len(rows), -1).any(axis=1)) if len(rows) else rows
        if not len(usable):
            raise DataError("No row of the data can be scored: each lacks the response or a predictor.")
        if len(usable) < len(table):
            warn(
                f"The score leaves out {count(len(table) - len(usable), 'row')} of {len(table):,}, for want of a "
                "response or a prediction."
            )
        observed = observed.take(usable)
        refuse_no_weight(observed.total_weight)
        return observed, means[rows[usable]]

    def _training_rows(self) -> NewRows:
        frame = self._frame
        return NewRows(frame.design, frame.offset, None, frame.design.n)

    def _training_means(self) -> Matrix:
        return self._means(self._training_rows())

    def _predict_means(self, table: Table, unseen: str = "missing") -> Matrix:
        """What resampling reads, whatever the public predict gives by default."""
        new = self._read(table, unseen)
        return new.spread(self._means(new))

    def _read(self, table: Table, unseen: str, offset: Any = None) -> NewRows:
        one_of("unseen", unseen, ("error", "missing"))
        offsets, column = self.blueprint.offsets, ARGUMENT_COLUMNS["offset"]
        if offset is not None:
            if len(offsets) == len(self.blueprint.terms.offsets):
                raise ValueError(
                    "offset= is for a model that was fitted with offset=. One in the formula is read from the new data."
                )
            table.extras[column.id] = row_values(table, "offset", offset)
            offsets = (*offsets[:-1], column)
        elif column in offsets and column.id not in table:
            raise DataError(
                "The model was fitted with an array as its offset, so new data needs one too. "
                "Pass offset= to predict, or fit with offset= naming a column."
            )
        return self.blueprint.read(table, unseen, offsets)

    def _new_rows(self, newdata: Any, unseen: str, offset: Any) -> tuple[NewRows, Any]:
        """The rows to predict, and a function that labels one result for each with the caller's index."""
        if newdata is None:
            if offset is not None:
                raise ValueError("offset= goes with new data.")
            return self._training_rows(), self._frame.by_row
        table = as_table(newdata, kept=False)
        new = self._read(table, unseen, offset)

        def labelled(values: np.ndarray, columns: Any = None) -> Any:
            values = new.spread(values)
            return (
                pd.Series(values, table.index, copy=False)
                if values.ndim == 1
                else pd.DataFrame(values, table.index, columns)
            )

        return new, labelled

    def _as_classes(self, numbers: Any) -> Any:
        """Class numbers, in a Series or a table, as the response's own values."""
        if isinstance(numbers, pd.DataFrame):
            return numbers.apply(self._as_classes)
        return pd.Series(self.response_spec.as_values(numbers.to_numpy()), numbers.index)

    def _notes(self) -> tuple[str, ...]:
        """What an analyst would otherwise have to guess."""
        blueprint, dropped = self.blueprint, self._frame.dropped
        notes = [self.response_spec.description] if self.response_spec.description else []
        if references := blueprint.references():
            shown = ", ".join(f"{label} = {level!r}" for label, level in references.items())
            notes.append(f"Reference level{'s' * (len(references) > 1)}: {shown}.")
        notes += dropped.notes()
        notes += [self._search.note] if self._search is not None and self._search.note else []
        return (*notes, *(f"Warning: {message}" for message in self._warnings))

    def _blocks(self) -> list[Block]:
        return [Heading("Call:"), self._recipe.call()]
