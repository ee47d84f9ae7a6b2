"""The user's starting values and bounds, laid out as the estimates are."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arrays import Vector
from statlearn.base.errors import FormulaError, count, listing, suggestion
from statlearn.models.nonlinear.curve import Curve
from statlearn.models.nonlinear.notation import Split

ByParameter: TypeAlias = Mapping[str, ArrayLike | Mapping[str, float]] | pd.Series
Levels = Mapping[str, Sequence[str]]


def by_name(start: ByParameter) -> dict[str, object]:
    if not isinstance(start, Mapping | pd.Series) or not all(isinstance(name, str) for name in dict(start)):
        raise TypeError('start must be a dict from parameters to their values, such as {"Vm": 200, "K": 0.05}.')
    return dict(start.items())


def _numbers(argument: str, name: str, given: object, levels: Sequence[str] = ()) -> Vector:
    """Values that are named by levels may come in any order."""
    if isinstance(given, Mapping | pd.Series):
        named = {str(key): value for key, value in given.items()}
        if levels and named.keys() != set(levels) and not named.keys().isdisjoint(levels):
            raise ValueError(f"{argument} gives {name} values for {listing(named)}, and needs {listing(levels)}.")
        given = [named[level] for level in levels] if named.keys() == set(levels) else list(named.values())
    values = np.ravel(np.asarray(given))
    if values.dtype.kind not in "iuf" or not values.size or np.isnan(values).any():
        raise ValueError(f"{argument} gives {name} the value {given!r}. Give it a number.")
    return values.astype(float)


def parameter_levels(split: Split, levels: Levels) -> Levels:
    """The levels of each parameter that a factor indexes. `levels` are by the factors' keys."""
    found: dict[str, Sequence[str]] = {}
    for name, indices in split.indices.items():
        if name in split.whole:
            raise FormulaError(f"{name} appears both with an index and without. Give it one everywhere.")
        for key in (index for index in indices if isinstance(index, str)):
            if key not in levels or found.setdefault(name, levels[key]) != levels[key]:
                raise FormulaError(f"{name} must be indexed by a column, and always by one with the same levels.")
    return found


def parameter_sizes(split: Split, levels: Levels) -> dict[str, int]:
    """Each parameter's length, or 0 for one that has no index."""
    sizes = {}
    for name in split.parameters:
        last = max((index for index in split.indices.get(name, ()) if isinstance(index, int)), default=0)
        sizes[name] = len(levels[name]) if name in levels else last
        if last > sizes[name]:
            raise FormulaError(f"There is no {name}[{last}]: {name} has {count(sizes[name], 'level')}.")
    return sizes


def laid_out(argument: str, given: ByParameter | ArrayLike | None, curve: Curve, levels: Levels, fill: float) -> Vector:
    """A value for each estimate, with `fill` where there is none. One number serves all of a parameter's levels."""
    values = np.full(len(curve.names), fill)
    if given is None:
        return values
    if not isinstance(given, Mapping | pd.Series):
        own = _numbers(argument, "the parameters", given)
        if len(own) not in (1, len(values)):
            raise ValueError(f"{argument} has {len(own)} values, for {listing(curve.names)}. Give a dict by name.")
        return np.resize(own, len(values))
    for name, value in given.items():
        if name not in curve.places:
            raise ValueError(
                f"{argument} names {name!r}, which is no parameter.{suggestion(str(name), curve.places)} "
                f"They are {listing(curve.places)}."
            )
        own, places = _numbers(argument, name, value, levels.get(name, ())), curve.places[name]
        if len(own) not in (1, len(places)):
            wanted = f", or one for each of {listing(levels[name])}" if name in levels else ""
            size = 1 if name in levels else len(places)
            raise ValueError(f"{argument} gives {name} {count(len(own), 'value')}. Give it {size}{wanted}.")
        values[places] = own
    return values


def check_bounds(names: Sequence[str], start: Vector | None, lower: Vector, upper: Vector) -> None:
    for place, (name, low, high) in enumerate(zip(names, lower, upper, strict=True)):
        if not low < high:
            raise ValueError(
                f"The lower bound of {name}, {low:g}, is not below its upper bound, {high:g}. "
                "To fix a parameter, write its value in the formula."
            )
        if start is not None and not (low <= start[place] <= high and np.isfinite(start[place])):
            raise ValueError(f"{name} starts at {start[place]:g}. Give it a finite start from {low:g} to {high:g}.")
