"""What a special term such as s(x) learns from its arguments, found over all partitions."""

from collections.abc import Callable, Sequence

import numpy as np

from statlearn.formula.evaluate import Evaluator
from statlearn.formula.model_frame import Variables
from statlearn.formula.specials import Arguments, Specials, learn_specials
from statlearn.formula.terms import SpecialTerm
from statlearn.partitioned.partitions import Partitions
from statlearn.partitioned.pooled_levels import digest, join_digests
from statlearn.tables.table import Table
from statlearn.tables.values import Value


def _summary(value: Value) -> Value:
    """A factor's levels or, of numbers, one that is not whole if there is any."""
    return value[value % 1 > 0][:1].copy() if isinstance(value, np.ndarray) else digest(value)


def _joined(name: str, first: Value, second: Value) -> Value:
    if isinstance(first, np.ndarray) and not len(first):
        return second
    return join_digests(name, first, second)


def learn_special_terms(
    specials: Specials,
    terms: Sequence[SpecialTerm],
    tables: Partitions,
    complete: Callable[[Table], Variables],
    schema: Evaluator,
) -> None:
    """Each term sees only its columns' kinds and levels, and whether their numbers are whole."""

    def summaries(table: Table) -> list[Arguments]:
        return [{key: _summary(value) for key, value in own.items()} for own in complete(table).special_arguments]

    def join(first: list[Arguments], second: list[Arguments]) -> list[Arguments]:
        pairs = zip(first, second, strict=True)
        return [{key: _joined(key, ours[key], theirs[key]) for key in ours} for ours, theirs in pairs]

    if terms:
        learn_specials(specials, terms, tables.pooled(summaries, join), schema)
