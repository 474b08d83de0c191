"""Exact distances on graphs too large for a table of all pairs.

Nested dissection (METIS) arranges the nodes in a tree, such that every path between two nodes
passes through a common ancestor. Contracting them from the leaves up gives a contraction
hierarchy, and each node's searches in it are stored as its label: the distance to and from each
of its ancestors. A query is then one pass over the start of two labels.
"""

import heapq

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel, record, shared_kernel
from mobisim.errors import InputError
from mobisim.network.landmarks import BEARINGS, FAR, TICKS_PER_M, landmarks_of
from mobisim.network.roads import Roads

MAX_LABEL_BYTES = 12e9
UP, DOWN = 0, 1

# A chain runs from a node's `top` down through each one's largest branch.
PLACE = record(first="i8", depth="i4", top="i4", top_depth="i4", above_top="i4")


@shared_kernel
def label_ticks(tree: np.ndarray, labels: np.ndarray, origin: int, destination: int) -> int:
    """Return the distance from one node to another."""
    one, other = tree[origin], tree[destination]
    while one.top != other.top:
        if one.top_depth > other.top_depth:
            one = tree[one.above_top]
        else:
            other = tree[other.above_top]
    up, down = labels[UP, tree[origin].first :], labels[DOWN, tree[destination].first :]
    best = np.int32(FAR)
    for depth in range(min(one.depth, other.depth) + 1):
        best = min(best, np.int32(up[depth] + down[depth]))
    return int(best)


def build_labels(roads: Roads, length_m: np.ndarray, neighbours: int) -> dict[str, np.ndarray]:
    """Return the arrays of `Distances`, for edges of these lengths."""
    from pymetis import CSRAdjacency, nested_dissection

    ticks = np.rint(length_m * TICKS_PER_M).clip(max=FAR)
    backwards, links = roads.backwards(ticks), roads.links()
    landmarks = landmarks_of(roads, ticks)
    if (landmarks.max(axis=0)[:BEARINGS] - landmarks.min(axis=0)[BEARINGS:]).min() >= FAR:
        raise InputError(f"The road network is over {FAR / TICKS_PER_M / 2000:,.0f} km across.")
    order = np.array(nested_dissection(CSRAdjacency(links.indptr, links.indices))[0])
    parent = _parents(order, links.indptr, links.indices)
    tree = _arranged(order, parent, np.zeros(len(roads), PLACE))
    size = int(tree["depth"].sum(dtype=np.int64)) + len(roads)
    if 8 * size > MAX_LABEL_BYTES:
        raise InputError(
            f"Routing on this road network would take {8 * size / 1e9:.0f} GB; the limit is "
            f"{MAX_LABEL_BYTES / 1e9:.0f}. Use a smaller area or a simplified graph."
        )
    labels, first, depth = np.full((2, size), FAR, np.int32), tree["first"], tree["depth"]
    labels[:, first + depth] = 0
    for way, low, high in (UP, roads.tail, roads.head), (DOWN, roads.head, roads.tail):
        rising = depth[high] < depth[low]
        labels[way, (first[low] + depth[high])[rising]] = ticks[rising]
    _add_shortcuts(order, parent, tree, labels)
    _spread_labels(order, parent, tree, labels)
    edges = backwards.indptr, backwards.indices, backwards.data.astype(np.int64)
    near_node, near_m = _nearest_nodes(*edges, min(neighbours, len(roads)))
    arrays = {"tree": tree, "labels": labels, "landmarks": landmarks}
    return arrays | {"near_node": near_node, "near_m": near_m}


