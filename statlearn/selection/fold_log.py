"""What failed or warned in the folds, told once and not once for each."""

from collections import Counter
from collections.abc import Hashable, Sequence

from statlearn.base.errors import DataError, count, listing
from statlearn.resampling.folds import Folding
from statlearn.resampling.loop import Attempt

Job = tuple[int, int, int]  # a candidate, a repeat and a fold

_UNSEEN = "each has a level or value that the other folds lack"
_MOST_REMARKS = 3


class FoldLog:
    def __init__(self, plan: Folding, names: Sequence[Hashable]) -> None:
        self.plan, self.names = plan, names
        self.errors: dict[int, list[tuple[str, str]]] = {}
        self.warned: Counter[int] = Counter()
        self.first_warning: dict[int, str] = {}

    def add(self, job: Job, attempt: Attempt[object]) -> None:
        place, repeat, fold = job
        if attempt.error is not None:
            self.errors.setdefault(place, []).append((self.plan.split_name(repeat, fold), attempt.error))
        elif attempt.warnings:
            self.warned[place] += 1
            self.first_warning.setdefault(place, attempt.warnings[0])

    def _who(self, place: int) -> str:
        return "The fit" if len(self.names) == 1 else f"Candidate {self.names[place]}"

    def failures(self) -> list[str]:
        return [
            f"{self._who(place)} failed in {listing((name for name, _ in found), 3, quote=False)}: {found[0][1]}"
            for place, found in self.errors.items()
        ]

    def nothing_scored(self) -> DataError:
        return DataError(f"No held-out row could be scored. {' '.join(self.failures()) or _UNSEEN.capitalize() + '.'}")

    def why_unscored(self) -> str:
        """The end of a sentence about rows without a prediction."""
        return "." if self.errors else f": {_UNSEEN}."

    def remarks(self) -> list[str]:
        told = [
            f"{self._who(place)} warned in {count(folds, 'fold')}: {self.first_warning[place]}"
            for place, folds in self.warned.items()
        ]
        if len(told) > _MOST_REMARKS:
            told[_MOST_REMARKS:] = [f"{count(len(told) - _MOST_REMARKS, 'more candidate')} warned."]
        return told
