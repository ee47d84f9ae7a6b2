"""The data's columns behind a model's terms, and the values at which marginal means hold or average each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.base.errors import listing, suggestion
from statlearn.base.types import Names
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.groupings import named_parts
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.model_spec import ARGUMENT_COLUMNS
from statlearn.formula.operators import as_dates
from statlearn.formula.syntax import Name, Node, deparse
from statlearn.formula.terms import LATER_PART
from statlearn.inference.nesting import NestedFactor
from statlearn.output.numbers import format_number
from statlearn.tables.columns import python_value
from statlearn.tables.levels import as_factor, spelled_like
from statlearn.tables.values import Columns, Dates, Factor, Value, length, missing, raw, take

# A saved model keeps a number's distinct values only if they are few, and shared by several rows each.
_MOST_SAVED_VALUES = 100
_ROWS_PER_SAVED_VALUE = 5


@dataclass(frozen=True, eq=False)
class Predictor:
    name: str
    values: Value  # the distinct ones to average over, or else the mean; none where a saved model withholds them
    is_factor: bool  # as in R's emmeans, a number with two values counts as one
    has_levels: bool  # whether other values than these are errors
    extent: tuple[float, float] | None  # of a number or a date

    def like(self, numbers: Vector) -> Value:
        return replace(self.values, values=numbers) if isinstance(self.values, Dates) else numbers

    def given(self, values: object) -> Value:
        """The user's values for this column, checked."""
        found = python_value(self.name, values if np.ndim(values) else [values])  # type: ignore[arg-type]
        if found is None or not length(found):
            raise ValueError(f"at gives {self.name} no value.")
        if missing(found).any():
            raise ValueError(f"at gives {self.name} a missing value, where the model has no mean. Leave that one out.")
        if self.has_levels and length(self.values):
            known = as_factor(self.values).used_levels()
            if strange := [one for one in spelled_like(as_factor(found), known).used_levels() if one not in known]:
                raise ValueError(
                    f"{self.name} has no level {strange[0]!r}.{suggestion(strange[0], known)} "
                    f"Its levels are {listing(known)}."
                )
        return as_dates(found) if isinstance(self.values, Dates) else found


def _is_sound(predictor: Predictor) -> bool:
    values = predictor.values
    if isinstance(values, Factor):
        codes = values.codes
        return (
            codes.ndim == 1 and codes.dtype.kind in "iu" and bool(((codes >= 0) & (codes < len(values.levels))).all())
        )
    has_extent = predictor.extent is None or len(predictor.extent) == 2
    return has_extent and raw(values).ndim == (2 if isinstance(values, Columns) else 1)


@dataclass(frozen=True, eq=False)
class ReferenceGrid:
    """All that marginal means need to know of the training rows."""

    predictors: dict[str, Predictor]
    nested: list[NestedFactor]
    mean_offset: float | None  # of the argument offset=

    def __post_init__(self) -> None:
        """A grid from a damaged file must fail as it is loaded, and not when it is used."""
        for name, predictor in self.predictors.items():
            if name != predictor.name or not _is_sound(predictor):
                raise ValueError(f"the reference grid has impossible values for {name}")
        for factor in self.nested:
            sizes = np.array([[size_of(self.predictors[name].values)] for name in (factor.name, *factor.parents)])
            codes = factor.combinations
            is_table = codes.dtype.kind in "iu" and codes.ndim == 2 and len(codes) == len(sizes) and codes.size > 0
            if not is_table or ((codes < 0) | (codes >= sizes)).any():
                raise ValueError(f"the reference grid has impossible combinations for {factor.name}")

    def for_saving(self, blueprint: Blueprint, rows: int) -> "ReferenceGrid":
        """Without the values that would give away single rows, such as the addresses behind endsWith(email, ...)."""
        saved_levels = {level for levels in blueprint.levels.values() for level in levels}
        predictors = {}
        for name, predictor in self.predictors.items():
            values, size = predictor.values, size_of(predictor.values)
            is_few = size <= min(_MOST_SAVED_VALUES, rows / _ROWS_PER_SAVED_VALUE)
            if isinstance(values, Factor):
                may_stay = is_few or saved_levels.issuperset(values.used_levels())
                values = replace(values.recoded(values.used_levels() if may_stay else []), contrast=None)
            else:
                may_stay = is_few or size <= 2 or saved_levels.issuperset(as_factor(values).levels)
            predictors[name] = replace(predictor, values=values if may_stay else take(values, slice(0)))
        whole = {name for name, predictor in predictors.items() if length(predictor.values)}
        nested = [one for one in self.nested if whole.issuperset([one.name, *one.parents])]
        return ReferenceGrid(predictors, nested, self.mean_offset)


