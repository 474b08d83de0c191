"""Replay of a trip file."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mobisim.demand.places import DESTINATION, ORIGIN, PLACE_ALIASES, read_nodes
from mobisim.demand.requests import MAX_REQUESTS, Requests
from mobisim.demand.tables import is_blank, numbers, read_table, require
from mobisim.demand.timestamps import UNDATED, local_times
from mobisim.errors import InputError
from mobisim.network.roads import NO_NODE, Roads
from mobisim.network.speeds import DAY_S

ALIASES = {
    "request_s": (),
    "request_time": (
        "request_datetime",
        "pickup_datetime",
        "tpep_pickup_datetime",
        "lpep_pickup_datetime",
        "trip_pickup_datetime",
        "pickup_time",
    ),
    "request_date": ("pickup_date", "date"),
    **PLACE_ALIASES,
    "party": ("party_size", "passenger_count", "passengers"),
    "fare": ("fare_amount", "fare_amt"),
    "patience_s": (),
}
EXPECTED = (
    "request_time (or request_s) with pickup_lon, pickup_lat, dropoff_lon and dropoff_lat "
    "(or origin_node and destination_node)"
)
# A file is one day's if no more than this share of its rows stray to other dates.
STRAY_SHARE = 0.01
# Times count as rounded when this many distinct ones all fall on a whole minute.
ROUNDED_EVIDENCE = 30


@dataclass(frozen=True)
class Window:
    """The part of a file to replay: `start_s` to `end_s` after midnight of `date`."""

    start_s: float
    end_s: float
    date: datetime.date | None = None
    timezone: str | None = None


def read_trips(
    path: Path, roads: Roads, window: Window, *, snap_m: float, spread_s: float | None
) -> tuple[Requests, dict[str, int]]:
    """Return the usable rows of a trip file, and a count of the others by reason."""
    table = read_table(path, ALIASES)
    if "request_s" not in table:
        require(table, path, ["request_time"], EXPECTED)
    if not 0 < len(table) <= MAX_REQUESTS:
        raise InputError(f"{path}: it has {len(table):,} trips; give 1 to {MAX_REQUESTS:,}.")
    origin, has_origin = read_nodes(table, path, roads, snap_m, ORIGIN, EXPECTED)
    destination, has_destination = read_nodes(table, path, roads, snap_m, DESTINATION, EXPECTED)
    request_s = _request_s(table, path, window, spread_s)
    party, fare, patience_s = (
        _optional(table, path, name) for name in ("party", "fare", "patience_s")
    )
    faults = {
        "unreadable_time": np.isnan(request_s),
        "outside_hours": (request_s < 0) | (request_s >= window.end_s - window.start_s),
        "unreadable_place": ~(has_origin & has_destination),
        "off_network": (origin == NO_NODE) | (destination == NO_NODE),
        "same_node": origin == destination,
        "invalid_value": (fare < 0) | (patience_s < 0) | (party < 0) | (party % 1 > 0),
    }
    usable = np.ones(len(table), dtype=bool)
    dropped = {}
    for reason, faulty in faults.items():
        if count := int((usable & faulty).sum()):
            dropped[reason] = count
            usable &= ~faulty
    if not usable.any():
        raise InputError(f"{path}: no trip can be used. {_explain(dropped, snap_m)}")
    party = np.where(party == 0, np.nan, party)  # meters record 0 when the driver enters nothing
    rows = np.flatnonzero(usable)
    trips = Requests(np.arange(len(table)), request_s, origin, destination, party, fare, patience_s)
    return trips.take(rows[np.argsort(request_s[rows], kind="stable")]), dropped


def _optional(table: pd.DataFrame, path: Path, name: str) -> np.ndarray:
    """Return NaN where a cell is empty, and -1, which is invalid, where it is unreadable."""
    if name not in table:
        return np.full(len(table), np.nan)
    values = numbers(table[name], path)
    if pd.api.types.is_numeric_dtype(table[name]):
        return values
    return np.where(np.isnan(values) & ~is_blank(table, name), -1, values)


def _explain(dropped: dict[str, int], snap_m: float) -> str:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    hints = {
        "outside_hours": " Check demand.start, demand.end and demand.date.",
        "off_network": f" No road lies within {snap_m:g} m: are longitude and latitude swapped, "
        "or is the network of another city?",
    }
    return f"Dropped: {counts}.{hints.get(max(dropped, key=dropped.__getitem__), '')}"


def _request_s(
    table: pd.DataFrame, path: Path, window: Window, spread_s: float | None
) -> np.ndarray:
    if "request_s" in table:
        return _spread(numbers(table["request_s"], path), spread_s or 0)
    column = table["request_time"]
    options = {"path": path, "timezone": window.timezone, "date_matters": window.date is not None}
    times = local_times(column, **options)  # type: ignore[arg-type]
    if "request_date" in table and times.min().normalize() == UNDATED:
        dated = table["request_date"].astype("string") + " " + column.astype("string")
        times = local_times(dated, **options)  # type: ignore[arg-type]
    if times.isna().all():
        return np.full(len(table), np.nan)
    clock_s = (times - _first_midnight(times, path, window)).dt.total_seconds().to_numpy()
    if spread_s is None:
        distinct = np.unique(clock_s[~np.isnan(clock_s)])
        rounded = len(distinct) >= ROUNDED_EVIDENCE and not (distinct % 60).any()
        spread_s = 60 if rounded else 0
    return _spread(clock_s, spread_s) - window.start_s


def _first_midnight(times: pd.Series, path: Path, window: Window) -> pd.Timestamp:
    if window.date is not None:
        return pd.Timestamp(window.date)
    share = times.dt.normalize().value_counts(normalize=True)
    days = share.index[share > min(STRAY_SHARE, share.max() / 2)].sort_values()
    if (days[-1] - days[0]).total_seconds() >= max(window.end_s, DAY_S):
        raise InputError(
            f"{path}: it holds trips of {len(days)} days, {days[0]:%Y-%m-%d} to "
            f"{days[-1]:%Y-%m-%d}. Choose one with demand.date, or run on past midnight with "
            "demand.end, such as 48:00."
        )
    return days[0]


def _spread(time_s: np.ndarray, over_s: float) -> np.ndarray:
    """Space equal times evenly over the `over_s` that follow, in file order."""
    if not over_s:
        return time_s
    order = np.argsort(time_s, kind="stable")
    _, first, count = np.unique(time_s[order], return_index=True, return_counts=True)
    spread = np.empty_like(time_s)
    rank = np.arange(len(order)) - np.repeat(first, count)
    spread[order] = time_s[order] + over_s * rank / np.repeat(count, count)
    return spread
