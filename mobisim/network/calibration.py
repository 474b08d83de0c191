"""Fit speeds by street and by hour to the durations of recorded trips."""

from typing import Any, NamedTuple

import numpy as np

from mobisim.network.distances import Distances
from mobisim.network.hops import Exits, edges_along
from mobisim.network.roads import Roads
from mobisim.network.speeds import HOUR_S

AREAS_M = (3000, 1000, 350)
# Trips' worth of doubt that an area, a direction or a street differs from those around it.
SHRINKAGE = 3.0
HOURLY_SHRINKAGE = 3
OUTLIER = 0.2  # errors beyond this share of a duration count for less and less
ITERATIONS = 30
FACTOR_RANGE = (0.2, 5.0)


class Timed(NamedTuple):
    """Trips: when they began, in seconds since midnight, their end nodes, and their durations."""

    clock_s: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    duration_s: np.ndarray

    def take(self, rows: np.ndarray) -> "Timed":
        """Return the given rows."""
        return Timed(*(column[rows] for column in self))

    @property
    def hour(self) -> np.ndarray:
        """The hour of the day in which each trip was half over."""
        return ((self.clock_s + self.duration_s / 2) // HOUR_S).astype(np.int64) % 24


def slowness(roads: Roads, lengths: Distances, trips: Timed) -> np.ndarray:
    """Return how many times longer than the city's average each edge takes for its length.

    Its logarithm is a sum of terms for the edge's areas, direction, speed limit and itself,
    fitted to the trips' shortest ways beside a term for each hour.
    """
    from scipy.optimize import minimize
    from scipy.sparse import csr_array

    first, edges = edges_along(Exits.of(roads, roads.length_m), lengths, *trips[1:3])
    ways = csr_array((roads.length_m[edges], edges, first), (len(first) - 1, len(roads.tail)))
    terms, hour, log_s = _terms(roads), trips.hour, np.log(trips.duration_s)
    way_m = ways.sum(axis=1) + 1e-9
    # Scaling each unknown by the trips that bear on it makes a few steps enough.
    evidence = terms.T @ (ways.T @ (1 / way_m)) + SHRINKAGE
    scale = np.r_[evidence, np.bincount(hour, minlength=24) + 1] ** -0.5

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, hourly = np.split(point * scale, [-24])
        factor = np.exp(terms @ weights)
        effort_m = ways @ factor + 1e-9
        error = np.log(effort_m) + hourly[hour] - log_s
        soft = np.sqrt(1 + (error / OUTLIER) ** 2)
        pull = error / soft
        by_term = terms.T @ (factor * (ways.T @ (pull / effort_m))) + SHRINKAGE * weights
        total = OUTLIER**2 * soft.sum() + SHRINKAGE / 2 * weights @ weights
        return total, scale * np.r_[by_term, np.bincount(hour, pull, 24)]

    start = np.r_[np.zeros(len(evidence)), np.full(24, np.median(log_s - np.log(way_m)))] / scale
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x
    factor = np.exp(terms @ (found * scale)[:-24])
    return (factor * way_m.sum() / (ways @ factor + 1e-9).sum()).clip(*FACTOR_RANGE)


def _terms(roads: Roads) -> Any:
    """Return the sparse matrix that marks which terms each edge has."""
    from scipy.sparse import csr_array, hstack

    xy_m = roads.xy_m
    middle, along = (xy_m[roads.tail] + xy_m[roads.head]) / 2, xy_m[roads.head] - xy_m[roads.tail]
    bearing = np.arctan2(along[:, 1], along[:, 0]) // (np.pi / 4)
    areas = [middle // size_m @ (1e6, 1) for size_m in AREAS_M]
    edges = np.arange(len(middle))
    groupings = [*areas, areas[1] * 16 + bearing, roads.limit_kmh.round(-1), edges]
    groups = (np.unique(keys, return_inverse=True)[1] for keys in groupings)
    return hstack([csr_array((np.ones(len(edges)), (edges, group))) for group in groups], "csr")


def hourly_kmh(distances: Distances, trips: Timed, usual_kmh: np.ndarray) -> np.ndarray:
    """Return each hour's median speed. Hours with few trips follow the shape of `usual_kmh`."""
    kmh, hour = 3.6 * distances.between(*trips[1:3]) / trips.duration_s, trips.hour
    expected = usual_kmh * np.median(kmh / usual_kmh[hour])
    count = np.bincount(hour, minlength=24)
    seen = [np.median(kmh[hour == h]) if count[h] else 0.0 for h in range(24)]
    return (count * seen + HOURLY_SHRINKAGE * expected) / (count + HOURLY_SHRINKAGE)
