"""Shortest road distances between all nodes, cached and memory-mapped."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mobisim.compiled import lean_kernel
from mobisim.errors import InputError
from mobisim.network.roads import Roads
from mobisim.progress import log
from mobisim.storage import cached, read_arrays

MAX_NODES = 20_000
NEIGHBOURS = 512
ROWS_AT_ONCE = 256


class Distances(NamedTuple):
    """Read `table_m` through `road_m` alone, so that its quadratic layout can be replaced.

    Attributes
    ----------
    table_m : (to, from) float32; the ways to one place are one row.
    near_node, near_m : (to, neighbours) the nodes that reach each node soonest, nearest first.
    """

    table_m: np.ndarray
    near_node: np.ndarray
    near_m: np.ndarray

    def between(self, origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
        """Return the metres from each origin node to its destination node."""
        return self.table_m[destination, origin].astype(np.float64)


@lean_kernel
def road_m(distances: Distances, origin: int, destination: int) -> float:
    """Return the metres from one node to another."""
    return np.float64(distances.table_m[destination, origin])


def refuse_too_many_nodes(count: int) -> None:
    """Raise before a table is allocated that would not fit in memory."""
    if count > MAX_NODES:
        raise InputError(
            f"The road network has {count:,} nodes; the limit is {MAX_NODES:,}. "
            "Use a smaller area or a simplified graph."
        )


def load_distances(roads: Roads) -> Distances:
    """Return the distances of `roads`, computing them on first use."""
    refuse_too_many_nodes(len(roads))
    return cached(
        "distances",
        roads.key,
        lambda folder: _write_tables(roads, folder),
        lambda folder: Distances(*read_arrays(folder, Distances._fields)),
    )


def _write_tables(roads: Roads, folder: Path) -> None:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    count = len(roads)
    log.info("Finding shortest paths between %s nodes (first run only)", f"{count:,}")
    backwards = csr_array((roads.length_m, (roads.head, roads.tail)), shape=(count, count))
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
    np.save(folder / "near_node.npy", near_node)
    np.save(folder / "near_m.npy", near_m)
