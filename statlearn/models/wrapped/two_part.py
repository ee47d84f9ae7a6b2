"""What zeroinfl and hurdle share: a model of counts, joined to a model of the zeros."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, TypeVar, get_args

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, one_of
from statlearn.base.types import DataLike, PerRow, Unseen
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.specials import Specials
from statlearn.inference.covariance import Covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.prediction import RowsToPredict
from statlearn.inference.summary import Summary
from statlearn.inference.table_rows import Row, part_rows
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.training_data import training_rows
from statlearn.models.wrapped.adapter import Wrapped, in_statsmodels
from statlearn.models.wrapped.basis import Basis, weighted_rows
from statlearn.models.wrapped.likelihood import Maximum, Part, RowLikelihood, maximise
from statlearn.models.wrapped.second_part import (
    learn_two_parts,
    second_blueprint,
    second_design,
    second_names,
    second_part_specials,
)
from statlearn.output.numbers import format_number
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.families import Family, find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import fit_glm
from statlearn.solvers.links import LINKS, Link

Dist = Literal["poisson", "negbin", "geometric"]
ZeroLink = Literal["logit", "probit"]
Kind = TypeVar("Kind", bound="TwoPart")

_STARTING_STEPS = 4  # few enough that separation does not carry the start far away
_MOST_THETA = 1e4  # times the mean count; beyond it the likelihood is Poisson's, and mostly rounding
_STEP = 1e-5  # in a predictor, for the slopes of the mean


def count_probability(counts: Vector | int, mu: Vector, theta: float) -> Vector:
    """Under the count model alone. An infinite theta gives Poisson's."""
    from scipy import stats

    return stats.poisson.pmf(counts, mu) if np.isinf(theta) else stats.nbinom.pmf(counts, theta, theta / (theta + mu))


@dataclass(frozen=True, kw_only=True)
class _TwoPredictors(LinearPredictor):
    """The count's predictor and the zeros'. The link scale is the count's."""

    width: int  # of the count's design
    zero_width: int
    share: Callable[[Matrix], Vector]

    def design(self, new: NewRows) -> Design:
        return Design.of(np.hstack([new.design.dense(), second_design(new)[0].dense()]), False)

    def eta(self, values: Vector, new: NewRows) -> Matrix:
        zero_design, zero_offset = second_design(new)
        counts = new.design.dot(values[: self.width]) + (0 if new.offset is None else new.offset)
        zeros = zero_design.dot(values[self.width :]) + (0 if zero_offset is None else zero_offset)
        return np.column_stack([counts, zeros])

    def inverse(self, eta: Matrix) -> Matrix:
        return (self.share(eta) * self.link.inverse(eta[:, 0]))[:, None]

    def slopes(self, eta: Matrix, mu: Matrix, which: int) -> Matrix:
        steps = _STEP * np.eye(2)
        return np.hstack([self.inverse(eta + step) - self.inverse(eta - step) for step in steps]) / (2 * _STEP)

    def gradient(self, by_column: Matrix, size: int) -> Vector:
        return np.append(by_column[: self.width, 0], by_column[self.width :, 1])

    def link_rows(self, matrix: Matrix, size: int) -> Matrix:
        return super().link_rows(matrix[:, : self.width], size)

    def marginal_terms(self, blueprint: Blueprint, kept: Sequence[str]) -> Index:
        if not blueprint.terms.specials:
            return blueprint.assign
        return np.append(blueprint.assign, np.full(self.zero_width, len(blueprint.widths) + 1))


