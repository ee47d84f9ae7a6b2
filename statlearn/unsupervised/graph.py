"""Which columns depend on each other directly: the graphical lasso."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, count, listing, one_of, warn
from statlearn.base.threads import serial_blas
from statlearn.formula.model_spec import bind
from statlearn.models.learners.features import Scaling
from statlearn.models.learners.learner import complaints
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block
from statlearn.output.grids import frame_grid
from statlearn.resampling.folds import Plan
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import one_se_index, pool_rows
from statlearn.unsupervised.component_plots import graph_plot
from statlearn.unsupervised.points import Points, Unsupervised, read_points

_LAMBDAS, _SMALLEST_SHARE = 25, 0.001
_RISES_BEFORE_STOPPING = 3
_DEVIANCE = Loss("deviance")


def _precision(correlations: Matrix, strength: float) -> tuple[Matrix | None, bool]:
    """The estimate, or none where the problem is too near singular; and whether it converged."""
    from sklearn.covariance import graphical_lasso

    try:
        with complaints():
            # With its default inner tolerance, the outer loop often never closes the duality gap.
            _, precision, steps = graphical_lasso(
                correlations, strength, enet_tol=1e-8, max_iter=500, return_n_iter=True
            )
    except (FloatingPointError, np.linalg.LinAlgError):
        return None, False
    return precision, steps < 500


def _correlations(standardised: Matrix) -> Matrix:
    correlations = standardised.T @ standardised / (len(standardised) - 1)
    np.fill_diagonal(correlations, 1)  # for a column that is constant in some fold
    return correlations


def _cross_validated(x: Matrix, plan: Plan, lambdas: Vector) -> pd.DataFrame:
    """The held-out rows' Gaussian deviance from the largest penalty down, until it has clearly turned up."""
    folds = []
    for split in plan.splits:
        scaling, test = Scaling.standard(training := x[plan.train(*split)]), plan.test(*split)
        folds.append((split[0], test, _correlations(scaling.apply(training)), scaling.apply(x[test]), scaling.spread))
    rows: list[tuple[float, float]] = []
    for strength in lambdas:
        losses = np.zeros((1, *plan.labels.shape))
        precisions = [_precision(correlations, strength)[0] for _, _, correlations, _, _ in folds]
        if any(precision is None for precision in precisions):
            break
        for (repeat, test, _, held, spread), precision in zip(folds, precisions, strict=True):
            volume = 2 * np.log(spread).sum() - np.linalg.slogdet(np.asarray(precision))[1]
            losses[0, repeat, test] = ((held @ precision) * held).sum(axis=1) + volume
        estimate, error = pool_rows(_DEVIANCE, plan, losses, (plan.labels >= 0).astype(float)).summary()
        rows.append((estimate[0], error[0]))
        if len(rows) - 1 - np.argmin([own[0] for own in rows]) >= _RISES_BEFORE_STOPPING:
            break
    return pd.DataFrame(rows, pd.Index(lambdas[: len(rows)], name="lambda"), ["cv", "se"])


@dataclass(frozen=True, eq=False, repr=False)
class DependencyGraph(Unsupervised):
    """An edge joins two columns that stay correlated when all the others are held fixed."""

    lambda_: float
    _precision: Matrix
    _curve: pd.DataFrame | None
    _choice: str

    @property
    def precision(self) -> pd.DataFrame:
        """The sparse inverse of the correlation matrix."""
        return pd.DataFrame(self._precision, self._points.names, self._points.names, copy=True)

    @property
    def partial_correlations(self) -> pd.DataFrame:
        roots = np.sqrt(self._precision.diagonal())
        partial = 0.0 - self._precision / np.outer(roots, roots)
        np.fill_diagonal(partial, 1)
        return pd.DataFrame(partial, self._points.names, self._points.names)

    @property
    def table(self) -> pd.DataFrame:
        """The edges, strongest first, each with its partial and its plain correlation."""
        partial, names = self.partial_correlations.to_numpy(), np.array(self._points.names)
        pairs = np.nonzero(np.triu(partial, 1))
        plain = _correlations(self._points.scaled)[pairs]
        edges = pd.DataFrame(
            {"from": names[pairs[0]], "to": names[pairs[1]], "partial": partial[pairs], "plain": plain}
        )
        return edges.sort_values("partial", key=np.abs, ascending=False, ignore_index=True)

    @property
    def cv_table(self) -> pd.DataFrame:
        """The held-out deviance, up to a constant, and its standard error at each penalty that was tried."""
        if self._curve is None:
            raise AttributeError("lambda_ was given, so there was no cross-validation.")
        return self._curve.copy(deep=False)

    def plot(self, ax: Any = None) -> Any:
        """The columns on a circle. An edge's width is the size of its partial correlation."""
        return graph_plot(ax, self._points.names, self.partial_correlations.to_numpy())

    def _notes(self) -> list[str]:
        caution = "Partial correlations are shrunk, weak edges may be chance, and an edge is not a cause."
        return [caution, *super()._notes()]

    def _details(self) -> list[Block]:
        edges = self.table
        size = f"{count(len(edges), 'edge')} among {len(self._precision)} columns"
        grid: list[Block] = [frame_grid(edges.round(3), labels=False), ""] if len(edges) else []
        return [f"{size}, at lambda = {self.lambda_:.4g}{self._choice}.", "", *grid]


