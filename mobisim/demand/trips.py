"""Requests from a file of recorded trips, of which only the chosen rows are ever held."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mobisim.demand.layouts import CHICAGO, DURATION_COLUMNS, TIME_COLUMNS, open_trip_table
from mobisim.demand.requests import MAX_REQUESTS, Requests
from mobisim.demand.table_files import TableFile
from mobisim.demand.tables import is_blank, numbers
from mobisim.demand.timeline import Timeline, Window, read_timeline, spread
from mobisim.demand.trip_places import Ground
from mobisim.errors import InputError
from mobisim.network.roads import NO_NODE

SAMPLE_ROWS = 1_000_000
# Among this many fares, one so many times the median is a slip of the meter.
FARES_TO_JUDGE_BY, ABSURD_FARE = 1000, 200


class Reading(NamedTuple):
    """How to read a scenario's trip files; see the keys of `demand`."""

    ground: Ground
    columns: Mapping[str, str | None]
    timezone: str | None = None
    spread_s: float | None = None
    date_matters: bool = False


class Trips(NamedTuple):
    """The usable rows of some part of a file.

    Attributes
    ----------
    dropped : the other rows, counted by reason.
    share : the part of the file's rows that was looked at.
    """

    requests: Requests
    dropped: dict[str, int]
    share: float = 1.0


