"""Any record of plain data as dicts, lists and arrays, and back. Its type annotations say what each part must be.

So a new model needs no code of its own to be saved, and a file with a part of the wrong type is refused.
"""

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np
import pandas as pd

from statlearn.formula.blueprint import Blueprint
from statlearn.formula.response import BinomialResponse, ClassResponse, NumericResponse, ResponseSpec
from statlearn.formula.survival import SurvivalResponse
from statlearn.formula.syntax import Name, Node
from statlearn.solvers.families import Family, negative_binomial
from statlearn.solvers.links import Link, find_link
from statlearn.solvers.r_factor import RFactor
from statlearn.solvers.shaped_families import restored_family
from statlearn.storage.blueprints import loaded_blueprint, loaded_expression, saved_blueprint, saved_expression

Record = TypeVar("Record")

# As a field's metadata: it is left out of the file, and a loaded record has its default.
NOT_SAVED = types.MappingProxyType({"saved": False})

_NUMBERS = {int: (int, np.integer), float: (int, float, np.integer, np.floating), bool: (bool, np.bool_), str: (str,)}
_RESPONSES = {kind.kind: kind for kind in (NumericResponse, BinomialResponse, ClassResponse, SurvivalResponse)}


class NotPlainError(TypeError):
    """A part of a model is no plain data, and so cannot be saved."""


def _saved_family(family: Family) -> dict[str, object]:
    if family.theta is None and not family.is_built_in:
        raise NotPlainError(f"The family {family.name} is your own, and a saved model holds no code. Pickle the model.")
    return {
        "name": "negative binomial" if family.theta else family.name,
        "link": _saved_link(family.link),
        "theta": family.theta,
    }


def _loaded_family(saved: Mapping[str, Any]) -> Family:
    link = from_plain(str, saved["link"])
    if saved["theta"] is None:
        return restored_family(from_plain(str, saved["name"]), link)
    return negative_binomial(from_plain(float, saved["theta"]), link)


def _saved_link(link: Link) -> str:
    if not link.is_built_in:
        raise NotPlainError(f"The link {link.name} is your own, and a saved model holds no code. Pickle the model.")
    return link.name


def _saved_table(table: pd.DataFrame) -> dict[str, object]:
    is_plain = all(column.dtype.kind in "iuf" or pd.api.types.is_string_dtype(column) for _, column in table.items())
    if not is_plain or list(table.index) != list(range(1, len(table) + 1)):
        raise NotPlainError("a DataFrame is saved only with numbers or text in it, and rows that are numbered from 1")
    return {"index": table.index.name, "columns": {name: column.tolist() for name, column in table.items()}}


def _loaded_table(saved: Mapping[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(from_plain(dict[str, list[int | float | str]], saved["columns"]))
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name=from_plain(str | None, saved["index"])))


def _loaded_r_factor(saved: Mapping[str, Any]) -> RFactor:
    """LAPACK would answer other sizes with errors of its own."""
    r_factor = record_from(RFactor, saved)
    if r_factor.kept.dtype.kind != "i" or r_factor.rows.shape != (*r_factor.kept.shape, *r_factor.centre.shape):
        raise ValueError("the parts of a triangular factor do not agree in size")
    return r_factor


# The types that are not stored field by field.
_OWN_FORMS: dict[object, tuple[Callable[[Any], object], Callable[[Any], object]]] = {
    # `load` makes the blueprint first, because only the fit's class knows its specials.
    Blueprint: (saved_blueprint, lambda saved: saved if isinstance(saved, Blueprint) else loaded_blueprint(saved)),
    Family: (_saved_family, _loaded_family),
    Link: (_saved_link, lambda saved: find_link(from_plain(str, saved))),
    pd.DataFrame: (_saved_table, _loaded_table),
    RFactor: (lambda r_factor: as_plain(r_factor), _loaded_r_factor),
    Node: (saved_expression, loaded_expression),
    ResponseSpec: (
        lambda spec: {"kind": spec.kind, **as_plain(spec)},
        lambda saved: record_from(_RESPONSES[saved["kind"]], saved),
    ),
}


@cache
def _saved_fields(kind: type) -> dict[str, object]:
    hints = typing.get_type_hints(kind)
    return {
        one.name: hints[one.name] for one in dataclasses.fields(kind) if one.init and one.metadata.get("saved", True)
    }


@cache
def _is_record(hint: object) -> bool:
    return isinstance(hint, type) and dataclasses.is_dataclass(hint)


@cache
def _members(hint: object) -> list[Any] | None:
    """The alternatives of a union, in which an expression's many kinds of node count as one."""
    if get_origin(hint) not in (typing.Union, types.UnionType) or hint == Node:
        return None
    members = get_args(hint)
    return [Node, *(one for one in members if one not in get_args(Node))] if Name in members else list(members)


