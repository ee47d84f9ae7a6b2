"""Record R's answers again: `uv run python -m tests.parity.record [GROUP ...]`. Needs Rscript, or RSCRIPT set to it."""

import json
import sys

from tests.parity.harness import HERE, read_cases, run_in_r


def main():
    for group in sys.argv[1:] or sorted(path.stem for path in (HERE / "cases").glob("*.toml")):
        cases = read_cases(HERE / "cases" / f"{group}.toml")
        text = "{\n" + ",\n".join(run_in_r(HERE, cases)) + "\n}\n"
        for name, answers in json.loads(text).items():
            for answer in answers if isinstance(answers, list) else [answers]:
                if "error" in answer:
                    sys.exit(f"{group} [{name}] fails in R: {answer['error']}")
        (HERE / "expected" / f"{group}.json").write_text(text, "utf-8")
        print(f"{group}: {len(cases)} cases")


if __name__ == "__main__":
    main()
