"""Group things that stand at nodes, so that a search can pass over whole groups."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import kernel
from mobisim.network.distances import Distances
from mobisim.network.landmarks import COLUMNS, FAR

CLUSTER_SIZE = 24


class Clusters(NamedTuple):
    """Cluster c is `members[first[c]:first[c + 1]]`.

    `landmarks[c]` bounds the way from any of them, as a node's own row does. It is empty if there
    is just one cluster.
    """

    members: np.ndarray
    first: np.ndarray
    landmarks: np.ndarray


@kernel
def clustered(distances: Distances, members: np.ndarray, node_of: np.ndarray) -> Clusters:
    """Group `members` by place on a large graph. With a table, it would not repay the effort."""
    tree, size = distances.tree, len(members)
    count = size // CLUSTER_SIZE + 1 if len(tree) else 1
    first = np.zeros(count + 2, np.int32)
    landmarks = np.empty((count * (count > 1), COLUMNS), np.int32)
    if count == 1:
        first[1] = size
        return Clusters(members, first[:2], landmarks)
    # Labels are laid out by nested dissection, so nodes that are near in them are near on the map.
    span, grouped = distances.labels.shape[1] // count + 1, np.empty(size, np.int32)
    landmarks.fill(FAR)
    for member in members:
        cluster, own = tree[node_of[member]].first // span, distances.landmarks[node_of[member]]
        first[cluster + 2] += 1
        for column in range(COLUMNS):
            landmarks[cluster, column] = min(landmarks[cluster, column], own[column])
    for cluster in range(2, count + 2):
        first[cluster] += first[cluster - 1]
    for member in members:
        cluster = tree[node_of[member]].first // span
        grouped[first[cluster + 1]] = member
        first[cluster + 1] += 1
    return Clusters(grouped, first[:-1], landmarks)
