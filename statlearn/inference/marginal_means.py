"""Estimated marginal means and their pairwise contrasts, as in R's emmeans."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import collected_warnings, count, listing, one_of, warn
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.syntax import deparse
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import critical_value, studentised_range_tail, two_sided_p
from statlearn.inference.nesting import Nesting, nesting_of
from statlearn.inference.predictors import (
    crossed,
    described,
    fixed_values,
    inputs_of,
    named,
    predictors_of,
    shown,
    size_of,
)
from statlearn.inference.regression import Regression
from statlearn.inference.response_scale import ResponseScale, computed_response, response_scale
from statlearn.output.table_result import TableResult
from statlearn.tables.levels import LOGICAL_LEVELS, label_of
from statlearn.tables.values import Columns, Value, take

ADJUSTMENTS = ("tukey", "holm", "bonferroni", "none")


def _binned(blueprint: Blueprint) -> set[str]:
    """The columns behind factors that the formula makes. As in R, a bare comparison such as x > 5 makes none."""
    nodes = blueprint.terms.variables
    made = [
        label
        for label, factor in blueprint.factors.items()
        if tuple(factor.levels) != LOGICAL_LEVELS or (nodes[label], "levels") in blueprint.learned_calls(nodes[label])
    ]
    return inputs_of(blueprint, made)


def _averaged(model: Regression, grid: Mapping[str, Value], nesting: Nesting, kept: list[str]) -> tuple[Matrix, Vector]:
    """The design and offset for each combination of the `kept` names that exists, averaged over the others.

    Terms add up, so each needs only the grid of its own columns, and the whole grid is never made.
    """
    from scipy.sparse import csr_array

    blueprint, exists = model.frame.blueprint, nesting.shares(kept) > 0
    varying = {name for name in grid if size_of(grid[name]) > 1 or name in nesting.parents}
    sources: list[Any] = (
        [[]]
        + [[blueprint.terms.variables[label] for label in term] for term in blueprint.terms.terms]
        + [blueprint.terms.offsets]
    )
    uses = [[name for node in nodes for name in blueprint.inputs(node)] for nodes in sources]
    needs = [frozenset(varying.intersection(nesting.with_parents(names))).difference(kept) for names in uses]
    matrix, offset = np.zeros((exists.sum(), len(model.names))), np.zeros(exists.sum())
    for need in set(needs):
        order = list(dict.fromkeys([*kept, *nesting.with_parents([name for name in grid if name in need])]))
        shares = nesting.shares(order, order[len(kept) :])
        rows, first = np.flatnonzero(shares), np.arange(1)
        table = crossed({name: grid[name] if name in order else take(grid[name], first) for name in [*order, *grid]})
        with collected_warnings():
            new = blueprint.read(table.take(rows), "missing", blueprint.terms.offsets)
        means = csr_array((shares[rows], (rows % len(exists), np.arange(len(rows)))), (len(exists), len(rows)))[exists]
        own = np.array([need == other for other in needs[:-1]])[blueprint.assign]
        matrix[:, own] = means @ new.spread(new.design.dense()[:, own])
        if need == needs[-1] and new.offset is not None:
            offset += means @ new.spread(new.offset)
        offset[means.sum(axis=1) < 1 - 1e-9] = np.nan  # some parent has no level of its nested factor
    return matrix, offset


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MarginalMeans(TableResult):
    _model: Regression
    _covariance: Covariance
    _matrix: Matrix
    _offset: Vector
    _specs: list[str]
    _by: list[str]
    _groups: Index  # each row's combination of `by`
    _df: float
    _scale: ResponseScale | None  # to come back from

    def pairs(self, adjust: str = "tukey", *, reverse: bool = False, level: float | None = None) -> TableResult:
        """Every difference within each `by` group, or ratio on the response scale. With a `level`, also intervals."""
        one_of("adjust", adjust, ADJUSTMENTS)
        members = [np.flatnonzero(self._groups == group) for group in np.unique(self._groups)]
        families = [rows[_pairs_among(len(rows), reverse)] for rows in members if len(rows) > 1]
        if not families:
            raise ValueError(
                "There is one mean in each group, and so no pair. Give a numeric column several values with at=."
            )
        (first, second), sizes = np.vstack(families).T, [len(pairs) for pairs in families]
        estimates, errors = _estimated(
            self._model,
            self._covariance,
            self._matrix[first] - self._matrix[second],
            self._offset[first] - self._offset[second],
        )
        with np.errstate(all="ignore"):
            statistics = estimates / errors
        by_group = np.split(statistics, np.cumsum(sizes)[:-1])
        p_values = np.concatenate([_adjusted(own, self._df, adjust) for own in by_group])
        ratio = self._scale.ratio if self._scale else None
        labels = np.array(
            [" ".join(parts) for parts in zip(*(_cell_labels(self._table[name]) for name in self._specs), strict=True)]
        )
        table = {
            "contrast": [f"{a} {'/' if ratio else '-'} {b}" for a, b in zip(labels[first], labels[second], strict=True)]
        }
        columns: dict[str, Any] = table | {name: self._table[name].to_numpy()[first] for name in self._by}
        tests = [int(np.isfinite(own).sum()) for own in by_group]
        widths = {size: 0 if level is None else _simultaneous(level, size, self._df, adjust) for size in set(tests)}
        reach = np.repeat([widths[size] for size in tests], sizes) * errors
        found = estimates, errors, np.array([estimates - reach, estimates + reach])
        effects, spreads, ends = self._scale.as_ratios().undo(*found) if self._scale and ratio else found
        columns |= {ratio or "estimate": effects, "SE": spreads, "df": self._df}
        if level is not None:
            columns |= dict(zip(_interval_names(self._df), ends, strict=True))
        columns |= {"z.ratio" if self._df == np.inf else "t.ratio": statistics, "p.value": p_values}
        notes = [note for note in self.notes if not note.startswith(("Confidence", "Not estimable", "Means are"))]
        if (own := response_scale(self._model)) is not None:
            notes.append(f"{'Tests' if ratio else 'Differences'} are on the {own.name} scale.")
        elif computed := computed_response(self._model):
            notes.append(f"Differences are in {computed}.")
        if adjust != "none" and max(tests) > 1:
            family = count(tests[0], "pair") if len(widths) == 1 else "the pairs in each group"
            notes.append(f"P-values are adjusted by {adjust.capitalize()}'s method, for {family}.")
        return TableResult(["Pairwise contrasts"], pd.DataFrame(columns), notes + _inestimable_note(estimates))


def _pairs_among(means: int, reverse: bool) -> Index:
    return np.column_stack(np.tril_indices(means, -1) if reverse else np.triu_indices(means, 1))


def _means_behind(pairs: int) -> int:
    return round((1 + math.sqrt(1 + 8 * pairs)) / 2)


def _cell_labels(column: pd.Series) -> list[str]:
    """As in R, a level that is a number goes with its column's name."""
    labels = [label_of(value) for value in column]
    numeric = pd.to_numeric(pd.Series(labels), errors="coerce").notna().any()
    return [f"{column.name}{label}" for label in labels] if numeric else labels


