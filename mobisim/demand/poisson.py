"""Stochastic demand: a time-varying Poisson process over pairs of zones."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mobisim.demand.requests import MAX_REQUESTS, Requests
from mobisim.demand.tables import checked_numbers, read_table, refuse, require
from mobisim.errors import InputError
from mobisim.network.speeds import DAY_S
from mobisim.network.zones import Zones
from mobisim.progress import log

COLUMNS = ("origin_zone", "destination_zone", "start_min", "end_min", "requests")


@dataclass(frozen=True, eq=False)
class Rates:
    """Row `i` expects `requests[i]` between two zones, from `start_s[i]` to `end_s[i]` each day."""

    zones: Zones
    origin: np.ndarray
    destination: np.ndarray
    start_s: np.ndarray
    end_s: np.ndarray
    requests: np.ndarray

    def draw(
        self, start_s: float, end_s: float, scale: float, rng: np.random.Generator
    ) -> Requests:
        """Draw the requests between two clock times, timed from `start_s`."""
        row, request_s = arrivals(
            self.start_s, self.end_s, self.requests * scale, (start_s, end_s), rng
        )
        origin = self.zones.draw(self.origin[row], rng)
        destination = self.zones.draw_apart(self.destination[row], origin, rng)
        return Requests.drawn(request_s, origin, destination)


def arrivals(
    from_s: np.ndarray,
    until_s: np.ndarray,
    expected: np.ndarray,
    hours_s: tuple[float, float],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw from rows that each expect some arrivals between two times of every day.

    Returns the row of each arrival within `hours_s`, and its time from their start.
    """
    start_s, end_s = hours_s

    def each_day() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for midnight_s in np.arange(0, end_s, DAY_S):
            opens_s = np.maximum(from_s + midnight_s, start_s)
            open_for_s = (np.minimum(until_s + midnight_s, end_s) - opens_s).clip(min=0)
            yield opens_s, open_for_s, expected * open_for_s / (until_s - from_s)

    if not (total := sum(mean.sum() for *_, mean in each_day())) <= MAX_REQUESTS:
        raise InputError(
            f"demand: about {total:,.0f} requests would be drawn; the limit is {MAX_REQUESTS:,}. "
            "Lower demand.scale, or simulate fewer hours."
        )
    rows, times = [], []
    for opens_s, open_for_s, mean in each_day():
        row = np.repeat(np.arange(len(mean)), rng.poisson(mean))
        rows.append(row)
        times.append(opens_s[row] + rng.random(len(row)) * open_for_s[row] - start_s)
    return np.concatenate(rows), np.concatenate(times)


def read_rates(path: Path, zones: Zones) -> Rates:
    """Read a table of expected requests by zone pair and time of day."""
    table = read_table(path, dict.fromkeys(COLUMNS, ()))
    require(table, path, COLUMNS, ", ".join(COLUMNS))
    start_min, end_min, requests = (checked_numbers(table, path, n, least=0) for n in COLUMNS[2:])
    remedy = "Give a minute after start_min, up to 1440."
    refuse(table, path, (end_min <= start_min) | (end_min > 1440), "end_min", remedy)
    origin, destination = (zones.find(table[name]) for name in COLUMNS[:2])
    for name, zone in zip(COLUMNS[:2], (origin, destination), strict=True):
        refuse(table, path, zone < 0, name, "That is not a zone of demand.zones.")
    on_roads = (zones.size[origin] > 0) & (zones.size[destination] > 0)
    if not requests[on_roads].any():
        raise InputError(f"{path}: it expects no requests between zones that hold a road.")
    if not on_roads.all():
        share = requests[~on_roads].sum() / requests.sum()
        log.warning("%s: %.1f%% of demand is left out: its zones hold no road", path, 100 * share)
    columns = origin, destination, start_min * 60, end_min * 60, requests
    return Rates(zones, *(column[on_roads] for column in columns))
