"""The columns of a model table: a model for each, with its numbers and its caveats."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Protocol, runtime_checkable

import pandas as pd

from statlearn.base.errors import collected_warnings, listing
from statlearn.base.types import Grouping
from statlearn.inference.covariance import Vcov
from statlearn.inference.named_fits import Name, named_fits
from statlearn.inference.protocols import HasEstimates, Model
from statlearn.inference.table_rows import (
    rows_of,
)


@runtime_checkable
class Tabulated(HasEstimates, Protocol):
    def tidy(
        self, *, conf_int: bool, exponentiate: bool, vcov: Vcov | None, cluster: Grouping | None
    ) -> pd.DataFrame: ...

    def glance(self) -> pd.DataFrame: ...

    def caveats(self) -> list[str]: ...

    def table_rows(self) -> dict[str, float]: ...


@runtime_checkable
class _SeveralResponses(Protocol):
    responses: list[str]

    def __getitem__(self, response: str) -> Model: ...


@runtime_checkable
class _SeveralFits(Protocol):
    fits: Sequence[Model]

    def __iter__(self) -> Iterator[Model]: ...


@runtime_checkable
class _HasCovarianceCaveats(Protocol):
    def covariance_caveats(self) -> list[str]:
        """Those of its caveats that are about its own standard errors."""


@runtime_checkable
class _HasTableNotes(Protocol):
    def table_notes(self) -> list[str]: ...


def _members(fit: object) -> list[object]:
    """A fit of several responses or quantiles is one model for each."""
    if isinstance(fit, _SeveralResponses):
        return [fit[response] for response in fit.responses]
    return list(fit) if isinstance(fit, _SeveralFits) else [fit]


def one_to_a_column(fits: Iterable[object] | Mapping[Name, object]) -> dict[Hashable, Model]:
    if isinstance(fits, Mapping):
        columns: list[tuple[str, object]] = []
        for name, fit in fits.items():
            members = _members(fit)
            headers = [f"{name} ({j})" for j in range(1, len(members) + 1)] if len(members) > 1 else [str(name)]
            columns += zip(headers, members, strict=True)
        if repeated := [header for header, times in Counter(header for header, _ in columns).items() if times > 1]:
            raise ValueError(f"Two columns would be headed {listing(repeated)}. Give the models other names.")
        return named_fits(dict(columns), "model_table")
    if isinstance(fits, Iterable) and not isinstance(fits, str):
        fits = [member for fit in fits for member in _members(fit)]
    return named_fits(fits, "model_table")


def tabulated_numbers(
    fit: Tabulated, vcov: Vcov | None, cluster: Grouping | None, conf_int: bool, exponentiate: bool
) -> pd.DataFrame:
    """The fit's `tidy` table, but with only its effects exponentiated."""
    tidy = partial(fit.tidy, conf_int=conf_int, vcov=vcov, cluster=cluster)
    table = tidy(exponentiate=exponentiate)[: len(fit.estimates.names)]
    if not exponentiate:
        return table
    table = table.assign(exponentiated=True)
    rows = rows_of(fit, len(table), reference=False).values()
    if others := [row.place for row in rows if row.place is not None and not row.has_ratio]:
        with collected_warnings():  # they have just been raised
            table.iloc[others] = tidy(exponentiate=False).assign(exponentiated=False).iloc[others]
    return table


def reading_notes(fit: Tabulated) -> list[str]:
    """What the signs mean: which class is the event or the reference, and what each part of the model is for."""
    own = fit.table_notes() if isinstance(fit, _HasTableNotes) else []
    return [note for note in (*own, fit.response_spec.description) if note]


def table_caveats(fit: Tabulated, vcov: Vcov | None, cluster: Grouping | None) -> list[str]:
    if (vcov is None and cluster is None) or not isinstance(fit, _HasCovarianceCaveats):
        return fit.caveats()
    return [note for note in fit.caveats() if note not in fit.covariance_caveats()]
