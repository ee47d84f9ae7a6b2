"""A well-scaled problem for statsmodels, and the way back from its answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, FormulaError
from statlearn.design import Design, Working
from statlearn.inference.estimates import aliasing_reasons
from statlearn.inference.training import TrainingRows
from statlearn.solvers.r_factor import ALIASING_TOL, factorise
from statlearn.tables.values import Value, take

_COPIES_OF_THE_MATRIX = 8  # that statsmodels holds at its peak


@dataclass(frozen=True, eq=False)
class Basis:
    """Orthogonal columns with a mean square of one that span a design. Mixed scales give statsmodels wrong fits."""

    columns: Matrix
    to_design: Matrix  # turns their coefficients into the design's
    names: Sequence[str]  # of the design's columns

    @staticmethod
    def of(design: Design, names: Sequence[str], weights: Vector | None = None, what: str = "The model") -> "Basis":
        if not design.p:
            raise FormulaError(f"{what} has no terms and no intercept. Give it at least one.")
        if design.n <= design.p:
            raise DataError(f"{what} has {design.p} columns and only {design.n} rows. Leave terms out.")
        own = np.ones(design.n) if weights is None else weights
        sums = design.scan(None, lambda rows, _: Working(own[rows], None))
        r_factor = factorise(design, sums, lambda: own, ALIASING_TOL)
        if len(r_factor.aliased):
            raise DataError(f"{what} has collinear columns: {aliasing_reasons(r_factor, names)}. Leave them out.")
        to_design = r_factor.root * np.sqrt(own.sum())
        return Basis(design.dot(to_design), to_design, names)


def weighted_rows(training: TrainingRows) -> TrainingRows:
    """Without the rows of zero weight, and once it is known that statsmodels has the memory for the rest."""
    frame, response = training.frame, training.response
    frame.blueprint.check_memory(8 * _COPIES_OF_THE_MATRIX * frame.design.n * frame.design.p)
    if training.nobs == len(training):
        return training
    used = np.flatnonzero(response.row_weights)
    return TrainingRows(frame.take(used), training.response_spec, response.take(used))


def column_of(rows: TrainingRows, name: str) -> Value:
    """One of the table's columns, in these rows."""
    return take(rows.frame.spec.table.column(name), rows.frame.positions)


def covariance_root(covariance: Matrix) -> Matrix:
    """A square root of a covariance, which may be singular, as a sandwich from few clusters is."""
    errors = np.sqrt(covariance.diagonal())
    errors[errors == 0] = 1
    variances, axes = np.linalg.eigh(covariance / np.outer(errors, errors))
    return errors[:, None] * axes * np.sqrt(variances.clip(0))
