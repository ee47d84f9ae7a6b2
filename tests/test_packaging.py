import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_ci_pins_each_library_at_its_lowest_version():
    lowest = re.findall(r"([a-z][\w-]*)(?:\[.*\])?>=([\d.]+)", (ROOT / "setup.cfg").read_text())
    pinned = dict(re.findall(r"(\S+)==(\S+)", (ROOT / ".ci" / "lowest.txt").read_text()))
    assert len(lowest) > 10
    assert [name for name, version in lowest if not pinned[name].startswith(version)] == []


def test_the_wheel_lists_every_package():
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "statlearn").rglob("__init__.py")}
    assert packages - set((ROOT / "setup.cfg").read_text().split()) == set()


def test_importing_statlearn_loads_no_heavy_library():
    heavy = {"dask", "joblib", "matplotlib", "numba", "sklearn", "statsmodels"}
    command = [sys.executable, "-c", "import sys, statlearn; print(*sys.modules)"]
    assert heavy & set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()) == set()
