"""A report's pictures: the model on held-out rows, and what drives it."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.errors import collected_warnings, count
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.reference_grid import predictor_names
from statlearn.models.survival.survfit import survfit
from statlearn.output.axes import BLUE, COLOURS, GREY, prepared, shortened
from statlearn.output.document import Block, Grid, Note
from statlearn.output.page import panel
from statlearn.selection.importance import cross_validated_importance, shuffled_terms
from statlearn.selection.report_findings import Findings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 5000
_MOST_CLASSES_DRAWN = 6
_MOST_TERMS_SHUFFLED = 100
_TERMS_DRAWN = 12
_EFFECTS_DRAWN = 4
_RISK_GROUPS = ["low", "medium", "high"]


def _predicted_against_actual(findings: Findings, ax: "Axes") -> None:
    rows = np.flatnonzero(findings.run.scored[0])
    rows = rows[:: -(-len(rows) // _MOST_POINTS)]
    predicted, actual = findings.run.means[findings.place, 0, rows], findings.comparison.truth.y[rows]
    prepared(ax, f"predicted {findings.response}", f"actual {findings.response}")
    ax.scatter(predicted, actual, s=12, color=BLUE, alpha=0.45, linewidths=0)
    ax.axline((actual.mean(), actual.mean()), slope=1, color=GREY, linestyle=":")


def _class_blocks(findings: Findings) -> list[Block]:
    held_out, spec = findings.held_out, findings.fit.response_spec
    confusion = held_out.confusion()
    counts = confusion.table.set_axis(findings.classes, axis=0).set_axis(findings.classes, axis=1)
    commonest = [name for name, rows in counts.sum(axis=1).nlargest(_MOST_CLASSES_DRAWN).items() if rows > 0]
    events = [None] if spec.kind == "binary" else [name for name in spec.classes if name in commonest]

    def rocs(ax: "Axes") -> None:
        for event in events:
            held_out.roc(event=event).plot(ax)
        if spec.kind != "binary":
            curves, areas = ax.get_legend_handles_labels()
            labels = [f"{shortened(event, 20)}: {area}" for event, area in zip(events, areas, strict=True)]
            ax.legend(curves, labels, frameon=False, loc="lower right", fontsize=8)

    def calibrations(ax: "Axes") -> None:
        if spec.kind == "binary":
            held_out.calibration().plot(ax)
            return
        prepared(ax, "predicted probability", "observed rate")
        for event, colour in zip(events, COLOURS, strict=False):
            table = held_out.calibration(event=event).table
            ax.plot(table["predicted"], table["observed"], "o-", color=colour, ms=4, label=shortened(event, 20))
        ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
        ax.legend(frameon=False, fontsize=8)

    cells = [[f"{rows:,.0f}" for rows in column] for column in counts.to_numpy().T]
    return [
        *panel(rocs, "ROC curve: cases found against false alarms. The nearer the top left corner, the better."),
        *panel(calibrations, "Calibration: on the dotted line, a predicted chance comes true just that often."),
        Note(f"{confusion.heading[0]}: what the {findings.case}s are, against what the model called them."),
        Grid([f"called {name}" for name in counts.columns], cells, [f"is {name}" for name in counts.index]),
    ]


def _survival_blocks(findings: Findings) -> list[Block]:
    ranking, truth = findings.ranking, findings.comparison.truth
    if ranking is None or getattr(findings.fit.response_spec, "is_matched", False):
        return []
    rows = np.flatnonzero(ranking.scored[0])
    risks, y = ranking.predicted[0, 0, rows, 1], truth.y[rows]
    thirds = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
    data = {
        "start": y[:, 0],
        "time": y[:, -2],
        "event": y[:, -1],
        "risk": pd.Categorical.from_codes(thirds, _RISK_GROUPS),
    }
    formula = "Surv(time, event) ~ risk" if y.shape[1] == 2 else "Surv(start, time, event) ~ risk"
    curves = survfit(formula, data, weights=None if truth.weights is None else truth.weights[rows])
    caption = "The share still without the event, in thirds by predicted risk. The further apart, the better."
    return panel(lambda ax: curves.plot(ax=ax), caption)


def held_out_blocks(findings: Findings) -> list[Block]:
    kind = findings.fit.response_spec.kind
    if kind == "numeric":
        aim = "On the dotted line it is exact."
        if findings.quantile is not None:
            aim = f"About {100 * findings.quantile:g}% should lie below the dotted line."
        caption = f"Each point is a row, predicted by a fit that had not seen it. {aim}"
        return panel(partial(_predicted_against_actual, findings), caption)
    return _survival_blocks(findings) if kind == "survival" else _class_blocks(findings)


def _effect(findings: Findings, column: str) -> list[Block]:
    fit = findings.fit
    is_learner = not isinstance(fit, HasLinearPredictor)  # one typical row says little of a forest
    draw = partial(fit.plot_effect, column, partial=is_learner, points=not is_learner)
    try:
        return panel(lambda ax: draw(ax=ax), f"How the prediction changes with {column}.")
    except ValueError as problem:  # the rest of the page is worth having
        return [Note(f"The effect of {column} cannot be drawn. {problem}")]


def driver_blocks(findings: Findings) -> list[Block]:
    terms = shuffled_terms(findings.fit.blueprint)
    if not terms:
        return []
    if len(terms) > _MOST_TERMS_SHUFFLED:
        return [Note(f"With {count(len(terms), 'term')}, ranking them takes long. The fit's importance() does it.")]
    with collected_warnings():  # the run has told of what happens in these folds
        importance = cross_validated_importance(findings.alone, findings.run.plan, findings.comparison.scheme.seed)
    leading = importance.index[importance["importance"] > importance["se"].fillna(0)]
    drawable = predictor_names(findings.fit.blueprint)
    columns = [name for term in leading for name in terms[term] if name in drawable][:_EFFECTS_DRAWN]
    caption = "How much worse the predictions get when one term is shuffled. Lines reach one standard error."
    return [
        Note(
            "These show what the model relies on, which need not be a cause. Terms that carry the same information "
            "share their importance."
        ),
        *panel(lambda ax: importance.plot(ax, top=_TERMS_DRAWN), caption),
        *(block for column in columns for block in _effect(findings, column)),
    ]
