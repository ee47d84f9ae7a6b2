"""A test of each term, as a joint test of interaction contrasts among marginal means."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import TermError, listing, warn
from statlearn.base.types import Names
from statlearn.formula.syntax import Name
from statlearn.inference.averaging import Grid, reference_grid_of
from statlearn.inference.covariance import Covariance
from statlearn.inference.hypotheses import f_test
from statlearn.inference.means.combinations import Combinations, link_means
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.reference_grid import (
    absorbed_columns,
    described,
    inputs_of,
    named_columns,
    shown,
    size_of,
)
from statlearn.output.table_result import TableResult, beside
from statlearn.tables.values import Value, length, raw

_ROUNDING = 1e-10  # of the size of the means' own gradients
_UNESTIMABLE = 1e-7  # of the size of an aliased column


class JointTests(TableResult):
    """A test of each term among the marginal means. The numbers are in `table`. R: ``emmeans::joint_tests``."""

    def _tidy_table(self) -> pd.DataFrame:
        names = {"model term": "term", "df1": "df", "df2": "df_residual", "F.ratio": "statistic", "p.value": "p_value"}
        own = beside(dict.fromkeys(self._own_columns), names.values())
        return self._table.rename(columns=names | dict(zip(self._own_columns, own, strict=True)))


def _is_defined(grid: Grid, name: str, values: Value) -> bool:
    """Whether the formula can take both values, as log(x) cannot below zero."""
    try:
        return replace(grid, values=grid.values | {name: values}).read({name: np.arange(2)}, 2).design.n == 2
    except TermError:
        return False


def _around_means(fit: HasLinearPredictor, grid: Grid, at: Mapping[str, object]) -> dict[str, Value]:
    """As in R, each number one unit either side of its mean; or, where the formula cannot take that, at its extremes.

    For a number that enters only as it is, any distance gives the same tests, and its own range loses no digits.
    """
    blueprint = fit.blueprint.population
    nodes = [node for own in blueprint.term_variables for node in own]
    curved = {name for node in nodes if not isinstance(node, Name) for name in blueprint.inputs(node)}
    for own in blueprint.term_variables[len(blueprint.terms.terms) :]:
        curved.update(name for node in own for name in blueprint.inputs(node))
    in_terms, values = inputs_of(blueprint, blueprint.variables), {}
    for name, one in reference_grid_of(fit).predictors.items():
        if one.extent and not one.is_factor and length(one.values) == 1 and name in in_terms and name not in at:
            reach = 1 if name in curved else (one.extent[1] - one.extent[0]) / 2
            values[name] = one.like(raw(one.values) + np.array([-reach, reach]))
            if name in curved and not _is_defined(grid, name, values[name]):
                values[name] = one.like(np.array(one.extent))
    return values


def _effects(grid: Grid, by: Sequence[str], at_zero: Sequence[str]) -> list[tuple[str, ...]]:
    """The sets of columns that share a term, each with the factors that hold it; main effects first."""
    names = [name for name in grid.values if size_of(grid.values[name]) > 1 and name not in (*by, *at_zero)]
    found = set()
    for nodes in grid.blueprint.term_variables:
        inputs = {name for node in nodes for name in grid.blueprint.inputs(node)}
        own = [name for name in names if name in grid.nesting.with_parents(list(inputs))]
        for size in range(1, len(own) + 1):
            for part in itertools.combinations(own, size):
                found.add(tuple(name for name in names if name in grid.nesting.with_parents(part)))
    return sorted(found, key=lambda effect: (len(effect), [names.index(name) for name in effect]))


def _interaction_space(places: Matrix, crossed: Sequence[int]) -> Matrix:
    """Orthonormal contrasts among cells that add up to zero along each crossed row of `places`."""
    margins = []
    for row in crossed:
        others = np.delete(places, row, axis=0)
        codes = np.ravel_multi_index(tuple(others), others.max(axis=1) + 1) if len(others) else 0 * places[0]
        margins.append(np.unique(codes)[:, None] == codes)
    _, sizes, axes = np.linalg.svd(np.vstack(margins).astype(float))
    return axes[(sizes > _ROUNDING * sizes[0]).sum() :]


def _estimable_part(means: Combinations, contrasts: Matrix) -> Matrix:
    if (null := means.null_space) is None or not len(contrasts):
        return contrasts
    sizes = (np.abs(means.design_rows) @ np.abs(null.directions)).max(axis=0) + null.typical
    leaks = contrasts @ means.design_rows @ null.directions / np.where(sizes > 0, sizes, 1)
    left, singular, _ = np.linalg.svd(leaks)
    return left[:, (singular > _UNESTIMABLE).sum() :].T @ contrasts


def _test(means: Combinations, contrasts: Matrix, df: float) -> tuple[list[float], bool] | None:
    """df1, df2, F and p, and whether some contrasts are not estimable. None if the model makes them all zero."""
    if np.isnan(means.values).any():
        return [np.nan] * 4, True
    estimable = _estimable_part(means, contrasts)
    is_partial = len(estimable) < len(contrasts)
    left, sizes, _ = np.linalg.svd(estimable @ means.projected, full_matrices=False)
    is_real = sizes > _ROUNDING * np.linalg.norm(means.projected)
    if not is_real.any():
        return ([0, np.nan, np.nan, np.nan], True) if is_partial else None
    own = means.summed(left[:, is_real].T @ estimable)
    in_root = replace(means.covariance, root=np.eye(own.projected.shape[1]))
    statistic, dfs, p_value = f_test(own.values, own.projected, in_root, df)
    return [*dfs, statistic, p_value], is_partial


def _group_codes(grid: Grid, by: Sequence[str], places: Mapping[str, Index], size: int) -> Index:
    codes = np.zeros(size, np.intp)
    for name in reversed(by):
        codes = codes * grid.nesting.sizes[name] + places[name]
    return codes


def joint_tests(
    fit: HasLinearPredictor,
    covariance: Covariance,
    by: Names | None,
    at: Mapping[str, object] | None,
    nesting: Literal["auto"] | None,
) -> JointTests:
    predictor, grid = fit.linear_predictor(), Grid.of(fit, at, nesting)
    groups = grid.nesting.with_parents(named_columns(list(grid.values), by, "by"))
    moved = {name: value for name, value in _around_means(fit, grid, at or {}).items() if name not in groups}
    grid = replace(Grid.of(fit, at, nesting, moved), warnings=grid.warnings, fixed_offset=0.0)
    found = []
    for effect in _effects(grid, groups, grid.at_zero(predictor, groups)):
        if absorbed_columns(fit.blueprint).issuperset(effect):
            continue  # its main effect is among the fixed effects
        kept = [*effect, *groups]
        means, cells = link_means(fit, grid, kept, covariance), grid.existing(kept)
        copies = len(means.values) // len(cells)
        places = {name: own[cells] for name, own in grid.nesting.places(kept).items()}
        parents = {one for name in effect for one in grid.nesting.parents.get(name, ())}
        crossed = [row for row, name in enumerate(effect) if name not in parents]
        codes = _group_codes(grid, groups, places, len(cells))
        for code in np.unique(codes).tolist():
            rows = np.flatnonzero(codes == code)
            contrasts = _interaction_space(np.array([places[name][rows] for name in effect]), crossed)
            own = means.take((np.arange(copies)[:, None] * len(cells) + rows).ravel())
            if tested := _test(own, np.kron(np.eye(copies), contrasts), fit.estimates.contrast_df):
                found.append((code, ":".join(effect), *tested))
    if not found:
        raise ValueError("No term is left to test: the model has none that varies outside by= and at=.")
    group_of, terms, numbers, is_partial = zip(*sorted(found, key=lambda test: test[0]), strict=True)

    df1, df2, statistics, p_values = np.array(numbers).T
    results = {"df1": df1, "df2": df2, "F.ratio": statistics}
    if np.isinf(df2).any():
        results["Chisq"] = statistics * df1
    results["p.value"] = p_values
    labels = {
        name: np.array(shown(grid.values[name]), object)[own[list(group_of)]].tolist()
        for name, own in grid.nesting.places(groups).items()
    }
    keys = beside(labels, ["model term", *results])
    notes = [*grid.warnings, *grid.nesting.notes(), "Each term is averaged equally over the other factors."]
    if moved:
        notes.append(f"Numbers are compared, and averaged over, at {described(moved)}.")
    if predictor.classes:
        notes.append("Tests are on the latent scale, for all classes together.")
    notes += covariance.notes
    if partial := list(dict.fromkeys(itertools.compress(terms, is_partial))):
        notes.append(
            f"Only the estimable contrasts of {listing(partial)} are tested. The others need a cell that the data "
            "lacks, an aliased coefficient, or a value that the formula cannot take. Choose values with at=."
        )
        warn(notes[-1])
    table = pd.DataFrame({"model term": terms, **keys, **results})
    return JointTests(["Joint tests of marginal means"], table, notes, _own_columns=list(keys))
