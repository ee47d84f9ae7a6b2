"""An analysis of variance with several sources of error."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import listing
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.specials import Specials
from statlearn.inference.training import TrainingRows
from statlearn.models.experiments.cells import Cells
from statlearn.models.experiments.error_term import ERROR, ErrorModel
from statlearn.models.experiments.model_tables import ModelTables, TableType, tables_of
from statlearn.models.experiments.strata_summary import StrataSummary
from statlearn.models.experiments.stratum import Stratum
from statlearn.models.experiments.sweeps import INTERCEPT, WITHIN, split_by_stratum
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Heading, note_blocks
from statlearn.output.numbers import format_number
from statlearn.solvers.families import find_family
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import solve_linear

_ROUNDING = 1e-10  # the share of a column's length that rounding alone may put in a stratum
_SAME_SQUARES = 1e-8  # as a share of the total
_COPIES = 6  # of the design matrix, alive at once
_VERBS_OF_A_MIXED_MODEL = (
    "emmeans emtrends joint_tests avg_slopes tukey_hsd TukeyHSD anova drop1 add1 vcov confint linear_hypothesis "
    "loglik aic bic sigma "
    "deviance plot plot_coef"
)


@dataclass(frozen=True, eq=False, repr=False)
class AovList(Fit):
    """An analysis of variance with error strata, as `aov` returns it for a formula with Error(). R: class ``aovlist``.

    Attributes
    ----------
    mixed_formula : str
        The formula for `lmer` with the same sources of error. That model has predictions and marginal means.
    """

    mixed_formula: str
    _strata: dict[str, Stratum]
    _grand_mean: float | None
    _design_notes: tuple[str, ...]
    _tol: float

    @classmethod
    def formula_specials(cls) -> Specials:
        """The special term of this model: Error()."""
        return ERROR

    def _refusal(self, what: str) -> str:
        return (
            f"An aov with Error() is a separate fit in each stratum, so it has no {what}. "
            f"Fit the same design as one model: lmer({self.mixed_formula!r}, data)."
        )

    def means(self, new: NewRows) -> NoReturn:
        """There are none. The error gives the mixed model that has them."""
        raise ValueError(self._refusal("predictions"))

    def predict(self, *arguments: object, **options: object) -> NoReturn:
        """There are no predictions, as in R. The error gives the mixed model that has them.

        Parameters
        ----------
        *arguments, **options
            Not used.

        Returns
        -------
        None
            It always raises ValueError.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.aov("mpg ~ weight + Error(factor(year))", sl.dataset("auto")).mixed_formula
        'mpg ~ weight + (1 | factor(year))'
        """
        raise ValueError(self._refusal("predictions, fitted values or residuals"))

    def refits(self) -> NoReturn:
        """There are none, since resampled rows would break up the design."""
        raise ValueError(self._refusal("predictions to cross-validate or estimates to resample"))

    def caveats(self) -> list[str]:
        """What any table of this fit's numbers must say."""
        return [*self._design_notes, *super().caveats()]

    def summary(self) -> StrataSummary:
        """The analysis of variance in each stratum. R: ``summary``.

        Returns
        -------
        StrataSummary
            Its `strata` is a dict of tables.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.aov("mpg ~ weight + Error(factor(year))", sl.dataset("auto")).summary().strata)
        ['factor(year)', 'Within']
        """
        return StrataSummary((*self.training.dropped.notes(), *self.caveats()), self._strata)

    def tidy(self) -> pd.DataFrame:
        """The analysis of variance in one table. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `stratum`, `term`, `df`, `sumsq`, `meansq`, `statistic` and `p_value`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.aov("mpg ~ weight + Error(factor(year))", sl.dataset("auto")).tidy()["term"].tolist()
        ['weight', 'Residuals', 'weight', 'Residuals']
        """
        return self.summary().tidy()

    def coef(self) -> dict[str, pd.Series]:
        """The coefficients that each stratum estimates. R: ``coef``.

        Returns
        -------
        dict of Series
            By stratum. The grand mean has its own, "(Intercept)".

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.aov("mpg ~ weight + Error(factor(year))", sl.dataset("auto")).coef()["Within"].round(4).to_dict()
        {'weight': -0.0064}
        """
        found = {name: pd.Series(stratum.coefficients, dtype=float) for name, stratum in self._strata.items()}
        return found if self._grand_mean is None else {INTERCEPT: pd.Series({INTERCEPT: self._grand_mean}), **found}

    @public
    def model_tables(self, type: TableType = "effects", *, se: bool = False) -> ModelTables:
        """The effects or means of each term, where each is estimated in a single stratum. R: ``model.tables``.

        Parameters
        ----------
        type : {"effects", "means"}
            What each term adds to those before it; or that with its margins and the grand mean.
        se : bool
            Add the standard error of an effect, or of a difference between two means, from the term's own stratum.

        Returns
        -------
        ModelTables

        Examples
        --------
        >>> import statlearn as sl
        >>> trial = {"y": [3, 5, 4, 7, 2, 6], "dose": list("ababab"), "subject": list("ppqqrr")}
        >>> sl.aov("y ~ dose + Error(subject)", trial).model_tables().tables["dose"].round(2).tolist()
        [-1.5, 1.5]
        """
        rows = self.training.in_memory()
        solution = _least_squares(rows.frame.design, _response(rows), self._tol)
        cells = Cells.of(rows.frame, solution, "model_tables")
        whole = Stratum.of(solution, self.blueprint, np.arange(rows.frame.design.p), len(rows))
        homes = {term: stratum for stratum in self._strata.values() for term in stratum.dfs}
        slack = _SAME_SQUARES * (whole.rss + sum(whole.squares.values()))
        shared = _in_several_strata(self._strata)
        for term in cells.terms:
            if term in shared or term not in homes or abs(homes[term].squares[term] - whole.squares[term]) > slack:
                raise ValueError(self._refusal(f"one table for {term}, which is not confined to one stratum"))
        return tables_of(cells, type, se, homes)

    def _blocks(self) -> list[Block]:
        blocks = super()._blocks()
        if self._grand_mean is not None:
            blocks += ["", f"Grand Mean: {format_number(self._grand_mean)}"]
        for number, (name, stratum) in enumerate(self._strata.items(), 1):
            blocks += ["", Heading(f"Stratum {number}: {name}"), "", *stratum.blocks()]
        return [*blocks, *note_blocks(self.summary().notes)]

    if not TYPE_CHECKING:  # a type checker would take this to mean that every name exists

        def __getattr__(self, name: str) -> Any:
            if name in _VERBS_OF_A_MIXED_MODEL.split():
                raise AttributeError(self._refusal(name))
            return super().__getattr__(name)


