"""How a verb reaches the training rows: it measures each part, and joins the results. In memory there is one part."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")
Join = Callable[[Any, Any], Any]


class Parts(Protocol[Part]):
    """On Dask, each partition that has rows is a part. A step or a measure that gives None leaves its part out."""

    def then(self, step: Callable[[Part], Result | None]) -> "Parts[Result]": ...

    def pooled(self, measure: Callable[[Part], Result | None], join: Join = operator.add) -> Result: ...


@dataclass(frozen=True, eq=False)
class OnePart(Parts[Part]):
    part: Part

    def then(self, step: Callable[[Part], Result | None]) -> Parts[Result]:
        return OnePart(self.pooled(step))

    def pooled(self, measure: Callable[[Part], Result | None], join: Join = operator.add) -> Result:
        result = measure(self.part)
        assert result is not None
        return result


def by_field(*joins: Join) -> Join:
    """Joins tuples, each field in its own way."""
    return lambda first, second: tuple(join(a, b) for join, a, b in zip(joins, first, second, strict=True))


def by_key(join: Join) -> Join:
    """Joins dicts, entry by entry. An entry that only one has stays as it is."""
    return lambda first, second: first | second | {key: join(first[key], second[key]) for key in first if key in second}
