"""R's term algebra: from a formula's tree to its ordered terms."""

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from statlearn.base import limits
from statlearn.base.errors import FormulaError, warn
from statlearn.formula.parser import parse_formula
from statlearn.formula.syntax import (
    DOT,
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
    deparse,
    names_in,
    quote_name,
    substitute,
)

# A term is its variables' numbers in increasing order. A dict with no values serves as an ordered set.
_Term = tuple[int, ...]
_Set = dict[_Term, None]
TERM_OPERATORS = frozenset({"+", "-", "*", "/", ":", "^", "%in%"})


@dataclass(frozen=True)
class Terms:
    """A formula expanded. Variables go by their labels, and keep their order of first appearance within a term."""

    response: Node | None
    variables: dict[str, Node]
    terms: tuple[tuple[str, ...], ...]
    intercept: bool
    offsets: tuple[Node, ...]

    @cached_property
    def labels(self) -> list[str]:
        return [":".join(term) for term in self.terms]

    def text(self) -> str:
        """The formula written out."""

        def written(label: str) -> str:
            return f"({label})" if isinstance(self.variables[label], Chain | Unary) else label

        pieces = [":".join(map(written, term)) for term in self.terms]
        right = " + ".join(pieces + [deparse(offset) for offset in self.offsets]) or "1"
        left = "" if self.response is None else deparse(self.response) + " "
        return f"{left}~ {right}{'' if self.intercept else ' - 1'}"

    def only(self, terms: Iterable[tuple[str, ...]]) -> "Terms":
        """The same with other terms in these variables."""
        return replace(self, terms=tuple(sorted(terms, key=len)))

    def dummy_coded(self, factors: Collection[str]) -> set[tuple[int, str]]:
        """The (term number, factor) pairs that need a column for every level, where contrasts would lose one."""
        dummies: set[tuple[int, str]] = set()
        if not factors:
            return dummies
        holding: dict[str, set[int]] = {}
        for number, term in enumerate(self.terms):
            for factor in (label for label in term if label in factors):
                rest = [holding.get(label, set()) for label in term if label != factor]
                if rest and not set.intersection(*sorted(rest, key=len)):  # no earlier term holds the margin
                    dummies.add((number, factor))
            for label in term:
                holding.setdefault(label, set()).add(number)
        if not self.intercept:
            pairs = ((number, label) for number, term in enumerate(self.terms) for label in term if label in factors)
            dummies.update(itertools.islice(pairs, 1))
        return dummies


