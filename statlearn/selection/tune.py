"""tune(): one fitter over a grid of values."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import collected_warnings, listing
from statlearn.base.threads import serial_blas
from statlearn.base.types import DataLike, Grouping
from statlearn.formula.model_spec import bind
from statlearn.formula.parser import parse_formula
from statlearn.formula.syntax import Call, Formula, deparse
from statlearn.inference.named_fits import check_fit
from statlearn.models.fit import AnyFit, Fit, live_call
from statlearn.models.kinds import kinds_of_fit
from statlearn.models.model_call import ModelCall, name_of
from statlearn.models.search import Search
from statlearn.partitioned.fold_labels import check_folds_suit_partitions
from statlearn.partitioned.partitioned_frame import table_standing_for
from statlearn.partitioned.partitions import is_same_frame
from statlearn.resampling.cv_shortcut import CvShortcut
from statlearn.resampling.folds import Folds
from statlearn.resampling.loop import attempt, run_all
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.scheme import Resampling, Scheme
from statlearn.selection.candidates import Candidate, check_predicts, common_rows, common_rows_note
from statlearn.selection.comparison import Comparison, comparison_of
from statlearn.selection.grid import checked_grid, filled, setting_label, swept_polynomial
from statlearn.selection.partitioned_candidates import (
    PartitionedCandidate,
    PartitionedSearch,
    Refitted,
    attempt_on_partitions,
    is_on_dask,
    refit_to,
)
from statlearn.selection.partitioned_comparison import PartitionedComparison
from statlearn.selection.repeat_code import call_code
from statlearn.selection.same_target import check_same_target
from statlearn.selection.selection import Selection, run_selection
from statlearn.tables.table import Table, as_table, is_partitioned

Setting = dict[str, Any]  # a grid's values can be anything that the fitter takes

_FAILURES_TOLD = 2


def _on_frames(fitter: Callable[..., Fit], formula: str, table: Table, **arguments: object) -> Fit:
    """The user's own fitter gets a data frame. It runs again in each fold, so whatever it learns cannot leak."""
    by_row = {name: table.extras[f"({name})"] for name in ("weights", "offset") if f"({name})" in table.extras}
    fit = fitter(formula, table.frame.copy(deep=False), **{**arguments, **by_row})  # arrays follow the rows into a fold
    check_fit(fit, "tune's fitter must return a model; it")
    if not live_call(fit).table.index.equals(table.index):
        raise ValueError("tune's fitter must fit the rows that it is given. To leave some out, use subset=.")
    call = ModelCall(partial(_on_frames, fitter), formula, table, arguments)
    return replace(fit, search=Search("", held_out=call.held_out))


def _on_dask_frames(fitter: Callable[..., Fit], formula: str, table: Table, **arguments: object) -> Fit:
    """The same for a Dask DataFrame, any column of which the fitter may read."""
    data = table.partitioned.data
    fit = check_fit(fitter(formula, data, **arguments), "tune's fitter must return a model; it")
    if not (is_on_dask(fit) and is_same_frame(live_call(fit).table.partitioned.data, data)):
        raise ValueError(
            "tune's fitter must fit the Dask DataFrame that it is given. Make any new columns in the formula, and "
            "leave rows out with subset=."
        )
    call = ModelCall(partial(_on_dask_frames, fitter), formula, table, arguments)
    search = PartitionedSearch("", repeat=lambda rows: Refitted(refit_to(call, rows)), columns=table.names)
    return replace(fit, search=search)


def _is_ours(fitter: object) -> bool:
    return str(getattr(getattr(fitter, "func", fitter), "__module__", "")).startswith("statlearn.")


def _fitted(call: ModelCall) -> Fit:
    fit = check_fit(call.fitter(call.formula, call.table, **call.arguments), "tune's fitter must return a model; it")
    if not is_on_dask(fit):
        check_predicts(fit)
    return fit


