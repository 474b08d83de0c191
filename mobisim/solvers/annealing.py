"""Simulated annealing over the stops that are not yet committed."""

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel
from mobisim.solvers.insertion import orders_in
from mobisim.solvers.moves import MOST_LOOSE, Draft
from mobisim.solvers.neighbours import Cast, cast_of, copy_route, propose
from mobisim.solvers.problem import Desk, Plans, Problem
from mobisim.solvers.route_value import FEATURES, RouteValue, describe, embed, fleet_value
from mobisim.solvers.timing import LENIENT, STRICT, walk

COOLING = 0.02  # the last temperature over the first
# With fewer moves an order than this, a search starts cooler, or it could not undo its own harm.
MOVES_TO_SETTLE = 50


@kernel
def anneal(
    problem: Problem,
    plans: Plans,
    optional: np.ndarray,
    steps: int,
    heat: float,
    value: RouteValue,
    desk: Desk,
    rng: np.random.Generator,
) -> None:
    """Change `plans` to the best met in `steps` moves: least cost, rejections and value in all.

    Parameters
    ----------
    optional : orders, planned or not, that may be left out at the cost of a rejection.
    heat : the first temperature, as a share of the mean cost of a planned order.
    value : the expected later cost of the plans, which is evaluated at every move.
    """
    cast, vehicles = cast_of(problem, plans, optional), len(plans.length)
    if not len(cast.orders) or not len(cast.vehicles):
        return
    best, plans = plans, Plans(plans.stops.copy(), plans.length.copy())
    draft_plans = Plans(np.zeros((2, plans.stops.shape[1]), np.int32), np.zeros(2, np.int64))
    draft = Draft(np.zeros(2, np.int64), draft_plans, np.zeros(MOST_LOOSE, np.int64))
    width, valued = value.second.shape[1], value.second.shape[1] > 0
    features, hidden = np.zeros(FEATURES, np.float32), np.zeros(2 * len(value.second), np.float32)
    codes, new_codes = np.zeros((vehicles, width), np.float32), np.zeros((2, width), np.float32)
    pooled, new_pooled = np.zeros(width, np.float32), np.zeros(width, np.float32)
    costs, new_costs = np.zeros(vehicles), np.zeros(2)
    planned = 0
    for vehicle in range(vehicles):
        stops, count = plans.stops[vehicle], plans.length[vehicle]
        costs[vehicle] = walk(problem, vehicle, stops, count, desk.trace, LENIENT)[0]
        planned += orders_in(stops, count)
        if valued:
            describe(problem, value, vehicle, stops, count, desk.trace, features)
            embed(value, features, hidden, codes[vehicle])
            for unit in range(width):
                pooled[unit] += codes[vehicle, unit]
    later = new_later = fleet_value(value, pooled, vehicles, hidden) if valued else 0.0

    heat *= min(1.0, steps / len(cast.orders) / MOVES_TO_SETTLE)
    temperature, cooling = heat * costs.sum() / max(1, planned), COOLING ** (1 / max(1, steps))
    above_best, unsaved = 0.0, np.zeros(vehicles, np.bool_)
    for _ in range(steps):
        temperature *= cooling
        if not propose(problem, plans, cast, draft, desk, rng):
            continue
        change, sides = 0.0, 1 if draft.vehicles[1] == NONE else 2
        for unit in range(width):
            new_pooled[unit] = pooled[unit]
        for side in range(sides):
            vehicle, stops = draft.vehicles[side], draft_plans.stops[side]
            count = draft_plans.length[side]
            new_costs[side], count = walk(problem, vehicle, stops, count, desk.trace, STRICT)
            draft_plans.length[side] = count
            lost = orders_in(plans.stops[vehicle], plans.length[vehicle]) - orders_in(stops, count)
            change += new_costs[side] - costs[vehicle] + problem.rules.rejection * lost
            if change == np.inf:
                break
            if valued:
                describe(problem, value, vehicle, stops, count, desk.trace, features)
                embed(value, features, hidden, new_codes[side])
                for unit in range(width):
                    new_pooled[unit] += new_codes[side, unit] - codes[vehicle, unit]
        if valued and change < np.inf:
            new_later = fleet_value(value, new_pooled, vehicles, hidden)
            change += new_later - later
        if change > 0 and not change < -temperature * np.log(rng.random()):
            continue

        for side in range(sides):
            vehicle = draft.vehicles[side]
            _assign(cast, plans.stops[vehicle], plans.length[vehicle], NONE)
        for side in range(sides):
            vehicle = draft.vehicles[side]
            copy_route(draft_plans, side, plans, vehicle)
            _assign(cast, plans.stops[vehicle], plans.length[vehicle], vehicle)
            costs[vehicle], unsaved[vehicle] = new_costs[side], True
            for unit in range(width):
                codes[vehicle, unit] = new_codes[side, unit]
        pooled, new_pooled, later = new_pooled, pooled, new_later
        above_best += change
        if above_best < -1e-6:
            above_best = 0.0
            for vehicle in cast.vehicles:
                if unsaved[vehicle]:
                    copy_route(plans, vehicle, best, vehicle)
                    unsaved[vehicle] = False


@lean_kernel
def _assign(cast: Cast, stops: np.ndarray, count: int, vehicle: int) -> None:
    for position in range(count):
        if stops[position] >= 0:
            cast.vehicle_of[stops[position]] = vehicle
