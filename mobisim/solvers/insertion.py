"""Put an order into a route at the least cost, or take it out."""

import numpy as np

from mobisim.compiled import NONE, TRUE, kernel, lean_kernel, shared_kernel
from mobisim.network.speeds import Pace, arrives
from mobisim.solvers.problem import VISIT, Desk, Plans, Problem
from mobisim.solvers.slack import survey
from mobisim.solvers.timing import (
    STRICT,
    TOLERANCE,
    awaits_loading,
    leg_m,
    pace_of,
    service_cost,
    walk,
)

# With hourly speeds, a detour's cost is uncertain by more than the places in a long route differ,
# and every one would be walked. Past this many stops, a place must beat the best one's estimate.
LONG_ROUTE = 100


@lean_kernel
def insert(
    stops: np.ndarray, count: int, order: int, load_at: int, drop_at: int, into: np.ndarray
) -> int:
    """Write the route with `order` added to `into`, which may be `stops`; return its length.

    The order goes before the stop now at `drop_at`, and a new loading stop before the one at
    `load_at`, unless that is NONE.
    """
    added = 1 if load_at == NONE else 2
    for position in range(count - 1, -1, -1):
        shift = added if position >= drop_at else int(0 <= load_at <= position)
        into[position + shift] = stops[position]
    into[drop_at + added - 1] = order
    if load_at != NONE:
        into[load_at] = ~order
    return count + added


@lean_kernel
def remove(stops: np.ndarray, count: int, position: int) -> int:
    """Take out one stop and return the new length. `walk` clears a loading stop left idle."""
    for later in range(position + 1, count):
        stops[later - 1] = stops[later]
    return count - 1


@lean_kernel
def orders_in(stops: np.ndarray, count: int) -> int:
    """Return how many orders or riders a route serves."""
    number = 0
    for position in range(count):
        number += stops[position] >= 0
    return number


@lean_kernel
def is_working(crew: np.record) -> bool:
    """Whether a vehicle can still be given new work."""
    return crew.ready_s <= min(crew.end_s, crew.last_pickup_s)


@lean_kernel
def repeats_previous(problem: Problem, plans: Plans, vehicle: int) -> bool:
    """Whether a vehicle is idle, and no different from the one before it."""
    if vehicle == 0 or plans.length[vehicle] or plans.length[vehicle - 1]:
        return False
    one, other = problem.crews[vehicle], problem.crews[vehicle - 1]
    return (
        (one.resting and other.resting)
        and (one.node, one.home, one.ready_s) == (other.node, other.home, other.ready_s)
        and (one.end_s, one.last_pickup_s) == (other.end_s, other.last_pickup_s)
        and (one.capacity, one.flight_ms) == (other.capacity, other.flight_ms)
        and (one.pace, one.range_m, one.extra_per_m)
        == (other.pace, other.range_m, other.extra_per_m)
    )


@shared_kernel
def cheapest(
    problem: Problem,
    vehicle: int,
    stops: np.ndarray,
    count: int,
    index: int,
    bound: float,
    early_returns: bool,
    desk: Desk,
) -> tuple[float, int, int]:
    """Return the least cost of adding an order to a route, and the places to give `insert`.

    The cost is infinite if none is below `bound`. `desk.trace` is left with the route as it is.
    """
    if problem.crews[vehicle].ready_s > problem.orders[index].limit_s:
        return np.inf, NONE, NONE
    found = desk.survey[0]
    survey(problem, vehicle, stops, count, desk.trace, found)
    return cheapest_surveyed(
        problem, vehicle, stops, desk.trace, found, index, bound, early_returns, desk
    )


