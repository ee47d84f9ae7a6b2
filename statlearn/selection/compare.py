"""compare(): different formulas or kinds of model, on the same rows and folds."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, cast

import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import listing, suggestion
from statlearn.base.threads import serial_blas
from statlearn.base.types import DataLike, Grouping
from statlearn.formula.syntax import Name
from statlearn.inference.named_fits import named_fits
from statlearn.models.fit import AnyFit, Fit
from statlearn.resampling.folds import Folds
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.scheme import Resampling, Scheme
from statlearn.selection.candidates import (
    BackTransform,
    Candidate,
    check_predicts,
    common_rows,
    common_rows_note,
)
from statlearn.selection.comparison import Comparison, comparison_of
from statlearn.selection.partitioned_candidates import PartitionedCandidate, is_on_dask
from statlearn.selection.partitioned_comparison import PartitionedComparison
from statlearn.selection.repeat_code import call_code
from statlearn.selection.same_target import check_same_target
from statlearn.selection.selection import Selection, run_selection


def _back_transforms(
    fits: Mapping[Hashable, Fit], given: BackTransform | Mapping[Hashable, BackTransform] | None
) -> list[BackTransform | None]:
    if given is None or callable(given):
        return [None if isinstance(fit.blueprint.terms.response, Name) else given for fit in fits.values()]
    if not isinstance(given, Mapping) or not all(one is None or callable(one) for one in given.values()):
        raise TypeError(f"back_transform={given!r} must be a function such as np.exp, or a dict of them.")
    known = [*fits, *(fit.response_spec.label for fit in fits.values())]
    for key in given:
        if key not in known:
            hint = suggestion(str(key), map(str, known))
            raise ValueError(f"back_transform names {key!r}, which is no candidate or response.{hint}")
    return [given.get(name, given.get(fit.response_spec.label)) for name, fit in fits.items()]


def _in_memory(
    fits: Mapping[Hashable, Fit],
    inverses: Sequence[BackTransform | None],
    resampling: Resampling,
    loss: LossLike | None,
    n_jobs: int | None,
) -> tuple[Comparison, list[str]]:
    for fit in fits.values():
        check_predicts(fit)
    candidates = [
        Candidate(name, fit, rows, params={"model": name}, back_transform=inverse)
        for (name, fit), rows, inverse in zip(fits.items(), common_rows(list(fits.values())), inverses, strict=True)
    ]
    check_same_target(candidates)
    scheme = Scheme.of(candidates[0].call.table, *resampling)
    comparison, notes = comparison_of(candidates, scheme, loss, n_jobs, choosing=True)
    return comparison, common_rows_note(candidates) + notes


def _on_partitions(
    fits: Mapping[Hashable, Fit],
    inverses: Sequence[BackTransform | None],
    resampling: Resampling,
    loss: LossLike | None,
) -> PartitionedComparison:
    candidates = [
        PartitionedCandidate(name, fit, params={"model": name}, back_transform=inverse)
        for (name, fit), inverse in zip(fits.items(), inverses, strict=True)
    ]
    return PartitionedComparison.of(candidates, resampling, loss, choosing=True)


@public
@serial_blas()
def compare(
    fits: Iterable[AnyFit | Selection[AnyFit]] | Mapping[Any, AnyFit | Selection[AnyFit]],
    folds: Folds = 10,
    *,
    loss: LossLike | None = None,
    repeats: int = 1,
    strata: Grouping | None = None,
    groups: Grouping | None = None,
    seed: int = 1,
    test: DataLike | None = None,
    back_transform: BackTransform | Mapping[Any, BackTransform] | None = None,
    n_jobs: int | None = None,
) -> Selection[AnyFit]:
    """Cross-validate models of any kinds on the same folds, and on the rows that all of them can use.

    R: ``caret::resamples``.

    Parameters
    ----------
    fits : list or dict of fitted models
        A dict's keys name them. The result of `tune` stands for its whole search.
    test : DataFrame or dict, optional
        Rows to score each candidate on. They play no part in the choice.
    back_transform : function or dict, optional
        For responses on different scales: the function that undoes a transform, or a dict of them by the candidate's
        name or its response, as in ``{"log(y)": np.exp}``.

    Returns
    -------
    Selection
        With `table`, `best`, `one_se`, `nested()`, `plot()` and `report()`.

    Examples
    --------
    >>> import numpy as np
    >>> import statlearn as sl
    >>> cars = sl.dataset("auto")
    >>> fits = {"plain": sl.lm("mpg ~ weight", cars), "log": sl.lm("log(mpg) ~ weight", cars)}
    >>> sl.compare(fits, back_transform={"log": np.exp}).best.formula()
    'log(mpg) ~ weight'
    """
    named = cast(dict[Hashable, Fit], named_fits(fits, "compare"))
    resampling = Resampling(folds, repeats, strata, groups, seed)
    comparison: Comparison | PartitionedComparison
    if any(map(is_on_dask, named.values())):
        comparison = _on_partitions(named, _back_transforms(named, back_transform), resampling, loss)
        notes = comparison.notes
    else:
        comparison, notes = _in_memory(named, _back_transforms(named, back_transform), resampling, loss, n_jobs)
    labels, call = pd.Index(list(named), tupleize_cols=False), f"compare({listing(named, 6)})"
    options = {"folds": folds, "loss": loss, "repeats": repeats, "strata": strata, "groups": groups, "seed": seed}
    code = call_code(compare, {"fits": named}, options | {"test": test, "back_transform": back_transform})
    return run_selection(call, code, comparison, labels, range(len(named)), test, notes, [])
