"""Files of format 1, which named each kind's parts by hand, as the fields of today's classes.

Parts whose names have not changed pass straight through, so a new field in a saved record needs a value here.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from statlearn.formula.model_frame import Dropped
from statlearn.formula.response import ResponseSpec
from statlearn.inference.training import Ranges, SavedTraining
from statlearn.models.model_call import SavedCall
from statlearn.models.penalised.records import CvRecord, PathRecord
from statlearn.models.regression.class_models.class_solver import ClassSolution
from statlearn.models.regression.class_models.multinom import multinomial_estimates
from statlearn.models.regression.class_models.polr import ordinal_estimates
from statlearn.models.regression.regression import Regression
from statlearn.models.search import Search
from statlearn.solvers.links import Link
from statlearn.storage.blueprints import loaded_blueprint
from statlearn.storage.records import from_plain

Saved = Mapping[str, Any]
Fields = dict[str, Any]


def _r_factor(saved: Saved) -> Saved:
    return {"rows": saved["factor"], "kept": saved["kept"], "centre": saved["centre"]}


def _table(saved: Saved, index: str | None = None) -> pd.DataFrame:
    return from_plain(pd.DataFrame, {"index": index, "columns": saved})


def _regression(saved: Saved) -> Regression:
    heading, _, quartiles = saved["residuals"] or ("", None, None)
    solution = {
        **saved,
        "beta": saved["coefficients"],
        "r_factor": _r_factor(saved["triangle"]),
        "on_boundary": False,
        "separating_direction": None,
    }
    statistics = {
        **saved,
        "weights_differ": heading.startswith("Weighted"),
        "residual_quartiles": None if quartiles is None else np.array(from_plain(list[float], quartiles)),
    }
    family = {"name": saved["family"], "link": saved["link"], "theta": saved["theta"]}
    return from_plain(Regression, {**saved, "family": family, "solution": solution, "stored": statistics})


def _regression_fit(saved: Saved, common: Fields) -> Fields:
    model = _regression(saved)
    return {"estimates": model.estimates(common["training"].blueprint.names), "_model": model}


def _class_fit(saved: Saved, common: Fields) -> Fields:
    solution = from_plain(
        ClassSolution, {**saved, "r_factor": _r_factor(saved["triangle"]), "separating_direction": None}
    )
    link = from_plain(Link | None, saved["link"])
    estimates = (multinomial_estimates if link is None else ordinal_estimates)(solution, common["training"])
    return {"estimates": estimates, "_solution": solution, "_link": link}


def _subsets(saved: Saved, common: Fields) -> Fields:
    return {
        "best_size": from_plain(int, saved["best_size"]),
        "_model": _regression(saved["regression"]),
        "_columns": from_plain(list[np.ndarray], saved["columns"]),
        "_table": _table(saved["table"], "size"),
        "_criterion": from_plain(str, saved["criterion"]),
    }


def _glmnet(saved: Saved, common: Fields) -> Fields:
    own = {"has_one_lambda": saved["one_lambda"], "term_covariances": saved["covariances"]}
    fields = {"_record": from_plain(PathRecord, {**saved, **own})}
    return fields | ({} if saved["threshold"] is None else {"threshold": from_plain(float, saved["threshold"])})


def _cv_glmnet(saved: Saved, common: Fields) -> Fields:
    loss = saved["loss"]
    own = {"loss_name": loss["name"], "cost_threshold": loss["threshold"], "rows_are_independent": True}
    return _glmnet(saved["glmnet"], common) | {
        "_validation": from_plain(CvRecord, {**saved, **loss, **own}),
        "_path_call": from_plain(SavedCall, {**saved["glmnet_call"], "name": "glmnet"}),
        "_path_warnings": common["warnings"],
    }


# By the fitter's name: the class, and how to make its own fields from the file's estimates and the common fields.
_KINDS: dict[str, tuple[str, Callable[[Saved, Fields], Fields]]] = {
    "lm": ("Lm", _regression_fit),
    "glm": ("Glm", _regression_fit),
    "glm_nb": ("NegativeBinomial", _regression_fit),
    "multinom": ("Multinom", _class_fit),
    "polr": ("Polr", _class_fit),
    "glmnet": ("Glmnet", _glmnet),
    "cv_glmnet": ("CvGlmnet", _cv_glmnet),
    "regsubsets": ("Subsets", _subsets),
}


def _total_weight(saved: Saved) -> float:
    """Format 1 has it only for some models."""
    estimates = saved["estimates"].get("regression", saved["estimates"])
    if "total_weight" in estimates:
        return estimates["total_weight"]
    if (estimates.get("family"), estimates.get("link")) == ("gaussian", "identity"):
        return estimates["total_working_weight"]
    return saved["rows"]["used"] if saved["weights"] is None else np.nan


def _training(saved: Saved) -> SavedTraining:
    rows = saved["rows"]
    return SavedTraining(
        loaded_blueprint({"weights": saved["weights"], **saved["blueprint"]}),
        from_plain(ResponseSpec, saved["outcome"]),
        from_plain(int, rows["used"]),
        from_plain(float, _total_weight(saved)),
        from_plain(Dropped, {"rows": rows["dropped"], "of": rows["offered"], "by_column": rows["missing"], "gaps": {}}),
        from_plain(Ranges, saved["ranges"]),
        None,
    )


def from_format_1(saved: Saved) -> tuple[str, Fields]:
    """The name of the fit's class, and its fields."""
    name, own_fields = _KINDS[saved["kind"]]
    common = {
        "call": from_plain(SavedCall, {**saved["call"], "name": saved["kind"]}),
        "training": _training(saved),
        "warnings": from_plain(tuple[str, ...], saved["warnings"]),
    }
    if search := saved["search"]:
        common["search"] = Search(from_plain(str, search["note"]), search["steps"] and _table(search["steps"]))
        common["threshold"] = from_plain(float, search["threshold"] or 0.5)
    return name, common | own_fields(saved["estimates"], common)
