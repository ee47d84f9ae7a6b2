"""Print a Markdown table of statlearn's times beside its peers'. Fails if an answer differs or a target is missed."""

import argparse
import re
import sys

from benchmarks import learners, penalised, regression, selection
from benchmarks.harness import run

GROUPS = {"regression": regression, "penalised": penalised, "selection": selection, "learners": learners}


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("-k", default="", help="only jobs whose name matches this pattern")
    parser.add_argument("--peers", default="", help="only peers whose name matches this pattern")
    parser.add_argument("--seed", type=int, default=1, help="of the simulated data")
    options = parser.parse_args()
    print("| job | statlearn | peers, fastest first | ratio | target |\n| --- | --- | --- | --- | --- |")
    failed = False
    for job in (
        job for group in options.groups or GROUPS for job in GROUPS[group].JOBS if re.search(options.k, job.name)
    ):
        seconds, peers = run(job, options.seed, options.peers)
        ranked = sorted(peers.items(), key=lambda item: item[1])
        listed = ", ".join(
            f"{name} {shown(taken)}{'' if same else ' (ANSWER DIFFERS)'}" for name, (taken, same) in ranked
        )
        ratio = ranked[0][1][0] / seconds if ranked else float("nan")
        failed |= ratio < job.target or not all(same for _, same in peers.values())
        print(
            (
                f"| {job.name} | {shown(seconds)} | {listed} | {ratio:.1f}x | "
                f"{job.target:.2g}x{', missed' * (ratio < job.target)} |"
            ),
            flush=True,
        )
    return failed


if __name__ == "__main__":
    sys.exit(main())
