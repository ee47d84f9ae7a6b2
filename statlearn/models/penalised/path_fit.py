"""What glmnet returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import count, one_of, warn
from statlearn.base.types import DataLike, PerRow, Unseen
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.response import ResponseSpec
from statlearn.models.fit import Fit, read_only
from statlearn.models.penalised.arguments import NET_PARAMETERS, PredictionType, lambda_values
from statlearn.models.penalised.diagnosis import path_warnings
from statlearn.models.penalised.plots import path_plot
from statlearn.models.penalised.records import PathRecord
from statlearn.models.penalised.selected import NO_P_VALUES, STANDARDISED, selected_terms, term_covariances
from statlearn.models.penalised.setup import Training, needed, with_ones
from statlearn.models.penalised.solver.likelihood import FAMILY_NAMES, glm_family, likelihood_of
from statlearn.models.penalised.solver.problem import Path
from statlearn.output.axes import several
from statlearn.output.document import Block, Grid
from statlearn.output.numbers import format_together
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.families import Family
from statlearn.storage.estimates import loaded_path, saved_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SAME_LAMBDA = 1e-9  # a relative difference

_PARAMETERS = NET_PARAMETERS | parameter_table("""
s : float or array, optional
    The lambdas to use. By default, those of the path.
gamma : float
    After ``relax=True``, the blend of the penalised fit (1) and the unpenalised fit of the same columns (0).
""")


class _Reading(NamedTuple):
    """A path's coefficients at some lambdas."""

    path: Path
    values: Matrix  # lambdas x classes x the path's columns
    labels: list[str] | None  # none for a single lambda that was given as a number


