"""`Fit`, the verbs that a model can take on, and a package for each family of models.

The names here are what a new model needs. docs/architecture.md shows how to write one.
"""

from statlearn.base.arguments import public
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.estimates import Estimates, NullSpace
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.row_scores import RowScores
from statlearn.inference.submodels import HeldFit, Submodel, Submodels
from statlearn.models.fit import Fit, announced
from statlearn.models.model_call import ModelCall
from statlearn.models.training_data import class_rows, training_rows
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.solvers.families import Family, find_family
from statlearn.solvers.links import LINKS

__all__ = [
    "LINKS",
    "ClassifierVerbs",
    "EstimateVerbs",
    "Estimates",
    "Family",
    "Fit",
    "HeldFit",
    "LinearPredictor",
    "ModelCall",
    "NewRows",
    "NullSpace",
    "PredictorVerbs",
    "RowScores",
    "Submodel",
    "Submodels",
    "TermVerbs",
    "announced",
    "bind",
    "class_rows",
    "find_family",
    "learn",
    "public",
    "training_rows",
]
