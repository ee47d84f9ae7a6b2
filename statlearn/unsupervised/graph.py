"""Which columns depend on each other directly: the graphical lasso."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.docstrings import documented
from statlearn.base.errors import DataError, count, listing, one_of, warn
from statlearn.base.library_warnings import captured_warnings
from statlearn.base.threads import serial_blas
from statlearn.base.types import DataLike, Grouping, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.models.learners.features import Scaling
from statlearn.output.document import Block
from statlearn.output.grids import frame_grid
from statlearn.resampling.folds import Forward, Holdout, Plan
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import one_se_index, pool_rows
from statlearn.unsupervised.component_plots import graph_plot
from statlearn.unsupervised.points import POINT_PARAMETERS, Points, Unsupervised, printed_call, read_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LAMBDAS = 25
_SMALLEST_SHARE = 0.001  # of the largest penalty
_MOST_STEPS = 500
_INNER_TOLERANCE = 1e-8  # with scikit-learn's default, the outer loop often never closes the duality gap
_RISES_BEFORE_STOPPING = 3
_DEVIANCE = Loss("deviance")


def _precision(correlations: Matrix, strength: float) -> tuple[Matrix | None, bool]:
    """The estimate, or none where the problem is too near singular; and whether it converged."""
    from sklearn.covariance import graphical_lasso

    try:
        with captured_warnings():
            _, precision, steps = graphical_lasso(
                correlations, strength, enet_tol=_INNER_TOLERANCE, max_iter=_MOST_STEPS, return_n_iter=True
            )
    except (FloatingPointError, np.linalg.LinAlgError):
        return None, False
    return precision, steps < _MOST_STEPS


def _correlations(standardised: Matrix) -> Matrix:
    correlations = standardised.T @ standardised / (len(standardised) - 1)
    np.fill_diagonal(correlations, 1)  # for a column that is constant in some fold
    return correlations


@dataclass(frozen=True, eq=False)
class _Fold:
    """The training rows' correlations, and the held-out rows on the training rows' scale."""

    repeat: int
    test: Index
    correlations: Matrix
    held_out: Matrix
    log_scale: float

    @staticmethod
    def of(x: Matrix, plan: Plan, split: tuple[int, int]) -> "_Fold":
        training = x[plan.train(*split)]
        test = plan.test(*split)
        scaling = Scaling.standard(training)
        correlations = _correlations(scaling.apply(training))
        return _Fold(split[0], test, correlations, scaling.apply(x[test]), np.log(scaling.spread).sum())

    def deviances(self, precision: Matrix) -> Vector:
        log_volume = 2 * self.log_scale - np.linalg.slogdet(precision)[1]
        return ((self.held_out @ precision) * self.held_out).sum(axis=1) + log_volume


def _cross_validated(x: Matrix, plan: Plan, lambdas: Vector) -> pd.DataFrame:
    """The held-out rows' Gaussian deviance from the largest penalty down, until it has clearly turned up."""
    folds = [_Fold.of(x, plan, split) for split in plan.splits]
    rows: list[tuple[float, float]] = []
    for strength in lambdas:
        losses = np.zeros((1, *plan.labels.shape))
        precisions = [found for fold in folds if (found := _precision(fold.correlations, strength)[0]) is not None]
        if len(precisions) < len(folds):
            break
        for fold, precision in zip(folds, precisions, strict=True):
            losses[0, fold.repeat, fold.test] = fold.deviances(precision)
        estimate, error = pool_rows(_DEVIANCE, plan, losses, (plan.labels >= 0).astype(float)).summary()
        rows.append((estimate[0], error[0]))
        if len(rows) - 1 - np.argmin([own[0] for own in rows]) >= _RISES_BEFORE_STOPPING:
            break
    return pd.DataFrame(rows, pd.Index(lambdas[: len(rows)], name="lambda"), ["cv", "se"])


