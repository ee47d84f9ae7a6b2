"""A report's table of candidates, and the words for its loss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statlearn.base.errors import count
from statlearn.output.document import Block, Note
from statlearn.output.page import Ranking
from statlearn.resampling.losses import Loss
from statlearn.selection.comparison_table import paired_differences
from statlearn.selection.report_findings import CLEAR_GAP, Findings, decimals_for, fixed

_LOSS_WORDS = {
    "mse": "mean squared error",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "log_loss": "log loss",
    "brier": "Brier score",
    "zero_one": "share called wrongly",
    "auc": "area under the ROC curve",
    "pinball": "pinball loss",
    "partial_likelihood": "partial deviance",
}
_MOST_LISTED = 15
_LONGEST_FORMULA = 200


class _Entry(NamedTuple):
    name: str
    detail: str
    estimate: float
    error: float
    standing: str
    test: float = np.nan


def loss_words(loss: Loss) -> str:
    return _LOSS_WORDS.get(loss.name, loss.name)


def standing(gap: float, error: float) -> str:
    """Of a model that is `gap` behind another."""
    if np.isnan(gap):
        return "failed"
    if gap <= 0:
        return "as good" if gap == 0 else "better"
    if np.isinf(gap) or gap > CLEAR_GAP * error:
        return "clearly worse"
    return "worse" if np.isnan(error) else "too close to call"


def candidate_standings(findings: Findings) -> list[str]:
    gaps, errors = paired_differences(findings.run, findings.comparison.truth.weights, findings.place)
    return [standing(abs(gap), error) for gap, error in zip(gaps, errors, strict=True)]


def _entries(findings: Findings, tests: Sequence[float] | None) -> list[_Entry]:
    candidates, (estimates, errors) = findings.comparison.candidates, findings.run.summary
    standings, entries = candidate_standings(findings), []
    standings[findings.place] = "chosen" if len(candidates) > 1 else ""
    for place, candidate in enumerate(candidates):
        formula = candidate.call.formula
        if len(formula) > _LONGEST_FORMULA:
            formula = f"{formula[:_LONGEST_FORMULA]} …"
        name, test = str(candidate.name), np.nan if tests is None else tests[place]
        detail = ": ".join(part for part in (candidate.source.call.name, formula) if part not in name.split(": "))
        entries.append(_Entry(name, detail, estimates[place], errors[place], standings[place], test))
    return entries


def ranking_blocks(findings: Findings, tests: Sequence[float] | None = None) -> list[Block | Ranking]:
    """The candidates and the baseline, best first."""
    loss = findings.comparison.loss

    def order(entry: _Entry) -> tuple[bool, float]:
        return bool(np.isnan(entry.estimate)), sign * np.nan_to_num(entry.estimate)

    sign = -1 if loss.higher_is_better else 1
    everyone = sorted(_entries(findings, tests), key=order)
    entries = everyone[:_MOST_LISTED]
    decimals = decimals_for(entries[0].estimate)
    if (both := findings.beside_baseline) is not None:
        estimate, error = (own[1] for own in both.summary)
        detail = f"no predictors: {findings.baseline}"
        entries.append(_Entry("Baseline", detail, estimate, error, standing(*findings.baseline_gap)))
        entries.sort(key=order)
    columns = {
        loss_words(loss)[:1].upper() + loss_words(loss)[1:]: [fixed(one.estimate, decimals) for one in entries],
        "Give or take": [fixed(one.error, decimals) for one in entries],
    }
    meaning = (
        f"{'Higher' if loss.higher_is_better else 'Lower'} is better. Each model was scored on rows that it had not "
        "seen. “Give or take” is one standard error. “Clearly worse” is over two standard errors of the gap behind, "
        "on the same rows."
    )
    if tests is not None:
        columns["On test data"] = [fixed(one.test, decimals) for one in entries]
        meaning += " The test data played no part in the choice."
    if len(everyone) > _MOST_LISTED:
        meaning += f" The details list {count(len(everyone) - _MOST_LISTED, 'more candidate')}."
    columns["Verdict"] = [one.standing for one in entries]
    return [Ranking([one.name for one in entries], [one.detail for one in entries], columns), Note(meaning)]
