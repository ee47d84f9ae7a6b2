"""The way from an additive model's estimates to its means."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from statlearn.base.arrays import Index
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.smooths import Smooth


@dataclass(frozen=True)
class AdditivePredictor(LinearPredictor):
    smooths: Sequence[Smooth] = field(default=(), kw_only=True)

    def design(self, new: NewRows) -> AdditiveDesign:
        return AdditiveDesign.of(new, self.smooths)

    def marginal_terms(self, blueprint: Blueprint, kept: Sequence[str]) -> Index:
        """As in R's emmeans, a random effect is at its mean of zero, unless its factors are asked for."""
        assign = [blueprint.assign]
        for smooth in self.smooths:
            term = len(blueprint.widths) + smooth.source
            factors = [name for name in smooth.variables if name in blueprint.levels]
            needed = {column for name in factors for column in blueprint.inputs(blueprint.variables[name])}
            assign.append(np.full(smooth.width, term + 1 if needed.issubset(kept) else -1))
        return np.concatenate(assign)
