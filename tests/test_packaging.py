import re
import subprocess
import sys
from pathlib import Path

import statlearn as sl

ROOT = Path(__file__).parent.parent


def test_ci_pins_each_library_at_its_lowest_version():
    lowest = re.findall(r"([a-z][\w-]*)(?:\[.*\])?>=([\d.]+)", (ROOT / "setup.cfg").read_text())
    pinned = dict(re.findall(r"(\S+)==(\S+)", (ROOT / ".ci" / "lowest.txt").read_text()))
    assert len(lowest) > 10
    assert [name for name, version in lowest if not pinned[name].startswith(version)] == []


def test_the_wheel_lists_every_package():
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "statlearn").rglob("__init__.py")}
    assert packages - set((ROOT / "setup.cfg").read_text().split()) == set()


def modules_after(code):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT).stdout.split())


def test_importing_every_public_name_loads_no_heavy_library():
    heavy = {"dask", "joblib", "matplotlib", "numba", "sklearn", "statsmodels"}
    assert heavy & modules_after("from statlearn import *") == set()


def test_a_first_lm_loads_no_other_family_of_models():
    loaded = modules_after("import statlearn as sl; sl.lm('mpg ~ weight', sl.dataset('auto')).summary()")
    assert "statlearn.models.regression" in loaded
    assert not {"statlearn.models.mixed", "statlearn.models.additive", "statlearn.selection"} & loaded


def test_a_new_process_loads_a_model_whose_fitter_it_has_not_used(tmp_path):
    path = sl.gam("mpg ~ s(weight)", sl.dataset("auto")).save(tmp_path / "fit.statlearn")
    assert "statlearn.models.additive" in modules_after(f"import statlearn; statlearn.load({str(path)!r})")
