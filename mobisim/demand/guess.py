"""Made-up demand, to practise on when nothing is known of a city's own."""

import math

import numpy as np

from mobisim.demand.requests import Requests
from mobisim.network.distances import Distances
from mobisim.network.speeds import HOUR_S

LOAD = 0.8  # hours of riding asked for, for each vehicle-hour
MOST_REQUESTS = 2_000_000
FADE_M = 1500.0
HOURLY_RANGE = (0.2, 1.8)


def guess_day(
    distances: Distances, nodes: int, fleet_ms: float, horizon_s: float, rng: np.random.Generator
) -> Requests:
    """Draw a day with a busy district and busy hours of its own.

    Both change with every draw, so a policy learns to read live demand and not the map.
    `fleet_ms` is the metres that the whole fleet can drive in a second.
    """
    from_centre_m = distances.between(np.full(nodes, rng.integers(nodes)), np.arange(nodes))
    pull = np.exp(-from_centre_m / max(FADE_M, np.median(from_centre_m) / 4))

    def places(count: int) -> np.ndarray:
        return rng.choice(nodes, (2, count), p=pull / pull.sum()).astype(np.int32)

    mean_trip_m = max(1.0, distances.between(*places(1000)).mean())
    count = rng.poisson(min(LOAD * fleet_ms * horizon_s / mean_trip_m, MOST_REQUESTS))
    busy = rng.uniform(*HOURLY_RANGE, math.ceil(horizon_s / HOUR_S))
    part = rng.choice(len(busy), count, p=busy / busy.sum())
    return Requests.drawn((part + rng.random(count)) * horizon_s / len(busy), *places(count))
