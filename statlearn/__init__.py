"""R's formulas, numbers and names for regression and model selection."""

from statlearn.bundled import dataset, datasets
from statlearn.errors import DataError, FormulaError, StatlearnWarning
from statlearn.formula.frame import model_matrix
from statlearn.losses import cost
from statlearn.folds import forward, holdout
from statlearn.models.cv_glmnet import cv_glmnet
from statlearn.models.glm import glm
from statlearn.models.glmnet import glmnet
from statlearn.models.lm import lm

__all__ = [
    "DataError",
    "FormulaError",
    "StatlearnWarning",
    "cost",
    "dataset",
    "datasets",
    "cv_glmnet",
    "forward",
    "glm",
    "glmnet",
    "holdout",
    "lm",
    "model_matrix",
]
