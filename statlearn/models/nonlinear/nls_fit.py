"""A fitted curve, and its summary."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.types import DataLike
from statlearn.formula.parser import parse_formula
from statlearn.formula.scope import forget_rebound
from statlearn.formula.specials import Specials
from statlearn.formula.syntax import DOT, Formula, Node, substitute
from statlearn.inference.covariance import Covariance
from statlearn.inference.intervals import IntervalMethod
from statlearn.inference.summary import Summary
from statlearn.models.fit import live_call
from statlearn.models.nonlinear.curve import Curve
from statlearn.models.nonlinear.linearisation import CurvePredictor, CurveScores, CurveSubmodels, problem_of
from statlearn.models.nonlinear.notation import SPECIALS
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.output.document import Block
from statlearn.output.numbers import format_number
from statlearn.solvers.families import Family, find_family


@dataclass(frozen=True, eq=False, repr=False)
class NlsSummary(Summary):
    """The parameters of a curve with their t tests. R: class ``summary.nls``.

    Attributes
    ----------
    sigma : float
        The residual standard error.
    df : tuple of int
        The number of parameters, and the residual degrees of freedom.
    """

    sigma: float
    df: tuple[int, int]

    def _body(self) -> list[Block]:
        error = f"Residual standard error: {format_number(self.sigma, 4)} on {self.df[1]} degrees of freedom"
        return [*self._coefficient_blocks("Parameters"), "", error]


@dataclass(frozen=True, eq=False, repr=False)
class Nls(PredictorVerbs, EstimateVerbs[NlsSummary]):
    """A curve fitted by least squares. R: class ``nls``.

    Attributes
    ----------
    curve : Curve
        The right side of the formula, as it is evaluated.
    lower, upper : array
        The bounds of each estimate.
    levels : dict
        For each indexed parameter, the levels that its numbered estimates belong to.
    """

    curve: Curve
    lower: Vector
    upper: Vector
    levels: dict[str, list[str]] = field(default_factory=dict)

    _default_intervals: ClassVar[IntervalMethod] = "profile"

    @classmethod
    def formula_specials(cls) -> Specials:
        """The term that holds the curve's inputs."""
        return SPECIALS

    def linear_predictor(self) -> CurvePredictor:
        """The curve, and its gradient at the estimates. Users call `predict`."""
        functions = self.blueprint.memory.functions
        return CurvePredictor(curve=self.curve, functions=functions, values=self.estimates.values)

    def submodels(self) -> CurveSubmodels:
        """The fits with one estimate held, from which `confint` profiles."""
        return CurveSubmodels(self.estimates, problem_of(self.training.in_memory(), self.curve, self.lower, self.upper))

    def row_scores(self) -> CurveScores:
        """Each row's score, for robust and clustered errors."""
        return CurveScores(self)

    def family(self) -> Family:
        """The distribution of the errors, which is normal. R: ``family``.

        Returns
        -------
        Family

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.nls("mpg ~ a / weight", sl.dataset("auto"), {"a": 1}).family().name
        'gaussian'
        """
        return find_family("gaussian")

    def formula(self) -> str:
        """The formula. R: ``formula``.

        Returns
        -------
        str

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.nls("mpg ~ a / weight", sl.dataset("auto"), {"a": 1}).formula()
        'mpg ~ a/weight'
        """
        return self.call.formula

    def sigma(self) -> float:
        """The residual standard error. R: ``sigma``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.nls("mpg ~ a / weight", sl.dataset("auto"), {"a": 1}).sigma() < 5
        True
        """
        return float(np.sqrt(self.estimates.dispersion))

    def df_residual(self) -> int:
        """The number of rows less the number of parameters. R: ``df.residual``.

        Returns
        -------
        int

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.nls("mpg ~ a / weight", sl.dataset("auto"), {"a": 1}).df_residual()
        391
        """
        return int(self.estimates.df_residual)

    @public
    def update(self, formula: str | None = None, data: DataLike | None = None, **changes: Any) -> Self:
        """Fit again with changes. R: ``update``.

        Parameters
        ----------
        formula : str, optional
            On each side of ~, a dot stands for what was there.
        data : DataFrame or dict, optional
            Other rows to fit.
        **changes
            Any of the other arguments of `nls`. New parameters need a new `start`.

        Returns
        -------
        Nls

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.nls("mpg ~ a / weight", sl.dataset("auto"), {"a": 1})
        >>> fit.update(". ~ b + .", start={"a": 1, "b": 0}).formula()
        'mpg ~ b + (a/weight)'
        """
        call = live_call(self)
        old, new = parse_formula(call.formula), parse_formula(formula or ". ~ .")
        assert old.left is not None
        table = call.table.copy() if data is None else call.moved_to(data)
        forget_rebound(table, [new.right] if new.left is None else [new.left, new.right])
        arguments = {**(call.arguments if data is None else call.arguments_for_new_data(changes)), **changes}
        text = str(Formula(_with_dot(new.left or DOT, old.left), _with_dot(new.right, old.right)))
        return call.fitter(text, table, **arguments)

    def model_matrix(self) -> pd.DataFrame:
        """The curve's gradient in the training rows, which stands in for a design. R: ``numericDeriv``.

        Returns
        -------
        DataFrame
            On the data's index, with a column for each estimate.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.nls("mpg ~ a / weight", sl.dataset("auto"), {"a": 1}).model_matrix().shape
        (392, 1)
        """
        rows = self.training.in_memory()
        return pd.DataFrame(self.linear_predictor().design(rows.as_new()).dense(), rows.frame.index, self.curve.names)

    def _row_measures(self) -> dict[str, Matrix]:
        rows = self.training.in_memory()
        return {".resid": rows.response.y - self.means(rows.as_new())}

    def _column_means(self) -> NoReturn:
        raise ValueError('A curve has no terms, and so no type="terms".')

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> NlsSummary:
        df = (self.rank, self.df_residual())
        return NlsSummary(self.call.text(), notes, self.estimates, found, self.sigma(), df)

    def _measures(self) -> dict[str, float]:
        return {"sigma": self.sigma()} | super()._measures()

    def _notes(self) -> tuple[str, ...]:
        notes = [f"{name} is numbered by level: {', '.join(levels)}." for name, levels in self.levels.items()]
        return (*notes, *super()._notes())


def _with_dot(node: Node, old: Node) -> Node:
    return substitute(node, lambda name: old if name == DOT else name)
