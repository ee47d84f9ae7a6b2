"""Cross-validation of a penalised Cox path."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import one_of
from statlearn.design import Design
from statlearn.formula.blueprint import NewRows
from statlearn.formula.response import ResponseSpec
from statlearn.formula.specials import SpecialColumns
from statlearn.models.penalised.cox_setup import CentredBaseline
from statlearn.models.penalised.path_validation import Fold, PathValidator
from statlearn.models.penalised.solver.cox_problem import CoxProblem, CoxRows
from statlearn.models.penalised.solver.problem import NetProblem, Path
from statlearn.resampling.loss_choice import LossLike, find_loss
from statlearn.resampling.losses import Loss
from statlearn.resampling.scores import Scores, score_fold

_GROUPED_DEVIANCE = Loss("deviance")


def cox_loss(loss: LossLike | None, response_spec: ResponseSpec, y: Matrix, weights: Vector | None) -> Loss:
    if isinstance(loss, str):
        one_of('For family="cox", loss', loss, ("deviance", "concordance", "C", "brier", "partial_likelihood"))
    if loss is None or loss == "deviance":
        return _GROUPED_DEVIANCE
    return find_loss(loss, response_spec, [None], y, choosing=True, weights=weights)


def _grouped_deviances(problem: CoxProblem, etas: Matrix, train: Mask, test: Index) -> Vector:
    """What the held-out rows add to the training rows' deviance, per unit of their weight.

    It is Verweij and van Houwelingen's (1993). cv.glmnet measures it with Breslow's ties, whichever the fit has.
    """
    both = train.copy()
    both[test] = True
    larger, smaller = CoxRows.of(problem, both, "breslow"), CoxRows.of(problem, train, "breslow")
    return np.array([larger.at(eta)[1] - smaller.at(eta)[1] for eta in etas]) / problem.prior_weights()[test].sum()


class _Candidate(NamedTuple):
    """A fold's fit at one lambda, as the losses take a model. New rows bring their predictors as their offset."""

    sample: CoxRows
    eta: Vector

    def risk_scores(self, new: NewRows) -> Vector:
        assert new.offset is not None
        return new.offset

    def survival(self, new: NewRows, times: Vector) -> Matrix:
        return CentredBaseline.of(self.sample, self.eta).survival(self.risk_scores(new), new, times)


@dataclass(frozen=True, eq=False)
class CoxValidator(PathValidator):
    @np.errstate(over="ignore", invalid="ignore")
    def _held_out(self, own: NetProblem, path: Path, values: Matrix, repeat: int, fold: int) -> tuple[Vector, Vector]:
        assert isinstance(own, CoxProblem)
        train, test = self.plan.trains_on(fold, self.plan.labels[repeat]), self.plan.test(repeat, fold)
        test = test[own.prior_weights()[test] > 0]
        if not len(test):
            return np.full(len(values), np.nan), np.zeros(len(values))
        etas = path.predictor(own.design, own.offset, values)[:, 0]
        if self.loss is _GROUPED_DEVIANCE:
            return _grouped_deviances(own, etas, train, test), np.zeros(len(values))
        predicted = np.exp(etas[:, test])
        if self.loss.beside is not None:
            extras = self._extras(own, etas, train, test)
            # A stratum that the training rows lack has no curve.
            is_known = ~np.isnan(extras).all(axis=0).any(axis=0)
            if not is_known.any():
                return np.full(len(values), np.nan), np.zeros(len(values))
            predicted, test = np.concatenate([predicted[:, None], extras], axis=1)[..., is_known], test[is_known]
        weights = None if own.weights is None else own.weights[test]
        return score_fold(self.loss, own.times[test], predicted, weights, self.plan.spread_by_rows)

    def _extras(self, own: CoxProblem, etas: Matrix, train: Mask, test: Index) -> Matrix:
        """Candidates x what the loss needs beside a mean x held-out rows."""
        assert self.loss.beside is not None
        sample, y = CoxRows.of(own, train), own.times[test]
        strata = () if own.strata is None else (SpecialColumns("strata", "strata", own.strata).take(test),)
        new = NewRows(Design(len(test), ((),)), None, None, len(test), strata)
        return np.array(
            [self.loss.beside(_Candidate(sample, eta), replace(new, offset=eta[test]), y).T for eta in etas]
        )

    def _scores(self, folds: list[Fold]) -> Scores:
        scores = super()._scores(folds)
        return replace(scores, within=None) if self.loss.per_row is None else scores
