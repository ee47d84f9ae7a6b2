"""What cv_glmnet returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Vector, read_only
from statlearn.base.errors import check_level, count, one_of
from statlearn.models.model_call import ModelCall, SavedCall
from statlearn.models.penalised.path_fit import Glmnet
from statlearn.models.penalised.penalised_fit import Chosen, Lambdas, PenalisedFit
from statlearn.models.penalised.plots import cv_plot
from statlearn.models.penalised.records import Curve, CvRecord
from statlearn.models.penalised.selected import NO_P_VALUES, STANDARDISED, share_of_folds
from statlearn.models.penalised.solver.problem import NetProblem, NetSettings
from statlearn.output.document import Block
from statlearn.output.grids import frame_grid
from statlearn.output.table_result import TableResult
from statlearn.resampling.loss_choice import find_loss

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FURTHER = 100  # how much further a path that was cut short is advised to go


@dataclass(frozen=True, eq=False, repr=False)
class CvGlmnet(PenalisedFit):
    """A penalised path with its cross-validated losses, as `cv_glmnet` gives it. R: an object of class ``cv.glmnet``.

    With several alphas, every field but `table` describes the best one.
    """

    _validation: CvRecord
    _path_call: ModelCall | SavedCall
    _path_warnings: tuple[str, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        for path in self._validation.fold_paths:
            path.check_sizes(self._record.path.values.shape[1], sum(self.blueprint.widths) + 1)

    @cached_property
    def glmnet_fit(self) -> Glmnet:
        """The path for all the rows. R: ``fit$glmnet.fit``."""
        return Glmnet(
            self._path_call,
            self.training,
            self._record,
            warnings=self._path_warnings,
            threshold=self.threshold,
            _problem=self._problem,
        )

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
        return read_only(self._validation.curve.estimates[-1])

    @property
    def cvsd(self) -> Vector:
        """The standard error of `cvm`. R: ``fit$cvsd``."""
        return read_only(self._validation.curve.errors[-1])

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
        counts = np.count_nonzero(self._record.path.values[..., 1:], axis=2)
        return np.ceil(np.median(counts, axis=1)).astype(int)

    @property
    def table(self) -> pd.DataFrame:
        """A row for every alpha, gamma and lambda that was tried, with its `cvm` and `cvsd`."""
        rows = [
            pd.DataFrame({"alpha": curve.alpha, "gamma": gamma, "lambda": curve.lambdas, "cvm": cvm, "cvsd": cvsd})
            for curve in self._validation.curves
            for gamma, cvm, cvsd in zip(curve.gammas, curve.estimates, curve.errors, strict=True)
        ]
        return pd.concat(rows, ignore_index=True)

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
        reading = self._at_one(s, None)
        strength = float(reading.lambdas[0])
        table = self._selected(reading, folds=share_of_folds(self._listing, self._validation.fold_paths, strength))
        name = s if isinstance(s, str) else "lambda"
        selected = f"At {name} = {strength:.4g}, {len(table):,} of {count(len(self._listing.labels), 'term')} selected:"
        notes = [f"folds: the share that select the term, of {self._validation.folds}."]
        if len(table):
            notes.append(STANDARDISED)
        p_values = NO_P_VALUES if self._record.family == "cox" else f"{NO_P_VALUES} inference() gives valid ones."
        notes += [p_values, *self._notes()]
        return TableResult(["Call:", self.call.text(), "", selected], table, notes)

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
        if self._record.family == "cox":
            raise ValueError(
                'Sample splitting is not available for family="cox". Select on some rows, and fit coxph to the others.'
            )
        if not self.alpha:
            raise ValueError(
                "Ridge selects no columns, so there is no selection to split for. Use alpha above 0, or lm or glm."
            )
        own = self._live_problem()
        if not self._validation.rows_are_independent:
            raise ValueError(
                "Sample splitting needs independent rows, and these folds say that the rows come in groups or in time."
            )
        if not isinstance(own.problem, NetProblem):
            raise ValueError(
                "Sample splitting needs the training rows, and a fit to a Dask DataFrame does not hold them. "
                "Fit to the .compute() of the data or of a sample."
            )
        truth = self.training.in_memory().response.y
        loss = find_loss("deviance", self.response_spec, [self.family()], truth, choosing=True, densities=False)
        found = split_estimates(own.problem, own.settings, loss, truth, splits, seed)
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
        record = self._validation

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

    def complexity(self) -> tuple[str, float]:
        """The number of coefficients that are not zero at "lambda.1se"."""
        selected = self.glmnet_fit.df[self._validation.places["lambda.1se"].lambda_]
        intercepts = len(self._coefficient_names) - sum(self.blueprint.widths)
        return "coefficients", float(selected + intercepts)

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """The losses, and under them the coefficients' paths."""
        self.plot(figure.add_subplot(2, 1, 1))
        lower = figure.add_subfigure(figure.add_gridspec(2, 1)[1])
        self.glmnet_fit.plot(lower.subplots(1, self._record.path.values.shape[1]))
        return True

    def _chosen(self, name: str) -> tuple[float, float]:
        """The lambda and the gamma."""
        name = name.replace("_", ".")
        one_of("s", name, ("lambda.1se", "lambda.min"))
        curve, place = self._validation.curve, self._validation.places[name]
        return float(curve.lambdas[place.lambda_]), float(curve.gammas[place.gamma])

    def _resolved(self, s: Lambdas, gamma: float | None) -> tuple[ArrayLike, float]:
        s = "lambda.1se" if s is None else s
        lambdas, usual = self._chosen(s) if isinstance(s, str) else (s, self.gamma_1se)
        return lambdas, usual if gamma is None else gamma

    def _measures(self) -> dict[str, float]:
        return {"lambda_min": self.lambda_min, "lambda_1se": self.lambda_1se, "nobs": self.nobs()}

    def _without_rows(self) -> Self:
        fold_paths = tuple(replace(path, relaxed=None) for path in self._validation.fold_paths)
        validation = replace(self._validation, fold_paths=fold_paths)
        return replace(super()._without_rows(), _validation=validation, _path_call=self._path_call.saved())

    def _blocks(self) -> list[Block]:
        record, curve = self._validation, self._validation.curve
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
        lambdas, arguments = self.lambda_, self.call.arguments
        if len(lambdas) == 1 or not 0 < self.lambda_min == lambdas[-1]:
            return []
        if arguments.get("lambda_") is not None:
            remedy = f"add values below {lambdas[-1]:.4g} to lambda_"
        elif len(lambdas) == int(arguments.get("nlambda", NetSettings.nlambda)):  # a loaded fit has it as text
            remedy = f"pass lambda_min_ratio={lambdas[-1] / lambdas[0] / _FURTHER:.3g}"
        else:
            return []
        return ["", f"lambda.min is the path's last lambda, so a smaller one may do better. To go further, {remedy}."]
