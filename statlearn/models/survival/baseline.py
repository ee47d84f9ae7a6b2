"""The baseline hazard of a proportional hazards model, as plain data."""

from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import TermError, listing, suggestion
from statlearn.formula.blueprint import NewRows
from statlearn.formula.strata import strata_in
from statlearn.solvers.partial_likelihood import Hazards


def stratum_numbers(labels: list[str], new: NewRows, must_be_known: bool = True) -> Index:
    """Each row's place among a fit's strata; -1 for one that it has not seen, if that may be."""
    if (strata := strata_in(new.specials)) is None:
        return np.zeros(new.design.n, np.intp)
    numbers = strata.recoded(labels).codes.astype(np.intp)
    if must_be_known and (numbers < 0).any():
        unseen = list(dict.fromkeys(strata.levels[code] for code in strata.codes[numbers < 0]))
        raise TermError(
            f"The model has no baseline for {listing(unseen, 4)}, which it did not see in training."
            f"{suggestion(unseen[0], labels)} Its strata are {listing(labels, 6)}."
        )
    return numbers


@dataclass(frozen=True, eq=False)
class Baseline:
    """For a row whose linear predictor is zero. It has a value for each slot of the risk sets."""

    strata: list[str]  # empty where there are none
    openings: Index
    times: Vector
    cumulative: Vector

    def __post_init__(self) -> None:
        has_every_slot = self.times.shape == self.cumulative.shape == (self.openings[-1],)
        has_every_stratum = len(self.openings) - 1 == max(len(self.strata), 1)
        if not (has_every_slot and has_every_stratum):
            raise ValueError("the parts of a baseline hazard do not agree in size")

    @staticmethod
    def of(hazards: Hazards, strata: list[str]) -> "Baseline":
        sets = hazards.likelihood.sets
        return Baseline(strata, sets.openings, sets.times, sets.running(hazards.hazards))

    def at(self, times: Matrix, numbers: Index) -> Matrix:
        """The cumulative hazard in each row's stratum, at its own row of `times`. NaN in a stratum numbered -1."""
        found = np.full(times.shape, np.nan)
        order = np.argsort(numbers, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            if len(rows) and (number := numbers[rows[0]]) >= 0:
                slots = slice(self.openings[number], self.openings[number + 1])
                found[rows] = self.cumulative[slots][np.searchsorted(self.times[slots], times[rows], "right") - 1]
        return found

    @np.errstate(over="ignore", invalid="ignore")
    def survival(self, eta: Vector, new: NewRows, times: Vector) -> Matrix:
        """Rows x times."""
        numbers, places = np.unique(stratum_numbers(self.strata, new, must_be_known=False), return_inverse=True)
        return np.exp(-self.at(np.tile(times, (len(numbers), 1)), numbers)[places] * np.exp(eta)[:, None])