@dataclass(frozen=True, eq=False, repr=False)
class Glmnet(Fit):
    """A penalised path, as `glmnet` gives it. R: an object of class ``glmnet``.

    In its methods, `s` picks lambdas. Between two of the path's own, coefficients are interpolated, as in R.
    """

    _record: PathRecord
    _training: Training | None

    @property
    def lambda_(self) -> Vector:
        """The strengths of the penalty, from the largest down. R: ``fit$lambda``."""
        return read_only(self._record.path.lambdas)

    @property
    def alpha(self) -> float:
        """The mix of the lasso (1) and ridge (0)."""
        return self._record.alpha

    @property
    def df(self) -> Index:
        """The number of columns with a non-zero coefficient, at each lambda. R: ``fit$df``."""
        return self._record.path.selected().sum(axis=1)

    @property
    def dev_ratio(self) -> Vector:
        """The share of the null deviance that is explained, at each lambda. R: ``fit$dev.ratio``."""
        return read_only(self._record.path.dev_ratio)

    @property
    def nulldev(self) -> float:
        """The deviance with only the intercept and the offset. R: ``fit$nulldev``."""
        return self._record.nulldev

    @property
    def table(self) -> pd.DataFrame:
        """A row for each lambda, with `df` and the percentage of deviance explained. R: ``print(fit)``."""
        columns = {"Df": self.df, "%Dev": 100 * self.dev_ratio}
        if (relaxed := self._record.path.relaxed) is not None:
            columns["%Dev R"] = 100 * relaxed.dev_ratio
        return pd.DataFrame(columns | {"Lambda": self.lambda_}, pd.RangeIndex(1, len(self.lambda_) + 1))

    def deviance(self) -> Vector:
        """The deviance on the training rows. R: ``deviance(fit)``.

        Returns
        -------
        array
            One for each lambda.

        Examples
        --------
        >>> from statlearn import dataset, glmnet
        >>> glmnet("mpg ~ weight + year", dataset("auto"), lambda_=[1, 0]).deviance().round()
        array([5168., 4569.])
        """
        return (1 - self.dev_ratio) * self.nulldev

    @public
    @documented(_PARAMETERS)
    def coef(
        self, s: ArrayLike | None = None, *, gamma: float = 1, exact: bool = False
    ) -> pd.Series | pd.DataFrame | dict[str, pd.DataFrame]:
        """The coefficients, on the columns' own scale. R: ``coef(fit, s)``.

        Returns
        -------
        Series, DataFrame or dict
            A Series for one lambda, and else a column for each. A multinomial fit gives a column for each class or,
            for several lambdas, a dict of tables by class.

        Examples
        --------
        >>> from statlearn import dataset, glmnet
        >>> glmnet("mpg ~ weight + year", dataset("auto")).coef(s=1).round(4).tolist()
        [-1.2529, -0.0057, 0.5497]
        """
        path, values, labels = self._at(s, gamma, exact)
        names, classes = self.blueprint.names, self.response_spec.classes
        full = np.zeros((*values.shape[:2], sum(self.blueprint.widths) + 1))
        full[..., path.columns] = values
        full = full[..., -len(names) :].transpose(1, 2, 0)
        if len(full) == 1:
            return pd.Series(full[0, :, 0], names) if labels is None else pd.DataFrame(full[0], names, labels)
        if labels is None:
            return pd.DataFrame(full[..., 0].T, names, list(classes))
        return {name: pd.DataFrame(table, names, labels) for name, table in zip(classes, full, strict=True)}

    @public
    @documented(_PARAMETERS)
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        s: ArrayLike | None = None,
        *,
        type: PredictionType = "link",
        gamma: float = 1,
        exact: bool = False,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """Predictions at some lambdas. R: ``predict(fit, newx, s)``.

        Returns
        -------
        Series or DataFrame
            A row for each of `newdata`, and a column for each lambda and class if there are several.

        Examples
        --------
        >>> from statlearn import dataset, glmnet
        >>> fit = glmnet("mpg ~ weight + year", dataset("auto"))
        >>> fit.predict({"weight": [3000], "year": [80]}, s=1).round(1).tolist()
        [25.5]
        """
        if type in ("coefficients", "nonzero"):
            raise ValueError(f"type={type!r} is no prediction. Use coef(s=...) for the coefficients.")
        is_numeric = self.response_spec.kind == "numeric"
        one_of("type", type, ("link", "response") if is_numeric else ("link", "response", "class"))
        path, values, labels = self._at(s, gamma, exact)
        new, labelled = self._new_rows(newdata, unseen, offset)
        eta = path.predictor(with_ones(new.design), new.offset, values)
        has_classes = eta.shape[1] > 1
        if type == "class":
            cut = np.log(self._threshold / (1 - self._threshold))
            numbers = (eta.argmax(axis=1) if has_classes else eta[:, 0] > cut).astype(float)
            return self._as_classes(labelled(numbers[0]) if labels is None else labelled(numbers.T, labels))
        results = likelihood_of(self._record.family).means(eta) if type == "response" else eta
        flat = results.reshape(eta.shape[0] * eta.shape[1], -1).T
        if not has_classes:
            return labelled(flat[:, 0]) if labels is None else labelled(flat, labels)
        classes = list(self.response_spec.classes)
        return labelled(flat, classes if labels is None else pd.MultiIndex.from_product([labels, classes]))

    @public
    @documented(_PARAMETERS)
    def summary(self, s: float | None = None, *, gamma: float = 1) -> TableResult:
        """The terms that are selected at one lambda, largest first. R has no counterpart.

        Parameters
        ----------
        s : float, optional
            The lambda. It may be left out if the fit has only one.

        Returns
        -------
        TableResult
            For each term: its number of non-zero columns, its estimate if it has just one, and its standardised size.

        Examples
        --------
        >>> from statlearn import dataset, glmnet
        >>> list(glmnet("mpg ~ weight + year + acceleration", dataset("auto")).summary(s=1).table.index)
        ['weight', 'year']
        """
        s = self._only_lambda(s)
        path, values, _ = self._at(s, gamma)
        table = selected_terms(self.blueprint, path, values[0], self._term_covariances)
        selected = f"At lambda = {s:.4g}, {len(table):,} of {count(len(self.blueprint.widths), 'term')} selected:"
        notes = [STANDARDISED, NO_P_VALUES] if len(table) else [NO_P_VALUES]
        return TableResult(["Call:", self._recipe.call(), "", selected], table, (*notes, *self._notes()))

    @public
    @documented(_PARAMETERS)
    def plot(self, ax: "Axes | None" = None, *, standardised: bool = True, gamma: float = 1) -> "Axes | list[Axes]":
        """Each coefficient against lambda. R: ``plot(fit, xvar = "lambda")``.

        Parameters
        ----------
        standardised : bool
            Whether to show each coefficient per standard deviation of its column, so that they compare.

        Returns
        -------
        Axes or list of Axes
            A multinomial fit draws on one for each class.

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from statlearn import dataset, glmnet
        >>> glmnet("mpg ~ weight + year", dataset("auto")).plot(Figure().subplots()).get_ylabel()
        'standardised coefficient'
        """
        path, values, _ = self._at(None, gamma)
        if np.count_nonzero(path.lambdas) < 2:
            raise ValueError("A path plot needs at least two lambdas above zero. For one, summary() lists the terms.")
        names = [self.blueprint.names[j - (not self.blueprint.terms.intercept)] for j in path.columns[1:]]
        curves = (values * path.spreads if standardised else values)[..., 1:]
        label = "standardised coefficient" if standardised else "coefficient"
        titles = self.response_spec.classes if curves.shape[1] > 1 else [""]
        axes = []
        for own, title, of_class in zip(several(ax, len(titles)), titles, curves.swapaxes(0, 1), strict=True):
            used = np.flatnonzero(of_class.any(axis=0))
            axes.append(path_plot(own, path.lambdas, of_class[:, used], [names[j] for j in used], label, title))
        return axes[0] if len(axes) == 1 else axes

    def _at(self, s: ArrayLike | None, gamma: float, exact: bool = False) -> _Reading:
        path = self._record.path
        if isinstance(gamma, str) or not 0 <= gamma <= 1 or (gamma != 1 and path.relaxed is None):
            raise ValueError(
                f"gamma={gamma!r} must lie from 0 (relaxed) to 1 (penalised), and below 1 needs relax=True."
            )
        lambdas = path.lambdas if s is None else lambda_values("s", s)
        if exact and s is not None:
            path = self._solved_at(lambdas, relax=gamma != 1)
        else:
            _warn_if_off_path(path, lambdas)
        is_single = self._record.has_one_lambda if s is None else np.ndim(s) == 0
        return _Reading(path, path.at(lambdas, gamma), None if is_single else [f"s{j}" for j in range(len(lambdas))])

    def _solved_at(self, lambdas: Vector, relax: bool) -> Path:
        training = needed(self._training)
        settings = replace(training.settings, lambdas=np.unique(lambdas)[::-1], relax=relax)
        path = Training(training.problem, settings).solve()
        for message in path_warnings(training.problem, settings, path, self.blueprint):
            warn(message)
        return path

    def _only_lambda(self, s: ArrayLike | None = None) -> float:
        lambdas = self.lambda_ if s is None else lambda_values("s", s)
        if len(lambdas) > 1:
            raise ValueError(
                "This needs one lambda, and the fit is a whole path. Let cv_glmnet choose it, or fit with one lambda_."
            )
        return float(lambdas[0])

    @cached_property
    def _term_covariances(self) -> dict[int, Matrix]:
        if self._record.term_covariances is not None:
            return self._record.term_covariances
        return term_covariances(self.blueprint, self._record.path, needed(self._training).problem)

    @property
    def _threshold(self) -> float:
        return self._record.cost_threshold or super()._threshold

    @property
    def _family(self) -> Family | None:
        return glm_family(self._record.family)

    def _means(self, new: NewRows, s: ArrayLike | None = None, gamma: float = 1) -> Matrix:
        path, values, _ = self._at(self._only_lambda(s), gamma)
        means = likelihood_of(self._record.family).means(path.predictor(with_ones(new.design), new.offset, values))[0]
        return means.T if len(means) > 1 else means[0]

    def _complexity(self) -> tuple[str, float]:
        return "lambda", -float(self.lambda_[-1])

    def _blocks(self) -> list[Block]:
        table = self.table
        percentages = [[f"{value:.2f}" for value in table[name]] for name in table.columns[1:-1]]
        lambdas = format_together([float(f"{value:.4g}") for value in self.lambda_], 4)
        grid = Grid(list(table.columns), [list(map(str, self.df)), *percentages, lambdas], list(map(str, table.index)))
        return [*super()._blocks(), "", grid]

    def _saved(self) -> dict[str, Any]:
        record = self._record
        return {
            "family": record.family,
            "alpha": record.alpha,
            "path": saved_path(record.path),
            "nulldev": record.nulldev,
            "one_lambda": record.has_one_lambda,
            "threshold": record.cost_threshold,
            "covariances": list(self._term_covariances.items()),
        }

    @classmethod
    def _loaded(cls, saved: dict[str, Any], *common: Any) -> Self:
        fields: Any = (*common, loaded_record(saved, common[1].blueprint, common[2]), None)
        return cls(*fields)


