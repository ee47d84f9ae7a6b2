# %% [markdown]
# # Pricing
#
# A web shop pays 12 for an item. What should it charge? Past sales seldom answer that, because shops raise prices when
# demand is high. So these data are a simulated experiment: on each of 180 days the price is drawn at random. Each unit
# of price cuts demand by about 8%, and some days are better than others for no recorded reason.

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot

import statlearn as sl

COST, TRUE_SLOPE = 12, -0.08
rng = np.random.default_rng(1)
days = pd.DataFrame(
    {"price": rng.integers(16, 37, 180), "visitors": rng.integers(200, 2000, 180), "weekend": np.arange(180) % 7 >= 5}
)
rate = np.exp(-1.5 + TRUE_SLOPE * days["price"] + 0.25 * days["weekend"]) * rng.gamma(20, 1 / 20, 180)
days["sold"] = rng.poisson(days["visitors"] * rate)
sl.plot("sold ~ price + visitors", days)

# %% [markdown]
# ## Counts with an offset
#
# Twice the visitors should buy twice as much. The offset `log(visitors)` says so, and turns a model of counts into one
# of sales per visitor. A Poisson model is the first try.

# %%
formula = "sold ~ price + weekend + offset(log(visitors))"
poisson = sl.glm(formula, days, family="poisson")
print(poisson.overdispersion())

# %% [markdown]
# The days vary more than Poisson counts can, so its standard errors are too small. A negative binomial model allows for
# the extra spread.

# %%
demand = sl.glm_nb(formula, days)
print(demand.summary())

# %% [markdown]
# ## The best price
#
# Expected profit is the margin times the expected sales. Here it is for a weekday with 1,000 visitors.

# %%
prices = np.linspace(16, 36, 201)
sales = demand.predict({"price": prices, "weekend": False, "visitors": 1000}, type="response", interval="confidence")
profit = sales.mul(prices - COST, axis=0).set_axis(prices)

_, ax = pyplot.subplots(layout="constrained", subplot_kw={"xlabel": "price", "ylabel": "profit per 1,000 visitors"})
ax.plot(prices, profit["fit"], label="expected")
ax.fill_between(prices, profit["lwr"], profit["upr"], alpha=0.2, label="95% confidence band")
ax.plot(prices, (prices - COST) * 1000 * np.exp(-1.5 + TRUE_SLOPE * prices), "k--", label="the truth")
ax.legend(frameon=False)

# %% [markdown]
# With a slope b on price, profit is proportional to (price − cost) × exp(b × price), which peaks at cost − 1/b. That
# rises with b, so the ends of the slope's interval give the ends of the price's. A bootstrap of the days is a check
# that does not lean on the negative binomial's variance.

# %%
best = COST - 1 / demand.coef()["price"]
low, high = COST - 1 / demand.confint().loc["price"]
print(f"Best price {best:.2f}, with 95% interval {low:.2f} to {high:.2f}. The truth is {COST - 1 / TRUE_SLOPE:.2f}.")

resampled = sl.boot(poisson, lambda fit: COST - 1 / fit.coef()["price"], replicates=400)
print(resampled.confint().round(2))

# %% [markdown]
# How much does that doubt cost? Little, because the top of the curve is flat.

# %%
for price in (low, high):
    share = np.interp(price, prices, profit["fit"]) / profit["fit"].max()
    print(f"Charging {price:.2f} earns {share:.1%} of the best expected profit.")

# %% [markdown]
# The interval trusts the shape of the demand curve. The best price lies well inside the range that was tried; outside
# 16 to 36, the data would have nothing to say.
