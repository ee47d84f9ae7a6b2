import json
from functools import cache

import pytest

from tests.parity.harness import HERE, faults, read_cases

CASES = [
    pytest.param(path.stem, case, id=f"{path.stem}-{case.name}")
    for path in sorted((HERE / "cases").glob("*.toml"))
    for case in read_cases(path)
]


@cache
def expected(group):
    return json.loads((HERE / "expected" / f"{group}.json").read_text("utf-8"))


@pytest.mark.parametrize(("group", "case"), CASES)
def test_statlearn_gives_the_answer_that_r_gave(group, case, data_path):
    assert faults(HERE, case, expected(group)[case.name]) == []
