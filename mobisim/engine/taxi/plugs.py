"""Book plugs for electric vehicles. A charger serves them in the order of their bookings."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel
from mobisim.engine.plans import append_stop
from mobisim.engine.taxi.cruising import Streets, end_move
from mobisim.engine.taxi.state import TO_CHARGER, State
from mobisim.engine.taxi.supply import is_low
from mobisim.network.distances import road_m, road_within_m
from mobisim.network.speeds import HOUR_S, arrival_s
from mobisim.scenario.roster import NEVER_S
from mobisim.scenario.stations import Stations

# The reserve and the way itself are added up in different orders.
ROUNDING_M = 1e-6


class Bookings(NamedTuple):
    """When each plug comes free, and the day's sessions so far."""

    plug_free_s: np.ndarray
    sessions: np.ndarray


@lean_kernel
def hours_to(stations: Stations, charge: float) -> float:
    """Return how long 1 kW takes to bring an empty 1 kWh battery to a share of full."""
    steps = len(stations.hours_to) - 1
    below = min(int(max(charge, 0.0) * steps), steps - 1)
    low, high = stations.hours_to[below], stations.hours_to[below + 1]
    return low + (charge * steps - below) * (high - low)


@kernel
def book(
    state: State,
    bookings: Bookings,
    stations: Stations,
    streets: Streets,
    now_s: float,
    wishes: tuple[np.ndarray, ...],
) -> int:
    """Send vehicles to charge; return the first row whose own choice is out of reach, or NONE."""
    vehicles, up_to, chargers, max_queue_s = wishes
    for row, index in enumerate(vehicles):
        vehicle, driver = state.vehicles[index], state.drivers[index]
        depart_s = max(now_s, vehicle.free_s + driver.overrun_s)
        best, reached, given = (np.inf, NONE, NONE, 0.0, 0.0), False, chargers[row] != NONE
        for charger in (
            range(chargers[row], chargers[row] + 1) if given else range(len(stations.node))
        ):
            limit_m = driver.range_m + ROUNDING_M
            way_m = road_within_m(
                streets.distances, vehicle.free_node, stations.node[charger], limit_m
            )
            if way_m > limit_m:
                continue
            arrive_s, reached = arrival_s(streets.speeds, depart_s, way_m * driver.pace), True
            charge = (driver.range_m - way_m) / driver.full_m
            hours = hours_to(stations, up_to[row]) - hours_to(stations, charge)
            charging_s = hours * driver.battery_kwh / stations.power_kw[charger] * HOUR_S
            if arrive_s + charging_s >= best[0]:
                continue
            plug = _best_plug(bookings.plug_free_s, stations, charger, arrive_s)
            plug_s = max(arrive_s, bookings.plug_free_s[plug])
            unplug_s = plug_s + charging_s
            on_duty = arrive_s <= driver.until_s or not way_m
            if on_duty and plug_s - arrive_s <= max_queue_s[row] and unplug_s < best[0]:
                best = (unplug_s, charger, plug, arrive_s, plug_s)
        if given and not reached:
            return row
        left_m = driver.range_m - stations.reserve_m[vehicle.free_node]
        if best[1] != NONE and depart_s < NEVER_S and up_to[row] * driver.full_m > left_m:
            _plug_in(state, bookings, stations, streets, index, depart_s, up_to[row], best)
    return NONE


@lean_kernel
def _best_plug(free_s: np.ndarray, stations: Stations, charger: int, arrive_s: float) -> int:
    """Return the plug that stands idle least before `arrive_s`, or else is free soonest after."""
    best = stations.first_plug[charger]
    for plug in range(best + 1, stations.first_plug[charger + 1]):
        later = free_s[plug] > free_s[best]
        if (later and free_s[plug] <= arrive_s) or (not later and free_s[best] > arrive_s):
            best = plug
    return best


@kernel
def _plug_in(
    state: State,
    bookings: Bookings,
    stations: Stations,
    streets: Streets,
    index: int,
    depart_s: float,
    up_to: float,
    choice: tuple[float, int, int, float, float],
) -> None:
    vehicle, driver, counts = state.vehicles[index], state.drivers[index], state.counts[0]
    stop, session = state.stops[counts.stops], bookings.sessions[counts.sessions]
    session.unplug_s, session.charger, plug, stop.arrive_s, session.plug_s = choice
    end_move(state.stops, vehicle)
    stop.kind, stop.node, stop.depart_s = TO_CHARGER, stations.node[session.charger], depart_s
    stop.length_m = road_m(streets.distances, vehicle.free_node, stop.node)
    stop.earliest_s = bookings.plug_free_s[plug] = session.unplug_s
    append_stop(state.stops, counts.stops, vehicle, session.unplug_s)
    charge = (driver.range_m - stop.length_m) / driver.full_m
    session.stop, session.kwh = counts.stops, (up_to - charge) * driver.battery_kwh
    rate = stations.power_kw[session.charger] / driver.battery_kwh
    clock_s = session.plug_s + streets.speeds.start_s
    session.cost = driver.battery_kwh * _bill(stations, charge, up_to, rate, clock_s)
    driver.range_m, driver.overrun_s, vehicle.was_available = up_to * driver.full_m, 0.0, False
    counts.stops += 1
    counts.sessions += 1


@kernel
def _bill(stations: Stations, charge: float, up_to: float, rate: float, clock_s: float) -> float:
    """Return the cost of charging a 1 kWh battery at `rate` kW, at each hour's own price."""
    levels = np.linspace(0, 1, len(stations.hours_to))
    cost, hour, done = 0.0, clock_s / HOUR_S, hours_to(stations, charge)
    while charge < up_to:
        done += (np.floor(hour) + 1 - hour) * rate
        reached = min(up_to, np.interp(done, stations.hours_to, levels))
        cost += (reached - charge) * stations.price[int(hour) % 24]
        charge, hour = reached, np.floor(hour) + 1
    return cost


@kernel
def below_threshold(
    state: State, reserve_m: np.ndarray, soon_s: float, idle_since_s: float, idle_threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vehicles that must charge, then those that may, and how long each will queue."""
    urgent, idle = np.zeros(len(state.drivers), np.bool_), np.zeros(len(state.drivers), np.bool_)
    for index in range(len(state.drivers)):
        vehicle, driver = state.vehicles[index], state.drivers[index]
        if driver.battery_kwh and not driver.routed and vehicle.free_s <= soon_s:
            urgent[index] = is_low(driver, reserve_m, vehicle.free_node)
            wants = driver.range_m < idle_threshold * driver.full_m and vehicle.target == NONE
            idle[index] = wants and vehicle.free_s <= idle_since_s and not urgent[index]
    vehicles = np.concatenate((np.flatnonzero(urgent), np.flatnonzero(idle)))
    return vehicles, np.where(urgent[vehicles], np.inf, 0.0)