@lean_kernel
def cheapest_surveyed(
    problem: Problem,
    vehicle: int,
    stops: np.ndarray,
    trace: np.ndarray,
    found: np.record,
    index: int,
    bound: float,
    early_returns: bool,
    desk: Desk,
) -> tuple[float, int, int]:
    """Do what `cheapest` does, for a route that has been through `survey`.

    Time windows, capacity and the detour rule out most places; `walk` judges the rest.
    """
    orders, rules, crew = problem.orders, problem.rules, problem.crews[vehicle]
    order, cost, count, saving, per_m = (
        orders[index],
        found.cost,
        found.count,
        found.saving,
        found.per_m,
    )
    best, best_load, best_drop, to_beat = np.inf, NONE, NONE, bound
    if cost == np.inf or count + 2 > len(desk.trial):
        return best, best_load, best_drop
    only_drives = rules.hard_windows and not (rules.lead_per_s or rules.lone_pickups)
    carried = order.kind != VISIT
    needs_loading = awaits_loading(order)
    may_load = needs_loading or (not carried and order.size > 0 and not rules.one_trip)
    size = order.size if needs_loading else 0.0
    before_s = order.service_s * rules.service_before
    early_returns, pace = early_returns and rules.early_returns, pace_of(problem, crew)

    # Each start is one way to have the order aboard: as things are (-1), through a new loading
    # stop before stop k (2k), or through stop k itself (2k + 1). A drone's queue only grows.
    first = 2 * count if crew.flight_ms and needs_loading else int(needs_loading) - 1
    for start in range(first, 2 * count + 1 if may_load else 0):
        place, load_at, detour_m, own, pushed = max(0, start) // 2, NONE, 0.0, 0.0, 0.0
        node, clock_s, load, aboard = crew.node, crew.ready_s, crew.load, crew.aboard
        if place:
            last = trace[place - 1]
            node, clock_s, load, aboard = last.node, last.free_s, last.load, last.aboard
        if clock_s > min(order.limit_s, order.pickup_limit_s + TOLERANCE):
            break
        step = trace[place]
        if start >= 0 and start % 2:
            if not (needs_loading and _loads_from(orders, stops[place], order.source)):
                continue
            if order.ready_s > step.latest_s + step.before_s + TOLERANCE:
                continue
            node, clock_s = step.node, max(step.free_s, order.ready_s + step.after_s)
            load, place = step.load, place + 1
        elif start >= 0:
            if (aboard and not early_returns) or order.ready_s > step.latest_s:
                continue
            if place and _loads_from(orders, stops[place - 1], order.source):
                continue
            load_at, detour_m = place, leg_m(problem, crew, node, order.origin)
            lead_s = order.collect_s * rules.service_before
            arrive_s, pace = arrives(problem.speeds, pace, clock_s, detour_m)
            event_s = max(arrive_s + lead_s, order.ready_s)
            if event_s > order.pickup_limit_s + TOLERANCE:
                break  # from any later stop, it would be later still
            if rules.lone_pickups:
                own = least_cost(problem, crew, order, pace, event_s)
                if own - saving >= bound:
                    break
            node, clock_s = order.origin, event_s + order.collect_s - lead_s

        for drop_at in range(place, count + 1):
            step = trace[drop_at]
            if clock_s > min(order.limit_s, step.latest_s) + TOLERANCE:
                break
            if load + size > crew.capacity + TOLERANCE:
                break
            if order.earliest_s <= step.latest_s + TOLERANCE:
                there_m = leg_m(problem, crew, node, order.destination)
                arrive_s, pace = arrives(problem.speeds, pace, clock_s, there_m)
                event_s = max(arrive_s + before_s, order.earliest_s)
                leave_s = event_s + order.service_s - before_s
                if event_s <= order.limit_s + TOLERANCE and leave_s <= step.latest_s + TOLERANCE:
                    on_m = _onward_m(problem, crew, order.destination, step)
                    least = per_m * (detour_m + there_m + on_m - step.length_m) - saving
                    on_s = arrives(problem.speeds, pace, leave_s, on_m)[0]
                    least += service_cost(problem, order, event_s) + pushed
                    least += (on_s - step.arrive_s) * step.knock_on
                    if least < bound and on_s <= step.latest_s + TOLERANCE:
                        length = insert(stops, count, index, load_at, drop_at, desk.trial)
                        trial = walk(problem, vehicle, desk.trial, length, desk.trial_trace, STRICT)
                        if trial[0] - cost < to_beat:
                            best, best_load, best_drop = trial[0] - cost, load_at, drop_at
                            bound = to_beat = best - TOLERANCE
                        if only_drives and count > LONG_ROUTE and trial[0] < np.inf:
                            bound = min(bound, least - TOLERANCE)
            if drop_at == count:
                break
            reloads = _loads_from(orders, stops[drop_at], order.source)
            if start >= 0 and (reloads or (stops[drop_at] < 0 and not early_returns)):
                break
            length_m = step.length_m
            if drop_at == load_at:
                length_m = leg_m(problem, crew, node, step.node)
                detour_m += length_m - step.length_m
                if per_m * detour_m - saving >= bound:
                    break
            arrive_s, pace = arrives(problem.speeds, pace, clock_s, length_m)
            if arrive_s > step.latest_s + TOLERANCE:
                break
            if step.knock_on:
                if own + pushed + (arrive_s - step.arrive_s) * step.knock_on - saving >= bound:
                    break
                pushed += (arrive_s - step.arrive_s) * (step.knock_on - trace[drop_at + 1].knock_on)
            node, load = step.node, step.load
            clock_s = max(arrive_s + step.before_s, step.opens_s) + step.after_s
    return best, best_load, best_drop


@lean_kernel
def least_cost(
    problem: Problem, crew: np.record, order: np.record, pace: Pace, loaded_s: float
) -> float:
    """Return what an order's own service costs at the least, if it is loaded at `loaded_s`."""
    direct_m = leg_m(problem, crew, order.origin, order.destination)
    return service_cost(problem, order, arrives(problem.speeds, pace, loaded_s, direct_m)[0])


@kernel
def insert_each(problem: Problem, plans: Plans, wanted: np.ndarray, desk: Desk) -> None:
    """Give each order that has no place yet its cheapest, if that beats refusing it."""
    planned = np.zeros(len(problem.orders), np.bool_)
    for vehicle in range(len(plans.length)):
        for stop in plans.stops[vehicle, : plans.length[vehicle]]:
            planned[max(stop, ~stop)] |= stop >= 0
    for index in wanted:
        if planned[index]:
            continue
        best, chosen = problem.rules.rejection, (NONE, NONE, NONE)
        for vehicle in range(len(plans.length)):
            if not is_working(problem.crews[vehicle]) or repeats_previous(problem, plans, vehicle):
                continue
            stops, count = plans.stops[vehicle], plans.length[vehicle]
            added, load_at, drop_at = cheapest(
                problem, vehicle, stops, count, index, best, TRUE, desk
            )
            if added < np.inf:
                best, chosen = added - TOLERANCE, (vehicle, load_at, drop_at)
        vehicle, load_at, drop_at = chosen
        if vehicle != NONE:
            stops = plans.stops[vehicle]
            count = insert(stops, plans.length[vehicle], index, load_at, drop_at, stops)
            plans.length[vehicle] = walk(problem, vehicle, stops, count, desk.trace, STRICT)[1]


@lean_kernel
def _loads_from(orders: np.ndarray, stop: int, source: int) -> bool:
    return stop < 0 and orders[~stop].source == source


@lean_kernel
def _onward_m(problem: Problem, crew: np.record, node: int, step: np.record) -> float:
    return 0.0 if step.node == NONE else leg_m(problem, crew, node, step.node)
