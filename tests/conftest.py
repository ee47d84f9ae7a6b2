import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import statlearn as sl
from tests.parity.harness import HERE, factor_levels, read_data


def force_large_data_path(patch):
    """Make every design take the blockwise route, in blocks of a few rows."""
    patch.setattr("statlearn.design.design.SMALL_CELLS", -1)
    patch.setattr("statlearn.design.packed._BLOCK_ROWS", 23)
    patch.setattr("statlearn.solvers.least_squares._PRECISE_CELLS", 0)


@pytest.fixture(params=["ordinary", "large"])
def data_path(request, monkeypatch):
    if request.param == "large":
        force_large_data_path(monkeypatch)


@pytest.fixture
def r_data():
    return lambda name: read_data(HERE, name, factor_levels(HERE)[name] or {})


@pytest.fixture
def cars():
    return sl.dataset("auto")


@pytest.fixture
def mixed():
    return mixed_rows()


def mixed_rows():
    """120 rows with every kind of column and response, on an index that is not 0, 1, 2."""
    rng = np.random.default_rng(5)
    n = 120
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "z": rng.uniform(1, 5, n),
            "g": rng.choice(["a", "b", "c"], n),
            "flag": rng.random(n) < 0.4,
            "w": rng.integers(1, 4, n),
        },
        index=[f"r{i}" for i in rng.permutation(n)],
    )
    signal = frame.x - 0.4 * frame.z + (frame.g == "b") + 1
    return frame.assign(
        batch=np.arange(n) % 6,
        y=signal + rng.normal(size=n),
        event=np.where(signal + rng.logistic(size=n) > 0, "yes", "no"),
        visits=rng.poisson(np.exp(signal / 2)),
        grade=pd.cut(signal + rng.logistic(size=n), [-np.inf, -0.7, 1, np.inf], labels=["low", "mid", "high"]),
    )


@pytest.fixture
def axes():
    """Makes axes on figures of their own, and at the end checks that each can be drawn."""
    figures = []

    def new(*grid):
        figures.append(Figure((9, 6), layout="constrained"))
        return figures[-1].subplots(*grid)

    yield new
    for figure in figures:
        figure.savefig(io.BytesIO(), format="png", dpi=40)
