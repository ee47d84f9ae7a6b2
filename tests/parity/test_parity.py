import json
import re
from functools import cache, partial

import pytest

import statlearn
from tests.parity.harness import HERE, faults, read_cases

CASES = [
    pytest.param(path.stem, case, id=f"{path.stem}-{case.name}")
    for path in sorted((HERE / "cases").glob("*.toml"))
    for case in read_cases(path)
]
GLM_CASES = [one for one in CASES if re.search(r"\bglm\(", one.values[1].py) and "firth" not in one.values[1].py]


@cache
def expected(group):
    return json.loads((HERE / "expected" / f"{group}.json").read_text("utf-8"))


@pytest.mark.parametrize(("group", "case"), CASES)
def test_statlearn_gives_the_answer_that_r_gave(group, case, data_path):
    assert faults(HERE, case, expected(group)[case.name]) == []


@pytest.mark.parametrize("engine", ["statsmodels", "native"])
@pytest.mark.parametrize(("group", "case"), GLM_CASES)
def test_either_engine_gives_the_answer_that_r_gave(group, case, engine, monkeypatch):
    fits = []

    def glm_by_engine(glm, *arguments, **named):
        fits.append(glm(*arguments, **named, engine=engine))
        return fits[-1]

    monkeypatch.setattr(statlearn, "glm", partial(glm_by_engine, statlearn.glm))
    assert faults(HERE, case, expected(group)[case.name]) == []
    assert fits or case.raises
    # A fit with a warning may be separated or on a boundary, which the native loop finishes.
    assert all(fit.engine == engine for fit in fits if fit.rank and not fit.warnings)
