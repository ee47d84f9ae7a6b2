"""What every model must do."""

import pickle

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from tests.models.every_model import MODELS, RIGHT

WITHOUT_WEIGHTS = {"forest"}


@pytest.fixture
def data(mixed):
    return mixed.assign(fold=np.arange(len(mixed)) % 4)


@pytest.fixture(params=MODELS)
def model(request):
    fitter, response, options = MODELS[request.param]

    def fit(data, right=RIGHT, **named):
        return fitter(f"{response} ~ {right}", data, **named)

    fit.name = request.param
    fit.predict = lambda fitted, *new, **named: fitted.predict(*new, **options, **named)
    return fit


def same(first, second, tolerance=1e-7):
    check = pd.testing.assert_series_equal if isinstance(first, pd.Series) else pd.testing.assert_frame_equal
    check(first, second, rtol=tolerance, atol=tolerance)


def test_predicting_some_rows_equals_those_rows_of_predicting_all(model, data):
    fit = model(data, "poly(x, 2) + ns(z, 2) + g + I(z > median(z))")
    rows = [7, 7, 101, 3]
    same(model.predict(fit, data.iloc[rows]), model.predict(fit, data).iloc[rows])
    same(model.predict(fit, data.iloc[[5]]), model.predict(fit).iloc[[5]])


def test_a_pickled_fit_predicts_and_prints_the_same(model, data):
    fit = model(data, "poly(x, 2) + scale(z) + g")
    fit.predict(data)
    copy = pickle.loads(pickle.dumps(fit))
    same(model.predict(copy, data), model.predict(fit, data), 0)
    assert repr(copy) == repr(fit)


def test_the_callers_data_is_never_changed(model, data):
    before = data.copy(deep=True)
    model.predict(model(data), data)
    same(data, before, 0)


def test_later_edits_to_the_data_do_not_reach_the_fit(model, data):
    fit, new = model(data), data.copy()
    expected = model.predict(fit, new)
    data.loc[:, "x"] = 0.0
    same(model.predict(fit), expected)
    same(model.predict(fit.update(), new), expected)


def test_row_order_does_not_matter(model, data):
    if model.name == "forest":
        pytest.skip("a seed draws other resamples from other orders")
    same(model.predict(model(data.sample(frac=1, random_state=0)), data), model.predict(model(data), data), 1e-5)


def test_whole_number_weights_equal_repeated_rows(model, data):
    repeated = data.loc[data.index.repeat(data.w)]
    if model.name in WITHOUT_WEIGHTS:
        with pytest.raises(TypeError, match="weights"):
            model(data, weights="w")
    elif model.name.endswith("gam"):  # the criteria count rows, and the bases are centred on them
        sizes = {"right": "x + s(z, k = 5, fx = TRUE)"}
        same(model(data, weights="w", **sizes).predict(data), model(repeated, **sizes).predict(data), 1e-6)
    elif model.name == "lmer":  # whose weights are precisions
        same(model(data.assign(w=data.w * 7), weights="w").fixef(), model(data, weights="w").fixef(), 1e-5)
    elif model.name == "rlm":  # likewise
        same(model(data.assign(w=data.w * 7), weights="w").coef(), model(data, weights="w").coef())
    elif model.name == "glmer":
        same(model(data, weights="w").fixef(), model(repeated).fixef(), 1e-5)
    elif hasattr(model(data), "coef"):
        same(model(data, weights="w").coef(), model(repeated).coef(), 1e-5)
    else:
        # A tree's least sizes count rows, as rpart's do.
        sizes = {"minsplit": 2, "max_depth": 2} if model.name.startswith("tree") else {}
        sizes |= {"batch_size": len(repeated)} if model.name == "neural_net" else {}
        fits = model(data, weights="w", **sizes), model(repeated, **sizes)
        if model.name == "svm":  # its probabilities are calibrated on folds of rows
            assert fits[0].predict(data).equals(fits[1].predict(data))
        else:
            same(*(model.predict(fit, data) for fit in fits), 1e-5)


def test_an_incomplete_row_is_dropped_in_fitting_and_missing_in_prediction(model, data):
    holed = data.assign(x=data.x.mask(np.arange(len(data)) == 4))
    fit = model(holed)
    predicted = pd.DataFrame(model.predict(fit, holed))
    assert fit.nobs() == len(data) - 1
    assert list(predicted.index) == list(data.index)
    assert list(np.flatnonzero(predicted.isna().any(axis=1))) == [4]


def test_an_unseen_level_is_an_error_or_missing_on_request(model, data):
    fit, new = model(data), data.head(3).assign(g=["a", "zz", "b"])
    with pytest.raises(sl.DataError, match="'zz'"):
        model.predict(fit, new)
    assert list(pd.DataFrame(model.predict(fit, new, unseen="missing")).isna().any(axis=1)) == [False, True, False]


def test_no_new_rows_give_no_predictions(model, data):
    assert len(model.predict(model(data), data.head(0))) == 0


def test_cross_validation_equals_scoring_each_refit(model, data):
    labels = np.arange(len(data)) // 40
    loss = "mse" if model(data).response_spec.kind == "numeric" else None
    by_hand = [model(data[labels != fold]).score(data[labels == fold], loss) for fold in range(3)]
    np.testing.assert_allclose(sl.cv(model(data), folds=labels, loss=loss).by_fold, by_hand, rtol=1e-6)


def test_every_model_draws_its_effects_and_a_classifier_its_roc(model, data, axes):
    fit = model(data)
    assert np.isfinite(fit.plot_effect("z", ax=axes()).lines[-1].get_ydata()).all()
    if fit.response_spec.kind == "binary":
        assert fit.roc(data).auc == pytest.approx(fit.score(data, "auc"))


def test_labels_stay_text_in_a_notebook(model, data):
    fit = model(data.assign(g=data.g.map({"a": "a", "b": "b<script>", "c": "c<img src=x>"})))
    for shown in (fit, fit.summary()):
        assert "<script" not in shown._repr_html_()
        assert "<img" not in shown._repr_html_()


def test_an_unknown_argument_is_refused(model, data):
    with pytest.raises(TypeError, match="wieghts"):
        model(data, wieghts="w")
    with pytest.raises(TypeError, match="kind"):
        model(data).predict(data, kind="response")
