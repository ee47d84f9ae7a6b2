"""A formula's columns as a learner wants them: no intercept, no reference levels, and on a scale that suits it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.design import Coded, Coding, Design, Part
from statlearn.formula.blueprint import Blueprint, Levels
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.variables import loose_terms

_BYTES_PER_ENTRY = 24  # of a matrix of features: itself, a scaled or sorted copy, and the learner's own

Recoding = Callable[[Levels, bool], Levels]  # from a factor, and whether it is the formula's first


def as_ranks(factor: Levels, is_first: bool = False) -> Levels:
    """One column that holds the level's number."""
    size = len(factor.levels)
    return Levels(factor.levels, Coding(size, table=np.arange(float(size))[:, None]), [""])


def as_dummies(factor: Levels) -> Levels:
    return Levels(factor.levels, Coding(len(factor.levels)), factor.levels)


def even_handed(factor: Levels, is_first: bool = False) -> Levels:
    """A column for each level, so that none is special. Two levels need only one."""
    if len(factor.levels) == 2:
        return replace(as_ranks(factor), suffixes=factor.levels[1:])
    return as_dummies(factor)


def recoded(frame: ModelFrame, recode: Recoding) -> ModelFrame:
    """The frame with each factor coded anew."""
    blueprint = frame.blueprint
    main_effects = (term[0] for term in blueprint.terms.terms if len(term) == 1)
    first = next((label for label in main_effects if label in blueprint.factors), None)
    factors = {label: recode(factor, label == first) for label, factor in blueprint.factors.items()}
    codings = {blueprint.factors[label].coding: factor.coding for label, factor in factors.items()}

    def with_new_coding(part: Part) -> Part:
        return Coded(part.codes, codings.get(part.coding, part.coding)) if isinstance(part, Coded) else part

    terms = tuple(tuple(map(with_new_coding, term)) for term in frame.design.terms)
    return replace(frame, blueprint=replace(blueprint, factors=factors), design=Design(frame.design.n, terms))


def feature_matrix(design: Design) -> Matrix:
    return Design(design.n, design.terms[design.intercept :]).dense()


def check_matrix_fits(frame: ModelFrame, columns: int) -> None:
    frame.blueprint.check_memory(_BYTES_PER_ENTRY * frame.design.n * columns)


def training_matrix(frame: ModelFrame) -> Matrix:
    check_matrix_fits(frame, frame.design.p)
    return feature_matrix(frame.design)


def feature_names(blueprint: Blueprint) -> list[str]:
    return blueprint.names[blueprint.terms.intercept :]


def from_factors(blueprint: Blueprint) -> Mask:
    """Which features code a factor."""
    coded = np.zeros(len(blueprint.widths), bool)
    for number, term in loose_terms(blueprint.terms, blueprint.runs):
        coded[number] = any(label in blueprint.factors for label in term)
    return np.repeat(coded, blueprint.widths)


def mean_and_sd(values: Matrix, weights: Vector | None) -> tuple[Vector, Vector]:
    """Each column's mean and standard deviation. Whole-number weights count as repeated rows.

    >>> [float(found) for found in mean_and_sd(np.array([0.0, 4.0]), np.array([3.0, 1.0]))]
    [1.0, 2.0]
    """
    if weights is None:
        mean, sd = values.mean(axis=0), values.std(axis=0, ddof=min(len(values) - 1, 1))
    else:
        values, weights = values[weights > 0], weights[weights > 0]
        size = max(weights.sum(), len(weights), 2)  # weights that add up to 1 are still many rows
        mean = np.average(values, 0, weights)
        sd = np.sqrt(np.average(np.square(values - mean), 0, weights) * size / (size - 1))
    # Rounding must not give a constant a deviation.
    varies = values.max(axis=0) > values.min(axis=0)
    return np.where(varies, mean, values[0]), np.where(varies, sd, 0.0)


@dataclass(frozen=True, eq=False)
class Scaling:
    """A centre and a spread for each column, learned from the training rows. By default it changes nothing."""

    centre: Vector | float = 0.0
    spread: Vector | float = 1.0

    @staticmethod
    def standard(values: Matrix, untouched: Mask | bool = False, weights: Vector | None = None) -> "Scaling":
        """To mean 0 and standard deviation 1. A constant column is only centred."""
        mean, sd = mean_and_sd(values, weights)
        return Scaling(np.where(untouched, 0.0, mean), np.where(untouched | (sd == 0), 1.0, sd))

    def apply(self, values: Matrix) -> Matrix:
        if not np.any(self.centre) and np.all(self.spread == 1):
            return values
        scaled = values - self.centre
        scaled /= self.spread
        return scaled

    def undo(self, values: Matrix) -> Matrix:
        return values * self.spread + self.centre
