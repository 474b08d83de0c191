"""Vehicles' plans: adding stops to them, and moving along them."""

import numpy as np

from mobisim.compiled import lean_kernel
from mobisim.engine.state import NONE, SERVED, State
from mobisim.network.distances import Distances, road_m
from mobisim.network.speeds import Speeds, arrival_s


@lean_kernel
def assign_rides(
    state: State,
    distances: Distances,
    speeds: Speeds,
    stop_s: float,
    now_s: float,
    chosen: np.ndarray,
    pair_request: np.ndarray,
    pair_vehicle: np.ndarray,
) -> None:
    """Append a pickup and a drop-off to the vehicle of each chosen pair."""
    stops = state.stops
    for pair in chosen:
        index = state.open[pair_request[pair]]
        request, vehicle = state.requests[index], state.vehicles[pair_vehicle[pair]]
        request.status, request.vehicle, request.assigned_s = SERVED, pair_vehicle[pair], now_s
        pickup, dropoff = stops[2 * index], stops[2 * index + 1]
        pickup.node, pickup.boarding = request.origin, request.party
        pickup.earliest_s = request.request_s
        dropoff.node, dropoff.boarding = request.destination, -request.party

        for stop_index in range(2 * index, 2 * index + 2):
            stop = stops[stop_index]
            stop.next = NONE
            stop.depart_s = max(now_s, vehicle.free_s)
            stop.length_m = road_m(distances, vehicle.free_node, stop.node)
            stop.arrive_s = arrival_s(speeds, stop.depart_s, stop.length_m)
            if vehicle.first_stop == NONE:
                vehicle.first_stop, vehicle.due_s = stop_index, stop.arrive_s
            else:
                stops[vehicle.last_stop].next = stop_index
            vehicle.last_stop, vehicle.free_node = stop_index, stop.node
            vehicle.free_s = max(stop.arrive_s, stop.earliest_s) + stop_s


@lean_kernel
def move_vehicles(state: State, now_s: float) -> None:
    """Carry out every stop reached by `now_s`, recording the leg that led to it."""
    vehicles, stops, legs, counts = state.vehicles, state.stops, state.legs, state.counts[0]
    for index in range(len(vehicles)):
        vehicle = vehicles[index]
        while vehicle.due_s <= now_s and vehicle.first_stop != NONE:
            stop, leg = stops[vehicle.first_stop], legs[counts.legs]
            counts.legs += 1
            leg.vehicle, leg.stop = index, vehicle.first_stop
            leg.from_node, leg.onboard = vehicle.node, vehicle.onboard
            vehicle.node, vehicle.first_stop = stop.node, stop.next
            vehicle.onboard += stop.boarding
            vehicle.due_s = np.inf if stop.next == NONE else stops[stop.next].arrive_s
