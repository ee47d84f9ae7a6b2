"""R's term algebra: from a formula's tree to its ordered terms."""

import itertools
import math
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from statlearn.base import limits
from statlearn.base.errors import FormulaError, listing, warn
from statlearn.formula.other_models import refusal_of_later_part, refusal_of_random_effect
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
    children,
    deparse,
    names_in,
    substitute,
    walk,
)
from statlearn.tables.names import quote_name

# A term is its variables' numbers in increasing order. A dict with no values serves as an ordered set.
_Term = tuple[int, ...]
_Set = dict[_Term, None]
TERM_OPERATORS = frozenset({"+", "-", "*", "/", ":", "^", "%in%"})
# The names of the specials that are not calls.
GROUPED = "(|)"  # (x | g)
LATER_PART = "|"  # what follows the bar in y ~ x | z


@dataclass(frozen=True)
class SpecialTerm:
    """A term that the fitter reads in its own way."""

    name: str  # the function's, `GROUPED` or `LATER_PART`
    node: Node

    @cached_property
    def label(self) -> str:
        return f"| {deparse(self.node)}" if self.name == LATER_PART else deparse(self.node)

    @cached_property
    def arguments(self) -> dict[str, Node]:
        """Its variables by their text, and its named arguments by their names."""
        if self.name == LATER_PART:
            return _variables_in(self.node)
        if isinstance(self.node, Bracket):
            return {key: node for side in children(self.node.inner) for key, node in _variables_in(side).items()}
        assert isinstance(self.node, Call)
        found: dict[str, Node] = {}
        for name, node in self.node.arguments:
            is_algebra = name is None and isinstance(node, Chain | Bracket)
            found |= _variables_in(node) if is_algebra else {name or deparse(node): node}
        return found


def _variables_in(node: Node) -> dict[str, Node]:
    terms = expand(Formula(None, node))
    return terms.variables | {deparse(offset): offset for offset in terms.offsets}


@dataclass(frozen=True)
class Terms:
    """A formula expanded. Variables go by their labels, and keep their order of first appearance within a term."""

    response: Node | None
    variables: dict[str, Node]
    terms: tuple[tuple[str, ...], ...]
    intercept: bool
    offsets: tuple[Node, ...]
    specials: tuple[SpecialTerm, ...] = ()

    @cached_property
    def labels(self) -> list[str]:
        return [":".join(term) for term in self.terms]

    def written_terms(self) -> list[str]:
        """The labels, with the brackets that a formula needs."""

        def written(label: str) -> str:
            return f"({label})" if isinstance(self.variables[label], Chain | Unary) else label

        return [":".join(map(written, term)) for term in self.terms]

    def text(self) -> str:
        """The formula written out."""
        pieces = self.written_terms()
        pieces += [special.label for special in self.specials if special.name != LATER_PART]
        pieces += map(deparse, self.offsets)
        right = (" + ".join(pieces) or "1") + ("" if self.intercept else " - 1")
        later_parts = [special.label for special in self.specials if special.name == LATER_PART]
        left = [] if self.response is None else [deparse(self.response)]
        return " ".join([*left, "~", right, *later_parts])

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
    def __init__(self, response: Node | None, columns: Sequence[str] | None, specials: Container[str]) -> None:
        self.response = response
        self.columns = columns
        self.specials = specials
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
            case Bracket(Chain(_, ("|" | "||", *_)) as bar):
                self.check_grouped(bar)
            case Bracket(inner) | Unary("+", inner):
                return self.expand(inner, adding)
            case Unary("-", inner):
                self.expand(inner, not adding)
                return {}
            case Chain((base, power), ("^",)):
                return self.power(node, self.expand(base, adding), power)
            case Chain(operands, operators) if operators[-1] in TERM_OPERATORS:
                return self.chain(node, operands, operators, adding)
        return {self.variable(node, deparse(node)): None}

    def check_grouped(self, bar: Chain) -> None:
        if GROUPED in self.specials and len(bar.operands) == 2:
            return
        try:
            left = expand(Formula(None, bar.operands[0]))
        except FormulaError:
            raise FormulaError(refusal_of_random_effect(bar, False, [])) from None
        raise FormulaError(refusal_of_random_effect(bar, left.intercept, left.written_terms()))

    def special_name(self, node: Node) -> str | None:
        if isinstance(node, Call):
            return node.function if node.function in self.specials else None
        return GROUPED if isinstance(node, Bracket) else None  # no other bracket becomes a variable

    def dot(self) -> _Set:
        if self.columns is None:
            raise FormulaError("A dot stands for the other columns of the data, so it needs a data argument.")
        taken = set() if self.response is None else set(names_in(self.response))
        return {self.variable(Name(name), quote_name(name)): None for name in self.columns if name not in taken}

    def chain(self, node: Node, operands: Sequence[Node], operators: Sequence[str], adding: bool) -> _Set:
        if not TERM_OPERATORS.issuperset(operators):
            raise FormulaError(f"{deparse(node)} mixes arithmetic with %in%. Arithmetic goes inside I().")
        if operators[0] in ("*", "/", ":") and any(isinstance(operand, Number) for operand in operands):
            product = Chain(tuple(operands), tuple("*" if operator == ":" else operator for operator in operators))
            raise FormulaError(
                f"In {deparse(node)}, {operators[0]} crosses terms and is not arithmetic. Write I({deparse(product)})."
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


def _parts(right: Node) -> tuple[Node, ...]:
    """The right side, split at any top-level bars."""
    return right.operands if isinstance(right, Chain) and right.operators[0] in ("|", "||") else (right,)


def _take_out_specials(expansion: _Expansion, found: _Set) -> list[SpecialTerm]:
    specials = []
    for number, node in enumerate(expansion.nodes):
        is_response = number == 0 and expansion.response is not None
        if is_response or (name := expansion.special_name(node)) is None:
            continue
        if any(number in term and len(term) > 1 for term in found):
            raise FormulaError(f"{deparse(node)} cannot be part of an interaction. Add it as a term of its own.")
        if (number,) in found:
            del found[(number,)]
            specials.append(SpecialTerm(name, node))
    return specials


def expand(
    formula: Formula, columns: Sequence[str] | None = None, updating: bool = False, specials: Container[str] = ()
) -> Terms:
    """`columns` are what a dot stands for, and `specials` are the names of those that the fitter understands.

    >>> expand(parse_formula("y ~ a * b + c - b")).labels
    ['a', 'c', 'a:b']
    """
    first, *later = _parts(formula.right)
    if len(later) == 1 and first == Number(1) and GROUPED in specials and LATER_PART not in specials:
        first, later = Bracket(formula.right), []  # y ~ 1 | g needs no brackets
    if later and isinstance(bar := formula.right, Chain) and (LATER_PART not in specials or "||" in bar.operators):
        raise FormulaError(refusal_of_later_part(formula, bar, GROUPED in specials))
    expansion = _Expansion(formula.left, columns, specials)
    found = expansion.expand(first)
    special_terms = _take_out_specials(expansion, found) if specials else []
    labels = list(expansion.numbers)
    nodes = expansion.nodes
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
        (*special_terms, *(SpecialTerm(LATER_PART, part) for part in later)),
    )


