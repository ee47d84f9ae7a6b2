"""A zip file of one JSON document and the raw arrays that it refers to."""

import io
import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from statlearn.base import limits
from statlearn.base.files import write_atomically

FORMAT, VERSION = "statlearn model", 2
_DOCUMENT = "model.json"
_DTYPES = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
DAMAGE = (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class ModelFileError(ValueError):
    """The file is not a saved model that this release can read. It is a ValueError."""


def write_archive(path: Path, document: dict[str, Any]) -> Path:
    from importlib.metadata import version

    members: dict[str, bytes] = {}

    def encoded(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            dtype = _DTYPES[value.dtype.kind]
            members[name := f"arrays/{len(members)}"] = value.astype(dtype).tobytes()
            return {"$array": name, "dtype": dtype, "shape": list(value.shape)}
        if isinstance(value, dict):  # keys are the user's own text, so one that starts with $ gets a second
            return {f"${key}" if key.startswith("$") else key: encoded(one) for key, one in value.items()}
        if isinstance(value, list | tuple):
            return [encoded(one) for one in value]
        value = value.item() if isinstance(value, np.generic) else value
        return {"$number": str(value)} if isinstance(value, float) and not math.isfinite(value) else value

    heading = {"format": FORMAT, "version": VERSION, "saved_by": version("statlearn")}
    text = json.dumps(heading | encoded(document), allow_nan=False).encode()
    _check_size(path, len(text), sum(map(len, members.values())), "would be")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {_DOCUMENT: text, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return write_atomically(path, file.getvalue())


def _check_size(path: Path, text: int, arrays: int, verb: str) -> None:
    for size, limit, what in ((text, limits.SAVED_TEXT_BYTES, "text"), (arrays, limits.SAVED_ARRAY_BYTES, "arrays")):
        if size > limit:
            raise ModelFileError(
                f"{path.name} {verb} {size / 1e6:,.0f} MB of {what} unpacked; "
                f"the limit for a saved model is {limit / 1e6:,.0f} MB."
            )


def damaged(path: Path, reason: object) -> ModelFileError:
    return ModelFileError(
        f"{path.name} is damaged, or is not a model saved by statlearn ({reason}). Save the model again."
    )


def _decoded(value: Any, archive: zipfile.ZipFile, unread: set[str]) -> Any:
    if isinstance(value, list):
        return [_decoded(one, archive, unread) for one in value]
    if not isinstance(value, dict):
        return value
    if "$number" in value:
        return float(value["$number"])
    if "$array" not in value:
        return {key.removeprefix("$"): _decoded(one, archive, unread) for key, one in value.items()}
    if value["dtype"] not in _DTYPES.values():
        raise ValueError(f"an array of type {value['dtype']}")
    unread.remove(name := value["$array"])  # each is read once, so the size limit holds
    return np.frombuffer(archive.read(name), value["dtype"]).reshape(value["shape"]).copy()


def read_archive(path: Path) -> dict[str, Any]:
    with path.expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if any(member.compress_type not in _COMPRESSIONS for member in archive.infolist()):
                    raise ValueError("it is compressed by another method than deflate")
                text = archive.getinfo(_DOCUMENT).file_size
                _check_size(path, text, sum(member.file_size for member in archive.infolist()) - text, "is")
                document = json.loads(archive.read(_DOCUMENT))
                if document["format"] != FORMAT or type(document["version"]) is not int or document["version"] < 1:
                    raise ValueError("it names another format")
                if document["version"] > VERSION:
                    raise ModelFileError(
                        f"{path.name} was saved by a newer statlearn, in format {document['version']}; "
                        f"this one reads up to {VERSION}. Upgrade statlearn."
                    )
                return _decoded(document, archive, set(archive.namelist()))
        except ModelFileError:
            raise
        except (*DAMAGE, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise damaged(path, error) from None
