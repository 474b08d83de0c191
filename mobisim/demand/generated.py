"""Plausible demand for a city of which only the streets are known."""

from dataclasses import dataclass

import numpy as np

from mobisim.demand.poisson import arrivals
from mobisim.demand.requests import Requests
from mobisim.network.plane import Plane, nearest
from mobisim.network.roads import Roads
from mobisim.network.speeds import HOUR_S

# A weekday's shape: quiet before dawn, a morning peak and a larger one in the evening.
UNTIL_NOON = (30, 18, 11, 8, 8, 12, 28, 52, 62, 56, 48, 48)
FROM_NOON = (50, 50, 53, 55, 58, 68, 76, 72, 64, 60, 55, 43)
HOURLY = np.array(UNTIL_NOON + FROM_NOON)
MEDIAN_TRIP_M = 2200.0  # as the crow flies
TRIP_SPREAD = 0.6  # the standard deviation of its logarithm
INWARD_BEFORE_NOON = 0.7
OFF_ROAD_M = 300.0
REDRAWS = 6


@dataclass(frozen=True, eq=False)
class Generated:
    """Trips between the busy middle of a map and places a typical ride away.

    Most go inwards in the morning and outwards later. Dense streets get more, having more nodes.
    """

    roads: Roads
    per_day: float

    def draw(
        self, start_s: float, end_s: float, scale: float, rng: np.random.Generator
    ) -> Requests:
        """Draw the requests between two clock times, timed from `start_s`."""
        opens_s, expected = np.arange(24) * HOUR_S, self.per_day * scale * HOURLY / HOURLY.sum()
        hour, request_s = arrivals(opens_s, opens_s + HOUR_S, expected, (start_s, end_s), rng)
        xy_m = self.roads.xy_m
        from_middle_m = np.hypot(*(xy_m - np.median(xy_m, axis=0)).T)
        radius_m = max(1.0, float(np.median(from_middle_m)))
        pull = np.exp(-2 * from_middle_m / radius_m)
        inner = rng.choice(len(pull), len(hour), p=pull / pull.sum()).astype(np.int32)
        outer = self._a_ride_from(inner, min(MEDIAN_TRIP_M, radius_m), rng)
        inward = (rng.random(len(hour)) < INWARD_BEFORE_NOON) == (hour < 12)
        return Requests.drawn(request_s, *np.where(inward, (outer, inner), (inner, outer)))

    def _a_ride_from(
        self, nodes: np.ndarray, median_m: float, rng: np.random.Generator
    ) -> np.ndarray:
        lonlat = self.roads.lonlat
        plane, todo = Plane.around(lonlat), np.arange(len(nodes))
        ends = (nodes + rng.integers(1, len(lonlat), len(nodes), np.int32)) % len(lonlat)
        for _ in range(REDRAWS):  # aim again if the ride would end in the sea or off the map
            turn = np.exp(2j * np.pi * rng.random(len(todo)))
            step_m = median_m * rng.lognormal(0, TRIP_SPREAD, len(todo)) * turn
            aim_m = plane.to_metres(lonlat[nodes[todo]]) + np.c_[step_m.real, step_m.imag]
            node, away_m = nearest(lonlat, plane.to_degrees(aim_m))
            moved = node != nodes[todo]
            ends[todo[moved]] = node[moved]
            todo = todo[~moved | (away_m > OFF_ROAD_M)]
        return ends
