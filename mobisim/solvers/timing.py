"""Time, check and cost one route. Planners and the mover all use this one walk."""

import math

import numpy as np

from mobisim.compiled import FALSE, NONE, TRUE, lean_kernel, shared_kernel
from mobisim.network.distances import road_m
from mobisim.network.speeds import Pace, arrives, hour_around, sets_out
from mobisim.solvers.problem import PARCEL, PICKUP, VISIT, Problem

FAULTS = (
    "misses the time window of order {}",
    "exceeds its capacity with order {}",
    "delivers an order that it has not loaded",
    "takes order {}, which must stay with another vehicle",
    "loads order {} after its shift or on a trip that the rules forbid",
    "is a drone, which carries one parcel at a time, and cannot take order {}",
    "is not home by the end of its shift",
    "lacks the range for its route",
)
LATE, OVERLOAD, NOT_LOADED, NOT_ITS_OWN, NO_LOADING, NOT_BY_AIR, OVERTIME, STRANDED = range(8)
# Keeps a stop that is exactly on time, or a load that exactly fits, from being lost to rounding.
TOLERANCE = 1e-6
RANGE_TOLERANCE_M = 1e-7
STRICT, LENIENT = TRUE, FALSE


@lean_kernel
def leg_m(problem: Problem, crew: np.record, origin: int, destination: int) -> float:
    """Return how far this vehicle travels between two nodes."""
    if crew.flight_ms:
        xy_m = problem.xy_m
        east_m, north_m = (
            xy_m[origin, 0] - xy_m[destination, 0],
            xy_m[origin, 1] - xy_m[destination, 1],
        )
        return math.sqrt(east_m**2 + north_m**2)
    return road_m(problem.distances, origin, destination) * crew.pace


@lean_kernel
def cost_per_m(problem: Problem, crew: np.record) -> float:
    """Return what each metre of `leg_m` costs, apart from its time."""
    return (problem.rules.per_m + crew.extra_per_m) / crew.pace


@lean_kernel
def pace_of(problem: Problem, crew: np.record) -> Pace:
    """Return a vehicle's pace as it sets out."""
    if crew.flight_ms:
        return crew.flight_ms, -np.inf, np.inf
    return hour_around(problem.speeds, crew.ready_s)


