"""Empty moves. A vehicle follows the shortest road, and can be given a ride from its next node."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel, shared_kernel
from mobisim.engine.plans import append_stop
from mobisim.engine.taxi.state import REPOSITIONING, State
from mobisim.engine.taxi.supply import kept_m
from mobisim.network.distances import Distances
from mobisim.network.hops import Exits, next_hop
from mobisim.network.speeds import Speeds, arrival_s


class Streets(NamedTuple):
    """What driving from node to node needs."""

    exits: Exits
    distances: Distances
    speeds: Speeds
    reserve_m: np.ndarray


@shared_kernel
def start_moves(state: State, vehicles: np.ndarray, nodes: np.ndarray, now_s: float) -> None:
    """Send vehicles to nodes. One that is already moving turns at its next node."""
    for row in range(len(vehicles)):
        vehicle, counts = state.vehicles[vehicles[row]], state.counts[0]
        end_move(state.stops, vehicle)
        if nodes[row] != vehicle.free_node:
            stop = state.stops[counts.stops]
            vehicle.target, vehicle.move = nodes[row], counts.stops
            vehicle.free_s = max(now_s, vehicle.free_s)
            stop.kind, stop.depart_s, stop.length_m = REPOSITIONING, vehicle.free_s, 0.0
            counts.stops += 1


@kernel
def end_moves(state: State, vehicles: np.ndarray) -> None:
    """Stop any of `vehicles` that is moving at its next node."""
    for index in vehicles:
        end_move(state.stops, state.vehicles[index])


@lean_kernel
def end_move(stops: np.ndarray, vehicle: np.record) -> None:
    """Stop a vehicle at its next node, if it is on an empty move."""
    if vehicle.target != NONE:
        stop = stops[vehicle.move]
        stop.node, stop.arrive_s, vehicle.target = vehicle.free_node, vehicle.free_s, NONE
        if stop.length_m or stop.node != vehicle.node:
            append_stop(stops, vehicle.move, vehicle, vehicle.free_s)


@shared_kernel
def cruise(state: State, streets: Streets, now_s: float) -> None:
    """Bring each moving vehicle to the first node that it has not passed by `now_s`.

    It stops short rather than overrun its shift, or lose the range to reach a charger.
    """
    for index in range(len(state.vehicles)):
        vehicle = state.vehicles[index]
        while vehicle.target != NONE and vehicle.free_s <= now_s:
            if vehicle.free_node == vehicle.target:
                end_move(state.stops, vehicle)
                break
            if vehicle.free_s == now_s:
                break
            stop, driver = state.stops[vehicle.move], state.drivers[index]
            node, hop_m, _ = next_hop(
                streets.exits, streets.distances, vehicle.free_node, vehicle.target
            )
            there_s = arrival_s(
                streets.speeds, stop.depart_s, (stop.length_m + hop_m) * driver.pace
            )
            left_m = driver.range_m - hop_m
            if there_s > driver.until_s or left_m < kept_m(driver, streets.reserve_m, node):
                end_move(state.stops, vehicle)
                break
            stop.length_m += hop_m
            vehicle.free_node, vehicle.free_s, driver.range_m = node, there_s, left_m
