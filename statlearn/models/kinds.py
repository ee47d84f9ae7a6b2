"""Every class of fitted model, for code that must find one that nobody has imported yet."""

import sys

from statlearn.models.fit import Fit


def kinds_of_fit() -> list[type[Fit]]:
    """All of statlearn's own, and those of the user's that are defined so far."""
    package = sys.modules["statlearn"]
    for name in dir(package):
        getattr(package, name)  # which imports its module
    return _descendants(Fit)


def _descendants(parent: type) -> list[type[Fit]]:
    children: list[type] = parent.__subclasses__()
    return [kind for child in children for kind in (child, *_descendants(child))]
