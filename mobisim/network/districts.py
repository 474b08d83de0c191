"""Divide all of a network's nodes into zones, between which vehicles are repositioned."""

import heapq
from pathlib import Path

import numpy as np

from mobisim.errors import InputError
from mobisim.network.distances import Distances
from mobisim.network.plane import nearest
from mobisim.network.roads import Roads
from mobisim.network.zones import load_zones


def hexagons(lonlat: np.ndarray, resolution: int) -> np.ndarray:
    """Return each point's H3 cell, numbered from 0."""
    from h3.api.basic_int import latlng_to_cell

    cells = [latlng_to_cell(lat, lon, resolution) for lon, lat in lonlat.tolist()]
    return np.unique(cells, return_inverse=True)[1]


def within_polygons(roads: Roads, path: Path) -> np.ndarray:
    """Return each node's polygon, numbered from 0. A node in none joins the nearest that is."""
    zones = load_zones(path, roads, snap_m=1.0)
    if not len(zones.node):
        raise InputError(f"{path}: no polygon holds a node of the road network.")
    zone = np.repeat(np.arange(len(zones.size)), zones.size)
    joined = nearest(roads.lonlat[zones.node], roads.lonlat)[0]
    return np.unique(zone[joined], return_inverse=True)[1]


def middles(roads: Roads, nodes: np.ndarray, zone_of: np.ndarray) -> np.ndarray:
    """Return the most central of `nodes` in each zone. They may repeat, and so weigh more."""
    zone, lonlat = zone_of[nodes], roads.lonlat[nodes]
    means = np.column_stack([np.bincount(zone, axis) / np.bincount(zone) for axis in lonlat.T])
    off, least = np.abs(lonlat - means[zone]).sum(axis=1), np.full(len(means), np.inf)
    np.minimum.at(least, zone, off)
    central = np.flatnonzero(off == least[zone])
    return nodes[central[np.unique(zone[central], return_index=True)[1]]]


def road_clusters(roads: Roads, distances: Distances, count: int) -> np.ndarray:
    """Grow zones along the roads, the smallest always taking its nearest free neighbour (Liu 2020).

    So a zone never spans a river that has no bridge.
    """

    nodes, count = np.arange(len(roads)), min(count, len(roads))
    centres, apart_m = [], distances.between(np.zeros_like(nodes), nodes) + 1
    for _ in range(count):  # each centre is the node farthest from those before it
        centres.append(centre := int(apart_m.argmax()))
        from_centre_m = distances.between(np.full_like(nodes, centre), nodes)
        apart_m = np.minimum(apart_m, from_centre_m) if len(centres) > 1 else from_centre_m
        apart_m[centres] = -1
    links = roads.links()
    zone, fronts = np.full(len(nodes), -1), [[(0.0, centre)] for centre in centres]
    turns = [(0, index) for index in range(count)]
    while turns:
        size, index = heapq.heappop(turns)
        front = fronts[index]
        while front and zone[front[0][1]] >= 0:
            heapq.heappop(front)
        if front:
            zone[node := heapq.heappop(front)[1]] = index
            beside = links.indices[links.indptr[node] : links.indptr[node + 1]]
            away_m = distances.between(np.full_like(beside, centres[index]), beside)
            for entry in zip(away_m.tolist(), beside.tolist(), strict=True):
                heapq.heappush(front, entry)
            heapq.heappush(turns, (size + 1, index))
    return zone
