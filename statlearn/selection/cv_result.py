"""The result of cv()."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import warn
from statlearn.inference.training import NoRowsError
from statlearn.output.document import Block, Heading, Printable, note_blocks
from statlearn.output.numbers import format_number
from statlearn.resampling.folds import Folding
from statlearn.resampling.scores import Scores
from statlearn.selection.comparison import Comparison, CvRun


class HeldOutRows(NamedTuple):
    index: pd.Index
    labels: Index  # repeats x rows
    means: Matrix  # likewise, and then any classes
    classes: tuple[str, ...]


def _by_repeat(values: Sequence[ArrayLike] | Matrix, index: pd.Index) -> pd.Series | pd.DataFrame:
    if len(values) == 1:
        return pd.Series(values[0], index)
    return pd.DataFrame(np.array(values).T, index, pd.RangeIndex(1, len(values) + 1, name="repeat"))


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Printable):
    """How well a model predicts rows that it has not seen. R: the result of ``boot::cv.glm``.

    With repeats, `by_fold`, `folds` and `predictions` have a column for each.

    Attributes
    ----------
    estimate, se : float
        The loss on the held-out rows, and its standard error.
    loss : str
        Its name.
    notes : tuple of str
        Any rows that could not be scored, and any folds that failed or warned.
    """

    estimate: float
    se: float
    loss: str
    notes: tuple[str, ...]
    _subject: str
    _plan: Folding
    _scores: Scores
    _rows: HeldOutRows | None

    def _held_out(self) -> HeldOutRows:
        if self._rows is None:
            raise NoRowsError(
                "This needs the training rows, and a fit to a Dask DataFrame does not hold them. "
                "Fit to the .compute() of the data or of a sample."
            )
        return self._rows

    @property
    def by_fold(self) -> pd.Series | pd.DataFrame:
        """The loss in each fold."""
        return _by_repeat(self._scores.by_fold()[0], pd.Index(self._plan.names, name="fold"))

    @property
    def folds(self) -> pd.Series | pd.DataFrame:
        """Each row's fold; missing for a row that was only trained on."""
        rows, names = self._held_out(), np.array(self._plan.names)
        return _by_repeat([pd.api.extensions.take(names, own, allow_fill=True) for own in rows.labels], rows.index)

    @property
    def predictions(self) -> pd.Series | pd.DataFrame:
        """Each row's mean, or class probabilities, from the fit that did not see it."""
        rows = self._held_out()
        if rows.means.ndim == 2:
            return _by_repeat(rows.means, rows.index)
        tables = {repeat: pd.DataFrame(own, rows.index, list(rows.classes)) for repeat, own in enumerate(rows.means, 1)}
        return tables[1] if len(tables) == 1 else pd.concat(tables, axis=1)

    @property
    def threshold(self) -> float | None:
        """The probability above which the loss calls a row an event."""
        return self._scores.loss.threshold

    @property
    def table(self) -> pd.DataFrame:
        """The estimate and its standard error, in one row."""
        return pd.DataFrame({"estimate": [self.estimate], "se": [self.se]}, [self.loss])

    def tidy(self) -> pd.DataFrame:
        """The estimate under the column names that every result shares. R: ``tune::collect_metrics``.

        Returns
        -------
        DataFrame
            `loss`, `estimate` and `std_error`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.cv(sl.lm("mpg ~ weight", sl.dataset("auto"))).tidy())
        ['loss', 'estimate', 'std_error']
        """
        return pd.DataFrame({"loss": [self.loss], "estimate": self.estimate, "std_error": self.se})

    def __float__(self) -> float:
        return self.estimate

    def _blocks(self) -> list[Block]:
        return [
            Heading("Cross-validation of"),
            self._subject,
            "",
            f"{self._scores.loss}: {format_number(self.estimate, 4)} (standard error {format_number(self.se, 3)})",
            f"{self._plan.rows:,} rows; {self._plan.description}",
            *note_blocks(self.notes),
        ]


def cv_result(
    subject: str, plan: Folding, scores: Scores, notes: list[str], warnings: list[str], rows: HeldOutRows | None = None
) -> CrossValidation:
    for message in warnings:
        warn(message)
    (estimate,), (error,) = scores.summary()
    return CrossValidation(
        float(estimate), float(error), scores.loss.name, (*notes, *warnings), subject, plan, scores, rows
    )


def result_of_run(subject: str, comparison: Comparison, run: CvRun, notes: list[str]) -> CrossValidation:
    rows = HeldOutRows(
        comparison.index, run.plan.labels, run.means[0], comparison.candidates[0].source.response_spec.classes
    )
    return cv_result(subject, run.plan, run.scores, [*notes, *run.scope], run.notes, rows)
