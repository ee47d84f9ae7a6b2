"""regsubsets(): the best linear model of each size, as in R's leaps."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError, collected_warnings, listing, one_of
from statlearn.base.threads import serial_blas
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.distributions import two_sided_p
from statlearn.inference.regression import Regression
from statlearn.inference.submodels import Submodels
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.lm import linear_model
from statlearn.output.document import Block
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.resampling.folds import Plan
from statlearn.resampling.scheme import Scheme
from statlearn.selection.comparison import Candidate, CvRun, enter
from statlearn.selection.plots import size_plot
from statlearn.selection.subsets.searches import backward_search, exhaustive_search, forward_search
from statlearn.solvers.glm_problem import Solution
from statlearn.solvers.r_factor import upper_factor
from statlearn.storage.estimates import loaded_regression, loaded_table, places, saved_regression, saved_table

_SEARCHES = {"exhaustive": exhaustive_search, "forward": forward_search, "backward": backward_search}
_MOST_COLUMNS, _MOST_SUBSETS = 60, 1e9  # for an exhaustive search, either bound will do
_CHOICE = "These columns were chosen by a search on these rows. The p-values ignore that choice."


@dataclass(frozen=True, eq=False, repr=False)
class Subsets(Fit):
    """A size counts columns beside the intercept. Without one, methods use `best_size`."""

    best_size: int
    _model: Regression
    _columns: list[Index]
    _table: pd.DataFrame
    _criterion: str

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy(deep=False)

    @property
    def which(self) -> pd.DataFrame:
        """Whether each column is in the model of each size."""
        names = self._model.names
        return pd.DataFrame(
            [np.isin(np.arange(len(names)), columns) for columns in self._columns], self._table.index, names
        )

    def _saved(self) -> dict[str, Any]:
        table = saved_table(self._table)
        return {
            "regression": saved_regression(self._model),
            "columns": self._columns,
            "table": table,
            "criterion": self._criterion,
            "best_size": self.best_size,
        }

    @classmethod
    def _loaded(cls, saved: dict[str, Any], *common: Any) -> Self:
        model = loaded_regression(saved["regression"], common[1])
        columns = [places(own, len(model.names)) for own in saved["columns"]]
        fields: Any = (
            *common,
            saved["best_size"],
            model,
            columns,
            loaded_table(saved["table"], "size"),
            saved["criterion"],
        )
        return cls(*fields)

    def _place(self, size: int | None) -> int:
        if size is not None and size not in range(1, len(self._columns) + 1):
            raise ValueError(
                f"size={size!r} is not among those searched, 1 to {len(self._columns)}. nvmax= sets the largest."
            )
        return int(self.best_size if size is None else size) - 1

    def _solution(self, size: int | None) -> Solution:
        return Submodels(self._model).solve(self._columns[self._place(size)])

    def coef(self, size: int | None = None) -> pd.Series:
        place = self._place(size)
        return pd.Series(self._solution(size).beta, [self._model.names[j] for j in self._columns[place]])

    def _estimates(self) -> pd.Series:
        return self.coef().reindex(self._model.names, fill_value=0.0)

    def _complexity(self) -> tuple[str, float]:
        return "coefficients", len(self._columns[self.best_size - 1])

    def _means(self, new: NewRows, size: int | None = None) -> Vector:
        place = self._place(size)
        eta = new.design.select(self._columns[place]).dot(self._solution(size).beta)
        return eta if new.offset is None else eta + new.offset

    @public
    @by_partition
    def predict(
        self, newdata: Any = None, size: int | None = None, *, offset: Any = None, unseen: str = "error"
    ) -> pd.Series:
        new, labelled = self._new_rows(newdata, unseen, offset)
        return labelled(self._means(new, size))

    def summary(self, size: int | None = None) -> TableResult:
        estimates, found = self.coef(size), self._solution(size)
        df = self.nobs() - len(estimates)
        errors = np.sqrt(found.deviance / df * np.square(found.r_factor.root).sum(axis=1))
        table = {
            "Estimate": estimates,
            "Std. Error": errors,
            "t value": estimates / errors,
            "Pr(>|t|)": two_sided_p(estimates / errors, df),
        }
        heading = ["Call:", self._recipe.call(), "", f"The best model of size {self._place(size) + 1}:"]
        return TableResult(heading, pd.DataFrame(table), (_CHOICE, *self._notes()))

    def plot(self, ax: Any = None, *, criterion: str | None = None) -> Any:
        """A column of `table` against size, with a ring on its best. By default, the one that chose the size."""
        criterion = self._criterion if criterion is None else criterion
        one_of("criterion", criterion, self._table.columns.drop("se", errors="ignore"))
        values, errors = self._table[criterion], self._table["se"] if criterion == "cv" else None
        if values.isna().all():
            return size_plot(ax, values, errors, None)
        return size_plot(ax, values, errors, self.best_size if criterion == self._criterion else _best_size(values))

    def _blocks(self) -> list[Block]:
        skip, names = int(self.blueprint.terms.intercept), self._model.names
        table = self._table.assign(
            columns=[listing((names[j] for j in columns[skip:]), quote=False) for columns in self._columns]
        )
        edge = " That is the largest searched; nvmax= goes further." * (
            self.best_size == len(table) < self._model.rank - skip
        )
        return TableResult(
            ["Call:", self._recipe.call()],
            table,
            [f"Best by {self._criterion}: size {self.best_size}.{edge}", *self._notes()],
        )._blocks()


def _search(model: Regression, method: str, nvmax: int) -> tuple[Mask, Vector, Index, tuple[str, ...]]:
    """The columns chosen at each size and their residual sums of squares; the columns searched; and any warning."""
    skip, r_factor = int(model.frame.blueprint.terms.intercept), model.solution.r_factor
    columns = np.arange(skip, len(model.names)) if method == "forward" else r_factor.kept[skip:]
    if method != "forward" and len(model.names) >= model.nobs:
        raise DataError(
            f"The {method} search needs more rows ({model.nobs}) than columns ({len(model.names)}). "
            'Use method="forward" or cv_glmnet.'
        )
    largest = min(nvmax, model.rank - skip, model.nobs - skip - 1)
    if largest < 1:
        raise DataError("There is no column to choose, or too few rows to fit one.")
    if (
        method == "exhaustive"
        and len(columns) > _MOST_COLUMNS
        and (len(columns) > 300 or math.comb(len(columns), largest) > _MOST_SUBSETS)
    ):
        raise DataError(
            f"An exhaustive search of {len(columns)} columns could take days. "
            'Lower nvmax, or use method="forward" or cv_glmnet.'
        )
    matrix = np.zeros((model.rank - skip + 1, len(columns) + 1))
    matrix[:-1] = np.column_stack([r_factor.factor[:, columns], r_factor.factor @ model.solution.beta])[skip:]
    matrix[-1, -1] = np.sqrt(model.solution.deviance)
    # A constant column is only noise here.
    matrix[:, :-1] *= np.linalg.norm(matrix[:, :-1], axis=0) > model.tol * r_factor.norms[columns]
    left_out = [model.names[j] for j in r_factor.aliased if method != "forward"]
    notes = (
        f"Left out of the search, as linear combinations of earlier columns: {listing(left_out, quote=False)}.",
    ) * bool(left_out)
    chosen = _SEARCHES[method](matrix, largest)
    return (
        chosen,
        np.array([upper_factor(matrix[:, np.append(own, True)])[-1, -1] ** 2 for own in chosen]),
        columns,
        notes,
    )


@np.errstate(all="ignore")
def _criteria(model: Regression, rss: Vector) -> pd.DataFrame:
    n, total, skip = model.nobs, model.null_deviance, int(model.frame.blueprint.terms.intercept)
    sizes = np.arange(1, len(rss) + 1)
    counted = sizes + skip
    table = {"rss": rss, "rsq": 1 - rss / total, "adjr2": 1 - rss / total * (n - skip) / (n - counted)}
    table |= {"cp": rss / model.dispersion - n + 2 * counted, "bic": n * np.log(rss / total) + counted * np.log(n)}
    return pd.DataFrame(table, pd.RangeIndex(1, len(rss) + 1, name="size"))


def _best_size(criterion: pd.Series) -> int:
    return int(criterion.idxmax() if criterion.name in ("rsq", "adjr2") else criterion.idxmin())


def _all_sizes(fit: Subsets, plan: Plan, split: tuple[int, int]) -> Matrix:
    positions = fit._frame.positions
    own = fit._recipe.refit(positions[plan.train(*split)])
    new = own._read(fit._recipe.table.take(positions[plan.test(*split)]), "missing")
    return np.array(
        [new.spread(own._means(new, min(size + 1, len(own._columns)))) for size in range(len(fit._columns))]
    )


def _cross_validated(fit: Subsets, scheme: Scheme, loss: Any, n_jobs: int | None) -> CvRun:
    """All sizes' held-out losses, with the search repeated in each fold."""
    comparison, _ = enter([Candidate("", fit, np.arange(fit._frame.design.n))], scheme, loss, n_jobs)
    plan = comparison.plan(comparison.all_rows)
    return comparison.run_splits(partial(_all_sizes, fit, plan), len(fit._columns), plan, "Searching in folds")


