"""The way from a linear predictor back to the response: through the link, or a transform on the left of the formula."""

import math
from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.syntax import Bracket, Call, Chain, Name, Node, Number, deparse
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.solvers.links import LINKS, Link

_BASES = {"log": math.e, "log1p": math.e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class ResponseScale:
    """A mean is `link.inverse(unit * eta) - shift`."""

    name: str
    link: Link
    unit: float = 1.0
    shift: float = 0.0
    target: str | None = None  # what the means then measure, if that is no plain column

    @property
    def ratio(self) -> str | None:
        """What a difference on this scale becomes, if it becomes anything."""
        return None if self.shift else {"log": "ratio", "logit": "odds.ratio"}.get(self.link.name)

    def as_ratios(self) -> "ResponseScale":
        """The scale of differences between means, where they have a `ratio`."""
        return ResponseScale(self.name, LINKS["log"], self.unit)

    @np.errstate(all="ignore")
    def undo(self, eta: Vector, errors: Vector, ends: Matrix) -> tuple[Vector, Vector, Matrix]:
        """Means, their errors by the delta method, and their intervals."""
        eta = self.unit * eta
        means, ends = self.link.inverse(eta), np.array(self.link.interval(eta, *np.sort(self.unit * ends, axis=0)))
        return means - self.shift, errors * np.abs(self.unit * self.link.slope(eta, means)), ends - self.shift


def _bare(node: Node) -> Node:
    match node:
        case Bracket(inner) | Call("I", ((_, inner),)):
            return _bare(inner)
    return node


def _with_constant(node: Node, operator: str, neutral: float) -> tuple[Node, float]:
    """The other operand and the number, if the node joins the two by `operator`."""
    match node := _bare(node):
        case Chain((inner, Number(value)) | (Number(value), inner), (found,)) if found == operator:
            return _bare(inner), value
        case Chain((inner, Number(value)), ("-",)) if operator == "+":
            return _bare(inner), -value
    return node, neutral


def _written_scale(response: Node) -> ResponseScale | None:
    """For a multiple of a logarithm or square root, of something plus a constant."""
    call, multiple = _with_constant(response, "*", 1.0)
    if not isinstance(call, Call) or not multiple:
        return None
    function = call.function.removeprefix("np.")
    match call.arguments:
        case ((_, argument),) if function == "sqrt" or function in _BASES:
            base = _BASES.get(function)
        case ((None | "x", argument), (None | "base", Number(base))) if function == "log":
            pass
        case _:
            return None
    inner, shift = _with_constant(argument, "+", 0.0)
    is_plain = not shift and multiple == 1 and len(call.arguments) == 1
    return ResponseScale(
        function if is_plain else deparse(response),
        LINKS["sqrt" if base is None else "log"],
        (1.0 if base is None else math.log(base)) / multiple,
        shift + (function == "log1p"),
        None if isinstance(inner, Name) else deparse(inner),
    )


def computed_response(blueprint: Blueprint, predictor: LinearPredictor) -> str | None:
    """The left side, if it is a measurement worked out from columns."""
    response = blueprint.terms.response
    return None if response is None or predictor.is_count or isinstance(_bare(response), Name) else deparse(response)


def response_scale(blueprint: Blueprint, predictor: LinearPredictor) -> ResponseScale | None:
    """The link or, where that is the identity, a transform of the response that can be undone."""
    if predictor.link.name != "identity":
        return ResponseScale(predictor.scale_name, predictor.link, target=computed_response(blueprint, predictor))
    return None if blueprint.terms.response is None else _written_scale(blueprint.terms.response)


def gives_ratios(blueprint: Blueprint, predictor: LinearPredictor) -> bool:
    """Whether the exponential of a coefficient is a ratio: of means, of odds or of hazards."""
    scale = response_scale(blueprint, predictor)
    return scale is not None and scale.link.name in ("log", "logit", "cloglog") and scale.unit == 1