def _from_one_fit(
    calls: Sequence[ModelCall], settings: Sequence[Setting], polynomial: Call
) -> tuple[list[Candidate], CvShortcut] | None:
    """All degrees from the one fit of the highest, where the model offers that."""
    degrees = [next(iter(params.values())) for params in settings]
    top = int(np.argmax(degrees))
    largest = attempt(_fitted, calls[top], resampling=False).value
    if largest is None or live_call(largest).fitter is not calls[top].fitter:
        return None
    label = deparse(filled(Formula(None, polynomial), settings[top], calls[top].table).right)
    blueprint = largest.blueprint
    stands_alone = [other for other in blueprint.terms.variables if label in other] == [label]
    if not stands_alone or len(blueprint.suffixes.get(label, [""])) != degrees[top]:
        return None
    if (shortcut := largest.refits().shortcut(label, degrees)) is None:
        return None
    rows = np.arange(len(largest.training.in_memory()))
    candidates = [
        Candidate(
            setting_label(params), largest, rows, replace(live_call(largest), formula=call.formula), params=params
        )
        for params, call in zip(settings, calls, strict=True)
    ]
    return candidates, shortcut


def _fitted_each(calls: Sequence[ModelCall], settings: Sequence[Setting]) -> tuple[dict[int, Fit], list[str]]:
    """The fits that could be made, by their places in the grid, and why the others could not."""
    if is_partitioned(calls[0].table):
        attempts = [attempt_on_partitions(partial(_fitted, call), ValueError) for call in calls]
    else:
        attempts = run_all(_fitted, calls, "Fitting", 1, resampling=False)  # here, where the caller's variables are
    fits = {place: found.value for place, found in enumerate(attempts) if found.value is not None}
    if not fits:
        with collected_warnings():
            _fitted(calls[0])  # to raise its own error
    failures = [
        f"{setting_label(params)} could not be fitted: {found.error}"
        for params, found in zip(settings, attempts, strict=True)
        if found.error
    ]
    if len(failures) > _FAILURES_TOLD:
        failures[_FAILURES_TOLD:] = [f"Nor could {len(failures) - _FAILURES_TOLD} more."]
    return fits, failures


class _Entries(NamedTuple):
    comparison: Comparison | PartitionedComparison
    entered: list[int]  # the candidates' places in the grid
    notes: list[str]
    failures: list[str]


def _in_memory(
    calls: Sequence[ModelCall],
    settings: Sequence[Setting],
    polynomial: Call | None,
    resampling: Resampling,
    loss: LossLike | None,
    n_jobs: int | None,
) -> _Entries:
    shortcut: CvShortcut | None = None
    if polynomial is not None and (found := _from_one_fit(calls, settings, polynomial)) is not None:
        candidates, shortcut = found
        entered = list(range(len(calls)))
        failures: list[str] = []
    else:
        fits, failures = _fitted_each(calls, settings)
        candidates = [
            Candidate(setting_label(settings[place]), fit, rows, params=settings[place])
            for (place, fit), rows in zip(fits.items(), common_rows(list(fits.values())), strict=True)
        ]
        check_same_target(candidates, can_transform=False)
        entered = list(fits)
    scheme = Scheme.of(calls[0].table, *resampling)
    comparison, notes = comparison_of(candidates, scheme, loss, n_jobs, choosing=True, shortcut=shortcut)
    return _Entries(comparison, entered, common_rows_note(candidates) + notes, failures)


def _on_partitions(
    calls: Sequence[ModelCall], settings: Sequence[Setting], resampling: Resampling, loss: LossLike | None
) -> _Entries:
    check_folds_suit_partitions(resampling, calls[0].table)
    fits, failures = _fitted_each(calls, settings)
    candidates = [
        PartitionedCandidate(setting_label(settings[place]), fit, params=settings[place]) for place, fit in fits.items()
    ]
    comparison = PartitionedComparison.of(candidates, resampling, loss, choosing=True, can_transform=False)
    return _Entries(comparison, list(fits), comparison.notes, failures)


