"""Insert riders into the routes of the vehicles near them."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, TRUE, kernel, lean_kernel, shared_kernel
from mobisim.network.speeds import arrives
from mobisim.solvers.insertion import cheapest_surveyed, insert, least_cost
from mobisim.solvers.problem import STEP, SURVEY, Desk, Plans, Problem
from mobisim.solvers.slack import survey
from mobisim.solvers.timing import STRICT, TOLERANCE, leg_m, pace_of, walk


class Nearby(NamedTuple):
    """Rider `riders[i]` may go with `vehicles[i, :found[i]]`."""

    riders: np.ndarray
    vehicles: np.ndarray
    found: np.ndarray


class Board(NamedTuple):
    """Scratch space that keeps each route's timing, since many riders try the same routes."""

    traces: np.ndarray
    surveys: np.ndarray
    surveyed: np.ndarray
    desk: Desk

    @classmethod
    def for_plans(cls, plans: Plans) -> "Board":
        """Return a board that takes `plans`."""
        vehicles, width = plans.stops.shape
        traces, surveys = np.zeros((vehicles, width + 1), STEP), np.zeros(vehicles, SURVEY)
        return cls(traces, surveys, np.zeros(vehicles, np.bool_), Desk.for_plans(plans))


@lean_kernel
def try_rider(
    problem: Problem, plans: Plans, board: Board, vehicle: int, rider: int, bound: float
) -> tuple[float, int, int]:
    """Return what `cheapest` does, timing the vehicle's route only if `board` has not."""
    stops, trace, found = plans.stops[vehicle], board.traces[vehicle], board.surveys[vehicle]
    if bound < np.inf:
        crew, order = problem.crews[vehicle], problem.orders[rider]
        way_m = leg_m(problem, crew, crew.node, order.origin)
        there_s, pace = arrives(problem.speeds, pace_of(problem, crew), crew.ready_s, way_m)
        if least_cost(problem, crew, order, pace, there_s) >= bound:
            return np.inf, NONE, NONE
    if not board.surveyed[vehicle]:
        survey(problem, vehicle, stops, plans.length[vehicle], trace, found)
        board.surveyed[vehicle] = True
    return cheapest_surveyed(problem, vehicle, stops, trace, found, rider, bound, TRUE, board.desk)


@shared_kernel
def insert_in_turn(problem: Problem, plans: Plans, nearby: Nearby, board: Board) -> int:
    """Give each rider in turn the cheapest place in any of its vehicles' routes.

    Those who fit in none, though their lists were cut short, move to the front of `nearby.riders`.
    Returns their number.
    """
    size = 0
    board.surveyed.fill(False)
    for row, rider in enumerate(nearby.riders):
        bound, chosen = np.inf, (NONE, NONE, NONE)
        for vehicle in nearby.vehicles[row, : nearby.found[row]]:
            added, load_at, drop_at = try_rider(problem, plans, board, vehicle, rider, bound)
            if added < np.inf:
                bound, chosen = added - TOLERANCE, (vehicle, load_at, drop_at)
        vehicle, load_at, drop_at = chosen
        if vehicle != NONE:
            stops, board.surveyed[vehicle] = plans.stops[vehicle], False
            plans.length[vehicle] = insert(
                stops, plans.length[vehicle], rider, load_at, drop_at, stops
            )
        elif nearby.found[row] == nearby.vehicles.shape[1] < len(plans.length):
            nearby.riders[size] = rider
            size += 1
    return size


@kernel
def each_insertion(
    problem: Problem, plans: Plans, nearby: Nearby, board: Board, most: int
) -> tuple[np.ndarray, ...]:
    """List each rider's cheapest insertion into the first `most` routes that can take it.

    Returns the rider's row, the vehicle, the added cost, the boarding time and the two places.
    """
    board.surveyed[:] = False
    places = np.empty((4, len(nearby.riders) * most), np.int32)
    figures, desk, size = np.empty((2, places.shape[1])), board.desk, 0
    for row, rider in enumerate(nearby.riders):
        full = size + most
        for vehicle in nearby.vehicles[row, : nearby.found[row]]:
            added, load_at, drop_at = try_rider(problem, plans, board, vehicle, rider, np.inf)
            if added == np.inf:
                continue
            length = insert(
                plans.stops[vehicle], plans.length[vehicle], rider, load_at, drop_at, desk.trial
            )
            walk(problem, vehicle, desk.trial, length, desk.trial_trace, STRICT)
            places[0, size], places[1, size], places[2, size], places[3, size] = (
                row,
                vehicle,
                load_at,
                drop_at,
            )
            figures[0, size], figures[1, size] = added, desk.trial_trace[load_at].event_s
            size += 1
            if size == full:
                break
    return (
        places[0, :size],
        places[1, :size],
        figures[0, :size],
        figures[1, :size],
        places[2, :size],
        places[3, :size],
    )
