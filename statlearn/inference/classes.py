"""A fitted multinomial or ordinal model as numbers."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import listing
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.inference.diagnosis import aliasing_note
from statlearn.inference.distributions import wald_tests
from statlearn.inference.prediction import warn_of_inestimable
from statlearn.inference.submodels import Submodel
from statlearn.inference.summary import note_blocks
from statlearn.output.document import Block, Heading, Printable
from statlearn.output.grids import coefficient_table
from statlearn.output.numbers import format_number
from statlearn.solvers.categorical import ClassProblem, ClassSolution, class_probabilities, fit_classes


@dataclass(frozen=True, eq=False)
class ClassModel:
    blueprint: Blueprint
    classes: tuple[str, ...]
    problem: ClassProblem
    solution: ClassSolution

    @property
    def is_ordinal(self) -> bool:
        return self.problem.link is not None

    @cached_property
    def total_weight(self) -> float:
        return float(self.problem.weights.sum())

    @cached_property
    def columns(self) -> Index:
        """The design's column behind each estimate. A threshold stands for the intercept."""
        everyone, others = np.arange(len(self.blueprint.names)), len(self.classes) - 1
        return np.append(everyone[1:], np.zeros(others, np.intp)) if self.is_ordinal else np.tile(everyone, others)

    @property
    def keys(self) -> dict[str, list[str]]:
        terms, classes = [self.blueprint.names[j] for j in self.columns], self.classes
        if self.is_ordinal:
            return {"term": terms[: 1 - len(classes)] + [f"{low}|{high}" for low, high in itertools.pairwise(classes)]}
        return {"y_level": [name for name in classes[1:] for _ in self.blueprint.names], "term": terms}

    @property
    def names(self) -> list[str]:
        return [":".join(parts) for parts in zip(*self.keys.values(), strict=True)]

    @property
    def aliased(self) -> Mask:
        return np.isin(self.columns, self.solution.r_factor.aliased)

    @cached_property
    def tests(self) -> Matrix:
        tests = wald_tests(self.solution.estimates, np.sqrt(np.square(self.solution.root).sum(axis=1)), np.inf)
        tests[self.aliased] = np.nan
        return tests

    def outcome(self, columns: Index) -> Submodel:
        if len(columns) == self.problem.design.p:
            return self.solution.deviance, self.solution.rank
        found = fit_classes(replace(self.problem, design=self.problem.design.select(columns)))
        return found.deviance, found.rank

    def probabilities(self, new: NewRows) -> Matrix:
        """Rows x classes."""
        estimates, others, link = self.solution.estimates, len(self.classes) - 1, self.problem.link
        if link is None:
            shares = class_probabilities(new.design.dot(estimates.reshape(others, -1).T).T)
        else:
            eta = new.design.dot(np.append(0, estimates[:-others])) + (0 if new.offset is None else new.offset)
            shares = np.diff(link.inverse(estimates[-others:, None] - eta), axis=0, prepend=0, append=1)
        shares[:, self._inestimable(new.design)] = np.nan
        return shares.T

    def _inestimable(self, design: Design) -> Index:
        lost = self.solution.r_factor.inestimable(design, self.total_weight, 1e-7)
        warn_of_inestimable(lost, self.solution.r_factor, self.blueprint.names)
        return lost

    def diagnose(self) -> tuple[str, ...]:
        solution, r_factor = self.solution, self.solution.r_factor
        notes = [aliasing_note(r_factor, self.blueprint.names)] if len(r_factor.aliased) else []
        if solution.separating_direction is not None:
            sizes: Vector = solution.separating_direction * r_factor.norms[self.columns]
            terms = [
                term
                for term in self.blueprint.terms_of(self.columns[sizes > 1e-2 * sizes.max()])
                if term != "(Intercept)"
            ]
            notes.append(
                f"The data are separated: {listing(terms, quote=False) or 'the weights'} can rule out a class in "
                "some rows, so the likelihood has no maximum. "
                "Those estimates and standard errors mean nothing. Merge levels or classes, or use glmnet."
            )
        elif not solution.converged:
            notes.append("The fit did not converge, so its estimates may be far from the maximum of the likelihood.")
        return tuple(notes)


@dataclass(frozen=True, eq=False, repr=False)
class ClassSummary(Printable):
    """As in R: for multinom, `coefficients` and `standard_errors` are classes x columns; for polr, one table."""

    call: str
    notes: tuple[str, ...]
    _model: ClassModel

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._model.tests, self._model.names, ["Estimate", "Std. Error", "z value", "Pr(>|z|)"])

    def _by_class(self, values: Vector) -> pd.DataFrame:
        model = self._model
        return pd.DataFrame(values.reshape(len(model.classes) - 1, -1), list(model.classes[1:]), model.blueprint.names)

    @property
    def coefficients(self) -> pd.DataFrame:
        if self._model.is_ordinal:
            return self.table.iloc[:, :3].set_axis(["Value", "Std. Error", "t value"], axis=1)
        return self._by_class(self._model.tests[:, 0])

    @property
    def standard_errors(self) -> pd.DataFrame | pd.Series:
        return self.table["Std. Error"] if self._model.is_ordinal else self._by_class(self._model.tests[:, 1])

    def _blocks(self) -> list[Block]:
        model, solution = self._model, self._model.solution
        return [
            *(
                Heading("Call:"),
                self.call,
                "",
                Heading("Coefficients, and then the thresholds:" if model.is_ordinal else "Coefficients:"),
            ),
            *coefficient_table(model.names, list(self.table.columns), model.tests),
            *(
                "",
                f"Residual Deviance: {format_number(solution.deviance)}",
                f"AIC: {format_number(solution.deviance + 2 * solution.rank)}",
            ),
            *note_blocks(self.notes),
        ]
