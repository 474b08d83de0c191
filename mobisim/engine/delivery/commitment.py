"""As time passes, the first stops of each route become final."""

import numpy as np

from mobisim.compiled import NONE, shared_kernel
from mobisim.engine.delivery.state import (
    DELIVERING,
    HOMEWARD,
    LOADING,
    PICKING_UP,
    TO_DEPOT,
    VISITING,
    State,
)
from mobisim.engine.plans import append_stop, move_vehicles
from mobisim.network.speeds import sets_out
from mobisim.solvers.insertion import remove
from mobisim.solvers.problem import PICKUP, VISIT, Problem
from mobisim.solvers.timing import LENIENT, awaits_loading, next_served, pace_of, walk


@shared_kernel
def advance(problem: Problem, state: State, then_s: float, now_s: float, horizon_s: float) -> None:
    """Commit every stop that vehicles have set out for since `then_s`, and before `now_s`."""
    rules, delayed = problem.rules, len(state.delays) > 0
    for vehicle in range(len(state.crews)):
        crew, duty = state.crews[vehicle], state.duties[vehicle]
        if delayed:  # set aside the guess that planners were given
            crew.idle_s = state.vehicles[vehicle].free_s
            crew.ready_s = max(crew.idle_s, then_s)
            schedule(problem, state, vehicle, horizon_s)
        while duty.commit_s < now_s:
            _commit(problem, state, vehicle)
            while rules.final_trips and crew.aboard:
                _commit(problem, state, vehicle)
            schedule(problem, state, vehicle, horizon_s)
        if now_s < np.inf:
            crew.ready_s = max(crew.ready_s, now_s + rules.wave_s)
            if delayed:
                _expect(problem, state, vehicle, now_s)
    move_vehicles(state, now_s)


@shared_kernel
def schedule(problem: Problem, state: State, vehicle: int, horizon_s: float) -> None:
    """Note when a vehicle must next commit to something, given its route."""
    crew, duty, rules = state.crews[vehicle], state.duties[vehicle], problem.rules
    step = state.desk.trace[0]
    if _trace(problem, state, vehicle):
        duty.commit_s = step.depart_s
        if _kind(problem, state, vehicle) == LOADING:
            duty.commit_s = step.event_s - step.before_s
        if rules.wave_s:
            duty.commit_s = duty.planned_s
    elif crew.home == NONE or (crew.resting and crew.node == crew.home):
        duty.commit_s = np.inf
    elif rules.return_when_idle:
        duty.commit_s = crew.ready_s
    else:
        last_s = sets_out(problem.speeds, pace_of(problem, crew), duty.end_s, step.length_m)[0]
        duty.commit_s = max(crew.ready_s, min(horizon_s, last_s))


@shared_kernel
def _trace(problem: Problem, state: State, vehicle: int) -> int:
    stops, length = state.plans.stops[vehicle], state.plans.length
    count = walk(problem, vehicle, stops, length[vehicle], state.desk.trace, LENIENT)[1]
    length[vehicle] = count
    return count


@shared_kernel
def _kind(problem: Problem, state: State, vehicle: int) -> int:
    """Return what a vehicle's next leg is for."""
    if not state.plans.length[vehicle]:
        return HOMEWARD
    stop, crew = state.plans.stops[vehicle, 0], state.crews[vehicle]
    order = problem.orders[max(stop, ~stop)]
    if stop >= 0:
        return VISITING if order.kind == VISIT else DELIVERING
    if order.kind == PICKUP:
        return PICKING_UP
    # What is loaded at a depot stays open until the vehicle is there.
    return LOADING if crew.resting and crew.node == order.origin else TO_DEPOT


