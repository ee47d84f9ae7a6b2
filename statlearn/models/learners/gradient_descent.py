"""Generalised linear models by gradient descent."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public, random_state, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError, count, one_of
from statlearn.base.threads import serial_blas
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import family_response
from statlearn.inference.diagnosis import diagnose
from statlearn.inference.prediction import linear_predictor
from statlearn.inference.regression import Regression
from statlearn.models.fit import Fit
from statlearn.models.learners.descent_steps import ALIASED, Descent, Diverged, descend
from statlearn.models.learners.plots import loss_plot
from statlearn.models.learners.supervised import as_probabilities
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Heading, NamedValues, Note
from statlearn.output.numbers import format_general, format_together
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.families import Family, find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import refit


def _curve(losses: Vector) -> pd.Series:
    return pd.Series(losses, name="loss", copy=True).rename_axis("epoch")


class DivergenceError(ValueError):
    """The learning rate is too large. There is no fit, but there is a `loss_curve`."""

    loss_curve: pd.Series

    def plot(self, ax: Any = None) -> Any:
        return loss_plot(ax, self.loss_curve.index.to_numpy(), self.loss_curve.to_numpy(), "mean deviance")


@dataclass(frozen=True, eq=False, repr=False)
class GradientDescent(Fit):
    """A generalised linear model, and the way down to it."""

    family: Family
    _descent: Descent
    _aliasing: Regression | None  # the same coefficients, where some rows' predictions may not be estimable

    @property
    def _family(self) -> Family:
        return self.family

    @property
    def converged(self) -> bool:
        return self._descent.converged

    @property
    def loss_curve(self) -> pd.Series:
        """The mean deviance at the start and after each epoch."""
        return _curve(self._descent.losses)

    def coef(self) -> pd.Series:
        """On the columns' own scale; NaN where a column is aliased."""
        beta = self._descent.beta.copy()
        beta[self._descent.aliased] = np.nan
        return pd.Series(beta, self.blueprint.names)

    def _predictor(self, new: NewRows) -> Vector:
        if self._aliasing is not None:
            return linear_predictor(self._aliasing, new)
        return new.design.dot(self._descent.beta) + (0 if new.offset is None else new.offset)

    def _means(self, new: NewRows) -> Matrix:
        return self.family.link.inverse(self._predictor(new))

    @public
    @by_partition
    def predict(self, newdata: Any = None, *, type: str = "link", offset: Any = None, unseen: str = "error") -> Any:
        """Of `type` link or response, as for glm; for two classes also class or probs."""
        one_of("type", type, ("link", "response", "class", "probs")[: 4 if self.family.is_binomial else 2])
        new, labelled = self._new_rows(newdata, unseen, offset)
        if type == "class":
            return self._as_classes(labelled(self._calls(self._means(new))))
        if type == "probs":
            return labelled(as_probabilities(self._means(new)), list(self.response_spec.classes))
        return labelled(self._predictor(new) if type == "link" else self._means(new))

    def _complexity(self) -> tuple[str, float]:
        return "coefficients", len(self._descent.beta) - len(self._descent.aliased)

    def _progress(self) -> str:
        losses = self._descent.losses
        return (
            f"{'Converged in' if self.converged else 'Stopped after'} {count(len(losses) - 1, 'epoch')}; "
            f"the mean deviance went from {format_general(losses[0])} to {format_general(losses[-1])}."
        )

    def summary(self) -> TableResult:
        """The coefficients, and how the descent went."""
        notes = (self._progress(), "glm fits the same model with standard errors and tests.", *self._notes())
        return TableResult(["Call:", *self._recipe.call().splitlines()], self.coef().to_frame("Estimate"), notes)

    def plot(self, ax: Any = None) -> Any:
        """The loss curve."""
        return loss_plot(ax, np.arange(len(self._descent.losses)), self._descent.losses, "mean deviance")

    def _diagnostic_plots(self, figure: Any) -> bool:
        self.plot(figure.add_subplot())
        return True

    def _blocks(self) -> list[Block]:
        values = NamedValues(self.blueprint.names, format_together(self.coef(), 4), gap=2)
        return [*super()._blocks(), "", Heading("Coefficients:"), values, "", Note(self._progress())]


def _second_opinion(frame: ModelFrame, problem: Problem, descent: Descent) -> Regression | None:
    """Descent cannot tell separation from slowness, and the scoring loop can, so it is asked if anything is amiss."""
    if descent.converged and not descent.is_flat and not len(descent.aliased):
        return None
    return Regression(frame, problem, refit(problem, tol=ALIASED), ALIASED)


def _troubles(descent: Descent, opinion: Regression | None) -> tuple[str, ...]:
    notes = [] if opinion is None else diagnose(opinion)
    if not descent.converged:
        losses = descent.losses
        advice = (
            "The loss goes up and down, so lower learning_rate."
            if (np.diff(losses[-10:]) > 1e-12 * losses[-1]).any()
            else "Raise epochs, learning_rate or batch_size."
        )
        notes.append(f"Gradient descent had not converged after {count(len(losses) - 1, 'epoch')}. {advice}")
    return tuple(notes)


@public
@serial_blas()
def gradient_descent(
    formula: str,
    data: Any = None,
    family: str = "gaussian",
    link: str | None = None,
    *,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    epochs: int = 5000,
    tol: float | None = None,
    seed: int = 1,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
) -> GradientDescent:
    """Fit `glm`'s model by steps down the gradient of the deviance, on columns that are made orthonormal first.

    `learning_rate` adapts unless it is given; on least squares 1 is ideal and above 2 diverges, which is an error.
    `batch_size` rows, shuffled by `seed`, make each step; by default all do. The descent stops when the gradient is
    under `tol` times the root of the loss: 1e-7, or with batches about a twentieth of a standard error.

    >>> from statlearn import dataset
    >>> gradient_descent("I(mpg > 25) ~ weight", dataset("auto"), family="binomial").coef().round(4)
    (Intercept)    9.7041
    weight        -0.0037
    dtype: float64
    """
    settings = (
        None if learning_rate is None else positive("learning_rate", learning_rate),
        None if batch_size is None else whole("batch_size", batch_size),
        whole("epochs", epochs),
        None if tol is None else positive("tol", tol),
        random_state(seed),
    )
    chosen = find_family(family, link)
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    frame = learn(spec)
    if not frame.design.p:
        raise FormulaError("The formula has no terms and no intercept, which leaves nothing to descend on.")
    response_spec, observed = family_response(frame, chosen)
    problem = Problem(frame.design, observed.y, chosen, observed.weights, frame.offset)
    try:
        descent = descend(problem, *settings)
    except Diverged as found:
        error = DivergenceError(f"{found} This error's loss_curve and plot() show the rise.")
        error.loss_curve = _curve(found.losses)
        raise error from None
    recipe = ModelCall.of(
        gradient_descent,
        spec,
        data,
        family=family,
        link=link,
        learning_rate=learning_rate,
        batch_size=batch_size,
        epochs=epochs,
        tol=tol,
        seed=seed,
    )
    opinion, aliasing = _second_opinion(frame, problem, descent), None
    if opinion is not None and len(descent.aliased):
        aliasing = replace(opinion, solution=replace(opinion.solution, beta=descent.beta))
    warnings = _troubles(descent, opinion)
    return GradientDescent(recipe, frame, response_spec, observed, warnings, chosen, descent, aliasing)._announced()
