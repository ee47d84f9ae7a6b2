# %% [markdown]
# # Coming from R
#
# You already know most of statlearn. Formulas are R's, in quotes, and one rule translates the rest:
# **`f(fit, ...)` becomes `fit.f(...)`, and dots in names become underscores.**
#
# | R | statlearn |
# | --- | --- |
# | `plot(mpg ~ weight, cars)` | `sl.plot("mpg ~ weight", cars)` |
# | `fit <- lm(mpg ~ weight, cars)` | `fit = sl.lm("mpg ~ weight", cars)` |
# | `glm(y ~ x, binomial, d)` | `sl.glm("y ~ x", d, family="binomial")` |
# | `summary(fit)`, `confint(fit)` | `fit.summary()`, `fit.confint()` |
# | `predict(fit, new, se.fit = TRUE)` | `fit.predict(new, se_fit=True)` |
# | `cooks.distance(fit)` | `fit.cooks_distance()` |
# | `AIC(fit)`, `logLik(fit)` | `fit.aic()`, `fit.loglik()` |
# | `anova(small, large)` | `sl.anova(small, large)` |
# | `cv.glmnet(x, y)` | `sl.cv_glmnet("y ~ .", d)` |
#
# The data are 392 cars from 1970 to 1982 (StatLib's Auto MPG data). Heavy cars use more fuel, along a curve, and later
# cars use less.

# %%
import warnings

import statlearn as sl
from statlearn.r import AIC, coef, rnorm, set_seed

cars = sl.dataset("auto")
sl.plot("mpg ~ weight + year", cars)

# %% [markdown]
# ## The same numbers
#
# In R:
#
# ```r
# > fit <- lm(mpg ~ log(weight) + year, cars)
# > coef(fit)
# (Intercept) log(weight)        year
# 127.2362108 -20.4948644   0.7808942
# ```

# %%
fit = sl.lm("mpg ~ log(weight) + year", cars)
print(fit.summary())

# %% [markdown]
# New data is a data frame or a plain dict, and what comes back is a pandas object.

# %%
print(fit.predict({"weight": [2000, 3000], "year": 80}, interval="prediction"))

# %% [markdown]
# If your fingers prefer R's spelling, `statlearn.r` has it. It also has R's random streams: `set.seed(1); rnorm(3)`
# gives -0.6264538, 0.1836433 and -0.8356286 there, so a simulation can be carried over draw for draw.

# %%
print(coef(fit).round(4).to_dict(), round(AIC(fit), 3))
set_seed(1)
draws = rnorm(3)
print(draws)

# %% [markdown]
# ## Deliberate differences
#
# statlearn departs from R where R lets a mistake pass. Give R the same weight in pounds and in kilograms, and it puts
# `NA` in the table. statlearn gives NaN too, with a warning that names the relation. We catch it here to print it.

# %%
with warnings.catch_warnings(record=True, action="always") as caught:
    twice = sl.lm("mpg ~ weight + kg", cars.assign(kg=cars["weight"] * 0.4536))
print(caught[0].message)

# %% [markdown]
# In both languages `weight^2` as a term means `weight` crossed with itself, which is only `weight`. R says nothing.

# %%
with warnings.catch_warnings(record=True, action="always") as caught:
    sl.lm("mpg ~ weight^2", cars)
print(caught[0].message)

# %% [markdown]
# The log of a negative number makes R warn of NaNs and fit the rows that are left. Here it is an error.

# %%
try:
    sl.lm("mpg ~ log(year - 70.5)", cars)
except sl.DataError as error:
    print(error)

# %% [markdown]
# Last, R works out `mean(weight)` afresh in new data, so a lone new car is always of average weight. statlearn
# remembers the training mean, and the light car gets its own prediction.

# %%
centred = sl.lm("mpg ~ I(weight - mean(weight))", cars)
light = centred.predict({"weight": [2000]}).iloc[0]
print(f"A car of 2,000 lb: {light:.1f} mpg. The average car: {cars['mpg'].mean():.1f} mpg.")

# %% [markdown]
# [Differences from R](../docs/differences-from-r.md) has the whole list.
