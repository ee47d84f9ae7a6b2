"""R's formulas, numbers and names for regression and model selection."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from statlearn.base.datasets import dataset as dataset
    from statlearn.base.datasets import datasets as datasets
    from statlearn.base.errors import DataError as DataError
    from statlearn.base.errors import FormulaError as FormulaError
    from statlearn.base.errors import StatlearnWarning as StatlearnWarning
    from statlearn.formula.model_frame import model_matrix as model_matrix
    from statlearn.inference.data_plot import plot as plot
    from statlearn.inference.model_table import model_table as model_table
    from statlearn.inference.nested_models import anova as anova
    from statlearn.models.absorbed.feols import feglm as feglm
    from statlearn.models.absorbed.feols import feols as feols
    from statlearn.models.absorbed.feols import fepois as fepois
    from statlearn.models.additive.gam import bam as bam
    from statlearn.models.additive.gam import gam as gam
    from statlearn.models.as_sklearn import as_sklearn as as_sklearn
    from statlearn.models.experiments.aov import aov as aov
    from statlearn.models.experiments.levene import levene_test as levene_test
    from statlearn.models.learners.discriminant import lda as lda
    from statlearn.models.learners.discriminant import qda as qda
    from statlearn.models.learners.forest import random_forest as random_forest
    from statlearn.models.learners.gradient_descent import gradient_descent as gradient_descent
    from statlearn.models.learners.learner import learner as learner
    from statlearn.models.learners.naive_bayes import naive_bayes as naive_bayes
    from statlearn.models.learners.neural_net import neural_net as neural_net
    from statlearn.models.learners.svm import svm as svm
    from statlearn.models.learners.tree import tree as tree
    from statlearn.models.loading import load as load
    from statlearn.models.mixed.glmer import glmer as glmer
    from statlearn.models.mixed.glmer import glmer_nb as glmer_nb
    from statlearn.models.mixed.lmer import lmer as lmer
    from statlearn.models.multivariate.manova import manova as manova
    from statlearn.models.nonlinear.nls import nls as nls
    from statlearn.models.penalised.cv_glmnet import cv_glmnet as cv_glmnet
    from statlearn.models.penalised.glmnet import glmnet as glmnet
    from statlearn.models.quantile.rq import rq as rq
    from statlearn.models.regression.class_models.multinom import multinom as multinom
    from statlearn.models.regression.class_models.polr import polr as polr
    from statlearn.models.regression.glm import glm as glm
    from statlearn.models.regression.glm_nb import glm_nb as glm_nb
    from statlearn.models.regression.lm import lm as lm
    from statlearn.models.survival.coxph import clogit as clogit
    from statlearn.models.survival.coxph import coxph as coxph
    from statlearn.models.survival.parametric.survreg import survreg as survreg
    from statlearn.models.survival.survdiff import survdiff as survdiff
    from statlearn.models.survival.survfit import survfit as survfit
    from statlearn.models.wrapped.adapter import from_statsmodels as from_statsmodels
    from statlearn.models.wrapped.betareg import betareg as betareg
    from statlearn.models.wrapped.geeglm import geeglm as geeglm
    from statlearn.models.wrapped.hurdle import hurdle as hurdle
    from statlearn.models.wrapped.rlm import rlm as rlm
    from statlearn.models.wrapped.zeroinfl import zeroinfl as zeroinfl
    from statlearn.resampling.folds import forward as forward
    from statlearn.resampling.folds import holdout as holdout
    from statlearn.resampling.losses import cost as cost
    from statlearn.resampling.own_losses import higher_is_better as higher_is_better
    from statlearn.resampling.own_losses import lower_is_better as lower_is_better
    from statlearn.selection.bootstrap import boot as boot
    from statlearn.selection.compare import compare as compare
    from statlearn.selection.cv import cv as cv
    from statlearn.selection.learning_curve import learning_curve as learning_curve
    from statlearn.selection.optimism import optimism as optimism
    from statlearn.selection.split import split as split
    from statlearn.selection.stepwise import step as step
    from statlearn.selection.subsets.regsubsets import regsubsets as regsubsets
    from statlearn.selection.tune import tune as tune
    from statlearn.solvers.shaped_families import negative_binomial as negative_binomial
    from statlearn.solvers.shaped_families import quasi as quasi
    from statlearn.solvers.shaped_families import tweedie as tweedie
    from statlearn.storage.archive import ModelFileError as ModelFileError
    from statlearn.unsupervised.components import prcomp as prcomp
    from statlearn.unsupervised.graph import dependency_graph as dependency_graph
    from statlearn.unsupervised.hierarchy import hclust as hclust
    from statlearn.unsupervised.k_means import kmeans as kmeans

# Each name's module is imported on first use, so that nobody waits for the models that they do not fit.
_NAMES = {
    "base.datasets": "dataset datasets",
    "base.errors": "DataError FormulaError StatlearnWarning",
    "formula.model_frame": "model_matrix",
    "inference.data_plot": "plot",
    "inference.model_table": "model_table",
    "inference.nested_models": "anova",
    "models.absorbed.feols": "feglm feols fepois",
    "models.additive.gam": "bam gam",
    "models.as_sklearn": "as_sklearn",
    "models.experiments.aov": "aov",
    "models.experiments.levene": "levene_test",
    "models.learners.discriminant": "lda qda",
    "models.learners.forest": "random_forest",
    "models.learners.gradient_descent": "gradient_descent",
    "models.learners.learner": "learner",
    "models.learners.naive_bayes": "naive_bayes",
    "models.learners.neural_net": "neural_net",
    "models.learners.svm": "svm",
    "models.learners.tree": "tree",
    "models.loading": "load",
    "models.mixed.glmer": "glmer glmer_nb",
    "models.mixed.lmer": "lmer",
    "models.multivariate.manova": "manova",
    "models.nonlinear.nls": "nls",
    "models.penalised.cv_glmnet": "cv_glmnet",
    "models.penalised.glmnet": "glmnet",
    "models.quantile.rq": "rq",
    "models.regression.class_models.multinom": "multinom",
    "models.regression.class_models.polr": "polr",
    "models.regression.glm": "glm",
    "models.regression.glm_nb": "glm_nb",
    "models.regression.lm": "lm",
    "models.survival.coxph": "clogit coxph",
    "models.survival.parametric.survreg": "survreg",
    "models.survival.survdiff": "survdiff",
    "models.survival.survfit": "survfit",
    "models.wrapped.adapter": "from_statsmodels",
    "models.wrapped.betareg": "betareg",
    "models.wrapped.geeglm": "geeglm",
    "models.wrapped.hurdle": "hurdle",
    "models.wrapped.rlm": "rlm",
    "models.wrapped.zeroinfl": "zeroinfl",
    "resampling.folds": "forward holdout",
    "resampling.losses": "cost",
    "resampling.own_losses": "higher_is_better lower_is_better",
    "selection.bootstrap": "boot",
    "selection.compare": "compare",
    "selection.cv": "cv",
    "selection.learning_curve": "learning_curve",
    "selection.optimism": "optimism",
    "selection.split": "split",
    "selection.stepwise": "step",
    "selection.subsets.regsubsets": "regsubsets",
    "selection.tune": "tune",
    "solvers.shaped_families": "negative_binomial quasi tweedie",
    "storage.archive": "ModelFileError",
    "unsupervised.components": "prcomp",
    "unsupervised.graph": "dependency_graph",
    "unsupervised.hierarchy": "hclust",
    "unsupervised.k_means": "kmeans",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}


if not TYPE_CHECKING:  # a type checker reads the imports, and would take __getattr__ to mean that every name exists
    __all__ = sorted(_MODULES)

    def __dir__() -> list[str]:
        return __all__

    def __getattr__(name: str) -> object:
        if name == "models":
            return import_module("statlearn.models")
        if name in _MODULES:
            globals()[name] = getattr(import_module(f"statlearn.{_MODULES[name]}"), name)
            return globals()[name]
        if name.startswith("_"):  # tools look for these, and need no advice
            raise AttributeError(f"statlearn has no {name!r}.")
        from statlearn.models.missing_verbs import missing_function

        raise AttributeError(missing_function(name, __all__))
