"""Sizes past which input is refused. docs/limits.md explains each."""

import os
from functools import cache

FORMULA_CHARACTERS = 1_000_000
NESTING_DEPTH = 50
INTERACTION_TERMS = 200_000
DESIGN_COLUMNS = 1_000_000
POLYNOMIAL_DEGREE = 100
SPLINE_COLUMNS = 1_000
SEQUENCE_LENGTH = 20_000_000
SAVED_TEXT_BYTES = 200_000_000
SAVED_ARRAY_BYTES = 4_000_000_000


@cache
def memory() -> float:
    """The bytes that one fit may need: most of the machine's memory, or 32 GB where the system does not say."""
    return 0.75 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 32e9
