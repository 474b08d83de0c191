"""What a pooling policy answers, and the checks that an answer passes before it takes effect."""

from typing import Any, Protocol

import numpy as np

from mobisim.compiled import NONE, lean_kernel, shared_kernel
from mobisim.engine.decisions import BadDecision, Chosen
from mobisim.engine.pooling.driving import retime, turn
from mobisim.engine.pooling.state import Pool
from mobisim.engine.pooling.views import PoolingView
from mobisim.engine.taxi.answers import Habits, falls_through
from mobisim.engine.taxi.cruising import end_move
from mobisim.engine.taxi.decisions import Weights, chosen_rows
from mobisim.engine.taxi.rides import accept
from mobisim.engine.taxi.state import OPEN, State
from mobisim.solvers.insertion import remove
from mobisim.solvers.problem import Plans, Problem
from mobisim.solvers.timing import FAULTS, STRICT, walk

PROBLEMS = (
    *FAULTS,
    "has a route longer than its row, or a stop for {}, which is no known rider",
    "is given rider {}, who is in another route too, or no longer waits",
    "drops rider {}, who was accepted and is in no other route",
    "is off duty, and cannot take rider {}",
)
UNKNOWN, DOUBLED, LOST, OFF_DUTY = range(len(FAULTS), len(PROBLEMS))


class PoolingPolicy(Protocol):
    """Decides which riders share which vehicles.

    It may also have a method `start(city)`, which is called before each day.
    """

    def pool(self, view: PoolingView) -> Weights | Chosen | Plans: ...


def plans_of(decision: Any, view: PoolingView) -> Plans:
    """Check a decision's form, and return every vehicle's route under it."""
    if isinstance(decision, Weights | Chosen):
        return view.plans_with(chosen_rows(decision, view))
    if not isinstance(decision, Plans):
        raise BadDecision(
            f"pool must return Weights, Chosen or Plans, not {type(decision).__name__}"
        )
    stops, length = decision
    arrays = isinstance(stops, np.ndarray) and isinstance(length, np.ndarray)
    if not (
        arrays and stops.ndim == 2 and length.shape == stops.shape[:1] == (len(view.vehicles),)
    ):
        raise BadDecision("Plans needs a row for each vehicle; start from view.plans()")
    if stops.dtype != np.int32 or length.dtype != np.int64:
        raise BadDecision("Plans needs int32 stops and int64 lengths; start from view.plans()")
    if stops.flags.carray and length.flags.carray:  # writable too: adopting them edits them
        return decision
    return Plans(stops.copy(), length.copy())


@shared_kernel
def adopt(
    problem: Problem,
    state: State,
    pool: Pool,
    new: Plans,
    habits: Habits,
    now_s: float,
    promised_s: np.ndarray,
) -> int:
    """Take up the routes that differ; or change nothing, and return the first vehicle at fault."""
    changed, count = pool.changed, 0
    for vehicle in range(len(changed)):
        if _differs(pool.plans, new, vehicle):
            changed[count] = vehicle
            count += 1
    faulty = _first_fault(problem, state, pool, new, changed[:count])
    if faulty != NONE:
        return faulty
    for vehicle in changed[:count]:
        route = new.stops[vehicle]
        length = _take_on(problem, state, pool, vehicle, route, new.length[vehicle], habits, now_s)
        if not length or not pool.plans.length[vehicle] or route[0] != pool.plans.stops[vehicle, 0]:
            turn(state, pool, vehicle)
        if length:
            end_move(state.stops, state.vehicles[vehicle])
        for position in range(length):
            pool.plans.stops[vehicle, position] = route[position]
        if length or pool.plans.length[vehicle]:
            pool.plans.length[vehicle] = length
            retime(problem, state, pool, vehicle)
        for position in range(length if len(promised_s) else 0):
            if route[position] < 0 and np.isnan(promised_s[~route[position]]):
                promised_s[~route[position]] = pool.desk.trace[position].event_s
    return NONE


@lean_kernel
def _differs(old: Plans, new: Plans, vehicle: int) -> bool:
    if old.length[vehicle] != new.length[vehicle] or new.length[vehicle] > new.stops.shape[1]:
        return True
    for position in range(old.length[vehicle]):
        if old.stops[vehicle, position] != new.stops[vehicle, position]:
            return True
    return False


@shared_kernel
def _first_fault(
    problem: Problem, state: State, pool: Pool, new: Plans, changed: np.ndarray
) -> int:
    trace, riders = pool.desk.trace, pool.riders
    pool.counts[0].marks += 2
    held, placed = pool.counts[0].marks - 1, pool.counts[0].marks
    for vehicle in changed:
        for stop in pool.plans.stops[vehicle, : pool.plans.length[vehicle]]:
            riders[max(stop, ~stop)].mark = held
    for vehicle in changed:
        trace[0].fault, trace[0].culprit = UNKNOWN, NONE
        if not 0 <= new.length[vehicle] <= min(new.stops.shape[1], pool.plans.stops.shape[1]):
            return vehicle
        route = new.stops[vehicle, : new.length[vehicle]]
        away = state.drivers[vehicle].from_s > pool.crews[vehicle].ready_s
        for stop in route:
            index = trace[0].culprit = max(stop, ~stop)
            if index >= len(problem.orders) or not problem.orders[index].size:
                return vehicle
            if stop >= 0:
                waits = state.requests[index].status == OPEN and riders[index].mark != placed
                if not (waits or riders[index].mark == held):
                    trace[0].fault = DOUBLED
                    return vehicle
                if away and problem.orders[index].vehicle != vehicle:
                    trace[0].fault = OFF_DUTY
                    return vehicle
                riders[index].mark = placed
        cost, new.length[vehicle] = walk(problem, vehicle, route, len(route), trace, STRICT)
        if cost == np.inf:
            return vehicle
    for vehicle in changed:
        for stop in pool.plans.stops[vehicle, : pool.plans.length[vehicle]]:
            if stop >= 0 and riders[stop].mark == held:
                trace[0].fault, trace[0].culprit = LOST, stop
                return vehicle
    return NONE


@shared_kernel
def _take_on(
    problem: Problem,
    state: State,
    pool: Pool,
    vehicle: int,
    route: np.ndarray,
    length: int,
    habits: Habits,
    now_s: float,
) -> int:
    """Make a route's riders this vehicle's; return its length without those who fall through."""
    trace = pool.desk.trace
    if habits.decline_share or habits.decline_per_s or habits.cancel_per_s:
        walk(problem, vehicle, route, length, trace, STRICT)
    for position in range(length - 1, -1, -1):
        if route[position] >= 0:
            continue
        index = ~route[position]
        request = state.requests[index]
        if request.status != OPEN:
            state.drivers[request.vehicle].income -= request.fare
            state.drivers[vehicle].income += request.fare
        elif falls_through(state, habits, index, vehicle, now_s, trace[position].event_s):
            for later in range(length - 1, position - 1, -1):
                if max(route[later], ~route[later]) == index:
                    length = remove(route, length, later)
            continue
        else:
            accept(state, index, vehicle, now_s)
        request.vehicle = pool.orders[index].vehicle = vehicle
    return length
