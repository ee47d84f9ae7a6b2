import numpy as np

import statlearn as sl


def test_the_plots_show_the_path_and_the_choice(mixed, axes):
    fit = sl.cv_glmnet("y ~ x + `$z$`", mixed.rename(columns={"z": "$z$"}))
    path, curve = fit.glmnet_fit.plot(axes(), standardised=False), fit.plot(axes())
    np.testing.assert_array_equal(path.lines[1].get_ydata(), fit.glmnet_fit.coef().loc["x"])
    assert [text.get_text() for text in path.texts] == ["x", r"`\$z\$`"]
    np.testing.assert_array_equal(curve.lines[0].get_ydata(), fit.cvm)
