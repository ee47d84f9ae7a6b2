"""What rq returns for one quantile."""

from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import one_of
from statlearn.base.types import Grouping
from statlearn.inference.covariance import Covariance
from statlearn.inference.summary import Summary
from statlearn.inference.training import TrainingRows
from statlearn.models.quantile.sparsity import Se, covariance_root
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.solvers.least_squares import LeastSquares, least_squares

_ERRORS = {
    "nid": "Standard errors: nid, from the fits at two nearby quantiles.",
    "ker": "Standard errors: ker, from a kernel estimate of the density.",
}


class Problem(NamedTuple):
    """The rows times their weights, in orthonormal columns, about the least squares fit."""

    x: Matrix
    y: Vector
    plain: LeastSquares

    @staticmethod
    def of(training: TrainingRows) -> "Problem":
        frame, weights = training.frame, training.response.weights
        y = training.response.y if frame.offset is None else training.response.y - frame.offset
        frame.blueprint.check_memory(3 * 8 * frame.design.n * frame.design.p)
        plain = least_squares(frame.design, y, None if weights is None else weights**2)
        x, y = frame.design.dot(plain.r_factor.root), y - frame.design.dot(plain.beta)
        if weights is None:
            return Problem(x, y, plain)
        return Problem((x * weights[:, None])[weights > 0], (y * weights)[weights > 0], plain)


@dataclass(frozen=True, eq=False, repr=False)
class RqSummary(Summary):
    """The coefficients of a regression quantile, with their tests. R: ``summary.rq``."""

    @property
    def _headers(self) -> list[str]:
        return ["Value", *super()._headers[1:]]


@dataclass(frozen=True, eq=False, repr=False)
class Rq(PredictorVerbs, EstimateVerbs[RqSummary]):
    """A regression quantile, as `rq` gives it. R: an object of class ``rq``.

    Attributes
    ----------
    tau : float
        The share of responses that lie below the prediction.
    """

    tau: float

    def own_covariance(self, vcov: str | None, cluster: Grouping | None) -> Covariance:
        """Users pass `se` to `summary`, or the same as `vcov` to any verb."""
        if cluster is not None:
            raise ValueError("rq has no clustered errors. Use boot(fit, groups=...).")
        one_of("For rq, se", vcov, get_args(Se))
        root = self.estimates.root
        if vcov == "ker":
            x, y, plain = Problem.of(self.training.in_memory())
            beta = np.linalg.lstsq(plain.r_factor.root, self.estimates.values - plain.beta, rcond=0)[0]
            root = plain.r_factor.root @ covariance_root(x, y, self.tau, beta, "ker")
        return Covariance(root, 1.0, self.estimates.df, _ERRORS[str(vcov)])

    @public
    def summary(self, se: Se = "nid") -> RqSummary:  # type: ignore[override]
        """The coefficients with their tests. R: ``summary.rq``.

        Parameters
        ----------
        se : {"nid", "ker"}
            How the density at the quantile is estimated: from the fits at two nearby quantiles, or by a kernel.
            Both allow the spread to vary. For errors from a bootstrap, use `boot`.

        Returns
        -------
        RqSummary

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.rq("mpg ~ weight", sl.dataset("auto")).summary().coefficients)
        ['Value', 'Std. Error', 't value', 'Pr(>|t|)']
        """
        found = self.own_covariance(se, None)
        stale = self.covariance_caveats() if np.isfinite(found.root).all() else []
        notes = [note for note in self._notes() if note not in stale]
        return RqSummary(self.call.text(), (*notes, *found.notes), self.estimates, found)

    def table_rows(self) -> dict[str, float]:
        """What `model_table` shows beneath the coefficients."""
        return {"Quantile": self.tau}

    def covariance_caveats(self) -> list[str]:
        """The caveats that do not hold for another kind of standard error."""
        lost = 'Ties, or too few rows near the quantile, leave no standard errors. Use se="ker", or boot.'
        return [lost] if np.isnan(self.estimates.root).any() else []

    def caveats(self) -> list[str]:
        """What any table of this fit's numbers must say."""
        return [*super().caveats(), *self.covariance_caveats()]

    def _notes(self) -> tuple[str, ...]:
        return (f"Quantile: {self.tau:g}.", *super()._notes())

    def _measures(self) -> dict[str, float]:
        return {"tau": self.tau} | super()._measures()
