"""The loss by epoch, and the error that carries it when gradient descent diverges."""

from typing import TYPE_CHECKING

import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Vector
from statlearn.models.learners.plots import loss_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def by_epoch(losses: Vector) -> pd.Series:
    return pd.Series(losses, name="loss", copy=True).rename_axis("epoch")


class DivergenceError(ValueError):
    """The learning rate is too large, so there is no fit.

    Attributes
    ----------
    loss_curve : Series
        The mean deviance by epoch, for up to ten epochs of its rise.
    """

    loss_curve: pd.Series

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the rising loss against the epoch. R has no counterpart.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from statlearn import dataset, gradient_descent
        >>> try:
        ...     gradient_descent("mpg ~ weight", dataset("auto"), learning_rate=3)
        ... except DivergenceError as error:
        ...     ax = error.plot(Figure().add_subplot())
        """
        return loss_plot(ax, self.loss_curve.index.to_numpy(), self.loss_curve.to_numpy(), "mean deviance")
