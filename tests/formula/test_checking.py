import numpy as np
import pandas as pd

import statlearn as sl


def test_check_lists_each_problem_by_row(mixed):
    fit = sl.lm("y ~ x + log(z) + g + flag", mixed)
    assert fit.check(mixed).empty
    new = pd.DataFrame(
        {"x": [0, 99, np.nan, 0], "z": [2, 2, 2, -1], "g": ["zz", "a", "a", "a"], "flag": True}, list("pqrs")
    )
    found = fit.check(new)
    assert list(zip(found.index, found["column"], found["problem"].str[:7], strict=True)) == [
        ("p", "g", "level n"),
        ("q", "x", "outside"),
        ("r", "x", "missing"),
        ("s", "z", "outside"),
        ("s", "log(z)", "not a f"),
    ]
    odd = fit.check(mixed.head(2).drop(columns="flag").assign(x=["1.5", "?"]))
    assert list(odd["column"]) == ["flag", "x", "flag"] and odd["value"].iloc[1] == "?"
