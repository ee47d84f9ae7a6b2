"""The descriptions of parameters that many functions share, and how they get into a numpydoc docstring."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])

_SECTION = re.compile(r"^(?=\w[\w ]*\n-{3,}$)", re.MULTILINE)
_ENTRY = re.compile(r"^\**(\w+).*(?:\n(?: .*)?$)*", re.MULTILINE)
_HEADING = "Parameters\n----------\n"


def parameter_table(text: str) -> dict[str, str]:
    """The entries of a Parameters section, by name.

    >>> parameter_table("k : int\\n    The degree.\\nraw : bool\\n    Plain powers.")["raw"]
    'raw : bool\\n    Plain powers.'
    """
    return {entry[1]: entry[0].rstrip() for entry in _ENTRY.finditer(text)}


def with_parameters(docstring: str | None, names: Sequence[str], shared: Mapping[str, str]) -> str | None:
    """The docstring with an entry for each of `names`, in their order: its own, or else the shared one."""
    if docstring is None or not names:
        return docstring
    summary, *sections = _SECTION.split(inspect.cleandoc(docstring))
    own = parameter_table(sections.pop(0).removeprefix(_HEADING)) if sections and _HEADING in sections[0] else {}
    entries = "\n".join(own.get(name) or shared[name] for name in names if name in own or name in shared)
    return f"{summary.rstrip()}\n\n{_HEADING}{entries}\n\n{''.join(sections)}".rstrip()


def documented(shared: Mapping[str, str]) -> Callable[[Function], Function]:
    """Describe a function's parameters from a table that a few related functions share. It goes below `public`."""

    def complete(function: Function) -> Function:
        function.__doc__ = with_parameters(function.__doc__, list(inspect.signature(function).parameters), shared)
        return function

    return complete


SHARED_PARAMETERS = parameter_table("""
formula : str
    An R formula, such as ``"y ~ log(x) + group"``.
data : DataFrame or dict
    A pandas, polars or Arrow table, or a dict of columns. Names that it lacks are taken from the caller's variables.
weights : str or array, optional
    Each row's weight: a column, an R expression in the columns, or one value per row.
offset : str or array, optional
    Added to the linear predictor with a coefficient of one: a column, an R expression, or one value per row.
subset : str or array, optional
    The rows to use: an R condition such as ``"year > 75"``, or True or False for each row.
na_action : {"omit", "exclude", "fail"}
    What to do with incomplete rows. "omit" drops them; "exclude" also keeps a NaN for each in residuals and fitted
    values; "fail" raises an error.
contrasts : dict, optional
    How to code some factors, as in ``{"wool": "contr.sum"}``. A value may also be a matrix or a patsy contrast.
newdata : DataFrame or dict, optional
    Rows with the model's predictors. By default, the training rows.
unseen : {"error", "missing"}
    Whether a level that was not seen in training is an error, or gives NaN for its rows.
level : float
    The coverage of intervals, between 0 and 1.
conf_int : bool
    Whether to add the ends of an interval, as `conf_low` and `conf_high`.
conf_level : float
    The coverage of intervals, between 0 and 1.
exponentiate : bool
    Whether to give the exponentials of estimates and intervals: ratios of means, odds or hazards.
parm : str or list of str, optional
    The names of the coefficients. By default, all of them.
vcov : {"HC0", "HC1", "HC2", "HC3"} or matrix, optional
    A covariance to use in place of the model's own: one that is robust to unequal variances, or a matrix.
cluster : str, list or array, optional
    Groups of rows whose errors may be correlated: a column, or one label per row. ``["firm", "year"]`` and
    ``"~ firm + year"`` cluster in two ways; ``"~ firm:year"`` clusters on the combination.
folds : int, str, holdout(), forward() or array
    A number of random folds, "loo" to leave one out, `holdout()`, `forward()`, a column, or one label per row.
repeats : int
    How many times to draw the folds. The losses are averaged.
strata : str, list or array, optional
    Classes that keep their share in every part: a column, several for their combination, or one value per row.
    A number with many values goes by its quartiles.
groups : str or array, optional
    Rows that stay together: a column, a combination such as ``"school:class"``, or one label per row.
loss : str, cost() or function, optional
    "mse", "rmse", "mae", "deviance", "log_loss", "brier", "zero_one", "auc", `cost()`, or a function of truth and
    prediction. Times to an event have "brier", "concordance", "partial_likelihood" and, for `survreg`, "log_loss".
    Where something is chosen by it, wrap a function in `lower_is_better` or `higher_is_better`. The default
    suits the response.
seed : int
    The seed of the random draws. The same seed gives the same result.
n_jobs : int, optional
    The number of workers: 1 for none, and -1 for all cores. By default, a run moves to all cores once it proves long.
ax : matplotlib Axes, optional
    Where to draw. By default, on a new figure.
path : str or Path
    The file to write. An earlier file stays whole if writing fails.
""")
