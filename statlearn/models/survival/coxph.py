"""coxph() and clogit()."""

from dataclasses import replace
from typing import Literal, get_args

from statlearn.base.arguments import public, switch
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import FormulaError, one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, Grouping, NaAction, PerRow
from statlearn.formula.groupings import read_one_grouping
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import ModelSpec, bind
from statlearn.formula.parser import parse_formula
from statlearn.formula.strata import STRATA
from statlearn.formula.survival import matched_response, survival_response
from statlearn.formula.syntax import Bracket, Call, Chain, Formula, Number, deparse
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.survival.cox_fit import CLUSTER, Coxph, clusters_of
from statlearn.models.survival.cox_results import cox_results
from statlearn.models.survival.cox_rows import CoxRows
from statlearn.solvers.partial_likelihood import Ties

_PARAMETERS = parameter_table("""
cluster : str or array, optional
    Groups of rows that may be correlated, such as one subject's. Standard errors are then robust, and folds and
    resamples keep each group together. ``+ cluster(id)`` in the formula does the same.
robust : bool, optional
    Whether standard errors are robust. As in R, by default they are with `cluster`, or with weights that are not whole.
""")


def _without_cluster(formula: str, cluster: Grouping | None) -> tuple[str, Grouping | None]:
    """As in R, a term cluster(id) becomes the argument."""
    tree = parse_formula(formula)
    is_sum = isinstance(tree.right, Chain) and set(tree.right.operators) <= {"+", "-"}
    operands = tree.right.operands if isinstance(tree.right, Chain) and is_sum else (tree.right,)
    calls = [
        node for node in operands if isinstance(node, Call) and node.function == "cluster" and len(node.arguments) == 1
    ]
    if not calls:
        return formula, cluster
    if len(calls) > 1 or cluster is not None:
        raise FormulaError("The clusters are given twice. Keep one: the argument, or a single cluster() term.")
    signs = ("+", *tree.right.operators) if isinstance(tree.right, Chain) else ("+",)
    rest = "".join(f" {sign} {deparse(node)}" for sign, node in zip(signs, operands, strict=True) if node not in calls)
    return f"{Formula(tree.left, Number(1))}{rest}".replace("~ 1 + ", "~ "), deparse(calls[0].arguments[0][1])


def _with_clusters(spec: ModelSpec, cluster: Grouping | None) -> tuple[ModelSpec, str | None]:
    """They become a column of the table, so that they follow its rows. The text names them for a refit."""
    if cluster is None:
        return spec, None
    spec.table.extras[CLUSTER] = read_one_grouping(spec.table, "cluster", cluster)
    return replace(spec, companions=(CLUSTER,)), cluster if isinstance(cluster, str) else CLUSTER


def _frame(spec: ModelSpec) -> ModelFrame:
    """The baseline hazard stands for an intercept, so factors are coded as if there were one, even after - 1."""
    with_intercept = Chain((Bracket(spec.formula.right), Number(1)), ("+",))
    return learn(replace(spec, formula=Formula(spec.formula.left, with_intercept)))


@serial_blas()
def _fit(call: ModelCall, training: TrainingRows, ties: Ties, robust: bool | None, is_matched: bool) -> Coxph:
    training.blueprint.check_memory(3 * 8 * len(training) * training.frame.design.p)
    training.blueprint.check_memory_of_inverse()
    clusters, weights = clusters_of(training), training.response.weights
    if robust is None:
        robust = clusters is not None or (weights is not None and bool((weights % 1).any()))
    elif clusters is not None and not switch("robust", robust):
        raise ValueError("cluster= asks for robust errors, and robust=False for none. Leave one out.")
    rows = CoxRows.of(training, ties)
    estimates, record, warnings = cox_results(rows, switch("robust", robust), clusters, is_matched)
    return announced(Coxph(call, training, record, estimates=estimates, warnings=warnings))


@public
@documented(_PARAMETERS)
def coxph(
    formula: str,
    data: DataLike | None = None,
    *,
    ties: Ties = "efron",
    cluster: Grouping | None = None,
    robust: bool | None = None,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Coxph:
    """Fit Cox's model, in which each term multiplies a hazard that may have any shape. R: ``survival::coxph``.

    Parameters
    ----------
    formula : str
        ``"Surv(time, status) ~ x"``, or ``Surv(start, stop, status)`` for late entry and predictors that change.
        ``+ strata(site)`` gives each site its own baseline.
    ties : {"efron", "breslow", "exact"}
        How events at one time are counted. "exact" is for times that are whole periods, and is slow with many ties.

    Returns
    -------
    Coxph
        With `summary`, `plot`, `survfit`, `cox_zph`, `residuals`, `anova` and `predict`.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.coxph("Surv(time, event) ~ black", sl.dataset("cats")).coef().round(2).to_dict()
    {'black': -0.05}
    """
    one_of("ties", ties, get_args(Ties))
    formula, cluster = _without_cluster(formula, cluster)
    spec, named = _with_clusters(bind(formula, data, weights, offset, subset, na_action, contrasts, STRATA), cluster)
    call, frame = ModelCall.of(coxph, spec, data, ties=ties, cluster=named, robust=robust), _frame(spec)
    return _fit(call, TrainingRows(frame, *survival_response(frame, "coxph", "right", "counting")), ties, robust, False)


@public
@documented(_PARAMETERS)
def clogit(
    formula: str,
    data: DataLike | None = None,
    *,
    method: Literal["exact", "approximate", "efron", "breslow"] = "exact",
    cluster: Grouping | None = None,
    robust: bool | None = None,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Coxph:
    """Fit a logistic regression within matched sets, given how many cases each has. R: ``survival::clogit``.

    Parameters
    ----------
    formula : str
        ``"case ~ x + strata(set)"``, where `case` is 1 or 0, or logical.
    method : {"exact", "approximate", "efron", "breslow"}
        The conditional likelihood, or an approximation to it. They differ only in sets with several cases.

    Returns
    -------
    Coxph
        Whose ratios are of odds.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.clogit("I(mpg > 25) ~ scale(weight) + strata(year)", sl.dataset("auto")).coef().round(1).tolist()
    [-4.9]
    """
    one_of("method", method, ("exact", "approximate", "efron", "breslow"))
    formula, cluster = _without_cluster(formula, cluster)
    spec, named = _with_clusters(bind(formula, data, weights, offset, subset, na_action, contrasts, STRATA), cluster)
    call, frame = ModelCall.of(clogit, spec, data, method=method, cluster=named, robust=robust), _frame(spec)
    ties: Ties = "breslow" if method == "approximate" else method
    return _fit(call, TrainingRows(frame, *matched_response(frame)), ties, robust, True)
