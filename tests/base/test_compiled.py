"""Whatever state numba's cache is in, a kernel gives its answer."""

import errno
import gc
import importlib.util
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core import caching, config

SOURCE = """
from statlearn.base.compiled import kernel

@kernel
def scaled(x):
    return {factor} * x
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Imports a kernel anew, as a new process would."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    path = tmp_path / "a_kernel.py"

    def load(factor=2):
        if not path.exists() or path.read_text() != SOURCE.format(factor=factor):
            path.write_text(SOURCE.format(factor=factor))
        spec = importlib.util.spec_from_file_location("a_kernel", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "a_kernel", module)
        spec.loader.exec_module(module)
        return module.scaled

    return load


def with_a_hole(content):
    start = content.index(b"ELF") + 64 if b"ELF" in content else len(content) // 2
    return content[:start] + bytes(40) + content[start + 40 :]


DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: np.random.default_rng(0).bytes(len(content)),
    "hole": with_a_hole,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_made_again(fresh_kernel, tmp_path, suffix, damage):
    fresh_kernel()(1.0)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    for from_cache in (False, True):
        scaled = fresh_kernel()
        assert scaled(1.5) == 3
        assert bool(scaled.stats.cache_hits) == from_cache


def fail_with(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_a_full_disk_neither_stops_a_kernel_nor_revives_older_code(fresh_kernel, monkeypatch, step):
    assert fresh_kernel(2)(1.0) == 2
    with monkeypatch.context() as patch:
        patch.setattr(caching.IndexDataCacheFile, step, fail_with(errno.ENOSPC))
        assert fresh_kernel(30)(1.0) == 30
    assert fresh_kernel(30)(1.0) == 30


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_read_only_folder_does_not_stop_a_kernel(fresh_kernel, monkeypatch, tmp_path, from_the_start):
    earlier = None if from_the_start else fresh_kernel()
    monkeypatch.setattr("os.makedirs", fail_with(errno.EROFS))  # permissions would not bind a test run as root
    assert (earlier or fresh_kernel())(1.5) == 3
    assert not list(tmp_path.rglob("*.nbi"))


def test_compiling_leaves_the_garbage_collector_as_it_was():
    def doubled(x):
        return 2 * x

    doubled.__module__ = "statlearn.example"
    assert gc.isenabled()
    assert numba.njit(doubled)(2) == 4
    assert gc.isenabled()


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(tmp_path):
    caller = "from called import scaled\nfrom statlearn.base.compiled import kernel\n\n"
    (tmp_path / "caller.py").write_text(f"{caller}@kernel\ndef outer(x):\n    return scaled(x)\n\nprint(outer(1))")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": os.pathsep.join(sys.path)}
    for factor in (2, 3):
        (tmp_path / "called.py").write_text(SOURCE.format(factor=factor))
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        assert subprocess.check_output(command, env=environment, text=True).strip() == str(factor)
