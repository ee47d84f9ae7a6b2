"""The fits that a verb is given: checked, and with a name for each."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

from statlearn.inference.protocols import Model

Given = TypeVar("Given")
Name = TypeVar("Name", bound=Hashable)


def check_fit(fit: Given, verb: str) -> Given:
    if not isinstance(fit, Model):
        raise TypeError(f'{verb} takes a fitted model, such as lm("y ~ x", data), not a {type(fit).__name__}.')
    return fit


def named_fits(fits: Iterable[object] | Mapping[Name, object], verb: str) -> dict[Hashable, Model]:
    """A list's fits go by their formulas, and by their kinds or places where that does not tell them apart.

    The result of `tune` or `compare` stands for its best model.
    """
    if isinstance(fits, str) or not isinstance(fits, Iterable):
        raise TypeError(f"{verb} takes a list or a dict of fitted models.")
    given = fits.values() if isinstance(fits, Mapping) else fits
    models: list[Model] = [check_fit(getattr(fit, "best", fit), verb) for fit in given]  # type: ignore[misc]
    if not models:
        raise ValueError(f"{verb} needs at least one model.")
    if isinstance(fits, Mapping):
        return dict(zip(fits, models, strict=True))
    calls = [model.call for model in models]
    one_kind = len({call.name for call in calls}) == 1
    names = [call.formula if one_kind else f"{call.name}: {call.formula}" for call in calls]
    if len(set(names)) < len(names):
        names = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    return dict(zip(names, models, strict=True))
