"""Estimated marginal means and their pairwise contrasts, as in R's emmeans."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.arrays import Matrix, Vector
from statlearn.design import Design
from statlearn.display.result import TableResult
from statlearn.errors import collected_warnings, count, listing, one_of, warn
from statlearn.formula.levels import label_of
from statlearn.formula.syntax import deparse
from statlearn.formula.values import Value, take
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import critical_value, studentised_range_tail, two_sided_p
from statlearn.inference.predictors import crossed, described, named, predictors_of, shown, size_of
from statlearn.inference.regression import Regression
from statlearn.inference.response_scale import ResponseScale, computed_response, response_scale

ADJUSTMENTS = ("tukey", "holm", "bonferroni", "none")


def _averaged(model: Regression, grid: Mapping[str, Value], kept: list[str]) -> tuple[Matrix, Vector]:
    """The design and offset for each combination of the `kept` names, averaged over the others.

    Terms add up, so each needs only the grid of its own columns, and the whole grid is never made.
    """
    blueprint = model.frame.blueprint
    cells, varying = (
        math.prod(size_of(grid[name]) for name in kept),
        {name for name in grid if name not in kept and size_of(grid[name]) > 1},
    )
    sources: list[Any] = (
        [[]]
        + [[blueprint.terms.variables[label] for label in term] for term in blueprint.terms.terms]
        + [blueprint.terms.offsets]
    )
    needs = [frozenset(name for node in nodes for name in blueprint.inputs(node)) & varying for nodes in sources]
    matrix, offset = np.zeros((cells, len(model.names))), np.zeros(cells)
    for need in set(needs):
        order = [*kept, *(name for name in grid if name not in kept)]
        table = crossed(
            {name: grid[name] if name in kept or name in need else take(grid[name], np.arange(1)) for name in order}
        )
        with collected_warnings():
            new = blueprint.read(table, "missing", blueprint.terms.offsets)
        own = np.array([need == other for other in needs[:-1]])[blueprint.assign]
        matrix[:, own] = new.spread(new.design.dense()[:, own]).reshape(len(table) // cells, cells, -1).mean(axis=0)
        if need == needs[-1] and new.offset is not None:
            offset = new.spread(new.offset).reshape(-1, cells).mean(axis=0)
    return matrix, offset


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MarginalMeans(TableResult):
    _model: Regression
    _covariance: Covariance
    _matrix: Matrix
    _offset: Vector
    _specs: list[str]
    _by: list[str]
    _cells: int  # in each group of `by`
    _df: float
    _scale: ResponseScale | None  # to come back from

    def pairs(self, adjust: str = "tukey", *, reverse: bool = False, level: float | None = None) -> TableResult:
        """Every difference within each `by` group, or ratio on the response scale. With a `level`, also intervals."""
        one_of("adjust", adjust, ADJUSTMENTS)
        if self._cells < 2:
            raise ValueError(
                "There is one mean in each group, and so no pair. Give a numeric column several values with at=."
            )
        pairs = np.array(list(itertools.combinations(range(self._cells), 2)))
        pairs = pairs[np.lexsort(pairs.T)][:, ::-1] if reverse else pairs
        first, second = (pairs[None] + np.arange(0, len(self._matrix), self._cells)[:, None, None]).reshape(-1, 2).T
        estimates, errors = _estimated(
            self._model,
            self._covariance,
            self._matrix[first] - self._matrix[second],
            self._offset[first] - self._offset[second],
        )
        with np.errstate(all="ignore"):
            statistics = estimates / errors
        p_values = np.concatenate([_adjusted(own, self._df, adjust) for own in statistics.reshape(-1, len(pairs))])
        ratio = self._scale.ratio if self._scale else None
        labels = np.array(
            [" ".join(parts) for parts in zip(*(_cell_labels(self._table[name]) for name in self._specs), strict=True)]
        )
        table = {
            "contrast": [f"{a} {'/' if ratio else '-'} {b}" for a, b in zip(labels[first], labels[second], strict=True)]
        }
        columns: dict[str, Any] = table | {name: self._table[name].to_numpy()[first] for name in self._by}
        reach = 0 * errors if level is None else _simultaneous(level, self._cells, self._df, adjust) * errors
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
        notes += [f"P-values are adjusted by {adjust.capitalize()}'s method, for {count(len(pairs), 'pair')}."] * (
            adjust != "none" and len(pairs) > 1
        )
        return TableResult(["Pairwise contrasts"], pd.DataFrame(columns), notes + _inestimable_note(estimates))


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
        return studentised_range_tail(np.abs(statistics) * np.sqrt(2), round((1 + np.sqrt(1 + 8 * tests)) / 2), df)
    if adjust == "holm":
        order = np.argsort(p_values)[:tests]
        p_values[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1))
        return np.minimum(p_values, 1)
    return np.minimum(p_values * tests, 1)


def _simultaneous(level: float, means: int, df: float, adjust: str) -> float:
    from scipy.optimize import brentq

    single, bonferroni = critical_value(level, df), critical_value(1 - (1 - level) / math.comb(means, 2), df)
    if adjust != "tukey" or means == 2 or np.isnan(single):
        return single if adjust == "none" else bonferroni
    return brentq(lambda t: studentised_range_tail(t * np.sqrt(2), means, df)[0] - (1 - level), single, bonferroni)


def _interval_names(df: float) -> tuple[str, str]:
    return ("asymp.LCL", "asymp.UCL") if df == np.inf else ("lower.CL", "upper.CL")


def _estimated(model: Regression, covariance: Covariance, matrix: Matrix, offset: Vector) -> tuple[Vector, Vector]:
    estimates, errors = matrix @ model.solution.beta + offset, covariance.errors(matrix)
    lost = model.inestimable(Design.of(matrix))
    estimates[lost] = errors[lost] = np.nan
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
    scale: str,
    level: float,
) -> MarginalMeans:
    one_of("type", scale, ("link", "response"))
    predictors, blueprint = predictors_of(model.frame), model.frame.blueprint
    if isinstance(specs, str) and specs not in predictors and "pairwise" in specs.rpartition("~")[0]:
        raise ValueError(f'For pairwise contrasts, write emmeans("{specs.rpartition("~")[2].strip()}").pairs().')
    if isinstance(specs, str) and "|" in specs and by is None:
        specs, by = specs.split("|", 1)
    groups = named(predictors, by, "by")
    specs = [name for name in named(predictors, specs, "specs") if name not in groups]
    # As in R, a number that cut() makes a factor is averaged over its values.
    cuts = [
        call
        for node in blueprint.terms.variables.values()
        for call, _ in blueprint.learned_calls(node)
        if call.function == "cut"
    ]
    binned = {name for call in cuts for name in blueprint.inputs(call)}
    grid = {name: one.levels if one.is_factor or name in binned else one.mean for name, one in predictors.items()}
    grid |= {name: predictors[name].given((at or {})[name]) for name in named(predictors, list(at or {}), "at")}
    matrix, offset = _averaged(model, grid, specs + groups)
    notes, in_terms = (
        [],
        {
            name
            for node in (*blueprint.terms.variables.values(), *blueprint.terms.offsets)
            for name in blueprint.inputs(node)
        },
    )
    if (argument := model.frame.request.offset) is not None:
        table = (
            model.frame.request.table if model.frame.rows is None else model.frame.request.table.take(model.frame.rows)
        )
        mean = float(np.mean(blueprint.read(table, offsets=[argument]).offset))  # type: ignore[arg-type]
        if set(blueprint.inputs(argument)) & set(at or ()):
            raise ValueError(
                f"at= cannot set the offset argument. Write it in the formula, as offset({deparse(argument)})."
            )
        offset, notes = offset + mean, [f"The offset is held at its mean, {mean:.5g}."]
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
    cells = crossed({one: grid[one] for one in specs + groups})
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
        _cells=math.prod(size_of(grid[one]) for one in specs),
        _df=df,
        _scale=own if scale == "response" else None,
    )