def loaded_record(saved: dict[str, Any], blueprint: Blueprint, response_spec: ResponseSpec) -> PathRecord:
    one_of("family", saved["family"], FAMILY_NAMES)
    classes = len(response_spec.classes) if saved["family"] == "multinomial" else 1
    return PathRecord(
        family=saved["family"],
        alpha=saved["alpha"],
        path=loaded_path(saved["path"], classes, sum(blueprint.widths) + 1),
        nulldev=saved["nulldev"],
        has_one_lambda=saved["one_lambda"],
        cost_threshold=saved["threshold"],
        term_covariances=dict(saved["covariances"]),
    )


def _warn_if_off_path(path: Path, lambdas: Vector) -> None:
    first, last = path.lambdas[0], path.lambdas[-1]
    is_off = lambdas < last * (1 - _SAME_LAMBDA)
    if path.values[0, :, 1:].any():  # otherwise every larger lambda has the first one's solution
        is_off |= lambdas > first * (1 + _SAME_LAMBDA)
    if is_off.any():
        warn(
            f"s={lambdas[is_off][0]:g} is off the path, which runs from {first:.4g} to {last:.4g}, so this is the "
            "answer for the nearer end. To solve at s itself, fit with it as lambda_, or give coef or predict "
            "exact=True."
        )
