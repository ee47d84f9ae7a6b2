import pytest

import statlearn as sl
from statlearn.models import loading
from statlearn.storage.archive import read_archive


def test_a_file_whose_reference_grid_lacks_a_predictor_is_refused(mixed, tmp_path, monkeypatch):
    path = sl.lm("z ~ x + g", mixed).save(tmp_path / "fit")
    document = read_archive(path)
    del document["training"]["grid"]["predictors"]["x"]
    monkeypatch.setattr(loading, "read_archive", lambda _: document)
    with pytest.raises(sl.ModelFileError, match="lacks x"):
        sl.load(path)
