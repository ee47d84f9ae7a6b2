"""The numbers of each kind of fit as plain data, and back."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from statlearn.inference.classes import ClassModel
from statlearn.inference.regression import Regression
from statlearn.models.penalised.solver.problem import Path
from statlearn.solvers.categorical import ClassSolution
from statlearn.solvers.families import LINKS, find_family, negative_binomial
from statlearn.solvers.glm_problem import Solution
from statlearn.solvers.r_factor import RFactor

# What a summary or a prediction needs to know of the training rows.
ROW_SUMMARIES = (
    "nobs",
    "pearson_statistic",
    "null_deviance",
    "loglik",
    "total_working_weight",
    "column_means",
    "theta_error",
)


class Absent:
    """Stands where the training rows were: it has the given attributes, and any other use says what is lacking.

    The error is no DataError, which a search or a table of submodels would take for one fit that failed.
    """

    _why = "This needs the training rows, which a loaded model does not have. Fit the model to its data again."

    def __init__(self, **kept: Any) -> None:
        self.__dict__.update(kept)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise ValueError(self._why)

    def __call__(self, *arguments: Any, **named: Any) -> NoReturn:
        raise ValueError(self._why)

    __len__ = __array__ = __getitem__ = __gt__ = __mul__ = __rmul__ = __sub__ = __rsub__ = __call__


def absent(**kept: Any) -> Any:
    return Absent(**kept)


def remembering(record: Any, **known: Any) -> Any:
    """The record, with cached properties that can no longer be computed."""
    vars(record).update(known)
    return record


def shaped(array: Any, *shape: int) -> Any:
    if not isinstance(array, np.ndarray) or array.shape != shape:
        raise ValueError(f"an array has shape {np.shape(array)} where {shape} is needed")
    return array


def places(array: Any, size: int) -> Any:
    if shaped(array, len(array)).dtype.kind != "i" or not (np.diff(array, prepend=-1, append=size) > 0).all():
        raise ValueError("its column numbers are out of order or range")
    return array


def saved_table(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {name: column.tolist() for name, column in table.items()}


def loaded_table(saved: dict[str, list[Any]], name: str | None = None) -> pd.DataFrame:
    table = pd.DataFrame(saved)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name=name))


def _saved_r_factor(r_factor: RFactor) -> dict[str, Any]:
    return {"factor": r_factor.rows, "kept": r_factor.kept, "centre": r_factor.centre}


def _loaded_r_factor(saved: dict[str, Any], p: int) -> RFactor:
    return RFactor(shaped(saved["factor"], len(saved["kept"]), p), places(saved["kept"], p), shaped(saved["centre"], p))


def saved_regression(model: Regression) -> dict[str, Any]:
    solution, family = model.solution, model.family
    return {
        "family": "negative binomial" if family.theta else family.name,
        "link": family.link.name,
        "theta": family.theta,
        "method": "least squares" if model.is_linear else "firth" if model.is_firth else "maximum likelihood",
        "tol": model.tol,
        "coefficients": solution.beta,
        "triangle": _saved_r_factor(solution.r_factor),
        "deviance": solution.deviance,
        "iterations": solution.iterations,
        "converged": solution.converged,
        "residuals": model.residual_quartiles if model.is_linear else None,
        **{name: getattr(model, name) for name in ROW_SUMMARIES},
    }


def loaded_regression(saved: dict[str, Any], frame: Any) -> Regression:
    p = len(frame.blueprint.names)
    family = (
        negative_binomial(saved["theta"], saved["link"])
        if saved["theta"]
        else find_family(saved["family"], saved["link"])
    )
    solution = Solution(
        shaped(saved["coefficients"], p),
        _loaded_r_factor(saved["triangle"], p),
        float(saved["deviance"]),
        saved["iterations"],
        saved["converged"],
    )
    residuals = absent() if saved["method"] == "least squares" else None
    model = Regression(
        frame, absent(family=family), solution, float(saved["tol"]), residuals, is_firth=saved["method"] == "firth"
    )
    return remembering(
        model,
        residual_quartiles=saved["residuals"],
        residual_digest=saved["residuals"],
        **{name: saved[name] for name in ROW_SUMMARIES},
    )


def saved_classes(model: ClassModel) -> dict[str, Any]:
    solution = model.solution
    return {
        "link": model.problem.link and model.problem.link.name,
        "estimates": solution.estimates,
        "root": solution.root,
        "triangle": _saved_r_factor(solution.r_factor),
        "deviance": solution.deviance,
        "converged": solution.converged,
        "total_weight": model.total_weight,
    }


def loaded_classes(saved: dict[str, Any], frame: Any, classes: tuple[str, ...]) -> ClassModel:
    r_factor = _loaded_r_factor(saved["triangle"], len(frame.blueprint.names))
    solution = ClassSolution(
        saved["estimates"], saved["root"], r_factor, float(saved["deviance"]), saved["converged"], None
    )
    model = ClassModel(frame.blueprint, classes, absent(link=saved["link"] and LINKS[saved["link"]]), solution)
    shaped(solution.root, len(shaped(solution.estimates, len(model.columns))), solution.rank)
    return remembering(model, total_weight=float(saved["total_weight"]))


def saved_path(path: Path) -> dict[str, Any]:
    numbers = {
        name: getattr(path, name)
        for name in ("lambdas", "columns", "values", "dev_ratio", "null_deviance", "spreads", "missed")
    }
    return numbers | {"relaxed": path.relaxed and saved_path(path.relaxed)}


def loaded_path(saved: dict[str, Any], classes: int, p: int) -> Path:
    steps, columns = len(saved["lambdas"]), places(saved["columns"], p)
    lambdas, dev_ratio, missed = (shaped(saved[name], steps) for name in ("lambdas", "dev_ratio", "missed"))
    values, spreads = shaped(saved["values"], steps, classes, len(columns)), shaped(saved["spreads"], len(columns))
    return Path(
        lambdas,
        columns,
        values,
        dev_ratio,
        float(saved["null_deviance"]),
        spreads,
        missed,
        saved["relaxed"] and loaded_path(saved["relaxed"], classes, p),
    )
