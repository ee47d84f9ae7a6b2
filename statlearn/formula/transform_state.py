"""What evaluating a formula learns from the training data, and how a column of new data is held to it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from statlearn.base.errors import TermError
from statlearn.tables.csv_hints import misread_text
from statlearn.tables.dates import is_zone
from statlearn.tables.levels import LOGICAL_LEVELS, as_factor, spelled_like
from statlearn.tables.values import NO_ZONE, Dates, Factor, Logical, Value, missing

NUMBERS = "numbers"
LABELS = "labels"
LOGICAL = "true or false"
DATES = "dates"

State = dict[str, Any]  # what one call has learned: numbers, text, arrays, lists and dicts, so that it can be saved


def kind_of(value: Value) -> str:
    """In the words that messages and saved models use."""
    if isinstance(value, Factor):
        return LABELS
    if isinstance(value, Logical):
        return LOGICAL
    return DATES if isinstance(value, Dates) else NUMBERS


def misread_numbers(name: str, column: Value) -> str | None:
    """If a column that should hold numbers holds them as text, a sentence that says so and gives the way out."""
    return misread_text(name, column, must_be_numbers=True) if isinstance(column, Factor) and column.text else None


@dataclass
class TransformState:
    """It is plain data, but for the caller's own functions and their states."""

    states: dict[str, Any] = field(default_factory=dict)  # by the text of the call
    constants: dict[str, Value | None] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    column_levels: dict[str, tuple[list[str], bool]] = field(default_factory=dict)  # and whether they are ordered
    column_kinds: dict[str, str] = field(default_factory=dict)
    column_zones: dict[str, str] = field(default_factory=dict)  # times with no entry here are read in UTC

    def remember(self, name: str, column: Value) -> None:
        self.column_kinds[name] = kind_of(column)
        if isinstance(column, Factor) and not column.text:
            self.column_levels[name] = list(column.levels), column.ordered
        elif isinstance(column, Dates) and column.zone is not None:
            self.column_zones[name] = column.zone

    def conformed(self, name: str, column: Value) -> Value:
        """A column of new data in the form that it had in training."""
        was = self.column_kinds.get(name, NUMBERS)
        now = kind_of(column)
        if was == now == NUMBERS:
            return column
        if (was != now or was == DATES) and (absent := missing(column)).all():  # so it has no type worth the name
            column = np.full(len(absent), np.nan)
            if was == DATES:
                return Dates(column, self.column_zones.get(name))
            if was != LABELS:
                return Logical(column) if was == LOGICAL else column
        if was == LABELS:
            return self._under_training_levels(name, as_factor(column))
        if was == LOGICAL and isinstance(column, Factor) and set(column.levels) <= set(LOGICAL_LEVELS):
            return Logical(column.recoded(LOGICAL_LEVELS).ranks() - 1)
        if was != now:
            example = f" such as {column.used_levels()[0]!r}" if isinstance(column, Factor) else ""
            raise TermError(
                f"Column {name!r} held {was} in training, and now holds {now}{example}. "
                f"{misread_numbers(name, column) or 'Convert it back.'}"
            )
        return self._in_training_zone(name, column) if isinstance(column, Dates) else column

    def _under_training_levels(self, name: str, factor: Factor) -> Factor:
        if name not in self.column_levels:
            return Factor(factor.codes, factor.levels, text=True)
        levels, ordered = self.column_levels[name]
        return spelled_like(factor, levels).conformed(levels, ordered)

    def _in_training_zone(self, name: str, times: Dates) -> Dates:
        zone = self.column_zones.get(name)
        if zone and times.zone == NO_ZONE:
            raise TermError(
                f"Column {name!r} held times in the zone {zone} in training, and its new times have no zone. "
                f"Say which they are in, as in .dt.tz_localize({zone if is_zone(zone) else 'UTC'!r})."
            )
        # In UTC, the instant and the clock's reading are the same number, so there is nothing to choose.
        if zone == NO_ZONE and times.zone and times.zone != "UTC":
            raise TermError(
                f"Column {name!r} held times with no zone in training, and its new times are in the zone {times.zone}. "
                "Convert them to the zone that the training times were in, and drop it with .dt.tz_localize(None)."
            )
        return Dates(times.values, zone)
