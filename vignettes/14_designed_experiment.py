# %% [markdown]
# # A designed experiment
#
# How much do oats gain from nitrogen, and does that depend on the variety? In a trial that Frank Yates analysed in
# 1935, each of six blocks had three plots, one for each variety. Each plot was split in four, for four doses of
# nitrogen. Doses are in hundredweight per acre, and yields in quarter pounds.

# %%
import pandas as pd

import statlearn as sl

design = {
    "block": ["I", "II", "III", "IV", "V", "VI"],
    "variety": ["Victory", "Golden Rain", "Marvellous"],
    "nitrogen": ["0.0 cwt", "0.2 cwt", "0.4 cwt", "0.6 cwt"],
}
yields = [
    [111, 130, 157, 174, 117, 114, 161, 141, 105, 140, 118, 156],
    [61, 91, 97, 100, 70, 108, 126, 149, 96, 124, 121, 144],
    [68, 64, 112, 86, 60, 102, 89, 96, 89, 129, 132, 124],
    [74, 89, 81, 122, 64, 103, 132, 133, 70, 89, 104, 117],
    [62, 90, 100, 116, 80, 82, 94, 126, 63, 70, 109, 99],
    [53, 74, 118, 113, 89, 82, 86, 104, 97, 99, 119, 121],
]
oats = pd.MultiIndex.from_product(design.values(), names=design).to_frame(index=False)
oats["harvest"] = [value for block in yields for value in block]

# %% [markdown]
# ## The analysis of variance
#
# Varieties were given to whole plots, and doses to quarters of plots. `Error()` says so, and each treatment is then
# tested against the variation among its own units.

# %%
print(sl.aov("harvest ~ nitrogen * variety + Error(block / variety)", oats).summary())

# %% [markdown]
# Nitrogen matters. There is little sign that the varieties differ, or that they respond differently. For means and
# their errors, fit the same design as a mixed model. The design is balanced, so its tests are the same.

# %%
fit = sl.lmer("harvest ~ nitrogen * variety + (1 | block / variety)", oats)
print(fit.joint_tests())
fit.emmeans("~ nitrogen | variety").emmip()

# %% [markdown]
# ## Means
#
# The three lines are nearly parallel, so it is fair to average over the varieties. The output reminds us that we did.
# Doses that share a letter do not differ significantly.

# %%
means = fit.emmeans("nitrogen")
print(means.cld())

# %% [markdown]
# ## Contrasts
#
# The intervals of the means are wide, because they include the variation among blocks. That cancels in a difference.
# Here is each dose against none, with intervals that hold for all three together.

# %%
gains = means.contrast("trt.vs.ctrl", ref="0.0 cwt")
print(gains.confint())
gains.plot()

# %% [markdown]
# The doses are equally spaced, so polynomial contrasts describe the curve. The linear trend is strong, and the evidence
# that the gain levels off is weak.

# %%
print(means.contrast("poly"))

# %% [markdown]
# ## A table for the report
#
# A contrast is a list of weights, so each practical question can have its own row.

# %%
questions = {
    "any nitrogen, against none": [-1, 1 / 3, 1 / 3, 1 / 3],
    "the first 0.2 cwt": [-1, 1, 0, 0],
    "the last 0.2 cwt": [0, 0, -1, 1],
}
report = means.contrast(questions, adjust="mvt", level=0.95).tidy()
print(report[["contrast", "estimate", "conf_low", "conf_high", "p_value"]].round(3).to_string(index=False))

# %% [markdown]
# Nitrogen raises the yield by about 33 quarter pounds, from 79. The first 0.2 cwt clearly pays in grain. The last may
# add as much as 20 quarter pounds or nothing, and this trial cannot tell which.
