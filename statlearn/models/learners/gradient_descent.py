"""Generalised linear models by gradient descent."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public, random_state, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError, count, one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import family_response
from statlearn.inference.diagnosis import diagnose
from statlearn.inference.prediction import linear_predictor
from statlearn.inference.regression import Regression
from statlearn.models.fit import Fit
from statlearn.models.learners.descent_steps import ALIASED, Descent, Schedule, descend
from statlearn.models.learners.divergence import by_epoch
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

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LAST_EPOCHS = 10  # in which a rise of the loss is looked for
_LOSS_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class GradientDescent(Fit):
    """A generalised linear model fitted by `gradient_descent`, with the loss along the way.

    Attributes
    ----------
    family : Family
        The response's distribution and link.
    """

    family: Family
    _descent: Descent
    _aliasing: Regression | None  # the same coefficients, where some rows' predictions may not be estimable

    @property
    def _family(self) -> Family:
        return self.family

    @property
    def converged(self) -> bool:
        """Whether the gradient fell below the tolerance before the epochs ran out."""
        return self._descent.converged

    @property
    def loss_curve(self) -> pd.Series:
        """The mean deviance at the start and after each epoch."""
        return by_epoch(self._descent.losses)

    def coef(self) -> pd.Series:
        """The coefficients, on the columns' own scale.

        R: ``coef``.

        Returns
        -------
        Series
            By R's column names; NaN where a column is aliased.

        Examples
        --------
        >>> from statlearn import dataset
        >>> gradient_descent("mpg ~ year", dataset("auto")).coef().round(2).to_dict()
        {'(Intercept)': -70.01, 'year': 1.23}
        """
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
    def predict(
        self,
        newdata: DataLike | None = None,
        *,
        type: Literal["link", "response", "class", "probs"] = "link",
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """The linear predictor, the mean, or for two classes the likelier one or the probability of each.

        R: ``predict`` of a ``glm``.

        Parameters
        ----------
        type : {"link", "response", "class", "probs"}
            The last two are for a binomial family.
        offset : str or array, optional
            For the new rows, if the model was fitted with `offset=`.

        Returns
        -------
        Series or DataFrame
            On the index of the rows, with NaN where a predictor is missing.

        Examples
        --------
        >>> from statlearn import dataset
        >>> gradient_descent("mpg ~ year", dataset("auto")).predict({"year": [80]}).round(1).tolist()
        [28.4]
        """
        one_of(
            "type", type, ("link", "response", "class", "probs") if self.family.is_binomial else ("link", "response")
        )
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
        """The coefficients, and how the descent went.

        R: ``summary`` of a ``glm``, without the standard errors.

        Returns
        -------
        TableResult
            Its `table` has the estimate of each term.

        Examples
        --------
        >>> from statlearn import dataset
        >>> gradient_descent("mpg ~ year", dataset("auto")).summary().table.shape
        (2, 1)
        """
        notes = (self._progress(), "glm fits the same model with standard errors and tests.", *self._notes())
        table = self.coef().rename_axis("term").to_frame("Estimate")
        return TableResult(["Call:", *self._recipe.call().splitlines()], table, notes)

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean deviance against the epoch. R has no counterpart.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from statlearn import dataset
        >>> ax = gradient_descent("mpg ~ year", dataset("auto"), learning_rate=0.1).plot(Figure().add_subplot())
        """
        return loss_plot(ax, np.arange(len(self._descent.losses)), self._descent.losses, "mean deviance")

    def _diagnostic_plots(self, figure: "Figure") -> bool:
        self.plot(figure.add_subplot())
        return True

    def _blocks(self) -> list[Block]:
        values = NamedValues(self.blueprint.names, format_together(self.coef(), 4), gap=2)
        return [*super()._blocks(), "", Heading("Coefficients:"), values, "", Note(self._progress())]


def _exact_fit_if_in_doubt(frame: ModelFrame, problem: Problem, descent: Descent) -> Regression | None:
    """Descent cannot tell separation from slowness, and the scoring loop can, so it is asked if anything is amiss."""
    if descent.converged and not descent.is_flat and not len(descent.aliased):
        return None
    return Regression(frame, problem, refit(problem, tol=ALIASED), ALIASED)


def _descent_warnings(descent: Descent, exact: Regression | None) -> tuple[str, ...]:
    notes = [] if exact is None else diagnose(exact)
    if not descent.converged:
        losses = descent.losses
        advice = (
            "The loss goes up and down, so lower learning_rate."
            if (np.diff(losses[-_LAST_EPOCHS:]) > _LOSS_ROUNDING * losses[-1]).any()
            else "Raise epochs, learning_rate or batch_size."
        )
        notes.append(f"Gradient descent had not converged after {count(len(losses) - 1, 'epoch')}. {advice}")
    return tuple(notes)


@public
@serial_blas()
def gradient_descent(
    formula: str,
    data: DataLike | None = None,
    family: str = "gaussian",
    link: str | None = None,
    *,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    epochs: int = 5000,
    tol: float | None = None,
    seed: int = 1,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> GradientDescent:
    """Fit `glm`'s model by steps down the gradient of the deviance, on columns that are made orthonormal first.

    R: ``glm`` reaches the same coefficients by Fisher scoring.

    Parameters
    ----------
    family : str
        As for `glm`: "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial" or "quasipoisson".
    link : str, optional
        As for `glm`. By default, the family's canonical link.
    learning_rate : float, optional
        The size of the steps, which by default adapts. On least squares 1 is ideal, and above 2 diverges.
    batch_size : int, optional
        The number of rows that make each step. By default all do.
    epochs : int
        The most passes over the rows.
    tol : float, optional
        The descent stops when the gradient is under this times the root of the loss. By default 1e-7, or with batches
        about a twentieth of a standard error.
    seed : int
        Shuffles the rows into batches.

    Returns
    -------
    GradientDescent

    Raises
    ------
    DivergenceError
        If `learning_rate` is too large. The error has its own `loss_curve` and `plot()`.

    Examples
    --------
    >>> from statlearn import dataset
    >>> gradient_descent("I(mpg > 25) ~ weight", dataset("auto"), family="binomial").coef().round(4)
    (Intercept)    9.7041
    weight        -0.0037
    dtype: float64
    """
    schedule = Schedule(
        learning_rate=None if learning_rate is None else positive("learning_rate", learning_rate),
        batch_size=None if batch_size is None else whole("batch_size", batch_size),
        epochs=whole("epochs", epochs),
        tol=None if tol is None else positive("tol", tol),
        seed=random_state(seed),
    )
    chosen = find_family(family, link)
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    frame = learn(spec)
    if not frame.design.p:
        raise FormulaError("The formula has no terms and no intercept, which leaves nothing to descend on.")
    response_spec, observed = family_response(frame, chosen)
    problem = Problem(frame.design, observed.y, chosen, observed.weights, frame.offset)
    descent = descend(problem, schedule)
    call = ModelCall.of(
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
    exact = _exact_fit_if_in_doubt(frame, problem, descent)
    aliasing = None
    if exact is not None and len(descent.aliased):
        aliasing = replace(exact, solution=replace(exact.solution, beta=descent.beta))
    warnings = _descent_warnings(descent, exact)
    return GradientDescent(call, frame, response_spec, observed, warnings, chosen, descent, aliasing)._announced()
