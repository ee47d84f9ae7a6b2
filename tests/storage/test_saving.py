import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.storage.archive import VERSION
from tests.storage.models import HERE, KINDS, NEW, answers, fitted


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
    recorded = json.loads((path.parent / "answers.json").read_text())[path.stem]
    for part, values in answers(path.stem, sl.load(path)).items():
        np.testing.assert_allclose(values, recorded[part], rtol=1e-9)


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
        with pytest.raises(ValueError, match="needs the training rows"):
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


def rewritten(tmp_path, change):
    with zipfile.ZipFile(HERE / "v1" / "lm.statlearn") as source, zipfile.ZipFile(tmp_path / "changed", "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == "model.json":
                change(document := json.loads(content))
                content = json.dumps(document)
            target.writestr(name, content)
    return tmp_path / "changed"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda saved: saved.update(version=99), "newer statlearn"),
        (lambda saved: saved.pop("blueprint"), "damaged"),
        (lambda saved: saved["blueprint"]["terms"].pop(), "damaged"),
        (lambda saved: saved["blueprint"].update(response="exec('1')"), "unknown function exec"),
        (lambda saved: saved["estimates"]["coefficients"].update(dtype="O"), "damaged"),
        (lambda saved: saved["estimates"]["coefficients"].update(shape=[10**12]), "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused(tmp_path, change, words):
    with pytest.raises(sl.ModelFileError, match=words):
        sl.load(rewritten(tmp_path, change))


def test_any_damaged_byte_is_refused_or_harmless(tmp_path):
    whole, path = (HERE / "v1" / "firth.statlearn").read_bytes(), tmp_path / "broken"
    expected, refused = answers("firth", sl.load(HERE / "v1" / "firth.statlearn")), 0
    for content in [
        b"",
        pickle.dumps({}),
        whole[:-9],
        *(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(0, len(whole), 7)),
    ]:
        path.write_bytes(content)
        try:
            assert answers("firth", sl.load(path)) == expected
        except sl.ModelFileError:
            refused += 1
    assert refused > len(whole) / 14


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr("statlearn.base.limits.SAVED_ARRAY_BYTES", 100)
    with pytest.raises(sl.ModelFileError, match="limit"):
        sl.load(HERE / "v1" / "lm.statlearn")


@pytest.mark.parametrize("table", ["anova", "drop1"])
def test_a_loaded_glm_refuses_tables_of_refits_and_leaves_none_blank(cars, tmp_path, table):
    loaded = sl.load(sl.glm("I(mpg > 25) ~ weight + year", cars, "binomial").save(tmp_path / "fit"))
    with pytest.raises(ValueError, match="training rows"):
        getattr(loaded, table)()
