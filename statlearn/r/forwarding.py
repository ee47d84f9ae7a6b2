"""A method of a fit or a result, as a function of it."""

from collections.abc import Callable
from typing import Any

from statlearn.models.fit import Fit


def method(name: str) -> Callable[..., Any]:
    def forward(fit: object, /, *arguments: Any, **named: Any) -> Any:
        try:
            method = getattr(fit, name)
        except AttributeError as error:
            why = str(error) if isinstance(fit, Fit) else f"{name}() takes a fitted model, not a {type(fit).__name__}."
            raise TypeError(why) from None
        return method(*arguments, **named)

    forward.__name__ = name
    forward.__doc__ = f"""R's spelling of ``fit.{name}(...)``, whose own help explains it.

    Parameters
    ----------
    fit : fitted model or result
        Any that has `{name}`.
    *arguments, **named
        Passed on.
    """
    return forward
