"""Python that repeats a fit or a search. Whatever the user wrote goes in as a literal, and so stays text."""

import keyword
import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from inspect import signature
from itertools import count

import numpy as np

from statlearn.models.fit import Fit, live_call
from statlearn.resampling.folds import Forward, Holdout
from statlearn.resampling.losses import Loss
from statlearn.tables.table import Table

_MOST_ITEMS = 200
_BY_ROW = ("folds", "groups", "strata", "weights", "offset", "subset", "test")  # a report does not give rows away
_LINE = 80
_STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""


@dataclass(frozen=True)
class Code:
    """An expression, with the names that must exist before it is run."""

    text: str
    needs: tuple[str, ...] = ()
    is_whole: bool = True  # false if it leaves out a search that chose a model

    def then(self, suffix: str) -> "Code":
        return Code(self.text + suffix, self.needs, self.is_whole)

    def script(self, name: str) -> str:
        imports = ["import numpy as np"] if "np" in self.needs else []
        return "\n".join([*imports, "import statlearn as sl", "", f"{name} = {self.text}"])


def _is_name(text: object) -> bool:
    return isinstance(text, str) and text.isidentifier() and not keyword.iskeyword(text) and text not in ("sl", "np")


def _bracketed(opening: str, items: list[str], closing: str) -> str:
    if len(line := f"{opening}{', '.join(items)}{closing}") <= _LINE and "\n" not in line:
        return line
    return "\n    ".join([opening, *(item.replace("\n", "\n    ") + "," for item in items)]) + f"\n{closing}"


def _is_same(one: object, other: object) -> bool:
    """Each fit has its own copy of the data, so equal values count as the same."""
    if one is other:
        return True
    if isinstance(one, Table) and isinstance(other, Table):
        return one.frame.equals(other.frame)
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return np.array_equal(one, other, equal_nan=one.dtype.kind == other.dtype.kind == "f")
    return False


def _renamed(text: str, old: str, new: str) -> str:
    """The variable alone, and not a keyword, an attribute or part of a string."""
    return re.sub(rf"{_STRING}|(?<![\w.]){old}(?![\w=])", lambda found: new if found[0] == old else found[0], text)


@dataclass
class _Writer:
    needs: list[str] = field(default_factory=list)
    is_whole: bool = True
    named: dict[str, object] = field(default_factory=dict)

    def needed(self, value: object, name: object, otherwise: str = "values") -> str:
        """A name for the value. Another value that goes by the same name gets a number after it."""
        stem = str(name) if _is_name(name) else otherwise
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        self.needs.append(next(one for one in names if _is_same(self.named.setdefault(one, value), value)))
        return self.needs[-1]

    def search(self, code: Code, table: Table) -> str:
        """The code of a search, which named its data without knowing of any other."""
        self.is_whole &= code.is_whole
        own = str(table.name) if _is_name(table.name) else "data"
        text = _renamed(code.text, own, self.needed(table, own)) if own in code.needs else code.text
        self.needs += [name for name in code.needs if name != own]
        return text

    def function(self, function: object, argument: str) -> str:
        name = getattr(function, "__name__", "")
        if getattr(sys.modules["statlearn"], name, None) is function:
            return f"sl.{name}"
        if isinstance(function, np.ufunc) and getattr(np, name, None) is function:
            self.needs.append("np")
            return f"np.{name}"
        return self.needed(function, name, argument)

    def fit(self, fit: Fit) -> str:
        if isinstance(chosen_by := getattr(fit.search, "code", None), Code):
            return self.search(chosen_by, live_call(fit).table)
        self.is_whole &= fit.search is None
        call = live_call(fit)
        named = {name: call.subset_text if name == "subset" else value for name, value in call.arguments.items()}
        return self.call(call.fitter, {"formula": call.formula, "data": call.table}, named)

    def value(self, value: object, argument: str, table: Table | None = None) -> str:
        match value:
            case np.generic():
                return self.value(value.item(), argument)
            case str() if value.strip("`") == f"({argument})":  # it was given as an array
                return self.needed(value if table is None else table.extras.get(f"({argument})"), argument)
            case float() if not math.isfinite(value):
                return f'float("{value}")'
            case None | str() | int() | float() | range():
                return repr(value)
            case Fit():
                return self.fit(value)
            case Table():
                self.needs += [name for name in (*value.captured, *value.functions) if _is_name(name)]
                return self.needed(value, value.name, "data")
            case Holdout() | Forward():
                return f"sl.{value!r}"
            case Loss() if value.threshold is not None:
                return f"sl.{value.name}"
            case Mapping() if argument != "test":
                pairs = [f"{self.value(key, 'name')}: {self.value(one, argument)}" for key, one in value.items()]
                return _bracketed("{", pairs, "}")
            case np.ndarray() if value.ndim == 0:
                return self.value(value.item(), argument)
            case list() | tuple() | np.ndarray() if len(value) <= _MOST_ITEMS and argument not in _BY_ROW:
                items = ", ".join(self.value(one, argument) for one in value)
                return f"({items},)" if isinstance(value, tuple) and value else f"[{items}]"
        return self.function(value, argument) if callable(value) else self.needed(value, argument)

    def call(self, function: object, leading: Mapping[str, object], named: Mapping[str, object]) -> str:
        assert callable(function)
        defaults = {name: one.default for name, one in signature(function).parameters.items()}
        items = [self.value(value, name) for name, value in leading.items()]
        table = next((value for value in leading.values() if isinstance(value, Table)), None)
        for name, value in named.items():
            is_plain = isinstance(value, str | int | float | None)
            if not (is_plain and name in defaults and value == defaults[name]):
                items.append(f"{name}={self.value(value, name, table)}")
        return _bracketed(f"{self.function(function, 'fitter')}(", items, ")")

    def code(self, text: str) -> Code:
        return Code(text, tuple(dict.fromkeys(self.needs)), self.is_whole)


def call_code(function: object, leading: Mapping[str, object], named: Mapping[str, object]) -> Code:
    """The `leading` arguments go by position. Those `named` are left out where they are the default."""
    writer = _Writer()
    return writer.code(writer.call(function, leading, named))


def fit_code(fit: Fit) -> Code:
    writer = _Writer()
    return writer.code(writer.fit(fit))


def arguments_code(named: Mapping[str, object]) -> Code:
    """Those that are not None, each after a comma."""
    writer = _Writer()
    given = [f", {name}={writer.value(value, name)}" for name, value in named.items() if value is not None]
    return writer.code("".join(given))
