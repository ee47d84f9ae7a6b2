"""The baseline of a report: what can be predicted, on the same folds, without any predictor."""

from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.formula.syntax import deparse
from statlearn.inference.protocols import family_of
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.glm import glm
from statlearn.models.survival.coxph import coxph
from statlearn.resampling.folds import Plan
from statlearn.resampling.loss_choice import PredictsQuantile
from statlearn.resampling.losses import indicators
from statlearn.selection.comparison import Comparison


def target_quantile(comparison: Comparison) -> float | None:
    """The quantile that is the best constant under the loss, if the mean is not."""
    if comparison.loss.name == "pinball":
        return next(one.source.tau for one in comparison.candidates if isinstance(one.source, PredictsQuantile))
    is_numeric = comparison.candidates[0].source.response_spec.kind == "numeric"
    return 0.5 if comparison.loss.name == "mae" and is_numeric else None


def _constant(comparison: Comparison, train: Index) -> Matrix:
    spec, truth = comparison.candidates[0].source.response_spec, comparison.truth.take(train)
    if (tau := target_quantile(comparison)) is not None:
        return np.asarray(np.quantile(truth.y, tau, weights=truth.row_weights, method="inverted_cdf"))
    y = indicators(truth.y, len(spec.classes)) if spec.kind == "classes" else truth.y
    return np.average(y, axis=-1, weights=truth.weights)


def _null_call(comparison: Comparison, place: int) -> ModelCall | None:
    """The model without predictors, where a constant will not do: for an offset, a likelihood or times to an event."""
    candidate = comparison.candidates[place]
    fit, call = candidate.source, candidate.call
    spec, blueprint = fit.response_spec, fit.blueprint
    if spec.kind == "classes" or candidate.back_transform or not (comparison.loss.extras or blueprint.offsets):
        return None
    assert blueprint.terms.response is not None
    strata = [term.label for term in blueprint.terms.specials if term.name == "strata"]
    right = " + ".join(["1", *strata, *map(deparse, blueprint.terms.offsets)])
    call = replace(call, formula=f"{deparse(blueprint.terms.response)} ~ {right}")
    kept = {name: value for name, value in call.arguments.items() if name in ("weights", "offset")}
    if spec.kind == "survival":
        return call if call.name in ("survreg", "clogit") else replace(call, fitter=coxph, arguments=kept)
    if call.name == "glm_nb":
        return replace(call, arguments=kept)
    family = family_of(fit) or ("binomial" if spec.kind == "binary" else "gaussian")
    return replace(call, fitter=glm, arguments=kept | {"family": family})


def baseline_words(comparison: Comparison, place: int) -> str:
    fit = comparison.candidates[place].source
    if fit.response_spec.kind == "survival":
        return "one survival curve for all" + (" in a stratum" if fit.blueprint.terms.specials else "")
    if fit.blueprint.offsets and _null_call(comparison, place) is not None:
        return "the average, adjusted by the offset"
    if fit.response_spec.kind != "numeric":
        return "each class's overall share"
    tau = None if _null_call(comparison, place) else target_quantile(comparison)
    return "the average" if tau is None else "the median" if tau == 0.5 else f"the {tau:g} quantile"


def _fold(comparison: Comparison, place: int, plan: Plan, split: tuple[int, int]) -> Matrix:
    train, test = plan.train(*split), plan.test(*split)
    if (call := _null_call(comparison, place)) is None:
        constant = _constant(comparison, train)
        return np.broadcast_to(constant, (len(test), *constant.shape))
    positions = comparison.candidates[place].positions
    return call.held_out(positions[train], positions[test], comparison.predict)


def baseline_predictions(comparison: Comparison, place: int, plan: Plan) -> Matrix:
    """Repeats x rows, in the form that the loss takes. It has the offset and strata of the candidate at `place`."""
    here = replace(comparison, n_jobs=1)
    return here.run_splits(lambda split: _fold(comparison, place, plan, split), 1, plan, "Baseline").predicted[0]
