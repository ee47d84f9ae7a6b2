"""Measures of how well a model predicts times to an event, some of which are censored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import one_of
from statlearn.base.threads import spans
from statlearn.formula.blueprint import NewRows
from statlearn.formula.strata import strata_in
from statlearn.formula.survival import SurvivalResponse
from statlearn.resampling.losses import Loss
from statlearn.solvers.concordance import concordance
from statlearn.solvers.partial_likelihood import PartialLikelihood
from statlearn.solvers.risk_sets import RiskSets

_GLMNET_NAMES = {"deviance": "partial_likelihood", "C": "concordance"}
_BRIER_TIMES, _LAST_EVENTS = 50, 0.9  # beyond this share of the events, so few rows remain that their weights are wild
_BLOCK_ROWS = 5000


@runtime_checkable
class PredictsSurvival(Protocol):
    """A model of times to an event. Its rows that have no prediction get NaN."""

    def risk_scores(self, new: NewRows) -> Vector:
        """Higher for an earlier event. Under proportional hazards, the log of the hazard ratio."""

    def survival(self, new: NewRows, times: Vector) -> Matrix:
        """Rows x times: the chance of no event so far."""

    @property
    def has_proportional_hazards(self) -> bool: ...


def _risks_and_strata(model: PredictsSurvival, new: NewRows, y: Matrix) -> Matrix:
    strata = strata_in(new.specials)
    return np.column_stack([model.risk_scores(new), np.zeros(new.design.n) if strata is None else strata.codes])


def _in_sets(y: Matrix, predicted: Matrix, weights: Vector | None) -> tuple[RiskSets, Vector, Vector | None]:
    rows = slice(None) if weights is None else np.flatnonzero(weights)
    sets = RiskSets.of(y[rows], np.unique(predicted[2, rows], return_inverse=True)[1])
    return sets, predicted[1, rows][sets.order], None if weights is None else weights[rows][sets.order]


def _concordance(y: Matrix, predicted: Matrix, weights: Vector | None) -> float:
    return concordance(*_in_sets(y, predicted, weights))[0]


def _partial_deviance(y: Matrix, predicted: Matrix, weights: Vector | None) -> float:
    """For each event, among these rows' own risk sets."""
    sets, risks, weights = _in_sets(y, predicted, weights)
    likelihood = PartialLikelihood(sets, None if weights is None else weights / weights.mean(), "efron")
    events = likelihood.deaths.sum()
    return -2 * likelihood.at(risks - np.median(risks)).loglik / events if events else np.nan


@dataclass(frozen=True, eq=False)
class _IntegratedBrier:
    """Graf, Schmoor, Sauerbrei and Schumacher (1999). Rows that are still observed stand in for those censored."""

    grid: Vector
    times: Vector
    uncensored: Vector  # the chance of being so past each of those times

    @staticmethod
    def of(y: Matrix, weights: Vector | None) -> "_IntegratedBrier":
        if not (events := y[y[:, 1] == 1, 0]).size:
            raise ValueError("The rows have no events, so there is no Brier score.")
        sets, start = RiskSets.of(y), min(y[:, 0].min(), 0)
        own = None if weights is None else weights[sets.order]
        left = sets.at_risk(own) - sets.events(own)  # at a tied time, events come first
        uncensored = np.cumprod(1 - (sets.leaving(own) - sets.events(own)) / np.where(left > 0, left, 1))
        grid = start + (np.quantile(events, _LAST_EVENTS) - start) * (np.arange(_BRIER_TIMES) + 0.5) / _BRIER_TIMES
        return _IntegratedBrier(grid, sets.times, uncensored)

    def __call__(self, model: PredictsSurvival, new: NewRows, y: Matrix) -> Matrix:
        at_grid = self.uncensored[np.searchsorted(self.times, self.grid, "right") - 1]
        before_end = self.uncensored[np.searchsorted(self.times, y[:, 0], "left") - 1]
        event_weights, found = np.where(y[:, 1] == 1, 1 / np.maximum(before_end, at_grid[-1]), 0), np.empty(len(y))
        for rows in spans(len(y), _BLOCK_ROWS):
            survival, is_alive = model.survival(new.part(rows), self.grid), y[rows, :1] > self.grid
            errors = np.where(is_alive, (1 - survival) ** 2 / at_grid, survival**2 * event_weights[rows, None])
            found[rows] = errors.mean(axis=1)
        return found[:, None]


def _log_likelihoods(model: object, new: NewRows, y: Matrix) -> Matrix:
    return -model.row_log_likelihoods(new, y)[:, None]  # type: ignore[attr-defined]


def _first_extra(y: Matrix, predicted: Matrix) -> Matrix:
    return predicted[..., 1, :].copy()


def _obstacles(
    spec: SurvivalResponse, models: Sequence[PredictsSurvival], strata: set[object]
) -> dict[str, str | None]:
    """For each loss, in the order of preference, why it cannot serve."""
    partly_known = other_strata = not_proportional = None
    if spec.censoring in ("left", "interval"):
        partly_known = f"it does not take {spec.censoring}-censored times"
    if len(strata) > 1:
        other_strata = "the models have different strata, and so different risk sets"
    if not all(model.has_proportional_hazards for model in models):
        not_proportional = "a model has no hazard ratios"
    is_parametric = all(hasattr(type(model), "row_log_likelihoods") for model in models)
    late_entry = "a row of start and stop times has no whole curve" if spec.censoring == "counting" else None
    return {
        "brier": partly_known or late_entry or ("matched sets have no times" if spec.is_matched else None),
        "partial_likelihood": partly_known or other_strata or not_proportional,
        "log_loss": None if is_parametric else "only survreg has a full likelihood",
        "concordance": partly_known or other_strata,
    }


def survival_loss(
    name: str | None, spec: SurvivalResponse, models: Sequence[object], y: Matrix, weights: Vector | None
) -> Loss:
    """By default the integrated Brier score, which any two models can be compared by."""
    strata: set[object] = {frozenset(one.label for one in model.blueprint.terms.specials) for model in models}  # type: ignore[attr-defined]
    obstacles = _obstacles(spec, [model for model in models if isinstance(model, PredictsSurvival)], strata)
    usable = [known for known, obstacle in obstacles.items() if obstacle is None]
    name = _GLMNET_NAMES.get(name, name) if name is not None else next(iter(usable), "brier")
    one_of(f"For {spec.in_words}, loss", name, obstacles)
    if obstacles[name] is not None:
        way_out = f' Use "{usable[0]}".' if usable else ""
        raise ValueError(f'loss="{name}" does not exist here: {obstacles[name]}.{way_out}')
    by_row = partial(Loss, name, _first_extra, extras=1)
    if name == "brier":
        return by_row(beside=_IntegratedBrier.of(y, weights))
    if name == "log_loss":
        return by_row(beside=_log_likelihoods)
    whole = _concordance if name == "concordance" else _partial_deviance
    return Loss(name, whole=whole, higher_is_better=name == "concordance", extras=2, beside=_risks_and_strata)
