"""What every fitted model can do: predict, score and be fitted again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from statlearn.arrays import Index, Matrix
from statlearn.display.document import Block, Heading, Printable
from statlearn.errors import DataError, count, one_of, warn
from statlearn.families import Family
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.frame import Frame, contrasts_in_use, design_table
from statlearn.formula.parser import parse_formula
from statlearn.formula.request import ARGUMENT_COLUMNS, row_values
from statlearn.formula.response import Observed, Outcome, observe_new
from statlearn.formula.scope import forget_rebound
from statlearn.formula.table import Table, as_table
from statlearn.formula.terms import expand, updated
from statlearn.inference.regression import Regression
from statlearn.losses import Loss, find_loss
from statlearn.models.recipe import Recipe
from statlearn.resampling.nests import Nest


def read_only(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Search:
    """How a model was chosen. `held_out` repeats the choice on some rows of the fit's table, and predicts others."""

    note: str
    held_out: Callable[[Index, Index], Matrix]
    steps: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable):
    _recipe: Recipe
    _frame: Frame
    _outcome: Outcome
    _observed: Observed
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
        return self._recipe.held_out(positions[train], positions[test])

    def _nest(self, label: str | None = None, widths: Sequence[int] = ()) -> Nest | None:
        """A way to all folds' predictions at once: for this model, or for it with a variable cut to each width."""
        return None

    def _resolved(self, rows: Index) -> "Fit":
        """The fit to a resample of the frame's rows. A model that can keeps its columns as they are."""
        return self._recipe.refit(self._frame.positions[rows])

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
        return np.array([fit._estimates().reindex(self._estimates().index) for fit in fits])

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
    def _blueprint(self) -> Blueprint:
        return self._frame.blueprint

    def formula(self) -> str:
        """The formula with its terms written out."""
        return self._blueprint.terms.text()

    def nobs(self) -> int:
        """The number of rows that the fit rests on: complete, in the subset and of non-zero weight."""
        return self._nobs

    @cached_property
    def _nobs(self) -> int:
        weights = self._observed.weights
        return self._frame.design.n if weights is None else int(np.count_nonzero(weights))

    def model_matrix(self) -> pd.DataFrame:
        return design_table(self._frame)

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Self:
        """Fit again with changes. On each side of the formula, a dot stands for what was there.

        >>> from statlearn import dataset, lm
        >>> lm("mpg ~ weight + year", dataset("auto")).update("log(.) ~ . - year").formula()
        'log(mpg) ~ weight'
        """
        recipe, arguments = self._recipe, {**self._recipe.arguments, **changes}
        text = recipe.formula if formula is None else updated(self._blueprint.terms, formula)
        table = recipe.table.copy() if data is None else recipe.moved_to(data)
        if data is not None:
            arguments = {**recipe.arguments_for_new_data(changes), **changes}
        if formula is not None:
            tree = parse_formula(formula)
            forget_rebound(table, [side for side in (tree.left, tree.right) if side is not None])
            if "contrasts" in arguments and "contrasts" not in changes:
                arguments["contrasts"] = contrasts_in_use(arguments["contrasts"], expand(parse_formula(text)), table)
        return recipe.fitter(text, table, **arguments)

    def score(self, data: Any = None, loss: Any = None) -> float:
        """The loss on any data that has the response; without data, on the training rows.

        >>> from statlearn import dataset, lm
        >>> cars = dataset("auto")
        >>> round(lm("mpg ~ weight", cars[:300]).score(cars[300:], loss="rmse"), 3)
        8.158
        """
        observed, means = (self._observed, self._training_means()) if data is None else self._scored(as_table(data))
        return self._loss(loss).score(observed.y, means.T, observed.weights)

    def _loss(self, loss: Any) -> Loss:
        return find_loss(loss, self._outcome.kind, self._family, self._observed.y, len(self._outcome.classes))

    def _observe(self, table: Table) -> tuple[Observed, Index]:
        return observe_new(self._frame, self._outcome, table)

    def _scored(self, table: Table) -> tuple[Observed, Matrix]:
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
        return observed.take(usable), means[rows[usable]]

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
        offsets, column = self._blueprint.offsets, ARGUMENT_COLUMNS["offset"]
        if offset is not None:
            if len(offsets) == len(self._blueprint.terms.offsets):
                raise ValueError(
                    "offset= is for a model that was fitted with offset=. One in the formula is read from the new data."
                )
            table.extras[column.id] = row_values(table, "offset", offset)
            offsets = (*offsets[:-1], column)
        elif column in offsets and column.id not in table:
            raise DataError(
                "The model was fitted with an array as its offset, so new data needs one too. Pass offset= to predict."
            )
        return self._blueprint.read(table, unseen, offsets)

    def _new_rows(self, newdata: Any, unseen: str, offset: Any) -> tuple[NewRows, Any]:
        """The rows to predict, and a function that labels one result for each with the caller's index."""
        if newdata is None:
            if offset is not None:
                raise ValueError("offset= goes with new data.")
            return self._training_rows(), self._frame.by_row
        table = as_table(newdata)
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
        return pd.Series(self._outcome.as_values(numbers.to_numpy()), numbers.index)

    def _notes(self) -> tuple[str, ...]:
        """What an analyst would otherwise have to guess."""
        blueprint, dropped = self._blueprint, self._frame.dropped
        notes = [self._outcome.description] if self._outcome.description else []
        if references := blueprint.references():
            shown = ", ".join(f"{label} = {level!r}" for label, level in references.items())
            notes.append(f"Reference level{'s' * (len(references) > 1)}: {shown}.")
        if dropped.rows:
            notes.append(f"Dropped {dropped.rows:,} of {dropped.of:,} rows for missing values in {dropped.reasons()}.")
        notes += [] if self._search is None else [self._search.note]
        return (*notes, *(f"Warning: {message}" for message in self._warnings))

    def _blocks(self) -> list[Block]:
        return [Heading("Call:"), self._recipe.call()]
