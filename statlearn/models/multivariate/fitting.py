"""Fitting each column of a response to the same rows and design."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import NumericResponse, Response, column_names, response_of
from statlearn.formula.syntax import EMPTY, Call, Node, Number, children, deparse
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.multivariate.joint_tests import SumsOfProducts
from statlearn.models.multivariate.mlm import SeveralResponses
from statlearn.tables.values import Columns

if TYPE_CHECKING:
    from statlearn.models.regression.lm import Lm

AnyResponses = TypeVar("AnyResponses", bound=SeveralResponses)


def has_several_responses(frame: ModelFrame) -> bool:
    return isinstance(frame.response, Columns) and len(frame.response.values) > 1


def _column_expressions(response: Node, columns: int) -> list[Node]:
    if isinstance(response, Call) and response.function == "cbind" and len(response.arguments) == columns:
        return list(children(response))
    return [Call("[", ((None, response), (None, EMPTY), (None, Number(j + 1.0)))) for j in range(columns)]


def _sums_of_products(names: list[str], fits: "list[Lm]", frame: ModelFrame) -> SumsOfProducts:
    parts = [fit.decomposition() for fit in fits]
    effects = np.column_stack([part.effects for part in parts])
    residuals = np.array([part.residuals for part in parts])
    assign = frame.blueprint.assign[parts[0].kept]
    labels = ["(Intercept)", *frame.blueprint.terms.labels]
    by_term = {labels[term]: effects[assign == term] for term in np.unique(assign)}
    return SumsOfProducts(names, by_term, residuals @ residuals.T, fits[0].df_residual())


def fit_responses(
    kind: type[AnyResponses],
    call: ModelCall,
    frame: ModelFrame,
    fitter: Callable[..., object],
    solve: "Callable[[ModelCall, TrainingRows], Lm]",
) -> AnyResponses:
    """Each response gets a fit of its own from `solve`, whose refits call `fitter` on the rows that all have."""
    label, value = response_of(frame)
    terms = frame.blueprint.terms
    assert isinstance(value, Columns) and terms.response is not None
    names = column_names(value)
    on_same_rows = call.restricted(frame)
    fits = []
    for node, y in zip(_column_expressions(terms.response, len(names)), value.values, strict=True):
        y = np.ascontiguousarray(y)
        own_terms = replace(terms, response=node)
        spec = replace(frame.spec, formula=replace(frame.spec.formula, left=node), table=on_same_rows.table)
        own = replace(frame, spec=spec, blueprint=replace(frame.blueprint, terms=own_terms), response=y)
        rows = TrainingRows(own, NumericResponse(deparse(node)), Response(y, frame.weights))
        fits.append(solve(replace(on_same_rows, fitter=fitter, formula=own_terms.text()), rows))
    warnings = []
    for name, fit in zip(names, fits, strict=True):
        for message in fit.warnings:
            is_shared = all(message in other.warnings for other in fits)
            warnings.append(message if is_shared else f"For {name}: {message}")
    training = TrainingRows(frame, NumericResponse(label), Response(value.values.T, frame.weights))
    sums = _sums_of_products(names, fits, frame)
    return announced(kind(call, training, names, fits, sums, warnings=tuple(dict.fromkeys(warnings))))
