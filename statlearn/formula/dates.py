"""The formula functions that make dates and name their parts. A time with a zone has that zone's calendar."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from statlearn.base.arrays import Vector
from statlearn.base.errors import listing, warn
from statlearn.tables.dates import days_since_1970, is_zone, on_local_clock
from statlearn.tables.levels import as_factor, labelled
from statlearn.tables.values import NO_ZONE, Argument, Dates, Factor, Unusable, Value, numbers, one_number, one_string

_SPREADSHEET_ORIGIN = "1899-12-30"
# A spreadsheet's numbers for the years 1990 to 2099. Counted from 1970, they would be the years 2060 to 2169.
_SPREADSHEET_DAYS = (32_874, 73_050)
_MOST_DAYS = 4_000_000  # past the year 9999 from any usual origin


def as_dates(value: Value, format: str = "ISO8601") -> Dates:
    if isinstance(value, Dates):
        return value
    if not isinstance(value, Factor):
        return Dates(numbers(value))
    way_out = 'Convert it first, naming the zone: pandas.to_datetime(column, utc=True).dt.tz_convert("Europe/Paris").'
    try:
        with warnings.catch_warnings(action="error", category=FutureWarning):  # pandas 2 only warns of mixed zones
            days = pd.to_datetime(list(value.levels), format=format, errors="coerce")
    except (ValueError, FutureWarning) as problem:
        raise Unusable(f"{problem} {way_out}") from None
    if days.tz is not None:
        raise Unusable(f"{value.levels[0]!r} has a time zone. {way_out}")
    if bad := value.used_levels(days.isna()):
        form = "2024-12-31" if format == "ISO8601" else format
        way_out = 'Say how it is written, as in as.Date(x, format = "%d/%m/%Y").'
        if bad[0].isdecimal() and _SPREADSHEET_DAYS[0] <= int(bad[0]) <= _SPREADSHEET_DAYS[1]:
            way_out = (
                f'For a spreadsheet\'s day numbers, write as.Date(as.numeric(x), origin = "{_SPREADSHEET_ORIGIN}").'
            )
        raise Unusable(f"{listing(bad, 3)} is not a date of the form {form}. {way_out}")
    return Dates(value.per_row(days_since_1970(days), np.nan), NO_ZONE)


def _check_day_numbers(days: Vector) -> None:
    if len(far := days[np.isfinite(days) & (np.abs(days) > _MOST_DAYS)]):
        raise Unusable(
            f"it counts days, and {far[0]:.15g} of them are over 10,000 years. For dates such as 20241231, write "
            'as.Date(as.character(x), format = "%Y%m%d"); for seconds since 1970, as.Date(x / 86400).'
        )


def _warn_of_spreadsheet_days(days: Vector) -> None:
    latest = np.fmax.reduce(days.ravel(), initial=-np.inf)
    if _SPREADSHEET_DAYS[0] <= latest <= _SPREADSHEET_DAYS[1]:
        day = as_factor(Dates(np.array(np.floor(latest)))).levels[0]
        warn(
            f"as.Date counts days from 1970, so {latest:g} is {day}. If that is a spreadsheet's day number, "
            f'add origin = "{_SPREADSHEET_ORIGIN}"; if not, add origin = "1970-01-01".'
        )


def as_date(x: Value, format: Value | None = None, *, origin: Value | None = None, tz: Argument = None) -> Dates:
    """As in R, the second argument is the format of text, the origin of numbers, or the zone of times."""
    if isinstance(x, Factor):
        days = as_dates(x, "ISO8601" if format is None else one_string(format, "format")).values
    elif isinstance(x, Dates):
        days = on_local_clock(_seen_from(x, format if tz is None else tz)).values
    else:
        days = numbers(x)
        _check_day_numbers(days)
        if (start := format if origin is None else origin) is not None:
            days = days + one_number(as_dates(start), "origin")
        else:
            _warn_of_spreadsheet_days(days)
    return Dates(np.floor(days), NO_ZONE)


def _seen_from(times: Dates, tz: Argument) -> Dates:
    zone = None if tz is None else one_string(tz, "tz")
    if zone is None or "%" in zone:  # a format, which values that are dates already do not need
        return times
    if not is_zone(zone):
        raise Unusable(f'{zone!r} is not a time zone. Write one such as "UTC" or "Europe/Paris".')
    if times.zone == NO_ZONE and zone != "UTC":
        raise Unusable("its times have no zone to convert from. Leave tz out, or give them one with .dt.tz_localize().")
    return Dates(times.values, zone)


def date_part(name: Callable[[pd.DatetimeIndex], Sequence[str]]) -> Callable[[Value], Factor]:
    def part(x: Value) -> Factor:
        if not isinstance(x, Dates):
            raise Unusable("it needs dates. Convert the column with pandas.to_datetime, or wrap it in as.Date().")
        codes, days = pd.factorize(np.floor(on_local_clock(x).values).ravel())
        return labelled(codes.reshape(x.values.shape), list(name(pd.to_datetime(days, unit="D"))), text=True)

    return part
