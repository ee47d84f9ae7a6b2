import pytest

import statlearn as sl


@pytest.fixture
def iris():
    return sl.dataset("iris")
