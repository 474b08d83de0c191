"""Turn a column of dates and times, however spelled, into local wall-clock times."""

import contextlib
from pathlib import Path

import numpy as np
import pandas as pd
from dateutil import parser

from mobisim.errors import InputError

UNDATED = pd.Timestamp("1970-01-01")
_PARTS = (
    r"(?i)^(?P<date>.*?)[\sT,]*(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?[\s\u202f]*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$"
)


def local_times(
    column: pd.Series, path: Path, *, timezone: str | None, date_matters: bool
) -> pd.Series:
    """Return naive local timestamps, NaT where a cell is unreadable.

    Times with no date fall on `UNDATED`. A lone date such as 03/04/2016 is refused as ambiguous
    only if `date_matters`, since a single day replays alike under either reading.
    """
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        clock = column.dt.tz_localize(None)
        offset = clock - column.dt.tz_convert("UTC").dt.tz_localize(None)
        return _localise(clock, offset, path, timezone)
    if pd.api.types.is_datetime64_dtype(column):
        return column
    text = column.astype("string").str.strip()
    if text.str.fullmatch(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?").all():
        return pd.to_datetime(text, format="ISO8601", errors="coerce")

    parts = text.str.extract(_PARTS)
    if parts.hour.isna().all():
        in_seconds = str(column.name or "request").removesuffix("_time") + "_s"
        raise InputError(
            f"{path}: times such as '{text.iloc[0]}' hold no time of day. Write them like "
            f"2016-04-04 08:30:00, or give seconds in a column called {in_seconds}."
        )
    hour, minute = parts.hour.astype(float), parts.minute.astype(float)
    half = parts.half.str.lower()
    hour = hour.where(half.isna(), hour % 12 + 12 * half.eq("p").fillna(False).astype(float))
    second = parts.second.str.replace(",", ".").astype(float).fillna(0)
    # Spreadsheets write midnight as the bare date.
    spelled = parts.date.fillna(text.where(text.str.fullmatch(r"\d+[-/.]\w+[-/.]\d+")))
    days = _read_dates(list(spelled.dropna().unique()), path, date_matters)
    clock = pd.to_datetime(spelled.map(days)) + pd.to_timedelta(
        (hour * 3600 + minute * 60 + second).fillna(0), unit="s"
    )
    if parts.offset.isna().all():
        return clock
    offsets = {
        name: parser.parse(f"00:00{name}").utcoffset() for name in set(parts.offset.dropna())
    }
    return _localise(clock, pd.to_timedelta(parts.offset.map(offsets)), path, timezone)


def _localise(clock: pd.Series, offset: pd.Series, path: Path, timezone: str | None) -> pd.Series:
    if timezone:
        local = (clock - offset).dt.tz_localize("UTC").dt.tz_convert(timezone).dt.tz_localize(None)
        return local.where(offset.notna(), clock)
    if (offset.dropna() == np.timedelta64(0, "s")).all():
        raise InputError(
            f"{path}: request times are in UTC, but speeds and demand follow the local clock. "
            "Set demand.timezone, such as America/New_York."
        )
    return clock


def _read_dates(spellings: list[str], path: Path, date_matters: bool) -> dict[str, pd.Timestamp]:
    month_first: dict[str, pd.Timestamp] = {}
    day_first: dict[str, pd.Timestamp] = {}
    for spelling in spellings:
        if not spelling:
            month_first[spelling] = day_first[spelling] = UNDATED
            continue
        with contextlib.suppress(ValueError, OverflowError):
            year_first = spelling[:4].isdigit()
            month_first[spelling] = pd.Timestamp(parser.parse(spelling))
            day_first[spelling] = pd.Timestamp(parser.parse(spelling, dayfirst=not year_first))
    unclear = [text for text in month_first if month_first[text] != day_first[text]]
    if not unclear or (len(set(month_first.values())) == 1 and not date_matters):
        return month_first
    # A date such as 13/04/2016 shows which way round the others are.
    leads = {
        int(text[:2]) > 12
        for text, day in month_first.items()
        if day.day > 12 and text[:1].isdigit() and not text[:4].isdigit()
        for text in [text if text[:2].isdigit() else f"0{text}"]
    }
    if len(leads) == 1:
        return day_first if leads.pop() else month_first
    raise InputError(
        f"{path}: the date '{unclear[0]}' could have the day or the month first. "
        "Write dates like 2016-04-04."
    )
