"""R's default random streams (Mersenne Twister, inversion, rejection), so that a seed means what it does in R."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from statlearn.base.arguments import random_state
from statlearn.base.arrays import Index, Vector

# Once a process has drawn this many places, it is likely to draw enough to repay loading the compiled loop.
_COMPILED_FROM = 50_000

# R's own constants, on which its draws depend.
_STATE_WORDS = 624
_DISCARDED_WORDS = 51  # of the congruential generator that spreads a seed over the state
_LARGEST_POOL = 1e7  # from a larger population, R redraws repeats in place of keeping a pool
_MOST_WEIGHTS = 200  # with more weights that are not negligible, R uses Walker's alias method
_NEGLIGIBLE_WEIGHT = 0.1  # as a share of the mean weight
_LEAST_BTPE_MEAN = 30
_MULTIPLIERS = np.cumprod(np.full(_DISCARDED_WORDS + _STATE_WORDS, 69069), dtype=np.uint32)
_INCREMENTS = np.cumsum([1, *_MULTIPLIERS[:-1]], dtype=np.uint32)


def _fill_by_rejection(
    chunks: Index | list[int], pool: Index | list[int], out: Index, done: int, size: int, replace: bool
) -> tuple[int, int]:
    """Draw into `out` from 16-bit `chunks` until either runs out. Returns the draws done and the chunks used."""
    used = 0
    bits = 0
    while (1 << bits) < size:
        bits += 1
    while done < len(out):
        left = size if replace else size - done
        while bits and (1 << (bits - 1)) >= left:
            bits -= 1
        needed = bits // 16 + 1
        if used + needed > len(chunks):
            break
        draw = 0
        for k in range(used, used + needed):
            draw = (draw << 16) + chunks[k]
        draw &= (1 << bits) - 1
        used += needed
        if draw < left:
            if replace:
                out[done] = draw
            else:
                out[done] = pool[draw]
                pool[draw] = pool[left - 1]
            done += 1
    return done, used


def _descending_by_heapsort(keys: Vector) -> list[int]:
    """Heapsort's order, because R's choice among equal probabilities follows it."""
    order = list(range(len(keys)))

    def sift(at: int, end: int) -> None:
        moving = order[at]
        while (child := 2 * at + 1) < end:
            if child + 1 < end and keys[order[child]] > keys[order[child + 1]]:
                child += 1
            if keys[moving] <= keys[order[child]]:
                break
            order[at] = order[child]
            at = child
        order[at] = moving

    for at in reversed(range(len(order) // 2)):
        sift(at, len(order))
    for end in reversed(range(1, len(order))):
        order[0], order[end] = order[end], order[0]
        sift(0, end)
    return order


class _NoSeed(np.random.bit_generator.ISeedSequence):
    """For a generator whose state is about to be set. numpy's own seeding is a third of the time of a small `split`."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [0] * n_words


