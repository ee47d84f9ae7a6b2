"""What lm and glm share in estimating, predicting and resampling. `likelihood` adds inference."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import check_level, one_of, warn
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.model_spec import row_values
from statlearn.formula.response import Response
from statlearn.inference import prediction
from statlearn.inference.regression import Regression
from statlearn.models.fit import Fit
from statlearn.output.document import Block, Heading, NamedValues
from statlearn.output.numbers import format_together
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import Problem
from statlearn.storage.estimates import loaded_regression, saved_regression
from statlearn.tables.table import as_table
from statlearn.tables.values import vector

_BATCH_CELLS = 400_000


def check_tolerance(tol: float) -> None:
    if not 0 <= tol < 1:
        raise ValueError(
            f"tol={tol!r} is not between 0 and 1. It is the share of a column that must be its own for it to stay."
        )


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Fit):
    _model: Regression

    def _complexity(self) -> tuple[str, float]:
        return "coefficients", self.rank

    def _saved(self) -> dict[str, Any]:
        return saved_regression(self._model)

    @classmethod
    def _loaded(cls, saved: dict[str, Any], *common: Any) -> Self:
        fields: Any = (*common, loaded_regression(saved, common[1]))
        return cls(*fields)

    def _regression(self, verb: str) -> Regression:
        return self._model

    def _solve_on(self, frame: ModelFrame, observed: Response) -> Regression:
        """This kind of model for other rows of the same columns, started from this fit."""
        problem = Problem(frame.design, observed.y, self._family, observed.weights, frame.offset)
        return replace(
            self._model, frame=frame, problem=problem, solution=self._model.resolve(problem), trials=observed.trials
        )

    def _resolved(self, rows: Index) -> Self:
        frame, observed = self._frame.take(rows), self._observed.take(rows)
        recipe, model = self._recipe.on_rows(frame.positions), self._solve_on(frame, observed)
        frame = replace(frame, spec=replace(frame.spec, table=recipe.table, subset=None), rows=None)
        return replace(
            self,
            _recipe=recipe,
            _frame=frame,
            _observed=observed,
            _model=replace(model, frame=frame),
            _warnings=(),
            _search=self._threshold_alone(recipe),
        )

    def _resamples_at_once(self) -> int:
        return max(_BATCH_CELLS // max(self._frame.design.n * self.rank, 1), 1)

    def _resampled_estimates(self, counts: Index) -> Matrix:
        return self._model.resampled(counts)

    def _held_out(self, train: Index, test: Index) -> Vector:
        model = self._model
        if self._search is None and self.blueprint.span_is_fixed and model.solution.converged:
            found = model.resolve(model.problem.take(train))
            if found.converged and not found.on_boundary and np.array_equal(found.r_factor.kept, model.kept):
                with np.errstate(all="ignore"):
                    return model.family.link.inverse(model.problem.take(test).predictor(found.beta))
        return super()._held_out(train, test)

    @property
    def _family(self) -> Family:
        return self._model.family

    @property
    def rank(self) -> int:
        return self._model.rank

    @property
    def _kind(self) -> str:
        family = self._family
        return f"{'negative binomial' if family.theta else family.name} with the {family.link.name} link"

    def family(self) -> Family:
        return self._model.family

    def coef(self) -> pd.Series:
        """The estimates. An aliased column's is NaN."""
        return pd.Series(self._model.coefficients, self._model.names)

    def fitted(self) -> pd.Series:
        return self._frame.by_row(self._model.mu)

    def residuals(self, type: str | None = None) -> Any:
        """Of `type` response, working, pearson, deviance or partial.

        The default is response for lm and deviance for a GLM.
        """
        one_of("type", type, (None, "response", "working", "pearson", "deviance", "partial"))
        model = self._model
        if type == "partial":
            shares = prediction.term_contributions(model, model.problem.design)
            return self._frame.by_row(shares + model.residuals("working")[:, None], self.blueprint.terms.labels)
        return self._frame.by_row(model.residuals(type or ("response" if model.is_linear else "deviance")))

    def weights(self, type: str = "prior") -> pd.Series:
        one_of("type", type, ("prior", "working"))
        return self._frame.by_row(self._model.prior_weights if type == "prior" else self._model.working_weights)

    def df_residual(self) -> int:
        return self._model.df_residual

    def deviance(self) -> float:
        return self._model.solution.deviance

    def sigma(self) -> float:
        return (self.deviance() / self.df_residual()) ** 0.5 if self.df_residual() else np.nan

    def loglik(self) -> float:
        """NaN for a quasi family, which has no likelihood."""
        return self._model.loglik

    def aic(self, k: float = 2) -> float:
        return self._model.information_criterion(k)

    def bic(self) -> float:
        return self._model.information_criterion(float(np.log(self.nobs())))

    def _means(self, new: NewRows) -> Vector:
        with np.errstate(all="ignore"):
            return self._family.link.inverse(prediction.linear_predictor(self._model, new))

    def _means_with_band(self, new: NewRows) -> tuple[Matrix, Matrix | None]:
        eta = prediction.linear_predictor(self._model, new)
        table = prediction.with_uncertainty(self._model, new.design, eta, True, False, "confidence", 0.95, 1.0)
        return table["fit"], np.column_stack([table["lwr"], table["upr"]])

    def _training_means(self) -> Vector:
        return self._model.mu

    @public
    @by_partition
    def predict(
        self,
        newdata: Any = None,
        *,
        type: str = "link",
        se_fit: bool = False,
        interval: str | None = None,
        level: float = 0.95,
        weights: Any = None,
        offset: Any = None,
        unseen: str = "error",
    ) -> Any:
        """One result for each row of `newdata`, on its index; without it, for the training rows.

        `type` is "link", "response", "terms" or "class". `interval` is "confidence" or, if gaussian, "prediction",
        which uses the new rows' `weights`. `offset` is for a model fitted with an array as its offset.

        >>> from statlearn import dataset, lm
        >>> lm("mpg ~ horsepower", dataset("auto")).predict({"horsepower": [98]}, interval="prediction")
                 fit        lwr        upr
        0  24.467077  14.809396  34.124758
        """
        model, interval = self._model, None if interval == "none" else interval
        one_of("type", type, ("link", "response", "terms", "class")[: 4 if model.family.is_binomial else 3])
        one_of("interval", interval, (None, "confidence", "prediction"))
        check_level(level)
        if interval == "prediction" and (model.family.name, model.family.link.name) != ("gaussian", "identity"):
            raise ValueError(
                'interval="prediction" needs normal errors. For the mean of a GLM, use interval="confidence".'
            )
        if weights is not None and interval != "prediction":
            raise ValueError('weights= only matters with interval="prediction".')
        new, labelled = self._new_rows(newdata, unseen, offset)
        if type in ("terms", "class") and (se_fit or interval):
            raise ValueError(f"type={type!r} has no standard errors or intervals.")
        if type == "class":
            return self._as_classes(labelled(self._calls(self._means(new))))
        if type == "terms":
            return labelled(prediction.term_contributions(model, new.design), self.blueprint.terms.labels)
        eta = model.eta.copy() if newdata is None else prediction.linear_predictor(model, new)
        if not (se_fit or interval):
            with np.errstate(all="ignore"):
                return labelled(model.family.link.inverse(eta) if type == "response" else eta)
        precision = self._prediction_weights(newdata, new, weights) if interval == "prediction" else 1.0
        table = prediction.with_uncertainty(
            model, new.design, eta, type == "response", se_fit, interval, level, precision
        )
        return labelled(np.column_stack(list(table.values())), list(table))

    def _prediction_weights(self, newdata: Any, new: NewRows, weights: Any) -> Vector | float:
        if weights is not None:
            table, rows = (self._recipe.table, self._frame.rows) if newdata is None else (as_table(newdata), new.rows)
            values = vector(row_values(table, "weights", weights))
            if (values < 0).any():
                raise ValueError(f"weights must not be negative, and one is {np.nanmin(values):g}.")
            return values if rows is None else values[rows]
        if newdata is None:
            return self._model.prior_weights
        if "weights" in self._recipe.arguments:
            warn(
                "The fit is weighted, and these prediction intervals are for rows of weight 1. Give theirs as weights=."
            )
        return 1.0

    def to_statsmodels(self) -> Any:
        """The same fit as a statsmodels result, without aliased columns and rows of zero weight."""
        from statlearn.inference.to_statsmodels import statsmodels_result

        return statsmodels_result(self._model, self.response_spec.label)

    def _blocks(self) -> list[Block]:
        model = self._model
        estimates: Block = NamedValues(model.names, format_together(model.coefficients, 4), gap=2)
        return [
            *super()._blocks(),
            "",
            *([Heading("Coefficients:"), estimates] if model.names else ["No coefficients"]),
        ]
