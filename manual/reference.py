"""A page for each function and each class of result, from the docstrings that help() shows."""

import inspect
import re
import textwrap
from collections.abc import Iterator

import statlearn as sl
from statlearn.inference.importance import TermImportance
from statlearn.output.document import Printable

_WIDTH = 76

FUNCTIONS = {name: value for name in sl.__all__ if inspect.isfunction(value := getattr(sl, name))}


def _descendants(kind: type) -> Iterator[type]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


ERRORS = [value for name in sl.__all__ if inspect.isclass(value := getattr(sl, name))]
CLASSES = {
    kind.__name__: kind
    for kind in (*_descendants(Printable), TermImportance, *ERRORS)
    if not kind.__name__.startswith("_")
}


def members(kind: type) -> dict[str, object]:
    """Those that users call. A method with no example is how a model talks to the verbs."""
    return {
        name: member
        for name, member in vars(kind).items()
        if not name.startswith("_") and (isinstance(member, property) or ">>>" in (inspect.getdoc(member) or ""))
    }


def first_line(thing: object) -> str:
    return " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split())


def _linked(types: str) -> str:
    return re.sub(r"\w+", lambda word: f"[{word[0]}](class-{word[0]}.md)" if word[0] in CLASSES else word[0], types)


def _entry(found: re.Match[str]) -> str:
    name, _, kind = found[1].partition(" : ")
    is_parameter = kind or name.startswith("*")
    heading = f"`{name}` <small>{_linked(kind)}</small>" if is_parameter else _linked(name)
    return f"{heading}\n:   {' '.join(found[2].split())}\n\n" if found[2] else f"{heading}\n\n"


def _as_markdown(thing: object) -> str:
    text, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", (inspect.getdoc(thing) or "") + "\n", flags=re.MULTILINE)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.sub(r"^(\S.*)\n((?: +.*\n)*)", _entry, body, flags=re.MULTILINE)
        text += f"\n**{title}**\n\n" + (f"```pycon\n{body.strip()}\n```\n" if title == "Examples" else entries)
    return text


def _described(name: str, thing: object) -> str:
    if not inspect.isfunction(thing):
        return _as_markdown(thing)
    signature = inspect.signature(thing)
    plain = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    call = textwrap.fill(f"{name}{inspect.Signature(plain)}", _WIDTH, subsequent_indent="    ")
    return f"```python\n{call}\n```\n\n{_as_markdown(thing)}"


def _class_page(kind: type) -> str:
    owners = {name: base for base in reversed(kind.__mro__) if base in CLASSES.values() for name in members(base)}
    inherited = [
        f"[`{name}`](class-{base.__name__}.md#{name})" for name, base in sorted(owners.items()) if base is not kind
    ]
    parts = [f"# {kind.__name__}", _as_markdown(kind)]
    if inherited:
        parts.append(f"It {'also has' if members(kind) else 'has'} {', '.join(inherited)}.")
    return "\n\n".join([*parts, *(f"## {name}\n\n{_described(name, one)}" for name, one in members(kind).items())])


def reference_pages() -> dict[str, str]:
    rows = [f"| [`{name}`]({name}.md) | {first_line(function)} |" for name, function in FUNCTIONS.items()]
    errors = _linked(", ".join(kind.__name__ for kind in ERRORS))
    lead = f"Each function's page links to its result, which has the methods. Errors and warnings: {errors}."
    return {
        "reference/index.md": "\n".join(
            ["# Reference", "", lead, "", "| function | what it does |", "| --- | --- |", *rows]
        ),
        **{f"reference/{name}.md": f"# {name}\n\n{_described(f'sl.{name}', one)}" for name, one in FUNCTIONS.items()},
        **{f"reference/class-{name}.md": _class_page(kind) for name, kind in CLASSES.items()},
    }
