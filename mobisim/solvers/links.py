"""Link riders to the vehicles that could take them: the request-vehicle graph of pooling."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, ZERO, kernel, lean_kernel
from mobisim.solvers.insertion import insert, orders_in, remove
from mobisim.solvers.ordering import best_order
from mobisim.solvers.problem import Plans, Problem
from mobisim.solvers.ranking import rank
from mobisim.solvers.sharing import Board, Nearby, try_rider

MOST_LINKS = 62  # a vehicle's riders are the bits of one number
CROWDING_S = 10.0  # for each link that a vehicle has, or a crowd would all pick the same few
SURE_LINKS = 3


class Limits(NamedTuple):
    """Counts, never running times, so that a run repeats."""

    links: int  # vehicles for each rider
    trips: int  # for each vehicle, beyond those of one rider
    size: int  # riders in a trip
    exhaustive: int  # routes with up to this many riders are tried in every order
    margin_s: float  # the extra delay at which an accepted rider is still linked to a vehicle


class Links(NamedTuple):
    """Vehicle v may take the rows `riders[v, :size[v]]` of `Nearby.riders`, cheapest first."""

    riders: np.ndarray
    cost: np.ndarray
    size: np.ndarray


@kernel
def find_links(
    problem: Problem, plans: Plans, nearby: Nearby, board: Board, limits: Limits, levels: np.ndarray
) -> tuple[Links, Plans]:
    """Return the links, and the routes without the riders who might change vehicle.

    New riders come first in `nearby`. One with under `SURE_LINKS` links to vehicles that nobody
    waits for may displace those who wait for the others, whatever the margin.
    """
    shape = len(plans.length), MOST_LINKS
    links = Links(np.empty(shape, np.int64), np.empty(shape), np.zeros(shape[0], np.int64))
    best, best_cost = np.empty(limits.links, np.int64), np.empty(limits.links)
    bare = _without(plans, nearby.riders, problem.orders)
    margin_s = np.full(shape[0], limits.margin_s)
    movable, size = np.empty_like(nearby.riders), 0
    board.surveyed.fill(False)
    for row, rider in enumerate(nearby.riders):
        own, most = ZERO + problem.orders[rider].vehicle, np.inf
        if own != NONE:
            most = _added(problem, bare, own, rider, np.inf, limits.exhaustive, board, levels)
            most += margin_s[own]
        found, sure = ZERO, 0
        for place, vehicle in enumerate(nearby.vehicles[row, : nearby.found[row]]):
            if vehicle == own:
                continue
            crowding = CROWDING_S * links.size[vehicle]
            bound = min(most, best_cost[-1] - crowding) if found == len(best) else most
            exhaustive = limits.exhaustive * (place < len(best))
            added = _added(problem, bare, vehicle, rider, bound, exhaustive, board, levels)
            if added < bound:
                found = rank(best, best_cost, found, vehicle, added + crowding)
        for place, vehicle in enumerate(best[:found]):
            _link(links, vehicle, row, best_cost[place] - CROWDING_S * links.size[vehicle])
            sure += bare.length[vehicle] == plans.length[vehicle]
        if own == NONE and sure < SURE_LINKS:
            for vehicle in best[:found]:
                margin_s[vehicle] = np.inf
        elif own != NONE and found:
            _link(links, own, row, -np.inf)
            movable[size] = rider
            size += 1
    return links, _without(plans, movable[:size], problem.orders)


@kernel
def _without(plans: Plans, riders: np.ndarray, orders: np.ndarray) -> Plans:
    stops, length = plans.stops.copy(), plans.length.copy()
    for rider in riders:
        vehicle = orders[rider].vehicle
        for position in range(length[vehicle] - 1 if vehicle != NONE else -1, -1, -1):
            if max(stops[vehicle, position], ~stops[vehicle, position]) == rider:
                length[vehicle] = remove(stops[vehicle], length[vehicle], position)
    return Plans(stops, length)


@lean_kernel
def _link(links: Links, vehicle: int, row: int, cost: float) -> None:
    size = links.size
    size[vehicle] = rank(links.riders[vehicle], links.cost[vehicle], size[vehicle], row, cost)


@lean_kernel
def _added(
    problem: Problem,
    plans: Plans,
    vehicle: int,
    rider: int,
    bound: float,
    exhaustive: int,
    board: Board,
    levels: np.ndarray,
) -> float:
    """Return what a rider adds to a route: by insertion, or failing that in any order."""
    stops, count, desk = plans.stops[vehicle], plans.length[vehicle], board.desk
    added = try_rider(problem, plans, board, vehicle, rider, bound)[0]
    if (
        added < np.inf
        or not board.surveyed[vehicle]
        or not 2 <= orders_in(stops, count) < exhaustive
    ):
        return added
    cost = board.surveys[vehicle].cost
    insert(stops, count, rider, count, count, desk.trial)
    return best_order(problem, vehicle, desk.trial, count + 2, cost + bound, levels, desk) - cost