def _adjusted(statistics: Vector, df: float, adjust: str) -> Vector:
    p_values, tests = two_sided_p(statistics, df), int(np.isfinite(statistics).sum())
    if adjust == "none" or tests < 2:
        return p_values
    if adjust == "tukey":
        return studentised_range_tail(np.abs(statistics) * np.sqrt(2), _means_behind(tests), df)
    if adjust == "holm":
        order = np.argsort(p_values)[:tests]
        p_values[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1))
        return np.minimum(p_values, 1)
    return np.minimum(p_values * tests, 1)


def _simultaneous(level: float, tests: int, df: float, adjust: str) -> float:
    from scipy.optimize import brentq

    single, bonferroni = critical_value(level, df), critical_value(1 - (1 - level) / max(tests, 1), df)
    means = _means_behind(tests)
    if adjust != "tukey" or tests < 2 or np.isnan(single):
        return single if adjust == "none" else bonferroni
    return brentq(lambda t: studentised_range_tail(t * np.sqrt(2), means, df)[0] - (1 - level), single, bonferroni)


def _interval_names(df: float) -> tuple[str, str]:
    return ("asymp.LCL", "asymp.UCL") if df == np.inf else ("lower.CL", "upper.CL")


def _estimated(model: Regression, covariance: Covariance, matrix: Matrix, offset: Vector) -> tuple[Vector, Vector]:
    estimates, errors = matrix @ model.solution.beta + offset, covariance.errors(matrix)
    lost = model.inestimable(Design.of(matrix))
    estimates[lost] = np.nan
    errors[np.isnan(estimates)] = np.nan
    return estimates, errors


def _inestimable_note(estimates: Vector) -> list[str]:
    if not np.isnan(estimates).any():
        return []
    note = (
        f"Not estimable, and so NaN: {count(int(np.isnan(estimates).sum()), 'row')}. "
        "They need a cell that the data lacks, or an aliased coefficient."
    )
    warn(note)
    return [note]