class Stream:
    """The numbers that R draws after set.seed(seed).

    >>> Stream(1).uniform(2).round(7)
    array([0.2655087, 0.3721239])
    """

    _places_drawn = 0  # by all streams

    def __init__(self, seed: int) -> None:
        # The steps of word = 69069 * word + 1, all at once.
        key = (_MULTIPLIERS * np.uint32(random_state(seed)) + _INCREMENTS)[_DISCARDED_WORDS:]
        self._bits = np.random.MT19937(_NoSeed())  # type: ignore[arg-type]
        self._bits.state = {"bit_generator": "MT19937", "state": {"key": key.tolist(), "pos": _STATE_WORDS}}
        self._unused = np.empty(0, np.uint64)  # words that were made for a draw which needed fewer

    def _words(self, n: int) -> Index:
        words, self._unused = self._unused[:n], self._unused[n:]
        fresh = self._bits.random_raw(n - len(words))
        return np.concatenate([words, fresh]) if len(words) else fresh

    def uniform(self, n: int) -> Vector:
        return np.maximum(self._words(n), 0.5) / 2.0**32

    def normal(self, n: int) -> Vector:
        coarse, fine = self.uniform(2 * n).reshape(-1, 2).T
        return special.ndtri((np.floor(coarse * 2**27) + fine) / 2**27)

    def indices(self, population: int, size: int, replace: bool = False) -> Index:
        """R's sample.int, counted from 0."""
        if not replace and population > _LARGEST_POOL and size <= population / 2:
            found: dict[int, None] = {}
            while len(found) < size:
                found |= dict.fromkeys(self.indices(population, size - len(found), replace=True).tolist())
            return np.array(list(found), np.int64)
        fill: Callable[..., tuple[int, int]] = _fill_by_rejection
        pool: Any = np.arange(0 if replace else population)
        Stream._places_drawn += size
        compiled = Stream._places_drawn > _COMPILED_FROM
        if compiled:
            from statlearn.base.compiled import kernel

            fill = kernel(fill)
        else:
            pool = pool.tolist() if population < 20 * size else pool
        out = np.empty(size, np.int64)
        done = 0
        while done < size:
            words = self._words(3 * (size - done) + 64)
            chunks = (words >> 16).view(np.int64)
            done, used = fill(chunks if compiled else chunks.tolist(), pool, out, done, population, replace)
            self._unused = np.concatenate([words[used:], self._unused])
        return out

    def weighted_indices(self, probabilities: Vector, size: int, replace: bool) -> Index:
        shares = probabilities / probabilities.sum()
        if replace and (shares * len(shares) > _NEGLIGIBLE_WEIGHT).sum() > _MOST_WEIGHTS:
            raise ValueError(
                "R changes method above 200 probabilities, and statlearn cannot repeat its draws. Use numpy's choice."
            )
        order = np.array(_descending_by_heapsort(shares))
        if replace:
            return order[np.searchsorted(np.cumsum(shares[order])[:-1], self.uniform(size))]
        drawn = []
        for uniform in self.uniform(size):
            cumulative = np.cumsum(shares[order])
            at = np.searchsorted(cumulative[:-1], uniform * cumulative[-1])
            drawn.append(order[at])
            order = np.delete(order, at)
        return np.array(drawn, np.int64)

    def binomial(self, trials: Index, probabilities: Vector) -> Index:
        """Each draw counts the rarer outcome: by inversion where its mean is below 30, and else by BTPE."""
        rarer = np.minimum(probabilities, 1 - probabilities)
        counts = np.zeros(len(trials), np.int64)
        random = trials * rarer > 0
        large = np.flatnonzero(trials * rarer >= _LEAST_BTPE_MEAN)
        for start, stop in zip([-1, *large], [*large, len(trials)], strict=True):
            if start >= 0:
                counts[start] = self._btpe(int(trials[start]), float(rarer[start]))
            small = start + 1 + np.flatnonzero(random[start + 1 : stop])
            counts[small] = self._invert_binomial(trials[small], rarer[small])
        return np.where(probabilities > 0.5, trials - counts, counts)

    def _invert_binomial(self, trials: Index, p: Vector) -> Index:
        left = self.uniform(len(p))
        mass = (1 - p) ** trials
        counts = np.zeros(len(p), np.int64)
        while (going := (left >= mass) & (counts < trials) & (mass > 0)).any():
            left = np.where(going, left - mass, left)
            counts[going] += 1
            mass = np.where(going, mass * (trials - counts + 1) / np.maximum(counts, 1) * p / (1 - p), mass)
        return counts

    def _btpe(self, n: int, p: float) -> int:
        """Kachitvichyanukul and Schmeiser's rejection method, with their constants and an exact final test."""
        q = 1 - p
        peak = n * p + p
        mode = int(peak)
        half = int(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
        middle = mode + 0.5
        rise = 0.134 + 20.5 / (15.3 + mode)
        left = middle - half
        right = middle + half
        slopes = [a * (1 + a / 2) for a in ((peak - left) / (peak - left * p), (right - peak) / (right * q))]
        body = half * (1 + 2 * rise)
        with_left_tail = body + rise / slopes[0]

        def log_mass(k: int) -> float:
            return k * math.log(p / q) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

        while True:
            u, v = self.uniform(2) * [with_left_tail + rise / slopes[1], 1]
            if u <= half:
                return int(middle - half * v + u)
            if u <= body:
                x = left + (u - half) / rise
                v = v * rise + 1 - abs(middle - x) / half
            elif u <= with_left_tail:
                x = left + math.log(v) / slopes[0]
                v = v * (u - body) * slopes[0]
            else:
                x = right - math.log(v) / slopes[1]
                v = v * (u - with_left_tail) * slopes[1]
            if 0 < v <= 1 and 0 <= int(x) <= n and math.log(v) <= log_mass(int(x)) - log_mass(mode):
                return int(x)
