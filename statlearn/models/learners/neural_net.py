"""Feed-forward neural networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public, random_state, whole
from statlearn.base.errors import count, one_of
from statlearn.formula.model_spec import bind
from statlearn.models.learners.features import even_handed
from statlearn.models.learners.learner import Learner, overflow_explained, standardising, train
from statlearn.models.learners.plots import loss_plot
from statlearn.models.learners.supervised import read_task, rows_that_count
from statlearn.models.model_call import ModelCall

_ACTIVATIONS = {"sigmoid": "logistic", "tanh": "tanh", "relu": "relu"}
# Training stops when the loss has not improved for this many steps, and at least this many epochs.
_PATIENCE_STEPS, _PATIENCE_EPOCHS = 50, 10


@dataclass(frozen=True, eq=False, repr=False)
class NeuralNet(Learner):
    """A fitted network."""

    activation: str

    @property
    def loss_curve(self) -> pd.Series:
        """The training loss in each epoch, with the decay: log loss, or mean squared error in the response's units."""
        losses = np.array(self._trained.estimator.loss_curve_)
        factor = 1 if self._classifies else 2 * np.square(self._trained.response.spread)
        return pd.Series(losses * factor, pd.RangeIndex(1, len(losses) + 1, name="epoch"), name="loss")

    def _complexity(self) -> tuple[str, float]:
        network = self._trained.estimator
        return "weights", sum(layer.size for layer in (*network.coefs_, *network.intercepts_))

    def _description(self) -> list[str]:
        layers = self._trained.estimator.coefs_
        shape = "-".join(map(str, [len(layers[0]), *(layer.shape[1] for layer in layers)]))
        return [
            f"A {shape} {self.activation} network with {count(int(self._complexity()[1]), 'weight')}, "
            f"trained for {count(len(self.loss_curve), 'epoch')}."
        ]

    def plot(self, ax: Any = None) -> Any:
        """The loss curve."""
        curve, name = self.loss_curve, "log loss" if self._classifies else "mean squared error"
        return loss_plot(ax, curve.index.to_numpy(), curve.to_numpy(), f"{name} plus decay")

    def _diagnostic_plots(self, figure: Any) -> bool:
        self.plot(figure.add_subplot())
        return True


def _troubles(network: Any, flat_loss: float) -> tuple[str, ...]:
    if network.loss_ > 1.5 * flat_loss + 0.01:
        return (
            "The network ended with a larger loss than predicting one value for every row. "
            f"Change learning_rate={network.learning_rate_init:g}, or raise epochs; plot() shows the loss.",
        )
    if network.n_iter_ == network.max_iter:
        return (
            f"The loss had not settled after {count(network.max_iter, 'epoch')}. "
            "Raise epochs or decay, or change learning_rate; plot() shows the loss.",
        )
    return ()


@public
def neural_net(
    formula: str,
    data: Any = None,
    *,
    hidden: int | Sequence[int] = 10,
    activation: str = "sigmoid",
    decay: float = 0.1,
    learning_rate: float = 0.01,
    batch_size: int = 200,
    epochs: int = 5000,
    tol: float = 1e-4,
    seed: int = 1,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
) -> NeuralNet:
    """Train a network by Adam, on standardised numbers. `hidden` is the size of its one hidden layer, or of each.

    `activation` is sigmoid, tanh or relu. As in R's nnet, `decay` times the sum of squared weights is added to the
    loss summed with any `weights`. Training stops once the mean loss no longer falls by `tol`, or after `epochs`.

    >>> from statlearn import dataset
    >>> neural_net("Species ~ .", dataset("iris"), hidden=4, activation="tanh").score(loss="zero_one") < 0.04
    True
    """
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    one_of("activation", activation, _ACTIVATIONS)
    sizes = [whole("hidden", size) for size in np.ravel(np.array(hidden, object))]
    if not sizes:
        raise ValueError("hidden has no layers. Give at least one size, or use glm or gradient_descent.")
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "neural_net", even_handed)
    x, counted = rows_that_count(frame, response_spec, observed)
    is_numeric = response_spec.kind == "numeric"
    # scikit-learn charges its whole penalty in each batch, so the batches are made alike and each pays its share.
    batches = -(-len(x) // whole("batch_size", batch_size))
    network = (MLPRegressor if is_numeric else MLPClassifier)(
        hidden_layer_sizes=sizes,
        activation=_ACTIVATIONS[activation],
        alpha=positive("decay", decay, or_zero=True) * (1 if is_numeric else 2) / batches,
        batch_size=-(-len(x) // batches),
        learning_rate_init=positive("learning_rate", learning_rate),
        max_iter=whole("epochs", epochs),
        tol=positive("tol", tol, or_zero=True),
        n_iter_no_change=max(_PATIENCE_STEPS // batches, _PATIENCE_EPOCHS),
        random_state=random_state(seed),
    )
    with overflow_explained(f"The network's weights overflowed. Lower learning_rate={learning_rate:g}."):
        trained = train(network, x, response_spec, counted, *standardising(frame, x, counted))
    flat_loss = 0.5 if is_numeric else np.log(len(response_spec.classes))
    recipe = ModelCall.of(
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
    warnings = _troubles(network, flat_loss) or trained.warnings
    return NeuralNet(recipe, frame, response_spec, observed, warnings, trained, activation)._announced()
