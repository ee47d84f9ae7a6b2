"""Ways to split rows for validation. A seed draws the folds that R draws after set.seed."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Mask
from statlearn.base.errors import count
from statlearn.base.random_streams import Stream
from statlearn.resampling.loop import is_resampling

ROUNDING_SLACK = 1e-6  # so that a count such as 100 * 0.29 is not rounded down to 28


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


Folds: TypeAlias = int | str | Holdout | Forward | ArrayLike


@public
def holdout(share: float = 0.25) -> Holdout:
    """For `folds=`: one validation set. R: ``rsample::validation_split``.

    Parameters
    ----------
    share : float
        The share of the rows to hold out, between 0 and 1.

    Returns
    -------
    Holdout

    Examples
    --------
    >>> import statlearn as sl
    >>> round(sl.cv(sl.lm("mpg ~ horsepower", sl.dataset("auto")), folds=sl.holdout(0.5), seed=1).estimate, 2)
    23.27
    """
    if not (isinstance(share, Real) and 0 < float(share) < 1):
        raise ValueError(f"holdout takes the share of rows to hold out, between 0 and 1, not {share!r}.")
    return Holdout(share)


@public
def forward(folds: int = 5, time: str | None = None) -> Forward:
    """For `folds=`: predict each period from those before it. R: ``rsample::rolling_origin``.

    Parameters
    ----------
    folds : int
        The number of periods to predict. The rows are cut into one more.
    time : str, optional
        The column that orders the rows. Equal times stay together. Without it, the rows are taken to be in order.

    Returns
    -------
    Forward

    Examples
    --------
    >>> import statlearn as sl
    >>> len(sl.cv(sl.lm("mpg ~ weight", sl.dataset("auto")), folds=sl.forward(3, time="year")).by_fold)
    3
    """
    if not isinstance(time, str | None):
        raise TypeError("time must name a column of the data.")
    return Forward(whole("folds", folds, 1), time)


@dataclass(frozen=True, eq=False, kw_only=True)
class Folding:
    """How rows are split into folds, without saying which row is in which."""

    names: Sequence[object]
    description: str
    repeats: int
    rows: int
    is_forward: bool = False
    is_grouped: bool = False
    is_leave_one_out: bool = False  # row i is fold i

    @property
    def folds(self) -> int:
        return len(self.names)

    @property
    def splits(self) -> list[tuple[int, int]]:
        return [(repeat, fold) for repeat in range(self.repeats) for fold in range(self.folds)]

    @property
    def spread_by_rows(self) -> bool:
        """Whether the standard error comes from the rows, because there is one fold or, as in glmnet, they are tiny."""
        return self.folds == 1 or (self.rows < 3 * self.folds and not self.is_grouped)

    def trains_on(self, fold: int, labels: Index) -> Mask:
        return labels < fold if self.is_forward else labels != fold

    def split_name(self, repeat: int, fold: int) -> str:
        return f"fold {self.names[fold]} of repeat {repeat + 1}" if self.repeats > 1 else f"fold {self.names[fold]}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan(Folding):
    """With each row's fold in each repeat, from 0. A row of fold -1 is only ever trained on."""

    labels: Index  # repeats x rows

    @staticmethod
    def of(labels: Index, names: Sequence[object], description: str, **kind: bool) -> "Plan":
        repeats, rows = labels.shape
        return Plan(labels=labels, names=names, description=description, repeats=repeats, rows=rows, **kind)

    def train(self, repeat: int, fold: int) -> Index:
        return np.flatnonzero(self.trains_on(fold, self.labels[repeat]))

    def test(self, repeat: int, fold: int) -> Index:
        return np.flatnonzero(self.labels[repeat] == fold)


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
    training = int(units * (1 - share) + ROUNDING_SLACK)  # R rounds a sample's size down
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


def given_plan(codes: Index, names: Sequence[object]) -> Plan:
    if len(names) < 2 and is_resampling():
        raise ValueError(
            "the search is left with one of its given folds, and it needs two. Give the search three or more, or "
            "validate it on other folds."
        )
    if len(names) < 2:
        raise ValueError(
            f"folds has the one label {names[0]!r}, which leaves no rows to train on. It needs at least two."
        )
    return Plan.of(codes[None], names, f"{len(names):,} given folds")


def forward_plan(folds: int, times: Index) -> Plan:
    """`times` are ranks from 0."""
    sizes = np.bincount(times)
    periods = ((np.cumsum(sizes) - sizes / 2) * (folds + 1) // len(times)).astype(np.int64)
    if len(np.unique(periods)) <= folds:
        raise ValueError(
            f"The {len(sizes)} distinct times cannot be cut into {folds + 1} periods of like size. Use fewer folds."
        )
    return Plan.of(
        periods[times][None] - 1, range(1, folds + 1), count(folds, "fold") + " forward in time", is_forward=True
    )


def _number_of_folds(folds: object, units: int, unit: str) -> int:
    if isinstance(folds, float) and 0 < folds < 1:
        raise ValueError(f"folds={folds} is no number of folds. For one validation set, write folds=holdout({folds}).")
    number = whole("folds", folds, 2)
    if number > units > 1 and is_resampling():
        return units  # a search with a fold for each group has fewer groups when it is repeated within a fold
    if number > units:
        raise ValueError(f'folds={number} is more than the {count(units, unit)}. Use fewer, or folds="loo".')
    return number


def random_plan(n: int, folds: object, repeats: int, seed: int, strata: Index | None, groups: Index | None) -> Plan:
    """`strata` and `groups` are codes from 0, with none unused."""
    units, unit = (n, "row") if groups is None else (int(groups.max()) + 1, "group")
    if folds == "loo":
        own = np.arange(units) if groups is None else groups
        kind = {"is_grouped": groups is not None, "is_leave_one_out": groups is None}
        return Plan.of(own[None], range(1, units + 1), f"leave one {unit} out", **kind)
    strata, stream = unit_strata(strata, groups), Stream(seed)
    if isinstance(folds, Holdout):
        number, parts = 1, [f"a holdout of {folds.share:.0%} of the {unit}s"]
        labels = np.array([_held_out(stream, units, folds.share, strata) for _ in range(repeats)])
    else:
        number = _number_of_folds(folds, units, unit)
        parts = [f"{number} folds" if groups is None else f"{number} folds of whole groups"]
        labels = np.array([_dealt(stream, units, number, strata) for _ in range(repeats)])
    if strata is not None:
        parts.append("stratified")
    if repeats > 1:
        parts.append(f"{repeats} repeats")
    by_row = labels if groups is None else labels[:, groups]
    return Plan.of(by_row, range(1, number + 1), ", ".join([*parts, f"seed {seed}"]), is_grouped=groups is not None)


def check_scheme(folds: object, repeats: int, stratified: bool, grouped: bool) -> None:
    """Refuse options that the kind of folds would ignore."""
    if hasattr(folds, "get_n_splits") or (isinstance(folds, list) and folds and isinstance(folds[0], tuple)):
        raise TypeError(
            'folds takes no splitter or pairs of row numbers. Give a number, "loo", holdout(), forward(), a column '
            "or one label per row."
        )
    is_loo = isinstance(folds, str) and folds == "loo"
    is_random = isinstance(folds, Holdout) or (not isinstance(folds, str | Forward | Sized))
    given = {"repeats": whole("repeats", repeats, 1) > 1, "strata": stratified, "groups": grouped and not is_loo}
    for name, is_given in given.items():
        if is_given and not is_random:
            raise ValueError(f"{name}= needs folds that are drawn at random: a number of folds, or holdout().")
