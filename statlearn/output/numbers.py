"""Numbers written as R writes them."""

import math
from collections.abc import Iterable
from typing import SupportsFloat

from statlearn.base.arrays import EPSILON


def _special(value: float, missing: str) -> str:
    if math.isnan(value):
        return missing
    return "Inf" if value > 0 else "-Inf"


def format_together(values: Iterable[SupportsFloat], digits: int = 7, missing: str = "NA") -> list[str]:
    """One notation and one number of decimals for all, enough to show each to `digits` significant digits.

    >>> format_together([1.5, 123.456789], 4), format_together([1e-10, 2.5], 4)
    (['1.5', '123.5'], ['1.0e-10', '2.5e+00'])
    """
    numbers = [float(value) + 0.0 for value in values]  # adding zero clears the sign of -0.0
    decimals = 0
    whole = 1  # characters before the point
    significant = 1
    exponent_width = 2
    signed = False
    for number in filter(math.isfinite, numbers):
        mantissa, _, power = f"{abs(number):.{digits - 1}e}".partition("e")
        needed = max(len(mantissa.replace(".", "").rstrip("0")), 1)
        exponent = int(power)
        decimals = max(decimals, needed - exponent - 1)
        significant = max(significant, needed)
        whole = max(whole, max(exponent + 1, 1) + (number < 0))
        exponent_width = max(exponent_width, len(power) - 1)
        signed = signed or number < 0
    fixed_width = whole + decimals + (decimals > 0)
    scientific_width = signed + significant + (significant > 1) + 2 + exponent_width
    style = f".{decimals}f" if fixed_width <= scientific_width else f".{significant - 1}e"
    return [format(number, style) if math.isfinite(number) else _special(number, missing) for number in numbers]


def format_number(value: SupportsFloat, digits: int = 7, missing: str = "NA") -> str:
    """One number, to at most `digits` significant digits.

    >>> format_number(100000), format_number(0.1 + 0.2, 15), format_number(1234.5678, 4)
    ('1e+05', '0.3', '1235')
    """
    return format_together([value], digits, missing)[0]


def format_general(value: float, digits: int = 4) -> str:
    """C's %g."""
    return f"{value + 0.0:.{digits}g}" if math.isfinite(value) else _special(value, "NaN")


def format_p_values(values: Iterable[SupportsFloat], digits: int = 3) -> list[str]:
    """Values that rounding error would swamp are shown as a bound.

    >>> format_p_values([0.04321, 3e-7, 1e-30])
    ['0.0432', '3e-07', '<2e-16']
    """
    numbers = [float(value) for value in values]
    shown = ["NA"] * len(numbers)
    small = 1e-4 if digits > 1 else 1e-3  # R formats the values below this apart from the rest
    for low, high in ((EPSILON, small), (small, math.inf)):
        group = [i for i, number in enumerate(numbers) if low <= number < high]
        for i, text in zip(group, format_together([numbers[i] for i in group], digits), strict=True):
            shown[i] = text
    # R shortens the bound until it is about as wide as the other values.
    widest = max((len(text) for text in shown if text != "NA"), default=0)
    bound_digits = max(digits - 2, 1)
    if widest and bound_digits + 6 > widest:
        bound_digits = max(widest - 7, 1)
    tight = bound_digits == 1 and widest <= 6
    bound = ("<" if tight else "< ") + format_number(EPSILON, bound_digits)
    return [bound if number < EPSILON else text for number, text in zip(numbers, shown, strict=True)]


def zap_small(values: Iterable[SupportsFloat], digits: int) -> list[float]:
    """Round so that the largest value keeps about `digits` digits, and what is noise beside it becomes zero."""
    numbers = [float(value) for value in values]
    largest = max((abs(number) for number in numbers if math.isfinite(number)), default=0)
    places = max(0, math.floor(digits - math.log10(largest) + 0.5)) if largest else digits
    return [round(number, places) for number in numbers]


def stars(p_value: float) -> str:
    for bound, mark in ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")):
        if p_value <= bound:
            return mark
    return ""
