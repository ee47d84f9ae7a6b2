"""What the page about a selection, or about one model, says."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import shorten

import numpy as np

from statlearn.base.errors import collected_warnings, count, listing
from statlearn.base.files import write_atomically
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping
from statlearn.inference.protocols import HasEstimates
from statlearn.models.absorbed.absorbed_fit import Fixest
from statlearn.models.fit import Fit
from statlearn.output.document import Block, Grid, Note, blocks_of
from statlearn.output.grids import RULE
from statlearn.output.page import Part, Script, Section, picture, report_page
from statlearn.resampling.folds import Folds
from statlearn.resampling.loss_choice import LossLike
from statlearn.selection.cv_result import CrossValidation
from statlearn.selection.importance import own_comparison
from statlearn.selection.repeat_code import Code, arguments_code, fit_code
from statlearn.selection.report_figures import driver_blocks, held_out_blocks
from statlearn.selection.report_findings import Findings, decimals_for, fixed
from statlearn.selection.report_tables import candidate_standings, loss_words, ranking_blocks
from statlearn.selection.standings import Standings

_PACKAGES = ("statlearn", "numpy", "scipy", "pandas", "patsy", "statsmodels", "scikit-learn")
_LONGEST_FORMULA = 120
_CHEAP_FITS = 1500
_CHEAP_CELLS = 3e7  # of the design, over all those fits
_HEADINGS = {
    "train": "Training rows",
    "cv": "Held-out rows",
    "se": "Standard error",
    "diff": "Gap to the best",
    "diff_se": "Its standard error",
    "wins": "Folds won",
    "test": "Test data",
}


def is_cheap_to_nest(standings: Standings) -> bool:
    """By the size of the job and not by the clock, so that a page is the same on every machine."""
    comparison, plan = standings.comparison, standings.run.plan
    fits = [candidate.source for candidate in comparison.candidates]
    if len(fits) == 1 or plan.is_forward:  # the first fold forward in time may be too short to split again
        return False
    if not all(isinstance(fit, HasEstimates) and not fit.search and not fit.blueprint.terms.specials for fit in fits):
        return False
    refits = len(plan.splits) ** 2 * (1 if comparison.shortcut else len(fits))
    return refits <= _CHEAP_FITS and refits * plan.rows * max(len(fit.blueprint.assign) for fit in fits) <= _CHEAP_CELLS


def _task(findings: Findings) -> str:
    spec, rows = findings.fit.response_spec, count(int(np.count_nonzero(findings.comparison.truth.row_weights)), "row")
    if spec.kind == "survival":
        return f"The task is to predict the time to an event, {findings.response}, from {rows} of data."
    if findings.counts_trials:
        return f"The task is to predict the share of successes, {findings.response}, from {rows} of data."
    classes = f" ({listing(spec.classes, 6, quote=False)})" if spec.classes else ""
    return f"The task is to predict {findings.response}{classes} from {rows} of data."


def _advice(findings: Findings) -> str:
    candidates = findings.comparison.candidates
    if len(candidates) == 1:
        call = findings.candidate.call
        return f"The model is {shorten(call.formula, _LONGEST_FORMULA, placeholder=' …')}, fitted by {call.name}."
    close = [
        f"“{candidate.name}”"
        for candidate, standing in zip(candidates, candidate_standings(findings), strict=True)
        if candidate is not findings.candidate and standing in ("as good", "too close to call")
    ]
    rivals = f" Too close to tell from it: {listing(close, 3, quote=False)}." if close else ""
    if findings.doubt() is not None:
        return f"Of the {len(candidates)} models tried, “{findings.candidate.name}” did best.{rivals}"
    return f"Use “{findings.candidate.name}”, the best of the {len(candidates)} models tried.{rivals}"


def _cautions(findings: Findings, notes: Sequence[str]) -> list[str]:
    fit, candidates = findings.fit, findings.comparison.candidates
    own = fit.caveats()
    if fit.search is not None:
        own = [note for note in own if note != fit.search.note]
    if isinstance(fit, Fixest):  # which errors it has is no warning, and the details say it
        errors = fit.summary().errors
        own = [note for note in own if note != errors]
    if isinstance(fit, HasEstimates) and (fit.search is not None or len(candidates) > 1):
        own.append("The model was chosen on these rows. The bands and p-values shown here ignore that choice.")
    others = [
        f"{candidate.name} warned: {message}"
        for candidate in candidates
        if candidate.source is not fit
        for message in candidate.source.warnings
    ]
    truth = findings.comparison.truth
    if truth.trials is None and np.ptp(truth.row_weights) > 0:
        own.append("Rows count by their weights in the scores, shares and averages here.")
    return [*fit.training.dropped.notes(), *notes, *own, *others]


def _honesty(findings: Findings, nested: CrossValidation | None) -> list[Block]:
    if len(findings.comparison.candidates) == 1 and nested is None:
        return []
    text = "The winner's score is a little hopeful, because it was picked for being the best. "
    if nested is None:
        return [Note(f"{text}A report with nested=True measures by how much.")]
    decimals = decimals_for(nested.estimate, 4)
    error = f", give or take {fixed(nested.se, decimals)}" if np.isfinite(nested.se) else ""
    found = f"{fixed(nested.estimate, decimals)}{error}"
    return [Note(f"{text}Repeating the whole choice without the rows that are scored gives {found}.")]


def _all_scores(standings: Standings) -> list[Part]:
    table, loss = standings.table, standings.comparison.loss
    decimals = decimals_for(standings.run.summary[0][standings.best], 4)
    columns = [
        [f"{value:.0%}" if name == "wins" and value >= 0 else fixed(value, decimals) for value in table[name]]
        for name in table
    ]
    return [
        Grid([_HEADINGS[name] for name in table], columns, standings.labels),
        *picture(
            lambda figure: standings.plot(figure.add_subplot()),
            f"The {loss_words(loss)} of each candidate. Bars reach one standard error.",
        ),
    ]


def _model_details(fit: Fit) -> list[Part]:
    shown = fit.summary() if isinstance(fit, HasEstimates) and hasattr(fit, "summary") else fit
    parts: list[Part] = [block for block in blocks_of(shown) if block != RULE]
    if hasattr(fit, "oob_error"):  # a forest's own picture is its importance, which the page has already
        return parts
    caption = "Diagnostics of the model, on the training rows."
    return [*parts, *picture(fit.draw_diagnostics, caption, (7.6, 6.6))]


def _to_repeat(findings: Findings, code: Code, script: str) -> list[Part]:
    from importlib.metadata import version

    needs = listing([name for name in code.needs if name != "np"], 20, quote=False)
    partial = "" if code.is_whole else " A model that a search chose is written as it came out, without that search."
    rows = f"{findings.run.plan.rows:,} of the data's {len(findings.candidate.call.table):,}"
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return [
        Note(f"First define, as they were: {needs}.{partial}"),
        Script(script),
        Note(f"Rows: {rows}. Folds: {findings.run.plan.description}. Loss: {findings.comparison.loss}."),
        Note(f"Versions: Python {platform.python_version()}, {packages}."),
    ]


def _write(
    path: Path, title: str, findings: Findings, notes: Sequence[str], ranking: Section, details: list[Section]
) -> Path:
    with collected_warnings() as raised:
        lead = [_task(findings), _advice(findings), findings.gain(), findings.doubt()]
        shown = [
            Section("How well it predicts new rows", held_out_blocks(findings)),
            Section("What drives the predictions", driver_blocks(findings)),
        ]
    cautions = Section("Keep in mind", [Note(note) for note in dict.fromkeys(_cautions(findings, [*notes, *raised]))])
    html = report_page(title, [line for line in lead if line], [ranking, cautions, *shown, *details])
    return write_atomically(path, html.encode())


@serial_blas()
def write_report(
    standings: Standings, notes: Sequence[str], path: Path, title: str, nested: CrossValidation | None
) -> Path:
    findings, table = Findings(standings.comparison, standings.run, standings.best), standings.table
    tests = table["test"].iloc[standings.entered].tolist() if "test" in table else None
    with collected_warnings() as raised:
        ranking = Section("The candidates, best first", [*ranking_blocks(findings, tests), *_honesty(findings, nested)])
        details = [
            Section("All the scores", _all_scores(standings), is_folded=True),
            Section("The chosen model in full", _model_details(findings.fit), is_folded=True),
        ]
    script = standings.code.script("choice")
    details.append(Section("Code to repeat this", _to_repeat(findings, standings.code, script), is_folded=True))
    return _write(path, title, findings, [*notes, *raised, *(nested.notes[1:] if nested else ())], ranking, details)


def write_fit_report(
    fit: Fit, path: Path, title: str | None, folds: Folds | None, loss: LossLike | None, groups: Grouping | None
) -> Path:
    comparison, notes = own_comparison(fit, folds, loss, groups, 1)
    if fit.search is not None and fit.search.held_out is not None:
        notes.append("The search that chose this model was repeated in each fold.")
    with serial_blas():
        with collected_warnings() as raised:
            run = comparison.run(comparison.all_rows)
            findings = Findings(comparison, run, 0)
            ranking = Section("The model against a baseline", ranking_blocks(findings))
            details = [Section("The model in full", _model_details(fit), is_folded=True)]
        code, given = fit_code(fit), arguments_code({"folds": folds, "loss": loss, "groups": groups})
        script = f"{code.script('fit')}\nvalidation = sl.cv(fit{given.text})"
        code = replace(code, needs=code.needs + given.needs)
        details.append(Section("Code to repeat this", _to_repeat(findings, code, script), is_folded=True))
        title = f"A model of {findings.response}" if title is None else title
        return _write(path, title, findings, [*notes, *run.scope, *run.notes, *raised], ranking, details)
