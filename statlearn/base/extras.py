"""Libraries that only some users need."""

from importlib.util import find_spec

_LIBRARIES = {"arrow": ("pyarrow", "pyarrow"), "word": ("docx", "python-docx")}  # each one's module and package


def require_extra(extra: str, purpose: str) -> None:
    module, package = _LIBRARIES[extra]
    if find_spec(module) is None:
        raise ModuleNotFoundError(f"{purpose} needs {package}. Run: pip install {package}", name=module)
