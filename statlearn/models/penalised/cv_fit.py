"""What cv_glmnet returns."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import check_level, count, one_of
from statlearn.base.types import DataLike, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.models.fit import Fit, read_only
from statlearn.models.penalised.arguments import NET_PARAMETERS, PredictionType
from statlearn.models.penalised.glmnet import glmnet
from statlearn.models.penalised.path_fit import Glmnet, loaded_record
from statlearn.models.penalised.plots import cv_plot
from statlearn.models.penalised.records import Curve, CvRecord, PathRecord
from statlearn.models.penalised.selected import NO_P_VALUES, STANDARDISED, share_of_folds
from statlearn.models.penalised.setup import Training, needed
from statlearn.models.penalised.solver.likelihood import glm_family
from statlearn.models.penalised.solver.problem import NetProblem, NetSettings
from statlearn.models.saving import loaded_recipe, saved_recipe
from statlearn.output.document import Block
from statlearn.output.grids import frame_grid
from statlearn.output.table_result import TableResult
from statlearn.solvers.families import Family
from statlearn.storage.estimates import loaded_path, saved_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Chosen: TypeAlias = Literal["lambda.1se", "lambda.min", "lambda_1se", "lambda_min"]

_FURTHER = 100  # how much further a path that was cut short is advised to go

_PARAMETERS = NET_PARAMETERS | parameter_table("""
s : {"lambda.1se", "lambda.min"}, float or array
    The lambda: one that cross-validation chose, or your own.
gamma : float, optional
    After ``relax=True``, the blend of the penalised fit (1) and the unpenalised one (0). By default, the one chosen.
