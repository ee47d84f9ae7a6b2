# %% [markdown]
# # Bank loans
#
# A lender wants to know which loans will go bad, and whom to refuse. The data are 4,454 consumer loans, from Lluís
# Belanche by way of the R package modeldata. The package does not define the columns; we read `Seniority` as years
# in the job, and `Records` as a record of trouble with debt. We add the percentage of the purchase that the loan pays
# for, and set a quarter of the loans aside.

# %%
import pandas as pd
from matplotlib import pyplot

import statlearn as sl

loans = sl.dataset("loans")
loans["Financed"] = 100 * loans["Amount"] / loans["Price"]
train, test = sl.split(loans, train=0.75, test=0.25, strata="Status")
sl.plot("Status ~ Seniority + Financed + Records + Job", train)

# %% [markdown]
# Risk falls quickly over the first years in a job and then levels off, which suggests a logarithm.
#
# ## The model
#
# The summary ends by naming the event, and by counting the rows that were dropped for missing values.

# %%
fit = sl.glm("Status ~ log1p(Seniority) + I(Financed / 10) + log(Income) + Records + Job", train, family="binomial")
print(fit.summary())

# %% [markdown]
# Those rows are not a random few. Loans with no stated income go bad far more often, so this model speaks only for
# applicants who state one.

# %%
print((train["Status"] == "bad").groupby(train["Income"].isna().rename("no income stated")).mean().round(2))
test = test.dropna(subset=["Income", "Job"])

# %% [markdown]
# ## Odds ratios
#
# A coefficient's exponential multiplies the odds of going bad. With the rest held fixed, a record multiplies them by 6,
# and part-time work by 3.3 against a fixed job. Each further tenth of the price that is borrowed adds 38%.

# %%
odds = fit.tidy(conf_int=True, exponentiate=True)
print(odds.loc[1:, ["term", "estimate", "conf_low", "conf_high"]].round(2).to_string(index=False))
fit.plot_coef(exponentiate=True)

# %% [markdown]
# ## Does it work on new loans?
#
# The area under the ROC curve is the chance that a bad loan gets a higher risk than a good one. Calibration asks more:
# of the loans given a risk of 30%, do 30% go bad? The decision below depends on that.

# %%
_, (left, right) = pyplot.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
roc = fit.roc(test)
roc.plot(left)
fit.calibration(test).plot(right)
print(roc)

# %% [markdown]
# ## Unequal costs move the threshold
#
# Suppose that a bad loan loses five times what a good one earns. At risk p, lending costs 5p on average and refusing
# costs 1 − p. So refuse when p is above 1/6, well short of one half.

# %%
print(fit.confusion(test, threshold=0.5))
print()
print(fit.confusion(test, threshold=1 / 6))

# %% [markdown]
# The lower threshold is wrong more often, and yet costs less, because its mistakes are the cheap kind.

# %%
risk, bad = fit.predict(test, type="response"), test["Status"] == "bad"


def cost_per_applicant(threshold):
    refused = risk > threshold
    return (5 * (bad & ~refused) + (~bad & refused)).mean()


costs = pd.Series({percent / 100: cost_per_applicant(percent / 100) for percent in range(101)})
_, ax = pyplot.subplots(layout="constrained")
costs.plot(ax=ax, xlabel="refuse above this risk", ylabel="cost per applicant")
ax.axvline(1 / 6, color="black", linestyle="--", label="1/6")
ax.legend(frameon=False)
print(f"Cost at 1/2: {cost_per_applicant(1 / 2):.3f}. Cost at 1/6: {cost_per_applicant(1 / 6):.3f}.")

# %% [markdown]
# `sl.cost` does that arithmetic for you, and serves as the loss in `score`, `cv`, `tune` and `compare`.

# %%
cost = fit.score(test, sl.cost(false_negative=5, false_positive=1))
print(f"{cost:.3f}")
