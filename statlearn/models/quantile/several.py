"""What rq returns for several quantiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import listing
from statlearn.base.types import DataLike, Unseen
from statlearn.models.quantile.quantile_fit import Rq, RqSummary
from statlearn.models.quantile.sparsity import Se
from statlearn.output.document import Block, Grid, Heading, Note, blocks_of
from statlearn.output.numbers import format_together
from statlearn.output.savable import Savable


@dataclass(frozen=True, eq=False, repr=False)
class RqSummaries(Savable, Sequence[RqSummary]):
    """The summary of each quantile, in rising order. R: ``summary.rqs``."""

    _taus: list[float]
    _summaries: list[RqSummary]

    @overload
    def __getitem__(self, place: int) -> RqSummary: ...

    @overload
    def __getitem__(self, place: slice) -> list[RqSummary]: ...

    def __getitem__(self, place: int | slice) -> RqSummary | list[RqSummary]:
        return self._summaries[place]

    def __len__(self) -> int:
        return len(self._summaries)

    def _saved_table(self) -> pd.DataFrame:
        return pd.concat([summary.table for summary in self], keys=self._taus, names=["tau", "term"])

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for tau, summary in zip(self._taus, self, strict=True):
            blocks += [Heading(f"Quantile {tau:g}:"), *blocks_of(summary), ""]
        return blocks[:-1]


@dataclass(frozen=True, eq=False, repr=False)
class Rqs(Savable):
    """Regression quantiles on the same rows. ``fit[0.9]`` is one of them, with every verb. R: class ``rqs``.

    Its `save` writes the table of coefficients. To store a model for `load`, use ``fit[0.9].save(path)``.

    Attributes
    ----------
    fits : list of Rq
        In rising order of `tau`.
    """

    fits: list[Rq]
    _call: str

    def __getitem__(self, tau: float) -> Rq:
        if found := [fit for fit in self.fits if np.isclose(fit.tau, tau, rtol=1e-9, atol=0)]:
            return found[0]
        raise KeyError(f"The quantiles are {listing((f'{fit.tau:g}' for fit in self.fits), quote=False)}, not {tau}.")

    def __iter__(self) -> Iterator[Rq]:
        return iter(self.fits)

    def _side_by_side(self, columns: Sequence[pd.Series | pd.DataFrame]) -> pd.DataFrame:
        labels = [f"tau= {tau}" for tau in format_together([fit.tau for fit in self.fits], 3)]
        return pd.DataFrame(np.column_stack(columns), columns[0].index, labels)

    def coef(self) -> pd.DataFrame:
        """The estimates. R: ``coef``.

        Returns
        -------
        DataFrame
            With a column for each quantile.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.rq("mpg ~ log(weight)", sl.dataset("auto"), [0.1, 0.9]).coef())
        ['tau= 0.1', 'tau= 0.9']
        """
        return self._side_by_side([fit.coef() for fit in self.fits])

    @public
    def predict(self, newdata: DataLike | None = None, *, unseen: Unseen = "error") -> pd.DataFrame:
        """Each quantile of each row. The lines are fitted apart, so they can cross. R: ``predict.rqs``.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.rq("mpg ~ log(weight)", sl.dataset("auto"), [0.1, 0.9])
        >>> fit.predict({"weight": [3000]}).round(1).to_numpy().tolist()
        [[17.9, 26.8]]
        """
        return self._side_by_side([fit.predict(newdata, unseen=unseen) for fit in self.fits])

    def fitted(self) -> pd.DataFrame:
        """Each quantile of each training row. R: ``fitted``.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.rq("mpg ~ log(weight)", sl.dataset("auto"), [0.1, 0.9]).fitted().shape
        (392, 2)
        """
        return self.predict()

    @public
    def summary(self, se: Se = "nid") -> RqSummaries:
        """The coefficients with their tests, for each quantile. R: ``summary.rqs``.

        Parameters
        ----------
        se : {"nid", "ker"}
            As for one quantile.

        Returns
        -------
        RqSummaries
            A sequence, which prints and saves them all.

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.rq("mpg ~ log(weight)", sl.dataset("auto"), [0.1, 0.9]).summary())
        2
        """
        return RqSummaries([fit.tau for fit in self.fits], [fit.summary(se) for fit in self.fits])

    @public
    def tidy(self, *, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """The coefficients as one plain table. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            With a column `tau`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.rq("mpg ~ log(weight)", sl.dataset("auto"), [0.1, 0.9]).tidy()["tau"].tolist()
        [0.1, 0.1, 0.9, 0.9]
        """
        tables = [fit.tidy(conf_int=conf_int, conf_level=conf_level).assign(tau=fit.tau) for fit in self.fits]
        return pd.concat(tables, ignore_index=True)

    def _saved_table(self) -> pd.DataFrame:
        return self.coef()

    def _how_to_store(self) -> str:
        return f"To store a model for load, take one quantile, as in fit[{self.fits[0].tau:g}].save(path)."

    def _blocks(self) -> list[Block]:
        table = self.coef()
        columns = [format_together(table[label], 4) for label in table]
        return [
            Heading("Call:"),
            self._call,
            "",
            Heading("Coefficients:"),
            Grid(list(table), columns, list(table.index)),
            *map(Note, dict.fromkeys(note for fit in self.fits for note in fit.caveats())),
        ]

    if not TYPE_CHECKING:  # a type checker would take this to mean that every name exists

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or "fits" not in vars(self):
                raise AttributeError(name)
            raise AttributeError(
                f"A fit of several quantiles has no {name!r}. Take one, as in fit[{self.fits[0].tau:g}]."
            )
