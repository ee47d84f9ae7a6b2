"""The syntax tree of an R expression, and its text as R would print it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from statlearn.output.numbers import format_number
from statlearn.tables.names import quote_name, quoted

_TIGHT = frozenset({"/", "^", ":", "%%", "%/%"})  # printed without spaces


@dataclass(frozen=True, slots=True)
class Number:
    value: float


@dataclass(frozen=True, slots=True)
class String:
    value: str


@dataclass(frozen=True, slots=True)
class Keyword:
    word: str  # TRUE, FALSE, NULL, NA, NaN or Inf; or nothing, for an argument that is left empty


@dataclass(frozen=True, slots=True)
class Name:
    """A column or variable. In `d$x`, `d` is the owner."""

    id: str
    owner: str | None = None

    @property
    def key(self) -> str:
        return self.id if self.owner is None else f"{self.owner}${self.id}"


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    arguments: tuple[tuple[str | None, "Node"], ...]


@dataclass(frozen=True, slots=True)
class Unary:
    operator: str
    operand: "Node"


@dataclass(frozen=True, slots=True)
class Chain:
    """Operators of one precedence, applied from the left. It is flat, so a sum of 20,000 terms is not deep."""

    operands: tuple["Node", ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Bracket:
    inner: "Node"


Node = Number | String | Keyword | Name | Call | Unary | Chain | Bracket
DOT = Name(".")
EMPTY = Keyword("")
INDEXING = {"[": "]", "[[": "]]"}  # as in R, x[i] is a call to the function `[`


@dataclass(frozen=True, slots=True)
class Formula:
    left: Node | None
    right: Node

    def __str__(self) -> str:
        return f"~{deparse(self.right)}" if self.left is None else f"{deparse(self.left)} ~ {deparse(self.right)}"


def deparse(node: Node) -> str:
    match node:
        case Name(name, owner):
            return quote_name(name) if owner is None else f"{quote_name(owner)}${quote_name(name)}"
        case Number(value):
            short = format_number(value, 15)
            return short if float(short) == value else format_number(value, 17)
        case String(text):
            return quoted(text, '"')
        case Keyword(word):
            return word
        case Call(function, arguments):
            shown = [
                deparse(value) if name is None else f"{quote_name(name)} = {deparse(value)}"
                for name, value in arguments
            ]
            if function in INDEXING:
                return f"{shown[0]}{function}{', '.join(shown[1:])}{INDEXING[function]}"
            return f"{'::'.join(map(quote_name, function.split('::')))}({', '.join(shown)})"
        case Unary(operator, operand):
            return operator + deparse(operand)
        case Bracket(inner):
            return f"({deparse(inner)})"
    pieces = [deparse(node.operands[0])]
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        pieces += [operator if operator in _TIGHT else f" {operator} ", deparse(operand)]
    return "".join(pieces)


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call(_, arguments):
            return tuple(value for _, value in arguments)
        case Unary(_, inner) | Bracket(inner):
            return (inner,)
        case Chain(operands):
            return operands
    return ()


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in reading order."""
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        if type(current) is not Name:
            waiting += reversed(children(current))


def names_in(node: Node) -> list[str]:
    return list(dict.fromkeys(found.key for found in walk(node) if isinstance(found, Name)))


def substitute(node: Node, replace: Callable[[Name], Node]) -> Node:
    """The tree with each name replaced, in brackets where operators would otherwise pull it apart."""

    def operand(child: Node) -> Node:
        new = substitute(child, replace)
        return Bracket(new) if isinstance(child, Name) and isinstance(new, Chain | Unary) else new

    match node:
        case Name():
            return replace(node)
        case Call(function, arguments):
            return Call(function, tuple((name, substitute(value, replace)) for name, value in arguments))
        case Unary(operator, inner):
            return Unary(operator, operand(inner))
        case Bracket(inner):
            return Bracket(substitute(inner, replace))
        case Chain(operands, operators):
            return Chain(tuple(map(operand, operands)), operators)
    return node
