"""s(), te() and ti() in a formula: their arguments, checked, and their variables as numbers."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from statlearn.base.errors import listing, suggestion
from statlearn.formula.specials import Arguments, Special, State
from statlearn.formula.syntax import Bracket, Call, Chain, Name, deparse
from statlearn.formula.terms import SpecialTerm
from statlearn.storage.archive import DAMAGE
from statlearn.storage.records import from_plain
from statlearn.tables.levels import as_factor
from statlearn.tables.values import Columns, Factor, Logical, Unusable, Value, column_count, flag, numbers, vector

Setting = TypeVar("Setting")

BASES = ("tp", "ts", "cr", "cs", "cc", "ps", "re")
_NEAREST_BASES = {
    **dict.fromkeys(["ds", "gp", "sos", "so", "sf", "sw", "ad"], 'bs = "tp"'),
    **dict.fromkeys(["fs", "sz"], 's(x, by = f) + s(f, bs = "re")'),
    "bs": 'bs = "ps"',
    "cp": 'bs = "cc"',
    "mrf": 'bs = "re"',
}
_ARGUMENTS = {
    "s": ("k", "bs", "m", "fx", "by", "sp"),
    "te": ("k", "bs", "m", "d", "fx", "by", "sp"),
    "ti": ("k", "bs", "m", "d", "fx", "by", "sp"),
}
_MOST_BASIS_FUNCTIONS = 2000
_MOST_ORDER, _P_SPLINE_ORDER = 10, 2


@dataclass(frozen=True)
class SmoothTerm:
    """One call, as plain data. A tensor product has a margin for each of `dimensions`, and s() has one in all."""

    kind: str
    variables: list[str]
    dimensions: list[int]
    bases: list[str]
    sizes: list[int]  # k for each margin; 0 for the basis's default
    orders: list[list[int]]  # m for each margin; empty for the default
    is_fixed: bool
    sp: list[float]  # empty if none is given
    by: str | None
    by_is_ordered: bool
    levels: dict[str, list[str]]  # of the arguments that are factors

    @property
    def label(self) -> str:
        """mgcv's, without the settings."""
        return f"{self.kind}({','.join(self.variables)})"

    @property
    def is_random(self) -> bool:
        return self.bases == ["re"]


def _whole_numbers(value: Value | None, name: str, least: int, most: int) -> list[int]:
    """NA and -1 ask for the default, as in mgcv, and come back as 0."""
    if value is None:
        return []
    found = np.ravel(numbers(value))
    is_default = np.isnan(found) | (found == -1)
    for number in found[~is_default]:
        if not least <= number <= most or number % 1:
            raise Unusable(f"{name} must be a whole number from {least} to {most:,}, not {number:g}.")
    return np.where(is_default, 0, found).astype(int).tolist()


def _for_each_margin(values: list[Setting], name: str, margins: int) -> list[Setting]:
    if len(values) not in (1, margins):
        raise Unusable(f"{name} has {len(values)} values, and needs one{f' or {margins}' if margins > 1 else ''}.")
    return values if len(values) == margins else values * margins


def _bases(value: Value | None, default: str) -> list[str]:
    if value is None:
        return [default]
    if not isinstance(value, Factor):
        raise Unusable('bs must be text, in quotes, such as "cr".')
    names = [str(label) for label in value.labels()]
    for name in names:
        if name not in BASES:
            nearest = f" The nearest is {_NEAREST_BASES[name]}." if name in _NEAREST_BASES else ""
            raise Unusable(f"statlearn has no basis {name!r}.{nearest} It has {listing(BASES, len(BASES))}.")
    return names


def _variables(call: Call, columns: Arguments, constants: Arguments) -> list[str]:
    known = _ARGUMENTS[call.function]
    for name, node in call.arguments:
        if name is None and isinstance(node, Chain | Bracket):
            raise Unusable(f"for arithmetic, write I({deparse(node)}). For several variables, part them by commas.")
        if name is not None and name not in known:
            hint = suggestion(name, known) or f" It takes {', '.join(known)}."
            raise Unusable(f"statlearn's {call.function}() has no argument {name!r}.{hint}")
        if name is not None and (name in columns) != (name == "by"):
            raise Unusable("by must be a column." if name == "by" else f"{name} must be a constant, and not a column.")
    variables = [deparse(node) for name, node in call.arguments if name is None]
    if clashes := {name for name, _ in call.arguments}.intersection(variables):
        raise Unusable(f"{min(clashes, key=str)} is both a variable and an argument here. Rename the column.")
    if constant := [name for name in variables if name in constants]:
        raise Unusable(f"{constant[0]} is not a column. Give settings by name, as in k = 5.")
    if not variables or len(set(variables)) < len(variables):
        raise Unusable("it needs one or more variables, each just once.")
    return variables


def _levels(columns: Arguments, is_random: bool) -> dict[str, list[str]]:
    levels = {}
    for name, value in columns.items():
        if column_count(value) > 1:
            raise Unusable(f"{name} has {column_count(value)} columns. statlearn has no linear functional terms.")
        if isinstance(value, Factor):
            if name != "by" and not is_random:
                raise Unusable(
                    f"{name} is {'text' if value.text else 'a factor'}, and a curve needs numbers. Write {name} as a "
                    f'plain term, s({name}, bs = "re") for a random effect, or by = {name} for a curve in each level.'
                )
            levels[name] = value.used_levels()
    return levels


