"""What multinom and polr supply to the shared verbs. In both, as in R, weights count cases."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError, listing
from statlearn.inference.estimates import Estimates, NullSpace, aliasing_note
from statlearn.inference.row_scores import RowScores
from statlearn.inference.submodels import HeldFit, Submodel, Submodels
from statlearn.inference.training import Training, TrainingRows
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.models.regression.class_models.class_solver import ClassProblem, ClassSolution, class_scores, fit_classes
from statlearn.models.regression.diagnosis import lost_rows_note
from statlearn.models.regression.regression_refits import ResolvingRefits, newly_unidentified
from statlearn.output.document import Block
from statlearn.solvers.links import Link
from statlearn.solvers.r_factor import ALIASING_TOL

_TAKES_PART = 1e-2  # as a share of the largest part in a separating direction
_TELLING_CHANGE = 4.0  # in a linear predictor


def class_problem(rows: TrainingRows, link: Link | None) -> ClassProblem:
    spec = rows.response_spec
    y = rows.response.y
    weights = rows.response.row_weights
    design = rows.frame.design
    if y.ndim == 2:  # counts have the likelihood of a weighted row for each class that was seen
        places, classes = np.nonzero(y)
        weights = weights[places] * y[places, classes]
        design, y = design.take(places), classes.astype(float)
    totals = np.bincount(y.astype(np.intp), weights, len(spec.classes))
    if empty := [name for name, total in zip(spec.classes, totals, strict=True) if not total]:
        what = "rows" if rows.response.y.ndim == 1 else "columns"
        raise DataError(f"The response {spec.label} has no weight in {listing(empty)}. Leave those {what} out.")
    return ClassProblem(design, y, len(spec.classes), weights, rows.frame.offset, link)


def class_estimates(solution: ClassSolution, training: Training, names: list[str], columns: Index) -> Estimates:
    r_factor = solution.r_factor
    return Estimates(
        names,
        solution.estimates,
        solution.root,
        columns=columns,
        null_space=NullSpace.of(r_factor, training.total_weight, ALIASING_TOL),
        aliased=np.flatnonzero(np.isin(columns, r_factor.aliased)),
        loglik=-solution.deviance / 2,
        deviance=solution.deviance,
        df_residual=training.total_weight - solution.rank,
    )


def _running_off(solution: ClassSolution, columns: Index) -> Mask:
    if solution.separating_direction is None:
        return np.zeros(len(columns), bool)
    sizes = solution.separating_direction * solution.r_factor.norms[columns]
    return sizes > _TAKES_PART * sizes.max()


def class_warnings(solution: ClassSolution, estimates: Estimates, training: Training) -> tuple[str, ...]:
    blueprint = training.blueprint
    columns = estimates.design_columns
    notes = [aliasing_note(solution.r_factor, blueprint.names)] if len(estimates.aliased) else []
    if solution.separating_direction is not None:
        terms = [term for term in blueprint.terms_of(columns[_running_off(solution, columns)]) if term != "(Intercept)"]
        notes.append(
            f"The data are separated: {listing(terms, quote=False) or 'the weights'} can rule out a class in some "
            "rows, so the likelihood has no maximum. Those estimates and standard errors mean nothing. "
            "Merge levels or classes, or use glmnet."
        )
    elif not solution.converged:
        notes.append("The fit did not converge, so its estimates may be far from the maximum of the likelihood.")
    return (*lost_rows_note(training.dropped), *notes) if notes else ()


class _ClassSubmodels(Submodels):
    def __init__(self, estimates: Estimates, problem: ClassProblem, solution: ClassSolution) -> None:
        super().__init__(
            estimates, "multinomial" if problem.link is None else f"ordinal with the {problem.link.name} link"
        )
        self.problem, self.solution = problem, solution

    def fit(self, columns: Index) -> Submodel:
        design = self.problem.design
        found = (
            self.solution
            if len(columns) == design.p
            else fit_classes(replace(self.problem, design=design.select(columns)))
        )
        return Submodel(found.deviance, found.rank)

    def held(self, place: int, value: float, start: Vector | None) -> HeldFit | None:
        try:
            found = fit_classes(self.problem, {int(place): value}, start)
        except DataError:
            return None
        is_found = found.converged or found.separating_direction is not None
        return HeldFit(found.deviance, found.estimates) if is_found else None

    def separation(self, place: int) -> tuple[int, float] | None:
        if self.solution.separating_direction is None:
            return None
        design, column = self.problem.design, self.estimates.design_columns[place]
        return 0, _TELLING_CHANGE / np.abs(design.dot(np.eye(1, design.p, column)[0])).max()


class _ClassScores(RowScores):
    def __init__(self, estimates: Estimates, problem: ClassProblem, solution: ClassSolution) -> None:
        super().__init__(estimates, problem.weights)
        self.problem, self.solution = problem, solution

    def block(self, rows: slice) -> Matrix:
        return class_scores(self.problem, self.solution, rows)


@dataclass(frozen=True, eq=False, repr=False)
class ClassFit(Fit):
    """A likelihood for a response of classes."""

    estimates: Estimates = field(kw_only=True)
    _solution: ClassSolution = field(kw_only=True)
    _link: Link | None = field(kw_only=True, default=None)  # of an ordinal model's cumulative probabilities

    @staticmethod
    @abstractmethod
    def _estimates_of(solution: ClassSolution, training: Training) -> Estimates: ...

    def submodels(self) -> Submodels:
        """Fits to some of the columns, or with one coefficient held. Users call `anova`, `drop1` and `confint`."""
        return _ClassSubmodels(self.estimates, class_problem(self.training.in_memory(), self._link), self._solution)

    def row_scores(self) -> RowScores:
        """Each row's gradient of the log likelihood. Users pass `vcov=` or `cluster=`."""
        return _ClassScores(self.estimates, class_problem(self.training.in_memory(), self._link), self._solution)

    def refits(self) -> Refits:
        """How `cv` and `boot` fit this model again to some of its rows."""
        return ResolvingRefits(self, self._on_resample)

    def _on_resample(self, call: ModelCall, rows: TrainingRows) -> Self:
        try:
            problem = class_problem(rows, self._link)
        except DataError:
            raise DataError("a class was not drawn, which would change what the coefficients mean.") from None
        solution = fit_classes(problem, start=self._solution.estimates if self._solution.converged else None)
        estimates = self._estimates_of(solution, rows)
        columns = estimates.design_columns
        is_lost = newly_unidentified(solution.r_factor, self._solution.r_factor)[columns] | _running_off(
            solution, columns
        )
        if not solution.converged and solution.separating_direction is None:
            is_lost[:] = True
        estimates = replace(estimates, aliased=np.union1d(estimates.aliased, np.flatnonzero(is_lost)))
        return replace(self, call=call, training=rows, estimates=estimates, _solution=solution)

    def _sample_size(self) -> float:
        return self.training.total_weight

    def _measures(self) -> dict[str, float]:
        return {"edf": self.estimates.rank} | super()._measures()

    def _blocks(self) -> list[Block]:
        deviance, aic = self.estimates.deviance, self.estimates.information_criterion(2)
        return [*super()._blocks(), "", f"Residual Deviance: {deviance:.7g}", f"AIC: {aic:.7g}"]

    def fitted(self) -> pd.DataFrame:
        """Each class's probability in the training rows. R: ``fitted``.

        Returns
        -------
        DataFrame
            A column for each class, even where there are two.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.multinom("origin ~ weight", sl.dataset("auto")).fitted())
        ['1', '2', '3']
        """
        return self.predict(type="probs")
