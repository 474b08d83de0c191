"""Shortest road distances between any two nodes, cached and memory-mapped."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mobisim.compiled import kernel, lean_kernel, read_only
from mobisim.errors import InputError
from mobisim.network.labels import PLACE, build_labels, label_ticks
from mobisim.network.landmarks import TICKS_PER_M, at_least_m, landmarks_of
from mobisim.network.roads import Roads
from mobisim.progress import log
from mobisim.storage import cached, digest, read_arrays, write_arrays

MAX_NODES = 1_000_000
MAX_TABLE_NODES = 20_000
NEIGHBOURS = 512
ROWS_AT_ONCE = 256
SPARSE = 16  # whole rows are quicker to read if more than one entry in this many is wanted


def _absent(kind: type | np.dtype, dimensions: int = 2) -> np.ndarray:
    return read_only(np.zeros((0,) * dimensions, kind))


class Distances(NamedTuple):
    """Read them through `between` or `road_m`, which serve small and large graphs alike.

    Attributes
    ----------
    table_m : (to, from) float32; the ways to one place are one row. Empty for a large graph.
    near_node, near_m : (to, neighbours) the nodes that reach each node soonest, nearest first.
    landmarks : what gives quick lower bounds. Empty for a table that has no map.
    tree, labels : what a large graph has instead of the table.
    """

    table_m: np.ndarray = _absent(np.float32)
    near_node: np.ndarray = _absent(np.int32)
    near_m: np.ndarray = _absent(np.float32)
    landmarks: np.ndarray = _absent(np.int32)
    tree: np.ndarray = _absent(PLACE, 1)
    labels: np.ndarray = _absent(np.int32)

    def between(self, origin: Any, destination: Any, *, rough: bool = False) -> np.ndarray:
        """Return the metres from each origin node to its destination node.

        With `rough`, a large graph gives close lower bounds instead, a hundred times sooner.
        """
        if len(self.table_m):
            crossed = np.ndim(origin) == 1 and np.shape(destination)[1:] == (1,)
            if crossed and len(origin) * SPARSE > len(self.table_m):
                return self.table_m[np.ravel(destination)].take(origin, 1).astype(np.float64)
            return self.table_m[destination, origin].astype(np.float64)
        nodes = np.arange(len(self.tree))  # indexing checks the bounds, which kernels do not
        origins, destinations = np.broadcast_arrays(nodes[origin], nodes[destination])
        return _each_m(self, origins.flatten(), destinations.flatten(), rough).reshape(
            origins.shape
        )


@lean_kernel
def road_m(distances: Distances, origin: int, destination: int) -> float:
    """Return the metres from one node to another."""
    if len(distances.tree):
        ticks = label_ticks(distances.tree, distances.labels, origin, destination)
        return np.float64(np.float32(ticks / TICKS_PER_M))
    return np.float64(distances.table_m[destination, origin])


@lean_kernel
def road_within_m(distances: Distances, origin: int, destination: int, limit_m: float) -> float:
    """Like `road_m`, but past `limit_m` it may be any greater figure, which is found sooner."""
    if least_road_m(distances, origin, destination) > limit_m:
        return np.inf
    return road_m(distances, origin, destination)


@lean_kernel
def least_road_m(distances: Distances, origin: int, destination: int) -> float:
    """Return a close lower bound on `road_m`, without a miss of the CPU's cache."""
    if not len(distances.landmarks):
        return 0.0
    return at_least_m(distances.landmarks, origin, distances.landmarks, destination)


@kernel
def _each_m(
    distances: Distances, origin: np.ndarray, destination: np.ndarray, rough: bool
) -> np.ndarray:
    length_m = np.empty(len(origin))
    for row in range(len(origin)):
        if rough:
            length_m[row] = least_road_m(distances, origin[row], destination[row])
        else:
            length_m[row] = road_m(distances, origin[row], destination[row])
    return length_m


def refuse_too_many_nodes(count: int) -> None:
    """Raise before anything is allocated for a graph that would not fit in memory."""
    if count > MAX_NODES:
        raise InputError(
            f"The road network has {count:,} nodes; the limit is {MAX_NODES:,}. "
            "Use a smaller area or a simplified graph."
        )


def load_distances(roads: Roads, length_m: np.ndarray | None = None) -> Distances:
    """Return the distances of `roads`, computing them on first use.

    `length_m` replaces the edges' own lengths.
    """
    refuse_too_many_nodes(len(roads))
    key = roads.key if length_m is None else digest(roads.key, length_m)
    large = len(roads) > MAX_TABLE_NODES
    names = Distances._fields[1:] if large else Distances._fields[:4]

    def build(folder: Path) -> None:
        log.info("Finding shortest paths between %s nodes (first run only)", f"{len(roads):,}")
        write = _write_labels if large else _write_tables
        write(roads, roads.length_m if length_m is None else length_m, folder)

    def read(folder: Path) -> Distances:
        return Distances(**dict(zip(names, read_arrays(folder, names), strict=True)))

    return cached("labels" if large else "distances", key, build, read)


def _write_labels(roads: Roads, length_m: np.ndarray, folder: Path) -> None:
    write_arrays(folder, build_labels(roads, length_m, NEIGHBOURS // 2))


def _write_tables(roads: Roads, length_m: np.ndarray, folder: Path) -> None:
    from scipy.sparse.csgraph import dijkstra

    count = len(roads)
    backwards = roads.backwards(length_m)
    near_node = np.empty((count, min(count, NEIGHBOURS)), np.int32)
    near_m = np.empty(near_node.shape, np.float32)
    header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": (count, count)}
    # Streamed rather than mapped: a full disk is then an OSError, not a crash.
    with (folder / "table_m.npy").open("wb") as table:
        np.lib.format.write_array_header_1_0(table, header)
        for first in range(0, count, ROWS_AT_ONCE):
            rows = np.arange(first, min(count, first + ROWS_AT_ONCE))
            block = dijkstra(backwards, indices=rows).astype(np.float32)
            table.write(block.tobytes())
            # Distance in the high bits and node in the low: ties break alike on every machine.
            ranked = block.view(np.int32).astype(np.int64) << 32 | np.arange(count)
            ranked.partition(near_node.shape[1] - 1)
            near_node[rows] = np.sort(ranked[:, : near_node.shape[1]]) & 0xFFFFFFFF
            near_m[rows] = np.take_along_axis(block, near_node[rows], axis=1)
    landmarks = landmarks_of(roads, np.floor(length_m * TICKS_PER_M))
    write_arrays(folder, {"near_node": near_node, "near_m": near_m, "landmarks": landmarks})
