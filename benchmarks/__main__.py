"""Print a Markdown table of statlearn's times beside its peers'. Fails if an answer differs or a target is missed."""

import argparse
import re
import sys

from benchmarks import (
    absorbed,
    additive,
    classifiers,
    errors,
    everyday,
    first_calls,
    inference,
    learners,
    means,
    memory,
    mixed,
    nonlinear,
    penalised,
    plots,
    quantile,
    regression,
    responses,
    selection,
    sparse,
    time_to_event,
    workflow,
    wrapped,
)
from benchmarks.harness import run

GROUPS = {
    "regression": regression,
    "inference": inference,
    "workflow": workflow,
    "penalised": penalised,
    "sparse": sparse,
    "additive": additive,
    "mixed": mixed,
    "survival": time_to_event,
    "absorbed": absorbed,
    "means": means,
    "errors": errors,
    "classifiers": classifiers,
    "responses": responses,
    "quantile": quantile,
    "nonlinear": nonlinear,
    "wrapped": wrapped,
    "selection": selection,
    "learners": learners,
    "everyday": everyday,
    "plots": plots,
}


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def report(jobs, seed, only):
    """Print the jobs' table, and say whether any failed."""
    print("| job | statlearn | peers, fastest first | ratio | target |\n| --- | --- | --- | --- | --- |")
    failed = False
    for job in jobs:
        seconds, peers = run(job, seed, only)
        ranked = sorted(peers.items(), key=lambda item: item[1])
        listed = ", ".join(
            f"{name} {shown(taken)}{'' if same else ' (ANSWER DIFFERS)'}" for name, (taken, same) in ranked
        )
        ratio = ranked[0][1][0] / seconds if ranked else float("nan")
        failed |= ratio < job.target or not all(same for _, same in peers.values())
        target = f"{job.target:.2g}x" if job.target else "none"
        if ratio < job.target:
            target += ", missed"
        against = f"{listed} | {ratio:.1f}x" if ranked else "none | "
        print(f"| {job.name} | {shown(seconds)} | {against} | {target} |", flush=True)
    return failed


def main():
    names = [*GROUPS, "memory", "first_calls"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("-k", default="", help="only jobs whose name matches this pattern")
    parser.add_argument("--peers", default="", help="only peers whose name matches this pattern")
    parser.add_argument("--seed", type=int, default=1, help="of the simulated data")
    options = parser.parse_args()
    if unknown := [group for group in options.groups if group not in names]:
        parser.error(f"there is no group {unknown[0]!r}; choose from {', '.join(names)}")
    groups = options.groups or names
    jobs = [job for group in groups if group in GROUPS for job in GROUPS[group].JOBS if re.search(options.k, job.name)]
    cases = [case for case in memory.CASES if "memory" in groups and re.search(options.k, case.name)]
    failed = report(jobs, options.seed, options.peers) if jobs else False
    if cases:
        print(end="\n" * bool(jobs))
        failed |= memory.report(cases, options.seed)
    if "first_calls" in groups:
        failed |= first_calls.report([name for name in first_calls.CALLS if re.search(options.k, name)])
    return failed


if __name__ == "__main__":
    sys.exit(main())
