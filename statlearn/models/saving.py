"""What every saved model holds. Each kind adds its own numbers through `_saved` and `_loaded`."""

from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from statlearn.formula.model_frame import Dropped
from statlearn.formula.response import ResponseSpec
from statlearn.models.model_call import ModelCall, Search
from statlearn.storage.blueprints import loaded_blueprint, loaded_expression, saved_blueprint, saved_expression
from statlearn.storage.estimates import absent, loaded_table, saved_table


def saved_recipe(recipe: ModelCall) -> dict[str, Any]:
    return {"formula": recipe.formula, "data": recipe.table.name, "arguments": recipe.shown_arguments()}


def loaded_recipe(saved: dict[str, Any], fitter: Callable[..., Any]) -> ModelCall:
    return ModelCall(
        fitter, saved["formula"], absent(name=saved["data"]), saved["arguments"], saved["arguments"].get("subset")
    )


def saved_fit(fit: Any) -> dict[str, Any]:
    frame, search = fit._frame, fit._search
    return {
        "saved_by": version("statlearn"),
        "kind": fit._recipe.fitter.__name__,
        "estimates": fit._saved(),
        "call": saved_recipe(fit._recipe),
        "blueprint": saved_blueprint(frame.blueprint),
        "weights": saved_expression(frame.spec.weights),
        "outcome": asdict(fit.response_spec),
        "rows": {
            "used": fit.nobs(),
            "offered": frame.dropped.of,
            "dropped": frame.dropped.rows,
            "missing": frame.dropped.by_column,
        },
        "ranges": fit._ranges,
        "warnings": fit._warnings,
        "search": search
        and {
            "note": search.note,
            "threshold": search.threshold,
            "steps": None if search.steps is None else saved_table(search.steps),
        },
    }


def loaded_fit(saved: dict[str, Any], fitter: Callable[..., Any], kind: Any) -> Any:
    rows, search = saved["rows"], saved["search"]
    frame = absent(
        blueprint=loaded_blueprint(saved["blueprint"]),
        dropped=Dropped(rows["dropped"], rows["offered"], rows["missing"]),
        spec=absent(weights=loaded_expression(saved["weights"])),
    )
    response_spec = ResponseSpec(**{**saved["outcome"], "classes": tuple(saved["outcome"]["classes"])})
    fit = kind._loaded(
        saved["estimates"],
        loaded_recipe(saved["call"], fitter),
        frame,
        response_spec,
        absent(),
        tuple(saved["warnings"]),
    )
    search = search and Search(
        search["note"], absent(), search["steps"] and loaded_table(search["steps"]), search["threshold"]
    )
    vars(fit).update(_search=search, _nobs=int(rows["used"]), _ranges=saved["ranges"])
    return fit
