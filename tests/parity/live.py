"""What the comparisons of a family of models with live R share: their options, their data on disk, and the tally."""

import argparse
import json
import shutil
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from tests.parity.harness import namespace, run_in_r

SETS = 30


def write_sets(root, rng, random_data):
    """Text columns are factors in R."""
    (root / "data").mkdir(parents=True)
    factors = {}
    for name in (f"set{number}" for number in range(SETS)):
        data = random_data(rng)
        data.to_csv(root / "data" / f"{name}.csv.gz", index=False)
        factors[name] = {one: {"levels": sorted(set(data[one])), "ordered": False} for one in data.select_dtypes("str")}
    (root / "data" / "factors.json").write_text(json.dumps(factors))


def numbers_of(answer):
    if "error" in answer:
        return None
    return np.array([np.nan if value == "NA" else value for value in answer["values"]], float)


def verdict_on(root, case, line, judge):
    """An answer that R cannot give is None, and the first must be there."""
    answers = json.loads("{" + line + "}")[case.name]
    if "error" in answers or "error" in answers[0]:
        return "R fails", ""
    names = namespace(root, case)
    with warnings.catch_warnings(action="ignore"):
        try:
            exec(case.py, names)
        except ValueError as error:
            return "refused", str(error)
        return judge(names, *map(numbers_of, answers))


def compare(description, random_data, random_case, judge, cases):
    """`judge` gets the Python side's variables and R's answers, and gives a verdict with any detail."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cases", type=int, default=cases)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="keep the data and R's answers in this folder, or use those in it")
    options = parser.parse_args()
    rng, tally = np.random.default_rng(options.seed), Counter()
    with tempfile.TemporaryDirectory() as folder:
        write_sets(Path(folder), rng, random_data)
        root, drawn = Path(folder), [random_case(rng, number) for number in range(options.cases)]
        if options.keep:
            shutil.copytree(root, root := options.keep, dirs_exist_ok=True)
        if not (recorded := root / f"answers-{options.seed}-{options.cases}.txt").exists():
            recorded.write_text("\n".join(run_in_r(root, drawn)))
        for case, line in zip(drawn, recorded.read_text().splitlines(), strict=True):
            verdict, detail = verdict_on(root, case, line, judge)
            tally[verdict] += 1
            if detail:
                print(f"""[{case.name}] {verdict}: {case.py.partition("; checks")[0]}\n    {detail}""")
    print(*(f"{number:6} {verdict}" for verdict, number in tally.most_common()), sep="\n")
    return tally["disagrees"] > 0