@kernel
def _parents(order: np.ndarray, first: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """Return the elimination tree (Liu 1990)."""
    parent, root = np.full(len(order), NONE), np.full(len(order), NONE)
    for node in order:
        root[node] = node
        for other in beside[first[node] : first[node + 1]]:
            while root[other] != NONE and other != node:
                above, root[other] = root[other], node
                if above == other:
                    parent[other] = node
                other = above
    return parent


@kernel
def _arranged(order: np.ndarray, parent: np.ndarray, tree: np.ndarray) -> np.ndarray:
    size, largest = np.ones(len(order), np.int64), np.full(len(order), NONE)
    for node in order[:-1]:
        above = parent[node]
        size[above] += size[node]
        if largest[above] == NONE or size[node] > size[largest[above]]:
            largest[above] = node
    filled = 0
    for node in order[::-1]:
        place, above = tree[node], parent[node]
        place.first, place.depth = filled, 0 if above == NONE else tree[above].depth + 1
        place.top, place.top_depth, place.above_top = node, place.depth, above
        if above != NONE and largest[above] == node:
            chain = tree[above]
            place.top, place.top_depth, place.above_top = (
                chain.top,
                chain.top_depth,
                chain.above_top,
            )
        filled += place.depth + 1
    return tree


@lean_kernel
def _follow(
    ancestors: np.ndarray, known: int, node: int, parent: np.ndarray, tree: np.ndarray
) -> None:
    """Make `ancestors` hold a node's, by depth. Down to `known`, it holds the last node's."""
    while node != NONE and (tree[node].depth > known or ancestors[tree[node].depth] != node):
        ancestors[tree[node].depth], node = node, parent[node]


@kernel
def _add_shortcuts(
    order: np.ndarray, parent: np.ndarray, tree: np.ndarray, labels: np.ndarray
) -> None:
    """Contract each node in turn, joining the ancestors that it lies between."""
    ancestors, depth = np.empty_like(order), NONE
    for node in order:
        _follow(ancestors, depth, node, parent, tree)
        first, depth = tree[node].first, tree[node].depth
        up, down = labels[UP, first : first + depth], labels[DOWN, first : first + depth]
        joined = np.flatnonzero(np.minimum(up, down) < FAR)
        for count, lower in enumerate(joined):
            start = tree[ancestors[lower]].first
            for higher in joined[:count]:
                slot = start + higher
                labels[UP, slot] = min(labels[UP, slot], down[lower] + up[higher])
                labels[DOWN, slot] = min(labels[DOWN, slot], down[higher] + up[lower])


@kernel
def _spread_labels(
    order: np.ndarray, parent: np.ndarray, tree: np.ndarray, labels: np.ndarray
) -> None:
    """From the root down, extend each node's shortcuts by the finished labels of their ends."""
    ancestors, depth = np.empty_like(order), NONE
    for node in order[::-1]:
        _follow(ancestors, depth, node, parent, tree)
        first, depth = tree[node].first, tree[node].depth
        for way in range(2):
            own = labels[way, first : first + depth]
            for level in range(depth):
                if own[level] < FAR:  # only deeper levels change this entry
                    step, onward = own[level], labels[way, tree[ancestors[level]].first :]
                    for higher in range(level):
                        own[higher] = min(own[higher], np.int32(step + onward[higher]))


@kernel
def _nearest_nodes(
    first: np.ndarray, tail: np.ndarray, ticks: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run Dijkstra's search backwards from each node, until `count` are settled."""
    nodes = len(first) - 1
    near_node, near_m = np.empty((nodes, count), np.int32), np.empty((nodes, count), np.float32)
    best, searched_by = np.empty(nodes, np.int64), np.full(nodes, NONE)
    for target in range(nodes):
        frontier, found = [target], 0  # distance in the high bits, node in the low
        best[target], searched_by[target] = 0, target
        while found < count:
            away, node = divmod(heapq.heappop(frontier), 1 << 32)
            if away > best[node]:
                continue
            near_node[target, found], near_m[target, found] = node, away / TICKS_PER_M
            found += 1
            for edge in range(first[node], first[node + 1]):
                other, through = tail[edge], away + ticks[edge]
                if searched_by[other] != target or through < best[other]:
                    best[other], searched_by[other] = through, target
                    heapq.heappush(frontier, through << 32 | other)
    return near_node, near_m
