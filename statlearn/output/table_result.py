"""A table that prints with a heading and notes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from statlearn.output.document import Block, Grid, Heading, note_blocks
from statlearn.output.grids import frame_grid, has_row_labels, with_stars
from statlearn.output.numbers import format_p_values
from statlearn.output.savable import Savable

_P_VALUE_HEADINGS = ("Pr(>", "p.value", "p_value", "p-value")
# The name in a tidy table, and R's headings for the same thing.
_R_HEADINGS = {
    "estimate": ("Estimate", "emmean", "response", "rate", "prob", "ratio", "odds.ratio", "original"),
    "std_error": ("Std. Error", "std. error", "SE", "se"),
    "statistic": (
        "t value",
        "z value",
        "F value",
        "F",
        "t.ratio",
        "z.ratio",
        "LR Chisq",
        "Chi.sq",
        "Chisq",
        "LRT",
        "LR stat.",
        "scaled dev.",
    ),
    "p_value": ("Pr(>|t|)", "Pr(>|z|)", "Pr(>F)", "Pr(>Chi)", "Pr(>Chisq)", "Pr(>|Chi|)", "p.value", "p-value"),
    "conf_low": ("lower.CL", "asymp.LCL", "lower"),
    "conf_high": ("upper.CL", "asymp.UCL", "upper"),
    "df": ("Df", "NumDF"),
    "ref_df": ("Ref.df",),
    "df_residual": ("Res.Df", "Resid. Df", "DenDF"),
    "sumsq": ("Sum Sq", "Sum of Sq"),
    "meansq": ("Mean Sq",),
    "rss": ("RSS",),
    "deviance": ("Deviance",),
    "residual_deviance": ("Resid. Dev",),
    "aic": ("AIC",),
    "loglik": ("logLik",),
    "parameters": ("Parameters", "npar"),
    "bic": ("BIC",),
}
_TIDY_NAMES = {heading: name for name, headings in _R_HEADINGS.items() for heading in headings}


def beside(keys: Mapping[str, object], results: Collection[str]) -> dict[str, object]:
    """The user's own columns under names that no result's column has: one that clashes gets an underscore.

    >>> list(beside({"rate": [], "dose": []}, ["rate", "SE"]))
    ['rate_', 'dose']
    """
    renamed: dict[str, object] = {}
    for name, values in keys.items():
        free = name
        while free in results or free in renamed or (free != name and free in keys):
            free += "_"
        renamed[free] = values
    return renamed


def tidied(table: pd.DataFrame, own_columns: Collection[str] = ()) -> pd.DataFrame:
    """The table with its row labels as columns, and R's headings replaced. `own_columns` are named by the user."""
    results = {name: _TIDY_NAMES.get(name, name) for name in table.columns if name not in own_columns}
    index = table.index
    labels: dict[str, object] = {}
    if has_row_labels(table):
        unnamed = "model" if isinstance(index, pd.RangeIndex) else "term"
        labels = {str(name or unnamed): index.get_level_values(level) for level, name in enumerate(index.names)}
    own = dict(zip(own_columns, beside(dict.fromkeys(own_columns), results.values()), strict=True))
    table = table.rename(columns=results | own).reset_index(drop=True)
    return pd.concat([pd.DataFrame(beside(labels, table.columns), table.index), table], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class TableResult(Savable):
    """A table with a heading and notes. The numbers are in `table`.

    Attributes
    ----------
    heading : list of str
        The lines above the table.
    notes : list of str
        What a reader must know to use the numbers.
    """

    heading: Sequence[str]
    _table: pd.DataFrame
    notes: Sequence[str] = ()
    _own_columns: Sequence[str] = field(default=(), kw_only=True)  # those that bear the names of the user's data

    @property
    def table(self) -> pd.DataFrame:
        """The numbers, under R's headings."""
        return self._table.copy()

    def tidy(self) -> pd.DataFrame:
        """The table under the column names that every result shares. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            With whichever apply of `term`, `estimate`, `std_error`, `statistic`, `df`, `p_value`, `conf_low` and
            `conf_high`, and any other columns.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight", sl.dataset("auto")).anova().tidy())
        ['term', 'df', 'sumsq', 'meansq', 'statistic', 'p_value']
        """
        return self._tidy_table()

    def _tidy_table(self) -> pd.DataFrame:
        return tidied(self._table, self._own_columns)

    def _shown(self) -> pd.DataFrame:
        return self._table

    def _body(self) -> list[Block]:
        frame = self._shown()
        if not len(frame):
            return []
        has_labels = not isinstance(frame.index, pd.RangeIndex) or frame.index.start == 1
        grid = frame_grid(frame, labels=has_labels, missing="")
        if not str(frame.columns[-1]).startswith(_P_VALUE_HEADINGS):
            return [grid]
        p_values = frame.iloc[:, -1].tolist()
        shown = ["" if text == "NA" else text for text in format_p_values(p_values, 4)]
        return with_stars(Grid(grid.headers, [*grid.columns[:-1], shown], grid.labels, grid.left_aligned), p_values)

    def _blocks(self) -> list[Block]:
        title, *subtitles = self.heading
        body = self._body()
        return [Heading(title), *subtitles, *(["", *body] if body else []), *note_blocks(self.notes)]
