# %% [markdown]
# # Large data and deployment
#
# An insurer keeps a Parquet file of policies for each year, and wants a model of claims that it can hand to the people
# who quote prices. The data are simulated, and small enough to run anywhere; the calls are the same for files that do
# not fit in memory. They need the `dask` extra: `pip install "path/to/clone[dask]"`.

# %%
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd

import statlearn as sl

scratch = tempfile.TemporaryDirectory()
folder, rng, size = Path(scratch.name), np.random.default_rng(1), 100_000
(folder / "policies").mkdir()
for year in range(2021, 2025):
    areas = ["country", "town", "city"] + ["island"] * (year == 2024)
    book = pd.DataFrame(
        {"age": rng.integers(18, 86, size), "area": rng.choice(areas, size), "years": rng.uniform(0.1, 1, size)}
    )
    risk = np.exp(-2 + 1.2 * np.exp((18 - book["age"]) / 6) + 0.4 * (book["area"] == "city"))
    book.assign(claims=rng.poisson(book["years"] * risk)).to_parquet(folder / "policies" / f"{year}.parquet")

policies = dd.read_parquet(folder / "policies")
sl.plot("I(claims > 0) ~ age + area", policies.sample(frac=0.1, random_state=1).compute())

# %% [markdown]
# The picture is of a sample, which `.compute()` brought into memory. Young drivers claim most, and the city is worse
# than the other areas.
#
# ## One fit over all the files
#
# `glm` takes the Dask DataFrame as it is. The spline's knots are quantiles of all 400,000 ages, and the island gets its
# coefficient although only the last file has it. The partitions send back sums, never rows. With a
# `distributed.Client` open, the same call runs on its workers.

# %%
fit = sl.glm("claims ~ ns(age, 5) + area + offset(log(years))", policies, family="poisson")
print(fit.summary())

# %% [markdown]
# Cross-validation works too, on the folds that the data would get in memory. It confirms that the curve predicts
# better than a straight line in age, by a margin that is small beside the noise in single policies.

# %%
straight = fit.update("~ . - ns(age, 5) + age")
losses = {name: sl.cv(model, folds=2).estimate for name, model in {"curve": fit, "line": straight}.items()}
print(pd.Series(losses, name="deviance per policy"))

# %% [markdown]
# What would need the rows in one place says so, and fetches nothing.

# %%
try:
    fit.residuals()
except ValueError as error:
    print(error)

# %% [markdown]
# ## Handing the model over
#
# The saved file holds the coefficients, knots and levels. It has no training rows and no pickled code, and whoever
# loads it needs no Dask.

# %%
model = sl.load(fit.save(folder / "claims.statlearn"))
pd.DataFrame({"age": [19, 45, 97, 30], "area": ["city", "town", "town", "coast"], "years": 1.0}).to_csv(
    folder / "quotes.csv", index=False
)
quotes = pd.read_csv(folder / "quotes.csv")
print(model.check(quotes))

# %% [markdown]
# `check` finds two doubtful rows before anything is priced: a driver older than any in the data, and an area that the
# model has never seen. By default the unknown area stops `predict`. In a nightly batch, `unseen="missing"` leaves that
# row empty and scores the others.

# %%
expected = model.predict(quotes, type="response", interval="confidence", unseen="missing")
print(quotes.join(expected))

# %% [markdown]
# Given a Dask DataFrame, `predict` is lazy and works partition by partition. Over the training data, a Poisson model's
# expected claims add up to the claims that were made.

# %%
totals = model.predict(policies, type="response").sum().compute(), policies["claims"].sum().compute()
print(f"expected {totals[0]:,.0f}, made {totals[1]:,}")
scratch.cleanup()
