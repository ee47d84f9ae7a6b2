"""Feed-forward neural networks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public, random_state, whole
from statlearn.base.errors import count, one_of
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.learners.features import even_handed
from statlearn.models.learners.learner import Learner
from statlearn.models.learners.plots import loss_plot
from statlearn.models.learners.task import read_task, rows_that_count
from statlearn.models.learners.training import Trained, standardising, train
from statlearn.models.model_call import ModelCall

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from sklearn.base import BaseEstimator

Activation = Literal["sigmoid", "tanh", "relu"]

_SKLEARN_NAMES = {"sigmoid": "logistic", "tanh": "tanh", "relu": "relu"}
# Training stops when the loss has not improved for this many steps, and at least this many epochs.
_PATIENCE_STEPS = 50
_PATIENCE_EPOCHS = 10
# A network has failed if its loss is this many times that of one prediction for all rows. Decay explains a little.
_FAILED_LOSS_RATIO = 1.5


def _parameters(network: "BaseEstimator") -> list[np.ndarray]:
    """Each layer's weights and biases; none before training."""
    return [*getattr(network, "coefs_", ()), *getattr(network, "intercepts_", ())]


@dataclass(frozen=True, eq=False, repr=False)
class NeuralNet(Learner):
    """A fitted network, from `neural_net`.

    Attributes
    ----------
    activation : str
        The name of the hidden units' function.
    """

    activation: Activation

    @property
    def loss_curve(self) -> pd.Series:
        """The training loss in each epoch, with the decay: log loss, or mean squared error in the response's units."""
        losses = np.array(getattr(self._trained.estimator, "loss_curve_", ()))
        if not self._classifies:
            losses *= 2 * np.square(self._trained.response.spread)  # scikit-learn halves the squared error
        return pd.Series(losses, pd.RangeIndex(1, len(losses) + 1, name="epoch"), name="loss")

    @property
    def _weight_count(self) -> int:
        return sum(layer.size for layer in _parameters(self._trained.estimator))

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        return "weights", self._weight_count

    def _estimator_description(self) -> list[str]:
        layers = self._trained.estimator.coefs_
        shape = "-".join(map(str, [len(layers[0]), *(layer.shape[1] for layer in layers)]))
        return [
            f"A {shape} {self.activation} network with {count(self._weight_count, 'weight')}, "
            f"trained for {count(len(self.loss_curve), 'epoch')}."
        ]

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the training loss against the epoch.

        R's ``nnet`` prints these values as it goes.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from statlearn import dataset
        >>> ax = neural_net("mpg ~ weight", dataset("auto"), hidden=2, tol=0.01).plot(Figure().add_subplot())
        """
        curve = self.loss_curve
        name = "log loss" if self._classifies else "mean squared error"
        return loss_plot(ax, curve.index.to_numpy(), curve.to_numpy(), f"{name} plus decay")

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """Draw on a `figure` what a report shows of this fit."""
        self.plot(figure.add_subplot())
        return True


def _training_warnings(trained: Trained) -> tuple[str, ...]:
    network, classes = trained.estimator, len(trained.present)
    if classes == 1:
        return ()
    flat_loss = np.log(classes) if classes else 0.5  # half the variance of a standardised response
    if network.loss_ > _FAILED_LOSS_RATIO * flat_loss:
        return (
            "The network ended with a larger loss than predicting one value for every row. "
            f"Change learning_rate={network.learning_rate_init:g}, or raise epochs; plot() shows the loss.",
        )
    if network.n_iter_ == network.max_iter:
        return (
            f"The loss had not settled after {count(network.max_iter, 'epoch')}. "
            "Raise epochs or decay, or change learning_rate; plot() shows the loss.",
        )
    return trained.warnings


@public
def neural_net(
    formula: str,
    data: DataLike | None = None,
    *,
    hidden: int | Sequence[int] = 10,
    activation: Activation = "sigmoid",
    decay: float = 0.1,
    learning_rate: float = 0.01,
    batch_size: int = 200,
    epochs: int = 5000,
    tol: float = 1e-4,
    seed: int = 1,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> NeuralNet:
    """Train a feed-forward network by Adam, on standardised numbers.

    A response of labels, of true or false, or of 0 and 1 gives a classifier. R: ``nnet::nnet``, which has another
    optimiser and so other numbers.

    Parameters
    ----------
    hidden : int or list of int
        The size of the one hidden layer, or of each.
    activation : {"sigmoid", "tanh", "relu"}
        The hidden units' function.
    decay : float
        As in nnet, this times the sum of the squared weights is added to the loss summed over the rows.
    learning_rate : float
        Adam's size of step.
    batch_size : int
        The most rows in one step.
    epochs : int
        The most passes over the rows.
    tol : float
        Training stops once the mean loss no longer falls by this much.
    seed : int
        Draws the first weights and the batches.

    Returns
    -------
    NeuralNet

    Examples
    --------
    >>> from statlearn import dataset
    >>> neural_net("Species ~ .", dataset("iris"), hidden=4, activation="tanh").score(loss="zero_one") < 0.04
    True
    """
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    one_of("activation", activation, _SKLEARN_NAMES)
    sizes = [whole("hidden", size) for size in np.ravel(np.array(hidden, object))]
    if not sizes:
        raise ValueError("hidden has no layers. Give at least one size, or use glm or gradient_descent.")
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "neural_net", even_handed)
    x, counted = rows_that_count(frame, response_spec, observed)
    is_numeric = not response_spec.classes
    # scikit-learn charges its whole penalty in each batch, so the batches are made alike and each pays its share.
    batches = math.ceil(len(x) / whole("batch_size", batch_size))
    network = (MLPRegressor if is_numeric else MLPClassifier)(
        hidden_layer_sizes=sizes,
        activation=_SKLEARN_NAMES[activation],
        alpha=positive("decay", decay, or_zero=True) * (1 if is_numeric else 2) / batches,
        batch_size=math.ceil(len(x) / batches),
        learning_rate_init=positive("learning_rate", learning_rate),
        max_iter=whole("epochs", epochs),
        tol=positive("tol", tol, or_zero=True),
        n_iter_no_change=max(_PATIENCE_STEPS // batches, _PATIENCE_EPOCHS),
        random_state=random_state(seed),
    )
    try:
        trained = train(network, x, response_spec, counted, *standardising(frame, x, counted))
    except ValueError:
        if all(np.isfinite(layer).all() for layer in _parameters(network)):
            raise
        # scikit-learn blames unscaled data.
        raise ValueError(f"The network's weights overflowed. Lower learning_rate={learning_rate:g}.") from None
    call = ModelCall.of(
        neural_net,
        spec,
        data,
        hidden=hidden,
        activation=activation,
        decay=decay,
        learning_rate=learning_rate,
        batch_size=batch_size,
        epochs=epochs,
        tol=tol,
        seed=seed,
    )
    warnings = _training_warnings(trained)
    return announced(
        NeuralNet(call, TrainingRows(frame, response_spec, observed), trained, activation, warnings=warnings)
    )
