"""The timing model: one speed for the whole network, which may change on the hour.

A vehicle changes speed as the hour does, so leaving later never means arriving earlier.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mobisim.compiled import kernel, lean_kernel

HOUR_S = 3600.0
DAY_S = 86400.0

# A speed and the times between which it holds. Carrying it along a route saves a look-up a leg.
Pace = tuple[float, float, float]


class Speeds(NamedTuple):
    """Metres a second by the hour, repeating, and the time of day at which the scenario starts."""

    hourly_ms: np.ndarray
    start_s: float

    @classmethod
    def from_kmh(cls, speed_kmh: Sequence[float], start_s: float) -> "Speeds":
        """Take one speed or 24."""
        hourly_ms = np.resize(np.array(speed_kmh, dtype=np.float64), 24) / 3.6
        hourly_ms.setflags(write=False)  # policies see it
        return cls(hourly_ms, float(start_s))

    def at(self, time_s: np.ndarray) -> np.ndarray:
        """Return the speed at each scenario time."""
        hour = ((time_s + self.start_s) // HOUR_S).astype(np.int64)
        return self.hourly_ms[hour % len(self.hourly_ms)]

    def driving_s(self, depart_s: np.ndarray, length_m: np.ndarray) -> np.ndarray:
        """Return how long each drive takes, from its scenario time."""
        return _driving_s(self, np.array(depart_s, float), np.array(length_m, float))


@lean_kernel
def speed_in(speeds: Speeds, hour: int) -> float:
    """Return the speed in an hour, counted from the first midnight."""
    hours = len(speeds.hourly_ms)
    return speeds.hourly_ms[hour if 0 <= hour < hours else hour % hours]  # dividing is slow


@lean_kernel
def hour_around(speeds: Speeds, time_s: float) -> Pace:
    """Return the speed at `time_s`, and when its hour begins and ends."""
    hour = int(np.floor((time_s + speeds.start_s) / HOUR_S))
    begins_s = hour * HOUR_S - speeds.start_s
    return speed_in(speeds, hour), begins_s, begins_s + HOUR_S


@lean_kernel
def arrival_s(speeds: Speeds, depart_s: float, length_m: float) -> float:
    """Return when a vehicle that leaves at `depart_s` has driven `length_m`."""
    hour = int((depart_s + speeds.start_s) / HOUR_S)
    while True:
        speed_ms = speed_in(speeds, hour)
        hour += 1
        change_s = hour * HOUR_S - speeds.start_s
        before_change_m = (change_s - depart_s) * speed_ms
        if length_m <= before_change_m:
            return depart_s + length_m / speed_ms
        length_m -= before_change_m
        depart_s = change_s


@lean_kernel
def departure_s(speeds: Speeds, arrive_s: float, length_m: float) -> float:
    """Return when a vehicle must leave to have driven `length_m` at `arrive_s`."""
    hour = int(np.ceil((arrive_s + speeds.start_s) / HOUR_S))
    while True:
        hour -= 1
        speed_ms = speed_in(speeds, hour)
        change_s = hour * HOUR_S - speeds.start_s
        since_change_m = (arrive_s - change_s) * speed_ms
        if length_m <= since_change_m:
            return arrive_s - length_m / speed_ms
        length_m -= since_change_m
        arrive_s = change_s


@lean_kernel
def arrives(speeds: Speeds, pace: Pace, depart_s: float, length_m: float) -> tuple[float, Pace]:
    """Return when a leg ends, and the pace then."""
    arrive_s = depart_s + length_m / pace[0]
    if pace[1] <= depart_s and arrive_s <= pace[2]:
        return arrive_s, pace
    arrive_s = arrival_s(speeds, depart_s, length_m)
    return arrive_s, hour_around(speeds, arrive_s)


@lean_kernel
def sets_out(speeds: Speeds, pace: Pace, arrive_s: float, length_m: float) -> tuple[float, Pace]:
    """Return when a leg must begin, and the pace then."""
    depart_s = arrive_s - length_m / pace[0]
    if (pace[1] <= depart_s and arrive_s <= pace[2]) or arrive_s == np.inf:
        return depart_s, pace
    depart_s = departure_s(speeds, arrive_s, length_m)
    return depart_s, hour_around(speeds, depart_s)


@lean_kernel
def reach_m(speeds: Speeds, depart_s: float, until_s: float) -> float:
    """Return how far a vehicle can drive between two times; the inverse of `arrival_s`."""
    hour = int((depart_s + speeds.start_s) / HOUR_S)
    length_m = 0.0
    while depart_s < until_s:
        change_s = min(until_s, (hour + 1) * HOUR_S - speeds.start_s)
        length_m += (change_s - depart_s) * speed_in(speeds, hour)
        hour += 1
        depart_s = change_s
    return length_m


@kernel
def _driving_s(speeds: Speeds, depart_s: np.ndarray, length_m: np.ndarray) -> np.ndarray:
    seconds = np.empty(len(depart_s))
    for row in range(len(seconds)):
        seconds[row] = arrival_s(speeds, depart_s[row], length_m[row]) - depart_s[row]
    return seconds
