"""A compact letter display: two means share a letter unless they differ significantly."""

from collections.abc import Sequence

import numpy as np

from statlearn.base.arrays import Mask, Matrix


def letters_of(p_values: Matrix, alpha: float, letters: Sequence[str]) -> list[str]:
    """Each mean's letters, from the p-value of every two.

    >>> letters_of(np.array([[1, 0.2, 0.01], [0.2, 1, 0.3], [0.01, 0.3, 1]]), 0.05, "abc")
    ['a', 'ab', 'b']
    """
    if np.isnan(p_values).any():
        raise ValueError("Some pair of means has no p-value, so letters would mislead. pairs() shows which.")
    sets = _letter_sets(p_values < alpha)
    if len(sets) > len(letters):
        raise ValueError(f"The means need {len(sets)} letters, and there are {len(letters)}. Give more as letters=.")
    return ["".join(letters[letter] for letter in np.flatnonzero(own).tolist()) for own in sets.T]


def _letter_sets(differs: Mask) -> Mask:
    """Letters x means, from whether each two means differ. Letters come in the order of their first means.

    Each letter starts from a pair that still lacks one, and takes in every mean that differs from none of its members.
    """
    size = len(differs)
    is_lacking = ~differs
    sets = []
    for first in range(size):
        while is_lacking[first].any():
            others = np.flatnonzero(is_lacking[first] & (np.arange(size) != first))
            members = np.zeros(size, bool)
            may_join = np.ones(size, bool)
            for mean in [first, *others[:1], *range(size)]:
                if may_join[mean]:
                    members[mean] = True
                    may_join &= ~differs[mean]
            is_lacking[np.ix_(members, members)] = False
            sets.append(members)
    return _without_spare(np.array(sorted(sets, key=lambda own: (~own).tolist()), bool).reshape(len(sets), size))


def _without_spare(sets: Mask) -> Mask:
    """Without any letter all of whose pairs share another."""
    shared = sets.T.astype(float) @ sets
    is_needed = np.ones(len(sets), bool)
    for letter, members in enumerate(sets):
        pairs = np.ix_(members, members)
        if (shared[pairs] > 1).all():
            shared[pairs] -= 1
            is_needed[letter] = False
    return sets[is_needed]
