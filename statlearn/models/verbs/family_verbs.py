"""What a model gets from its error distribution: residuals of each kind, their plots, and simulated responses."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Vector
from statlearn.base.errors import one_of
from statlearn.inference.simulation import response_draws, simulated
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.output.axes import several
from statlearn.output.residual_plots import residual_panels
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import residuals_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ResidualType = Literal["deviance", "pearson", "working", "response"]
Draws = Callable[[np.random.Generator], Vector]


@dataclass(frozen=True, eq=False, repr=False)
class FamilyVerbs(PredictorVerbs):
    """For a model whose rows follow a GLM family about their linear predictor."""

    @abstractmethod
    def _family(self) -> Family: ...

    def family(self) -> Family:
        """The error distribution and the link. R: ``family``.

        Returns
        -------
        Family

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.gam("mpg ~ s(weight)", sl.dataset("auto"), "Gamma", "log").family().link.name
        'log'
        """
        return self._family()

    def df_residual(self) -> float:
        """The number of rows less the degrees of freedom of the fit. R: ``df.residual``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.gam("mpg ~ s(weight)", sl.dataset("auto")).df_residual())
        388
        """
        return self.estimates.df_residual

    @public
    def residuals(self, type: ResidualType = "deviance") -> pd.Series:
        """The training rows' residuals. R: ``residuals``.

        Parameters
        ----------
        type : {"deviance", "pearson", "working", "response"}
            Their kind.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.gam("mpg ~ s(weight)", sl.dataset("auto")).residuals().head(2).round(1).tolist()
        [-0.4, -2.2]
        """
        one_of("type", type, get_args(ResidualType))
        return self.training.in_memory().frame.by_row(self._residuals(type))

    @public
    def simulate(self, nsim: int = 1, *, seed: int = 1) -> pd.DataFrame:
        """New responses for the training rows, drawn from the fitted model. R: ``simulate``.

        Parameters
        ----------
        nsim : int
            The number of sets of responses. A mixed model draws new random effects for each.

        Returns
        -------
        DataFrame
            A column for each set. An event is 1 or 0, and several trials give the share of events.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).simulate(3).shape
        (392, 3)
        """
        return simulated(self.training.in_memory().frame, self._response_draws(), nsim, seed)

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """The four panels of residuals."""
        self._residual_panels(figure.subplots(2, 2))
        return True

    def _row_measures(self) -> dict[str, Vector]:
        return {".resid": self._residuals("deviance")}

    def _residual_panels(self, ax: "Sequence[Axes] | np.ndarray | None") -> "list[Axes]":
        response, axes = self.training.in_memory().response, several(ax, 4)
        used = np.flatnonzero(response.row_weights)
        eta, residuals = self._training_eta()[used], self._residuals("deviance")[used]
        residual_panels(
            axes, eta, self._family().link.inverse(eta), response.y[used], residuals, self.response_spec.label
        )
        return axes

    def _training_eta(self) -> Vector:
        return self.linear_predictor().eta(self.estimates.values, self.training.in_memory().as_new())[:, 0]

    def _residuals(self, kind: str) -> Vector:
        response, family, eta = self.training.in_memory().response, self._family(), self._training_eta()
        return residuals_of(family, response.y, eta, family.link.inverse(eta), response.weights, kind)

    def _eta_draws(self) -> Draws:
        eta = self._training_eta()
        return lambda _: eta

    def _response_dispersion(self) -> float:
        return self.estimates.dispersion

    def _response_draws(self) -> Draws:
        family, eta = self._family(), self._eta_draws()
        draw = response_draws(family, self.training.in_memory().response, self._response_dispersion())
        return lambda rng: draw(rng, family.link.inverse(eta(rng)))
