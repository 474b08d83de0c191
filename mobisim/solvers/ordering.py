"""The best order of a few riders' stops, by branch and bound."""

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel, record, shared_kernel
from mobisim.network.speeds import arrives
from mobisim.solvers.insertion import least_cost
from mobisim.solvers.problem import Desk, Problem
from mobisim.solvers.timing import STRICT, TOLERANCE, leg_m, pace_of, service_cost, walk

MOST_RIDERS = 6
# The search's state after each stop, and when each other stop would come if it were next.
LEVEL = record(
    event_s=f"{2 * MOST_RIDERS}f8",
    clock_s="f8",
    load="f8",
    cost="f8",
    node="i4",
    left="i4",  # bits for the stops still to make
    untried="i4",
    needs="i4",  # unlike the rest, of stop n: the bit of a pickup that must come before it
)


@kernel
def new_levels() -> np.ndarray:
    """Return scratch space for `best_order`."""
    return np.zeros(2 * MOST_RIDERS + 1, LEVEL)


@shared_kernel
def best_order(
    problem: Problem,
    vehicle: int,
    stops: np.ndarray,
    count: int,
    bound: float,
    levels: np.ndarray,
    desk: Desk,
) -> float:
    """Put `stops` in their cheapest feasible order, and return its cost.

    That is infinite if no order costs less than `bound`. Limits and the riders' costs prune
    the search, and `walk` judges each order that gets through.
    """
    orders, crew, root = problem.orders, problem.crews[vehicle], levels[0]
    for place in range(count):
        desk.spare[place], levels[place].needs = stops[place], 0
        for other in range(count):
            if stops[place] >= 0 and stops[other] == ~stops[place]:
                levels[place].needs = 1 << other
    root.clock_s, root.load, root.cost, root.node = crew.ready_s, crew.load, 0.0, crew.node
    root.left, best, depth = (1 << count) - 1, np.inf, 0
    _branch(problem, crew, desk.spare, count, levels, root, bound)
    while depth >= 0:
        level = levels[depth]
        if not level.untried:
            depth -= 1
            continue
        place = _soonest(level, count)
        level.untried &= ~(1 << place)
        stop, child = desk.spare[place], levels[depth + 1]
        order, event_s = orders[max(stop, ~stop)], level.event_s[place]
        desk.trial[depth], child.left = stop, level.left & ~(1 << place)
        if stop < 0:
            child.node, child.clock_s = order.origin, event_s + order.collect_s
            child.load, child.cost = level.load + order.size, level.cost
        else:
            child.node, child.clock_s = order.destination, event_s + order.service_s
            child.load, child.cost = (
                level.load - order.size,
                level.cost + service_cost(problem, order, event_s),
            )
        if child.left:
            _branch(problem, crew, desk.spare, count, levels, child, bound)
            depth += 1
        elif child.cost < bound:
            cost = walk(problem, vehicle, desk.trial, count, desk.trial_trace, STRICT)[0]
            if cost < bound:
                best, bound = cost, cost - TOLERANCE
                for position in range(count):
                    stops[position] = desk.trial[position]
    return best if count else 0.0


@lean_kernel
def _branch(
    problem: Problem,
    crew: np.record,
    stops: np.ndarray,
    count: int,
    levels: np.ndarray,
    level: np.record,
    bound: float,
) -> None:
    """Mark the stops that may come next: none, if one is already out of reach or too dear."""
    least, untried, level.untried, pace = level.cost, 0, 0, pace_of(problem, crew)
    for place in range(count):
        if not level.left >> place & 1 or level.left & levels[place].needs:
            continue
        stop = stops[place]
        order = problem.orders[max(stop, ~stop)]
        length_m = leg_m(problem, crew, level.node, order.origin if stop < 0 else order.destination)
        arrive_s, pace = arrives(problem.speeds, pace, level.clock_s, length_m)
        level.event_s[place] = event_s = max(arrive_s, order.ready_s)
        if event_s > (order.pickup_limit_s if stop < 0 else order.limit_s) + TOLERANCE:
            return
        if stop < 0:
            least += least_cost(problem, crew, order, pace, event_s + order.collect_s)
        else:
            least += service_cost(problem, order, event_s)
        if stop >= 0 or level.load + order.size <= crew.capacity:
            untried |= 1 << place
    level.untried = untried if least < bound else 0


@lean_kernel
def _soonest(level: np.record, count: int) -> int:
    best = NONE
    for place in range(count):
        if level.untried >> place & 1 and (
            best == NONE or level.event_s[place] < level.event_s[best]
        ):
            best = place
    return best