@shared_kernel
def walk(
    problem: Problem, vehicle: int, stops: np.ndarray, count: int, trace: np.ndarray, strict: bool
) -> tuple[float, int]:
    """Fill `trace` for the first `count` stops, and return the route's cost and new length.

    Loading stops that have nothing to load are taken out of `stops`. A route that breaks a rule
    costs infinity, and `trace[0]` says why. Without `strict`, time limits are not checked.

    A vehicle sets out no sooner than its next stop needs, so that it stays free for new orders.
    """
    orders, rules, crew = problem.orders, problem.rules, problem.crews[vehicle]
    node, clock_s, idle_s, resting = crew.node, crew.ready_s, crew.idle_s, crew.resting
    load, gathered, aboard = crew.load, crew.gathered, crew.aboard
    cost, kept, loaded, pace = 0.0, 0, 0, pace_of(problem, crew)
    per_m, left_m = cost_per_m(problem, crew), crew.range_m
    for position in range(count):
        stop, step, at_depot = stops[position], trace[kept], False
        if stop < 0:
            index, number, size, opens_s = _cargo(orders, stops, position, count, gathered > 0)
            if index == NONE:
                continue
            stop, order = ~index, orders[index]
            at_depot = order.kind != PICKUP
            if (aboard and not rules.early_returns) or (rules.one_trip and not resting):
                return _fault(trace, NO_LOADING, index)
            if at_depot:
                load, gathered = load - gathered, 0.0
            load, aboard, loaded = load + size, aboard + number, loaded + number
            target, service_s = order.origin, order.collect_s
            step.due_s = step.limit_s = min(crew.last_pickup_s, order.pickup_limit_s)
        else:
            index, order = stop, orders[stop]
            if order.vehicle not in (NONE, vehicle) and (order.aboard or not rules.reassign):
                return _fault(trace, NOT_ITS_OWN, index)
            if order.kind == VISIT:
                load, gathered = load + order.size, gathered + order.size
            else:
                load, aboard, loaded = load - order.size, aboard - 1, loaded - (not order.aboard)
                if loaded < 0:
                    return _fault(trace, NOT_LOADED, index)
            target, service_s, opens_s = order.destination, order.service_s, order.earliest_s
            step.due_s, step.limit_s = order.due_s, order.limit_s
        if load > crew.capacity + TOLERANCE:
            return _fault(trace, OVERLOAD, index)
        if crew.flight_ms and (order.kind != PARCEL or aboard > 1):
            return _fault(trace, NOT_BY_AIR, index)

        before_s, length_m = service_s * rules.service_before, leg_m(problem, crew, node, target)
        depart_s = clock_s
        arrive_s, pace = arrives(problem.speeds, pace, depart_s, length_m)
        opens_s = opens_s if kept else max(opens_s, crew.hold_s)
        charge_s = crew.charge_s if at_depot and not (resting and node == target) else 0.0
        event_s = max(arrive_s + charge_s + before_s, opens_s)
        if strict and event_s > step.limit_s + TOLERANCE:
            return _fault(
                trace, NO_LOADING if stop < 0 and event_s > crew.last_pickup_s else LATE, index
            )
        step.after_s = service_s - before_s
        step.free_s = event_s + step.after_s
        if not rules.wave_s:  # waves leave on the hour
            if at_depot and stops[position + 1] >= 0:
                first = orders[stops[position + 1]]
                there_s = first.earliest_s - first.service_s * rules.service_before
                if there_s > step.free_s:
                    there_m = leg_m(problem, crew, target, first.destination)
                    leave_s = sets_out(problem.speeds, pace, there_s, there_m)[0]
                    event_s = max(event_s, min(leave_s - step.after_s, step.limit_s))
            elif not at_depot and event_s - before_s > arrive_s + TOLERANCE:
                arrive_s = event_s - before_s
                depart_s, pace = sets_out(problem.speeds, pace, arrive_s, length_m)
                depart_s = max(clock_s, depart_s)
        step.wait_s = 0.0 if resting else depart_s - idle_s
        step.wait_s += 0.0 if at_depot else event_s - before_s - arrive_s
        cost += per_m * length_m + rules.driving_per_s * (arrive_s - depart_s)
        cost += rules.waiting_per_s * step.wait_s
        if stop >= 0:
            cost += service_cost(problem, order, event_s)

        step.depart_s, step.arrive_s, step.event_s = depart_s, arrive_s, event_s
        step.opens_s, step.before_s, step.length_m = opens_s, before_s, length_m
        step.node, step.load, step.aboard = target, load, aboard
        stops[kept] = stop
        kept += 1
        node, resting, clock_s = target, at_depot, event_s + step.after_s
        idle_s, left_m = clock_s, left_m - length_m

    step = trace[kept]
    step.node, step.length_m, step.wait_s = crew.home, 0.0, 0.0
    if crew.home != NONE:
        step.length_m = leg_m(problem, crew, node, crew.home)
    step.depart_s, step.arrive_s = clock_s, arrives(problem.speeds, pace, clock_s, step.length_m)[0]
    if strict and kept and step.arrive_s > crew.end_s + TOLERANCE:
        return _fault(trace, OVERTIME, NONE)
    needed_m = problem.reserve_m[node] * crew.pace if crew.electric else step.length_m
    if strict and kept and left_m < needed_m - RANGE_TOLERANCE_M:
        return _fault(trace, STRANDED, NONE)
    cost += per_m * step.length_m + rules.driving_per_s * (step.arrive_s - clock_s)
    return cost, kept


@lean_kernel
def service_cost(problem: Problem, order: np.record, event_s: float) -> float:
    """Return what serving an order at `event_s` costs, apart from the travel."""
    late_s, rules = max(0.0, event_s - order.due_s), problem.rules
    return rules.late_per_s * late_s + rules.lead_per_s * (event_s - order.request_s)


@lean_kernel
def _cargo(
    orders: np.ndarray, stops: np.ndarray, position: int, count: int, can_unload: bool
) -> tuple[int, int, float, float]:
    """Return an order that a loading stop is for, and the number, size and readiness of all."""
    source, index, number, size, ready_s = orders[~stops[position]].source, NONE, 0, 0.0, 0.0
    later = next_served(orders, stops, position, count, source)
    while later != NONE:
        stop, order = stops[later], orders[stops[later]]
        if awaits_loading(order):
            index = index if number else stop
            number, size, ready_s = number + 1, size + order.size, max(ready_s, order.ready_s)
        elif order.kind == VISIT and can_unload and index == NONE:
            index = stop
        later = next_served(orders, stops, later, count, source)
    return index, number, size, ready_s


@lean_kernel
def next_served(orders: np.ndarray, stops: np.ndarray, after: int, count: int, source: int) -> int:
    """Return where an order from `source` is next served, or NONE if it is first visited again."""
    for position in range(after + 1, count):
        stop = stops[position]
        if orders[max(stop, ~stop)].source == source:
            return position if stop >= 0 else NONE
    return NONE


@lean_kernel
def awaits_loading(order: np.record) -> bool:
    """Whether an order has yet to be taken aboard at its origin."""
    return order.kind != VISIT and not order.aboard


@lean_kernel
def _fault(trace: np.ndarray, fault: int, order: int) -> tuple[float, int]:
    trace[0].fault, trace[0].culprit = fault, order
    return np.inf, 0