""")


@dataclass(frozen=True, eq=False, repr=False)
class CvGlmnet(Fit):
    """A penalised path with its cross-validated losses, as `cv_glmnet` gives it. R: an object of class ``cv.glmnet``.

    With several alphas, every field but `table` describes the best one.

    Attributes
    ----------
    glmnet_fit : Glmnet
        The path for all the rows.
    """

    glmnet_fit: Glmnet
    _record: CvRecord
    _path_record: PathRecord  # these two are also glmnet_fit's
    _training: Training | None

    @property
    def alpha(self) -> float:
        """The mix of the lasso (1) and ridge (0): the best one, if several were tried."""
        return self._record.curve.alpha

    @property
    def lambda_(self) -> Vector:
        """The strengths of the penalty, from the largest down. R: ``fit$lambda``."""
        return self.glmnet_fit.lambda_

    @property
    def lambda_min(self) -> float:
        """The lambda with the best cross-validated loss. R: ``fit$lambda.min``."""
        return self._chosen("lambda.min")[0]

    @property
    def lambda_1se(self) -> float:
        """The largest lambda whose loss is within one standard error of the best. R: ``fit$lambda.1se``."""
        return self._chosen("lambda.1se")[0]

    @property
    def gamma_min(self) -> float:
        """The gamma that goes with `lambda_min`; 1 without ``relax=True``. R: ``fit$relaxed$gamma.min``."""
        return self._chosen("lambda.min")[1]

    @property
    def gamma_1se(self) -> float:
        """The gamma that goes with `lambda_1se`; 1 without ``relax=True``. R: ``fit$relaxed$gamma.1se``."""
        return self._chosen("lambda.1se")[1]

    @property
    def cvm(self) -> Vector:
        """The cross-validated loss at each lambda, without relaxing. R: ``fit$cvm``."""
        return read_only(self._record.curve.estimates[-1])

    @property
    def cvsd(self) -> Vector:
        """The standard error of `cvm`. R: ``fit$cvsd``."""
        return read_only(self._record.curve.errors[-1])

    @property
    def cvup(self) -> Vector:
        """`cvm` plus one standard error. R: ``fit$cvup``."""
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Vector:
        """`cvm` less one standard error. R: ``fit$cvlo``."""
        return self.cvm - self.cvsd

    @property
    def nzero(self) -> Index:
        """The number of non-zero coefficients at each lambda; for classes, their median. R: ``fit$nzero``."""
        counts = np.count_nonzero(self._path_record.path.values[..., 1:], axis=2)
        return np.ceil(np.median(counts, axis=1)).astype(int)

    @property
    def table(self) -> pd.DataFrame:
        """A row for every alpha, gamma and lambda that was tried, with its `cvm` and `cvsd`."""
        rows = [
            pd.DataFrame({"alpha": curve.alpha, "gamma": gamma, "lambda": curve.lambdas, "cvm": cvm, "cvsd": cvsd})
            for curve in self._record.curves
            for gamma, cvm, cvsd in zip(curve.gammas, curve.estimates, curve.errors, strict=True)
        ]
        return pd.concat(rows, ignore_index=True)

    @public
    @documented(_PARAMETERS)
    def coef(
        self, s: Chosen | ArrayLike = "lambda.1se", *, gamma: float | None = None, exact: bool = False
    ) -> pd.Series | pd.DataFrame | dict[str, pd.DataFrame]:
        """The coefficients, on the columns' own scale. R: ``coef(fit, s)``.

        Returns
        -------
        Series, DataFrame or dict
            A Series for one lambda, and else a column for each. A multinomial fit gives a column for each class or,
            for several lambdas, a dict of tables by class.

        Examples
        --------
        >>> from statlearn import cv_glmnet, dataset
        >>> cv_glmnet("mpg ~ weight + year", dataset("auto")).coef("lambda.min").round(2).tolist()
        [-13.84, -0.01, 0.75]
        """
        s, gamma = self._resolve(s, gamma)
        return self.glmnet_fit.coef(s, gamma=gamma, exact=exact)

    @public
    @documented(_PARAMETERS)
    def predict(
        self,
        newdata: DataLike | None = None,
        s: Chosen | ArrayLike = "lambda.1se",
        *,
        type: PredictionType = "link",
        gamma: float | None = None,
        exact: bool = False,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """Predictions at a chosen lambda. R: ``predict(fit, newx, s)``.

        Returns
        -------
        Series or DataFrame
            A row for each of `newdata`, and a column for each lambda and class if there are several.

        Examples
        --------
        >>> from statlearn import cv_glmnet, dataset
        >>> fit = cv_glmnet("mpg ~ weight + year", dataset("auto"))
        >>> fit.predict({"weight": [3000], "year": [80]}).round().tolist()
        [26.0]
        """
        s, gamma = self._resolve(s, gamma)
        return self.glmnet_fit.predict(newdata, s, type=type, gamma=gamma, exact=exact, offset=offset, unseen=unseen)

    @public
    def summary(self, s: Chosen | float = "lambda.1se") -> TableResult:
        """The terms that are selected at one lambda, largest first. R has no counterpart.

        Parameters
        ----------
        s : {"lambda.1se", "lambda.min"} or float
            The lambda: one that cross-validation chose, or your own.

        Returns
        -------
        TableResult
            For each term: its number of non-zero columns, its estimate if it has just one, its standardised size, and
            the share of folds that select it.

        Examples
        --------
        >>> from statlearn import cv_glmnet, dataset
        >>> cv_glmnet("mpg ~ weight + year", dataset("auto")).summary().table["folds"].to_dict()
        {'weight': 1.0, 'year': 1.0}
        """
        strength, gamma = self._chosen(s) if isinstance(s, str) else (s, self.gamma_1se)
        table = self.glmnet_fit.summary(strength, gamma=gamma).table
        strength = float(np.ravel(strength)[0])
        table["folds"] = share_of_folds(self.blueprint, self._record.fold_paths, strength)[table.index]
        name = s if isinstance(s, str) else "lambda"
        selected = (
            f"At {name} = {strength:.4g}, {len(table):,} of {count(len(self.blueprint.widths), 'term')} selected:"
        )
        notes = [f"folds: the share that select the term, of {self._record.folds}."]
        if len(table):
            notes.append(STANDARDISED)
        notes += [f"{NO_P_VALUES} inference() gives valid ones.", *self._notes()]
        return TableResult(["Call:", self._recipe.call(), "", selected], table, notes)

    @public
    def inference(self, splits: int = 50, *, level: float = 0.95, seed: int = 1) -> TableResult:
        """P-values and intervals that allow for the selection and the many columns. R: ``hdi::multi.split``.

        Parameters
        ----------
        splits : int
            How many times to split the rows into a half that selects columns and a half that fits them.

        Returns
        -------
        TableResult
            For each column: its median estimate, a simultaneous interval, the share of splits that select it, and a
            p-value that controls the family-wise error.

        Examples
        --------
        >>> from statlearn import cv_glmnet, dataset
        >>> table = cv_glmnet("mpg ~ weight + year + acceleration", dataset("auto")).inference(10).table
        >>> list(table.index[table["p_value"] < 0.05])
        ['weight', 'year']
        """
        from statlearn.models.penalised.sample_splitting import inference_table, split_estimates

        check_level(level)
        whole("splits", splits)
        if not self.alpha:
            raise ValueError(
                "Ridge selects no columns, so there is no selection to split for. Use alpha above 0, or lm or glm."
            )
        training = needed(self._training)
        if not self._record.rows_are_independent:
            raise ValueError(
                "Sample splitting needs independent rows, and these folds say that the rows come in groups or in time."
            )
        if not isinstance(training.problem, NetProblem):
            raise ValueError(
                "Sample splitting needs the training rows, and a fit to a Dask DataFrame does not hold them. "
                "Fit to the .compute() of the data or of a sample."
            )
        loss, truth = self._loss("deviance"), self._observed.y
        found = split_estimates(training.problem, training.settings, loss, truth, splits, seed)
        names = self.blueprint.names[int(self.blueprint.terms.intercept) :]
        if self.response_spec.kind == "classes":
            first, *others = self.response_spec.classes
            names = [f"{name} ({other} against {first})" for other in others for name in names]
        return inference_table(found, names, level)

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The cross-validated loss against lambda. R: ``plot(fit)``.

        Returns
        -------
        Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from statlearn import cv_glmnet, dataset
        >>> cv_glmnet("mpg ~ weight + year", dataset("auto")).plot(Figure().subplots()).get_ylabel()
        'cross-validated mse'
        """
        record = self._record

        def label(curve: Curve, gamma: float) -> str:
            parts = [f"α = {curve.alpha:g}"] if len(record.curves) > 1 else []
            if len(curve.gammas) > 1:
                parts.append(f"γ = {gamma:g}")
            return ", ".join(parts)

        curves = {
            label(curve, gamma): (curve.lambdas, estimates)
            for curve in record.curves
            for gamma, estimates in zip(curve.gammas, curve.estimates, strict=True)
            if curve is record.curve or gamma == self.gamma_min
        }
        errors = record.curve.errors[record.places["lambda.min"].gamma]
        marks = {"lambda.min": self.lambda_min, "lambda.1se": self.lambda_1se}
        return cv_plot(ax, curves, label(record.curve, self.gamma_min), errors, self.nzero, marks, record.loss_name)

    def _chosen(self, name: str) -> tuple[float, float]:
        """The lambda and the gamma."""
        name = name.replace("_", ".")
        one_of("s", name, ("lambda.1se", "lambda.min"))
        curve, place = self._record.curve, self._record.places[name]
        return float(curve.lambdas[place.lambda_]), float(curve.gammas[place.gamma])

    def _resolve(self, s: Chosen | ArrayLike, gamma: float | None) -> tuple[ArrayLike, float]:
        lambdas, usual = self._chosen(s) if isinstance(s, str) else (s, self.gamma_1se)
        return lambdas, usual if gamma is None else gamma

    @property
    def _family(self) -> Family | None:
        return glm_family(self._path_record.family)

    def _means(self, new: NewRows) -> Matrix:
        return self.glmnet_fit._means(new, *self._chosen("lambda.1se"))

    def _complexity(self) -> tuple[str, float]:
        selected = self.glmnet_fit.df[self._record.places["lambda.1se"].lambda_]
        return "coefficients", float(selected + self.blueprint.terms.intercept)

    def _diagnostic_plots(self, figure: "Figure") -> bool:
        self.plot(figure.add_subplot(2, 1, 1))
        self.glmnet_fit.plot(
            figure.add_subfigure(figure.add_gridspec(2, 1)[1]).subplots(1, self._path_record.path.values.shape[1])
        )
        return True

    def _blocks(self) -> list[Block]:
        record, curve = self._record, self._record.curve
        rows, columns = np.transpose([record.places["lambda.min"], record.places["lambda.1se"]])
        table = {"Gamma": curve.gammas[rows]} if len(curve.gammas) > 1 else {}
        table |= {"Lambda": curve.lambdas[columns], "Index": columns + 1, "Measure": curve.estimates[rows, columns]}
        table |= {"SE": curve.errors[rows, columns], "Nonzero": self.nzero[columns]}
        lines = [f"Measure: {record.loss}; {record.folds}"]
        if len(record.curves) > 1:
            lines.append(f"Alpha: {self.alpha:g}, the best of {', '.join(f'{one.alpha:g}' for one in record.curves)}")
        grid = frame_grid(pd.DataFrame(table, ["min", "1se"]))
        return [*super()._blocks(), "", *lines, "", grid, *self._cut_short()]

    def _cut_short(self) -> list[str]:
        """A note where the best lambda is the last of a path that glmnet's early stop did not end."""
        lambdas, arguments = self.lambda_, self._recipe.arguments
        if len(lambdas) == 1 or not 0 < self.lambda_min == lambdas[-1]:
            return []
        if arguments.get("lambda_") is not None:
            remedy = f"add values below {lambdas[-1]:.4g} to lambda_"
        elif len(lambdas) == int(arguments.get("nlambda", NetSettings.nlambda)):  # a loaded fit has it as text
            remedy = f"pass lambda_min_ratio={lambdas[-1] / lambdas[0] / _FURTHER:.3g}"
        else:
            return []
        return ["", f"lambda.min is the path's last lambda, so a smaller one may do better. To go further, {remedy}."]

    def _saved(self) -> dict[str, Any]:
        record = self._record
        loss = {"name": record.loss_name, "higher_is_better": record.higher_is_better}
        return {
            "glmnet": self.glmnet_fit._saved(),
            "glmnet_call": saved_recipe(self.glmnet_fit._recipe),
            "curves": [vars(curve) for curve in record.curves],
            "chosen": record.chosen,
            "loss": loss | {"threshold": record.cost_threshold},
            "fold_paths": [saved_path(replace(path, relaxed=None)) for path in record.fold_paths],
            "folds": record.folds,
        }

    @classmethod
    def _loaded(cls, saved: dict[str, Any], *common: Any) -> Self:
        blueprint = common[1].blueprint
        path_record = loaded_record(saved["glmnet"], blueprint, common[2])
        classes, columns = path_record.path.values.shape[1], sum(blueprint.widths) + 1
        curves = tuple(Curve(**curve) for curve in saved["curves"])
        record = CvRecord(
            curves=curves,
            chosen=range(len(curves))[saved["chosen"]],  # which checks it
            loss_name=saved["loss"]["name"],
            higher_is_better=saved["loss"]["higher_is_better"],
            cost_threshold=saved["loss"]["threshold"],
            fold_paths=tuple(loaded_path(path, classes, columns) for path in saved["fold_paths"]),
            folds=saved["folds"],
        )
        path_fields: Any = (loaded_recipe(saved["glmnet_call"], glmnet), *common[1:], path_record, None)
        fields: Any = (*common, Glmnet(*path_fields), record, path_record, None)
        return cls(*fields)
