"""A directed road graph as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from mobisim.errors import InputError
from mobisim.network.plane import Plane, nearest
from mobisim.storage import cached_arrays, digest

NO_NODE = -1


@dataclass(frozen=True, eq=False)
class Roads:
    """A strongly connected graph. Everywhere inside mobisim a node is its row in `node_id`.

    Attributes
    ----------
    node_id : (nodes,) the source graph's own ids, ascending.
    lonlat : (nodes, 2) WGS 84 degrees.
    tail, head, length_m : (edges,) each edge leads from `tail` to `head`.
    limit_kmh : (edges,) the posted limit, or the usual one for the class of road.
    """

    node_id: np.ndarray
    lonlat: np.ndarray
    tail: np.ndarray
    head: np.ndarray
    length_m: np.ndarray
    limit_kmh: np.ndarray

    def __len__(self) -> int:
        return len(self.node_id)

    @cached_property
    def key(self) -> str:
        """A digest of the nodes, edges and lengths, by which trained weights know their city."""
        return digest(self.node_id, self.lonlat, self.tail, self.head, self.length_m)

    @cached_property
    def xy_m(self) -> np.ndarray:
        """(nodes, 2) metres east and north of the map's centre."""
        xy_m = Plane.around(self.lonlat).to_metres(self.lonlat)
        xy_m.setflags(write=False)  # policies see it
        return xy_m

    def backwards(self, weights: np.ndarray) -> Any:
        """Return the reversed edges as a SciPy graph, in which a search finds ways to a node."""
        from scipy.sparse import csr_array

        return csr_array((weights, (self.head, self.tail)), shape=(len(self),) * 2)

    def links(self) -> Any:
        """Return which nodes a road joins in either direction, as a SciPy graph."""
        one_way = self.backwards(np.ones(len(self.tail)))
        return one_way + one_way.T

    def snap(self, lonlat: np.ndarray, limit_m: float) -> np.ndarray:
        """Return each point's nearest node, or `NO_NODE` if none is within `limit_m`."""
        node, distance_m = nearest(self.lonlat, lonlat)
        return np.where(distance_m <= limit_m, node, NO_NODE).astype(np.int32)

    def find(self, node_ids: np.ndarray) -> np.ndarray:
        """Return the node with each of the source graph's ids, or `NO_NODE`."""
        node = np.searchsorted(self.node_id, node_ids).clip(max=len(self) - 1)
        return np.where(self.node_id[node] == node_ids, node, NO_NODE).astype(np.int32)


def connected_roads(
    node_id: np.ndarray,
    lonlat: np.ndarray,
    tail: np.ndarray,
    head: np.ndarray,
    length_m: np.ndarray,
    limit_kmh: np.ndarray,
) -> Roads:
    """Keep the largest strongly connected part, and the shortest of parallel edges."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    by_id = np.argsort(node_id)
    rank = np.argsort(by_id)
    tail, head = rank[tail], rank[head]
    links = coo_array((np.ones(len(tail)), (tail, head)), shape=(len(by_id), len(by_id)))
    _, part = connected_components(links, connection="strong")
    inside = part == np.bincount(part, minlength=1).argmax()
    if inside.sum() < 2:
        raise InputError("No two nodes of the road network can reach each other.")
    edges = np.flatnonzero(inside[tail] & inside[head] & (tail != head))
    edges = edges[np.lexsort((-limit_kmh[edges], length_m[edges], head[edges], tail[edges]))]
    edges = edges[np.unique(tail[edges] * len(by_id) + head[edges], return_index=True)[1]]
    renumber = (np.cumsum(inside) - 1).astype(np.int32)
    return Roads(
        node_id[by_id][inside].astype(np.int64),
        lonlat[by_id][inside].astype(np.float64),
        renumber[tail[edges]],
        renumber[head[edges]],
        length_m[edges].astype(np.float64),
        limit_kmh[edges].astype(np.float64),
    )


def cached_roads(key: str, build: Callable[[], Roads]) -> Roads:
    """Return the roads stored under `key`, so that a warm run imports no GIS library."""
    names = tuple(field.name for field in fields(Roads))
    return Roads(*cached_arrays("roads", key, names, lambda: vars(build())))
