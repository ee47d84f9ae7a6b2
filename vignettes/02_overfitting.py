# %% [markdown]
# # Overfitting
#
# A model that is flexible enough will fit the noise. The data here are simulated, so that we know the truth and can
# watch it happen. The draws are those of R after `set.seed(123456)`.

# %%
import numpy as np
import pandas as pd

import statlearn as sl
from statlearn.r import rnorm, runif, set_seed

set_seed(123456)
x = runif(100)
curved = pd.DataFrame({"x": x, "y": x * np.log(x) + rnorm(100, sd=0.1)})
sl.plot("y ~ x", curved)

# %% [markdown]
# The truth, x log x, has one bend. A polynomial of degree 20 finds many more.

# %%
wiggly = sl.lm("y ~ poly(x, 20)", curved)
grid = np.linspace(x.min(), x.max(), 300)
ax = wiggly.plot_effect("x")
ax.plot(grid, grid * np.log(grid), "k--", label="the truth")
ax.legend(frameon=False)
print(f"Mean squared error on its own rows: {wiggly.score():.4f}. Variance of the noise: 0.0100.")

# %% [markdown]
# On average no model can predict new rows with less error than the noise, so that score is too good to be true.
#
# ## Training error and test error
#
# Now let the truth be a quadratic, x + 5x², with noise of standard deviation 0.5. We fit degrees 1 to 20 to 100 rows,
# and score each on 1,000 fresh ones.


# %%
def quadratic(n):
    x = runif(n)
    return pd.DataFrame({"x": x, "y": x + 5 * x**2 + rnorm(n, sd=0.5)})


train, test = quadratic(100), quadratic(1000)
degrees = {"k": range(1, 21)}
ten_fold = sl.tune(sl.lm, "y ~ poly(x, k)", train, grid=degrees, test=test)
ten_fold.plot()
print(ten_fold)

# %% [markdown]
# Training error falls with every degree, so it cannot choose one. Test error is least near the truth, and then climbs.
#
# ## Choosing without a test set
#
# Real analyses seldom have 1,000 rows to spare. Three methods hold out some of the 100 instead: one validation set, ten
# folds in turn, or each row in turn. They differ only in `folds`.

# %%
methods = {"validation set": sl.holdout(0.3), "ten folds": 10, "leave one out": "loo"}
choices = {name: sl.tune(sl.lm, "y ~ poly(x, k)", train, grid=degrees, folds=folds) for name, folds in methods.items()}
for name, choice in choices.items():
    print(f"{name:15} best: {choice.best_params['k']}   within one standard error: {choice.one_se_params['k']}")

# %% [markdown]
# All three put degree 3 a hair ahead, by luck of this sample. Taking the simplest model within one standard error of
# the best finds the true degree, 2, each time. The validation set is the cheapest and depends most on the draw;
# leave-one-out involves no draw at all.
#
# ## A trap
#
# Suppose that the test file calls its column `X`, and has as many rows as the training data. In R:
#
# ```r
# > fit <- lm(y ~ poly(x, 20))
# > all.equal(predict(fit, data.frame(X = runif(100))), fitted(fit))
# [1] TRUE
# ```
#
# R finds no `x` in the new data, takes the one in the workspace, and returns the training rows' fitted values without
# a word. This script has an `x` of 100 values lying about too, but prediction never looks there.

# %%
try:
    wiggly.predict(pd.DataFrame({"X": runif(100)}))
except sl.DataError as error:
    print(error)
