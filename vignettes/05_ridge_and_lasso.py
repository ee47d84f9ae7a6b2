# %% [markdown]
# # Ridge, lasso and elastic net
#
# Four childhood tumours look alike under a microscope and need different treatment. Khan and others (2001) measured
# 2,308 genes in 83 samples to tell them apart. We ask whether a sample is Ewing's sarcoma (EWS), and learn from their
# 63 training samples. A map of the first two principal components does not set it apart.

# %%
from matplotlib import pyplot

import statlearn as sl

khan = sl.dataset("khan")
genes = khan.drop(columns=["tumour", "set"])
samples = genes.assign(ewing=khan["tumour"] == "EWS")
train, test = samples[khan["set"] == "train"], samples[khan["set"] == "test"]

scores = sl.prcomp("~ . - ewing", train, rank=2).x
_, ax = pyplot.subplots(layout="constrained", subplot_kw={"xlabel": "PC1", "ylabel": "PC2"})
for (tumour, own), marker in zip(scores.groupby(khan["tumour"], observed=True), "s^Do", strict=True):
    ax.scatter(own["PC1"], own["PC2"], marker=marker, label=tumour)
ax.legend()

# %% [markdown]
# ## Three penalties
#
# With more genes than samples, a plain logistic regression can fit any labels perfectly, so it learns nothing. A
# penalty on the size of the coefficients makes one answer best. Ridge (`alpha=0`) shrinks them all. The lasso
# (`alpha=1`) sets most to zero. The elastic net lies between, and tends to keep correlated genes together.

# %%
alphas = {"ridge": 0, "elastic net": 0.5, "lasso": 1}
fits = {
    name: sl.cv_glmnet("ewing ~ .", train, family="binomial", alpha=alpha, folds=5, strata="ewing")
    for name, alpha in alphas.items()
}
kept = {name: int((fit.coef().iloc[1:] != 0).sum()) for name, fit in fits.items()}
for name, fit in fits.items():
    wrong = fit.score(test, "zero_one") * len(test)
    print(f"{name:12}{kept[name]:5} genes, {wrong:.0f} of 20 test samples wrong, log loss {fit.score(test):.3f}")

# %% [markdown]
# All three predict well, and 20 test samples are too few to rank them. They differ in what a laboratory would have to
# measure: every gene for ridge, and 11 for the lasso.
#
# As the penalty λ eases, genes enter the lasso one by one. Cross-validation says where to stop. These classes
# separate so cleanly that the held-out loss is still falling at the path's end, so `lambda.min` is only its last value.

# %%
lasso = fits["lasso"]
lasso.glmnet_fit.plot()
lasso.plot()

# %% [markdown]
# ## What may be said after selection
#
# The lasso's list is one of many that predict about equally well. The summary shows how often each gene is chosen when
# a fifth of the samples is left out.

# %%
print(lasso.summary())

# %% [markdown]
# It is tempting to refit the chosen genes and quote their p-values. To see why that is wrong, shuffle the labels, so
# that no gene means anything. Pick the three genes most correlated with them, and fit those.

# %%
shuffled = train.assign(ewing=train["ewing"].sample(frac=1, random_state=1).to_numpy())
luckiest = shuffled[genes.columns].corrwith(shuffled["ewing"]).abs().nlargest(3).index
naive = sl.glm("ewing ~ " + " + ".join(luckiest), shuffled, family="binomial")
print(naive.drop1(test="Chisq"))

# %% [markdown]
# Pure noise looks significant, because the same rows chose the genes and tested them. `inference()` selects on one half
# of the rows and tests on the other, over many splits, and allows for the number of genes.

# %%
honest = lasso.inference(splits=20)
print(honest)

# %% [markdown]
# Even with the real labels, no single gene is significant: half of 63 samples is too few to single one out among 2,308.
# We may say that these genes together predict Ewing's sarcoma, since the test samples showed it. We may not say that
# any one of them has been shown to matter.
