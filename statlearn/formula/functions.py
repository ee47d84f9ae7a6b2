"""The one table of functions that a formula may call."""

import inspect
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NoReturn

import numpy as np
from scipy import special

from statlearn.base.arrays import Vector
from statlearn.base.errors import FormulaError, listing, suggestion
from statlearn.formula import dates, factors, indexing, indicators, polynomials, scaling, splines, strings, vectors
from statlearn.formula.contrasts import NAMES as CONTRASTS
from statlearn.formula.contrasts import PATSY_CONTRASTS, is_contrast_name
from statlearn.formula.operators import binary, truth
from statlearn.formula.other_models import OTHER_MODELS_CALLS
from statlearn.formula.survival_times import surv
from statlearn.formula.syntax import EMPTY, INDEXING, Name, Node, String
from statlearn.tables.values import Logical, Unusable, Value, length, like, numbers

Arguments = Sequence[tuple[str | None, Node]]


@dataclass(frozen=True)
class Function:
    """`apply` alone works row by row. With `learn`, it takes what was learned and the arguments that vary by row.

    With `learn` alone, what is learned is the value. `relearning` says what other training rows would change:
    the levels and nothing else, the columns' centre and scale, the columns but not their span, or more.
    """

    apply: Callable[..., Any] | None = None
    learn: Callable[..., Any] | None = None
    relearning: Literal["levels", "scale", "span", "more"] = "more"
    names_arguments: bool = False  # it takes (name, value) pairs
    takes_contrast: bool = False  # a bare word such as `sum` names a contrast
    takes_summary: bool = False  # the arguments after the first only teach it, and a bare `median` names a summary
    spells: bool = False  # it may turn a number into text
    is_basis: bool = False  # it makes numeric columns whose precision depends on the rows that it learned from

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        function: Any = self.learn or self.apply
        return list(inspect.signature(function).parameters.values())

    def quote(self, arguments: Arguments) -> Arguments:
        """The arguments, with the bare name of a contrast or a summary put in quotes."""
        if self.takes_summary:
            return [
                (
                    name,
                    String(node.id)
                    if isinstance(node, Name) and (name == "FUN" or (name is None and place > 1))
                    else node,
                )
                for place, (name, node) in enumerate(arguments)
            ]
        if not self.takes_contrast:
            return arguments
        return [*arguments[:1], *((name, _quoted_contrast(node)) for name, node in arguments[1:])]

    @cached_property
    def _by_r_name(self) -> dict[str, str]:
        """The parameters' Python names, by their R names in lower case."""
        names = [parameter.name for parameter in self._parameters if parameter.kind != parameter.VAR_POSITIONAL]
        return {name.rstrip("_").replace("_", ".").lower(): name for name in names}

    def _match_names(self, arguments: Arguments) -> tuple[dict[str, Node], list[Node]]:
        """The arguments that are matched by name, and the rest."""
        formal = self._by_r_name
        ignores_names = not formal and bool(self._parameters)  # as c(a = 1, b = 2) does
        named: dict[str, Node] = {}
        unnamed = []
        for name, node in self.quote(arguments):
            if name is None or ignores_names:
                unnamed.append(node)
                continue
            if name not in named and any(
                name == one.name and one.kind != one.VAR_POSITIONAL for one in self._parameters
            ):
                named[name] = node  # reorder has both x and X
                continue
            word = name.replace("_", ".").lower()
            matches = [word] if word in formal else [full for full in formal if full.startswith(word)]
            if len(matches) != 1 or formal[matches[0]] in named:
                raise Unusable(f"{name} = is not an argument it can take here. It takes {self._described}.")
            named[formal[matches[0]]] = node
        return named, unnamed

    @property
    def _described(self) -> str:
        return listing(self._by_r_name, quote=False) or "none"

    def match(self, arguments: Arguments) -> tuple[list[Node], dict[str, Node]]:
        """R's matching: by name, which may be cut short, then by position. The first result is the data."""
        named, unnamed = self._match_names(arguments)
        data: list[Node] = []
        for place, parameter in enumerate(self._parameters):
            if parameter.kind == parameter.VAR_POSITIONAL:
                if EMPTY in unnamed:
                    raise Unusable("one of its arguments is empty.")
                data += unnamed
                unnamed = []
                continue
            if parameter.name not in named and unnamed and parameter.kind != parameter.KEYWORD_ONLY:
                named[parameter.name] = unnamed.pop(0)
                if named[parameter.name] == EMPTY:
                    del named[parameter.name]
            if parameter.name not in named:
                if parameter.default is parameter.empty:
                    raise Unusable(f"its argument {parameter.name} is missing.")
            elif place == 0:
                data.append(named.pop(parameter.name))
        if unnamed:
            raise Unusable(f"it has too many arguments. It takes {self._described}.")
        return data, named


