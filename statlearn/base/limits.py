"""Sizes past which input is refused. docs/limits.md explains each."""

import math
import os
import sys
from functools import cache

from statlearn.base import cgroups
from statlearn.base.threads import usable_cores

FORMULA_CHARACTERS = 1_000_000
NESTING_DEPTH = 50
INTERACTION_TERMS = 200_000
DESIGN_COLUMNS = 1_000_000
POLYNOMIAL_DEGREE = 100
SPLINE_COLUMNS = 1_000
SEQUENCE_LENGTH = 20_000_000
SAVED_TEXT_BYTES = 200_000_000
SAVED_ARRAY_BYTES = 4_000_000_000

_USABLE_SHARE = 0.75  # of memory; the rest is for the data, the libraries and an estimate that is too low
_MEMORY_IF_UNKNOWN = 32e9
# The address space that a fit takes beyond its arrays: for numba, and for each thread's stack and BLAS buffer.
_FOR_LIBRARIES = 300e6
_FOR_EACH_THREAD = 50e6
_LEAST_SHARE = 0.1  # of what ulimit leaves, since a small fit needs neither numba nor threads


@cache
def _installed_memory() -> float:
    """The machine's memory, or the container's if that is less."""
    return min(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), cgroups.memory_limit())


def _bytes_in_use(field: str) -> int:
    """A size from the process's status, or 0 on a system that has no such file."""
    try:
        lines = (cgroups.PROCESS / "status").read_text(errors="replace").splitlines()
    except OSError:
        return 0
    return next((1024 * int(line.split()[1]) for line in lines if line.startswith(f"{field}:")), 0)


def _left_by_ulimit() -> float:
    """What `ulimit -v` and `ulimit -d` leave for arrays."""
    import resource

    left = math.inf
    for kind, field in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            left = min(left, max(limit - _bytes_in_use(field), 0))
    if left == math.inf:
        return left
    return max(left - _FOR_LIBRARIES - _FOR_EACH_THREAD * usable_cores(), _LEAST_SHARE * left)


def memory() -> float:
    """The bytes that one fit may need: most of what the machine, its container and ulimit allow."""
    if sys.platform == "win32":
        return _MEMORY_IF_UNKNOWN
    return _USABLE_SHARE * min(_installed_memory(), _left_by_ulimit())


def memory_text(size: float) -> str:
    """
    >>> memory_text(3.2e8), memory_text(1.26e9), memory_text(4.8e12)
    ('320 MB', '1.3 GB', '4,800 GB')
    """
    if size < 1e9:
        return f"{size / 1e6:,.0f} MB"
    return f"{size / 1e9:.1f} GB" if size < 1e10 else f"{size / 1e9:,.0f} GB"
