"""R's expression grammar, as far as formulas use it."""

import math
import re
from functools import lru_cache
from typing import NamedTuple, NoReturn

from statlearn.base import limits
from statlearn.base.errors import FormulaError
from statlearn.formula.syntax import (
    EMPTY,
    INDEXING,
    Bracket,
    Call,
    Chain,
    Formula,
    Keyword,
    Name,
    Node,
    Number,
    String,
    Unary,
)
from statlearn.tables.names import ESCAPES, KEYWORDS, RESERVED

_TOKEN = re.compile(
    r"""(?P<space>\s+|\#[^\n]*)
    |(?P<number>(?:0[xX][0-9a-fA-F]{1,15}|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)L?)
    |(?P<name>(?:[^\W\d]|\.)[\w.]*)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<quoted>`(?:[^`\\]|\\.)*`)
    |(?P<symbol>\*\*|%[^%\s]*%|[<>=!]=|&&|\|\||::|[-+*/^:<>!&|~(),=$\[\]])
    |(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_UNESCAPES = {escaped[1]: character for character, escaped in ESCAPES.items()}

# Higher numbers bind more tightly.
_NOT = 3
_COMPARISON = 4
_SIGN = 9
_POWER = 10
_PRECEDENCE = {
    **dict.fromkeys(["|", "||"], 1),
    **dict.fromkeys(["&", "&&"], 2),
    **dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], _COMPARISON),
    **dict.fromkeys(["+", "-"], 5),
    **dict.fromkeys(["*", "/"], 6),
    **dict.fromkeys(["%in%", "%%", "%/%"], 7),
    ":": 8,
    "^": _POWER,
}
_ADVICE = {
    "=": "To compare, write ==. A formula has ~ between the response and the terms.",
    "~": "A formula has one ~, between the response and the terms.",
    ")": "This bracket was never opened.",
    "%": "R's remainder is %%. A name with % in it goes in backticks.",
    **dict.fromkeys("\"'`", "This quote is never closed."),
    **dict.fromkeys(["and", "or", "not"], "Write &, | and ! for and, or and not."),
}


class Token(NamedTuple):
    kind: str
    text: str
    position: int


def _unquote(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _UNESCAPES.get(found[1], found[1])

    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", character, text[1:-1], flags=re.DOTALL)


class _Parser:
    def __init__(self, text: object, what: str) -> None:
        if not isinstance(text, str):
            message = f'The {what} must be text, such as "y ~ x", not {type(text).__name__}. The data comes second.'
            if hasattr(text, "shape"):
                message += ' For a matrix x and a vector y of your own, "y ~ x" needs no data.'
            raise TypeError(message)
        if len(text) > limits.FORMULA_CHARACTERS:
            raise FormulaError(
                f"The {what} has {len(text):,} characters; the limit is {limits.FORMULA_CHARACTERS:,}. "
                "A dot stands for all other columns."
            )
        self.text = text
        self.tokens = [
            Token(str(found.lastgroup), "^" if found[0] == "**" else found[0], found.start())
            for found in _TOKEN.finditer(text)
            if found.lastgroup != "space"
        ]
        self.tokens += [Token("end", "", len(text.rstrip()))] * 2
        self.at = 0
        self.depth = 0

    def fail(self, problem: str, token: Token) -> NoReturn:
        start = max(token.position - 60, 0)
        excerpt = re.sub(r"\s", " ", self.text[start : token.position + 40])
        raise FormulaError(f"{problem}\n    {excerpt}\n    {' ' * (token.position - start)}^")

    def unexpected(self) -> NoReturn:
        token = self.tokens[self.at]
        if token.kind == "end":
            self.fail("Something is missing at the end.", token)
        if token.kind in ("symbol", "other") or token.text in _ADVICE:
            odd = " A name with such a character goes in backticks." if token.kind == "other" else ""
            self.fail(_ADVICE.get(token.text, f"{token.text!r} cannot stand here.{odd}"), token)
        self.fail(
            "An operator is missing here. A name with spaces, or that starts with a digit, goes in backticks.", token
        )

    def accept(self, symbol: str) -> bool:
        found = self.tokens[self.at].text == symbol
        if found:
            self.at += 1
        return found

    def close(self, opening: Token, symbol: str = ")") -> None:
        if self.tokens[self.at].kind == "end":
            self.fail("This bracket is never closed.", opening)
        if not self.accept(symbol):
            self.unexpected()

    def finish(self) -> None:
        if self.tokens[self.at].kind != "end":
            self.unexpected()

    def expression(self, floor: int = 0) -> Node:
        """Everything ahead that binds more tightly than `floor`."""
        self.depth += 1
        if self.depth > limits.NESTING_DEPTH:
            self.fail(f"This is nested more than {limits.NESTING_DEPTH} deep.", self.tokens[self.at])
        left = self.operand()
        while (level := _PRECEDENCE.get(self.tokens[self.at].text, 0)) > floor:
            operands = [left]
            operators: list[str] = []
            while _PRECEDENCE.get((token := self.tokens[self.at]).text) == level:
                if level == _COMPARISON and operators:
                    self.fail("Comparisons cannot be chained. Join two with &.", token)
                self.at += 1
                operators.append(token.text)
                operands.append(self.expression(level - 1 if level == _POWER else level))
            left = Chain(tuple(operands), tuple(operators))
        self.depth -= 1
        return left

    def operand(self) -> Node:
        token = self.tokens[self.at]
        if token.kind == "name" and token.text in KEYWORDS:
            self.at += 1
            return Keyword(token.text)
        if token.kind in ("name", "quoted"):
            return self.indexed(self.name_or_call())
        if token.kind not in ("number", "string") and token.text not in ("(", "[", "-", "+", "!"):
            self.unexpected()
        self.at += 1
        if token.kind == "number":
            digits = token.text.removesuffix("L")
            value = float(int(digits, 16)) if digits[:2].lower() == "0x" else float(digits)
            return Number(value) if math.isfinite(value) else Keyword("Inf")
        if token.kind == "string":
            return String(_unquote(token.text))
        if token.text == "[":  # a Python list
            return Call("c", self.arguments(token, "]"))
        if token.text == "(":
            inner = self.expression()
            self.close(token)
            return self.indexed(Bracket(inner))
        return Unary(token.text, self.expression(_NOT if token.text == "!" else _SIGN))

    def indexed(self, node: Node) -> Node:
        """The node with any square brackets that follow it."""
        depth = self.depth
        while (opening := self.tokens[self.at]).text == "[":
            self.at += 1
            if (depth := depth + 1) > limits.NESTING_DEPTH:
                self.fail(f"This is nested more than {limits.NESTING_DEPTH} deep.", opening)
            function = "[[" if self.accept("[") else "["
            indices = self.arguments(opening, "]")
            if not indices or self.tokens[self.at - 2].text == ",":
                indices += ((None, EMPTY),)
            if function == "[[":
                if len(indices) > 1:
                    self.fail("Double brackets take one index. For several, write x[c(1, 2)].", opening)
                self.close(opening, "]")
            node = Call(function, ((None, node), *indices))
        return node

    def name(self) -> str:
        token = self.tokens[self.at]
        if token.kind not in ("name", "quoted") or token.text == "``":
            self.unexpected()
        if token.text in RESERVED:
            self.fail(f"{token.text!r} is a word of R's own. As a column's name, it goes in backticks.", token)
        self.at += 1
        return token.text if token.kind == "name" else _unquote(token.text)

    def name_or_call(self) -> Node:
        name = self.name()
        if self.accept("$"):
            return Name(self.name(), name)
        packaged = self.accept("::")
        if packaged:
            name += "::" + self.name()
        opening = self.tokens[self.at]
        if self.accept("("):
            if name in INDEXING:
                self.fail("Write the index after the name, as in x[, 1].", opening)
            call = Call(name, self.arguments(opening, ")"))
            match call:
                case Call("Q", ((None, String(column)),)) if column:  # patsy's way to quote a name
                    return Name(column)
            return call
        if packaged:
            self.unexpected()
        return Name(name)

    def arguments(self, opening: Token, closing: str) -> tuple[tuple[str | None, Node], ...]:
        arguments: list[tuple[str | None, Node]] = []
        while self.tokens[self.at].text != closing and self.tokens[self.at].kind != "end":
            name = None
            if self.tokens[self.at + 1].text == "=":
                name = self.name()
                self.at += 1
            arguments.append((name, EMPTY if name is None and self.tokens[self.at].text == "," else self.expression()))
            if not self.accept(","):
                break
        self.close(opening, closing)
        return tuple(arguments)


def parse_formula(text: str) -> Formula:
    """
    >>> print(parse_formula("y~x**2+log( z,base=2)"))
    y ~ x^2 + log(z, base = 2)
    """
    return _parse_formula(text) if isinstance(text, str) else _parse_formula.__wrapped__(text)


@lru_cache(maxsize=64)
def _parse_formula(text: str) -> Formula:
    parser = _Parser(text, "formula")
    left = None if parser.tokens[0].text == "~" else parser.expression()
    if not parser.accept("~"):
        parser.finish()
        parser.fail('A formula needs a ~ between the response and the terms, as in "y ~ x".', parser.tokens[-1])
    right = parser.expression()
    parser.finish()
    return Formula(left, right)


@lru_cache(maxsize=256)
def parse_expression(text: str) -> Node:
    parser = _Parser(text, "expression")
    node = parser.expression()
    parser.finish()
    return node