@shared_kernel
def _commit(problem: Problem, state: State, vehicle: int) -> None:
    """Move a vehicle's next leg from its route to its chain of committed stops."""
    crew, duty, route = state.crews[vehicle], state.duties[vehicle], state.plans.stops[vehicle]
    if not state.plans.length[vehicle]:
        crew.ready_s = duty.commit_s
    count, kind = _trace(problem, state, vehicle), _kind(problem, state, vehicle)
    step, index = state.desk.trace[0], state.counts[0].stops
    stop, call = state.stops[index], state.calls[index]
    state.counts[0].stops += 1
    order = duty.last_order if kind == HOMEWARD else max(route[0], ~route[0])

    stop.node, stop.length_m, stop.boarding = step.node, step.length_m / crew.pace, 0
    crew.range_m -= step.length_m
    stop.depart_s, stop.arrive_s = step.depart_s, step.arrive_s
    if kind == LOADING:
        stop.depart_s = stop.arrive_s = step.event_s - step.before_s
    call.kind, call.order, call.load, call.wait_s = kind, order, crew.load, step.wait_s
    call.expected_s = stop.arrive_s
    if len(state.delays):
        factor = state.delays[order, 2 if kind == HOMEWARD else int(route[0] >= 0)]
        stop.arrive_s = stop.depart_s + (stop.arrive_s - stop.depart_s) * factor
    if kind in (HOMEWARD, TO_DEPOT):
        call.order, call.opens_s, call.before_s, call.after_s = NONE, 0.0, 0.0, crew.charge_s
    else:
        call.opens_s, call.before_s, call.after_s = step.event_s, step.before_s, step.after_s
        if len(state.delays) and kind != LOADING:
            call.opens_s = step.opens_s
    event_s = max(stop.arrive_s + call.before_s, call.opens_s)
    if len(state.delays):
        call.wait_s += event_s - call.before_s - stop.arrive_s

    if kind in (HOMEWARD, TO_DEPOT):
        crew.load, crew.gathered = crew.load - crew.gathered, 0.0
    else:
        if route[0] >= 0:
            state.orders[order].aboard, state.outcomes[order].dropoff_s = False, event_s
            crew.gathered += step.load - crew.load if kind == VISITING else 0.0
        else:
            _load(state, route, count, event_s)
        stop.boarding = step.aboard - crew.aboard
        crew.load, crew.aboard, crew.hold_s = step.load, step.aboard, 0.0
        state.plans.length[vehicle] = remove(route, count, 0)
    duty.last_order = order
    crew.node, crew.resting = step.node, kind in (HOMEWARD, TO_DEPOT, LOADING)
    crew.ready_s = crew.idle_s = event_s + call.after_s
    if problem.rules.one_trip and kind in (LOADING, HOMEWARD):
        crew.last_pickup_s = -np.inf
    append_stop(state.stops, index, state.vehicles[vehicle], crew.ready_s)


@shared_kernel
def _load(state: State, route: np.ndarray, count: int, event_s: float) -> None:
    orders, source = state.orders, state.orders[~route[0]].source
    position = next_served(orders, route, 0, count, source)
    while position != NONE:
        stop = route[position]
        if awaits_loading(orders[stop]):
            orders[stop].aboard, state.outcomes[stop].pickup_s = True, event_s
        position = next_served(orders, route, position, count, source)


@shared_kernel
def _expect(problem: Problem, state: State, vehicle: int, now_s: float) -> None:
    """Hide a delay that is not yet known, and excuse the lateness that known ones cause."""
    crew, moving, trace = state.crews[vehicle], state.vehicles[vehicle], state.desk.trace
    if moving.last_stop != NONE and state.stops[moving.last_stop].arrive_s > now_s:
        call = state.calls[moving.last_stop]
        event_s = max(max(call.expected_s, now_s) + call.before_s, call.opens_s)
        crew.ready_s = crew.idle_s = event_s + call.after_s
    count = _trace(problem, state, vehicle)
    for position in range(count):
        stop = state.plans.stops[vehicle, position]
        if stop >= 0 and problem.rules.hard_windows:
            order = state.orders[stop]
            order.limit_s = max(order.due_s, trace[position].event_s)
    home_s = trace[count].arrive_s if count else 0.0
    crew.end_s = max(state.duties[vehicle].end_s, home_s)
