"""Each term's null hypothesis as combinations of the coefficients, for Wald tests that need no refits."""

from dataclasses import replace
from functools import reduce

import numpy as np

from statlearn.base.arrays import Matrix
from statlearn.design import Coding, Design
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.anova import adjusted_for
from statlearn.inference.term_changes import TermColumns, droppable
from statlearn.inference.training import TrainingRows
from statlearn.solvers.least_squares import least_squares
from statlearn.solvers.r_factor import RFactor


def _r_factor(design: Design) -> RFactor:
    return least_squares(design, np.zeros(design.n)).r_factor


def _with_centred_dummies(blueprint: Blueprint) -> Blueprint:
    """Each coefficient is then a level's difference from the first, averaged equally over the other factors."""
    factors = {}
    for label, factor in blueprint.population.factors.items():
        size = len(factor.levels)
        centred = Coding(size, table=np.eye(size)[:, 1:] - 1 / size)
        factors[label] = replace(factor, coding=centred) if factor.coding.width == size - 1 else factor
    return replace(blueprint.population, factors=factors)


def term_hypotheses(rows: TrainingRows, kind: int) -> dict[str, Matrix]:
    """For tests of type 1, 2 or 3: rows that are zero under each. A term that has no test has no rows.

    Degrees of freedom can depend on how a hypothesis is written, so these are the rows that lmerTest has.
    """
    blueprint, design = rows.blueprint, rows.frame.design
    used = rows.response.row_weights > 0
    design = design if used.all() else design.take(np.flatnonzero(used))
    own, columns = _r_factor(design), TermColumns(blueprint)
    tested = own.factor  # the columns whose terms are tested, in the design's orthonormal coordinates
    if kind == 3 and blueprint.factors:
        centred = _with_centred_dummies(blueprint).read(rows.table.take(np.flatnonzero(used)), offsets=()).design
        blocks = ((design.dense(span) @ own.root).T @ centred.dense(span) for span in design.dense_spans())
        tested = reduce(np.add, blocks)
    terms, hypotheses = list(columns), {}
    for place, (label, term) in enumerate(zip(blueprint.terms.labels, terms, strict=True)):
        before = columns.of_model(adjusted_for(terms, place, kind))
        ordered = tested[:, np.append(before, columns[term])]
        r_factor = _r_factor(Design.of(ordered))
        last = np.flatnonzero(r_factor.kept >= len(before))
        is_margin = term not in droppable(terms)
        if kind == 3 and is_margin and len(last) < len(columns[term]):  # an empty cell leaves no average effect
            last = last[:0]
        triangle = r_factor.factor[last][:, r_factor.kept[last]]
        if kind == 1 or (kind == 2 and is_margin):
            triangle = np.diag(triangle.diagonal())
        hypotheses[label] = np.linalg.solve(triangle, (ordered @ r_factor.root[:, last]).T @ own.factor)
    return hypotheses