def _response(rows: TrainingRows) -> Vector:
    return rows.response.y if rows.frame.offset is None else rows.response.y - rows.frame.offset


def _least_squares(design: Design, y: Vector, tol: float) -> Solution:
    return solve_linear(Problem(design, y, find_family("gaussian"), None, None), tol)[0]


def _fit_stratum(projected: Matrix, df: int, least_lengths: Vector, blueprint: Blueprint, tol: float) -> Stratum:
    """`projected` has the design's columns and then the response."""
    x, y = projected[:, :-1], np.ascontiguousarray(projected[:, -1])
    columns = np.flatnonzero(np.linalg.norm(x, axis=0) > least_lengths)
    if not len(columns):
        return Stratum.without_terms(df, float(y @ y))
    return Stratum.of(_least_squares(Design.of(x[:, columns]), y, tol), blueprint, columns, df)


def _in_several_strata(strata: dict[str, Stratum]) -> list[str]:
    appearances = Counter(term for stratum in strata.values() for term in stratum.dfs)
    return [term for term, times in appearances.items() if times > 1]


def _design_notes(error: ErrorModel, strata: dict[str, Stratum], rank: int, mixed_formula: str) -> tuple[str, ...]:
    notes = []
    if error.numbers:
        notes.append(f"Within Error(), these are slopes and not groups: {listing(error.numbers, quote=False)}.")
    if rank < error.width:
        notes.append("The Error() model is singular: some of its cells are empty, or a term repeats another.")
    mixed = f"lmer({mixed_formula!r}, data)"
    if shared := _in_several_strata(strata):
        notes.append(
            f"The design is not balanced: more than one stratum tests {listing(shared, quote=False)}, each on part "
            f"of the evidence. For one test of each term, use {mixed}."
        )
    elif not error.has_equal_cells:
        notes.append(
            f"The design is not balanced: the groups in Error() differ in size, so the tests are approximate. "
            f"{mixed} allows for that."
        )
    if untested := [term for stratum in strata.values() if not stratum.df_residual for term in stratum.dfs]:
        notes.append(f"A stratum has no residual degrees of freedom to test {listing(untested, quote=False)} by.")
    return tuple(notes)


def fit_strata(call: ModelCall, rows: TrainingRows, tol: float) -> AovList:
    """Project the design and the response on each stratum, and fit by least squares there."""
    blueprint, design = rows.blueprint, rows.frame.design
    error = ErrorModel.of(rows.frame)
    blueprint.check_memory(_COPIES * 8 * design.n * design.p)
    columns = np.column_stack([design.dense(), _response(rows)])
    grand_mean = None
    if blueprint.terms.intercept:
        grand_mean = float(columns[:, -1].mean())
        columns -= columns.mean(axis=0)
    least_lengths = max(tol, _ROUNDING) * np.linalg.norm(columns[:, :-1], axis=0)
    strata = {}
    rank = 0
    for name, df, projected in split_by_stratum(error, columns):
        if name != WITHIN:
            rank += df
        if name != INTERCEPT:
            strata[name] = _fit_stratum(projected, df, least_lengths, blueprint, tol)
    mixed_formula = error.mixed_formula(blueprint.terms)
    return AovList(
        call, rows, mixed_formula, strata, grand_mean, _design_notes(error, strata, rank, mixed_formula), tol
    )