def updated(old: Terms, change: str) -> str:
    """R's update: on each side of `change`, a dot stands for what was there.

    >>> updated(expand(parse_formula("y ~ a + b")), "log(.) ~ . - a + c")
    'log(y) ~ b + c'
    """
    new = parse_formula(change)
    before = parse_formula(old.text())
    if new.left is None or before.left is None:
        left = new.left or before.left
    else:
        left = substitute(new.left, lambda name: before.left or name if name == DOT else name)
    # Each part between bars is updated from its own old part. One that the change does not reach stays as it is.
    parts = [
        _with_dot_replaced(DOT if new_part is None else new_part, Number(1) if old_part is None else old_part)
        for new_part, old_part in itertools.zip_longest(_parts(new.right), _parts(before.right))
    ]
    right = parts[0] if len(parts) == 1 else Chain(tuple(parts), ("|",) * (len(parts) - 1))
    specials = {GROUPED, LATER_PART, *(special.name for special in old.specials)}
    found = expand(Formula(left, right), updating=True, specials=specials)
    _check_removals(new.right, old, found)
    return found.text()


def _check_removals(change: Node, old: Terms, new: Terms) -> None:
    """R lets `. - s(x)` pass in silence where the term is s(x, k = 5), and so fits the same model again."""
    labels = [special.label for special in old.specials]
    known = {*labels, *(special.label for special in new.specials)}
    names = {special.name for special in old.specials}
    for node in walk(change):
        is_grouped = isinstance(node, Bracket) and len(_parts(node.inner)) > 1
        name = node.function if isinstance(node, Call) else GROUPED if is_grouped else None
        if name in names and deparse(node) not in known:
            raise FormulaError(
                f"{deparse(node)} cannot be taken out: it is not among the model's {listing(labels, quote=False)}. "
                "Write the term as it stands there."
            )


def _with_dot_replaced(node: Node, old: Node) -> Node:
    return substitute(node, lambda name: old if name == DOT else name)