def _is_instance(value: object, hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return any(type(value) is type(choice) and value == choice for choice in get_args(hint))
    if hint in (Any, object):  # nothing says how to read such a value back
        return value is None
    if hint in _NUMBERS:
        return isinstance(value, _NUMBERS[hint]) and (hint is bool or not isinstance(value, bool))
    if hasattr(alias := get_origin(hint), "__value__"):  # made by a type statement, as NDArray is from numpy 2.5
        return _is_instance(value, alias.__value__)
    return isinstance(value, hint if hint == Node else get_origin(hint) or hint)


def _named(hint: object) -> str:
    return hint.__name__ if isinstance(hint, type) else str(hint)


def _item_hints(hint: object, size: int) -> Sequence[object]:
    """What each of a sequence's items must be."""
    items = get_args(hint)
    if get_origin(hint) is not tuple or items[-1] is ...:
        return [items[0]] * size
    if len(items) != size:
        raise ValueError(f"{size} values stand where {len(items)} are needed")
    return items


def to_plain(hint: Any, value: Any) -> object:
    if type(value) is hint and hint in _NUMBERS:
        return value
    if (members := _members(hint)) is not None:
        member = next((one for one in members if _is_instance(value, one)), None)
        if member is None:
            raise NotPlainError(f"a {type(value).__name__} stands where its annotation says {hint}")
        is_ambiguous = len(set(members) - {types.NoneType}) > 1 and _is_record(member)
        if not is_ambiguous:
            return to_plain(member, value)
        return {"is": member.__name__, **(_saved_family(value) if member is Family else as_plain(value))}
    if hint in _OWN_FORMS:
        return _OWN_FORMS[hint][0](value)
    if _is_record(hint) and type(value) is hint:
        return as_plain(value)
    if _is_record(hint) or not _is_instance(value, hint):
        raise NotPlainError(f"a {type(value).__name__} stands where its annotation says {_named(hint)}")
    if get_origin(hint) in (dict, Mapping):
        key, item = get_args(hint)
        pairs = [[to_plain(key, name), to_plain(item, one)] for name, one in value.items()]
        return dict(pairs) if key is str else pairs  # type: ignore[arg-type]
    if get_origin(hint) in (list, tuple, Sequence):
        return [to_plain(item, one) for item, one in zip(_item_hints(hint, len(value)), value, strict=True)]
    if (
        value is None
        or isinstance(value, str | int | float | np.generic)
        or (isinstance(value, np.ndarray) and value.dtype.kind in "fiub")
    ):
        return value
    raise NotPlainError(
        f"a {type(value).__name__} is no plain data. Arrays must hold numbers, and lists and dicts need the types of "
        "their items, as in list[float]"
    )


def as_plain(record: object) -> dict[str, object]:
    """A dataclass's fields, under their names without any leading underscore."""
    kind: type = type(record)
    plain = {}
    for name, hint in _saved_fields(kind).items():
        try:
            plain[name.lstrip("_")] = to_plain(hint, getattr(record, name))
        except NotPlainError as error:
            raise NotPlainError(f"{kind.__name__}.{name}: {error}") from None
    return plain


def _member_for(members: list[Any], plain: object) -> object:
    others = [one for one in members if one is not types.NoneType]
    if plain is None and len(others) < len(members):
        return types.NoneType
    if len(others) == 1:
        return others[0]
    records = {one.__name__: one for one in others if _is_record(one)}
    if isinstance(plain, dict) and records:
        return records[plain["is"]]
    if isinstance(plain, list):  # which is also how a tuple is written, and a dict whose keys are not text
        return next((one for one in others if get_args(one)), others[0])
    return next((one for one in others if _is_instance(plain, one)), others[0])


def from_plain(hint: Any, plain: Any) -> Any:
    """The value of this type, or a TypeError, ValueError or LookupError."""
    if type(plain) is hint and hint in _NUMBERS:
        return plain
    if (members := _members(hint)) is not None:
        return from_plain(_member_for(members, plain), plain)
    if hint in _OWN_FORMS:
        return _OWN_FORMS[hint][1](plain)
    origin = get_origin(hint)
    if _is_record(hint):
        return record_from(hint, plain)
    if origin in (dict, Mapping):
        key, item = get_args(hint)
        return {from_plain(key, name): from_plain(item, one) for name, one in (plain.items() if key is str else plain)}
    if origin in (list, tuple, Sequence) and isinstance(plain, list):
        items = [from_plain(item, one) for item, one in zip(_item_hints(hint, len(plain)), plain, strict=True)]
        return tuple(items) if origin is tuple else items
    if origin in (list, tuple, Sequence) or not _is_instance(plain, hint):
        raise TypeError(f"a {type(plain).__name__} stands where {_named(hint)} is needed")
    return plain


def record_from(kind: type[Record], plain: Mapping[str, object]) -> Record:
    return kind(**{name: from_plain(hint, plain[name.lstrip("_")]) for name, hint in _saved_fields(kind).items()})  # type: ignore[arg-type]
