import numpy as np
import pytest

import statlearn as sl


def test_a_learning_curve_ends_at_the_cross_validated_loss(mixed, axes):
    fit = sl.lm("y ~ x + z", mixed)
    curve = sl.learning_curve(fit, [0.1, 1])
    assert curve.table["cv"].iloc[-1] == pytest.approx(sl.cv(fit).estimate)
    assert curve.table["train"].iloc[0] < curve.table["cv"].iloc[0]
    np.testing.assert_array_equal(curve.plot(axes()).lines[0].get_xdata(), [11, 108])


def test_sizes_may_mix_shares_and_counts(mixed):
    assert list(sl.learning_curve(sl.lm("y ~ x", mixed), [0.5, 20, 1]).table.index) == [20, 54, 108]
