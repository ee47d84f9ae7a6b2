import copy
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.storage.archive import read_archive, write_archive
from statlearn.storage.blueprints import loaded_blueprint, saved_blueprint
from statlearn.tables.table import as_table

PEOPLE = pd.DataFrame(
    {
        "email": pd.Categorical([f"p{row}@{'ab'[row % 2]}.example" for row in [*range(40), *range(40)]]),
        "g": ["u", "u", "v", "v"] * 20,
        "y": np.random.default_rng(0).normal(size=80),
    }
)
FEW = "email %in% c('p0@a.example', 'p1@b.example', 'p2@a.example', 'p3@b.example')"


@pytest.mark.parametrize(
    ("term", "subset"),
    [
        ("endsWith(email, 'a.example')", None),
        ("as.numeric(endsWith(factor(email), 'a.example'))", None),
        ("I(nchar(email) > 12)", None),
        ("I(email %in% chosen)", None),
        ("factor(email, levels = c('p0@a.example', 'p1@b.example'))", None),
        ("email", FEW),
        ("relevel(factor(email), 'p1@b.example')", FEW),
        ("C(email, sum)", FEW),
        ("interaction(email, g)", FEW),
    ],
)
def test_a_saved_model_holds_no_label_that_it_does_not_need(term, subset, tmp_path):
    chosen = PEOPLE.email[:3]  # noqa: F841
    fit = sl.lm(f"y ~ {term}", PEOPLE, subset=subset)
    with zipfile.ZipFile(path := fit.save(tmp_path / "model")) as archive:
        assert not any(b"p17@" in archive.read(member) for member in archive.namelist())
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(*(own.predict(PEOPLE, unseen="missing") for own in (sl.load(path), fit)))


@pytest.mark.parametrize(
    "term", ["as.numeric(size)", "I(size > 's')", "unclass(I(size))", "as.integer(factor(size))", "paste(code)"]
)
def test_a_saved_model_keeps_the_labels_whose_order_or_spelling_it_reads(term, tmp_path):
    data = PEOPLE.assign(
        size=pd.Categorical(["s", "m", "l", "m"] * 20, ["xs", "s", "m", "l"], ordered=True),
        code=pd.Categorical([100_000, 200_000] * 40),
    )
    fit = sl.lm(f"y ~ {term}", data)
    new = {"size": ["l", "m"], "code": [1e5, 2e5]}
    np.testing.assert_allclose(sl.load(fit.save(tmp_path / "model")).predict(new), fit.fitted()[2:4])


def places(part, path=()):
    """The path to everything within a saved document."""
    inner = part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ()
    for key, value in inner:
        yield (*path, key), value
        yield from places(value, (*path, key))


def wrong_values(value):
    others = [[["x"]], {"x": [["x"]]}, "x", 1.5, True, np.zeros((1, 1, 1))]
    yield from (
        other for other in others if type(other) is not type(value) or isinstance(other, list | dict | np.ndarray)
    )
    if isinstance(value, np.ndarray) and value.ndim:
        yield from (value[None], value.tolist())
        if value.dtype.kind == "f" and len(value) > 1:
            yield value[:1]


def test_any_part_of_the_wrong_type_or_shape_is_refused(cars, tmp_path):
    data = cars.assign(made=pd.Categorical(cars.origin), at=pd.date_range("2020", periods=392, tz="Europe/Oslo"))
    heavy = 3000  # noqa: F841
    fit = sl.lm(
        "mpg ~ poly(weight, 2) + ns(horsepower, 3) + C(made, sum) + scale(acceleration) + cut(year, 3)"
        " + I(at - min(at))"
        " + interaction(weight > heavy, year > median(year)) + cr(displacement, df = 3, constraints = 'center')",
        data,
        offset="log(cylinders)",
    )
    saved = read_archive(write_archive(tmp_path / "model", {"blueprint": saved_blueprint(fit.blueprint)}))["blueprint"]
    np.testing.assert_allclose(loaded_blueprint(saved).read(as_table(data)).design.dense(), fit.model_matrix())
    accepted = []
    for path, value in places(saved):
        for wrong in wrong_values(value):
            edited = copy.deepcopy(saved)
            holder = edited
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] = wrong
            try:
                loaded_blueprint(edited)
            except (ValueError, TypeError):
                continue
            accepted.append((path, wrong))
    assert accepted == [(("weights",), "x"), (("states", "min(at)", "values"), 1.5)]  # which are of the right type


def test_a_call_that_has_lost_its_state_does_not_learn_one_from_new_data(cars):
    saved = saved_blueprint(sl.lm("mpg ~ I(weight - mean(weight))", cars).blueprint)
    with pytest.raises(ValueError, match=r"state of mean\(weight\)"):
        loaded_blueprint({**saved, "states": {}})
