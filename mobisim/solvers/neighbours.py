"""Choose a move of the annealing search, and the orders and vehicles that it acts on."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel, shared_kernel
from mobisim.network.distances import road_m
from mobisim.solvers import moves
from mobisim.solvers.insertion import is_working, remove, repeats_previous
from mobisim.solvers.moves import EITHER, FIRST, LONGEST_STRING, Draft, pick
from mobisim.solvers.problem import PICKUP, Desk, Plans, Problem

SPARE_VEHICLES = 4  # of many that are idle and alike, this many take part
# The moves' shares, added up: relocate, swap, rebuild, 2-opt across and within, shift, reload.
RELOCATE, SWAP, REBUILD, CROSS, REVERSE, SHIFT = 0.25, 0.4, 0.6, 0.68, 0.76, 0.92


class Cast(NamedTuple):
    """Who takes part in a search."""

    orders: np.ndarray  # the optional ones first
    optional: int
    vehicles: np.ndarray
    vehicle_of: np.ndarray  # by order; NONE if it is left out
    is_optional: np.ndarray


@kernel
def cast_of(problem: Problem, plans: Plans, optional: np.ndarray) -> Cast:
    """List the planned and optional orders, and the vehicles that could take one."""
    vehicle_of = np.full(len(problem.orders), NONE, np.int64)
    is_optional = np.zeros(len(problem.orders), np.bool_)
    orders, vehicles = np.empty(len(vehicle_of), np.int64), np.empty(len(plans.length), np.int64)
    count, last_s = 0, 0.0
    for index in optional:
        orders[count], is_optional[index] = index, True
        count, last_s = count + 1, max(last_s, _last_call_s(problem.orders[index]))
    for vehicle in range(len(plans.length)):
        for stop in plans.stops[vehicle, : plans.length[vehicle]]:
            if stop >= 0:
                vehicle_of[stop], last_s = vehicle, max(last_s, _last_call_s(problem.orders[stop]))
                if not is_optional[stop]:
                    orders[count] = stop
                    count += 1
    working = alike = 0
    for vehicle in range(len(plans.length)):
        crew = problem.crews[vehicle]
        alike = alike + 1 if repeats_previous(problem, plans, vehicle) else 0
        spare = is_working(crew) and crew.ready_s < last_s and alike < SPARE_VEHICLES
        if plans.length[vehicle] or spare:
            vehicles[working] = vehicle
            working += 1
    return Cast(orders[:count], len(optional), vehicles[:working], vehicle_of, is_optional)


@shared_kernel
def propose(
    problem: Problem,
    plans: Plans,
    cast: Cast,
    draft: Draft,
    desk: Desk,
    rng: np.random.Generator,
) -> bool:
    """Write a random neighbour of `plans` into `draft`, or give up."""
    among = cast.optional if cast.optional and rng.random() < 0.2 else len(cast.orders)
    order = cast.orders[pick(rng, among)]
    vehicle, move = cast.vehicle_of[order], rng.random()
    if vehicle == NONE:
        return _rebuild(problem, plans, cast, draft, desk, rng, order)
    if cast.is_optional[order] and rng.random() < 0.1:
        _start(plans, draft, vehicle, NONE)
        position = moves.position_of(draft, 0, order)
        draft.plans.length[0] = remove(draft.plans.stops[0], draft.plans.length[0], position)
        return True
    if move >= CROSS:
        _start(plans, draft, vehicle, NONE)
        count = draft.plans.length[0]
        here = pick(rng, count)
        if move >= SHIFT:
            return moves.toggle_loading(problem, draft, here)
        low, high = max(0, here - 6), min(count, here + 7)
        there = low + pick(rng, high - low)
        return (
            moves.reverse(draft, here, there) if move < REVERSE else moves.shift(draft, here, there)
        )
    if SWAP <= move < REBUILD:
        return _rebuild(problem, plans, cast, draft, desk, rng, order)

    other, partner = _neighbour(problem, cast, order, rng)
    held = problem.orders[order].vehicle != NONE
    if move < SWAP and held and (problem.orders[order].aboard or not problem.rules.reassign):
        other = vehicle
    _start(plans, draft, vehicle, other)
    here, side = moves.position_of(draft, 0, order), int(other != vehicle)
    there = _anchor(draft, side, partner, rng)
    if move >= REBUILD:
        return side == 1 and moves.cross(draft, here + pick(rng, 2), there, desk.trial)
    loose = moves.loosen(draft, 0, here, 1, 0)
    if move >= RELOCATE:
        loose = moves.loosen(draft, side, there, 1, loose)
    return (
        moves.settle(problem, draft, desk)
        and moves.place(problem, draft, order, side, np.inf, desk)
        and (loose == 1 or moves.place(problem, draft, draft.loose[1], FIRST, np.inf, desk))
    )


@shared_kernel
def _rebuild(
    problem: Problem,
    plans: Plans,
    cast: Cast,
    draft: Draft,
    desk: Desk,
    rng: np.random.Generator,
    order: int,
) -> bool:
    """Take out strings of stops near `order`, and put them back among some left-out orders."""
    vehicle, anchor, loose = cast.vehicle_of[order], order, 0
    if vehicle == NONE:
        vehicle, anchor = _neighbour(problem, cast, order, rng)
        draft.loose[0], loose = order, 1
    first = loose  # the left-out order gets the first choice
    other, partner = _neighbour(problem, cast, order, rng)
    _start(plans, draft, vehicle, other)
    for side in range(1 + (other != vehicle)):
        around = _anchor(draft, side, partner if side else anchor, rng)
        loose = moves.loosen(draft, side, around, pick(rng, LONGEST_STRING + 1), loose)
    if cast.optional > 1:
        extra, gap = NONE, np.inf
        for _ in range(8):
            found = cast.orders[pick(rng, cast.optional)]
            if cast.vehicle_of[found] == NONE and found != order:
                found_gap = _gap(problem, order, found)
                if found_gap < gap:
                    extra, gap = found, found_gap
        if extra != NONE:
            draft.loose[loose] = extra
            loose += 1
    if not loose or not moves.settle(problem, draft, desk):
        return False
    for done in range(loose):
        turn = done if done < first else done + pick(rng, loose - done)
        index, draft.loose[turn] = draft.loose[turn], draft.loose[done]
        bound = problem.rules.rejection if cast.is_optional[index] else np.inf
        placed = moves.place(problem, draft, index, EITHER, bound, desk)
        if not placed and (done < first or not cast.is_optional[index]):
            return False
    return True


@shared_kernel
def _neighbour(
    problem: Problem, cast: Cast, order: int, rng: np.random.Generator
) -> tuple[int, int]:
    """Return a vehicle that may suit `order` and, if that is why, its order that is near."""
    tries, nearest, partner, vehicle = 1 + len(cast.vehicles) // 8, np.inf, NONE, NONE
    if rng.random() < 0.65:
        for _ in range(min(2 * tries, 16) + 1):
            found = cast.orders[pick(rng, len(cast.orders))]
            if found != order and cast.vehicle_of[found] != NONE:
                gap = _gap(problem, order, found)
                if gap < nearest:
                    nearest, partner, vehicle = gap, found, cast.vehicle_of[found]
    if vehicle == NONE:
        wanted = problem.orders[order]
        target = wanted.origin if wanted.kind == PICKUP else wanted.destination
        for _ in range(1 + pick(rng, min(tries, 16))):
            found = cast.vehicles[pick(rng, len(cast.vehicles))]
            crew = problem.crews[found]
            gap = road_m(problem.distances, crew.node, target) / _speed_ms(problem)
            gap += max(0.0, crew.ready_s - wanted.earliest_s)
            if gap < nearest:
                nearest, vehicle = gap, found
    return vehicle, partner


@lean_kernel
def _last_call_s(order: np.record) -> float:
    """Return when a shift starts too late to be worth trying for an order."""
    return min(order.limit_s, max(order.due_s, order.ready_s) + 1800)


@lean_kernel
def _gap(problem: Problem, one: int, other: int) -> float:
    """Return how far apart two orders are in place and time, in seconds."""
    first, second = problem.orders[one], problem.orders[other]
    length_m = road_m(problem.distances, second.destination, first.destination)
    if first.kind == PICKUP:  # a vehicle that ends near its origin suits it too
        length_m = min(length_m, road_m(problem.distances, second.destination, first.origin))
    return length_m / _speed_ms(problem) + 0.3 * abs(first.earliest_s - second.earliest_s)


@lean_kernel
def _speed_ms(problem: Problem) -> float:
    return problem.speeds.hourly_ms[12]


@lean_kernel
def _anchor(draft: Draft, side: int, order: int, rng: np.random.Generator) -> int:
    position = NONE if order == NONE else moves.position_of(draft, side, order)
    return pick(rng, draft.plans.length[side]) if position == NONE else position


@lean_kernel
def _start(plans: Plans, draft: Draft, vehicle: int, other: int) -> None:
    draft.vehicles[0], draft.vehicles[1] = vehicle, NONE if other == vehicle else other
    copy_route(plans, vehicle, draft.plans, 0)
    if draft.vehicles[1] != NONE:
        copy_route(plans, other, draft.plans, 1)


@lean_kernel
def copy_route(source: Plans, row: int, target: Plans, target_row: int) -> None:
    """Overwrite one route with another."""
    target.length[target_row] = source.length[row]
    for position in range(source.length[row]):
        target.stops[target_row, position] = source.stops[row, position]
