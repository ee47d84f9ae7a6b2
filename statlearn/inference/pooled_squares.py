"""Unweighted least squares on a design that lies in parts, for questions about the span of its columns."""

import operator

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.design import Design, Sums, Working
from statlearn.inference.parts import Parts, by_field
from statlearn.solvers.least_squares import refined
from statlearn.solvers.r_factor import ALIASING_TOL, RFactor, Size, factorise_parts


def pooled_r_factor(designs: Parts[Design], rows: int) -> RFactor:
    def scanned(design: Design) -> tuple[Sums, bool]:
        return design.scan(None, lambda *_: Working(None, None), gram=design.p <= rows), design.is_small

    sums, is_small = designs.pooled(scanned, by_field(operator.add, operator.and_))
    return factorise_parts(
        Size(rows, len(sums.centre), is_small),
        sums,
        lambda measure, join: designs.pooled(lambda design: measure(design, None), join),
        ALIASING_TOL,
        None,
    )


def pooled_rss(parts: Parts[tuple[Design, Vector]], rows: int) -> float:
    """The residual sum of squares, from each part's design and response."""
    r_factor = pooled_r_factor(parts.then(lambda part: part[0]), rows)

    def measure(beta: Vector) -> tuple[Vector, float]:
        def scanned(part: tuple[Design, Vector]) -> Sums:
            design, y = part

            def respond(rows: slice, eta: Vector) -> Working:
                residuals = y[rows] - eta
                return Working(None, residuals, residuals @ residuals)

            return design.scan(beta, respond, gram=False)

        sums = parts.pooled(scanned)
        return sums.score_about(r_factor.centre), float(sums.total)

    return refined(r_factor, np.zeros(len(r_factor.centre)), measure)[1]
