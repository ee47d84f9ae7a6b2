# %% [markdown]
# # Gradient descent
#
# Neural networks are fitted by taking small steps downhill. The size of the step, the learning rate, decides whether
# that works. It is easiest to see on a problem whose answer we know: a straight line through 392 cars (StatLib's Auto
# MPG data).

# %%
import warnings

import numpy as np
from matplotlib import pyplot

import statlearn as sl

cars = sl.dataset("auto")
sl.plot("mpg ~ weight", cars)

# %% [markdown]
# statlearn takes its steps on orthonormal columns, so that a rate means the same for any data. On least squares, each
# step multiplies the distance from the answer by 1 − rate. That one fact explains all that follows.
#
# ## Converge
#
# A rate of 0.5 halves the distance at each step. A rate of 1 arrives at once. A rate of 1.9 overshoots, and lands on
# the other side a little closer than it was.

# %%
exact = sl.lm("mpg ~ weight", cars)
fits = {rate: sl.gradient_descent("mpg ~ weight", cars, learning_rate=rate) for rate in (0.5, 1, 1.9)}
print(f"lm        slope {exact.coef()['weight']:.7f}")
for rate, fit in fits.items():
    print(f"rate {rate:<4} slope {fit.coef()['weight']:.7f}, steps: {len(fit.loss_curve) - 1}")

# %% [markdown]
# ## Crawl
#
# A rate of 0.005 closes half a percent of the gap at each step. After 200 steps it is still far off, and statlearn
# warns. We catch the warning here to print it.

# %%
with warnings.catch_warnings(record=True, action="always") as caught:
    fits[0.005] = sl.gradient_descent("mpg ~ weight", cars, learning_rate=0.005, epochs=200)
print(caught[0].message)
print(f"Slope so far: {fits[0.005].coef()['weight']:.7f}")

_, ax = pyplot.subplots(layout="constrained", subplot_kw={"xlabel": "step", "ylabel": "mean squared error"})
for rate in sorted(fits):
    ax.plot(np.asarray(fits[rate].loss_curve)[:31], ".-", label=f"rate {rate}")
ax.axhline(exact.score(), color="black", linestyle=":", label="least squares")
ax.legend(frameon=False)

# %% [markdown]
# ## Diverge
#
# Above 2, each overshoot lands further away than the last. There is no answer to return, so this is an error.
# The error keeps the loss curve.

# %%
try:
    sl.gradient_descent("mpg ~ weight", cars, learning_rate=2.1)
except ValueError as error:
    print(error)
    error.plot()

# %% [markdown]
# ## Leave the rate out
#
# Other losses curve differently from place to place, so no one rate is ideal. Left to itself, the rate follows the
# curvature, and a logistic model reaches `glm`'s answer. With `batch_size`, each step sees only a few rows, as in a
# network, and the descent stops close to the answer.

# %%
formula = "I(mpg > 25) ~ weight + year"
logistic = {
    "glm": sl.glm(formula, cars, family="binomial"),
    "all rows": sl.gradient_descent(formula, cars, family="binomial"),
    "batches of 32": sl.gradient_descent(formula, cars, family="binomial", batch_size=32),
}
for name, fit in logistic.items():
    print(f"{name:14}", fit.coef().round(4).to_dict())
logistic["batches of 32"].plot()