@public
@serial_blas()
def regsubsets(
    formula: str,
    data: Any = None,
    *,
    nvmax: int = 8,
    method: str = "exhaustive",
    criterion: str = "bic",
    folds: Any = 10,
    loss: Any = None,
    repeats: int = 1,
    strata: Any = None,
    groups: Any = None,
    seed: int = 1,
    n_jobs: int | None = None,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
) -> Subsets:
    """Find the least-squares model of each size up to `nvmax` columns, and choose a size.

    `method` is "exhaustive", "forward" or "backward". `criterion` is "bic", "cp", "adjr2" or "cv", which takes the
    arguments of `cv` and repeats the search in each fold.

    >>> from statlearn import dataset
    >>> list(regsubsets("mpg ~ .", dataset("auto")).coef().index)
    ['(Intercept)', 'weight', 'year', 'origin']
    """
    one_of("method", method, _SEARCHES)
    one_of("criterion", criterion, ("bic", "cp", "adjr2", "cv"))
    whole("nvmax", nvmax)
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    scheme = Scheme.of(spec.table, folds, repeats, strata, groups, seed)
    if criterion != "cv" and (scheme.columns or loss is not None or (scheme.folds, repeats) != (10, 1)):
        raise ValueError('Folds and losses only matter with criterion="cv".')
    resampling = scheme.as_arguments(spec.table)
    frame = learn(replace(spec, companions=scheme.companions))
    response_spec, observed, model = linear_model(frame, 1e-7)
    chosen, rss, searched, notes = _search(model, method, nvmax)
    columns = [np.append(np.arange(int(frame.blueprint.terms.intercept)), searched[own]) for own in chosen]
    table = _criteria(model, rss)
    fit = Subsets(
        ModelCall.of(regsubsets, spec, data, nvmax=nvmax, method=method),
        frame,
        response_spec,
        observed,
        notes,
        1,
        model,
        columns,
        table,
        criterion,
    )
    if criterion == "cv":
        with collected_warnings():
            cv_run = _cross_validated(fit, scheme, loss, n_jobs)
        table["cv"], table["se"] = cv_run.summary
        best_size, notes = cv_run.best + 1, (*notes, *cv_run.notes)
    elif table[criterion].isna().all():
        raise DataError('Cp needs more rows than columns, to estimate the noise. Use criterion="cv" or "bic".')
    else:
        best_size = _best_size(table[criterion])
    recipe = ModelCall.of(
        regsubsets, spec, data, nvmax=nvmax, method=method, criterion=criterion, loss=loss, **resampling
    )
    return replace(fit, _recipe=recipe, _warnings=notes, best_size=best_size)._announced()
