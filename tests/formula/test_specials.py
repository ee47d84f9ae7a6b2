import numpy as np
import pytest

import statlearn as sl
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.specials import Special
from statlearn.formula.terms import GROUPED, LATER_PART, updated
from statlearn.storage.archive import read_archive, write_archive
from statlearn.storage.blueprints import loaded_blueprint, saved_blueprint
from statlearn.tables.levels import as_factor
from statlearn.tables.table import as_table
from statlearn.tables.values import Columns, raw, vector, whole_number


def learn_hinges(term, columns, constants):
    (x,) = columns.values()
    knots = whole_number(constants.get("k", 2), "k", 1, 10)
    return {"knots": np.quantile(vector(x), np.arange(1, knots + 1) / (knots + 1))}


def apply_hinges(state, columns):
    (x,) = columns.values()
    return Columns(np.maximum(vector(x) - state["knots"][:, None], 0))


def learn_groups(term, columns, constants):
    key = list(columns)[-1]
    return {"key": key, "levels": as_factor(columns[key]).used_levels()}


def groups(role):
    return Special(
        role,
        learn_groups,
        lambda state, columns: as_factor(columns[state["key"]]).recoded(state["levels"]),
        is_state=lambda state: isinstance(state.get("levels"), list),
    )


SPECIALS = {
    "s": Special(
        "smooth",
        learn_hinges,
        apply_hinges,
        is_state=lambda state: isinstance(state.get("knots"), np.ndarray),
    ),
    GROUPED: groups("random"),
    LATER_PART: groups("absorbed"),
}
FORMULA = "y ~ flag + s(scale(z), k = knots) + (1 + x | g) | w"


@pytest.fixture
def data(mixed):
    return mixed.assign(x=mixed.x.mask(np.arange(120) == 4))


@pytest.fixture
def frame(data):
    knots = 3  # noqa: F841
    return learn(bind(FORMULA, data, specials=SPECIALS))


def test_a_special_gives_columns_with_a_role_beside_the_design(frame, data):
    assert frame.blueprint.names == ["(Intercept)", "flagTRUE"]
    assert [(one.label, one.role) for one in frame.specials] == [
        ("s(scale(z), k = knots)", "smooth"),
        ("(1 + x | g)", "random"),
        ("| w", "absorbed"),
    ]
    smooth, random, _ = frame.specials
    z = ((data.z - data.z.mean()) / data.z.std())[data.x.notna()].to_numpy()
    np.testing.assert_allclose(smooth.values.values, np.maximum(z - np.quantile(z, [0.25, 0.5, 0.75])[:, None], 0))
    assert random.values.labels() == data.dropna().g.tolist()
    assert frame.dropped.by_column == {"x": 1}


def test_new_data_gets_the_training_state_even_from_a_saved_blueprint(frame, data, tmp_path):
    saved = read_archive(write_archive(tmp_path / "model", {"blueprint": saved_blueprint(frame.blueprint)}))[
        "blueprint"
    ]
    for blueprint in (frame.blueprint, loaded_blueprint(saved, SPECIALS)):
        new = blueprint.read(as_table(data[:6]))
        assert list(new.rows) == [0, 1, 2, 3, 5]
        for found, expected in zip(new.specials, frame.take(np.arange(5)).specials, strict=True):
            np.testing.assert_allclose(raw(found.values), raw(expected.values))
    with pytest.raises(ValueError, match="the state of s"):
        loaded_blueprint(saved)
    saved["specials"][0]["state"]["knots"] = "x"
    with pytest.raises(ValueError, match="the state of s"):
        loaded_blueprint(saved, SPECIALS)


def test_a_fold_learns_a_special_anew_and_a_resample_keeps_it(frame, data):
    knots = 3  # noqa: F841
    rows = np.arange(60, 120)
    assert not frame.blueprint.span_is_fixed
    table = frame.spec.table.take(rows)
    fold, alone = (learn(bind(FORMULA, own, specials=SPECIALS)) for own in (table, data[60:]))
    np.testing.assert_array_equal(fold.specials[0].values.values, alone.specials[0].values.values)
    table.settled = frame.blueprint.memory.states
    resample = learn(bind(FORMULA, table, specials=SPECIALS))
    np.testing.assert_array_equal(resample.specials[0].values.values, frame.specials[0].values.values[:, -60:])


def test_a_formula_with_specials_is_written_out_and_updated(frame):
    terms = frame.blueprint.terms
    assert terms.text() == FORMULA
    assert updated(terms, ". ~ . - s(scale(z), k = knots) + z") == "y ~ flag + z + (1 + x | g) | w"
    assert updated(terms, ". ~ x | . + g") == "y ~ x | w + g"


@pytest.mark.parametrize(
    ("formula", "words"),
    [("y ~ g:s(x)", "part of an interaction"), ("y ~ s(x, k = 99)", r"s\(x, k = 99\).*from 1 to 10")],
)
def test_a_special_that_is_misused_is_refused_by_name(data, formula, words):
    with pytest.raises(sl.FormulaError, match=words):
        learn(bind(formula, data, specials=SPECIALS))