def _check_groups(call: Call, columns: Arguments, is_random: bool) -> None:
    """Groups that are not factors would be taken for numbers, and give another model than was meant."""
    has_factor = any(isinstance(value, Factor) for value in columns.values())
    for name, node in call.arguments:
        label = deparse(node)
        value = columns.get(name or label)
        if isinstance(value, Logical) and (is_random or name == "by"):
            raise Unusable(
                f"{label} is logical. Write factor({label}) for two groups, or as.numeric({label}) to multiply by it."
            )
        is_bare_variable = name is None and isinstance(node, Name)
        if is_random and is_bare_variable and not has_factor and not np.any(vector(value) % 1 > 0):
            raise Unusable(
                f"it has no factor, and {label} holds whole numbers. Write factor() around the column that names the "
                f"groups, as in factor({label}). For one penalised slope, write I({label})."
            )


def _orders(value: Value | None, bases: list[str], is_tensor: bool) -> list[list[int]]:
    """m for each margin. An NA is a P-spline's usual order, and 0 is a thin plate's."""
    given = np.empty(0) if value is None else np.ravel(numbers(value))
    if np.isnan(given).all():
        return [[] for _ in bases]
    if "ps" in bases and (given < 0).any():
        raise Unusable(f"m must be 0 or more for a P-spline, not {given[given < 0][0]:g}.")
    orders = list(zip(_whole_numbers(value, "m", 0, _MOST_ORDER), np.isnan(given), strict=True))
    by_margin = [[order] for order in _for_each_margin(orders, "m", len(bases))] if is_tensor else [orders]
    return [
        [_P_SPLINE_ORDER if is_missing and basis == "ps" else order for order, is_missing in own]
        for basis, own in zip(bases, by_margin, strict=True)
    ]


def _learn(term: SpecialTerm, columns: Arguments, constants: Arguments) -> State:
    assert isinstance(term.node, Call)
    variables, is_tensor = _variables(term.node, columns, constants), term.name != "s"
    dimensions = _whole_numbers(constants.get("d"), "d", 1, len(variables)) or [1] * len(variables)
    if sum(dimensions) != len(variables) or 0 in dimensions:
        raise Unusable(f"d must add up to the number of variables, {len(variables)}.")
    dimensions = dimensions if is_tensor else [len(variables)]
    margins = len(dimensions)
    bases = _for_each_margin(_bases(constants.get("bs"), "cr" if is_tensor else "tp"), "bs", margins)
    if is_tensor and "re" in bases:
        raise Unusable("a random effect cannot be a margin. For a curve in each level, write s(x, by = f).")
    for place, (basis, dimension) in enumerate(zip(bases, dimensions, strict=True)):
        if dimension > 1 and basis not in ("tp", "ts", "re"):
            if not is_tensor:
                raise Unusable(f'bs = "{basis}" is for one variable. Use bs = "tp", or te().')
            bases[place] = "ts" if basis == "cs" else "tp"
    sizes = _for_each_margin(_whole_numbers(constants.get("k"), "k", 3, _MOST_BASIS_FUNCTIONS) or [0], "k", margins)
    _check_groups(term.node, columns, bases == ["re"])
    by = columns.get("by")
    found = SmoothTerm(
        kind=term.name,
        variables=variables,
        dimensions=dimensions,
        bases=bases,
        sizes=[size or 5**dimension for size, dimension in zip(sizes, dimensions, strict=True)] if is_tensor else sizes,
        orders=_orders(constants.get("m"), bases, is_tensor),
        is_fixed="fx" in constants and flag(constants["fx"], "fx"),
        sp=np.ravel(numbers(constants["sp"])).tolist() if "sp" in constants else [],
        by=None if by is None else deparse(term.arguments["by"]),
        by_is_ordered=isinstance(by, Factor) and by.ordered,
        levels=_levels(columns, bases == ["re"]),
    )
    return dict(vars(found))


def _apply(state: State, columns: Arguments) -> Value:
    """A row for each variable, and then one for `by`. A factor gives its levels' numbers from 0."""
    levels = state["levels"]
    rows = [
        as_factor(columns[name]).recoded(levels[name]).codes.astype(float) if name in levels else vector(columns[name])
        for name in (state["variables"] if state["by"] is None else [*state["variables"], "by"])
    ]
    return Columns(rows[0][None] if len(rows) == 1 else np.array(rows))


def _is_state(state: object) -> bool:
    try:
        from_plain(SmoothTerm, state)
    except DAMAGE:
        return False
    return True


def _factor_levels(state: State) -> dict[str, list[str]]:
    return state["levels"]


_NEW_LEVELS = "For a new group of a random effect, name its smooth in exclude=."
SMOOTH_TERMS = dict.fromkeys(_ARGUMENTS, Special("smooth", _learn, _apply, _is_state, _factor_levels, _NEW_LEVELS))
