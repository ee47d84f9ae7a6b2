"""Generalised linear models by gradient descent."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public, random_state, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError, count
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.estimates import NullSpace
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.prediction import PredictionType, RowsToPredict, prediction_type
from statlearn.inference.prediction_errors import blank_inestimable
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.learners.descent_steps import ALIASED, Descent, Schedule, descend
from statlearn.models.learners.divergence import by_epoch
from statlearn.models.learners.plots import loss_plot
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.diagnosis import diagnose
from statlearn.models.regression.fitted_rows import FittedRows
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_fit import problem_of
from statlearn.models.training_data import training_rows
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.output.document import Block, Heading, NamedValues, Note
from statlearn.output.numbers import format_general, format_together
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.families import Family, FamilyName, find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import refit
from statlearn.solvers.links import LinkName

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LAST_EPOCHS = 10  # in which a rise of the loss is looked for
_LOSS_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class GradientDescent(ClassifierVerbs):
    """A generalised linear model fitted by `gradient_descent`, with the loss along the way."""

    _family: Family
    _descent: Descent
    _null_space: NullSpace | None  # where some rows' predictions may not be estimable

    def _without_rows(self) -> NoReturn:
        raise TypeError("save has no format for a fit by gradient_descent. Fit this one with glm, or pickle it.")

    def family(self) -> Family:
        """The error distribution and the link. R: ``family``.

        Returns
        -------
        Family

        Examples
        --------
        >>> from statlearn import dataset
        >>> gradient_descent("mpg ~ year", dataset("auto")).family().name
        'gaussian'
        """
        return self._family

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
        eta = LinearPredictor().eta(self._descent.beta, new)[:, 0]
        return blank_inestimable(self, self._null_space, new, eta)

    def means(self, new: NewRows) -> Matrix:
        """The mean of each row of the design in `new` or, for classes, a row of probabilities. Users call `predict`."""
        return self._family.link.inverse(self._predictor(new))

    @public
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        *,
        type: PredictionType | None = None,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """The linear predictor, the mean, or for two classes the likelier one or the probability of each.

        R: ``predict`` of a ``glm``.

        Parameters
        ----------
        type : {"link", "response", "class", "probs"}
            By default "link". The last two are for a binomial family.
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
        kind = prediction_type(self.response_spec, type or "link", "link")
        rows = RowsToPredict.of(self, newdata, unseen, offset)
        if kind == "link":
            return rows.labelled(self._predictor(rows.new))
        return rows.from_means(self.means(rows.new), kind, self.threshold)

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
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
        return TableResult(["Call:", *self.call.text().splitlines()], table, notes)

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

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """Draw on a `figure` what a report shows of this fit."""
        self.plot(figure.add_subplot())
        return True

    def _blocks(self) -> list[Block]:
        values = NamedValues(self.blueprint.names, format_together(self.coef(), 4), gap=2)
        return [*super()._blocks(), "", Heading("Coefficients:"), values, "", Note(self._progress())]


def _exact_fit_if_in_doubt(problem: Problem, descent: Descent) -> Regression | None:
    """Descent cannot tell separation from slowness, and the scoring loop can, so it is asked if anything is amiss."""
    if descent.converged and not descent.is_flat and not len(descent.aliased):
        return None
    return Regression.of(FittedRows(problem, refit(problem, tol=ALIASED)), "maximum likelihood", ALIASED)


def _descent_warnings(descent: Descent, exact: Regression | None, rows: TrainingRows) -> tuple[str, ...]:
    notes = [] if exact is None else list(diagnose(exact, rows))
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
    family: FamilyName | Family = "gaussian",
    link: LinkName | None = None,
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
    rows = training_rows(frame, chosen)
    problem = problem_of(rows, chosen)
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
    exact = _exact_fit_if_in_doubt(problem, descent)
    null_space = None if exact is None else exact.estimates(frame.blueprint.names).null_space
    warnings = _descent_warnings(descent, exact, rows)
    return announced(GradientDescent(call, rows, chosen, descent, null_space, warnings=warnings))
