"""The table from R's functions to statlearn's, from what each docstring names as its counterpart."""

import inspect
import re
from collections import defaultdict

from manual.reference import CLASSES, FUNCTIONS, members
from statlearn.models.missing_functions import ELSEWHERE

LEAD = """\
# From R

Find an R function here, and follow the link to ours. A formula goes in quotes, a dot in a name becomes an underscore,
and `summary(fit)` becomes `fit.summary()`. `from statlearn.r import *` gives R's own spellings too.
"""


def _counterparts(thing: object) -> list[str]:
    sentence = re.search(r"\bR: (.*?)(?:\n\n|\Z)", inspect.getdoc(thing) or "", re.DOTALL)
    return re.findall(r"``(?:[\w.]+::)?([\w.]+)``", sentence[1]) if sentence else []


def _table(headers: str, rows: dict[str, str]) -> str:
    lines = [f"| `{name}` | {rows[name]} |" for name in sorted(rows, key=str.casefold)]
    return "\n".join([headers, "| --- | --- |", *lines])


def from_r() -> str:
    links: dict[str, dict[str, str]] = defaultdict(dict)
    for name, function in FUNCTIONS.items():
        for theirs in _counterparts(function):
            links[theirs][f"sl.{name}()"] = f"reference/{name}.md"
    for title, kind in CLASSES.items():
        for name, member in members(kind).items():
            for theirs in _counterparts(member):
                label = f".{name}()" if inspect.isfunction(member) else f".{name}"
                links[theirs].setdefault(label, f"reference/class-{title}.md#{name}")
    ours = {name: ", ".join(f"[`{label}`]({page})" for label, page in own.items()) for name, own in links.items()}
    known = {name.replace(".", "_") for name in ours}
    missing = {name: advice.replace("|", "&#124;") for name, advice in ELSEWHERE.items() if name not in known}
    return "\n\n".join(
        [LEAD, _table("| R | statlearn |", ours), "## Not in statlearn", _table("| R | where to go |", missing)]
    )
