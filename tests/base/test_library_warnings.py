"""Capturing other libraries' warnings in one thread leaves every other thread, and the process, as it was."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from statlearn.base.errors import StatlearnWarning, warn
from statlearn.base.library_warnings import captured_warnings

WAIT = 20  # seconds


def texts(caught):
    return [str(warning.message) for warning in caught]


def complain(text="careful"):
    warnings.warn(text, RuntimeWarning, stacklevel=1)


@pytest.mark.parametrize("action", ["error", "ignore", "default", "once"])
def test_every_warning_is_captured_whatever_the_filters(action):
    with warnings.catch_warnings(record=True, action=action) as shown, captured_warnings() as caught:
        complain()
        complain()
    assert texts(caught) == ["careful", "careful"]
    assert not shown


def test_a_warning_already_shown_here_or_in_another_thread_is_still_captured():
    with warnings.catch_warnings(record=True, action="default") as shown:
        complain()
        with captured_warnings() as caught, ThreadPoolExecutor(1) as pool:
            complain()
            pool.submit(complain).result()
            complain()
    assert len(caught) == 2
    assert len(shown) == 2


def test_other_threads_keep_their_filters_meanwhile():
    with warnings.catch_warnings(action="error"), captured_warnings() as caught, ThreadPoolExecutor(1) as pool:
        assert isinstance(pool.submit(complain).exception(), RuntimeWarning)
    assert not caught


def test_statlearns_own_warnings_go_their_usual_way():
    with pytest.warns(StatlearnWarning, match="ours"), captured_warnings() as caught:
        warn("ours")
    assert not caught


def test_an_inner_capture_takes_only_its_own_warnings():
    with captured_warnings() as outer:
        with captured_warnings() as inner:
            complain("inner")
        complain("outer")
    assert (texts(inner), texts(outer)) == (["inner"], ["outer"])


def test_threads_capture_at_the_same_time_and_each_gets_its_own():
    everyone = threading.Barrier(6, timeout=WAIT)

    def fit(number):
        with captured_warnings() as caught:
            everyone.wait()
            complain(str(number))
            everyone.wait()
        return texts(caught)

    before = list(warnings.filters)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(fit, range(6))) == [[str(number)] for number in range(6)]
    assert warnings.filters == before


def test_filters_that_a_library_leaks_between_threads_do_not_outlive_the_captures():
    before = list(warnings.filters)
    first, second = warnings.catch_warnings(action="ignore"), warnings.catch_warnings(action="ignore")
    with captured_warnings():
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
    assert warnings.filters == before


def test_filters_that_another_thread_withdraws_meanwhile_do_not_come_back():
    before = list(warnings.filters)
    elsewhere = warnings.catch_warnings(action="ignore")
    elsewhere.__enter__()
    with captured_warnings():
        elsewhere.__exit__(None, None, None)
    assert warnings.filters == before


def test_an_error_ends_the_capture():
    with pytest.raises(ZeroDivisionError), captured_warnings():
        raise ZeroDivisionError
    with pytest.warns(RuntimeWarning):
        complain()
