"""cv(): how well one model, or one whole procedure, predicts rows that it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import warn
from statlearn.base.threads import serial_blas
from statlearn.inference.summary import note_blocks
from statlearn.models.fit import Fit
from statlearn.output.document import Block, Heading, Printable
from statlearn.output.numbers import format_number
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.resampling.scheme import Scheme
from statlearn.selection.comparison import Candidate, Comparison, CvRun, enter
from statlearn.selection.cv_on_partitions import validate_partitions


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Printable):
    """With repeats, `by_fold`, `folds` and `predictions` have a column for each."""

    estimate: float
    se: float
    loss: str
    notes: tuple[str, ...]
    _subject: str
    _cv_run: CvRun
    _index: pd.Index
    _classes: tuple[str, ...]

    @staticmethod
    def of(subject: str, comparison: Comparison, cv_run: CvRun, notes: list[str]) -> "CrossValidation":
        classes = comparison.candidates[0].source.response_spec.classes
        return CrossValidation.on_rows(subject, cv_run, notes, comparison.index, classes)

    @staticmethod
    def on_rows(
        subject: str, cv_run: CvRun, notes: list[str], index: pd.Index, classes: tuple[str, ...]
    ) -> "CrossValidation":
        for note in cv_run.notes:
            warn(note)
        (estimate,), (error,) = cv_run.summary
        return CrossValidation(
            float(estimate),
            float(error),
            cv_run.scores.loss.name,
            (*notes, *cv_run.notes),
            subject,
            cv_run,
            index,
            classes,
        )

    def _by_repeat(self, values: Any, index: Any) -> Any:
        if len(values) == 1:
            return pd.Series(values[0], index)
        return pd.DataFrame(np.transpose(values), index, pd.RangeIndex(1, len(values) + 1, name="repeat"))

    @property
    def by_fold(self) -> Any:
        return self._by_repeat(self._cv_run.scores.by_fold()[0], pd.Index(self._cv_run.plan.names, name="fold"))

    @property
    def folds(self) -> Any:
        """Each row's fold; missing for a row that was only trained on."""
        plan = self._cv_run.plan
        labels = [pd.api.extensions.take(np.array(plan.names), own, allow_fill=True) for own in plan.labels]
        return self._by_repeat(labels, self._index)

    @property
    def predictions(self) -> Any:
        """Each row's mean, or class probabilities, from the fit that did not see it."""
        predicted = self._cv_run.predicted[0]
        if predicted.ndim == 2:
            return self._by_repeat(predicted, self._index)
        tables = {
            repeat: pd.DataFrame(own, self._index, list(self._classes)) for repeat, own in enumerate(predicted, 1)
        }
        return tables[1] if len(tables) == 1 else pd.concat(tables, axis=1)

    @property
    def threshold(self) -> float | None:
        """The probability above which the loss calls a row an event."""
        return self._cv_run.scores.loss.threshold

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"estimate": [self.estimate], "se": [self.se]}, [self.loss])

    def __float__(self) -> float:
        return self.estimate

    def _blocks(self) -> list[Block]:
        line = (
            f"{self._cv_run.scores.loss}: {format_number(self.estimate, 4)} "
            f"(standard error {format_number(self.se, 3)})"
        )
        return [
            Heading("Cross-validation of"),
            self._subject,
            "",
            line,
            f"{len(self._index):,} rows; {self._cv_run.plan.description}",
            *note_blocks(self.notes),
        ]


def check_fit(fit: Any, verb: str) -> Fit:
    if not isinstance(fit, Fit):
        raise TypeError(f'{verb} takes a fitted model, such as lm("y ~ x", data), not a {type(fit).__name__}.')
    return fit


def check_predicts(fit: Fit) -> None:
    """A model that cannot give one prediction per row says so now, and not in each fold."""
    fit._means(fit._training_rows().first())


def solo_comparison(fit: Fit, loss: Any, n_jobs: int | None, *scheme: Any) -> tuple[Comparison, list[str]]:
    check_predicts(fit)
    candidate = Candidate("", fit, np.arange(fit._frame.design.n))
    return enter([candidate], Scheme.of(fit._recipe.table, *scheme), loss, n_jobs)


@public
@serial_blas()
def cv(
    fit: Any,
    folds: Any = None,
    *,
    loss: Any = None,
    repeats: int | None = None,
    strata: Any = None,
    groups: Any = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> CrossValidation:
    """Cross-validate a model. Each fold learns everything anew, and repeats any search that chose the model.

    `folds` is a number (by default 10), "loo", holdout(), forward(), or a label for each row. `strata` keeps each class
    in its share in every fold, and `groups` keeps rows together; each is a column or one value per row. `seed=n` draws
    R's folds. `loss` is mse, rmse, mae, deviance, log_loss, brier, zero_one, auc, cost(), or a function of truth and
    prediction.

    >>> from statlearn import dataset, lm
    >>> round(cv(lm("mpg ~ poly(horsepower, 2)", dataset("auto")), folds="loo").estimate, 4)
    19.2482
    """
    if hasattr(fit, "nested"):
        return fit.nested(folds, loss=loss, repeats=repeats, strata=strata, groups=groups, seed=seed, n_jobs=n_jobs)
    if (search := check_fit(fit, "cv")._search) is not None and search.validate is not None:
        return search.validate(folds, loss, repeats, strata, groups, seed, n_jobs)
    scheme = (
        10 if folds is None else folds,
        1 if repeats is None else repeats,
        strata,
        groups,
        1 if seed is None else seed,
    )
    if isinstance(frame := fit._frame, PartitionedFrame):
        cv_run = validate_partitions(fit, frame, loss, *scheme)
        return CrossValidation.on_rows(
            fit._recipe.call(), cv_run, [], pd.RangeIndex(frame.size), fit.response_spec.classes
        )
    comparison, notes = solo_comparison(fit, loss, n_jobs, *scheme)
    notes += ["The search that chose this model was repeated in each fold."] * (search is not None)
    return CrossValidation.of(fit._recipe.call(), comparison, comparison.run(comparison.all_rows), notes)
