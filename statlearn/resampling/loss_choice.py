"""From the argument loss= to a Loss that suits the response and means the same for every candidate."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import listing, one_of
from statlearn.formula.response import ResponseSpec
from statlearn.formula.survival import SurvivalResponse
from statlearn.resampling.losses import LIKELIHOOD_LOSS, LOSSES, Loss, cost, indicators, pinball
from statlearn.resampling.own_losses import LossFunction, own_loss
from statlearn.resampling.survival_losses import survival_loss
from statlearn.solvers.families import Family, find_family

LossName = Literal[
    "mse",
    "rmse",
    "mae",
    "pinball",
    "deviance",
    "log_loss",
    "brier",
    "zero_one",
    "auc",
    "class",
    "concordance",
    "partial_likelihood",
]
LossLike: TypeAlias = LossName | Loss | LossFunction

_GLMNET_NAMES = {"binary": {"class": "zero_one"}, "classes": {"class": "zero_one", "mse": "brier"}}
_HAIR = 1e-12


@runtime_checkable
class PredictsQuantile(Protocol):
    @property
    def tau(self) -> float: ...


def _deviance(family: Family, y: Vector, mu: Matrix) -> Matrix:
    return family.unit_deviance(y, mu)


def _example_predictions(response_spec: ResponseSpec, y: Vector) -> Matrix:
    """The truth, a hair inside its range: a likelihood may take neither a mean of zero nor an error of zero."""
    if response_spec.kind == "survival":
        return np.linspace(0.5, 1.5, len(y))
    if response_spec.kind == "numeric":
        return y + _HAIR * (np.abs(y).max() or 1) * np.where(y > y.mean(), -1, 1)
    truth = indicators(y, len(response_spec.classes)) if response_spec.kind == "classes" else y
    return np.clip(truth, _HAIR, 1 - _HAIR)


def _why_no_deviance(families: Sequence[Family]) -> str | None:
    names = dict.fromkeys(family.name.removeprefix("quasi") for family in families)
    if len(names) == 1:
        return None
    return f"the models have different deviances ({listing(names, 4, quote=False)})"


def _why_no_likelihood(families: Sequence[Family | None]) -> str | None:
    if not all(family is not None and family.has_likelihood for family in families):
        return "a model has no likelihood for this response, as a quasi family, a tree or a back_transform has none"
    if len({family.is_count for family in families if family is not None}) > 1:
        return "the probability of a count cannot be compared with the density of a measurement"
    return None


def _numeric_loss(name: str | None, families: Sequence[Family | None], densities: bool) -> Loss | None:
    """The deviance or the log loss, if it is asked for or is the default."""
    stated = [family or find_family("gaussian") for family in families]  # a tree's deviance is its squared error
    no_deviance = _why_no_deviance(stated)
    no_likelihood = _why_no_likelihood(families) if densities else "only the means are scored here"
    if name is None:
        # Each negative binomial fit has a deviance of its own, through its theta.
        deviances_compare = no_deviance is None and stated[0].theta is None
        if not deviances_compare:
            return LIKELIHOOD_LOSS if no_likelihood is None else None
        name = "mse" if stated[0].is_gaussian else "deviance"
    if name not in ("deviance", "log_loss"):
        return None
    why_not, why_not_other = (no_deviance, no_likelihood) if name == "deviance" else (no_likelihood, no_deviance)
    if why_not is not None:
        other = "" if why_not_other else f'"{"log_loss" if name == "deviance" else "deviance"}", '
        raise ValueError(f'loss="{name}" does not exist here: {why_not}. Use {other}"mse" or "mae".')
    return Loss("deviance", partial(_deviance, stated[0])) if name == "deviance" else LIKELIHOOD_LOSS


def _pinball_loss(models: Sequence[object]) -> Loss:
    """Any model may be measured by the quantile that the others state."""
    taus = sorted({model.tau for model in models if isinstance(model, PredictsQuantile)})
    if len(taus) != 1:
        stated = listing((f"{tau:g}" for tau in taus), quote=False) or "none"
        raise ValueError(f'loss="pinball" needs models of one quantile, as rq fits them, and these have {stated}.')
    return Loss("pinball", partial(pinball, taus[0]))


def find_loss(
    loss: LossLike | None,
    response_spec: ResponseSpec,
    families: Sequence[Family | None],
    y: Vector,
    *,
    choosing: bool,
    densities: bool = True,
    models: Sequence[object] = (),
    weights: Vector | None = None,
) -> Loss:
    """The loss for models of these `families`, which are None for those that state no distribution.

    `choosing` says that a model will be picked by it, and `densities` that the caller can work out log densities.
    Times to an event have losses that depend on the `models` themselves, and on the rows' `weights`.
    """
    kind = response_spec.kind
    if isinstance(loss, Loss):
        if kind != "binary":
            raise ValueError(
                f"loss={loss.name} is for a response of two classes, and this is {response_spec.in_words}."
            )
        return loss
    if loss is cost:  # type: ignore[comparison-overlap, unused-ignore]
        raise TypeError("loss=cost needs its two costs, as in cost(false_negative=5, false_positive=1).")
    if callable(loss):
        return own_loss(loss, y, _example_predictions(response_spec, y), choosing)
    if isinstance(response_spec, SurvivalResponse):
        return survival_loss(loss, response_spec, models, y, weights)
    if loss == "pinball" or (loss is None and any(isinstance(model, PredictsQuantile) for model in models)):
        return _pinball_loss(models)
    known = {found.name: found for found in LOSSES[kind]}
    name = _GLMNET_NAMES.get(kind, {}).get(loss, loss) if isinstance(loss, str) else loss
    if name is not None:
        one_of(f"For {response_spec.in_words}, loss", name, dict.fromkeys([*known, "deviance", "log_loss"]))
    if kind == "numeric" and (found := _numeric_loss(name, families, densities)) is not None:
        return found
    return known[name or response_spec.default_loss]
