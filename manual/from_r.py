"""The table from R's functions to statlearn's, from what each docstring names as its counterpart."""

import inspect
import re
from collections import defaultdict

from manual.reference import CLASSES, FUNCTIONS, members
from statlearn import r
from statlearn.models.fit import Fit
from statlearn.models.missing_functions import ELSEWHERE

LEAD = """\
# From R

Find an R function here, and follow the link to ours. A formula goes in quotes, a dot in a name becomes an underscore,
and `summary(fit)` becomes `fit.summary()`. `from statlearn.r import *` gives R's own spellings too.
A name such as `Roc.plot()` is a method of another result than a fit.
"""


def _counterparts(thing: object) -> list[str]:
    """Names, calls such as biplot(fit) and fields such as fit$edf, without their packages."""
    sentence = re.search(r"\bR: (.*?)(?:\n\n|\Z)", inspect.getdoc(thing) or "", re.DOTALL)
    spans = re.findall(r"``(.+?)``", " ".join(sentence[1].split())) if sentence else []
    return [found[1] for span in spans if (found := re.fullmatch(r"(?:[\w.]+::)?([\w.]+(?:[($].*)?)", span))]


def _table(headers: str, rows: dict[str, str]) -> str:
    lines = [f"| `{name}` | {rows[name]} |" for name in sorted(rows, key=str.casefold)]
    return "\n".join([headers, "| --- | --- |", *lines])


def _reach(kind: type) -> int:
    return sum(issubclass(other, kind) for other in CLASSES.values())


def from_r() -> str:
    links: dict[str, dict[str, str]] = defaultdict(dict)
    for name, function in FUNCTIONS.items():
        for theirs in _counterparts(function):
            links[theirs][f"sl.{name}()"] = f"reference/{name}.md"
    # Several classes may have a method of one name. The link goes to the one that most models derive from.
    for kind in sorted(CLASSES.values(), key=lambda kind: (not issubclass(kind, Fit), -_reach(kind))):
        owner = "fit" if issubclass(kind, Fit) else kind.__name__
        for name, member in members(kind).items():
            for theirs in _counterparts(member):
                label = f"{owner}.{name}()" if inspect.isfunction(member) else f"{owner}.{name}"
                links[theirs].setdefault(label, f"reference/class-{kind.__name__}.md#{name}")
    ours = {name: ", ".join(f"[`{label}`]({page})" for label, page in own.items()) for name, own in links.items()}
    for name in r.__all__:
        for theirs in _counterparts(getattr(r, name)):
            ours.setdefault(theirs, f"`statlearn.r.{name}()`")
    # ELSEWHERE has the names as Python would spell them, such as t_test for t.test.
    elsewhere = {name.replace("_", "."): advice.replace("|", "&#124;") for name, advice in ELSEWHERE.items()}
    missing = {name: advice for name, advice in elsewhere.items() if name not in ours}
    heading = "## Missing, or written another way"
    return "\n\n".join([LEAD, _table("| R | statlearn |", ours), heading, _table("| R | where to go |", missing)])
