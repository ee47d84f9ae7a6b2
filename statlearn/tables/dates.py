"""Dates and times as days since 1970, and their time zones."""

import re
from collections.abc import Sequence
from datetime import timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from statlearn.base.arrays import Vector
from statlearn.base.errors import DataError
from statlearn.tables.values import MIXED_ZONES, NO_ZONE, Dates, Unusable

_EPOCH = np.datetime64("1970-01-01")
_DAY = np.timedelta64(1, "D")
_MICROSECONDS_IN_A_DAY = 86_400_000_000
_TICK = 10  # microseconds; a count of days in a float is no more exact than this


def days_since_1970(moments: pd.Series | pd.Index) -> Vector:
    """A time with a zone is an instant, so it is counted in UTC."""
    in_utc = pd.DatetimeIndex(pd.to_datetime(moments, utc=True)).tz_localize(None)
    return (in_utc.to_numpy() - _EPOCH) / _DAY


def is_zone(name: str) -> bool:
    """Whether this is a zone's standard name, or an offset such as +01:00."""
    if re.fullmatch(r"[+-][01]\d:[0-5]\d|UTC", name):
        return True
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def _standard_name(zone: tzinfo) -> str | None:
    """zoneinfo, pytz and dateutil each keep it in their own way. A zone of one offset is named by that."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    if file := re.fullmatch(r"tzfile\('(?:.*/zoneinfo/)?([^/].*)'\)", repr(zone)):
        return file[1]
    offset = zone.utcoffset(None)
    return None if offset is None else str(timezone(offset)).removeprefix("UTC") or "UTC"


def _zone_name(name: str, zone: tzinfo | str | None) -> str:
    if zone is None:
        return NO_ZONE
    found = zone if isinstance(zone, str) else _standard_name(zone)
    if found is None or not is_zone(found):
        raise DataError(
            f"Column {name!r} has a time zone with no standard name, {zone!r}. "
            'Give it one, as in .dt.tz_convert("Europe/Paris").'
        )
    return "UTC" if found in ("+00:00", "Etc/UTC") else found


def _zone_of(name: str, column: pd.Series) -> str:
    if column.dtype != object:
        return _zone_name(name, getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None))
    held = (getattr(moment, "tzinfo", None) for moment in column.dropna())
    zones = {_zone_name(name, zone) for zone in {id(zone): zone for zone in held}.values()}
    if len(zones) < 2:
        return zones.pop() if zones else NO_ZONE
    if NO_ZONE in zones:
        raise DataError(f"Column {name!r} holds times with a zone and times without one. Give each a zone.")
    return MIXED_ZONES


def read_dates(name: str, column: pd.Series) -> Dates:
    return Dates(days_since_1970(column), _zone_of(name, column))


def _timestamps(days: Vector) -> pd.DatetimeIndex:
    ticks = np.round(days.ravel() * (_MICROSECONDS_IN_A_DAY // _TICK))
    return pd.DatetimeIndex((ticks * _TICK).astype("timedelta64[us]") + _EPOCH)


def on_local_clock(dates: Dates) -> Dates:
    """The dates and times that a clock in the values' own zone shows."""
    if dates.zone == MIXED_ZONES:
        raise Unusable(
            "its times have several zones, so they share no calendar. Choose one zone, as in "
            'pandas.to_datetime(column, utc=True).dt.tz_convert("Europe/Paris").'
        )
    if not dates.zone:
        return dates
    local = _timestamps(dates.values).tz_localize("UTC").tz_convert(dates.zone).tz_localize(None)
    return Dates(days_since_1970(local).reshape(dates.values.shape), NO_ZONE)


def _in_zone(dates: Dates, zone: str) -> Dates:
    """The instants at which a clock in the zone shows these times."""
    if zone == MIXED_ZONES:
        raise Unusable("its times have several zones. Choose one with pandas.to_datetime(column, utc=True).")
    clock = _timestamps(dates.values)
    # A time that the clock shows twice is taken at its first showing, and one that it skips at the jump.
    instants = clock.tz_localize(zone, ambiguous=np.ones(len(clock), bool), nonexistent="shift_forward")
    return Dates(days_since_1970(instants).reshape(dates.values.shape), zone)


def in_one_zone(values: Sequence[Any], constants: bool = False) -> list[Any]:
    """The values, with any dates among them made comparable.

    Beside times with a zone, a single date without one is read in that zone. So are several, if they are `constants`.
    """
    zone = next((value.zone for value in values if isinstance(value, Dates) and value.zone), None)
    if zone is None:
        return list(values)

    def moved(dates: Dates) -> Dates:
        if dates.values.ndim and not constants and zone != "UTC":
            raise Unusable(
                f"it mixes times in the zone {zone} with times that have no zone. "
                "For whole days, put as.Date() around each; otherwise give the others a zone with .dt.tz_localize()."
            )
        return _in_zone(dates, zone)

    return [moved(value) if isinstance(value, Dates) and value.zone == NO_ZONE else value for value in values]
