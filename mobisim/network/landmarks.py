"""Lower bounds on road distances, from each node's distances to and from a few far places.

A node's row is one cache line, and all the rows of a city fit the CPU's cache where its table of
distances does not.
"""

import numpy as np

from mobisim.compiled import lean_kernel
from mobisim.network.roads import Roads

TICKS_PER_M = 256  # whole ticks add up to the same in any order
FAR = 2**30 - 1  # two of these still fit in 32 bits
BEARINGS = 8
COLUMNS = 2 * BEARINGS


def landmarks_of(roads: Roads, edge_ticks: np.ndarray) -> np.ndarray:
    """Return each node's ticks to the map's outermost nodes, and minus those from them."""
    from scipy.sparse.csgraph import dijkstra

    angles = np.arange(BEARINGS) * 2 * np.pi / BEARINGS
    xy = (roads.lonlat - roads.lonlat.mean(axis=0)) / (roads.lonlat.std(axis=0) + 1e-12)
    outermost = (xy @ [np.cos(angles), np.sin(angles)]).argmax(axis=0)
    backwards = roads.backwards(edge_ticks)
    to, away = (dijkstra(g, indices=outermost).clip(max=FAR) for g in (backwards, backwards.T))
    return np.ascontiguousarray(np.r_[to, -away].T, np.int32)


@lean_kernel
def at_least_m(origins: np.ndarray, origin: int, landmarks: np.ndarray, destination: int) -> float:
    """Return a bound by the triangle inequality. `origins` has rows like those of `landmarks`."""
    most = np.int32(0)
    for column in range(COLUMNS):
        most = max(most, np.int32(origins[origin, column] - landmarks[destination, column]))
    return np.float64(np.float32(most / TICKS_PER_M))
