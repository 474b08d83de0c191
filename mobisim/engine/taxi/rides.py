"""Turn chosen pairs into stops, and follow rides that run late."""

import numpy as np

from mobisim.compiled import NONE, lean_kernel, shared_kernel
from mobisim.engine.plans import append_stop
from mobisim.engine.taxi.answers import Habits, falls_through
from mobisim.engine.taxi.cruising import end_move
from mobisim.engine.taxi.state import SERVED, TO_DROPOFF, TO_PICKUP, State
from mobisim.network.speeds import Speeds, arrival_s


@shared_kernel
def assign_rides(
    state: State,
    speeds: Speeds,
    habits: Habits,
    stop_s: float,
    now_s: float,
    chosen: np.ndarray,
    pairs: tuple[np.ndarray, ...],
    promised_s: np.ndarray,
) -> int:
    """Append a pickup and a drop-off for each chosen pair that nobody refuses.

    Those pairs move to the front of `chosen`, and their number is returned.
    """
    (pair_request, pair_vehicle, pickup_s, pickup_m), stops, taken = pairs, state.stops, 0
    for pair in chosen:
        index, number = state.open[pair_request[pair]], pair_vehicle[pair]
        if falls_through(state, habits, index, number, now_s, now_s + pickup_s[pair]):
            continue
        request, vehicle, driver = (
            state.requests[index],
            state.vehicles[number],
            state.drivers[number],
        )
        chosen[taken] = pair
        taken += 1
        accept(state, index, number, now_s)
        end_move(stops, vehicle)
        for stop_index in range(2 * index, 2 * index + 2):
            stop = stops[stop_index]
            stop.depart_s = max(now_s, vehicle.free_s + driver.overrun_s)
            stop.length_m = request.direct_m if stop_index % 2 else pickup_m[pair]
            stretch = driver.pace * delay_factor(state, stop_index)
            stop.arrive_s = arrival_s(speeds, stop.depart_s, stop.length_m * stretch)
            append_stop(stops, stop_index, vehicle, max(stop.arrive_s, stop.earliest_s) + stop_s)
            driver.range_m, driver.overrun_s = driver.range_m - stop.length_m, 0.0
        if len(state.delays):
            promised_s[request.number] = now_s + pickup_s[pair]
            _expect(state, speeds, number, stop_s, now_s)
    return taken


@lean_kernel
def accept(state: State, index: int, vehicle: int, now_s: float) -> None:
    """Give a waiting request to a vehicle, and lay out its two stops, untimed."""
    request, pickup, dropoff = (
        state.requests[index],
        state.stops[2 * index],
        state.stops[2 * index + 1],
    )
    request.status, request.vehicle, request.assigned_s = SERVED, vehicle, now_s
    state.counts[0].income += request.fare
    state.drivers[vehicle].income += request.fare
    pickup.kind, pickup.node, pickup.boarding = TO_PICKUP, request.origin, request.party
    dropoff.kind, dropoff.node, dropoff.boarding = TO_DROPOFF, request.destination, -request.party
    pickup.earliest_s = request.request_s


@lean_kernel
def delay_factor(state: State, stop: int) -> float:
    """Return how many times longer than planned the way to a stop takes."""
    return state.delays[stop] if stop < len(state.delays) else 1.0


@shared_kernel
def expect_delays(state: State, speeds: Speeds, stop_s: float, now_s: float) -> None:
    """Set when each vehicle is expected to be free, from how far it has come."""
    for number in range(len(state.vehicles)):
        _expect(state, speeds, number, stop_s, now_s)


@lean_kernel
def _expect(state: State, speeds: Speeds, number: int, stop_s: float, now_s: float) -> None:
    vehicle, driver, index = (
        state.vehicles[number],
        state.drivers[number],
        state.vehicles[number].first_stop,
    )
    true_s = expected_s = vehicle.free_s + driver.overrun_s
    last = state.stops[max(0, vehicle.last_stop)]
    if index != NONE and last.kind == TO_DROPOFF and true_s <= last.arrive_s + stop_s + 1e-6:
        expected_s = now_s
        while index != NONE:
            stop = state.stops[index]
            left = 1.0
            if stop.depart_s < now_s:
                left = max(0.0, stop.arrive_s - now_s) / max(stop.arrive_s - stop.depart_s, 1e-9)
            elif index == vehicle.first_stop:
                expected_s = stop.depart_s
            expected_s = arrival_s(speeds, expected_s, left * stop.length_m * driver.pace)
            expected_s = max(expected_s, stop.earliest_s) + stop_s * (stop.kind <= TO_DROPOFF)
            index = stop.next
        expected_s = max(expected_s, driver.from_s)
    vehicle.free_s, driver.overrun_s = expected_s, true_s - expected_s
