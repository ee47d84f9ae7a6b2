"""Ways to split rows for validation. A seed draws the folds that R draws after set.seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from statlearn.base.arguments import whole
from statlearn.base.arrays import Index
from statlearn.base.errors import count
from statlearn.base.random_streams import Stream


@dataclass(frozen=True)
class Holdout:
    share: float

    def __repr__(self) -> str:
        return f"holdout({self.share:g})"


@dataclass(frozen=True)
class Forward:
    folds: int
    time: str | None

    def __repr__(self) -> str:
        return f"forward({self.folds}{'' if self.time is None else f', time={self.time!r}'})"


def holdout(share: float = 0.25) -> Holdout:
    """For `folds=`: one validation set with this share of the rows.

    >>> from statlearn import cv, dataset, lm
    >>> round(cv(lm("mpg ~ horsepower", dataset("auto")), folds=holdout(0.5), seed=1).estimate, 2)
    23.27
    """
    if not (isinstance(share, Real) and 0 < float(share) < 1):
        raise ValueError(f"holdout takes the share of rows to hold out, between 0 and 1, not {share!r}.")
    return Holdout(share)


def forward(folds: int = 5, time: str | None = None) -> Forward:
    """For `folds=`: cut the rows into `folds` + 1 periods, and predict each but the first from those before it.

    `time` names the column that orders the rows; without it they are taken to be in order. Equal times stay together.

    >>> from statlearn import cv, dataset, lm
    >>> len(cv(lm("mpg ~ weight", dataset("auto")), folds=forward(3, time="year")).by_fold)
    3
    """
    if not isinstance(time, str | None):
        raise TypeError("time must name a column of the data.")
    return Forward(whole("folds", folds, 1), time)


@dataclass(frozen=True, eq=False)
class Plan:
    """Each row's fold in each repeat, from 0. A row of fold -1 is only ever trained on."""

    labels: Index  # repeats x rows
    names: Sequence[Any]
    description: str
    is_forward: bool = False
    is_grouped: bool = False
    is_leave_one_out: bool = False  # row i is fold i

    @property
    def folds(self) -> int:
        return len(self.names)

    @property
    def splits(self) -> list[tuple[int, int]]:
        return [(repeat, fold) for repeat in range(len(self.labels)) for fold in range(self.folds)]

    @property
    def spread_by_rows(self) -> bool:
        """Whether the standard error comes from the rows, because there is one fold or, as in glmnet, they are tiny."""
        return self.folds == 1 or (self.labels.shape[1] < 3 * self.folds and not self.is_grouped)

    def trains_on(self, fold: int, labels: Index) -> Any:
        return labels < fold if self.is_forward else labels != fold

    def train(self, repeat: int, fold: int) -> Index:
        return np.flatnonzero(self.trains_on(fold, self.labels[repeat]))

    def test(self, repeat: int, fold: int) -> Index:
        return np.flatnonzero(self.labels[repeat] == fold)

    def split_name(self, repeat: int, fold: int) -> str:
        return f"fold {self.names[fold]}" + (f" of repeat {repeat + 1}" if len(self.labels) > 1 else "")


def shuffled(stream: Stream, units: int, strata: Index | None) -> Index:
    """A random order in which every stretch has each stratum in about its overall share."""
    order = stream.indices(units, units)
    if strata is None:
        return order
    sizes, grouped = np.bincount(strata), order[np.argsort(strata[order], kind="stable")]
    within = np.arange(units) - (np.cumsum(sizes) - sizes)[strata[grouped]]
    return grouped[np.argsort((within + 0.5) / sizes[strata[grouped]], kind="stable")]


def _dealt(stream: Stream, units: int, folds: int, strata: Index | None) -> Index:
    order = stream.indices(units, units)
    if strata is None:
        return order % folds  # sample(rep_len(1:folds, units))
    labels = np.empty(units, np.int64)
    labels[order[np.argsort(strata[order], kind="stable")]] = np.arange(units) % folds
    return labels