def _plan(points: Points, scheme: Scheme) -> Plan:
    positions = points.frame.positions
    scheme = scheme.take(positions)
    if gaps := scheme.gaps():
        raise DataError(f"{listing(gaps, quote=False)} is missing in some rows. Fill it in, or leave those rows out.")
    plan = scheme.plan(np.arange(len(positions)), positions)
    if min(len(plan.train(*split)) for split in plan.splits) < 2:
        raise DataError("A fold leaves fewer than two rows to train on. Use other folds, or give lambda_.")
    return plan


@public
@serial_blas()
def dependency_graph(
    formula: str,
    data: Any = None,
    *,
    lambda_: float | str = "lambda.1se",
    folds: Any = 10,
    groups: Any = None,
    seed: int = 1,
    subset: Any = None,
    na_action: str = "omit",
) -> DependencyGraph:
    """The graphical lasso on the columns' correlations. A larger `lambda_` leaves fewer edges.

    "lambda.min" takes the one with the best held-out likelihood, and "lambda.1se" the largest within a standard error
    of that. `folds`, `groups` and `seed` are those of `cv`.

    >>> from statlearn import dataset
    >>> dependency_graph("~ .", dataset("usarrests"), lambda_=0.5).table[["from", "to"]]
          from       to
    0   Murder  Assault
    1  Assault     Rape
    2   Murder     Rape
    """
    spec = bind(formula, data, subset=subset, na_action=na_action)
    points = read_points(spec, "dependency_graph", scale=True)
    if len(points.names) < 2:
        raise DataError(f"A graph needs at least two columns, and the formula has only {points.names[0]}.")
    correlations, curve, choice = _correlations(points.scaled), None, ""
    if isinstance(lambda_, str):
        one_of("lambda_", lambda_, ("lambda.1se", "lambda.min"))
        plan = _plan(points, Scheme.of(spec.table, folds, 1, None, groups, seed))
        largest = max(np.abs(np.triu(correlations, 1)).max(), _SMALLEST_SHARE)  # which leaves no edge
        curve = _cross_validated(points.original, plan, largest * np.geomspace(1, _SMALLEST_SHARE, _LAMBDAS))
        errors = curve["se"].to_numpy() * (lambda_ == "lambda.1se")
        strength = float(curve.index[one_se_index(curve["cv"].to_numpy(), errors, _DEVIANCE)])
        choice = f" ({lambda_}; {plan.description})"
    elif groups is not None or not (isinstance(folds, int) and folds == 10):
        raise ValueError("folds and groups are for choosing lambda_, which is given. Leave out one or the other.")
    else:
        strength = positive("lambda_", lambda_)
    precision, converged = _precision(correlations, strength)
    if precision is None:
        raise DataError(
            f"The columns are too nearly collinear for lambda_={strength:.4g}. Raise it, or leave out a column that "
            "the others determine."
        )
    if not converged:
        warn(f"The graphical lasso did not converge at lambda_={strength:.4g}. Give a larger one.")
    recipe = ModelCall.of(dependency_graph, spec, data, lambda_=lambda_, folds=folds, groups=groups, seed=seed)
    return DependencyGraph(recipe, points, strength, precision, curve, choice)
