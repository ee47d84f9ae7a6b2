"""A penalised path with lambda chosen by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import check_level, count, one_of
from statlearn.formula.blueprint import NewRows
from statlearn.inference.distributions import interval_labels
from statlearn.models.fit import Fit, read_only
from statlearn.models.model_call import ModelCall
from statlearn.models.penalised.glmnet import Glmnet, glmnet, path_warnings
from statlearn.models.penalised.plots import cv_plot
from statlearn.models.penalised.selected import selected_numbers
from statlearn.models.penalised.setup import (
    NET_OPTIONS,
    check_alpha,
)
from statlearn.models.penalised.solver.problem import NetSettings, Path
from statlearn.models.saving import loaded_recipe, saved_recipe
from statlearn.output.document import Block
from statlearn.output.grids import frame_grid
from statlearn.output.table_result import TableResult
from statlearn.resampling.folds import Plan
from statlearn.resampling.losses import Loss
from statlearn.resampling.scores import best_index, one_se_index
from statlearn.solvers.families import Family
from statlearn.storage.estimates import absent, loaded_path, saved_path
from statlearn.tables.table import is_partitioned

_CHOICES = ("lambda.1se", "lambda.min")


@dataclass(frozen=True, eq=False)
class Curve:
    """One alpha's estimates and standard errors, each gammas x lambdas."""

    alpha: float
    lambdas: Vector
    gammas: Vector
    estimates: Matrix
    errors: Matrix


