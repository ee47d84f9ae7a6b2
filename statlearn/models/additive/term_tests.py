"""Tests of an additive model's terms, and of one such model against another."""

from dataclasses import replace
from typing import NoReturn

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.estimates import Estimates
from statlearn.inference.submodels import Submodels
from statlearn.inference.training import TrainingRows
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.smooths import Smooth
from statlearn.models.additive.summary import GamRecord, smooth_frame
from statlearn.output.table_result import TableResult

_NO_SUBMODELS = "each smaller additive model has its own smoothness. Use select=True, anova of two fits, or compare"


def term_tests(blueprint: Blueprint, estimates: Estimates, record: GamRecord, labels: list[str]) -> TableResult:
    """Wald's test of each parametric term, and then the smooths' tests."""
    rows = {}
    for number, label in enumerate(blueprint.terms.labels, 1):
        if len(own := np.setdiff1d(np.flatnonzero(blueprint.assign == number), estimates.aliased)):
            whitened = np.linalg.lstsq(estimates.root[own], estimates.values[own])[0]
            chi_square, df = whitened @ whitened / estimates.dispersion, len(own)
            if record.scale_is_known:
                rows[label] = [df, df, chi_square, chi_square_tail(chi_square, df)]
            else:
                rows[label] = [df, df, chi_square / df, f_tail(chi_square / df, df, estimates.df_residual)]
    smooths = smooth_frame(record, labels)
    table = pd.DataFrame([*rows.values(), *smooths.to_numpy()], [*rows, *labels], smooths.columns, float)
    notes = ["Each term is tested beside all others, under the fit's own contrasts. Tests of smooths are approximate."]
    return TableResult(["Wald tests of the terms"], table, notes)


class AdditiveDeviances(Submodels):
    """What `anova` of several fits needs. An additive model has no fits to some of its columns."""

    why_no_search = _NO_SUBMODELS
    notes = ("With smooths, the degrees of freedom are effective ones and the tests are approximate.",)

    def __init__(self, estimates: Estimates, record: GamRecord, smooths: list[Smooth]) -> None:
        own_parameters = estimates.parameters - (not record.scale_is_known or record.estimates_theta)
        # As in mgcv: the df that suit a test, and those for the uncertain smoothness.
        spent = record.reference_df + own_parameters - 2 * record.edf.sum()
        family = record.family
        name = "negative binomial" if record.estimates_theta else family.name
        tested = replace(estimates, df_residual=estimates.df_residual - spent)
        super().__init__(tested, f"{name} with the {family.link.name} link")
        self.estimates_dispersion = not record.scale_is_known
        self.smooths = smooths
        # Each negative binomial fit has a deviance of its own, through its theta.
        self.layout = "likelihood" if record.estimates_theta else "deviance"

    def design(self, rows: TrainingRows) -> Design:
        return Design.of(AdditiveDesign.of(rows.as_new(), self.smooths).dense(), rows.frame.design.intercept)

    def fit(self, columns: Index) -> NoReturn:
        raise ValueError(f"This needs fits to some of the columns, and {_NO_SUBMODELS}.")

    def held(self, place: int, value: float, start: Vector | None) -> NoReturn:
        raise ValueError('An additive model has no profile intervals. Use method="wald".')