@dataclass(frozen=True, eq=False, repr=False)
class DependencyGraph(Unsupervised):
    """The result of `dependency_graph`. An edge joins two columns that stay correlated when all others are held fixed.

    Attributes
    ----------
    lambda_ : float
        The penalty that was used.
    table, partial_correlations, precision, cv_table
        The edges, the same as two matrices, and how the penalty was chosen.
    """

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
        """The correlation of each two columns with all the others held fixed; 0 where there is no edge."""
        roots = np.sqrt(self._precision.diagonal())
        partial = 0.0 - self._precision / np.outer(roots, roots)
        np.fill_diagonal(partial, 1)
        return pd.DataFrame(partial, self._points.names, self._points.names)

    @property
    def table(self) -> pd.DataFrame:
        """The edges, strongest first, each with its partial and its plain correlation."""
        partial = self.partial_correlations.to_numpy()
        names = np.array(self._points.names)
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
        return self._curve.copy()

    def tidy(self) -> pd.DataFrame:
        """A row for each edge, strongest first.

        R: ``igraph::as_data_frame``.

        Returns
        -------
        DataFrame
            `from` and `to`, and their `partial` and `plain` correlations.

        Examples
        --------
        >>> import statlearn as sl
        >>> graph = sl.dependency_graph("~ .", sl.dataset("usarrests"), lambda_=0.5)
        >>> graph.tidy().columns.tolist()
        ['from', 'to', 'partial', 'plain']
        """
        return self.table

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The columns on a circle. An edge's width is the size of its partial correlation.

        R: ``qgraph::qgraph``.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> from matplotlib.figure import Figure
        >>> graph = sl.dependency_graph("~ .", sl.dataset("usarrests"), lambda_=0.5)
        >>> ax = graph.plot(Figure().subplots())
        """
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
@documented(POINT_PARAMETERS)
@serial_blas()
def dependency_graph(
    formula: str,
    data: DataLike | None = None,
    *,
    lambda_: float | Literal["lambda.1se", "lambda.min"] = "lambda.1se",
    folds: int | PerRow | Holdout | Forward = 10,
    groups: Grouping | None = None,
    seed: int = 1,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> DependencyGraph:
    """Which columns depend on each other directly, by the graphical lasso on their correlations.

    R: ``glasso::glasso(cor(x), rho, penalize.diagonal = FALSE)``.

    Parameters
    ----------
    lambda_ : float, "lambda.1se" or "lambda.min"
        The penalty; a larger one leaves fewer edges. "lambda.min" is the one with the best held-out likelihood, and
        "lambda.1se" the largest within a standard error of that.

    Returns
    -------
    DependencyGraph

    Examples
    --------
    >>> import statlearn as sl
    >>> graph = sl.dependency_graph("~ .", sl.dataset("usarrests"), lambda_=0.5)
    >>> graph.table[["from", "to"]]
          from       to
    0   Murder  Assault
    1  Assault     Rape
    2   Murder     Rape
    """
    spec = bind(formula, data, subset=subset, na_action=na_action)
    points = read_points(spec, "dependency_graph", scale=True)
    if len(points.names) < 2:
        raise DataError(f"A graph needs at least two columns, and the formula has only {points.names[0]}.")
    correlations = _correlations(points.scaled)
    curve = None
    choice = ""
    if isinstance(lambda_, str):
        one_of("lambda_", lambda_, ("lambda.1se", "lambda.min"))
        plan = _plan(points, Scheme.of(spec.table, folds, 1, None, groups, seed))
        largest = max(np.abs(np.triu(correlations, 1)).max(), _SMALLEST_SHARE)  # which leaves no edge
        curve = _cross_validated(points.original, plan, largest * np.geomspace(1, _SMALLEST_SHARE, _LAMBDAS))
        errors = curve["se"].to_numpy() if lambda_ == "lambda.1se" else np.zeros(len(curve))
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
    call = printed_call(dependency_graph, spec, data, lambda_=lambda_, folds=folds, groups=groups, seed=seed)
    return DependencyGraph(call, points, strength, precision, curve, choice)
