"""What the page about a selection says."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from statlearn.base.files import write_atomically
from statlearn.output.document import Block, Note
from statlearn.output.numbers import format_general
from statlearn.output.page import page, picture
from statlearn.selection.validation import CrossValidation

_COLUMNS = (
    "train is the loss on the rows that were fitted, and cv the loss on held-out rows, with its standard error se. "
    "diff is the gap to the best on the same folds, with its own standard error, and wins the share of folds won."
)


def write_report(selection: Any, path: Path, title: str, nested: CrossValidation | None) -> Path:
    comparison, best, loss = selection._comparison, selection.best, selection._comparison.loss
    honesty = "The best candidate's estimate is a little hopeful, because it was picked for being the best."
    if nested is not None:
        honesty += (
            f" Repeating the whole choice in each fold gives {loss.name} {format_general(nested.estimate)} (standard "
            f"error {format_general(nested.se, 2)})."
        )
    tested = " test is the loss on the test data, which played no part in the choice." * ("test" in selection.table)
    caption = (
        f"{loss.name} of each candidate; {'higher' if loss.higher_is_better else 'lower'} is better. "
        "Bars reach one standard error."
    )
    summary = best.summary() if hasattr(best, "summary") else best
    calls = [
        f"{candidate.name}: {(candidate.recipe or candidate.source._recipe).call()}"
        for candidate in comparison.candidates
    ]
    packages = ", ".join(
        f"{name} {version(name)}"
        for name in ("statlearn", "numpy", "scipy", "pandas", "patsy", "statsmodels", "scikit-learn")
    )
    sections: dict[str, list[Block]] = {
        "The candidates": [
            *picture(lambda figure: selection.plot(figure.add_subplot()), caption),
            selection._grid(),
            Note(_COLUMNS + tested),
            Note(honesty),
        ],
        "Notes": list(map(Note, selection.notes)),
        f"The winner: {comparison.candidates[selection._places[False]].name}": [
            *summary._blocks(),
            *picture(best._diagnostic_plots, "Diagnostics of the winner, on the training rows.", (7.6, 6.6)),
        ],
        "To repeat this": [
            f"Search: {selection._call}",
            *(calls if len(calls) <= 12 else [calls[0], f"… and so on, to {calls[-1]}"]),
            f"Rows: {len(comparison.index):,} of the data's {len(best._recipe.table):,}",
            f"Folds: {selection._cv_run.plan.description}",
            f"Loss: {loss}",
            f"Versions: Python {platform.python_version()}, {packages}",
        ],
    }
    return write_atomically(path, page(title, selection.verdict(), sections).encode())
