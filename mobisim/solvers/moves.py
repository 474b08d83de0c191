"""The moves of the annealing search. Each rewrites one or two routes; `walk` judges the result."""

from typing import NamedTuple, cast

import numpy as np

from mobisim.compiled import NONE, TRUE, lean_kernel, shared_kernel
from mobisim.solvers.insertion import cheapest, insert, remove
from mobisim.solvers.problem import VISIT, Desk, Plans, Problem
from mobisim.solvers.timing import STRICT, walk

LONGEST_STRING = 4
MOST_LOOSE = 2 * LONGEST_STRING + 4
FIRST, EITHER = cast(list[int], list(np.array([0, 2])))  # see `compiled.TRUE`


class Draft(NamedTuple):
    """The routes being rewritten: row 0 of `plans` is `vehicles[0]`'s, and so on.

    If `vehicles[1]` is NONE, the move keeps to one route. `loose` holds orders awaiting a place.
    """

    vehicles: np.ndarray
    plans: Plans
    loose: np.ndarray


@lean_kernel
def pick(rng: np.random.Generator, count: int) -> int:
    """Return a whole number below `count`."""
    return int(rng.random() * count)


@lean_kernel
def position_of(draft: Draft, side: int, order: int) -> int:
    """Return where an order stands in a route, or NONE."""
    for position in range(draft.plans.length[side]):
        if draft.plans.stops[side, position] == order:
            return position
    return NONE


@lean_kernel
def reverse(draft: Draft, first: int, last: int) -> bool:
    """2-opt: turn round the stops from `first` to `last`."""
    stops = draft.plans.stops[0]
    first, last = min(first, last), max(first, last)
    for step in range((last - first + 1) // 2):
        stops[first + step], stops[last - step] = stops[last - step], stops[first + step]
    return first < last


@lean_kernel
def shift(draft: Draft, old: int, new: int) -> bool:
    """Move one stop along its route."""
    stops, count = draft.plans.stops[0], draft.plans.length[0]
    stop = stops[old]
    insert(stops, remove(stops, count, old), stop, NONE, new, stops)
    return old != new


@lean_kernel
def toggle_loading(problem: Problem, draft: Draft, position: int) -> bool:
    """Join two trips by dropping a loading stop, or split one by adding it."""
    stops, length = draft.plans.stops[0], draft.plans.length
    if stops[position] < 0:
        length[0] = remove(stops, length[0], position)
        return True
    order = problem.orders[stops[position]]
    if order.aboard or length[0] == len(stops) or (order.kind == VISIT and not order.size):
        return False
    length[0] = insert(stops, length[0], ~stops[position], NONE, position, stops)
    return True


@lean_kernel
def cross(draft: Draft, cut: int, other_cut: int, scratch: np.ndarray) -> bool:
    """2-opt between routes: exchange their ends."""
    stops, length = draft.plans.stops, draft.plans.length
    tail, other_tail = length[0] - cut, length[1] - other_cut
    if max(cut + other_tail, other_cut + tail) > len(scratch):
        return False
    for step in range(tail):
        scratch[step] = stops[0, cut + step]
    for step in range(other_tail):
        stops[0, cut + step] = stops[1, other_cut + step]
    for step in range(tail):
        stops[1, other_cut + step] = scratch[step]
    length[0], length[1] = cut + other_tail, other_cut + tail
    return True


@lean_kernel
def loosen(draft: Draft, side: int, around: int, size: int, loose: int) -> int:
    """Move up to `size` orders near a position into `draft.loose`; return how many it now holds."""
    stops, length = draft.plans.stops[side], draft.plans.length
    position = max(0, around - (size - 1) // 2)
    while size and position < length[side]:
        if stops[position] < 0:
            position += 1
            continue
        draft.loose[loose] = stops[position]
        length[side] = remove(stops, length[side], position)
        loose, size = loose + 1, size - 1
    return loose


@shared_kernel
def settle(problem: Problem, draft: Draft, desk: Desk) -> bool:
    """Clear idle loading stops from both routes, and say whether they are still feasible."""
    for side in range(2):
        vehicle = draft.vehicles[side]
        if vehicle != NONE:
            stops, count = draft.plans.stops[side], draft.plans.length[side]
            cost, draft.plans.length[side] = walk(
                problem, vehicle, stops, count, desk.trace, STRICT
            )
            if cost == np.inf:
                return False
    return True


@shared_kernel
def place(problem: Problem, draft: Draft, index: int, sides: int, bound: float, desk: Desk) -> bool:
    """Insert an order where it costs least, and under `bound`: in route 0, 1 or `EITHER`."""
    order, plans = problem.orders[index], draft.plans
    pinned = order.vehicle != NONE and (order.aboard or not problem.rules.reassign)
    chosen = (NONE, NONE, NONE)
    for side in range(2):
        vehicle = draft.vehicles[side]
        if vehicle == NONE or sides == 1 - side or (pinned and order.vehicle != vehicle):
            continue
        stops, count = plans.stops[side], plans.length[side]
        added, load_at, drop_at = cheapest(problem, vehicle, stops, count, index, bound, TRUE, desk)
        if added < np.inf:
            bound, chosen = added, (side, load_at, drop_at)
    side, load_at, drop_at = chosen
    if side == NONE:
        return False
    stops = plans.stops[side]
    count = insert(stops, plans.length[side], index, load_at, drop_at, stops)
    if load_at != NONE:  # the new stop may have taken over all of another's cargo
        count = walk(problem, draft.vehicles[side], stops, count, desk.trace, STRICT)[1]
    plans.length[side] = count
    return True
