"""What to say of a term that belongs to a kind of model that statlearn does not have, or to another fitter."""

from collections.abc import Sequence

from statlearn.formula.syntax import Bracket, Call, Chain, Formula, Name, Node, Number, deparse

_SMOOTH = "is a smooth term, which only gam(formula, data) fits."
OTHER_MODELS_CALLS = {
    "s": f"{_SMOOTH} Here, a regression spline often serves, as in ns(x, df = 4).",
    **dict.fromkeys(["te", "ti"], f"{_SMOOTH} Here, crossed splines often serve, as in ns(x, df = 4) * ns(z, df = 4)."),
    "t2": "is a tensor product that statlearn does not have. Write te(x, z) in gam(formula, data).",
    "lo": "is a local regression, which statlearn does not have. Write s(x) in gam(formula, data).",
    "strata": "gives each group its own baseline, which only coxph(formula, data) and other survival models fit.",
    **dict.fromkeys(
        ["frailty", "frailty.gaussian", "frailty.gamma", "frailty.t"],
        "is a random effect in a survival model, which statlearn does not have. Use strata(g), or cluster= in coxph.",
    ),
    "tt": "is a time transform, which statlearn does not have. Split the rows into Surv(start, stop, event).",
    "pspline": "is a penalised spline, which statlearn's survival models do not have. Write ns(x, df = 4).",
    "ridge": 'is a penalised term, which statlearn does not have. Use glmnet(family="cox", alpha=0).',
    "cluster": "names groups for robust errors. It is for coxph. Other regressions take cluster= in summary.",
    "Error": "gives the error strata of a split-plot or repeated-measures design, which only aov(formula, data) fits. "
    "In lmer, write (1 | g) for Error(g).",
}


def _crossed_columns(node: Node) -> list[Node]:
    """The columns of a:b, a/b, a*b or fixest's a^b. Each of these has an effect for every combination."""
    if isinstance(node, Bracket):
        return _crossed_columns(node.inner)
    if isinstance(node, Chain) and node.operators[0] in (":", "/", "*", "^"):
        return [column for operand in node.operands for column in _crossed_columns(operand)]
    return [node]


def _fixed_effects(groups: Node) -> list[str] | None:
    """Terms that give each group its own intercept, or none if the expression is no list of groupings."""
    if isinstance(groups, Bracket):
        return _fixed_effects(groups.inner)
    if isinstance(groups, Chain) and set(groups.operators) == {"+"}:
        parts = [_fixed_effects(operand) for operand in groups.operands]
        return [term for part in parts for term in part or []] if all(parts) else None
    columns = _crossed_columns(groups)
    if not all(isinstance(column, Name | Call) for column in columns):
        return None
    if len(columns) > 1:
        return [f"interaction({', '.join(map(deparse, columns))}, drop = TRUE)"]
    is_factor = isinstance(columns[0], Call) and columns[0].function in ("factor", "as.factor", "C", "interaction")
    return [deparse(columns[0]) if is_factor else f"factor({deparse(columns[0])})"]


def _advice_for_or(bar: Chain) -> str:
    """None where I() would turn a sum of terms into arithmetic."""
    for operand in bar.operands:
        if isinstance(operand, Number) or (isinstance(operand, Chain) and operand.operators[0] in ("+", "-", "*", ":")):
            return ""
    return f" For 'or', write I({deparse(bar)})."


def refusal_of_random_effect(bar: Chain, intercept: bool, slopes: Sequence[str]) -> str:
    """`intercept` and `slopes` are those on the left of the bar."""
    message = f"({deparse(bar)}) reads as a random effect, which only lmer(formula, data) and glmer fit."
    groups = _fixed_effects(bar.operands[1]) if len(bar.operands) == 2 else None
    terms = list(groups or []) if intercept else []
    terms += [f"{group}:{slope}" for group in groups or [] for slope in slopes]
    if terms:
        message += f" For fixed effects in its place, write {' + '.join(terms)}."
    return message + _advice_for_or(bar)


def refusal_of_later_part(formula: Formula, bar: Chain, is_mixed: bool) -> str:
    if is_mixed:
        return f"A random term needs brackets of its own, as in y ~ x + (1 | {deparse(bar.operands[-1])})."
    message = (
        "A | outside brackets starts another part of the formula. feols, fepois and feglm take fixed effects there, "
        "and zeroinfl and hurdle a model for the zeros."
    )
    if len(bar.operands) == 2 and (groups := _fixed_effects(bar.operands[1])):
        message += f" For fixed effects, write {Formula(formula.left, bar.operands[0])} + {' + '.join(groups)}."
    return message + _advice_for_or(bar)
