# %% [markdown]
# # How long does a cat wait for a home?
#
# An animal shelter in Long Beach recorded the days until each of 2,257 cats was homed. Many left in another way, or
# were still waiting. For those we know only that the wait was longer than their stay: their times are censored.

# %%
import pandas as pd

import statlearn as sl

cats = sl.dataset("cats")
curves = sl.survfit("Surv(time, event) ~ intake_type", cats)
print(curves)
curves.plot()

# %% [markdown]
# Each curve is the share that still waits. The log-rank test asks whether they differ.

# %%
print(curves.summary(times=[30, 90]))
print(sl.survdiff("Surv(time, event) ~ intake_type", cats))

# %% [markdown]
# ## Several things at once
#
# In Cox's model each term multiplies the daily chance of a home. A hazard ratio above 1 means a shorter wait.

# %%
cox = sl.coxph("Surv(time, event) ~ intake_type + intake_condition + black", cats)
print(cox.summary())
cox.plot()

# %% [markdown]
# Black cats wait no longer than others. The model assumes that each ratio stays the same from the first day to the
# last, and `cox_zph` tests that.

# %%
print(cox.cox_zph())

# %% [markdown]
# It fails, most clearly for the cat's condition. With `strata()`, each condition has a hazard of its own shape. Here
# are the curves for two strays.

# %%
stratified = sl.coxph("Surv(time, event) ~ intake_type + black + strata(intake_condition)", cats)
new = pd.DataFrame({"intake_condition": ["normal", "under_age_or_weight"]}, index=["normal", "too young"])
stratified.survfit(new.assign(intake_type="stray", black=0)).plot()

# %% [markdown]
# ## Which model predicts best?
#
# The integrated Brier score measures whole curves on held-out cats, so it can compare models of any kind.

# %%
models = {
    "Cox": cox,
    "stratified Cox": stratified,
    "lognormal": sl.survreg("Surv(time, event) ~ intake_type + intake_condition", cats, dist="lognormal"),
    "lasso": sl.cv_glmnet("Surv(time, event) ~ . - sex - neutered", cats, family="cox"),
}
print(sl.compare(models, loss="brier", folds=5))