class TripFile:
    """A trip file whose layout is known. Its times are read when first needed, then kept."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading
        has_zones = reading.ground.polygons is not None
        self.table, self.layout = open_trip_table(path, reading.columns, has_zones=has_zones)
        self.timezone = reading.timezone or self.layout.timezone

    @cached_property
    def timeline(self) -> Timeline:
        """The time of every row."""
        leads = "month" if self.layout == CHICAGO else None if self.reading.date_matters else "any"
        return read_timeline(self._source, self.path, timezone=self.reading.timezone, leads=leads)

    def cells(self, requests: Requests, names: Collection[str]) -> pd.DataFrame:
        """Return the file's own cells for each of `requests`, in those of `names` that it has."""
        rows, order = np.unique(requests.request_id, return_inverse=True)
        if present := [name for name in names if name in self.table.found]:
            return self._source.read(present, rows)[present].iloc[order]
        return pd.DataFrame(index=order)

    @property
    def spread_s(self) -> float:
        """How long equal times are spread over."""
        if self.reading.spread_s is not None:
            return self.reading.spread_s
        return self.layout.rounded_s or self.timeline.rounding_s

    def during(self, window: Window, *, may_be_empty: bool = False) -> Trips:
        """Return the trips of `window`, timed from its start."""
        clock_s, opening_s = self.timeline.clock_s, self.timeline.opening_s(window)
        horizon_s = window.end_s - window.start_s
        rows = np.flatnonzero((clock_s >= opening_s) & (clock_s < opening_s + horizon_s))
        if len(rows) > MAX_REQUESTS:
            raise InputError(
                f"{self.path}: those hours hold {len(rows):,} trips; the limit is {MAX_REQUESTS:,}."
            )
        unreadable = int(np.isnan(clock_s).sum())
        outside = len(clock_s) - unreadable - len(rows)
        dropped = {"unreadable_time": unreadable, "outside_hours": outside}
        start_s = 0 if self.timeline.relative else window.start_s
        trips = self._trips(rows, opening_s - start_s, (start_s, start_s + horizon_s), dropped)
        trips = trips._replace(requests=trips.requests.later_by(-start_s))
        return trips if may_be_empty else self._with_some(trips)

    def sample(self) -> Trips:
        """Return the whole file, or a seeded sample of a large one, timed as `timeline` is."""
        clock_s = self.timeline.clock_s
        rows = np.arange(len(clock_s))
        if len(rows) > SAMPLE_ROWS:
            rows = np.flatnonzero(
                np.random.default_rng(0).random(len(rows)) * len(rows) < SAMPLE_ROWS
            )
        unreadable = np.isnan(clock_s[rows])
        dropped = {"unreadable_time": int(unreadable.sum())}
        trips = self._trips(rows[~unreadable], 0.0, (-np.inf, np.inf), dropped)
        return self._with_some(trips)._replace(share=len(rows) / len(clock_s))

    @cached_property
    def _source(self) -> TableFile:
        return self.table.for_rereading()

    def _trips(
        self,
        rows: np.ndarray,
        zero_s: float,
        within_s: tuple[float, float],
        dropped: dict[str, int],
    ) -> Trips:
        """Read `rows`, timed from `zero_s`. Rounded times are spread only `within_s`."""
        untimed = self.table.found.keys() - {*TIME_COLUMNS, *DURATION_COLUMNS}
        cells = self._source.read(untimed, rows)
        request_s = self.timeline.clock_s[rows] - zero_s
        if not self.timeline.relative:
            request_s = request_s.round(6)  # all the precision that seconds since 1970 have
        request_s = spread(request_s, self.spread_s, within_s, centred=self.layout.rounded_s > 0)
        origin, destination = self.reading.ground.ends(cells, self.path, self.layout)
        party, fare, patience_s = (
            _optional(cells, self.path, name) for name in ("party", "fare", "patience_s")
        )
        faults = {
            "unreadable_place": origin.unreadable | destination.unreadable,
            "unknown_zone": origin.unknown_zone | destination.unknown_zone,
            "off_network": (origin.node == NO_NODE) | (destination.node == NO_NODE),
            "same_node": origin.node == destination.node,
            "invalid_value": _is_no_fare(fare) | (patience_s < 0) | (party < 0) | (party % 1 > 0),
        }
        usable = np.ones(len(rows), dtype=bool)
        for reason, faulty in faults.items():
            dropped[reason] = int((usable & faulty).sum())
            usable &= ~faulty
        # Meters record 0 when the driver enters nothing.
        party = np.where(party == 0, np.nan, party)
        kept = np.flatnonzero(usable)
        kept = kept[np.argsort(request_s[kept], kind="stable")]
        every = Requests(rows, request_s, origin.node, destination.node, party, fare, patience_s)
        return Trips(every.take(kept), {k: n for k, n in dropped.items() if n})

    def _with_some(self, trips: Trips) -> Trips:
        if len(trips.requests):
            return trips
        ground = self.reading.ground
        hints = {
            "outside_hours": "Check demand.start, demand.end and demand.date: it holds trips of "
            f"{self.timeline.span}.",
            "unreadable_place": "No row gives both a pickup and a drop-off place, as ids or "
            "plain numbers such as -73.98.",
            "unreadable_time": "Write times like 2016-04-04 08:30:00, or request_s as a number.",
            "invalid_value": "Give party, fare and patience_s as plain numbers, 0 or more.",
            "unknown_zone": f"The zones are not in {ground.polygons}."
            if ground.polygons
            else "Only Manhattan's zones are built in; set demand.zones to the polygons of others.",
            "off_network": f"No node lies within {ground.snap_m:g} m of their ends. Does the map "
            "cover their area, or is it of another city?",
        }
        counts = ", ".join(f"{count:,} {reason}" for reason, count in trips.dropped.items())
        # The faults of rows in the chosen hours say more than the number of other rows.
        telling = hints.keys() - {"outside_hours", "unreadable_time"}
        cause = max(trips.dropped, key=lambda reason: (reason in telling, trips.dropped[reason]))
        message = f"{self.path}: no trip can be used. Dropped: {counts}. {hints.get(cause, '')}"
        raise InputError(message.strip())


def _optional(cells: pd.DataFrame, path: Path, name: str) -> np.ndarray:
    """Return NaN where a cell is empty, and -1, which is invalid, where it is unreadable."""
    if name not in cells:
        return np.full(len(cells), np.nan)
    values = numbers(cells[name], path)
    if pd.api.types.is_numeric_dtype(cells[name]):
        return values
    return np.where(np.isnan(values) & ~is_blank(cells, name), -1, values)


def _is_no_fare(fare: np.ndarray) -> np.ndarray:
    paid = fare[fare > 0]
    most = ABSURD_FARE * np.median(paid) if len(paid) >= FARES_TO_JUDGE_BY else np.inf
    return (fare < 0) | (fare > most)