def _bound(formula: str, table: Table, fixed: Mapping[str, Any]) -> Table:
    """With the caller's variables, and any arrays among the arguments."""
    # The fitter itself refuses any special term that is not its own.
    specials = {name: special for kind in kinds_of_fit() for name, special in kind.formula_specials().items()}
    weights, offset, subset = map(fixed.get, ("weights", "offset", "subset"))
    return bind(formula, table, weights, offset, subset, specials=specials).table


def _labels(values: Mapping[str, list[object]]) -> pd.Index:
    shown = [[value if np.isscalar(value) else str(value) for value in column] for column in values.values()]
    if len(values) > 1:
        return pd.MultiIndex.from_product(shown, names=list(values))
    return pd.Index(shown[0], name=next(iter(values)))


@public
@serial_blas()
def tune(
    fitter: Callable[..., AnyFit],
    formula: str,
    data: DataLike | None = None,
    grid: Mapping[str, Collection[object]] | None = None,
    *,
    folds: Folds = 10,
    loss: LossLike | None = None,
    repeats: int = 1,
    strata: Grouping | None = None,
    groups: Grouping | None = None,
    seed: int = 1,
    test: DataLike | None = None,
    n_jobs: int | None = None,
    **fixed: Any,
) -> Selection[AnyFit]:
    """Cross-validate a fitter for every combination of some values, on the same folds. R: ``caret::train``.

    Parameters
    ----------
    fitter : function
        Such as `lm` or `tree`, or your own function of a formula and a data frame that returns a fit.
    grid : dict
        The values to try. A key is a name in the formula, as `k` is in ``poly(x, k)``, or an argument of the fitter.
        A name that stands as a term takes pieces of formula, as in ``{"v": ["x", "log(x)", "x + z"]}``.
    test : DataFrame or dict, optional
        Rows to score each candidate on. They play no part in the choice.
    **fixed
        Further arguments of the fitter.

    Returns
    -------
    Selection
        With `table`, `best`, `best_params`, `one_se`, `nested()`, `plot()` and `report()`.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.tune(sl.lm, "mpg ~ poly(horsepower, k)", sl.dataset("auto"), grid={"k": range(1, 11)}).one_se_params
    {'k': 2}
    """
    if not callable(fitter):
        raise TypeError("tune takes the fitter itself first, as in tune(lm, formula, data, grid=...).")
    tree, table = parse_formula(formula), table_standing_for(data) if is_partitioned(data) else as_table(data)
    values, in_formula = checked_grid(grid, fitter, tree, table, fixed)
    settings = [dict(zip(values, mix, strict=True)) for mix in itertools.product(*values.values())]
    formulas = [str(filled(tree, {key: params[key] for key in in_formula}, table)) for params in settings]
    if not (is_dask := is_partitioned(data)):
        table = _bound(formulas[0], table, fixed)
    table.name = name_of(data)
    on_tables = fitter if _is_ours(fitter) else partial(_on_dask_frames if is_dask else _on_frames, fitter)
    calls = [
        ModelCall(on_tables, text, table, fixed | {key: params[key] for key in params if key not in in_formula})
        for text, params in zip(formulas, settings, strict=True)
    ]

    resampling = Resampling(folds, repeats, strata, groups, seed)
    if is_dask:
        found = _on_partitions(calls, settings, resampling, loss)
    else:
        found = _in_memory(calls, settings, swept_polynomial(tree, values, in_formula), resampling, loss, n_jobs)
    call = f"tune({getattr(fitter, '__name__', 'fitter')}, {tree}) over {listing(values, quote=False)}"
    options = {"folds": folds, "loss": loss, "repeats": repeats, "strata": strata, "groups": groups, "seed": seed}
    leading = {"fitter": fitter, "formula": formula, "data": table, "grid": values}
    code = call_code(tune, leading, options | {"test": test} | fixed)
    return run_selection(
        call, code, found.comparison, _labels(values), found.entered, test, found.notes, found.failures
    )
