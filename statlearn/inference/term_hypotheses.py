"""Each term's null hypothesis as combinations of the coefficients, for Wald tests that need no refits."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.design import Coding, Design
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.anova import adjusted_for
from statlearn.inference.pooled_squares import pooled_r_factor
from statlearn.inference.term_changes import TermColumns, droppable
from statlearn.inference.training import Training, TrainingRows
from statlearn.solvers.least_squares import r_factor_of


def _weighted_design(rows: TrainingRows) -> Design | None:
    if rows.nobs == len(rows):
        return rows.frame.design
    return rows.frame.design.take(np.flatnonzero(rows.response.row_weights)) if rows.nobs else None


def _recoded_in(root: Matrix, recoding: Blueprint, rows: TrainingRows) -> Matrix:
    design, recoded = rows.frame.design, recoding.read(rows.table, offsets=()).design
    return reduce(np.add, ((design.dense(span) @ root).T @ recoded.dense(span) for span in design.dense_spans()))


def _with_centred_dummies(blueprint: Blueprint) -> Blueprint:
    """Each coefficient is then a level's difference from the first, averaged equally over the other factors."""
    factors = {}
    for label, factor in blueprint.population.factors.items():
        size = len(factor.levels)
        centred = Coding(size, table=np.eye(size)[:, 1:] - 1 / size)
        factors[label] = replace(factor, coding=centred) if factor.coding.width == size - 1 else factor
    return replace(blueprint.population, factors=factors)


class ColumnSpace:
    """The design's columns in its own orthonormal coordinates. `centred` recodes its factors, as type 3 needs."""

    def __init__(self, rows: Training, centred: bool = False) -> None:
        own = pooled_r_factor(rows.parts().then(_weighted_design), rows.nobs)
        self.own = self.tested = own.factor
        if centred and rows.blueprint.factors:
            measure = partial(_recoded_in, own.root, _with_centred_dummies(rows.blueprint))
            self.tested = rows.parts().then(TrainingRows.with_weight).pooled(measure)

    def beyond(self, before: Index, columns: Index, in_turn: bool = False) -> Matrix:
        """Rows that are zero if `columns` add nothing to those `before`. `in_turn` adjusts for earlier ones only."""
        if not len(columns):
            return np.empty((0, self.own.shape[1]))
        ordered = self.tested[:, np.append(before, columns)]
        r_factor = r_factor_of(Design.of(ordered))
        last = np.flatnonzero(r_factor.kept >= len(before))
        triangle = r_factor.factor[last][:, r_factor.kept[last]]
        if in_turn:
            triangle = np.diag(triangle.diagonal())
        return np.linalg.solve(triangle, (ordered @ r_factor.root[:, last]).T @ self.own)


def term_hypotheses(rows: Training, kind: int, with_intercept: bool = False) -> dict[str, Matrix]:
    """For tests of type 1, 2 or 3: rows that are zero under each. A term that has no test has no rows.

    Degrees of freedom can depend on how a hypothesis is written, so these are the rows that lmerTest has.
    """
    space, columns = ColumnSpace(rows, centred=kind == 3), TermColumns(rows.blueprint)
    terms, hypotheses = list(columns), {}
    if with_intercept and len(columns.intercept):
        hypotheses["(Intercept)"] = space.beyond(columns.of_model(terms)[1:], columns.intercept)
    for place, (label, term) in enumerate(zip(rows.blueprint.terms.labels, terms, strict=True)):
        is_margin = term not in droppable(terms)
        before = columns.of_model(adjusted_for(terms, place, kind))
        found = space.beyond(before, columns[term], in_turn=kind == 1 or (kind == 2 and is_margin))
        lacks_a_cell = kind == 3 and is_margin and len(found) < len(columns[term])  # and so has no average effect
        hypotheses[label] = found[:0] if lacks_a_cell else found
    return hypotheses
