import numpy as np
import pandas as pd


def grouped(seed, n=240, groups=12):
    """Intercepts and slopes in g, crossed with intercepts in h, and something of their own in each cell."""
    rng = np.random.default_rng(seed)
    g, h, x = rng.integers(groups, size=n), rng.integers(6, size=n), rng.normal(size=n)
    eta = rng.normal(size=groups)[g] + (1 + rng.normal(size=groups)[g]) * x / 2 + np.linspace(-1, 1, 6)[h]
    eta += rng.normal(size=(groups, 6))[g, h] / 2
    return pd.DataFrame({"g": g, "h": [f"h{code}" for code in h], "x": x, "w": rng.integers(1, 4, n)}).assign(
        y=eta + rng.normal(size=n) / 2, count=rng.poisson(np.exp(1 + eta / 2)), event=rng.logistic(size=n) < eta
    )
