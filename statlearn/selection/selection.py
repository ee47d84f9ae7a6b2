"""The result of tune and compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, cast

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import collected_warnings, warn
from statlearn.base.types import DataLike, FilePath, Grouping
from statlearn.models.fit import AnyFit
from statlearn.output.document import Block, Note, note_blocks
from statlearn.output.savable import Savable
from statlearn.output.table_result import tidied
from statlearn.resampling.folds import Folds
from statlearn.resampling.loss_choice import LossLike
from statlearn.selection.comparison import Comparison
from statlearn.selection.comparison_table import (
    one_se_place,
    paired_differences,
    shares_of_folds_won,
    training_and_test_losses,
)
from statlearn.selection.cv_result import CrossValidation
from statlearn.selection.judging import Outcome
from statlearn.selection.nested_cv import PartitionedProcedure, Procedure
from statlearn.selection.partitioned_comparison import PartitionedComparison
from statlearn.selection.repeat_code import Code
from statlearn.selection.report import is_cheap_to_nest, write_report
from statlearn.selection.standings import Standings
from statlearn.tables.table import as_table, is_partitioned

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Savable, Generic[AnyFit]):
    """Candidates that were cross-validated on the same folds, and the choice among them. R: ``caret::train``.

    Attributes
    ----------
    notes : tuple of str
        Any rows that were left out, and any candidates that failed or warned.
    """

    notes: tuple[str, ...]
    _standings: Standings

    @property
    def table(self) -> pd.DataFrame:
        """Each candidate's `train` and `cv` loss, its paired `diff` from the best, and the share of folds it `wins`."""
        return self._standings.table.copy()

    def tidy(self) -> pd.DataFrame:
        """The table under the column names that every result shares. R: ``tune::collect_metrics``.

        Returns
        -------
        DataFrame
            A row for each candidate. Its cross-validated loss is `estimate`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.tune(sl.lm, "mpg ~ poly(weight, k)", sl.dataset("auto"), {"k": [1, 2]}).tidy())[:4]
        ['k', 'train', 'estimate', 'std_error']
        """
        table = self._standings.table.rename(columns={"cv": "estimate"})
        return tidied(table if any(table.index.names) else table.rename_axis("model"))

    def _chosen(self, place: int, one_se: bool) -> AnyFit:
        comparison = self._standings.compared
        candidate, threshold = comparison.candidates[place], comparison.loss.threshold
        fit = cast(AnyFit, candidate.fit if threshold is None else replace(candidate.fit, threshold=threshold))
        if len(comparison.candidates) == 1:
            return fit
        note = (
            f"This model was chosen from {len(comparison.candidates)} by cross-validation on these rows. "
            "Its p-values and intervals ignore that choice."
        )
        code = self._standings.code.then(".one_se" if one_se else ".best")
        return replace(fit, search=self._procedure(one_se).search(place, note, code))

    def _procedure(self, one_se: bool = False) -> Procedure | PartitionedProcedure:
        comparison, call = self._standings.compared, self._standings.call
        if isinstance(comparison, Comparison):
            return Procedure(comparison, call, one_se)
        return PartitionedProcedure(comparison, call, one_se)

    @cached_property
    def best(self) -> AnyFit:
        """The candidate with the best cross-validated loss, fitted to all the training rows."""
        return self._chosen(self._standings.best, one_se=False)

    @cached_property
    def one_se(self) -> AnyFit:
        """The simplest candidate within one standard error of the best. Where no measure fits all, the first listed."""
        return self._chosen(self._standings.simplest, one_se=True)

    @property
    def best_params(self) -> dict[str, Any]:
        """The grid's values for `best`."""
        return dict(self._standings.compared.candidates[self._standings.best].params)

    @property
    def one_se_params(self) -> dict[str, Any]:
        """The grid's values for `one_se`."""
        return dict(self._standings.compared.candidates[self._standings.simplest].params)

    @public
    def predict(self, newdata: DataLike | None = None, **options: Any) -> pd.Series | pd.DataFrame:
        """The best candidate's predictions, through its `back_transform` if it has one. R: ``predict``.

        Parameters
        ----------
        **options
            Those of the best fit's own `predict`.

        Returns
        -------
        Series or DataFrame

        Examples
        --------
        >>> import statlearn as sl
        >>> choice = sl.tune(sl.lm, "mpg ~ poly(weight, k)", sl.dataset("auto"), {"k": [1, 2]})
        >>> choice.predict({"weight": [3000]}).round(1).tolist()
        [22.0]
        """
        inverse = self._standings.compared.candidates[self._standings.best].back_transform
        if inverse is not None and options.get("se_fit"):
            raise ValueError(
                "A standard error cannot go through back_transform. Ask for interval=, or use best.predict."
            )
        predicted = self.best.predict(newdata, **options)
        if inverse is None:
            return predicted
        if is_partitioned(newdata):
            return predicted.map_partitions(lambda part: part.transform(inverse), meta=predicted)
        return predicted.transform(inverse)

    @public
    def nested(
        self,
        folds: Folds | None = None,
        *,
        loss: LossLike | None = None,
        repeats: int | None = None,
        strata: Grouping | None = None,
        groups: Grouping | None = None,
        seed: int | None = None,
        n_jobs: int | None = None,
    ) -> CrossValidation:
        """The error of the whole procedure: in each outer fold the choice is made again, and its winner is scored.

        The best candidate's own estimate is too hopeful, since it was picked for being low. Whatever is not given is
        as in the search itself. R: ``rsample::nested_cv``.

        Returns
        -------
        CrossValidation

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.tune(sl.lm, "mpg ~ poly(weight, k)", sl.dataset("auto"), {"k": [1, 2]}).nested().estimate)
        17
        """
        return self._procedure().validate(folds, loss, repeats, strata, groups, seed, n_jobs)

    def verdict(self) -> str:
        """The outcome in two plain sentences. R has nothing like it.

        Returns
        -------
        str

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.tune(sl.lm, "mpg ~ poly(weight, k)", sl.dataset("auto"), {"k": [1, 2]}).verdict()
        'Of 2 candidates, k = 2 predicts held-out rows best, ...'
        """
        return self._standings.verdict()

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each candidate's training, cross-validated and test loss. R: ``plot(train)``.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.tune(sl.lm, "mpg ~ poly(weight, k)", sl.dataset("auto"), {"k": range(1, 6)}).plot()
        """
        return self._standings.plot(ax)

    @public
    def report(self, path: FilePath, *, nested: bool | None = None, title: str = "Model selection") -> Path:
        """Write one self-contained HTML page: which model to use, how well it predicts, and what drives it.

        R has nothing like it.

        Parameters
        ----------
        nested : bool, optional
            Whether to add the error of the whole procedure. By default it is added where that is cheap.
        title : str
            The page's heading.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import statlearn as sl
        >>> choice = sl.tune(sl.lm, "mpg ~ poly(weight, k)", sl.dataset("auto"), {"k": [1, 2]})
        >>> choice.report("degree.html")  # doctest: +SKIP
        """
        _ = self._standings.comparison  # without the rows, this says so before any work is done
        if nested is None:
            nested = is_cheap_to_nest(self._standings)
        with collected_warnings():  # the page tells of them
            whole = self.nested() if nested else None
        return write_report(self._standings, self.notes, Path(path), title, whole)

    def _blocks(self) -> list[Block]:
        standings = self._standings
        plan = standings.outcome.plan
        how = f"{standings.compared.loss} on {plan.rows:,} rows; {plan.description}"
        return [standings.call, how, "", standings.grid(), "", Note(standings.verdict()), *note_blocks(self.notes)]


def refuse_selection(given: object, verb: str) -> None:
    if isinstance(given, Selection):
        raise TypeError(f"{verb} takes one model, and this is a choice among several. Pass its .best or .one_se.")


def run_selection(
    call: str,
    code: Code,
    comparison: Comparison | PartitionedComparison,
    labels: pd.Index,
    entered: Sequence[int],
    test: DataLike | None,
    notes: list[str],
    warnings: list[str],
) -> Selection[AnyFit]:
    """`labels` names all that were asked for; `entered` are those among them that could be fitted."""
    run: Outcome
    if isinstance(comparison, Comparison):
        losses, test_warnings = training_and_test_losses(comparison, None if test is None else as_table(test))
        run, weights = comparison.run(comparison.all_rows), comparison.truth.weights
    else:
        losses, test_warnings = comparison.training_and_test_losses(test)
        run, weights = comparison.run(), None
    estimates, errors = run.summary
    differences, difference_errors = paired_differences(run, weights, run.best)
    columns = {"train": losses["train"], "cv": estimates, "se": errors}
    columns |= {"diff": differences, "diff_se": difference_errors, "wins": shares_of_folds_won(run)}
    table = pd.DataFrame(columns | losses, list(entered)).reindex(range(len(labels))).set_axis(labels)
    warnings = [*warnings, *run.notes, *test_warnings]
    for message in warnings:
        warn(message)
    simplest = one_se_place(run, comparison.candidates, comparison.shortcut)
    standings = Standings(call, comparison, run, table, np.array(entered), run.best, simplest, code)
    return Selection((*notes, *run.scope, *warnings), standings)
