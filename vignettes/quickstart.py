# %% [markdown]
# # Quickstart
#
# How does a car's fuel economy depend on its engine? This page fits a linear and a logistic model, lets the lasso
# pick predictors, and chooses a polynomial's degree by cross-validation, on 392 cars from 1970 to 1982.

# %%
import statlearn as sl

cars = sl.dataset("auto")
print(cars.head())

# %% [markdown]
# Formulas are R's, in quotes, and a model is fitted as soon as it is called for.

# %%
fit = sl.lm("mpg ~ poly(horsepower, 2) + year + factor(origin)", cars)
print(fit.summary())

# %%
print(fit.predict({"horsepower": [70, 150], "year": 80, "origin": 1}, interval="prediction"))

# %% [markdown]
# A logistic model of whether a car does better than 25 miles per gallon. The summary ends by naming the event.

# %%
thrifty = sl.glm("I(mpg > 25) ~ weight + year", cars, family="binomial")
print(thrifty.summary())

# %% [markdown]
# The lasso, with its penalty chosen by cross-validation. `seed=1` gives the folds that R draws after `set.seed(1)`.

# %%
lasso = sl.cv_glmnet("mpg ~ .", cars, seed=1)
print(lasso)
print(lasso.coef())

# %% [markdown]
# Which degree of polynomial predicts best? Training error can only fall as the degree rises. Held-out error stops
# falling, and then explodes. One draw of ten folds can flatter a high degree by luck, so this averages five draws.

# %%
sweep = sl.tune(sl.lm, "mpg ~ poly(horsepower, k)", cars, grid={"k": range(1, 21)}, repeats=5)
print(sweep)
print(f"\nDegree {sweep.best_params['k']} wins; degree {sweep.one_se_params['k']} is within one standard error.")

# %%
sweep.plot().figure.savefig("degree.png", dpi=150)
print("Wrote degree.png")
