import copy
import json
import pickle
import zipfile

import numpy as np
import pytest

import statlearn as sl
from statlearn.models import loading
from statlearn.storage.archive import read_archive
from tests.storage.models import HERE, answers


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


def test_another_compression_is_refused(tmp_path):
    with zipfile.ZipFile(HERE / "v1" / "lm.statlearn") as source, zipfile.ZipFile(tmp_path / "packed", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name), zipfile.ZIP_BZIP2)
    with pytest.raises(sl.ModelFileError, match="another method"):
        sl.load(tmp_path / "packed")


def places(part, route=()):
    """The way to each part of a document. In a list, the first item stands for the others."""
    children = part.items() if isinstance(part, dict) else enumerate(part[:1]) if isinstance(part, list) else ()
    for key, child in children:
        yield (*route, key), child
        yield from places(child, (*route, key))


def misfits(key, part):
    """Leaves out what may be just another model: other numbers, weights for none, and fewer aliased columns."""
    if isinstance(part, np.ndarray):
        return ["text", part[None]] if key == "aliased" else ["text", part[None], np.ravel(part)[1:]]
    kinds = [("text", str | None if key == "weights" else str), (7, int | float | None), ([[]], list)]
    return [other for other, kind in kinds if not isinstance(part, kind)]


def with_part(document, route, value):
    changed = copy.copy(document)
    changed[route[0]] = with_part(document[route[0]], route[1:], value) if route[1:] else value
    return changed


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("v*/*.statlearn")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_any_part_of_the_wrong_type_or_size_is_refused_or_harmless(path, monkeypatch):
    document, expected = read_archive(path), answers(path.stem, sl.load(path))
    wrong = []
    for route, part in places(document):
        for other in misfits(route[-1], part):
            changed = copy.deepcopy(with_part(document, route, other))
            monkeypatch.setattr(loading, "read_archive", lambda _, changed=changed: changed)
            try:
                if answers(path.stem, sl.load(path)) != expected:
                    wrong.append((route, other))
            except sl.ModelFileError:
                pass
            except Exception as error:
                wrong.append((route, getattr(other, "shape", other), repr(error)[:60]))
    assert not wrong
