"""Ridge, lasso and elastic-net paths."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, count, listing, one_of, warn
from statlearn.formula.blueprint import NewRows
from statlearn.models.fit import Fit, read_only
from statlearn.models.model_call import ModelCall
from statlearn.models.penalised.plots import path_plot
from statlearn.models.penalised.selected import selected_terms, term_covariances
from statlearn.models.penalised.setup import (
    NET_OPTIONS,
    check_alpha,
    lambda_values,
    net_problem,
    net_settings,
    solve_path,
    with_ones,
)
from statlearn.models.penalised.solver.problem import LIKELIHOODS, NetProblem, NetSettings, Path
from statlearn.output.axes import several
from statlearn.output.document import Block, Grid
from statlearn.output.numbers import format_together
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.partitioned.partitioned_frame import training_frame
from statlearn.solvers.families import Family, find_family
from statlearn.storage.estimates import absent, loaded_path, remembering, saved_path

NO_P_VALUES = "Penalised estimates are shrunk and were selected on these rows, so they have no ordinary p-values."


def path_warnings(path: Path, family: str) -> tuple[str, ...]:
    if not path.lambdas[0] and len(path.lambdas) > 1 and not path.missed[0]:
        raise DataError(
            "No penalised column varies with the response, so there is no path. "
            "Check that the predictors are not constant."
        )
    causes = {"gaussian": "", "poisson": "a column may pick out rows with no counts, or "}
    cause = causes.get(family, "the classes may be separated, or ") + "some columns may be nearly collinear"
    notes = []
    for found, what in ((path, "solution"), (path.relaxed, "relaxed solution")):
        if found is not None and found.missed.any():
            lambdas = listing(format_together(found.lambdas[found.missed], 3), 3, quote=False)
            notes.append(
                f"The {what} misses the optimality conditions at {count(int(found.missed.sum()), 'lambda')} "
                f"({lambdas}). There, {cause}. Use a larger lambda, and a penalty_factor above zero for every column."
            )
    return tuple(notes)


@dataclass(frozen=True, eq=False, repr=False)
class Glmnet(Fit):
    """A fitted path. `s` picks lambdas on it: between two of its own, coefficients are interpolated, as in R."""

    _problem: NetProblem
    _settings: NetSettings
    _path: Path
    _cost_threshold: float | None = None

    @property
    def _threshold(self) -> float:
        return self._cost_threshold or super()._threshold

    @property
    def lambda_(self) -> Vector:
        return read_only(self._path.lambdas)

    @property
    def alpha(self) -> float:
        return self._settings.alpha

    @property
    def df(self) -> np.ndarray:
        """The number of columns with a non-zero coefficient, at each lambda."""
        return (self._path.values[..., 1:] != 0).any(axis=1).sum(axis=1)

    @property
    def dev_ratio(self) -> Vector:
        return read_only(self._path.dev_ratio)

    @cached_property
    def _covariances(self) -> dict[int, Matrix]:
        return term_covariances(self.blueprint, self._path, self._problem)

    @cached_property
    def _has_one_lambda(self) -> bool:
        return np.ndim(self._recipe.arguments.get("lambda_", [])) == 0

    def _saved(self) -> dict[str, Any]:
        return {
            "family": self._problem.family,
            "alpha": self.alpha,
            "path": saved_path(self._path),
            "nulldev": self.nulldev,
            "one_lambda": self._has_one_lambda,
            "threshold": self._cost_threshold,
            "covariances": list(self._covariances.items()),
        }

    @classmethod
    def _loaded(cls, saved: dict[str, Any], *common: Any) -> Self:
        blueprint, classes = common[1].blueprint, len(common[2].classes) if saved["family"] == "multinomial" else 1
        problem = absent(family=LIKELIHOODS[saved["family"]].name, intercept=blueprint.terms.intercept)
        path = loaded_path(saved["path"], classes, sum(blueprint.widths) + 1)
        fields: Any = (*common, problem, absent(alpha=saved["alpha"]), path, saved["threshold"])
        return remembering(
            cls(*fields),
            nulldev=saved["nulldev"],
            _has_one_lambda=saved["one_lambda"],
            _covariances=dict(saved["covariances"]),
        )

    @cached_property
    def nulldev(self) -> float:
        return float(self._path.null_deviance * self._observed.total_weight)

    @property
    def table(self) -> pd.DataFrame:
        relaxed = {} if self._path.relaxed is None else {"%Dev R": 100 * self._path.relaxed.dev_ratio}
        columns = {"Df": self.df, "%Dev": 100 * self.dev_ratio, **relaxed, "Lambda": self.lambda_}
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.lambda_) + 1))

    def deviance(self) -> Vector:
        return (1 - self.dev_ratio) * self.nulldev

    @property
    def _family(self) -> Family | None:
        return None if self.response_spec.kind == "classes" else find_family(self._problem.family)

    def _at(self, s: Any, gamma: float, exact: bool) -> tuple[Path, Matrix, list[str] | None]:
        """A path, its values at `s`, and their labels; none for a single lambda given as a number."""
        if isinstance(gamma, str) or not 0 <= gamma <= 1 or (gamma != 1 and self._path.relaxed is None):
            raise ValueError(
                f"gamma={gamma!r} must lie from 0 (relaxed) to 1 (penalised), and below 1 needs relax=True."
            )
        path = self._path
        lambdas = path.lambdas if s is None else lambda_values("s", s)
        beyond = (lambdas < path.lambdas[-1] * (1 - 1e-9)) | (
            (lambdas > path.lambdas[0] * (1 + 1e-9)) & bool(self.df[0])
        )
        if exact and s is not None:
            path = solve_path(self._problem, self._settings.at(lambdas))
            for message in path_warnings(path, self._problem.family):
                warn(message)
        elif beyond.any():
            warn(
                f"s={lambdas[beyond][0]:g} is off the path, which runs from {path.lambdas[0]:.4g} to "
                f"{path.lambdas[-1]:.4g}, "
                "so this is the answer for the nearer end. exact=True solves at s itself."
            )
        is_single = self._has_one_lambda if s is None else np.ndim(s) == 0
        return path, path.at(lambdas, gamma), None if is_single else [f"s{j}" for j in range(len(lambdas))]

    def coef(self, s: Any = None, *, gamma: float = 1, exact: bool = False) -> Any:
        """On the columns' own scale: a Series for one lambda, and else a column for each.

        A multinomial fit gives a column for each class, or for several lambdas a dict of tables by class.
        """
        path, values, labels = self._at(s, gamma, exact)
        names, classes = self.blueprint.names, self.response_spec.classes
        full = np.zeros((*values.shape[:2], len(names) + (not self._problem.intercept)))
        full[..., path.columns] = values
        full = full[..., -len(names) :].transpose(1, 2, 0)
        if len(full) == 1:
            return pd.Series(full[0, :, 0], names) if labels is None else pd.DataFrame(full[0], names, labels)
        if labels is None:
            return pd.DataFrame(full[..., 0].T, names, list(classes))
        return {name: pd.DataFrame(table, names, labels) for name, table in zip(classes, full, strict=True)}

    @public
    @by_partition
    def predict(
        self,
        newdata: Any = None,
        s: Any = None,
        *,
        type: str = "link",
        gamma: float = 1,
        exact: bool = False,
        offset: Any = None,
        unseen: str = "error",
    ) -> Any:
        """Of `type` link, response or class: a row for each of `newdata`, and a column for each lambda or class."""
        if type in ("coefficients", "nonzero"):
            raise ValueError(f"type={type!r} is no prediction. Use coef(s=...) for the coefficients.")
        one_of("type", type, ("link", "response", "class")[: 2 if self.response_spec.kind == "numeric" else 3])
        path, values, labels = self._at(s, gamma, exact)
        new, labelled = self._new_rows(newdata, unseen, offset)
        eta = path.predictor(with_ones(new.design), new.offset, values)
        if type == "class":
            cut = np.log(self._threshold / (1 - self._threshold))
            numbers = (eta.argmax(axis=1) if eta.shape[1] > 1 else eta[:, 0] > cut).astype(float)
            return self._as_classes(labelled(numbers[0]) if labels is None else labelled(numbers.T, labels))
        results = LIKELIHOODS[self._problem.family].means(eta) if type == "response" else eta
        flat, classes = results.reshape(eta.shape[0] * eta.shape[1], -1).T, list(self.response_spec.classes)
        if eta.shape[1] == 1:
            return labelled(flat[:, 0]) if labels is None else labelled(flat, labels)
        return labelled(flat, classes if labels is None else pd.MultiIndex.from_product([labels, classes]))

    def _only_lambda(self, s: Any = None) -> float:
        if np.size(self.lambda_ if s is None else s) > 1:
            raise ValueError(
                "This needs one lambda, and the fit is a whole path. Let cv_glmnet choose it, or fit with one lambda_."
            )
        return float(self.lambda_[0] if s is None else lambda_values("s", s)[0])

    def _means(self, new: NewRows, s: Any = None, gamma: float = 1) -> Matrix:
        path, values, _ = self._at(self._only_lambda(s), gamma, False)
        means = LIKELIHOODS[self._problem.family].means(path.predictor(with_ones(new.design), new.offset, values))[0]
        return means.T if len(means) > 1 else means[0]

    def _complexity(self) -> tuple[str, float]:
        return "lambda", -float(self.lambda_[-1])

    def summary(self, s: float | None = None, *, gamma: float = 1) -> TableResult:
        """The terms that are selected at one lambda, largest first."""
        path, values, _ = self._at(s := self._only_lambda(s), gamma, False)
        table, notes = selected_terms(self.blueprint, path, values[0], self._covariances)
        heading = [
            "Call:",
            self._recipe.call(),
            "",
            f"At lambda = {s:.4g}, {len(table):,} of {count(len(self.blueprint.widths), 'term')} selected:",
        ]
        return TableResult(heading, table, (*notes, NO_P_VALUES, *self._notes()))

    def plot(self, ax: Any = None, *, standardised: bool = True, gamma: float = 1) -> Any:
        """Each coefficient against lambda; by default per standard deviation of its column, so that they compare."""
        path, values, _ = self._at(None, gamma, False)
        if np.count_nonzero(path.lambdas) < 2:
            raise ValueError("A path plot needs at least two lambdas above zero. For one, summary() lists the terms.")
        names = [self.blueprint.names[j - (not self._problem.intercept)] for j in path.columns[1:]]
        curves = (values * (path.spreads if standardised else 1))[..., 1:]
        label = "standardised coefficient" if standardised else "coefficient"
        titles = self.response_spec.classes if curves.shape[1] > 1 else [""]
        axes = [
            path_plot(own, path.lambdas, curves[:, c, used], [names[j] for j in used], label, title)
            for c, (own, title) in enumerate(zip(several(ax, len(titles)), titles, strict=True))
            for used in [np.flatnonzero(curves[:, c].any(axis=0))]
        ]
        return axes[0] if len(axes) == 1 else axes

    def _blocks(self) -> list[Block]:
        table = self.table
        columns = [
            [f"{value:.2f}" if name != "Df" else str(value) for value in table[name]] for name in table.columns[:-1]
        ]
        lambdas = format_together([float(f"{value:.4g}") for value in self.lambda_], 4)
        return [*super()._blocks(), "", Grid(list(table.columns), [*columns, lambdas], list(map(str, table.index)))]


@public
def glmnet(
    formula: str,
    data: Any = None,
    family: str = "gaussian",
    *,
    alpha: float = 1,
    lambda_: Any = None,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    standardize: bool = True,
    thresh: float = 1e-7,
    penalty_factor: Any = None,
    lower_limits: Any = None,
    upper_limits: Any = None,
    relax: bool = False,
    group: bool = False,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
) -> Glmnet:
    """Fit glmnet's path: `alpha` mixes ridge (0) and lasso (1), and lambda is the penalty's strength.

    `family` is gaussian, binomial, poisson or multinomial. `penalty_factor` and the limits take a number, one for each
    column, or a dict by term or column name. `group=True` keeps each term's columns in or out together.

    >>> from statlearn import dataset
    >>> glmnet("mpg ~ weight + year + acceleration", dataset("auto")).coef(s=1).round(4)
    (Intercept)    -1.2529
    weight         -0.0057
    year            0.5497
    acceleration    0.0000
    dtype: float64
    """
    options = {name: value for name, value in locals().items() if name in NET_OPTIONS}
    frame = training_frame(formula, data, weights, offset, subset, na_action, contrasts)
    settings = net_settings(frame.blueprint, check_alpha(alpha), **options)
    response_spec, observed, problem = net_problem(frame, family)
    path = solve_path(problem, settings)
    recipe = ModelCall.of(glmnet, frame.spec, data, family=family, alpha=alpha, **options)
    warnings = path_warnings(path, family)
    return Glmnet(recipe, frame, response_spec, observed, warnings, problem, settings, path)._announced()
