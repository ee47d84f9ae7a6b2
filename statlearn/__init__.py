"""R's formulas, numbers and names for regression and model selection."""

from typing import TYPE_CHECKING

from statlearn.base.datasets import dataset, datasets
from statlearn.base.errors import DataError, FormulaError, StatlearnWarning
from statlearn.formula.model_frame import model_matrix
from statlearn.inference.data_plot import plot
from statlearn.inference.model_table import model_table
from statlearn.inference.nested_models import anova
from statlearn.models.absorbed.feols import feglm, feols, fepois
from statlearn.models.additive.gam import bam, gam
from statlearn.models.as_sklearn import as_sklearn
from statlearn.models.experiments.aov import aov
from statlearn.models.experiments.levene import levene_test
from statlearn.models.learners.discriminant import lda, qda
from statlearn.models.learners.forest import random_forest
from statlearn.models.learners.gradient_descent import gradient_descent
from statlearn.models.learners.learner import learner
from statlearn.models.learners.naive_bayes import naive_bayes
from statlearn.models.learners.neural_net import neural_net
from statlearn.models.learners.svm import svm
from statlearn.models.learners.tree import tree
from statlearn.models.loading import load
from statlearn.models.missing_verbs import missing_function
from statlearn.models.mixed.glmer import glmer, glmer_nb
from statlearn.models.mixed.lmer import lmer
from statlearn.models.multivariate.manova import manova
from statlearn.models.nonlinear.nls import nls
from statlearn.models.penalised.cv_glmnet import cv_glmnet
from statlearn.models.penalised.glmnet import glmnet
from statlearn.models.quantile.rq import rq
from statlearn.models.regression.class_models.multinom import multinom
from statlearn.models.regression.class_models.polr import polr
from statlearn.models.regression.glm import glm
from statlearn.models.regression.glm_nb import glm_nb
from statlearn.models.regression.lm import lm
from statlearn.models.survival.coxph import clogit, coxph
from statlearn.models.survival.parametric.survreg import survreg
from statlearn.models.survival.survdiff import survdiff
from statlearn.models.survival.survfit import survfit
from statlearn.models.wrapped.adapter import from_statsmodels
from statlearn.models.wrapped.betareg import betareg
from statlearn.models.wrapped.geeglm import geeglm
from statlearn.models.wrapped.hurdle import hurdle
from statlearn.models.wrapped.rlm import rlm
from statlearn.models.wrapped.zeroinfl import zeroinfl
from statlearn.resampling.folds import forward, holdout
from statlearn.resampling.losses import cost
from statlearn.resampling.own_losses import higher_is_better, lower_is_better
from statlearn.selection.bootstrap import boot
from statlearn.selection.compare import compare
from statlearn.selection.cv import cv
from statlearn.selection.learning_curve import learning_curve
from statlearn.selection.optimism import optimism
from statlearn.selection.split import split
from statlearn.selection.stepwise import step
from statlearn.selection.subsets.regsubsets import regsubsets
from statlearn.selection.tune import tune
from statlearn.solvers.shaped_families import negative_binomial, quasi, tweedie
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
    "aov",
    "as_sklearn",
    "bam",
    "betareg",
    "boot",
    "clogit",
    "compare",
    "cost",
    "coxph",
    "cv",
    "cv_glmnet",
    "dataset",
    "datasets",
    "dependency_graph",
    "feglm",
    "feols",
    "fepois",
    "forward",
    "from_statsmodels",
    "gam",
    "geeglm",
    "glm",
    "glm_nb",
    "glmer",
    "glmer_nb",
    "glmnet",
    "gradient_descent",
    "hclust",
    "higher_is_better",
    "holdout",
    "hurdle",
    "kmeans",
    "lda",
    "learner",
    "learning_curve",
    "levene_test",
    "lm",
    "lmer",
    "load",
    "lower_is_better",
    "manova",
    "model_matrix",
    "model_table",
    "multinom",
    "naive_bayes",
    "negative_binomial",
    "neural_net",
    "nls",
    "optimism",
    "plot",
    "polr",
    "prcomp",
    "qda",
    "quasi",
    "random_forest",
    "regsubsets",
    "rlm",
    "rq",
    "split",
    "step",
    "survdiff",
    "survfit",
    "survreg",
    "svm",
    "tree",
    "tune",
    "tweedie",
    "zeroinfl",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker would take this to mean that every name exists

    def __getattr__(name: str) -> object:
        raise AttributeError(missing_function(name, __all__))
