"""The user's folds=, strata= and groups= as a plan for a table's rows."""

from collections.abc import Sized
from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask
from statlearn.base.errors import DataError, FormulaError
from statlearn.base.types import Grouping
from statlearn.formula.groupings import combination, read_groupings, read_one_grouping
from statlearn.formula.model_spec import row_values
from statlearn.resampling.folds import (
    Folds,
    Forward,
    Holdout,
    Plan,
    check_scheme,
    forward_plan,
    given_plan,
    random_plan,
)
from statlearn.tables.levels import level_codes, ranks
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Value, missing, take

_MOST_NUMERIC_STRATA = 10


def strata_codes(value: Value) -> Index:
    """A number with many values is stratified by its quartiles."""
    codes = ranks(value)
    if isinstance(value, Factor) or codes.max() < _MOST_NUMERIC_STRATA:
        return codes
    return ranks(np.searchsorted(np.quantile(codes, [0.25, 0.5, 0.75]), codes))


def labelled_plan(codes: Index, names: list[str]) -> Plan:
    are_numbers = all(name.isdecimal() and str(int(name)) == name for name in names)
    return given_plan(codes, list(map(int, names)) if are_numbers else names)


class Resampling(NamedTuple):
    """The arguments of `cv` that say how to split the rows, as the user gave them."""

    folds: Folds = 10
    repeats: int = 1
    strata: Grouping | None = None
    groups: Grouping | None = None
    seed: int = 1


def _strata_column(table: Table, strata: Grouping) -> Value:
    """Several columns stratify by their combination, in which a number with many values goes by its quartiles."""
    columns = [way.values for way in read_groupings(table, "strata", strata)]
    if len(columns) == 1:
        return columns[0]
    binned = []
    for column in columns:
        codes, present = np.full(len(table), np.nan), np.flatnonzero(~missing(column))
        codes[present] = strata_codes(take(column, present)) if len(present) else []
        binned.append(codes)
    return combination(binned)


def _fold_column(table: Table, folds: Folds) -> Value:
    try:
        return read_one_grouping(table, "folds", folds)  # type: ignore[arg-type]
    except FormulaError as error:
        raise FormulaError(
            f'{error} folds may be a number, "loo", holdout(), forward(), a column or one label per row.'
        ) from None


def _time_column(table: Table, time: str) -> Value:
    column = row_values(table, "time", time)
    if isinstance(column, Factor) and not column.ordered:
        raise DataError(f"time={time!r} holds labels, which have no order in time. Convert it with pandas.to_datetime.")
    return column


@dataclass(frozen=True, eq=False)
class Scheme:
    """`columns` holds whichever of folds, strata, groups and time have a value for each of the table's rows."""

    folds: object  # None where they are given for each row
    repeats: int
    seed: int
    columns: dict[str, Value]
    texts: dict[str, str]  # of those that are the data's own columns

    @staticmethod
    def of(
        table: Table, folds: Folds, repeats: int, strata: Grouping | None, groups: Grouping | None, seed: int
    ) -> "Scheme":
        check_scheme(folds, repeats, strata is not None, groups is not None)
        time = folds.time if isinstance(folds, Forward) else None
        by_row = folds != "loo" if isinstance(folds, str) else isinstance(folds, Sized)
        columns = {}
        if strata is not None:
            columns["strata"] = _strata_column(table, strata)
        if groups is not None:
            columns["groups"] = read_one_grouping(table, "groups", groups)
        if time is not None:
            columns["time"] = _time_column(table, time)
        if by_row:
            columns["folds"] = _fold_column(table, folds)
        given = {"strata": strata, "groups": groups, "time": time, "folds": folds}
        texts = {name: text for name, text in given.items() if isinstance(text, str) and text in table}
        return Scheme(None if by_row else folds, repeats, seed, columns, texts)

    def take(self, rows: Index) -> "Scheme":
        return replace(self, columns={name: take(value, rows) for name, value in self.columns.items()})

    def following(self, inner: "Scheme") -> "Scheme":
        """Random outer folds must not part the groups that a search kept together, or train on what was its future."""
        if self.folds is None or isinstance(self.folds, Forward):
            return self
        if isinstance(inner.folds, Forward):
            if not isinstance(self.folds, int) or self.repeats > 1 or self.columns:
                raise ValueError(
                    "The search ran forward in time, and random folds would train on the future. Use forward()."
                )
            return replace(inner, folds=replace(inner.folds, folds=self.folds))
        inherited = {name: value for name, value in inner.columns.items() if name == "groups"}
        return replace(self, columns=inherited | self.columns)

    def with_default_strata(self, values: Value) -> "Scheme":
        """Unless the folds are not drawn at random, or already keep to some strata or groups."""
        is_random = isinstance(self.folds, Integral | Holdout)
        return replace(self, columns={"strata": values}) if is_random and not self.columns else self

    def gaps(self) -> dict[str, Mask]:
        """The rows that cannot be placed, by the argument that lacks a value."""
        return {name: absent for name, value in self.columns.items() if (absent := missing(value)).any()}

    def plan(self, rows: Index, origins: Index) -> Plan:
        """For these rows, which must have no gaps. Those with one origin are copies of one row of the data."""
        columns = self.take(rows).columns
        if "folds" in columns:
            return labelled_plan(*level_codes(columns["folds"]))
        if isinstance(self.folds, Forward):
            return forward_plan(self.folds.folds, ranks(columns["time"]) if columns else np.arange(len(rows)))
        strata = strata_codes(columns["strata"]) if "strata" in columns else None
        groups = ranks(columns["groups"]) if "groups" in columns else None
        if groups is None and (origins[1:] == origins[:-1]).any():  # subset repeats rows, and copies must stay together
            groups = ranks(origins)
        return random_plan(len(rows), self.folds, self.repeats, self.seed, strata, groups)

    @property
    def companions(self) -> tuple[str, ...]:
        return tuple(f"({name})" for name in self.columns)

    def as_arguments(self, table: Table) -> dict[str, object]:
        """Put the columns into the table, so that they follow its rows, and give the arguments that name them."""
        table.extras |= dict(zip(self.companions, self.columns.values(), strict=True))
        named = {name: self.texts.get(name, f"({name})") for name in self.columns}
        folds = replace(self.folds, time=named.pop("time", None)) if isinstance(self.folds, Forward) else self.folds
        return {"folds": folds, "repeats": self.repeats, "seed": self.seed, "strata": None, "groups": None, **named}
