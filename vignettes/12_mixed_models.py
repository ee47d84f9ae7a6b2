# %% [markdown]
# # Homes in neighbourhoods
#
# Do homes in the city of Sacramento sell for less than those around it? There are 932 sales, but they lie in 68 zip
# codes, and neighbours' prices are alike. A plain regression counts each sale as fresh evidence.

# %%
import pandas as pd

import statlearn as sl

homes = sl.dataset("sacramento")
homes["in_city"] = homes.city == "SACRAMENTO"
plain = sl.lm("log(price) ~ log(sqft) + in_city", homes)
mixed = sl.lmer("log(price) ~ log(sqft) + in_city + (1 | zip)", homes)
print(sl.model_table({"plain": plain, "mixed": mixed}))

# %% [markdown]
# With an intercept for each zip code, the city's standard error is far larger. The degrees of freedom show
# why: size varies from home to home, and the city only from zip code to zip code.

# %%
print(mixed.summary())
print(mixed.icc().round(2))

# %% [markdown]
# ## Which zip codes are dear?
#
# Each effect is pulled towards zero, the more so the fewer sales it rests on.

# %%
mixed.plot_ranef()

# %% [markdown]
# ## Does space cost the same everywhere?
#
# A random slope lets the price of space vary too. `ranova` tests it.

# %%
slopes = mixed.update(". ~ log(sqft) + in_city + (log(sqft) | zip)")
print(slopes.ranova())
print(mixed.confint().round(3))

# %% [markdown]
# ## Predicting
#
# In a zip code with many sales, the model knows the local level. In a new one it does not, and the interval is wider.

# %%
new = pd.DataFrame({"sqft": 1500, "in_city": True, "zip": ["z95823", "elsewhere"]})
print(mixed.predict(new, allow_new_levels=True, interval="prediction").round(2))

# %% [markdown]
# Cross-validation can measure either task, and says which.

# %%
print(sl.cv(mixed))
print(sl.cv(mixed, groups="zip"))
