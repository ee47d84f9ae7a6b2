"""The learners, with settings that make them quick."""

from functools import partial

import statlearn as sl

forest = partial(sl.random_forest, ntree=25)
net = partial(sl.neural_net, hidden=3, learning_rate=0.05, tol=0.003)
LEARNERS = [sl.tree, forest, sl.svm, sl.naive_bayes, net]
