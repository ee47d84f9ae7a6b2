# %% [markdown]
# # Customer segments
#
# Does a lender have distinct kinds of customer? We return to the consumer loans (from Lluís Belanche, by way of the R
# package modeldata), this time with no response to predict. We read `Seniority` as years in the job, `Time` as the
# loan's term in months, and `Price` as that of the purchase. Sums of money are skewed, so we take their logs.

# %%
import numpy as np
import pandas as pd

import statlearn as sl

loans = sl.dataset("loans").dropna(subset="Income")
money = ["Income", "Expenses", "Amount", "Price"]
customers = loans[["Age", "Seniority", "Time"]].join(np.log(loans[money]).add_prefix("log_"))
sl.plot("~ Age + Seniority + log_Income + log_Amount", customers)

# %% [markdown]
# ## Principal components
#
# The columns have different units, so everything below standardises them.

# %%
components = sl.prcomp("~ .", customers, scale=True)
print(components.summary())
print(components.rotation.iloc[:, :2].round(2))
components.biplot()

# %% [markdown]
# The first component is the size of the loan: amount, price and term. The second is the stage of life: age, seniority
# and expenses. Together they hold 55% of the variance.
#
# ## Clusters
#
# k-means always returns clusters, whether or not there are any. The silhouette says how well apart they lie: near 1
# for islands, and near 0 for slices of one cloud.

# %%
segments = sl.kmeans("~ .", customers, centers=range(2, 7), scale=True)
print(segments.table.round(2))
segments.plot()

# %% [markdown]
# These are slices. They can still be useful names for parts of the market, so we describe each by its medians, in the
# original units, and by something that the clustering never saw: the share of loans that went bad.

# %%
profile = loans.groupby(segments.cluster)[["Age", "Seniority", "Time", *money]].median()
profile["customers"] = segments.cluster.value_counts()
profile["bad"] = (loans["Status"] == "bad").groupby(segments.cluster).mean().round(2)
print(profile.to_string())

# %% [markdown]
# The split is by the loan more than by the person. The larger segment borrows about twice as much, for 60 months
# against 36, and its loans go bad a little more often.
#
# Another method is a check on the first. Ward's hierarchical clustering draws its borders in other places, as one would
# expect where there are no gaps to follow.

# %%
ward = sl.hclust("~ .", customers, method="ward.D2", scale=True)
print(pd.crosstab(segments.cluster.rename("k-means"), ward.cutree(segments.k).rename("Ward")))

# %% [markdown]
# ## What depends on what?
#
# Two columns can be correlated only through a third. A dependency graph joins those that stay related when all the rest
# are held fixed. It assumes roughly normal columns, so read it here as a sketch, and never as cause and effect.

# %%
graph = sl.dependency_graph("~ .", customers)
print(graph)
graph.plot()

# %% [markdown]
# The term and the price have a correlation of 0.24, but almost none once the rest is held fixed: dearer purchases need
# larger loans, and larger loans run longer. The graph has two families, the loan and the person, and they meet at
# income.
