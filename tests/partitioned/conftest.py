import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from statlearn.partitioned import sorted_ranges

ROWS = 600


@pytest.fixture
def without_threads():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def many_ranges(monkeypatch):
    """As if the data were so large that sorting it took several passes."""
    monkeypatch.setattr(sorted_ranges, "KEYS_IN_A_RANGE", 150)
    monkeypatch.setattr(sorted_ranges, "RANGES_IN_A_PASS", 3)


@pytest.fixture(scope="session")
def spread_out():
    """Puts rows on Dask, with an empty partition and one of a single row."""

    def partitioned(data):
        cuts = [0, len(data) // 3, len(data) // 3, len(data) // 3 + 1, len(data) * 3 // 4, len(data)]
        return dd.from_map(lambda a, b: data.iloc[a:b], cuts[:-1], cuts[1:], meta=data.iloc[:0])

    return partitioned


@pytest.fixture(scope="session")
def awkward():
    """Sorted, tied, incomplete and far from zero, with weights of zero and a level in the last rows alone."""
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"x": np.sort(rng.uniform(0.1, 3, ROWS)), "z": rng.normal(1e6, 1, ROWS).round(1)})
    data["g"] = rng.choice(["b", "c", "d"], ROWS)
    data.loc[550:, "g"] = rng.choice(["a", "b"], 50)
    data["k"] = rng.integers(1000, 1004, ROWS)
    data["u"] = rng.uniform(size=ROWS)
    data["w"] = rng.integers(0, 4, ROWS) * (data.index != 200) * 1.0
    data["share"] = data["w"] * rng.uniform(0.5, 1, ROWS)
    data["fold"] = rng.choice([1, 2, 10], ROWS)
    eta = np.sin(2 * data["x"]) + (data["z"] - 1e6) / 3 + (data["g"] == "b") / 2
    data["y"] = eta + rng.normal(size=ROWS)
    data["count"] = rng.poisson(np.exp(eta) * rng.gamma(4, 1 / 4, ROWS))
    data["cost"] = rng.gamma(2, np.exp(eta / 2))
    data["sold"] = np.where(rng.random(ROWS) < 1 / (1 + np.exp(-eta)), "yes", "no")
    data.loc[[5, 333], "z"] = np.nan
    data.loc[[6, 333, 470], "g"] = None
    return data