def _quoted_contrast(node: Node) -> Node:
    is_contrast = isinstance(node, Name) and (is_contrast_name(node.id) or node.id in PATSY_CONTRASTS)
    return String(node.id) if isinstance(node, Name) and is_contrast else node


def _maths(operation: Callable[[Vector], Vector]) -> Function:
    return Function(lambda x: like(operation(numbers(x)), x))


_MATHS: dict[str, Callable[[Vector], Vector]] = {
    **{
        name: getattr(np, name)
        for name in ["abs", "sign", "sqrt", "exp", "expm1", "log1p", "log2", "log10", "floor", "trunc"]
    },
    **{
        name: getattr(np, name)
        for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh"]
    },
    "ceiling": np.ceil,
    "sinpi": lambda x: special.sindg(180 * x),
    "cospi": lambda x: special.cosdg(180 * x),
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "digamma": special.digamma,
    "factorial": lambda x: special.gamma(x + 1),
    "lfactorial": lambda x: special.gammaln(x + 1),
    "plogis": special.expit,
    "qlogis": special.logit,
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
}

FUNCTIONS: dict[str, Function] = {
    **{name: _maths(operation) for name, operation in _MATHS.items()},
    "I": Function(lambda x: x),
    "offset": Function(lambda x: x),
    "log": Function(vectors.log),
    "round": Function(vectors.round_to),
    "atan2": Function(lambda y, x: like(np.arctan2(numbers(y), numbers(x)), y, x)),
    "pmin": Function(vectors.extreme(np.minimum, np.fmin)),
    "pmax": Function(vectors.extreme(np.maximum, np.fmax)),
    "ifelse": Function(vectors.ifelse, spells=True),
    "xor": Function(lambda x, y: binary("!=", Logical(truth(x)), Logical(truth(y)))),
    "is.na": Function(vectors.is_na),
    "as.numeric": Function(vectors.as_numeric),
    "as.double": Function(vectors.as_numeric),
    "as.vector": Function(vectors.as_vector),
    "unclass": Function(vectors.unclass),
    "drop": Function(vectors.drop),
    "as.integer": Function(lambda x: np.trunc(numbers(vectors.as_numeric(x)))),
    "as.logical": Function(lambda x: Logical(truth(x))),
    "as.character": Function(vectors.as_character, spells=True),
    "as.Date": Function(dates.as_date),
    "paste": Function(vectors.paste(" "), spells=True),
    "paste0": Function(vectors.paste(""), spells=True),
    "tolower": Function(lambda x: strings.relabelled(x, str.lower), spells=True),
    "toupper": Function(lambda x: strings.relabelled(x, str.upper), spells=True),
    "trimws": Function(lambda x: strings.relabelled(x, lambda label: label.strip(" \t\r\n")), spells=True),
    "substr": Function(strings.substr, spells=True),
    "substring": Function(strings.substring, spells=True),
    "nchar": Function(strings.nchar, spells=True),
    "startsWith": Function(strings.starts_with, spells=True),
    "endsWith": Function(strings.ends_with, spells=True),
    "grepl": Function(strings.grepl, spells=True),
    "weekdays": Function(dates.date_part(lambda days: days.day_name())),
    "months": Function(dates.date_part(lambda days: days.month_name())),
    "quarters": Function(dates.date_part(lambda days: [f"Q{quarter}" for quarter in days.quarter])),
    "rowSums": Function(vectors.across_columns(mean=False)),
    "rowMeans": Function(vectors.across_columns(mean=True)),
    "c": Function(vectors.combine),
    "seq": Function(vectors.seq),
    "rep": Function(vectors.rep),
    "findInterval": Function(vectors.find_interval),
    **dict.fromkeys(INDEXING, Function(indexing.indexed, names_arguments=True)),
    "Surv": Function(surv),
    "cbind": Function(vectors.cbind, names_arguments=True),
    **{name: Function(factors.contrast_function(name)) for name in CONTRASTS},
    "mean": Function(learn=vectors.summary(np.mean, keeps_dates=True)),
    "median": Function(learn=vectors.summary(np.median, keeps_dates=True)),
    "var": Function(learn=vectors.summary(vectors.variance)),
    "sd": Function(learn=vectors.summary(lambda x: np.sqrt(vectors.variance(x)))),
    "IQR": Function(learn=vectors.summary(lambda x: np.subtract(*np.quantile(x, [0.75, 0.25])))),
    "mad": Function(learn=vectors.summary(lambda x: 1.4826 * np.median(np.abs(x - np.median(x))))),
    "min": Function(learn=vectors.pooled_summary(np.min)),
    "max": Function(learn=vectors.pooled_summary(np.max)),
    "sum": Function(learn=vectors.pooled_summary(np.sum)),
    "range": Function(learn=vectors.pooled_summary(lambda x: [x.min(), x.max()])),
    "quantile": Function(learn=vectors.quantile),
    "length": Function(learn=lambda x: np.array(float(length(x) or 1))),
    "scale": Function(scaling.apply_scale, scaling.learn_scale, "scale", is_basis=True),
    "poly": Function(polynomials.apply_poly, polynomials.learn_poly, "span", is_basis=True),
    "polym": Function(polynomials.apply_poly, polynomials.learn_poly, "span", is_basis=True),
    "bs": Function(splines.apply_bs, splines.learn_bs, is_basis=True),
    "ns": Function(splines.apply_ns, splines.learn_ns, is_basis=True),
    "i": Function(indicators.apply_indicators, indicators.learn_indicators),
    "cut": Function(factors.apply_cut, factors.learn_cut),
    "factor": Function(factors.apply_factor, factors.learn_factor, "levels"),
    "droplevels": Function(factors.apply_factor, factors.learn_droplevels, "levels"),
    "addNA": Function(factors.apply_factor, factors.learn_missing_level, "levels"),
    "as.factor": Function(factors.apply_factor, factors.learn_as_factor, "levels"),
    "ordered": Function(factors.apply_factor, factors.learn_ordered, "levels"),
    "as.ordered": Function(factors.apply_factor, factors.learn_ordered, "levels"),
    "relevel": Function(factors.apply_factor, factors.learn_relevel, "levels"),
    "reorder": Function(factors.apply_factor, factors.learn_reorder, "levels", takes_summary=True),
    "interaction": Function(factors.apply_interaction, factors.learn_interaction, "levels"),
    "C": Function(factors.apply_contrast, factors.learn_contrast, "levels", takes_contrast=True),
}

