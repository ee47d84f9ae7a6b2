"""fixest's way of writing a formula, turned into statlearn's."""

import re
from collections.abc import Callable

from statlearn.base.errors import FormulaError
from statlearn.formula.parser import parse_expression, parse_formula
from statlearn.formula.syntax import Call, Chain, Formula, Name, Node, Number, deparse, walk

_SEVERAL = "asks for several estimations, which statlearn does not have. Write a loop, and model_table(fits)."
_PANEL = "is a panel operator, which statlearn does not have. Make the column first, with groupby(...).shift()."
_UNAVAILABLE = {
    **dict.fromkeys(["sw", "sw0", "csw", "csw0", "mvsw"], _SEVERAL),
    **dict.fromkeys(["l", "f", "d"], _PANEL),
    "sunab": "is Sun and Abraham's estimator, which statlearn does not have. Event studies use i(period, treated).",
}
_QUOTED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
_MACRO = re.compile(r"(?<![\w.])\.\.[\w(]\w*|[\w.]*\.\[[^\]]*\]|\w+\.\.(?![\w.])")


def _without_quotes(text: str) -> str:
    return _QUOTED.sub(lambda found: "`" * len(found[0]), text)


def _split_off_instruments(text: str) -> tuple[str, str | None]:
    bare = _without_quotes(text)
    if bare.count("~") != 2:
        return text, None
    if (bar := bare.rfind("|", bare.index("~"), bare.rindex("~"))) < 0:
        raise FormulaError("Instruments come last, after a bar: y ~ x | effects | endogenous ~ instrument.")
    return text[:bar], text[bar + 1 :].strip()


def _check_available(formula: Formula, is_own: Callable[[str], bool]) -> None:
    if isinstance(formula.left, Call) and formula.left.function == "c":
        raise FormulaError(f"{deparse(formula.left)} {_SEVERAL}")
    for node in (one for side in (formula.left, formula.right) if side is not None for one in walk(side)):
        if isinstance(node, Call) and node.function in _UNAVAILABLE and not is_own(node.function):
            raise FormulaError(f"{deparse(node)} {_UNAVAILABLE[node.function]}")


def _with_powers(node: Node) -> Node:
    """In fixest, x^2 is the square."""
    match node:
        case Chain((Name() | Call(), Number()), ("^",)) if node.operands[0] != Name("."):
            return Call("I", ((None, node),))
        case Chain(operands, operators):
            return Chain(tuple(map(_with_powers, operands)), operators)
        case Call("i", (first, (None, Name(second)), *rest)) if second.startswith("i."):
            return Call("i", (first, (None, Call("factor", ((None, Name(second[2:])),))), *rest))
    return node


def _with_colons(node: Node) -> Node:
    """Among the effects, a^b is the combination."""
    if not isinstance(node, Chain):
        return node
    parts = [_with_colons(operand) for operand in node.operands]
    return (
        parse_expression(":".join(map(deparse, parts)))
        if node.operators == ("^",)
        else Chain(tuple(parts), node.operators)
    )


def translated(text: str, is_own: Callable[[str], bool]) -> tuple[str, str | None]:
    """The formula, with any instrumented terms first; and the part that has the instruments.

    `is_own` says whether the user has a function of some name.
    """
    if not isinstance(text, str):
        return text, None  # bind says what a formula is
    if macro := _MACRO.search(_without_quotes(text)):
        raise FormulaError(
            f"{text[macro.start() : macro.end()]} is one of fixest's macros. Build the formula with Python's f-strings."
        )
    text, instruments = _split_off_instruments(text)
    if slopes := re.search(r"\|[^|()]*?([\w.]+)\[+([^\]]*)\]", _without_quotes(text)):
        raise FormulaError(
            f"{slopes[1]}[{slopes[2]}] asks for absorbed slopes, which statlearn does not have. "
            f"Before the bar, write i({slopes[1]}, {slopes[2]})."
        )
    formula = parse_formula(text)
    _check_available(formula, is_own)
    has_bar = isinstance(formula.right, Chain) and formula.right.operators[0] == "|"
    terms, *effects = formula.right.operands if has_bar and isinstance(formula.right, Chain) else (formula.right,)
    if len(effects) > 1:
        raise FormulaError("After the fixed effects, a further bar starts the instruments, as in | price ~ tax.")
    right = deparse(_with_powers(terms))
    if instruments is not None:
        instrumented = parse_formula(instruments).left
        right = right if instrumented is None else f"{deparse(_with_powers(instrumented))} + {right}"
    parts = [right, *(deparse(_with_colons(part)) for part in effects if part not in (Number(0), Number(1)))]
    return f"{'' if formula.left is None else deparse(formula.left)} ~ {' | '.join(parts)}", instruments


def instrument_sides(instruments: str) -> tuple[Node, Node]:
    formula = parse_formula(instruments)
    if formula.left is None:
        raise FormulaError(f"{instruments} names no instrumented term. Write it before the ~, as in price ~ tax.")
    return _with_powers(formula.left), _with_powers(formula.right)
