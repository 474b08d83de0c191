"""A value network over routes, evaluated inside the search.

Each route's features pass through two layers; the fleet's mean code passes through two more. A
move changes at most two routes, so only their codes are computed again.
"""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import kernel, shared_kernel, vector_kernel
from mobisim.network.speeds import HOUR_S
from mobisim.solvers.problem import PICKUP, Desk, Plans, Problem
from mobisim.solvers.timing import LENIENT, walk

# The day ahead is cut at these shares of its span, more finely where it is near.
CUTS = (0.04, 0.08, 0.13, 0.19, 0.26, 0.36, 0.5, 0.7)
SUMMARY = 16
FEATURES = SUMMARY + 4 * len(CUTS)


class RouteValue(NamedTuple):
    """float32 layers, each (inputs + 1, outputs) with the bias last, and their inputs' scales."""

    first: np.ndarray
    second: np.ndarray
    third: np.ndarray
    last: np.ndarray
    unit: float = 0.0  # the cost that an output of 1 stands for, for each vehicle
    now_s: float = 0.0
    span_s: float = 1.0  # the working day
    east_m: float = 0.0  # the middle of the served area
    north_m: float = 0.0
    radius_m: float = 1.0


NO_VALUE = RouteValue(*np.zeros((4, 1, 0), np.float32))


@shared_kernel
def describe(
    problem: Problem,
    value: RouteValue,
    vehicle: int,
    stops: np.ndarray,
    count: int,
    trace: np.ndarray,
    features: np.ndarray,
) -> None:
    """Summarise a route that `walk` has just traced.

    After the totals come, for each stretch of the day ahead, the share of it that is taken, where
    the vehicle is at its end, and how much delay the rest of the route could then absorb.
    """
    crew, now_s, span_s = problem.crews[vehicle], value.now_s, value.span_s
    home = trace[count]
    drive_s, wait_s, late_s = home.arrive_s - home.depart_s, 0.0, 0.0
    reloads = unloaded = 0
    reload_s, slack_s = home.arrive_s, min(crew.end_s - home.arrive_s, span_s)
    home.latest_s = slack_s  # reused here for slack
    for position in range(count - 1, -1, -1):
        step, stop = trace[position], stops[position]
        drive_s, wait_s = drive_s + step.arrive_s - step.depart_s, wait_s + step.wait_s
        late_s += max(0.0, step.event_s - step.due_s)
        if stop >= 0:
            unloaded += not problem.orders[stop].aboard
        elif problem.orders[~stop].kind != PICKUP:
            reloads, reload_s = reloads + 1, step.event_s
        free_s = trace[position - 1].event_s + trace[position - 1].after_s if position else 0.0
        pause_s = step.depart_s - max(free_s, crew.ready_s)
        pause_s += step.event_s - step.before_s - step.arrive_s
        step.latest_s = slack_s = pause_s + max(0.0, min(slack_s, step.due_s - step.event_s))

    features[0], features[1] = now_s / span_s, (crew.ready_s - now_s) / HOUR_S
    features[2], features[3] = 4 * drive_s / span_s, 4 * wait_s / span_s
    features[4], features[5] = np.sqrt(late_s / HOUR_S), count / 16
    features[6], features[7] = unloaded / 16, reloads / 4
    features[8], features[9] = (reload_s - now_s) / span_s * 4, (home.depart_s - now_s) / span_s
    features[10] = min(1.0, max(0.0, crew.end_s - now_s) / span_s)
    features[11], features[12] = crew.resting, crew.flight_ms > 0
    features[13], features[14] = crew.aboard / 8, home.depart_s / span_s
    features[15] = 0.0 if crew.resting else min(2.0, (crew.ready_s - crew.idle_s) / HOUR_S)

    position, node, start_s = 0, crew.node, now_s
    for stretch in range(len(CUTS)):
        end_s = now_s + CUTS[stretch] * span_s
        busy_s = _overlap_s(now_s, crew.ready_s, start_s, end_s)
        while True:
            step = trace[position]
            busy_s += _overlap_s(step.depart_s, step.arrive_s, start_s, end_s)
            if position == count or step.depart_s >= end_s:
                break
            node, leave_s = step.node, step.event_s + step.after_s
            busy_s += _overlap_s(step.event_s - step.before_s, leave_s, start_s, end_s)
            if leave_s > end_s:
                break
            position += 1
        slot = SUMMARY + 4 * stretch
        features[slot] = busy_s / (end_s - start_s)
        features[slot + 1] = (problem.xy_m[node, 0] - value.east_m) / value.radius_m
        features[slot + 2] = (problem.xy_m[node, 1] - value.north_m) / value.radius_m
        slack_s = trace[position].latest_s
        features[slot + 3] = slack_s / (abs(slack_s) + HOUR_S)
        start_s = end_s


@vector_kernel
def _overlap_s(start_s: float, end_s: float, other_start_s: float, other_end_s: float) -> float:
    return max(0.0, min(end_s, other_end_s) - max(start_s, other_start_s))


@vector_kernel
def _layer(weights: np.ndarray, inputs: np.ndarray, scale: np.float32, outputs: np.ndarray) -> None:
    count, width = len(weights) - 1, weights.shape[1]
    for unit in range(width):
        outputs[unit] = weights[count, unit]
    for row in range(0, count, 4):  # four rows a pass keep the sums in registers
        a, b = inputs[row] * scale, inputs[row + 1] * scale
        c, d = inputs[row + 2] * scale, inputs[row + 3] * scale
        for unit in range(width):
            outputs[unit] += (a * weights[row, unit] + b * weights[row + 1, unit]) + (
                c * weights[row + 2, unit] + d * weights[row + 3, unit]
            )
    for unit in range(width):
        outputs[unit] = max(outputs[unit], np.float32(0))


@vector_kernel
def embed(value: RouteValue, features: np.ndarray, hidden: np.ndarray, code: np.ndarray) -> None:
    """Write one route's code."""
    _layer(value.first, features, np.float32(1), hidden)
    _layer(value.second, hidden, np.float32(1), code)


@vector_kernel
def fleet_value(value: RouteValue, pooled: np.ndarray, vehicles: int, hidden: np.ndarray) -> float:
    """Return the expected later cost, up to a constant, from the sum of the routes' codes."""
    _layer(value.third, pooled, np.float32(1 / vehicles), hidden)
    total = 0.0
    for unit in range(len(value.last) - 1):
        total += hidden[unit] * value.last[unit, 0]
    return total * value.unit * vehicles


@kernel
def survey(
    problem: Problem, plans: Plans, value: RouteValue, desk: Desk
) -> tuple[float, np.ndarray, int]:
    """Return the plans' cost, each route's features, and how many orders are planned."""
    cost, planned, features = 0.0, 0, np.zeros((len(plans.length), FEATURES), np.float32)
    for vehicle in range(len(plans.length)):
        stops, count = plans.stops[vehicle], plans.length[vehicle]
        cost += walk(problem, vehicle, stops, count, desk.trace, LENIENT)[0]
        describe(problem, value, vehicle, stops, count, desk.trace, features[vehicle])
        for stop in stops[:count]:
            planned += stop >= 0
    return cost, features, planned
