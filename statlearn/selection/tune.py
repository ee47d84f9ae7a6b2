"""tune(): one fitter over a grid of values."""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.errors import collected_warnings, listing, suggestion
from statlearn.base.threads import serial_blas
from statlearn.formula.functions import FUNCTIONS, find_function
from statlearn.formula.model_spec import bind
from statlearn.formula.parser import parse_formula
from statlearn.formula.syntax import (
    Call,
    Formula,
    Keyword,
    Name,
    Node,
    Number,
    String,
    Unary,
    deparse,
    substitute,
    walk,
)
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall, Search, name_of
from statlearn.resampling.loop import attempt, run_all
from statlearn.resampling.scheme import Scheme
from statlearn.selection.compare import check_same_target, rows_note
from statlearn.selection.comparison import Candidate, common_rows, enter
from statlearn.selection.selection import Selection
from statlearn.selection.validation import check_fit, check_predicts
from statlearn.tables.table import Table, as_table

_MOST_CANDIDATES = 10_000


def _written(value: Any, table: Table) -> Node:
    """A grid value as it would stand in the formula. Text that names a column is that column."""
    if value is None or isinstance(value, bool | np.bool_):
        return Keyword("NULL" if value is None else "TRUE" if value else "FALSE")
    if isinstance(value, str):
        return Name(value) if value in table else String(value)
    if np.ndim(value):
        return Call("c", tuple((None, _written(one, table)) for one in value))
    size: Node = Number(abs(float(value))) if np.isfinite(value) else Keyword("NA" if np.isnan(value) else "Inf")
    return Unary("-", size) if value < 0 else size


def _filled(tree: Formula, values: Mapping[str, Any], table: Table) -> Formula:
    def fill(side: Node) -> Node:
        return substitute(side, lambda name: _written(values[name.key], table) if name.key in values else name)

    return Formula(None if tree.left is None else fill(tree.left), fill(tree.right))


def _checked_grid(
    grid: Any, fitter: Callable[..., Any], tree: Formula, table: Table, fixed: Mapping[str, Any]
) -> tuple[dict[str, list[Any]], set[str]]:
    """Each key's values, and the keys that are names in the formula."""
    if not isinstance(grid, Mapping) or not grid:
        raise TypeError('grid must be a dict from names to the values to try, such as {"k": range(1, 11)}.')
    sides = [side for side in (tree.left, tree.right) if side is not None]
    free = {node.key for side in sides for node in walk(side) if isinstance(node, Name) and node.key not in table}
    parameters = list(inspect.signature(fitter).parameters.values())[2:]
    arguments = [parameter.name for parameter in parameters]
    for key, values in grid.items():
        if key not in free and key not in arguments and not any(p.kind == p.VAR_KEYWORD for p in parameters):
            why = (
                "is a column of the data"
                if key in table
                else "is neither a name in the formula nor an argument of the fitter"
            )
            raise ValueError(f"The grid's key {key!r} {why}.{suggestion(str(key), [*free - {'.'}, *arguments])}")
        if key in fixed:
            raise ValueError(f"{key} is both in the grid and given a fixed value.")
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise ValueError(f"grid[{key!r}] must be a list or range of values to try, not {values!r}.")
    if np.prod([float(len(values)) for values in grid.values()]) > _MOST_CANDIDATES:
        raise ValueError(f"The grid has more than {_MOST_CANDIDATES:,} combinations. Make it coarser.")
    plain = {
        key: [value.item() if isinstance(value, np.generic) else value for value in values]
        for key, values in grid.items()
    }
    return plain, free & grid.keys()


def _swept_polynomial(tree: Formula, grid: Mapping[str, list[Any]], in_formula: set[str]) -> Call | None:
    """The call, if all that the grid changes is the degree of one polynomial in one variable."""
    key, degrees = next(iter(grid.items()))
    if len(grid) > 1 or not in_formula or not all(type(degree) is int and degree > 0 for degree in degrees):
        return None
    nodes = [node for side in (tree.left, tree.right) if side is not None for node in walk(side)]
    calls = [
        node
        for node in nodes
        if isinstance(node, Call)
        and find_function(node.function) is FUNCTIONS["poly"]
        and len(node.arguments) > 1
        and node.arguments[1] in ((None, Name(key)), ("degree", Name(key)))
    ]
    return calls[0] if len(set(calls)) == 1 and len(calls) == nodes.count(Name(key)) else None


def _label(params: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}" for key, value in params.items()
    )


def _on_frames(fitter: Callable[..., Any], formula: str, table: Table, **arguments: Any) -> Fit:
    """The user's own fitter gets a data frame. It runs again in each fold, so whatever it learns cannot leak."""
    by_row = {name: table.extras[f"({name})"] for name in ("weights", "offset") if f"({name})" in table.extras}
    fit = fitter(formula, table.frame.copy(deep=False), **(arguments | by_row))  # arrays follow the rows into a fold
    check_fit(fit, "tune's fitter must return a model; it")
    if not fit._recipe.table.index.equals(table.index):
        raise ValueError("tune's fitter must fit the rows that it is given. To leave some out, use subset=.")
    own = partial(_on_frames, fitter)
    return replace(fit, _search=Search("", ModelCall(own, formula, table, arguments).held_out))


