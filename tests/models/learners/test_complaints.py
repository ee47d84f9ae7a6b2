import signal
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.linear_model import LogisticRegression

import statlearn as sl


def test_fits_on_threads_keep_their_own_warnings_and_leave_the_filters_alone(mixed):
    def notes(iterations):
        fit = sl.learner(LogisticRegression(max_iter=iterations), "event ~ x + z", mixed)
        fit.predict(mixed)
        return repr(fit)

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        filters = list(warnings.filters)
        with ThreadPoolExecutor(4) as pool:
            printed = list(pool.map(notes, [1, 100] * 20))
        assert warnings.filters == filters
        warnings.warn("a later warning", stacklevel=1)
    assert ["converge" in text for text in printed] == [True, False] * 20
    assert str(shown[-1].message) == "a later warning"


def test_ctrl_c_stops_a_network_and_gives_no_half_trained_fit(mixed, monkeypatch):
    def interrupt(*_, **__):
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("sklearn.neural_network._multilayer_perceptron.gen_batches", interrupt)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            sl.neural_net("y ~ x", mixed)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, earlier)
