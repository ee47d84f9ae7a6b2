"""Checks on plain arguments, so that an error names the user's own and not some library's."""

from typing import Any

import numpy as np


def whole(name: str, value: Any, least: int = 1) -> int:
    """
    >>> whole("ntree", 0)
    Traceback (most recent call last):
    ValueError: ntree=0 is not a whole number from 1 up.
    """
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name}={value!r} is not a whole number from {least} up.")
    return int(value)


def positive(name: str, value: Any, or_zero: bool = False) -> float:
    is_number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    if not (is_number and (0 < value < np.inf or (or_zero and value == 0))):
        raise ValueError(f"{name}={value!r} is not a number {'from 0 up' if or_zero else 'above 0'}.")
    return float(value)


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name}={value!r} is not True or False.")
    return bool(value)


def random_state(seed: Any) -> int:
    """Any seed that R takes, as an unsigned 32-bit word."""
    if not isinstance(seed, int | np.integer) or not abs(int(seed)) < 2**31:
        raise ValueError(f"seed={seed!r} is not a whole number smaller than 2^31.")
    return int(seed) % 2**32
