"""R's formulas, numbers and names for regression and model selection."""

from statlearn.bundled import dataset, datasets
from statlearn.errors import DataError, FormulaError, StatlearnWarning
from statlearn.folds import forward, holdout
from statlearn.formula.frame import model_matrix
from statlearn.inference.effect_plots import plot
from statlearn.loading import load
from statlearn.losses import cost
from statlearn.models.classes import multinom, polr
from statlearn.models.cv_glmnet import cv_glmnet
from statlearn.models.export import as_sklearn
from statlearn.models.forest import random_forest
from statlearn.models.glm import glm
from statlearn.models.glm_nb import glm_nb
from statlearn.models.glmnet import glmnet
from statlearn.models.gradient_descent import gradient_descent
from statlearn.models.learner import learner
from statlearn.models.lm import lm
from statlearn.models.naive_bayes import naive_bayes
from statlearn.models.neural_net import neural_net
from statlearn.models.svm import svm
from statlearn.models.tree import tree
from statlearn.selection.bootstrap import boot
from statlearn.selection.compare import compare
from statlearn.selection.learning import learning_curve
from statlearn.selection.model_table import model_table
from statlearn.selection.nested_tests import anova
from statlearn.selection.partition import split
from statlearn.selection.stepwise import step
from statlearn.selection.subsets import regsubsets
from statlearn.selection.tune import tune
from statlearn.selection.validation import cv
from statlearn.storage.archive import ModelFileError
from statlearn.unsupervised.components import prcomp
from statlearn.unsupervised.graph import dependency_graph
from statlearn.unsupervised.hierarchy import hclust
from statlearn.unsupervised.k_means import kmeans

__all__ = [
    "DataError",
    "FormulaError",
    "ModelFileError",
    "StatlearnWarning",
    "anova",
    "as_sklearn",
    "boot",
    "compare",
    "cost",
    "cv",
    "cv_glmnet",
    "dataset",
    "datasets",
    "dependency_graph",
    "forward",
    "glm",
    "glm_nb",
    "glmnet",
    "gradient_descent",
    "hclust",
    "holdout",
    "kmeans",
    "learner",
    "learning_curve",
    "lm",
    "load",
    "model_matrix",
    "model_table",
    "multinom",
    "naive_bayes",
    "neural_net",
    "plot",
    "polr",
    "prcomp",
    "random_forest",
    "regsubsets",
    "split",
    "step",
    "svm",
    "tree",
    "tune",
]
