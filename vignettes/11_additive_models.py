# %% [markdown]
# # A curve that chooses its own flexibility
#
# How does fuel economy fall with a car's power? One answer is to try polynomials of every degree and cross-validate.
# Another is `s(horsepower)`, a spline whose wiggles are penalised by an amount that the fit estimates.

# %%
import numpy as np

import statlearn as sl

cars = sl.dataset("auto")
degrees = sl.tune(sl.lm, "mpg ~ poly(horsepower, k)", cars, grid={"k": range(1, 13)})
smooth = sl.gam("mpg ~ s(horsepower)", cars, method="REML")
print(degrees.best_params)
print(smooth.summary())

# %% [markdown]
# `edf` is the smooth's counterpart of a degree, and needed no search. Which predicts better? In `compare`, every fold
# chooses its own degree and its own smoothness, so neither has seen the rows that it is scored on.

# %%
print(sl.compare({"line": sl.lm("mpg ~ horsepower", cars), "polynomial": degrees.best, "smooth": smooth}))

# %% [markdown]
# Within the data there is little between them. The difference is at the edges: just past the most powerful car, the
# polynomial leaves the page, and the spline goes straight on.

# %%
ax = smooth.plot_effect("horsepower")
power = np.linspace(40, 250, 300)
ax.plot(power, degrees.best.predict({"horsepower": power}), color="#0072B2", label="polynomial")
ax.plot(power, smooth.predict({"horsepower": power}), "k--", linewidth=1, zorder=5, label="smooth")
ax.set(ylim=(0, 50))
ax.legend(frameon=False)

# %% [markdown]
# ## Several curves
#
# With four predictors, a grid of degrees has thousands of cells. An additive model is still one fit. `select=True` lets
# a term vanish.

# %%
formula = "log(mpg) ~ s(weight) + s(year) + s(horsepower) + s(displacement) + factor(origin)"
several = sl.gam(formula, cars, method="REML", select=True)
print(several.summary().s_table.round(3))
several.plot(residuals=True)

# %% [markdown]
# ## Two checks
#
# `k` caps each curve's flexibility. A small p-value below, with `edf` near `k'`, calls for a larger one.

# %%
print(several.k_check())

# %% [markdown]
# Concurvity is collinearity for curves. Near 1, the other terms can mimic this one, so its shape should not be
# read alone. Heavy cars have large engines, and only the year stands apart.

# %%
print(several.concurvity().round(2))
