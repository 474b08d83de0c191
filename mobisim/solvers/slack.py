"""How much later each stop of a timed route could be, and at what cost."""

import numpy as np

from mobisim.compiled import lean_kernel, shared_kernel
from mobisim.network.speeds import HOUR_S, sets_out, speed_in
from mobisim.solvers.problem import Problem
from mobisim.solvers.timing import STRICT, TOLERANCE, cost_per_m, pace_of, walk


@shared_kernel
def survey(
    problem: Problem,
    vehicle: int,
    stops: np.ndarray,
    count: int,
    trace: np.ndarray,
    found: np.record,
) -> None:
    """Fill `trace` and `found` with what any insertion into a route needs to know."""
    rules, crew = problem.rules, problem.crews[vehicle]
    found.cost, found.count = walk(problem, vehicle, stops, count, trace, STRICT)
    if found.cost < np.inf:
        found.saving = rules.waiting_per_s * look_back(problem, crew, trace, found.count)
        low_ms, top_ms = _speeds_ms(problem, crew, trace[found.count].arrive_s)
        _knock_on(problem, crew, stops, trace, found.count, rules.lone_pickups * low_ms / top_ms)
        found.per_m = cost_per_m(problem, crew) + rules.driving_per_s / top_ms


@lean_kernel
def look_back(problem: Problem, crew: np.record, trace: np.ndarray, count: int) -> float:
    """Fill in each stop's latest arrival, and return the route's waiting time."""
    trace[count].latest_s, wait_s, pace = crew.end_s, 0.0, pace_of(problem, crew)
    for position in range(count - 1, -1, -1):
        step, following = trace[position], trace[position + 1]
        leave_s, pace = sets_out(problem.speeds, pace, following.latest_s, following.length_m)
        step.latest_s = min(step.limit_s, leave_s - step.after_s) - step.before_s
        wait_s += step.wait_s
    return wait_s


@lean_kernel
def _knock_on(
    problem: Problem, crew: np.record, stops: np.ndarray, trace: np.ndarray, count: int, kept: float
) -> None:
    """Fill in what lateness costs at each stop, if at least the share `kept` of it carries on."""
    rules, trace[count].knock_on = problem.rules, 0.0
    for position in range(count - 1, -1, -1):
        step, rate = trace[position], trace[position + 1].knock_on
        if stops[position] >= 0:
            rate += kept * (rules.lead_per_s + rules.late_per_s * (step.event_s >= step.due_s))
        could_leave_s = trace[position - 1].free_s if position else crew.ready_s
        spare_s = step.depart_s - could_leave_s + step.event_s - step.before_s - step.arrive_s
        step.knock_on = 0.0 if spare_s > TOLERANCE else rate


@lean_kernel
def _speeds_ms(problem: Problem, crew: np.record, until_s: float) -> tuple[float, float]:
    """Return the least and best speeds of the route's hours and the next."""
    speeds, low_ms, top_ms = problem.speeds, np.inf, 0.0
    if crew.flight_ms:
        return crew.flight_ms, crew.flight_ms
    first = int((crew.ready_s + speeds.start_s) / HOUR_S)
    for hour in range(first, min(first + 24, int((until_s + speeds.start_s) / HOUR_S) + 2)):
        speed_ms = speed_in(speeds, hour)
        low_ms, top_ms = min(low_ms, speed_ms), max(top_ms, speed_ms)
    return low_ms, top_ms
