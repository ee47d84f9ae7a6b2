import subprocess
import sys

import pytest

PROGRAM = """
import resource
import numpy as np
import statlearn as sl

def data(levels):
    rows = np.arange(6 * levels)
    return {{"g": rows % levels, "x": np.cos(rows), "y": rows % 7, "c": np.array(list("abc"))[rows // levels % 3]}}

sl.dataset("iris")  # pyarrow reserves its address space at the first text column
in_use = 1024 * int(open("/proc/self/status").read().split("{field}:")[1].split()[0])
resource.setrlimit(resource.{limit}, (in_use + 800_000_000,) * 2)
for fitter, left in [(sl.lm, "y"), (sl.glm, "y"), (sl.multinom, "c"), (sl.glmnet, "y"), (sl.model_matrix, "")]:
    fitter(left + " ~ x + factor(g)", data(5))
    try:
        fitter(left + " ~ x + factor(g)", data(5000))
    except sl.FormulaError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("limit", "field"), [("RLIMIT_AS", "VmSize"), ("RLIMIT_DATA", "VmData")])
def test_under_ulimit_a_small_factor_is_fitted_and_a_large_one_is_refused_by_name(limit, field):
    program = PROGRAM.format(limit=limit, field=field)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stdout.count("4,999 of them for factor(g)") == 5, done.stderr