def _scale_note(model: Regression, scale: ResponseScale | None, goes_back: bool) -> list[str]:
    if scale is not None and goes_back:
        return [f"Means are brought back from the {scale.name} scale{f', to {scale.target}' * bool(scale.target)}."]
    if scale is not None:
        return [f"Means are on the {scale.name} scale."]
    if (computed := computed_response(model)) is None:
        return []
    if goes_back:
        warn(f'These are means of {computed}: type="response" undoes only links, logarithms and square roots.')
    return [f"Means are of {computed}."]


def marginal_means(
    model: Regression,
    covariance: Covariance,
    specs: Any,
    by: Any,
    at: Mapping[str, Any] | None,
    nested: Any,
    scale: str,
    level: float,
) -> MarginalMeans:
    one_of("type", scale, ("link", "response"))
    predictors, blueprint = predictors_of(model.frame), model.frame.blueprint
    if isinstance(specs, str) and specs not in predictors and "pairwise" in specs.rpartition("~")[0]:
        raise ValueError(f'For pairwise contrasts, write emmeans("{specs.rpartition("~")[2].strip()}").pairs().')
    if isinstance(specs, str) and "|" in specs and by is None:
        specs, by = specs.split("|", 1)
    groups, specs = named(predictors, by, "by"), named(predictors, specs, "specs")
    (fixed, notes), binned = fixed_values(model.frame, predictors, at), _binned(blueprint)
    grid = {
        name: one.levels if one.is_factor or (name in binned and not isinstance(one.values, Columns)) else one.mean
        for name, one in predictors.items()
    } | fixed
    in_terms = inputs_of(blueprint, blueprint.terms.variables)
    factors = [one for name, one in predictors.items() if one.is_factor and name in in_terms]
    nesting = nesting_of(blueprint, factors, grid, nested)
    groups = nesting.with_parents(groups)
    specs = [name for name in nesting.with_parents(specs) if name not in groups]
    matrix, offset = _averaged(model, grid, nesting, specs + groups)
    notes += nesting.notes()
    in_terms |= {name for node in blueprint.terms.offsets for name in blueprint.inputs(node)}
    if (argument := model.frame.spec.offset) is not None:
        table = model.frame.spec.table if model.frame.rows is None else model.frame.spec.table.take(model.frame.rows)
        mean = float(np.mean(blueprint.read(table, offsets=[argument]).offset))  # type: ignore[arg-type]
        if set(blueprint.inputs(argument)) & set(at or ()):
            raise ValueError(
                f"at= cannot set the offset argument. Write it in the formula, as offset({deparse(argument)})."
            )
        offset += mean
        notes.append(f"The offset is held at its mean, {mean:.5g}.")
    rest = {name: value for name, value in grid.items() if name not in specs + groups and name in in_terms}
    if averaged := [f"{name} ({size_of(value)})" for name, value in rest.items() if size_of(value) > 1]:
        notes.append(f"Averaged equally over the levels of {listing(averaged, 10, quote=False)}.")
    if held := {name: value for name, value in rest.items() if size_of(value) == 1}:
        notes.append(f"Held at {described(held)}.")
    notes += [covariance.note] * covariance.is_robust

    df = np.inf if model.family.is_count else float(model.df_residual)
    estimates, errors = _estimated(model, covariance, matrix, offset)
    reach, own, name = critical_value(level, df) * errors, response_scale(model), "emmean"
    ends = np.array([estimates - reach, estimates + reach])
    notes += _scale_note(model, own, scale == "response")
    if own is not None and scale == "response":
        estimates, errors, ends = own.undo(estimates, errors, ends)
        name = "prob" if model.family.is_binomial else "rate" if "poisson" in model.family.name else "response"
    rows = np.flatnonzero(nesting.shares(specs + groups))
    cells = crossed({one: grid[one] for one in specs + groups}).take(rows)
    columns: dict[str, Any] = {one: shown(cells.column(one)) for one in specs + groups}
    columns |= {name: estimates, "SE": errors, "df": df, **dict(zip(_interval_names(df), ends, strict=True))}
    notes += [f"Confidence level: {level:g}.", *_inestimable_note(estimates)]
    return MarginalMeans(
        ["Estimated marginal means"],
        pd.DataFrame(columns),
        notes,
        _model=model,
        _covariance=covariance,
        _matrix=matrix,
        _offset=offset,
        _specs=specs,
        _by=groups,
        _groups=rows // math.prod(size_of(grid[one]) for one in specs),
        _df=df,
        _scale=own if scale == "response" else None,
    )