class _Expansion:
    def __init__(self, response: Node | None, columns: Sequence[str] | None) -> None:
        self.response, self.columns = response, columns
        self.numbers: dict[str, int] = {}
        self.nodes: list[Node] = []
        self.intercept = True
        if response is not None:
            self.variable(response, deparse(response))

    def variable(self, node: Node, label: str) -> _Term:
        number = self.numbers.setdefault(label, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return (number,)

    def expand(self, node: Node, adding: bool = True) -> _Set:
        match node:
            case Name(".", None):
                return self.dot()
            case Number(0 | 1) | Keyword("TRUE" | "FALSE"):
                self.intercept = (node in (Number(1), Keyword("TRUE"))) == adding
                return {}
            case Keyword("NULL"):
                return {}
            case Number() | Keyword():
                raise FormulaError(f"{deparse(node)} is not a term. Arithmetic goes inside I(), as in I(x / 2).")
            case String(text):
                raise FormulaError(f"{deparse(node)} is text, not a column. Write {quote_name(text)}.")
            case Bracket(inner) | Unary("+", inner):
                return self.expand(inner, adding)
            case Unary("-", inner):
                self.expand(inner, not adding)
                return {}
            case Chain(_, operators) if operators[0] in ("|", "||"):
                raise FormulaError(
                    f"({deparse(node)}) reads as a random effect, and statlearn fits no mixed models. "
                    f"For a fixed effect write factor({deparse(node.operands[-1])}); for 'or', I({deparse(node)})."
                )
            case Chain((base, power), ("^",)):
                return self.power(node, self.expand(base, adding), power)
            case Chain(operands, operators) if operators[-1] in TERM_OPERATORS:
                return self.chain(node, operands, operators, adding)
        return {self.variable(node, deparse(node)): None}

    def dot(self) -> _Set:
        if self.columns is None:
            raise FormulaError("A dot stands for the other columns of the data, so it needs a data argument.")
        taken = set() if self.response is None else set(names_in(self.response))
        return {self.variable(Name(name), quote_name(name)): None for name in self.columns if name not in taken}

    def chain(self, node: Node, operands: Sequence[Node], operators: Sequence[str], adding: bool) -> _Set:
        if not TERM_OPERATORS.issuperset(operators):
            raise FormulaError(f"{deparse(node)} mixes arithmetic with %in%. Arithmetic goes inside I().")
        if operators[0] in ("*", "/", ":") and any(isinstance(operand, Number) for operand in operands):
            raise FormulaError(
                f"In {deparse(node)}, {operators[0]} crosses terms and is not arithmetic. Write I({deparse(node)})."
            )
        left = self.expand(operands[0], adding)
        for operator, operand in zip(operators, operands[1:], strict=True):
            right = self.expand(operand, adding != (operator == "-"))
            if operator == "+":
                left.update(right)
            elif operator == "-":
                for term in right:
                    left.pop(term, None)
            elif operator == ":":
                left = _products(node, left, right)
            elif not left:
                pass
            elif operator == "*":
                left = left | right | _products(node, left, right)
            elif operator == "/":
                left = left | _products(node, [_union(left)], right)
            else:
                left = _products(node, left, [_union(right)])
        return left

    def power(self, node: Chain, base: _Set, power: Node) -> _Set:
        if not isinstance(power, Number) or power.value < 1 or power.value % 1:
            raise FormulaError(
                f"In {deparse(node)}, ^ crosses terms and needs a whole number written out. "
                f"For a power of the values, write I({deparse(node)})."
            )
        if len(base) == 1 and node.operands[0] != DOT:
            warn(
                f"{deparse(node)} is the term crossed with itself, which adds nothing. "
                f"For a power, write I({deparse(node)})."
            )
        order = min(int(power.value), len(base))
        if all(len(term) == 1 for term in base):
            total = 0
            for size in range(2, order + 1):
                _check_count(node, total := total + math.comb(len(base), size))
        result = base
        for _ in range(order - 1):
            result = _products(node, base, result)
        return result


def _union(terms: Iterable[_Term]) -> _Term:
    return tuple(sorted(set().union(*terms)))


def _check_count(node: Node, terms: int) -> None:
    if terms > limits.INTERACTION_TERMS:
        text = deparse(node)
        raise FormulaError(
            f"{text if len(text) < 80 else text[:40] + ' ... ' + text[-30:]} expands to more than "
            f"{limits.INTERACTION_TERMS:,} terms. Cross fewer terms, or to a lower order."
        )


def _products(node: Node, left: Iterable[_Term], right: Iterable[_Term]) -> _Set:
    products: _Set = {}
    for first in left:
        products.update({tuple(sorted({*first, *second})): None for second in right})
        _check_count(node, len(products))
    return products


def expand(formula: Formula, columns: Sequence[str] | None = None, updating: bool = False) -> Terms:
    """
    >>> expand(parse_formula("y ~ a * b + c - b")).labels
    ['a', 'c', 'a:b']
    """
    expansion = _Expansion(formula.left, columns)
    found = expansion.expand(formula.right)
    labels, nodes = list(expansion.numbers), expansion.nodes
    if formula.left is not None and (0,) in found:
        del found[(0,)]
        warn(f"The response {labels[0]} is also among the terms, and was dropped from them.")
    offsets = {
        i for i, node in enumerate(nodes) if isinstance(node, Call) and node.function in ("offset", "stats::offset")
    }
    for number in offsets:
        if (number,) not in found and not updating:
            raise FormulaError(
                f"{labels[number]} can only be added to a formula. To subtract an offset, put the minus inside it."
            )
    ordered = sorted((term for term in found if offsets.isdisjoint(term)), key=len)
    used = set().union(*ordered)
    return Terms(
        formula.left,
        {labels[i]: nodes[i] for i in sorted(used)},
        tuple([tuple([labels[i] for i in term]) for term in ordered]),
        expansion.intercept,
        tuple(nodes[i] for i in sorted(offsets) if (i,) in found),
    )


def updated(old: Terms, change: str) -> str:
    """R's update: on each side of `change`, a dot stands for what was there.

    >>> updated(expand(parse_formula("y ~ a + b")), "log(.) ~ . - a + c")
    'log(y) ~ b + c'
    """
    new, before = parse_formula(change), parse_formula(old.text())
    if new.left is None or before.left is None:
        left = new.left or before.left
    else:
        left = substitute(new.left, lambda name: before.left or name if name == DOT else name)
    right = substitute(new.right, lambda name: before.right if name == DOT else name)
    return expand(Formula(left, right), updating=True).text()
