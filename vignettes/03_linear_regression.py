# %% [markdown]
# # Linear regression
#
# What does a penguin's flipper say about its weight? Kristen Gorman and the Palmer Station research programme measured
# 344 birds of three species. We keep the 333 with complete records, so that every model sees the same rows.

# %%
import statlearn as sl

penguins = sl.dataset("penguins").dropna()
penguins = penguins.rename(columns={"body_mass_g": "mass", "flipper_length_mm": "flipper"})
sl.plot("mass ~ flipper + species + sex", penguins)

# %% [markdown]
# ## A line or a curve?
#
# Mass rises with flipper length, and seems to bend upwards. A natural spline lets it bend, and an F test agrees.

# %%
line = sl.lm("mass ~ flipper", penguins)
spline = sl.lm("mass ~ ns(flipper, 4)", penguins)
spline.plot_effect("flipper")
print(sl.anova(line, spline))

# %% [markdown]
# But these birds are six groups, three species of two sexes, and a bend can be groups lying at different heights. Add
# the groups, let the gap between the sexes differ by species, and try the spline again.

# %%
additive = sl.lm("mass ~ flipper + species + sex", penguins)
fit = sl.lm("mass ~ flipper + species * sex", penguins)
steps = sl.anova(additive, fit, sl.lm("mass ~ ns(flipper, 4) + species * sex", penguins))
print(steps)

# %% [markdown]
# The interaction earns its place, and the spline no longer does. We keep the straight line.

# %%
print(fit.summary())

# %% [markdown]
# A type 2 table tests each term after the others that do not contain it, so the order in the formula does not matter.

# %%
print(fit.anova(type=2))

# %% [markdown]
# ## Diagnostics
#
# The residuals show no curve and an even spread, their tails are close to normal, and no one bird steers the fit.

# %%
fit.plot()
print(fit.bptest())
print(f"Largest Cook's distance: {fit.cooks_distance().max():.3f}")

# %% [markdown]
# ## Marginal means
#
# Coefficients of an interaction are differences of differences. It is easier to read the mass of each group at one
# flipper length, and then the gap between the sexes in each species.

# %%
means = fit.emmeans("sex", by="species")
fit.plot_effect("species", by="sex")
print(means)
print()
print(means.pairs(reverse=True))

# %% [markdown]
# At the same flipper length, males outweigh females by about 600 g in Adelies and Gentoos, but by only about 240 g in
# Chinstraps. The common flipper length, 201 mm, is shorter than that of any Gentoo in the data, so the Gentoo means are
# extrapolations. The gaps do not depend on that length.
#
# ## A table for a paper
#
# The same table saves as `.docx`, `.tex`, `.md` or `.html`.

# %%
table = sl.model_table(
    {"Flipper": line, "Groups": additive, "Interaction": fit}, labels={"flipper": "Flipper (mm)"}, digits=1, vcov="HC3"
)
print(table)
table.save("penguins.html")
