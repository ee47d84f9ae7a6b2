import pytest

import statlearn as sl
from statlearn.resampling import loop


def test_any_number_of_workers_gives_the_same_answer(mixed):
    fit = sl.glm("event ~ ns(x, 3) + g", mixed, "binomial")
    assert sl.cv(fit, n_jobs=2).predictions.equals(sl.cv(fit, n_jobs=1).predictions)
    assert sl.boot(fit, replicates=40, n_jobs=2).t.equals(sl.boot(fit, replicates=40, n_jobs=1).t)


def test_a_long_run_shows_a_bar_and_ctrl_c_ends_it(monkeypatch, capsys):
    monkeypatch.setattr(loop, "_SECONDS_BEFORE_A_BAR", 0)
    seen = []

    def job(item):
        seen.append(item)
        if item == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loop.run_all(job, range(9), "Working", 1)
    assert seen == [0, 1, 2]
    assert "Working" in capsys.readouterr().err
