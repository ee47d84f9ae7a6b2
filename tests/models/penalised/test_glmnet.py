import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.solvers.families import find_family


def test_factors_and_limits_go_by_term_or_column(mixed):
    fit = sl.glmnet(
        "y ~ x + z + g", mixed, penalty_factor={"g": 0, "gc": np.inf}, upper_limits={"x": 0.2}, lower_limits={"z": 0}
    )
    table = fit.coef()
    assert (table.loc["gb"] != 0).all() and not table.loc["gc"].any() and not table.loc["z"].any()
    assert table.loc["x"].max() == 0.2


def test_a_lambda_off_the_path_warns_unless_it_is_solved_for(mixed):
    fit = sl.glmnet("y ~ x + z", mixed)
    with pytest.warns(sl.StatlearnWarning, match="exact=True"):
        fit.coef(0)
    pd.testing.assert_series_equal(fit.coef(0, exact=True), sl.lm("y ~ x + z", mixed).coef())


def test_classes_come_back_as_the_responses_own_values(mixed):
    for response, family in (("event", "binomial"), ("flag", "binomial"), ("w", "multinomial")):
        predicted = sl.glmnet(f"{response} ~ x", mixed, family).predict(s=0.01, type="class")
        assert set(predicted) <= set(mixed[response])
        assert predicted.dtype == mixed[response].dtype


def test_a_row_without_weight_changes_no_standardised_size(mixed):
    weights = np.arange(len(mixed)) % 3
    plain, odd = (
        sl.glmnet("y ~ cbind(x, z)", rows, weights=weights, lambda_=0.01).summary().table
        for rows in (mixed, mixed.assign(x=mixed.x.where(weights > 0, 1e9)))
    )
    pd.testing.assert_frame_equal(odd, plain)


@pytest.mark.parametrize("fitter", [sl.glmnet, sl.cv_glmnet])
def test_a_family_object_gives_the_fit_of_its_name(mixed, fitter):
    assert repr(fitter("visits ~ x + z", mixed, find_family("poisson"))) == repr(
        fitter("visits ~ x + z", mixed, "poisson")
    )


def test_the_way_out_for_groups_without_an_intercept_works(mixed):
    with pytest.raises(sl.DataError, match="standardize=False"):
        sl.glmnet("y ~ 0 + g + x", mixed, group=True)
    assert sl.glmnet("y ~ 0 + g + x", mixed, group=True, standardize=False).df[-1] == 4