def _is_ours(fitter: Any) -> bool:
    return str(getattr(getattr(fitter, "func", fitter), "__module__", "")).startswith("statlearn.")


def _fitted(recipe: ModelCall) -> Fit:
    fit = check_fit(
        recipe.fitter(recipe.formula, recipe.table, **recipe.arguments), "tune's fitter must return a model; it"
    )
    check_predicts(fit)
    return fit


def _from_one_fit(
    recipes: Sequence[ModelCall], settings: Sequence[dict[str, Any]], call: Call, table: Table
) -> tuple[list[Candidate], Any]:
    """All degrees from the one fit of the highest, where the model offers that."""
    degrees = [next(iter(params.values())) for params in settings]
    top = int(np.argmax(degrees))
    largest = attempt(_fitted, recipes[top]).value
    label = deparse(_filled(Formula(None, call), settings[top], table).right)
    if (
        largest is None
        or largest._recipe.fitter is not recipes[top].fitter
        or len(largest.blueprint.suffixes.get(label, [""])) != degrees[top]
    ):
        return [], None
    users = [other for other, node in largest.blueprint.terms.variables.items() if label in other]
    shortcut, rows = (
        largest._cv_shortcut(label, degrees) if users == [label] else None,
        np.arange(largest._frame.design.n),
    )
    entries = zip(settings, recipes, strict=True)
    return [
        Candidate(_label(params), largest, rows, params, replace(largest._recipe, formula=recipe.formula))
        for params, recipe in entries
    ], shortcut


@serial_blas()
def tune(
    fitter: Callable[..., Any],
    formula: str,
    data: Any = None,
    grid: Mapping[str, Any] | None = None,
    *,
    folds: Any = 10,
    loss: Any = None,
    repeats: int = 1,
    strata: Any = None,
    groups: Any = None,
    seed: int = 1,
    test: Any = None,
    n_jobs: int | None = None,
    **fixed: Any,
) -> Selection:
    """Cross-validate `fitter(formula, data, **fixed)` for every combination of the values in `grid`.

    A key of the grid is a name in the formula, as `k` is in `poly(x, k)`, or an argument of the fitter.
    `test` data is scored, and plays no part in the choice. The other arguments are those of `cv`.

    >>> from statlearn import dataset, lm
    >>> tune(lm, "mpg ~ poly(horsepower, k)", dataset("auto"), grid={"k": range(1, 11)}).one_se_params
    {'k': 2}
    """
    if not callable(fitter):
        raise TypeError("tune takes the fitter itself first, as in tune(lm, formula, data, grid=...).")
    tree, table = parse_formula(formula), as_table(data)
    values, in_formula = _checked_grid(grid, fitter, tree, table, fixed)
    settings = [dict(zip(values, mix, strict=True)) for mix in itertools.product(*values.values())]
    formulas = [str(_filled(tree, {key: params[key] for key in in_formula}, table)) for params in settings]
    table = bind(formulas[0], table, fixed.get("weights"), fixed.get("offset"), fixed.get("subset")).table
    table.name = name_of(data)
    recipes = [
        ModelCall(
            fitter if _is_ours(fitter) else partial(_on_frames, fitter),
            text,
            table,
            fixed | {key: value for key, value in params.items() if key not in in_formula},
        )
        for text, params in zip(formulas, settings, strict=True)
    ]

    swept = _swept_polynomial(tree, values, in_formula)
    candidates, shortcut = ([], None) if swept is None else _from_one_fit(recipes, settings, swept, table)
    entered, failures = list(range(len(recipes))), []
    if shortcut is None:
        attempts = run_all(_fitted, recipes, "Fitting", 1)  # here, where the caller's variables are
        entered = [place for place, found in enumerate(attempts) if found.value is not None]
        if not entered:
            with collected_warnings():
                _fitted(recipes[0])
        failures = [
            f"{_label(settings[place])} could not be fitted: {found.error}"
            for place, found in enumerate(attempts)
            if found.error
        ]
        failures = failures[:2] + [f"Nor could {len(failures) - 2} more."] * (len(failures) > 2)
        fits = [found.value for found in attempts if found.value is not None]
        entries = zip(entered, fits, common_rows(fits), strict=True)
        candidates = [Candidate(_label(settings[place]), fit, rows, settings[place]) for place, fit, rows in entries]
        check_same_target(candidates)

    comparison, notes = enter(
        candidates, Scheme.of(table, folds, repeats, strata, groups, seed), loss, n_jobs, shortcut
    )
    shown = [[value if np.isscalar(value) else str(value) for value in column] for column in values.values()]
    labels = (
        pd.MultiIndex.from_product(shown, names=list(values))
        if len(values) > 1
        else pd.Index(shown[0], name=next(iter(values)))
    )
    call = f"tune({getattr(fitter, '__name__', 'fitter')}, {tree}) over {listing(values, quote=False)}"
    return Selection.of(call, comparison, labels, entered, test, rows_note(candidates) + notes, failures)
