"""Find the insertions that a policy chooses among."""

import numpy as np

from mobisim.compiled import NONE, kernel, record
from mobisim.solvers.insertion import cheapest, insert, is_working, repeats_previous
from mobisim.solvers.problem import PICKUP, Desk, Plans, Problem
from mobisim.solvers.timing import LENIENT, STRICT, walk

OFFER = record(
    cost="f8",
    detour_s="f8",
    detour_m="f8",
    dropoff_s="f8",
    return_s="f8",
    vehicle="i4",
    load_at="i4",
    drop_at="i4",
    early_return="?",
)


@kernel
def find_offers(problem: Problem, plans: Plans, index: int, desk: Desk) -> np.ndarray:
    """Return each vehicle's cheapest insertion and, if it returns early, the best without."""
    offers, found = np.empty(2 * len(plans.length), OFFER), 0
    for vehicle in range(len(plans.length)):
        if not is_working(problem.crews[vehicle]):
            continue
        if problem.rules.wave_s and repeats_previous(problem, plans, vehicle):
            continue  # the fleet is unlimited
        stops, count = plans.stops[vehicle], plans.length[vehicle]
        for may_return in (True, False):
            cost, load_at, drop_at = cheapest(
                problem, vehicle, stops, count, index, np.inf, may_return, desk
            )
            if cost == np.inf:
                break
            offer = offers[found]
            found += 1
            offer.cost, offer.vehicle, offer.load_at, offer.drop_at = (
                cost,
                vehicle,
                load_at,
                drop_at,
            )
            aboard = (
                desk.trace[load_at - 1].aboard if load_at > 0 else problem.crews[vehicle].aboard
            )
            to_depot = load_at != NONE and problem.orders[index].kind != PICKUP
            offer.early_return = to_depot and aboard > 0
            length = insert(stops, count, index, load_at, drop_at, desk.trial)
            length = walk(problem, vehicle, desk.trial, length, desk.trial_trace, STRICT)[1]
            busy_s, length_m = workload(desk.trace, count)
            new_busy_s, new_length_m = workload(desk.trial_trace, length)
            offer.detour_s, offer.detour_m = new_busy_s - busy_s, new_length_m - length_m
            offer.detour_m /= problem.crews[vehicle].pace
            offer.return_s = desk.trial_trace[length].arrive_s
            for position in range(length):
                if desk.trial[position] == index:
                    offer.dropoff_s = desk.trial_trace[position].event_s
            if not offer.early_return:
                break
    return offers[:found]


@kernel
def workload(trace: np.ndarray, count: int) -> tuple[float, float]:
    """Return a traced route's seconds of driving and service, and its metres."""
    busy_s, length_m = trace[count].arrive_s - trace[count].depart_s, trace[count].length_m
    for step in trace[:count]:
        busy_s += step.arrive_s - step.depart_s + step.before_s + step.after_s
        length_m += step.length_m
    return busy_s, length_m


@kernel
def route_totals(problem: Problem, plans: Plans, desk: Desk) -> np.ndarray:
    """Return rows of each route's cost, seconds of work, and arrival home."""
    totals = np.empty((3, len(plans.length)))
    for vehicle in range(len(plans.length)):
        stops, count = plans.stops[vehicle], plans.length[vehicle]
        totals[0, vehicle] = walk(problem, vehicle, stops, count, desk.trace, LENIENT)[0]
        totals[1, vehicle] = workload(desk.trace, count)[0]
        totals[2, vehicle] = desk.trace[count].arrive_s
    return totals
