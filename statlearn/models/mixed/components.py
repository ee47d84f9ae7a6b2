"""The variance components of a formula, in lme4's order, and their columns in any rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import TermError
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.specials import SpecialColumns
from statlearn.inference.training import TrainingRows
from statlearn.models.mixed.solver.estimation import MixedProblem
from statlearn.models.mixed.solver.random_design import CollinearColumns, Grouped, RandomDesign
from statlearn.models.mixed.terms import NEW_GROUP, RandomTerm
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import Problem
from statlearn.tables.values import raw, take


@dataclass(frozen=True, eq=False)
class VarianceComponent:
    """Some columns whose effects vary together among the levels of one grouping."""

    source: str  # the bracket's label
    term: RandomTerm
    grouping: int
    block: Blueprint
    columns: slice  # among the bracket's values

    @property
    def group(self) -> str:
        return self.term.groups[self.grouping]

    @property
    def variables(self) -> list[str]:
        return self.term.group_variables[self.grouping]

    @property
    def levels(self) -> int:
        return len(self.term.combinations[self.grouping])

    @property
    def labels(self) -> list[str]:
        return self.term.group_labels(self.grouping)

    @property
    def names(self) -> list[str]:
        return self.block.names

    def text(self, slopes: Sequence[str] | None = None, intercept: bool | None = None) -> str:
        """As a bracket of its own, with all its terms or just some."""
        slopes = self.block.terms.written_terms() if slopes is None else slopes
        intercept = self.block.terms.intercept if intercept is None else intercept
        left = (list(slopes) or ["1"]) if intercept else ["0", *slopes]
        return f"({' + '.join(left)} | {':'.join(self.variables)})"

    @property
    def key(self) -> str:
        """The label of a special that holds its bracket's values for this component alone."""
        return f"{self.source} {self.grouping} {self.columns.start}"

    def read(self, specials: Sequence[SpecialColumns]) -> tuple[Index, Matrix] | None:
        """Each row's level and its columns; none if the rows were read without this bracket."""
        values = next((raw(special.values) for special in specials if special.label in (self.source, self.key)), None)
        return None if values is None else (values[self.grouping].astype(np.intp), values[self.columns])


def components_of(blueprint: Blueprint) -> list[VarianceComponent]:
    found = []
    for special in blueprint.terms.specials:
        term = RandomTerm(**blueprint.memory.states[special.label])
        start = len(term.groups)
        for block in term.blocks:
            columns = slice(start, start := start + len(block.assign))
            found += [
                VarianceComponent(special.label, term, place, block, columns) for place in range(len(term.groups))
            ]
    levels = [one.levels for one in found]
    if levels == sorted(levels, reverse=True):
        return found
    return sorted(found, key=lambda one: one.levels)[::-1]  # which, as in lme4, turns ties about


def random_design(
    components: Sequence[VarianceComponent], parts: Sequence[tuple[Index, Matrix]], weights: Vector | None
) -> RandomDesign:
    """From what each component has `read`. New groups share one further level."""
    given = []
    for one, (codes, columns) in zip(components, parts, strict=True):
        levels = max(one.levels, int(codes.max()) + 1)  # a resample numbers a group's further copies on
        if codes.min() == NEW_GROUP:
            codes, levels = np.where(codes == NEW_GROUP, levels, codes), levels + 1
        given.append(Grouped(":".join(one.variables), codes, levels, columns))
    try:
        return RandomDesign.of(given, weights)
    except CollinearColumns as found:
        one = components[found.component]
        raise TermError(
            f"In {one.source}, {one.names[found.column]} is zero or repeats the columns before it, so it can have no "
            "variance of its own. Leave it out."
        ) from None


def used_rows(training: TrainingRows) -> Index | slice:
    return slice(None) if training.nobs == len(training) else np.flatnonzero(training.response.row_weights)


def training_parts(components: Sequence[VarianceComponent], training: TrainingRows) -> list[tuple[Index, Matrix]]:
    rows, parts = used_rows(training), (one.read(training.frame.specials) for one in components)
    return [(part[0][rows], part[1][:, rows]) for part in parts if part is not None]


def mixed_problem(training: TrainingRows, components: Sequence[VarianceComponent], family: Family) -> MixedProblem:
    frame, response = training.frame, training.response
    fixed = Problem(frame.design, response.y, family, response.weights, frame.offset).weighted_rows()
    random = random_design(components, training_parts(components, training), fixed.weights)
    return MixedProblem(fixed, take(response.trials, used_rows(training)), random)