def size_of(value: Value) -> int:
    return length(value) or 1


def inputs_of(blueprint: Blueprint, labels: Iterable[str]) -> set[str]:
    """The columns behind some of the terms' variables."""
    return {name for label in labels for name in blueprint.inputs(blueprint.variables[label])}


def absorbed_columns(blueprint: Blueprint) -> set[str]:
    """The columns behind fixed effects, which are not among the estimates."""
    terms = [term for term in blueprint.terms.specials if term.name == LATER_PART]
    nodes = [node for term in terms if blueprint.specials[term.name].is_nuisance for node in term.arguments.values()]
    return {name for node in nodes for name in blueprint.inputs(node)}


def refuse_absorbed(blueprint: Blueprint, compared: Iterable[str]) -> None:
    """Such a column may be in a term too, as in an event study. That term is only a part of its effect."""
    if refused := absorbed_columns(blueprint).intersection(compared):
        raise ValueError(
            f"{min(refused)} is among the fixed effects, whose differences have no standard errors; fixef() has them. "
            f"For other columns' effects in each of its levels, pass by={min(refused)!r} to emmeans or avg_slopes."
        )


def training_column(frame: ModelFrame, name: str) -> Value:
    column = frame.spec.table.column(name)
    return column if frame.rows is None else take(column, frame.rows)


def predictor_expressions(blueprint: Blueprint) -> list[Node]:
    return [*blueprint.variables.values(), *blueprint.offsets]


def predictor_names(blueprint: Blueprint) -> list[str]:
    """The columns that a reference grid needs."""
    population = blueprint.population
    return list(dict.fromkeys(name for node in predictor_expressions(population) for name in population.inputs(node)))


def named_columns(known: Sequence[str], names: Names | None, argument: str) -> list[str]:
    """The columns that an argument names: one, a list, or a formula's worth such as "a * b"."""
    found = []
    for text in [] if names is None else [names] if isinstance(names, str) else names:
        if not isinstance(text, str):
            raise TypeError(f"{argument} takes the names of columns, and {text!r} is none.")
        if text.replace(" ", "") not in ("1", "~1"):
            nodes = [node for part in named_parts(argument, text, known) for node in part]
            found += [node.key if isinstance(node, Name) else deparse(node) for node in nodes]
    shown_names = [name for name in known if name != ARGUMENT_COLUMNS["offset"].id]
    for name in found:
        if name not in known:
            raise ValueError(
                f"{argument} names {name!r}, which is no column that the model uses.{suggestion(name, shown_names)} "
                f"It uses {listing(shown_names, 12)}."
            )
    return list(dict.fromkeys(found))


def shown(value: Value) -> Sequence[object]:
    """Values as a table should hold them: numbers as numbers, and the rest as labels."""
    return raw(value).tolist() if isinstance(value, np.ndarray) else as_factor(value).labels()


def in_words(value: Value) -> str:
    if isinstance(value, np.ndarray | Columns):
        return listing((format_number(number, 5) for number in raw(value).ravel()), 4, quote=False)
    whole_days = replace(value, values=np.round(value.values)) if isinstance(value, Dates) else value
    return listing(shown(whole_days), 4, quote=False)


def described(values: Mapping[str, Value]) -> str:
    return listing((f"{name.strip('()')} = {in_words(value)}" for name, value in values.items()), 10, quote=False)