@dataclass(frozen=True, eq=False, repr=False)
class TwoPart(Wrapped):
    """A model of counts whose zeros have a model of their own.

    Attributes
    ----------
    link : Link
        Of the model for the zeros. The counts have a log link.
    theta : float
        The negative binomial's shape: 1 for "geometric", and infinite for "poisson". R: ``fit$theta``.
    se_logtheta : float
        The standard error of its logarithm, if it was estimated. R: ``fit$SE.logtheta``.
    """

    theta: float
    se_logtheta: float
    zero_model: ClassVar[str]  # what its linear predictor is for, in words

    @abstractmethod
    def _share(self, eta: Matrix) -> Vector:
        """What multiplies the count model's probability of every count above zero, and so its mean."""

    @abstractmethod
    def _zero(self, eta: Matrix) -> Vector:
        """R's prediction of type "zero"."""

    @classmethod
    def formula_specials(cls) -> Specials:
        """The part of the formula after the bar."""
        return second_part_specials()

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the means. Users call `predict`."""
        width = len(self.blueprint.names)
        zero_width = len(self.estimates.names) - width
        return _TwoPredictors(
            LINKS["log"],
            "emmean",
            True,
            "response",
            averages_means=True,
            share=self._share,
            width=width,
            zero_width=zero_width,
        )

    def coefficient_rows(self) -> list[Row]:
        """What each estimate is, for `model_table`. Under a probit link, those for the zeros have no ratios."""
        first = self.blueprint
        zeros = part_rows(second_blueprint(first) or first, len(first.names), "zero")
        return [*part_rows(first, 0, "count"), *(replace(row, has_ratio=self.link.name == "logit") for row in zeros)]

    def table_rows(self) -> dict[str, float]:
        """What `model_table` shows beneath the coefficients."""
        return {"Theta": self.theta} if np.isfinite(self.se_logtheta) else {}

    def table_notes(self) -> list[str]:
        """What a reader of `model_table` needs. The zeros' signs mean the opposite in zeroinfl and in hurdle."""
        zeros = f"the {self.link.name} of {self.zero_model}"
        return [f"The count part is for the log of the count's mean, and the zero part for {zeros}."]

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> Summary:
        own = self.table_notes()
        if np.isfinite(self.se_logtheta):
            theta, error = format_number(self.theta), format_number(self.se_logtheta)
            own.append(f"Theta = {theta}, and Log(theta) has a standard error of {error}.")
        return Summary(self.call.text(), (*own, *notes), self.estimates, found)

    @public
    @by_partition
    def predict(  # type: ignore[override]
        self,
        newdata: DataLike | None = None,
        *,
        type: Literal["response", "count", "zero", "prob"] = "response",
        at: Sequence[int] | None = None,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """A prediction for each row. R: ``predict``.

        Parameters
        ----------
        type : {"response", "count", "zero", "prob"}
            The mean; the count model's own mean; "zero", which for `zeroinfl` is the probability of an excess zero,
            and for `hurdle` the first over the second; or each count's probability.
        at : list of int, optional
            The counts for "prob". By default, from 0 to the largest in the training rows.
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        Series or DataFrame
            On the index of `newdata`, with NaN for an incomplete row.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.hurdle("I(pmax(round(mpg) - 20, 0)) ~ weight", sl.dataset("auto"))
        >>> fit.predict({"weight": [3000]}, type="prob", at=[0, 1]).shape
        (1, 2)
        """
        if type in ("probs", "class"):
            raise ValueError(f'{self.response_spec.label} is a number. For its probabilities, pass type="prob".')
        one_of("type", type, ("response", "count", "zero", "prob"))
        if at is not None and type != "prob":
            raise ValueError('at= only matters with type="prob".')
        rows = RowsToPredict.of(self, newdata, unseen, offset)
        eta = self.linear_predictor().eta(self.estimates.values, rows.new)
        mu, share = LINKS["log"].inverse(eta[:, 0]), self._share(eta)
        if type != "prob":
            return rows.labelled({"response": share * mu, "count": mu, "zero": self._zero(eta)}[type])
        at = range(int(self.training.in_memory().response.y.max()) + 1) if at is None else at
        counts = np.array([whole("at", one, 0) for one in np.ravel(at)])
        found = share[:, None] * count_probability(counts, mu[:, None], self.theta)
        found[:, counts == 0] += 1 - share[:, None]
        return rows.labelled(found, list(map(str, counts)))

    @public
    def residuals(self, type: Literal["pearson", "response"] = "pearson") -> pd.Series:
        """The training rows' residuals. R: ``residuals``.

        Parameters
        ----------
        type : {"pearson", "response"}
            Their kind.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.hurdle("I(pmax(round(mpg) - 20, 0)) ~ weight", sl.dataset("auto")).residuals())
        392
        """
        one_of("type", type, ("pearson", "response"))
        rows = self.training.in_memory()
        eta = self.linear_predictor().eta(self.estimates.values, rows.as_new())
        mu, share = LINKS["log"].inverse(eta[:, 0]), self._share(eta)
        residuals = np.sqrt(rows.response.row_weights) * (rows.response.y - share * mu)
        variance = share * mu * (1 + mu * (1 + 1 / self.theta - share))
        return rows.frame.by_row(residuals / np.sqrt(variance) if type == "pearson" else residuals)


@dataclass(frozen=True, eq=False)
class Structure:
    """How a kind of model joins its two parts."""

    # From the counts, the two parts' `exog`, the zeros' link, and whether the counts are negative binomial.
    # It takes the parameters of both parts, and then any alpha, which is one over theta.
    likelihood: Callable[[Vector, Matrix, Matrix, str, bool], RowLikelihood]
    is_hurdle: bool  # the zeros' model is then for a count above zero, and only those inform the counts'


def _counts(spec: ModelSpec) -> TrainingRows:
    training = training_rows(learn_two_parts(spec, repeats_first=True), "poisson")
    y, label = training.response.y[training.response.row_weights > 0], training.response_spec.label
    if len(fractions := y[y != np.round(y)]):
        raise DataError(
            f"{label} must be counts, and has {count(len(fractions), 'fraction')}, such as {fractions[0]:g}."
        )
    if y.all() or not y.any():
        raise DataError(f"The response {label} needs both zeros and larger counts. Without zeros, use glm or glm_nb.")
    return training


def _part(basis: Basis, y: Vector, family: Family, weights: Vector, offset: Vector | None) -> Part:
    problem = Problem(Design.of(basis.columns, False), y, family, weights, offset)
    return Part(basis, fit_glm(problem, maxit=_STARTING_STEPS).beta, offset)


def _maximum(structure: Structure, rows: TrainingRows, dist: str, link: Link, maxit: int) -> Maximum:
    y, weights, names = rows.response.y, rows.response.row_weights, rows.blueprint.names
    count_weights = weights * (y > 0) if structure.is_hurdle else weights
    zero_design, zero_offset = second_design(rows.as_new())
    zero_names = [f"zero_{name}" for name in second_names(rows.blueprint) or names]
    what = "The model of the counts above zero" if structure.is_hurdle else "The model of the counts"
    counts = Basis.of(rows.frame.design, [f"count_{name}" for name in names], count_weights, what)
    zeros = Basis.of(zero_design, zero_names, weights, "The model of the zeros")
    parts = [
        _part(counts, y, find_family("poisson"), count_weights, rows.frame.offset),
        _part(zeros, 1.0 * ((y > 0) == structure.is_hurdle), find_family("binomial", link.name), weights, zero_offset),
    ]
    likelihood = structure.likelihood(y, parts[0].exog, parts[1].exog, link.name, dist != "poisson")
    if dist == "poisson":
        return maximise(likelihood, parts, weights, maxit)
    if dist == "geometric":
        return maximise(lambda params: likelihood([*params, np.ones(1)]), parts, weights, maxit)
    most = np.log(_MOST_THETA * y[y > 0].mean())

    def with_log_theta(params: Sequence[Vector]) -> Vector:
        log_theta = params[2].sum(keepdims=True)
        return likelihood([*params[:2], np.exp(-log_theta)]) if log_theta < most else np.full(len(y), np.nan)

    shape = Part(Basis(np.ones((len(y), 1)), np.eye(1), ["Log(theta)"]), np.zeros(1))
    found = maximise(with_log_theta, [*parts, shape], weights, maxit)
    if found.warnings or found.values[-1] > most / 2:
        limit = _maximum(structure, rows, "poisson", link, maxit)
        if limit.loglik >= found.loglik or found.values[-1] > most - 1:
            note = 'The counts vary no more than Poisson counts, so theta is infinite: this is dist="poisson".'
            return replace(limit, warnings=(note, *limit.warnings))
    return found


def fit_two_parts(
    kind: type[Kind],
    structure: Structure,
    fitter: Callable[..., Kind],
    spec: ModelSpec,
    data: DataLike | None,
    dist: Dist,
    link: ZeroLink,
    maxit: int,
) -> Kind:
    one_of("dist", dist, get_args(Dist))
    one_of("link", link, get_args(ZeroLink))
    training = _counts(spec)
    with in_statsmodels():
        found = _maximum(structure, weighted_rows(training), dist, LINKS[link], whole("maxit", maxit))
    theta, se_logtheta = 1.0 if dist == "geometric" else np.inf, np.nan
    names, values, root = found.names, found.values, found.root
    if names[-1] == "Log(theta)":  # R keeps it out of coef and vcov
        theta, se_logtheta = float(np.exp(values[-1])), float(np.linalg.norm(root[-1]))
        names, values, root = names[:-1], values[:-1], np.linalg.qr(root[:-1].T).R.T
    width, extra = len(training.blueprint.names), int(dist == "negbin")
    estimates = Estimates(
        names,
        values,
        root,
        columns=np.append(np.arange(width), np.full(len(names) - width, -1)),
        loglik=found.loglik,
        extra_parameters=extra,
        df_residual=training.nobs - len(names) - extra,
    )
    call = ModelCall.of(fitter, spec, data, dist=dist, link=link, maxit=maxit)
    return announced(
        kind(call, training, LINKS[link], theta, se_logtheta, estimates=estimates, warnings=found.warnings)
    )