PATSY_FUNCTIONS: dict[str, Function] = {
    "center": Function(scaling.apply_scale, scaling.learn_center, "scale", is_basis=True),
    "standardize": Function(scaling.apply_scale, scaling.learn_standardize, "scale", is_basis=True),
    "cr": Function(splines.apply_cr, splines.learn_cr, is_basis=True),
    "cc": Function(splines.apply_cc, splines.learn_cc, is_basis=True),
    "Treatment": Function(lambda reference=None: factors.named_contrast("Treatment", reference)),
    "Sum": Function(lambda omit=None: factors.named_contrast("Sum", omit)),
    "Poly": Function(lambda scores=None: factors.named_contrast("Poly", scores)),
    "Helmert": Function(lambda: factors.named_contrast("Helmert")),
    "Diff": Function(lambda: factors.named_contrast("Diff")),
}

# R's functions of a fit, and the method behind each. The table holds their values (earlier_fits.py).
FIT_METHODS = {
    **{name: name for name in ("residuals", "fitted", "predict", "rstandard", "rstudent", "hatvalues")},
    "resid": "residuals",
    "fitted.values": "fitted",
    "cooks.distance": "cooks_distance",
}


def _without_its_fit(*arguments: object) -> NoReturn:
    raise Unusable("the fit is not at hand here. Make its values a column first.")