@dataclass(frozen=True, eq=False, repr=False)
class CvGlmnet(Fit):
    """`s` is "lambda.1se" (the default, as in R), "lambda.min" or a number.

    With several alphas, all is for the best.
    """

    glmnet_fit: Glmnet
    _curves: tuple[Curve, ...]
    _curve: Curve
    _measure: Loss
    _fold_paths: list[Path]
    _plan: Plan

    @cached_property
    def _places(self) -> dict[str, tuple[int, int]]:
        """The chosen gamma and lambda, by place.

        The simplest model has the largest lambda, and then the largest gamma.
        """
        curve = self._curve
        estimates, errors = curve.estimates[::-1].T.ravel(), curve.errors[::-1].T.ravel()
        found = one_se_index(estimates, errors, self._measure), best_index(estimates, self._measure)
        gammas = len(curve.gammas)
        return {
            name: (gammas - 1 - place % gammas, place // gammas) for name, place in zip(_CHOICES, found, strict=True)
        }

    def _saved(self) -> dict[str, Any]:
        return {
            "glmnet": self.glmnet_fit._saved(),
            "glmnet_call": saved_recipe(self.glmnet_fit._recipe),
            "curves": [vars(curve) for curve in self._curves],
            "chosen": self._curves.index(self._curve),
            "loss": {name: getattr(self._measure, name) for name in ("name", "higher_is_better", "threshold")},
            "fold_paths": [saved_path(replace(path, relaxed=None)) for path in self._fold_paths],
            "folds": self._plan.description,
        }

    @classmethod
    def _loaded(cls, saved: dict[str, Any], *common: Any) -> Self:
        path_fit = Glmnet._loaded(saved["glmnet"], loaded_recipe(saved["glmnet_call"], glmnet), *common[1:])
        curves, columns = tuple(Curve(**curve) for curve in saved["curves"]), sum(path_fit.blueprint.widths) + 1
        paths = [loaded_path(path, path_fit._path.values.shape[1], columns) for path in saved["fold_paths"]]
        fields: Any = (
            *common,
            path_fit,
            curves,
            curves[saved["chosen"]],
            Loss(**saved["loss"]),
            paths,
            absent(description=saved["folds"]),
        )
        return cls(*fields)

    def _choice(self, s: Any, gamma: float | None = None) -> tuple[Any, float]:
        if not isinstance(s, str):
            return s, self.gamma_1se if gamma is None else gamma
        one_of("s", s := s.replace("_", "."), _CHOICES)
        row, column = self._places[s]
        return float(self._curve.lambdas[column]), float(self._curve.gammas[row]) if gamma is None else gamma

    @property
    def alpha(self) -> float:
        return self._curve.alpha

    @property
    def lambda_(self) -> Vector:
        return self.glmnet_fit.lambda_

    @property
    def lambda_min(self) -> float:
        return self._choice("lambda.min")[0]

    @property
    def lambda_1se(self) -> float:
        return self._choice("lambda.1se")[0]

    @property
    def gamma_min(self) -> float:
        return self._choice("lambda.min")[1]

    @property
    def gamma_1se(self) -> float:
        return self._choice("lambda.1se")[1]

    @property
    def cvm(self) -> Vector:
        """The estimated loss at each lambda, without relaxing."""
        return read_only(self._curve.estimates[-1])

    @property
    def cvsd(self) -> Vector:
        return read_only(self._curve.errors[-1])

    @property
    def cvup(self) -> Vector:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Vector:
        return self.cvm - self.cvsd

    @property
    def nzero(self) -> np.ndarray:
        """The number of non-zero coefficients at each lambda. For multinomial, as in R, the classes' median."""
        counts = np.count_nonzero(self.glmnet_fit._path.values[..., 1:], axis=2)
        return np.ceil(np.median(counts, axis=1)).astype(int)

    @property
    def table(self) -> pd.DataFrame:
        """Every alpha, gamma and lambda that was tried."""
        rows = [
            pd.DataFrame(
                {"alpha": curve.alpha, "gamma": gamma, "lambda": curve.lambdas, "cvm": estimates, "cvsd": errors}
            )
            for curve in self._curves
            for gamma, estimates, errors in zip(curve.gammas, curve.estimates, curve.errors, strict=True)
        ]
        return pd.concat(rows, ignore_index=True)

    @property
    def _family(self) -> Family | None:
        return self.glmnet_fit._family

    def coef(self, s: Any = "lambda.1se", *, gamma: float | None = None, exact: bool = False) -> Any:
        s, gamma = self._choice(s, gamma)
        return self.glmnet_fit.coef(s, gamma=gamma, exact=exact)

    def predict(self, newdata: Any = None, s: Any = "lambda.1se", *, gamma: float | None = None, **options: Any) -> Any:
        """As for a glmnet fit: `type`, `exact`, `offset` and `unseen` are its."""
        s, gamma = self._choice(s, gamma)
        return self.glmnet_fit.predict(newdata, s, gamma=gamma, **options)

    def _means(self, new: NewRows) -> Matrix:
        return self.glmnet_fit._means(new, *self._choice("lambda.1se"))

    def _complexity(self) -> tuple[str, float]:
        return "coefficients", float(self.glmnet_fit.df[self._places["lambda.1se"][1]] + self.blueprint.terms.intercept)

    def _diagnostic_plots(self, figure: Any) -> bool:
        self.plot(figure.add_subplot(2, 1, 1))
        self.glmnet_fit.plot(figure.subfigures(2, 1)[1].subplots(1, len(self.glmnet_fit._path.values[0])))
        return True

    def summary(self, s: Any = "lambda.1se") -> TableResult:
        """The terms selected at `s`, their standardised sizes, and the share of folds that select each."""
        strength, gamma = self._choice(s)
        plain, blueprint = self.glmnet_fit.summary(strength, gamma=gamma), self.blueprint
        chosen = [selected_numbers(blueprint, path, path.at(np.array([strength]))[0]) for path in self._fold_paths]
        shares = pd.Series(
            np.bincount(np.concatenate(chosen), minlength=len(blueprint.widths)) / len(chosen), blueprint.terms.labels
        )
        what = plain.heading[-1].replace("lambda", s if isinstance(s, str) else "lambda", 1)
        notes = [f"folds: the share that select the term, of {self._plan.description}.", *plain.notes]
        notes = [note + " inference() gives valid ones." * ("p-values" in note) for note in notes]
        return TableResult(
            ["Call:", self._recipe.call(), "", what], plain.table.assign(folds=shares[plain.table.index]), notes
        )

    def inference(self, splits: int = 50, *, level: float = 0.95, seed: int = 1) -> TableResult:
        """P-values and intervals, by repeated sample splitting, that allow for the selection and the many columns."""
        from statlearn.models.penalised.sample_splitting import split_estimates

        check_level(level)
        fit = self.glmnet_fit
        whole("splits", splits)
        if not self.alpha:
            raise ValueError(
                "Ridge selects no columns, so there is no selection to split for. Use alpha above 0, or lm or glm."
            )
        if self._plan.is_grouped or self._plan.is_forward:
            raise ValueError(
                "Sample splitting needs independent rows, and these folds say that the rows come in groups or in time."
            )
        found = split_estimates(fit._problem, fit._settings, self._loss("deviance"), self._observed.y, splits, seed)
        return _inference_table(self, found, level)

    def plot(self, ax: Any = None) -> Any:
        """The cross-validated loss against lambda."""

        def label(curve: Curve, gamma: float) -> str:
            return ", ".join(
                [f"α = {curve.alpha:g}"] * (len(self._curves) > 1) + [f"γ = {gamma:g}"] * (len(curve.gammas) > 1)
            )

        row = self._places["lambda.min"][0]
        curves = {
            label(curve, gamma): (curve.lambdas, estimates)
            for curve in self._curves
            for gamma, estimates in zip(curve.gammas, curve.estimates, strict=True)
            if curve is self._curve or gamma == self.gamma_min
        }
        marks = {"lambda.min": self.lambda_min, "lambda.1se": self.lambda_1se}
        return cv_plot(
            ax,
            curves,
            label(self._curve, self.gamma_min),
            self._curve.errors[row],
            self.nzero,
            marks,
            self._measure.name,
        )

    def _blocks(self) -> list[Block]:
        curve = self._curve
        rows, columns = np.array([self._places[name] for name in _CHOICES[::-1]]).T
        table = {"Gamma": curve.gammas[rows]} if len(curve.gammas) > 1 else {}
        table |= {"Lambda": curve.lambdas[columns], "Index": columns + 1, "Measure": curve.estimates[rows, columns]}
        table |= {"SE": curve.errors[rows, columns], "Nonzero": self.nzero[columns]}
        searched = [f"Alpha: {self.alpha:g}, the best of {', '.join(f'{c.alpha:g}' for c in self._curves)}"] * (
            len(self._curves) > 1
        )
        measure = f"Measure: {self._measure}; {self._plan.description}"
        grid = frame_grid(pd.DataFrame(table, ["min", "1se"]))
        return [*super()._blocks(), "", measure, *searched, "", grid, *self._cut_short()]

    def _cut_short(self) -> list[str]:
        """A note where the best lambda is the last of a path that glmnet's early stop did not end."""
        lambdas, arguments = self.lambda_, self._recipe.arguments
        if len(lambdas) == 1 or not 0 < self.lambda_min == lambdas[-1]:
            return []
        if arguments.get("lambda_") is not None:
            remedy = f"add values below {lambdas[-1]:.4g} to lambda_"
        elif len(lambdas) == int(arguments.get("nlambda", NetSettings.nlambda)):  # a loaded fit has it as text
            remedy = f"pass lambda_min_ratio={lambdas[-1] / lambdas[0] / 100:.3g}"
        else:
            return []
        return ["", f"lambda.min is the path's last lambda, so a smaller one may do better. To go further, {remedy}."]


def _inference_table(fit: CvGlmnet, found: Any, level: float) -> TableResult:
    names, classes = fit.blueprint.names[int(fit.blueprint.terms.intercept) :], fit.response_spec.classes
    if fit.response_spec.kind == "classes":
        names = [f"{name} ({other} against {classes[0]})" for other in classes[1:] for name in names]
    estimates = found.estimates[..., 1:].reshape(len(found.estimates), -1)
    p_values, lower, upper = (values[:, 1:].ravel() for values in found.pooled(level))
    shares, medians = np.isfinite(estimates).mean(axis=0), np.full(len(names), np.nan)
    medians[shares > 0] = np.nanmedian(estimates[:, shares > 0], axis=0)
    columns = {
        "estimate": medians,
        **dict(zip(interval_labels(level), (lower, upper), strict=True)),
        "selected": shares,
        "p_value": p_values,
    }
    notes = [
        f"From {count(len(estimates), 'random split')}: "
        "half the rows select columns, and the other half fit them without a penalty. "
        "The p-values and intervals hold for all columns at once, provided that the selection keeps the columns "
        "that matter.",
        "estimate: the median over the splits that selected the column. Columns that few selected are only in .table.",
    ]
    return _Inference(["Inference after selection, by sample splitting"], pd.DataFrame(columns, names), notes)


class _Inference(TableResult):
    def _shown(self) -> pd.DataFrame:
        table = self._table
        return table[(table["selected"] >= 0.25) | (table["p_value"] < 1)].sort_values(
            ["p_value", "selected"], ascending=[True, False]
        )


@public
def cv_glmnet(
    formula: str,
    data: Any = None,
    family: str = "gaussian",
    *,
    alpha: Any = 1,
    folds: Any = 10,
    repeats: int = 1,
    strata: Any = None,
    groups: Any = None,
    loss: Any = None,
    seed: int = 1,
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
) -> CvGlmnet:
    """Choose glmnet's lambda by cross-validation. `seed=n` gives the folds of R's `set.seed(n); cv.glmnet(...)`.

    The folds and losses are those of `cv`; the default loss is mse for gaussian, and else deviance. A list of `alpha`
    values is searched on the same folds. Each fold learns its own scaling, polynomial bases and spline knots.

    >>> from statlearn import dataset
    >>> round(cv_glmnet("mpg ~ .", dataset("auto"), seed=1).lambda_1se, 4)
    0.7634
    """
    from statlearn.models.penalised.fold_setup import in_memory, on_partitions

    options = {name: value for name, value in locals().items() if name in NET_OPTIONS}
    alphas = list(dict.fromkeys(check_alpha(one) for one in (alpha if np.ndim(alpha) and len(alpha) else [alpha])))
    trial = (on_partitions if is_partitioned(data) else in_memory)(
        (formula, data, weights, offset, subset, na_action, contrasts),
        (folds, repeats, strata, groups, seed),
        family,
        "deviance" if loss is None and family != "gaussian" else loss,
        options,
    )
    frame, response_spec, observed, problem, settings, plan, measure, resampling, validate = trial
    runs = [validate(replace(settings, alpha=one)) for one in alphas]
    notes = [path_warnings(run.path, family) for run in runs]
    curves = [
        Curve(
            one,
            run.path.lambdas,
            np.array(run.gammas, float),
            *(values.reshape(len(run.gammas), -1) for values in run.scores.summary()),
        )
        for one, run in zip(alphas, runs, strict=True)
    ]
    best = best_index(
        np.array([curve.estimates.flat[best_index(curve.estimates.ravel(), measure)] for curve in curves]), measure
    )
    run, warnings = runs[best], notes[best]
    path_recipe = ModelCall.of(glmnet, frame.spec, data, family=family, alpha=alphas[best], **options)
    path_fit = Glmnet(
        path_recipe,
        frame,
        response_spec,
        observed,
        warnings,
        problem,
        replace(settings, alpha=alphas[best]),
        run.path,
        measure.threshold,
    )
    if missed := sum(bool(path.missed.any()) for path in run.fold_paths):
        warnings += (f"In {count(missed, 'fold')}, the solution misses the optimality conditions at some lambda.",)
    warnings += run.scores.warnings()
    recipe = ModelCall.of(cv_glmnet, frame.spec, data, family=family, alpha=alpha, loss=loss, **resampling, **options)
    return CvGlmnet(
        recipe,
        frame,
        response_spec,
        observed,
        warnings,
        path_fit,
        tuple(curves),
        curves[best],
        measure,
        run.fold_paths,
        plan,
    )._announced()
