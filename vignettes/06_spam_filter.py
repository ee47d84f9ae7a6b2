# %% [markdown]
# # A spam filter
#
# Six kinds of model compete to filter mail. Spambase (Hopkins, Reeber, Forman and Suermondt, 1999) describes 4,601
# messages by how often they use certain words and characters, and by their runs of capitals. Those columns are very
# skewed, so we take logs. We learn from half of the messages, and keep the rest for a last check.

# %%
import numpy as np

import statlearn as sl

spam = sl.dataset("spam")
mail = np.log(spam.drop(columns="type") + 0.1).add_prefix("log_").assign(type=spam["type"])
train, test = sl.split(mail, train=0.5, test=0.5, strata="type")
sl.plot("type ~ log_charExclamation + log_charDollar + log_capitalLong + log_hp", train)

# %% [markdown]
# Exclamation marks, dollar signs and shouting mark spam. The word "hp" marks real mail, because the messages were
# collected at Hewlett-Packard: a filter learned here would not suit another inbox.
#
# ## Six models
#
# Each takes the same formula. The tree is the one that can be read at a glance.

# %%
fits = {
    "naive Bayes": sl.naive_bayes("type ~ .", train),
    "tree": sl.tree("type ~ .", train),
    "lasso": sl.cv_glmnet("type ~ .", train, family="binomial", folds=5, nlambda=30, lambda_min_ratio=0.005),
    "SVM": sl.svm("type ~ .", train),
    "net": sl.neural_net("type ~ .", train, hidden=8, decay=1),
    "forest": sl.random_forest("type ~ .", train, ntree=100),
}
fits["tree"].plot()

# %% [markdown]
# ## The same folds for all
#
# `compare` refits every model in each fold, and that includes the lasso's own search for its penalty. Since the folds
# are shared, `diff_se` is the standard error of a paired difference.

# %%
contest = sl.compare(fits, folds=5, strata="type", loss="zero_one", test=test)
print(contest)
contest.plot()

# %% [markdown]
# The SVM, the net and the forest are too close to call, with errors of 5 to 6%, and the lasso is just behind. One tree
# makes twice as many mistakes, and naive Bayes three times. The forest's training error is almost zero, which says
# nothing about new mail. The test half took no part in the choice, and tells the same story.
#
# ## Losing real mail is worse
#
# The error rate counts both mistakes alike, but a lost letter matters more than one more advertisement. Asking for 90%
# certainty before calling a message spam loses far less real mail, and lets more spam through.

# %%
print(contest.best.confusion(test))
print()
print(contest.best.confusion(test, threshold=0.9))

# %% [markdown]
# ## The report
#
# One call writes a self-contained page for a colleague: which model to use, how far it beats a baseline,
# what drives it, and code to repeat the comparison. It goes to the current folder.

# %%
contest.report("spam.html", title="Choosing a spam filter")
print("Wrote spam.html")
