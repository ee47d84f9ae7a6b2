import pickle
import re
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.storage.archive import VERSION
from tests.storage.models import HERE, KINDS, NEW, answers, fitted, fitted_strata, recorded_answers


@pytest.mark.parametrize("name", KINDS)
def test_a_loaded_model_predicts_and_prints_as_before(name, cars, tmp_path):
    fit = fitted(name)
    loaded = sl.load(sl.load(fit.save(tmp_path / "first")).save(tmp_path / "again"))
    assert answers(name, loaded) == answers(name, pickle.loads(pickle.dumps(loaded)))
    for part, values in answers(name, loaded).items():
        np.testing.assert_allclose(values, answers(name, fit)[part], rtol=1e-12)
    assert (repr(loaded), repr(loaded.summary()), loaded.formula()) == (repr(fit), repr(fit.summary()), fit.formula())
    assert loaded.score(cars) == pytest.approx(fit.score())
    pd.testing.assert_frame_equal(loaded.check(NEW * 2), fit.check(NEW * 2))


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("v*/*.statlearn")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_every_released_format_still_opens(path):
    recorded = recorded_answers(path)
    for part, values in answers(path.stem, sl.load(path)).items():
        np.testing.assert_allclose(values, recorded[part], rtol=1e-9)


def test_released_error_strata_still_open():
    for version in range(2, VERSION + 1):
        loaded = sl.load(HERE / f"v{version}" / "strata" / "aov.statlearn")
        pd.testing.assert_frame_equal(loaded.tidy(), fitted_strata().tidy())


def test_every_kind_has_a_fixture():
    assert {path.stem for path in (HERE / f"v{VERSION}").glob("*.statlearn")} == set(KINDS)


@pytest.mark.parametrize("name", KINDS)
def test_what_needs_the_rows_says_so(name, tmp_path):
    loaded = sl.load(fitted(name).save(tmp_path / "model"))
    calls = [
        loaded.predict,
        loaded.score,
        loaded.update,
        loaded.model_matrix,
        lambda: sl.cv(loaded),
        lambda: loaded.plot_effect("year"),
    ]
    extra = ("residuals", "fitted", "hatvalues", "dwtest", "augment", "avg_slopes", "inference")
    for call in calls + [getattr(loaded, method) for method in extra if hasattr(loaded, method)]:
        with pytest.raises(ValueError, match=r'needs the training rows|not available for family="cox"'):
            call()


def test_a_file_holds_no_rows(cars, tmp_path):
    secret = (
        cars.head(6)
        .assign(mpg=[11.125, 12.375, 15.625, 13.875, 18.5625, 17.0625])
        .set_axis([f"patient {i}" for i in range(6)])
    )
    with zipfile.ZipFile(sl.lm("mpg ~ weight", secret).save(tmp_path / "model")) as archive:
        content = b"".join(archive.read(name) for name in archive.namelist())
    assert b"patient" not in content and not any(
        np.float64(y).tobytes() in content or str(y).encode() in content for y in secret.mpg
    )


def test_dates_constants_and_awkward_names_survive(tmp_path):
    days, wanted = pd.date_range("2020", periods=30), ["$array", "is"]  # noqa: F841
    data = pd.DataFrame(
        {"$number": np.sin(np.arange(30)), "is": days, "$array": pd.Categorical(["$array", "is", "c"] * 10)}
    )
    fit = sl.lm("`$number` ~ I(is - min(is)) + I(`$array` %in% wanted) + cut(is - mean(is), c(-Inf, 0, Inf))", data)
    pd.testing.assert_series_equal(sl.load(fit.save(tmp_path / "model")).predict(data), fit.fitted())


def test_the_callers_own_function_is_refused_by_name_and_the_old_file_stays(cars, tmp_path):
    def tonnes(weight):
        return weight / 2205

    path = sl.lm("mpg ~ year", cars).save(tmp_path / "model")
    with pytest.raises(sl.FormulaError, match="'tonnes'"):
        sl.lm("mpg ~ tonnes(weight)", cars).save(path)
    assert sl.load(path).formula() == "mpg ~ year" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("table", ["anova", "drop1"])
def test_a_loaded_glm_refuses_tables_of_refits_and_leaves_none_blank(cars, tmp_path, table):
    loaded = sl.load(sl.glm("I(mpg > 25) ~ weight + year", cars, "binomial").save(tmp_path / "fit"))
    with pytest.raises(ValueError, match="training rows"):
        getattr(loaded, table)()


@pytest.mark.parametrize("name", ["lm", "glm", "glm_nb", "multinom", "polr"])
def test_a_loaded_model_has_its_marginal_means(name, tmp_path):
    fit = fitted(name)
    loaded = sl.load(fit.save(tmp_path / "model"))
    options = {"specs": "year", "at": {"year": [72, 80]}}
    with warnings.catch_warnings(action="ignore", category=sl.StatlearnWarning):
        pd.testing.assert_frame_equal(loaded.emmeans(**options).tidy(), fit.emmeans(**options).tidy())


@pytest.mark.parametrize("right", ['I(email == "p1@example.org") + x', "nchar(email) + x", 'grepl("p1", email) * x'])
@pytest.mark.parametrize("kind", [object, "category"])
def test_a_file_holds_no_labels_that_prediction_does_not_need(tmp_path, right, kind):
    rng = np.random.default_rng(1)
    emails = pd.Series([f"p{i}@example.org" for i in range(300)], dtype=kind)
    data = pd.DataFrame({"email": emails, "x": rng.normal(size=300), "y": rng.normal(size=300)})
    fit = sl.lm(f"y ~ {right}", data)
    with zipfile.ZipFile(path := fit.save(tmp_path / "model")) as archive:
        assert set(re.findall(r"p\d+@", archive.read("model.json").decode())) <= {"p1@"}
    np.testing.assert_allclose(sl.load(path).predict(data), fit.fitted())


@pytest.mark.parametrize("name", ["fit.csv", "fit.DOCX"])
def test_a_model_is_not_stored_under_a_tables_name(tmp_path, name):
    with pytest.raises(ValueError, match=r"summary\(\).save"):
        sl.lm("mpg ~ weight", sl.dataset("auto")).save(tmp_path / name)
    assert not list(tmp_path.iterdir())