# These are common names for a function of one's own, which therefore comes first.
REPLACEABLE: dict[str, Function] = {
    **PATSY_FUNCTIONS,
    **dict.fromkeys(FIT_METHODS, Function(_without_its_fit)),
    "inverse": _maths(np.reciprocal),  # emmeans'
    "bcPower": Function(vectors.box_cox),  # car's
}
FUNCTIONS |= REPLACEABLE

# numpy's spellings. Its var and std divide by n, so they are not R's.
_NUMPY: dict[str, Function] = {
    **{
        name: FUNCTIONS[name]
        for name in [*_MATHS, "log", "round", "mean", "median", "min", "max", "sum", "quantile"]
        if hasattr(np, name)
    },
    **{f"arc{name}": FUNCTIONS[f"a{name}"] for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "ceil": FUNCTIONS["ceiling"],
    "where": FUNCTIONS["ifelse"],
    "minimum": FUNCTIONS["pmin"],
    "maximum": FUNCTIONS["pmax"],
    "isnan": FUNCTIONS["is.na"],
    "square": _maths(np.square),
    "cbrt": _maths(np.cbrt),
    "power": Function(lambda x, y: binary("^", x, y)),
    "var": Function(learn=vectors.summary(np.var)),
    "std": Function(learn=vectors.summary(np.std)),
}

CONSTANTS: dict[str, Value | None] = {
    **dict.fromkeys(["T", "True"], Logical(np.array(1.0))),
    **dict.fromkeys(["F", "False"], Logical(np.array(0.0))),
    **dict.fromkeys(["pi", "np.pi"], np.array(np.pi)),
    **dict.fromkeys(["NA_real_", "NA_integer_", "np.nan"], np.array(np.nan)),
    "np.inf": np.array(np.inf),
    "None": None,
}

_UNAVAILABLE = {
    **OTHER_MODELS_CALLS,
    "Q": 'takes a column\'s name in quotes, as in Q("fuel use").',
    **dict.fromkeys(
        ["lag", "lead", "diff", "cumsum", "rank", "seq_along", "ave", "rev", "sort", "order"],
        "depends on the other rows, so it has no meaning for new data. Make it a column first.",
    ),
}


def find_function(name: str, own: Container[str] = ()) -> Function | None:
    """The built-in function of this name, unless the name is among those of the caller's `own`."""
    if name in own:
        return None
    package, _, short = name.rpartition("::")
    if package in ("", "base", "stats", "splines", "survival") and short in FUNCTIONS:
        return FUNCTIONS[short]
    module, _, short = name.partition(".")
    return _NUMPY.get(short) if module in ("np", "numpy") else None


def unknown_function(name: str) -> FormulaError:
    if name in _UNAVAILABLE:
        return FormulaError(f"{name}() {_UNAVAILABLE[name]}")
    return FormulaError(
        f"There is no function {name!r}.{suggestion(name, FUNCTIONS)} "
        "Make its result a column first, or define a Python function of that name."
    )
