"""Ticks for ratios on a log scale. This module imports matplotlib, so import it only to draw."""

import math

import numpy as np
from matplotlib.ticker import Locator, MaxNLocator

_FEWEST = 4
_MOST_DECADES = 7
_MULTIPLES = ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7))  # of the powers of ten, from sparse to dense
_POWERS = (-307, 307)  # that a double can hold


class RatioLocator(Locator):
    """The roundest numbers that give at least four ticks."""

    def __call__(self) -> list[float]:
        assert self.axis is not None
        return self.tick_values(*sorted(self.axis.get_view_interval()))

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        low, high = np.clip(np.log10([vmin, vmax]), *_POWERS)
        stride = max(math.ceil((high - low) / _MOST_DECADES), 1)
        powers = [10.0**power for power in range(math.floor(low), math.ceil(high) + 1) if power % stride == 0]
        for multiples in _MULTIPLES:
            ticks = [power * multiple for power in powers for multiple in multiples if vmin <= power * multiple <= vmax]
            if len(ticks) >= _FEWEST or stride > 1:
                return ticks
        evenly = MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=_FEWEST).tick_values(vmin, vmax)
        return [tick for tick in evenly if vmin <= tick <= vmax]