def _held_out(stream: Stream, units: int, share: float, strata: Index | None) -> Index:
    training = int(units * (1 - share) + 1e-6)  # R rounds a sample's size down
    if not 0 < training < units:
        raise ValueError(f"holdout({share:g}) of {units} leaves one side empty. Choose a share nearer a half.")
    labels = np.zeros(units, np.int64)
    labels[shuffled(stream, units, strata)[:training]] = -1  # sample(units, training)
    return labels


def unit_strata(strata: Index | None, groups: Index | None) -> Index | None:
    """With groups, each counts in the stratum that most of its rows are in."""
    if strata is None or groups is None:
        return strata
    pairs, rows = np.unique(np.column_stack([groups, strata]), axis=0, return_counts=True)
    commonest = np.empty(groups.max() + 1, np.int64)
    order = np.argsort(rows, kind="stable")
    commonest[pairs[order, 0]] = pairs[order, 1]
    return commonest


def given_plan(codes: Index, names: Sequence[Any]) -> Plan:
    if len(names) < 2:
        raise ValueError(
            f"folds has the one label {names[0]!r}, which leaves no rows to train on. It needs at least two."
        )
    return Plan(codes[None], names, f"{len(names):,} given folds")


def forward_plan(folds: int, times: Index) -> Plan:
    """`times` are ranks from 0."""
    sizes = np.bincount(times)
    periods = ((np.cumsum(sizes) - sizes / 2) * (folds + 1) // len(times)).astype(np.int64)
    if len(np.unique(periods)) <= folds:
        raise ValueError(
            f"The {len(sizes)} distinct times cannot be cut into {folds + 1} periods of like size. Use fewer folds."
        )
    return Plan(
        periods[times][None] - 1, range(1, folds + 1), count(folds, "fold") + " forward in time", is_forward=True
    )


def random_plan(n: int, folds: Any, repeats: int, seed: int, strata: Index | None, groups: Index | None) -> Plan:
    """`strata` and `groups` are codes from 0, with none unused."""
    units, unit = (n, "row") if groups is None else (int(groups.max()) + 1, "group")
    strata = unit_strata(strata, groups)
    if isinstance(folds, Holdout):
        stream = Stream(seed)
        labels, number = [_held_out(stream, units, folds.share, strata) for _ in range(repeats)], 1
        description = f"a holdout of {folds.share:.0%} of the {unit}s"
    elif folds == "loo":
        labels, number, description = [np.arange(units)], units, f"leave one {unit} out"
    else:
        if isinstance(folds, float) and 0 < folds < 1:
            raise ValueError(
                f"folds={folds} is no number of folds. For one validation set, write folds=holdout({folds})."
            )
        number = whole("folds", folds, 2)
        if number > units:
            raise ValueError(f'folds={number} is more than the {count(units, unit)}. Use fewer, or folds="loo".')
        stream = Stream(seed)
        labels = [_dealt(stream, units, number, strata) for _ in range(repeats)]
        description = f"{number} folds" + ("" if groups is None else " of whole groups")
    if folds != "loo":
        description += ", stratified" * (strata is not None) + f", {repeats} repeats" * (repeats > 1) + f", seed {seed}"
    by_row = np.array(labels) if groups is None else np.array(labels)[:, groups]
    return Plan(
        by_row,
        range(1, number + 1),
        description,
        is_grouped=groups is not None,
        is_leave_one_out=folds == "loo" and groups is None,
    )


def check_scheme(folds: Any, repeats: Any, stratified: bool, grouped: bool) -> None:
    """Refuse options that the kind of folds would ignore."""
    if hasattr(folds, "get_n_splits") or (isinstance(folds, list) and folds and isinstance(folds[0], tuple)):
        raise TypeError(
            'folds takes no splitter or pairs of row numbers. Give a number, "loo", holdout(), forward(), a column '
            "or one label per row."
        )
    is_loo = isinstance(folds, str) and folds == "loo"
    is_random = isinstance(folds, Holdout) or (np.ndim(folds) == 0 and not isinstance(folds, str | Forward))
    given = {"repeats": whole("repeats", repeats, 1) > 1, "strata": stratified, "groups": grouped and not is_loo}
    for name in given:
        if given[name] and not is_random:
            raise ValueError(f"{name}= needs folds that are drawn at random: a number of folds, or holdout().")
