"""One stratum's sums of squares. A model without Error() has a single stratum."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.distributions import f_tail
from statlearn.output.document import WIDTH, Block, Grid, Heading, blocks_of
from statlearn.output.numbers import format_number, format_together, zap_small
from statlearn.output.table_result import TableResult
from statlearn.solvers.glm_problem import Solution

_ORTHOGONAL = 1e-8  # the most that R's entries off the diagonal may sum to, as a share of those on it
_LABELS = ("Sum of Squares", "Deg. of Freedom")
_DIGITS = 7


@dataclass(frozen=True, eq=False)
class Stratum:
    """Sequential sums of squares of the terms that have degrees of freedom here."""

    dfs: dict[str, int]
    squares: dict[str, float]
    df_residual: int
    rss: float
    coefficients: dict[str, float]
    aliased: int
    is_orthogonal: bool

    @staticmethod
    def of(solution: Solution, blueprint: Blueprint, columns: Index, df: int) -> "Stratum":
        """`columns` are those of the design that were fitted, and `df` is the stratum's dimension."""
        r_factor = solution.r_factor
        kept = columns[r_factor.kept]
        labels = blueprint.terms.labels
        effects = r_factor.factor @ solution.beta
        dfs = np.bincount(blueprint.assign[kept], minlength=len(labels) + 1)[1:]
        squares = np.bincount(blueprint.assign[kept], effects**2, minlength=len(labels) + 1)[1:]
        sizes = np.abs(r_factor.factor[:, r_factor.kept])
        return Stratum(
            {labels[term]: int(dfs[term]) for term in np.flatnonzero(dfs)},
            {labels[term]: float(squares[term]) for term in np.flatnonzero(dfs)},
            df - r_factor.rank,
            float(solution.deviance),
            {blueprint.names[j]: float(value) for j, value in zip(kept, solution.beta[r_factor.kept], strict=True)},
            len(r_factor.aliased),
            bool(np.triu(sizes, 1).sum() <= _ORTHOGONAL * sizes.trace()),
        )

    @staticmethod
    def without_terms(df: int, rss: float) -> "Stratum":
        return Stratum({}, {}, df, rss, {}, 0, True)

    @property
    def mean_square(self) -> float:
        """That of the residuals."""
        return self.rss / self.df_residual if self.df_residual else np.nan

    def table(self) -> pd.DataFrame:
        """As in R, there are no tests without residual degrees of freedom."""
        rows = [(label, df, self.squares[label]) for label, df in self.dfs.items()]
        if self.df_residual:
            rows.append(("Residuals", self.df_residual, self.rss))
        table = pd.DataFrame([row[1:] for row in rows], [row[0] for row in rows], ["Df", "Sum Sq"])
        table["Mean Sq"] = table["Sum Sq"] / table["Df"]
        if self.df_residual:
            with np.errstate(all="ignore"):
                ratios = np.append(table["Mean Sq"].to_numpy()[:-1] / self.mean_square, np.nan)
            table["F value"] = ratios
            table["Pr(>F)"] = f_tail(ratios, table["Df"].to_numpy(), self.df_residual)
        return table

    def table_blocks(self) -> list[Block]:
        """The table as a summary prints it."""
        table = self.table()
        for name in ("Sum Sq", "Mean Sq"):
            table[name] = zap_small(table[name].tolist(), _DIGITS)
        _title, *body = blocks_of(TableResult([""], table))
        return body[1:]

    def blocks(self) -> list[Block]:
        """The stratum as a fit prints it."""
        table = self.table()
        squares = format_together(zap_small(table["Sum Sq"].tolist(), _DIGITS), _DIGITS)
        cells = [[text, str(df)] for text, df in zip(squares, table["Df"], strict=True)]
        names = list(table.index)
        across = max((WIDTH - len(_LABELS[1])) // (max(map(len, [*names, *squares]), default=0) + 1), 1)
        blocks: list[Block] = [Heading("Terms:")]
        for start in range(0, len(names), across):
            blocks.append(Grid(names[start : start + across], cells[start : start + across], _LABELS))
        blocks.append("")
        if self.df_residual:
            blocks.append(f"Residual standard error: {format_number(self.mean_square**0.5)}")
        if self.aliased:
            blocks.append(f"{self.aliased} out of {self.aliased + len(self.coefficients)} effects not estimable")
        if self.dfs:
            blocks.append(f"Estimated effects {'are balanced' if self.is_orthogonal else 'may be unbalanced'}")
        return blocks
