"""R's formulas, numbers and names for regression and model selection."""

import ast
from importlib import import_module
from pathlib import Path

# __init__.pyi lists the public names. Each is imported on first use, so nobody waits for models that they do not fit.
_MODULES = {
    alias.name: line.module
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    for alias in line.names
}
__all__ = sorted(_MODULES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name == "models":
        return import_module("statlearn.models")
    if name in _MODULES:
        globals()[name] = getattr(import_module(_MODULES[name]), name)
        return globals()[name]
    if name.startswith("_"):  # tools look for these, and need no advice
        raise AttributeError(f"statlearn has no {name!r}.")
    from statlearn.models.missing_verbs import missing_function

    raise AttributeError(missing_function(name, __all__))
