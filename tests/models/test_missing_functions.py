import pkgutil
import re

import pytest

import statlearn as sl
from statlearn.models.missing_functions import ELSEWHERE


@pytest.mark.parametrize(
    ("name", "advice"),
    [("t_test", "scipy.stats.ttest_ind"), ("chisq_test", "scipy.stats.chi2"), ("gls", "is missing"), ("loess", "gam")],
)
def test_an_r_function_that_is_not_here_says_where_to_go(name, advice):
    with pytest.raises(AttributeError, match=advice):
        getattr(sl, name)


def test_no_function_that_is_here_is_said_to_be_elsewhere():
    assert not set(ELSEWHERE) & set(sl.__all__)


def test_the_functions_of_other_libraries_exist():
    names = set(re.findall(r"(?:scipy|statsmodels|pandas)(?:\.\w+)+", " ".join(ELSEWHERE.values())))
    assert len(names) > 20
    assert all(pkgutil.resolve_name(name) for name in names)
