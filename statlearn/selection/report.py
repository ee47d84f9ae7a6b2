"""What the page about a selection says."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from statlearn.base.files import write_atomically
from statlearn.models.fit import Fit
from statlearn.output.document import Block, Note, blocks_of
from statlearn.output.numbers import format_general
from statlearn.output.page import page, picture
from statlearn.selection.cv_result import CrossValidation
from statlearn.selection.standings import Standings

_COLUMNS = (
    "train is the loss on the rows that were fitted, and cv the loss on held-out rows, with its standard error se. "
    "diff is the gap to the best on the same folds, with its own standard error, and wins the share of folds won."
)
_TEST_COLUMN = "test is the loss on the test data, which played no part in the choice."
_PACKAGES = ("statlearn", "numpy", "scipy", "pandas", "patsy", "statsmodels", "scikit-learn")
_MOST_CALLS = 12


def _candidates(standings: Standings, nested: CrossValidation | None) -> list[Block]:
    loss = standings.comparison.loss
    honesty = "The best candidate's estimate is a little hopeful, because it was picked for being the best."
    if nested is not None:
        honesty += (
            f" Repeating the whole choice in each fold gives {loss.name} {format_general(nested.estimate)} (standard "
            f"error {format_general(nested.se, 2)})."
        )
    direction = "higher" if loss.higher_is_better else "lower"
    caption = f"{loss.name} of each candidate; {direction} is better. Bars reach one standard error."
    return [
        *picture(lambda figure: standings.plot(figure.add_subplot()), caption),
        standings.grid(),
        Note(f"{_COLUMNS} {_TEST_COLUMN}" if "test" in standings.table else _COLUMNS),
        Note(honesty),
    ]


def _to_repeat(standings: Standings) -> list[Block]:
    comparison = standings.comparison
    calls = [f"{candidate.name}: {candidate.call.text()}" for candidate in comparison.candidates]
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return [
        f"Search: {standings.call}",
        *(calls if len(calls) <= _MOST_CALLS else [calls[0], f"… and so on, to {calls[-1]}"]),
        f"Rows: {len(comparison.index):,} of the data's {len(comparison.candidates[standings.best].call.table):,}",
        f"Folds: {standings.run.plan.description}",
        f"Loss: {comparison.loss}",
        f"Versions: Python {platform.python_version()}, {packages}",
    ]


def write_report(
    standings: Standings, best: Fit, notes: Sequence[str], path: Path, title: str, nested: CrossValidation | None
) -> Path:
    sections: dict[str, list[Block]] = {
        "The candidates": _candidates(standings, nested),
        "Notes": list(map(Note, notes)),
        f"The winner: {standings.comparison.candidates[standings.best].name}": [
            *blocks_of(best.summary() if hasattr(best, "summary") else best),
            *picture(best.draw_diagnostics, "Diagnostics of the winner, on the training rows.", (7.6, 6.6)),
        ],
        "To repeat this": _to_repeat(standings),
    }
    return write_atomically(path, page(title, standings.verdict(), sections).encode())
