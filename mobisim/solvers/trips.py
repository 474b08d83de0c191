"""The groups of riders that each vehicle could take: the graph of Alonso-Mora (PNAS 2017)."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import TRUE, ZERO, kernel, lean_kernel, record, shared_kernel
from mobisim.network.distances import road_m
from mobisim.network.speeds import arrival_s
from mobisim.solvers.insertion import cheapest, insert, orders_in
from mobisim.solvers.links import Limits, find_links
from mobisim.solvers.ordering import best_order, new_levels
from mobisim.solvers.problem import Desk, Plans, Problem
from mobisim.solvers.sharing import Board, Nearby
from mobisim.solvers.timing import LENIENT, STRICT, TOLERANCE, walk

TRIP = record(cost="f8", group="i8", vehicle="i4", size="i4", length="i8", kept="?")


class Trips(NamedTuple):
    """Each vehicle's trips lie together, and the last of them is `kept`: its route as it stands.

    Attributes
    ----------
    rows : `TRIP` records.
    riders : (trips, size) rows of `Nearby.riders`; a kept trip's may be more than `Limits.size`.
    stops : (trips, width) the whole route.
    """

    rows: np.ndarray
    riders: np.ndarray
    stops: np.ndarray


@kernel
def movable_riders(plans: Plans, most: int) -> np.ndarray:
    """Return the riders who wait for a vehicle, where no more than `most` wait for theirs."""
    riders, size = np.empty(plans.length.sum(), np.int64), 0
    for vehicle in range(len(plans.length)):
        first = size
        for stop in plans.stops[vehicle, : plans.length[vehicle]]:
            riders[size] = ~stop
            size += stop < 0
        size = size if size - first <= most else first
    return riders[:size]


@kernel
def find_trips(
    problem: Problem, plans: Plans, nearby: Nearby, board: Board, limits: Limits
) -> Trips:
    """List the trips of every vehicle that has a link. Riders who have a vehicle may change it."""
    levels = new_levels()
    links, bare = find_links(problem, plans, nearby, board, limits, levels)
    linked = links.size
    most = linked.sum() + (limits.trips + 2) * (linked > 0).sum()
    width, widest = plans.stops.shape[1], max(limits.size, (plans.length - bare.length).max() // 2)
    trips = Trips(
        np.empty(most, TRIP), np.empty((most, widest), np.int32), np.empty((most, width), np.int32)
    )
    size = ZERO
    for vehicle in range(len(linked)):
        if not linked[vehicle]:
            continue
        own = links.riders[vehicle, : linked[vehicle]]
        size = _grow(
            problem, vehicle, bare, nearby.riders, own, limits, levels, board.desk, trips, size
        )
        trip, stops = trips.rows[size], trips.stops[size]
        trip.vehicle, trip.kept, trip.size, trip.length = vehicle, True, 0, plans.length[vehicle]
        for position in range(trip.length):
            stops[position] = stop = plans.stops[vehicle, position]
            for row in own:
                if nearby.riders[row] == ~stop:
                    trips.riders[size, trip.size] = row
                    trip.size += 1
        trip.cost = walk(problem, vehicle, stops, trip.length, board.desk.trace, LENIENT)[0]
        size += 1
    return Trips(trips.rows[:size], trips.riders[:size], trips.stops[:size])


@shared_kernel
def _grow(
    problem: Problem,
    vehicle: int,
    bare: Plans,
    riders: np.ndarray,
    links: np.ndarray,
    limits: Limits,
    levels: np.ndarray,
    desk: Desk,
    trips: Trips,
    first: int,
) -> int:
    """Add a vehicle's trips by size from `first` on, each only if all its parts are feasible."""
    empty, length = trips.rows[first], bare.length[vehicle]
    for position in range(length):
        trips.stops[first, position] = bare.stops[vehicle, position]
    empty.cost = walk(problem, vehicle, trips.stops[first], length, desk.trace, STRICT)[0]
    empty.vehicle, empty.group, empty.size, empty.length, empty.kept = vehicle, 0, 0, length, False
    if empty.cost == np.inf:
        return first
    parent, size, full = first, first + 1, first + 1 + len(links) + limits.trips
    while parent < size < full and trips.rows[parent].size < limits.size:
        old = trips.rows[parent]
        # Adding only links that come after the group's own makes each group once.
        for bit in range(len(links)):
            if (
                old.group >> bit
                or size == full
                or not _parts_exist(trips.rows[first:size], old.group, bit)
            ):
                continue
            rider, new = riders[links[bit]], trips.rows[size]
            if old.size == 1 and not _shareable(
                problem, vehicle, riders[trips.riders[parent, 0]], rider
            ):
                continue
            new.cost = _extend(
                problem,
                vehicle,
                trips.stops[parent],
                old.length,
                rider,
                limits,
                levels,
                desk,
                trips.stops[size],
            )
            if new.cost < np.inf:
                new.vehicle, new.group, new.kept = vehicle, old.group | 1 << bit, False
                new.size, new.length = old.size + 1, old.length + 2
                for member in range(old.size):
                    trips.riders[size, member] = trips.riders[parent, member]
                trips.riders[size, old.size] = links[bit]
                size += 1
        parent += 1
    return size


@lean_kernel
def _parts_exist(rows: np.ndarray, group: int, bit: int) -> bool:
    """Whether the group with `bit` added is a trip whichever other member is left out."""
    rest = group
    while rest:
        wanted, row = group & ~(rest & -rest) | 1 << bit, 0
        while row < len(rows) and rows[row].group != wanted:
            row += 1
        if row == len(rows):
            return False
        rest &= rest - 1
    return True


@lean_kernel
def _shareable(problem: Problem, vehicle: int, one: int, other: int) -> bool:
    """Whether the vehicle, if empty and already at one rider's door, could reach the other's."""
    crew, first, second = problem.crews[vehicle], problem.orders[one], problem.orders[other]
    for _ in range(2):
        length_m = road_m(problem.distances, first.origin, second.origin) * crew.pace
        leave_s = max(crew.ready_s, first.ready_s) + first.collect_s
        if arrival_s(problem.speeds, leave_s, length_m) <= second.pickup_limit_s + TOLERANCE:
            return True
        first, second = second, first
    return False


@shared_kernel
def _extend(
    problem: Problem,
    vehicle: int,
    stops: np.ndarray,
    count: int,
    rider: int,
    limits: Limits,
    levels: np.ndarray,
    desk: Desk,
    into: np.ndarray,
) -> float:
    """Write the best route with one more rider to `into`, and return its cost."""
    if count + 2 > len(into):
        return np.inf
    if orders_in(stops, count) < limits.exhaustive:
        insert(stops, count, rider, count, count, into)
        return best_order(problem, vehicle, into, count + 2, np.inf, levels, desk)
    added, load_at, drop_at = cheapest(problem, vehicle, stops, count, rider, np.inf, TRUE, desk)
    if added < np.inf:
        insert(stops, count, rider, load_at, drop_at, into)
    return desk.survey[0].cost + added


@kernel
def take_trips(plans: Plans, trips: Trips, chosen: np.ndarray) -> None:
    """Write the routes of the chosen trips into `plans`."""
    for row in chosen:
        trip = trips.rows[row]
        plans.length[trip.vehicle] = trip.length
        for position in range(trip.length):
            plans.stops[trip.vehicle, position] = trips.stops[row, position]
