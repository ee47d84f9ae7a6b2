"""Compare statlearn with live R on random formulas and data: `uv run python -m tests.parity.compare_random`."""

import argparse
import json
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import force_large_data_path
from tests.parity.harness import faults, namespace, printed, run_in_r
from tests.parity.random_cases import DESIGN, random_case, write_data

SETS = 40
# Where R's own estimates mean nothing, or hang on rounding, only the designs are compared.
HEALTH = """
X <- model.matrix(fit)[, !is.na(coef(fit)), drop = FALSE] * sqrt(if (is.null(fit$weights)) 1 else fit$weights)
is_glm <- inherits(fit, "glm")
df.residual(fit) > 0 && ncol(X) > 0 && kappa(scale(X, FALSE), exact = TRUE) < %g && sigma(fit) > 1e-6 &&
  (!is_glm || (fit$converged && !fit$boundary && min(fit$weights) > 1e-7 * max(fit$weights)))
"""


def prints_alike_but_for_rounding(root, case, theirs):
    """Whether some number differs, and each only within the case's tolerance or as a zero's rounding noise."""
    names = namespace(root, case)
    with warnings.catch_warnings(action="ignore"):
        exec(case.py, names)
    ours, theirs = " ".join(printed(names["fit"].summary())).split(), " ".join(theirs).split()
    try:
        unlike = np.array([pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]], float)
    except ValueError:
        return False
    return len(unlike) > 0 and np.allclose(*unlike.T, rtol=1e-3, atol=1e-6)


def judge(root, case, answers, tally):
    """What became of a case, and any disagreements."""
    if "error" in answers:
        refused = faults(root, replace(case, checks=[], raises=[""]), [])
        return (
            f"refused by R alone: {answers['error'].rpartition(': ')[2][:60]}" if refused else "refused by both"
        ), []
    *answers, health = answers
    sound = health.get("values") == [1]
    pairs = list(zip(case.checks, answers, strict=True))[: None if sound else len(DESIGN)]
    asked = len(pairs)
    pairs = [pair for pair in pairs if "error" not in pair[1] and pair[1]["values"]]
    tally.update({"(answers compared)": len(pairs), "(checks for which R has no answer)": asked - len(pairs)})
    found = faults(root, replace(case, checks=[check for check, _ in pairs]), [answer for _, answer in pairs])
    if len(found) == 1 and "printed(" in found[0] and prints_alike_but_for_rounding(root, case, answers[-1]["values"]):
        return "design and fit agree; a printed last digit or rounding noise differs", []
    return ("disagree" if found else "design and fit agree" if sound else "design agrees; R's fit is degenerate"), found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--large", action="store_true", help="force the blockwise path")
    parser.add_argument("--inference", action="store_true", help="compare tests, diagnostics and marginal means")
    parser.add_argument("--keep", type=Path, help="leave the data in this new folder")
    options = parser.parse_args()
    if options.large:
        force_large_data_path(pytest.MonkeyPatch())
    rng, tally = np.random.default_rng(options.seed), Counter()
    with tempfile.TemporaryDirectory() as folder:
        root = options.keep or Path(folder)
        root.mkdir(exist_ok=True)
        write_data(root / "data", rng, SETS)
        cases = [random_case(rng, number, SETS, options.inference) for number in range(options.cases)]
        lines = run_in_r(
            root,
            [replace(case, checks=[*case.checks, [HEALTH % (1e4 if options.inference else 1e6)]]) for case in cases],
        )
        for case, line in zip(cases, lines, strict=True):
            answers = json.loads("{" + line + "}")[case.name]
            verdict, found = judge(root, case, answers, tally)
            tally[verdict] += 1
            if found:
                print(
                    f"[{case.name}] {case.py.split('; used')[0]}",
                    *(f"    {fault[:300]}" for fault in found[:2]),
                    sep="\n",
                )
    print(*(f"{number:6} {verdict}" for verdict, number in tally.most_common()), sep="\n")
    return tally["disagree"] > 0


if __name__ == "__main__":
    sys.exit(main())
