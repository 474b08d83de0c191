"""The squares of a city over which values are learned."""

from collections.abc import Sequence

import numpy as np

from mobisim.network.plane import Plane, nearest
from mobisim.network.roads import Roads

MAX_CELLS = 600
# Two maps are of one city if this share of each lies on the other.
OVERLAP = 0.85


def lay_cells(maps: Sequence[Roads], cell_m: float) -> tuple[np.ndarray, float]:
    """Return the centres (longitude, latitude) of the squares that hold a node, and their size.

    The squares grow beyond `cell_m` if there would be more than `MAX_CELLS`.
    """
    lonlat = np.concatenate([roads.lonlat for roads in maps])
    plane = Plane.around(lonlat)
    xy_m = plane.to_metres(lonlat)
    while len(squares := np.unique(np.floor(xy_m / cell_m), axis=0)) > MAX_CELLS:
        cell_m *= 1.1
    return plane.to_degrees((squares + 0.5) * cell_m), cell_m


def cell_of_node(cells: np.ndarray, roads: Roads) -> np.ndarray:
    """Return the nearest cell to each node."""
    return nearest(cells, roads.lonlat)[0]


def same_city(cells: np.ndarray, cell_m: float, roads: Roads) -> bool:
    """Whether `roads` covers the ground of `cells`, no more and no less."""
    nodes_covered = nearest(cells, roads.lonlat)[1] <= cell_m
    cells_covered = nearest(roads.lonlat, cells)[1] <= cell_m
    return bool(min(nodes_covered.mean(), cells_covered.mean()) >= OVERLAP)
