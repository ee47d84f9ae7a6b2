"""What a model gets from its linear predictor: predictions with errors, marginal means and slopes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import check_level, one_of, warn
from statlearn.base.threads import serial_blas
from statlearn.base.types import DataLike, Grouping, Names, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_spec import row_values
from statlearn.inference.covariance import Covariance, Vcov, covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.grid_survey import TooManyValuesError
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.means.joint_tests import JointTests, joint_tests
from statlearn.inference.means.marginal_means import MeansRequest
from statlearn.inference.means.result import MarginalMeans, tabulated
from statlearn.inference.means.weighting import CellWeights
from statlearn.inference.prediction import PredictionType, RowsToPredict, prediction_type
from statlearn.inference.prediction_errors import estimable_eta, term_contributions, with_uncertainty
from statlearn.inference.protocols import family_of
from statlearn.inference.slopes import average_slopes
from statlearn.inference.training import SavedTraining
from statlearn.models.fit import Fit
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.tables.table import Table
from statlearn.tables.values import take, vector

_GRID_PARAMETERS = parameter_table("""
specs : str or list of str, optional
    The columns to give a mean for each combination of: a name, a list, or a formula such as ``"~ a * b | c"``.
    The response of `multinom` or `polr` counts as one more factor. Without any, the grand mean.
by : str or list of str, optional
    Further columns, within whose combinations `pairs` and `contrast` compare the means.
at : dict, optional
    Values to use for some columns, as in ``{"dose": [1, 2]}``.
nesting : {"auto", None}
    Whether to average a nested factor within the factors that hold it, or to cross all factors.
weights : {"equal", "proportional", "outer", "cells", "flat"} or array
    Of the cells that are averaged over: alike; by the counts of the averaged factors' combinations; by the product
    of each one's own counts; by the counts within each mean; alike but without empty cells; or your own numbers.
