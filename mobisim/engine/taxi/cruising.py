"""Empty moves. A vehicle follows the shortest road, and can be given a ride from its next node."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel
from mobisim.engine.plans import append_stop
from mobisim.engine.taxi.state import State
from mobisim.network.distances import Distances, road_m
from mobisim.network.roads import Roads
from mobisim.network.speeds import Speeds, arrival_s


class Exits(NamedTuple):
    """The edges out of node `n` are rows `first[n]` to `first[n + 1]` of the other two."""

    first: np.ndarray
    head: np.ndarray
    length_m: np.ndarray

    @classmethod
    def of(cls, roads: Roads) -> "Exits":
        """Index a graph, whose edges are sorted by their tails."""
        return cls(
            np.searchsorted(roads.tail, np.arange(len(roads) + 1)), roads.head, roads.length_m
        )


@kernel
def start_moves(state: State, vehicles: np.ndarray, nodes: np.ndarray, now_s: float) -> None:
    """Send vehicles to nodes. One that is already moving turns at its next node."""
    end_moves(state, vehicles)
    for row in range(len(vehicles)):
        vehicle, counts = state.vehicles[vehicles[row]], state.counts[0]
        if nodes[row] != vehicle.free_node:
            stop = state.stops[counts.stops]
            vehicle.target, vehicle.move, vehicle.free_s = (
                nodes[row],
                counts.stops,
                max(now_s, vehicle.free_s),
            )
            stop.depart_s, stop.length_m = vehicle.free_s, 0.0
            counts.stops += 1


@kernel
def end_moves(state: State, vehicles: np.ndarray) -> None:
    """Stop any of `vehicles` that is moving at its next node."""
    for index in vehicles:
        if state.vehicles[index].target != NONE:
            _end_move(state.stops, state.vehicles[index])


@lean_kernel
def _end_move(stops: np.ndarray, vehicle: np.record) -> None:
    stop = stops[vehicle.move]
    stop.node, stop.arrive_s, vehicle.target = vehicle.free_node, vehicle.free_s, NONE
    if stop.length_m or stop.node != vehicle.node:
        append_stop(stops, vehicle.move, vehicle, vehicle.free_s)


@kernel
def cruise(state: State, exits: Exits, distances: Distances, speeds: Speeds, now_s: float) -> None:
    """Bring each moving vehicle to the first node that it has not passed by `now_s`."""
    for vehicle in state.vehicles:
        while vehicle.target != NONE and vehicle.free_s <= now_s:
            if vehicle.free_node == vehicle.target:
                _end_move(state.stops, vehicle)
            elif vehicle.free_s == now_s:
                break
            else:
                stop = state.stops[vehicle.move]
                node, length_m = _next_hop(exits, distances, vehicle.free_node, vehicle.target)
                stop.length_m += length_m
                vehicle.free_node = node
                vehicle.free_s = arrival_s(speeds, stop.depart_s, stop.length_m)


@lean_kernel
def _next_hop(exits: Exits, distances: Distances, node: int, target: int) -> tuple[int, float]:
    best, best_m = NONE, np.inf
    for edge in range(exits.first[node], exits.first[node + 1]):
        through_m = exits.length_m[edge] + road_m(distances, exits.head[edge], target)
        if through_m < best_m:
            best, best_m = edge, through_m
    left_m = road_m(distances, node, target)
    if road_m(distances, exits.head[best], target) < left_m:
        return exits.head[best], exits.length_m[best]
    # Edges of no length can form a loop, so look for the nearest node that is truly on the way.
    hop, hop_m = target, left_m
    for other in range(len(exits.first) - 1):
        there_m, on_m = road_m(distances, node, other), road_m(distances, other, target)
        if on_m < left_m and there_m < hop_m and there_m + on_m <= left_m * (1 + 1e-6):
            hop, hop_m = other, there_m
    return hop, hop_m
