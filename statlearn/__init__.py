"""R's formulas, numbers and names for regression and model selection."""

from statlearn.base.datasets import dataset, datasets
from statlearn.base.errors import DataError, FormulaError, StatlearnWarning
from statlearn.formula.model_frame import model_matrix
from statlearn.inference.effect_plots import plot
from statlearn.inference.model_table import model_table
from statlearn.inference.nested_models import anova
from statlearn.models.as_sklearn import as_sklearn
from statlearn.models.learners.forest import random_forest
from statlearn.models.learners.gradient_descent import gradient_descent
from statlearn.models.learners.learner import learner
from statlearn.models.learners.naive_bayes import naive_bayes
from statlearn.models.learners.neural_net import neural_net
from statlearn.models.learners.svm import svm
from statlearn.models.learners.tree import tree
from statlearn.models.penalised.cv_glmnet import cv_glmnet
from statlearn.models.penalised.glmnet import glmnet
from statlearn.models.regression.classes import multinom, polr
from statlearn.models.regression.glm import glm
from statlearn.models.regression.glm_nb import glm_nb
from statlearn.models.regression.lm import lm
from statlearn.resampling.folds import forward, holdout
from statlearn.resampling.losses import cost
from statlearn.selection.bootstrap import boot
from statlearn.selection.compare import compare
from statlearn.selection.learning_curve import learning_curve
from statlearn.selection.split import split
from statlearn.selection.stepwise import step
from statlearn.selection.subsets.regsubsets import regsubsets
from statlearn.selection.tune import tune
from statlearn.selection.validation import cv
from statlearn.storage.archive import ModelFileError
from statlearn.storage.loading import load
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