""")


@dataclass(frozen=True, eq=False, repr=False)
class PredictorVerbs(Fit):
    """For a model whose means come from its estimates through a linear predictor, by default with no link."""

    estimates: Estimates = field(kw_only=True)

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the means. Users call ``predict(type="link")``."""
        return LinearPredictor()

    def means(self, new: NewRows) -> Matrix:
        """The mean of each row of the design in `new` or, for classes, a row of probabilities. Users call `predict`."""
        with np.errstate(all="ignore"):
            means = self.linear_predictor().inverse(estimable_eta(self, new))
        return means if self.response_spec.kind == "classes" else means[:, -1]

    def _with_errors(
        self, vcov: Vcov | None, cluster: Grouping | None, for_means: bool = True
    ) -> tuple[Self, Covariance]:
        fit = self.for_means()
        return fit, covariance(fit, vcov, cluster, for_means)

    def _column_means(self) -> Vector:
        design = self.training.in_memory().frame.design
        return design.tdot(np.ones(design.n)) / design.n

    def _without_rows(self) -> Self:
        """A reference grid stays, so that the loaded model has marginal means."""
        fit = super()._without_rows()
        try:
            grid = self.training.grid
        except TooManyValuesError:
            return fit
        kept = grid and grid.for_saving(self.blueprint, self.nobs())
        return replace(fit, training=SavedTraining.of(fit.training, fit.training.ranges, kept))

    @public
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        *,
        type: PredictionType | None = None,
        se_fit: bool = False,
        interval: Literal["none", "confidence", "prediction"] | None = None,
        level: float = 0.95,
        weights: PerRow | None = None,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """A prediction for each row. R: ``predict``.

        Parameters
        ----------
        type : {"link", "response", "probs", "class", "terms"}, optional
            "response" is the mean, "probs" has a column for each class, and "terms" one for each term's share of the
            linear predictor. By default "link"; for `multinom` and `polr`, which have no one predictor, "class".
        se_fit : bool
            Whether to add the standard error of each mean.
        interval : {"confidence", "prediction"}, optional
            An interval for the mean or, where errors are normal, for a new response.
        weights : str or array, optional
            The new rows' weights, for prediction intervals.
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        Series or DataFrame
            On the index of `newdata`, with NaN for an incomplete row. With errors or intervals, the columns are `fit`,
            `lwr`, `upr` and `se_fit`. For a Dask DataFrame it is lazy.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ horsepower", sl.dataset("auto")).predict({"horsepower": [98]}, interval="prediction")
                 fit        lwr        upr
        0  24.467077  14.809396  34.124758
        """
        return self._predicted(RowsToPredict.of(self, newdata, unseen, offset), type, se_fit, interval, level, weights)

    def _predicted(
        self,
        rows: RowsToPredict,
        type: str | None,
        se_fit: bool,
        interval: str | None,
        level: float,
        weights: PerRow | None,
        predictor: LinearPredictor | None = None,
    ) -> pd.Series | pd.DataFrame:
        interval, predictor = None if interval == "none" else interval, predictor or self.linear_predictor()
        if predictor.classes:
            kind = prediction_type(self.response_spec, type or "class")
            if se_fit or interval:
                raise ValueError("A class's probability has no standard error here. emmeans and avg_slopes give them.")
        else:
            default = "response" if predictor.averages_means else "link"
            kind = prediction_type(self.response_spec, type or default, "link", "terms")
        one_of("interval", interval, (None, "confidence", "prediction"))
        check_level(level)
        if weights is not None and interval != "prediction":
            raise ValueError('weights= only matters with interval="prediction".')
        if kind not in ("link", "response") and (se_fit or interval):
            raise ValueError(f"type={kind!r} has no standard errors or intervals.")
        if se_fit or interval:
            noise = self._new_variances(rows, weights) if interval == "prediction" else 0.0
            table = with_uncertainty(self, predictor, rows.new, kind == "response", level if interval else None, noise)
            names = [name for name in table if se_fit or name != "se_fit"]
            return rows.labelled(np.column_stack([table[name] for name in names]), names)
        if kind == "link":
            return rows.labelled(estimable_eta(self, rows.new, predictor)[:, 0])
        if kind == "terms":
            return rows.labelled(term_contributions(self, rows.new, self._column_means()), self.blueprint.terms.labels)
        return rows.from_means(self.means(rows.new), kind, self.threshold)

    @np.errstate(divide="ignore")
    def _new_variances(self, rows: RowsToPredict, weights: PerRow | None) -> Vector | float:
        family = family_of(self)
        dispersion = self.estimates.dispersion
        source = rows.source
        if family is None or not family.is_gaussian or family.link.name != "identity":
            raise ValueError('interval="prediction" needs normal errors. For the mean, use interval="confidence".')
        if weights is not None:
            table, used = (source, rows.new.rows) if isinstance(source, Table) else (source.spec.table, source.rows)
            values = vector(row_values(table, "weights", weights))
            if (values < 0).any():
                raise ValueError(f"weights must not be negative, and one is {np.nanmin(values):g}.")
            return dispersion / (values if used is None else take(values, used))
        if not isinstance(source, Table):
            return dispersion / self.training.in_memory().response.row_weights
        if self.blueprint.weights is not None:
            warn(
                "The fit is weighted, and these prediction intervals are for rows of weight 1. Give theirs as weights=."
            )
        return dispersion

    @public
    @documented(_GRID_PARAMETERS)
    def emmeans(
        self,
        specs: Names | None = None,
        by: Names | None = None,
        *,
        at: Mapping[str, object] | None = None,
        nesting: Literal["auto"] | None = "auto",
        weights: CellWeights = "equal",
        offset: float | None = None,
        type: Literal["link", "response"] | None = None,
        mode: Literal["latent", "prob"] | None = None,
        level: float = 0.95,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> MarginalMeans:
        """Estimated marginal means: other factors are averaged over equally, and other numbers held at their means.

        R: ``emmeans::emmeans``.

        Parameters
        ----------
        offset : float, optional
            In place of the model's offset. Under a log link, 0 gives rates per unit of exposure.
        type : {"link", "response"}, optional
            "response" undoes the link, or a logarithm or square root on the left of the formula. For `multinom` and
            `polr` it gives each class's probability. By default "link", and for `multinom` "response".
        mode : {"latent", "prob"}, optional
            R's names for the two types of `multinom` and `polr`.

        Returns
        -------
        MarginalMeans
            With `table`, and `pairs`, `contrast`, `confint`, `test`, `cld`, `plot` and `emmip`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("Sepal.Width ~ Species", sl.dataset("iris")).emmeans("Species").table["emmean"].round(3).tolist()
        [3.428, 2.77, 2.974]
        """
        one_of("type", type, (None, "link", "response"))
        one_of("mode", mode, (None, "latent", "prob") if self.linear_predictor().classes else [None])
        if mode is not None and type is not None and (mode == "prob") != (type == "response"):
            raise ValueError(f"mode={mode!r} and type={type!r} ask for different scales. Give one of them.")
        scale = type or {"latent": "link", "prob": "response", None: self.linear_predictor().default_scale}[mode]
        request = MeansRequest.of(*self._with_errors(vcov, cluster), specs, by, at, nesting, weights, offset)
        return tabulated(request.means(scale == "response"), level, has_ends=True)

    @public
    @documented(_GRID_PARAMETERS)
    def emtrends(
        self,
        specs: Names | None = None,
        var: str | None = None,
        *,
        by: Names | None = None,
        at: Mapping[str, object] | None = None,
        nesting: Literal["auto"] | None = "auto",
        weights: CellWeights = "equal",
        delta_var: float | None = None,
        mode: Literal["latent", "prob"] | None = None,
        level: float = 0.95,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> MarginalMeans:
        """The linear predictor's slope in one number, averaged as `emmeans` averages. R: ``emmeans::emtrends``.

        Parameters
        ----------
        var : str
            The numeric column. Its slope is taken at its mean, or at its values in `at`.
        delta_var : float, optional
            The step over which the slope is measured. By default a thousandth of the column's range, as in R.
        mode : {"latent", "prob"}, optional
            For `multinom` and `polr`: the slope on the latent scale, or that of each class's probability.

        Returns
        -------
        MarginalMeans
            With `table`, and `pairs`, `contrast` and `test`.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.lm("Sepal.Length ~ Petal.Length * Species", sl.dataset("iris"))
        >>> fit.emtrends("Species", var="Petal.Length").table["Petal.Length.trend"].round(3).tolist()
        [0.542, 0.828, 0.996]
        """
        if var is None:
            raise TypeError('emtrends needs the column whose slope to take, as in emtrends("group", var="x").')
        predictor = self.linear_predictor()
        one_of("mode", mode, (None, "latent", "prob") if predictor.classes else [None])
        by_class = mode == "prob" or (
            mode is None
            and (bool(predictor.classes) or predictor.averages_means)
            and predictor.default_scale == "response"
        )
        request = MeansRequest.of(*self._with_errors(vcov, cluster), specs, by, at, nesting, weights)
        return tabulated(request.trends(var, delta_var, by_class), level, has_ends=True)

    @public
    @documented(_GRID_PARAMETERS)
    def joint_tests(
        self,
        by: Names | None = None,
        *,
        at: Mapping[str, object] | None = None,
        nesting: Literal["auto"] | None = "auto",
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> JointTests:
        """A test of each term among the marginal means: type 3, whatever the coding. R: ``emmeans::joint_tests``.

        Parameters
        ----------
        by : str or list of str, optional
            Columns within whose combinations the other terms are tested.

        Returns
        -------
        JointTests
            A row for each main effect and interaction.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("body_mass_g ~ species * sex", sl.dataset("penguins")).joint_tests().table["df1"].tolist()
        [2.0, 1.0, 2.0]
        """
        return joint_tests(*self._with_errors(vcov, cluster), by, at, nesting)

    @public
    @serial_blas()
    def avg_slopes(
        self,
        variables: Names | None = None,
        by: Grouping | None = None,
        *,
        type: Literal["response", "link"] = "response",
        level: float = 0.95,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> TableResult:
        """Each column's slope through all its terms, averaged over the training rows.

        A factor gets each level's difference from the first. R: ``marginaleffects::avg_slopes``.

        Parameters
        ----------
        variables : str or list of str, optional
            The columns. By default, all that the terms use.
        by : str, list or array, optional
            Groups to average within: a column, several for their combinations, or one label per row.
        type : {"response", "link"}
            The scale of the prediction whose slope is taken.

        Returns
        -------
        TableResult
            A row for each slope or difference; for `multinom` and `polr`, one for each class, which is in `y_level`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ poly(year, 2)", sl.dataset("auto")).avg_slopes().table["estimate"].round(2).tolist()
        [1.22]
        """
        one_of("type", type, ("response", "link"))
        return average_slopes(*self._with_errors(vcov, cluster, False), variables, by, type == "response", level)
