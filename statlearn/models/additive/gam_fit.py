"""What gam returns."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix
from statlearn.base.types import DataLike, Names, PerRow, Unseen
from statlearn.formula.specials import Specials
from statlearn.inference.covariance import Covariance
from statlearn.inference.prediction import PredictionType, RowsToPredict
from statlearn.inference.submodels import Submodels
from statlearn.inference.training import SavedTraining
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.smooth_verbs import SmoothVerbs
from statlearn.models.additive.summary import GamSummary
from statlearn.models.additive.term_tests import AdditiveDeviances, term_tests
from statlearn.models.additive.terms import SMOOTH_TERMS
from statlearn.models.fit import Fit
from statlearn.models.refits import Refits
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.output.document import Block, Heading, NamedValues
from statlearn.output.numbers import format_number
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition


class AdditiveRefits(Refits):
    def coefficients(self, fit: Fit) -> pd.Series:
        """Just the parametric ones, since each resample has its own bases."""
        return super().coefficients(fit).iloc[: len(fit.blueprint.assign)]


@dataclass(frozen=True, eq=False, repr=False)
class Gam(SmoothVerbs, EstimateVerbs[GamSummary], ClassifierVerbs):
    """An additive model, as `gam` gives it. R: an object of class ``gam``.

    Its covariance is mgcv's Bayesian one. A smooth's coefficients belong to statlearn's own basis, so read the curve
    from `plot` or ``predict(type="terms")``.
    """

    @classmethod
    def formula_specials(cls) -> Specials:
        """s(), te() and ti()."""
        return SMOOTH_TERMS

    def submodels(self) -> Submodels:
        """What `anova` of several fits needs."""
        return AdditiveDeviances(self.estimates, self._record, self._smooths)

    def refits(self) -> Refits:
        """Each fold and resample learns its own knots and smoothness."""
        return AdditiveRefits(self)

    def complexity(self) -> tuple[str, float]:
        """The effective number of coefficients, for the one-SE rule."""
        return "coefficients", float(self._record.edf.sum())

    def caveats(self) -> list[str]:
        """Its warnings, and any basis that looks too small."""
        return [*self._record.basis_notes, *super().caveats()]

    @property
    def edf(self) -> pd.Series:
        """Each coefficient's effective degrees of freedom. The summary adds them up by smooth. R: ``fit$edf``."""
        return pd.Series(self._record.edf, self.estimates.names, copy=True)

    @property
    def sp(self) -> pd.Series:
        """The smoothing parameters, on mgcv's scale. R: ``fit$sp``."""
        names = [f"{s.label}{j + 1 if len(s.sp) > 1 else ''}" for s in self._smooths for j in range(len(s.sp))]
        return pd.Series(self._record.sp, names, copy=True)

    @property
    def gcv_ubre(self) -> float:
        """The least value of the GCV, UBRE, REML or ML score. R: ``fit$gcv.ubre``."""
        return self._record.score

    @property
    def scale(self) -> float:
        """The dispersion: known, or else Fletcher's estimate. R: ``fit$scale``."""
        return self.estimates.dispersion

    @property
    def theta(self) -> float | None:
        """A negative binomial's theta. R: ``fit$family$getTheta(TRUE)``."""
        return self._record.family.theta

    @property
    def converged(self) -> bool:
        """Whether the search for the smoothness reached a minimum. R: ``fit$converged``."""
        return self._record.converged

    @property
    def null_deviance(self) -> float:
        """The deviance with just an intercept and any offset. R: ``fit$null.deviance``."""
        return self._record.null_deviance

    @public
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        *,
        type: PredictionType | Literal["lpmatrix"] | None = None,
        se_fit: bool = False,
        interval: Literal["none", "confidence", "prediction"] | None = None,
        level: float = 0.95,
        weights: PerRow | None = None,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
        exclude: Names | None = None,
    ) -> pd.Series | pd.DataFrame:
        """A prediction for each row. R: ``predict.gam``.

        Parameters
        ----------
        type : {"link", "response", "probs", "class", "terms", "lpmatrix"}, optional
            By default "link". "terms" has a column for each term's share of it, and "lpmatrix" the columns that the
            coefficients multiply.
        se_fit : bool
            Whether to add the standard error of each mean, or of each term.
        interval : {"confidence", "prediction"}, optional
            An interval for the mean or, where errors are normal, for a new response.
        weights : str or array, optional
            The new rows' weights, for prediction intervals.
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.
        exclude : str or list of str, optional
            Smooths to take as zero, by their labels in the summary. Excluding a random effect predicts for a new group.

        Returns
        -------
        Series or DataFrame
            On the index of `newdata`. With errors or intervals, the columns are `fit`, `lwr`, `upr` and `se_fit`.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.gam("mpg ~ s(weight) + year", sl.dataset("auto"))
        >>> fit.predict({"weight": [2000], "year": [80]}, type="terms").round(1)
           year  s(weight)
        0  66.0        7.9
        """
        if exclude is not None:
            options = {"type": type, "se_fit": se_fit, "interval": interval, "level": level, "weights": weights}
            if newdata is None:
                raise ValueError("exclude= goes with new data. For the training rows, pass the data again.")
            excluded = [self._smooths[number] for number in self._numbers_of(exclude, "exclude")]
            if interval == "prediction" and (random := [smooth.label for smooth in excluded if smooth.is_random]):
                raise ValueError(
                    f"A prediction interval without {random[0]} would leave out how groups differ, and be too narrow. "
                    'Use interval="confidence" for the mean over groups.'
                )
            return self._without(exclude).predict(newdata, offset=offset, unseen=unseen, **options)  # type: ignore[arg-type]
        if type != "terms" and type != "lpmatrix":
            return super().predict(
                newdata,
                type=type,
                se_fit=se_fit,
                interval=interval,
                level=level,
                weights=weights,
                offset=offset,
                unseen=unseen,
            )
        if interval not in (None, "none") or (se_fit and type == "lpmatrix"):
            raise ValueError(f"type={type!r} has no intervals, and only terms have standard errors.")
        rows = RowsToPredict.of(self, newdata, unseen, offset)
        design = self.linear_predictor().design(rows.new)
        if type == "lpmatrix":
            return rows.labelled(design.dense(), self.estimates.names)
        shares, errors = self._term_shares(design, se_fit)
        shares[self.estimates.inestimable(rows.new.design)] = np.nan
        labels = [*self.blueprint.terms.labels, *self._labels]
        if not se_fit:
            return rows.labelled(shares, labels)
        return rows.labelled(np.hstack([shares, errors]), pd.MultiIndex.from_product([["fit", "se_fit"], labels]))

    def anova(self) -> TableResult:
        """A test of each parametric term and of each smooth. R: ``anova.gam``.

        Returns
        -------
        TableResult

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.gam("mpg ~ s(weight) + factor(origin)", sl.dataset("auto")).anova().table.index)
        ['factor(origin)', 's(weight)']
        """
        return term_tests(self.blueprint, self.estimates, self._record, self._labels)

    def _without(self, labels: Names) -> "Gam":
        """The same fit with some smooths at zero. New data need not have their variables."""
        dropped, estimates, record = self._numbers_of(labels, "exclude"), self.estimates, self._record
        left = [number for number in range(len(self._smooths)) if number not in dropped]
        owners = np.repeat(
            np.arange(-1, len(self._smooths)), [len(self.blueprint.assign), *(s.width for s in self._smooths)]
        )
        kept = np.flatnonzero(~np.isin(owners, dropped))
        sources = sorted({self._smooths[number].source for number in left})
        terms = replace(self.blueprint.terms, specials=tuple(self.blueprint.terms.specials[j] for j in sources))
        training = replace(SavedTraining.of(self.training, None, None), blueprint=replace(self.blueprint, terms=terms))
        names = [estimates.names[j] for j in kept]
        return replace(
            self,
            training=training,
            estimates=replace(
                estimates, names=names, values=estimates.values[kept], root=estimates.root[kept], columns=None
            ),
            _smooths=[replace(self._smooths[j], source=sources.index(self._smooths[j].source)) for j in left],
            _record=replace(record, edf=record.edf[kept], smooth_tests=record.smooth_tests[left]),
        )

    def _term_shares(self, design: AdditiveDesign, with_errors: bool) -> tuple[Matrix, Matrix]:
        blueprint, estimates = self.blueprint, self.estimates
        widths = [int(blueprint.terms.intercept), *blueprint.widths, *(smooth.width for smooth in self._smooths)]
        is_in_term = np.repeat(np.arange(len(widths)), widths)[:, None] == np.arange(1, len(widths))
        variances = [design.row_norms(estimates.root * own[:, None]) for own in is_in_term.T if with_errors]
        return design.dot(is_in_term * estimates.values[:, None]), np.sqrt(
            estimates.dispersion * np.transpose(variances)
        )

    @property
    def _tabled(self) -> slice:
        return slice(len(self.blueprint.assign))

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> GamSummary:
        own, first = self.estimates, self._tabled
        parametric = replace(own, names=own.names[first], values=own.values[first], root=own.root[first], columns=None)
        covariance = replace(found, root=found.root[first])
        return GamSummary(self.call.text(), notes, parametric, covariance, self.nobs(), self._record, self._labels)

    def _measures(self) -> dict[str, float]:
        return {"edf": float(self._record.edf.sum()), "adj_r_squared": self._record.r_sq} | super()._measures()

    def _blocks(self) -> list[Block]:
        record = self._record
        dfs = [format_number(edf, 3) for edf in (*record.smooth_tests[:, 0], record.edf.sum())]
        return [
            Heading("Call:"),
            self.call.text(),
            "",
            "Estimated degrees of freedom:",
            NamedValues([*self._labels, "total"], dfs),
            "",
            f"{record.criterion} score: {format_number(record.score)}",
        ]
