"""The search that annealing policies share, between a view and an answer."""

from typing import Annotated

import numpy as np
from pydantic import Field

from mobisim.compiled import announce_compiling, read_only
from mobisim.engine.delivery.views import DeliveryView
from mobisim.scenario.delivery.area import Area
from mobisim.scenario.values import Section
from mobisim.solvers.annealing import anneal
from mobisim.solvers.insertion import insert_each
from mobisim.solvers.problem import Desk, Plans, Problem, new_crews, new_orders
from mobisim.solvers.route_value import NO_VALUE, RouteValue

Moves = Annotated[int, Field(ge=0, le=10**8)]
Heat = Annotated[float, Field(ge=0, le=100)]
MOVES, HEAT = 500, 0.3


class Annealing(Section):
    """A search's effort for each new order, and its first temperature; see `anneal`."""

    moves: Moves = MOVES
    heat: Heat = HEAT


class Searching:
    """A policy that rearranges routes. Its kernels compile before the day, not in a decision."""

    replans = True

    def start(self, city: Area) -> None:
        """Search for a day with no orders."""
        announce_compiling(anneal, "the route search", 20)
        improve(
            empty_problem(city), Plans.empty(1, 0), np.zeros(0), 0, 0.0, np.random.default_rng(0)
        )


def empty_problem(city: Area) -> Problem:
    """Return a problem of one vehicle and no orders."""
    nothing = read_only(new_orders(0)), read_only(new_crews(1))
    return Problem(city.distances, city.speeds, city.xy_m, city.rules, *nothing)


def improve(
    problem: Problem,
    plans: Plans,
    optional: np.ndarray,
    moves: int,
    heat: float,
    rng: np.random.Generator,
    value: RouteValue = NO_VALUE,
) -> Plans:
    """Return a copy of `plans` with the `optional` orders inserted where they pay, and annealed."""
    # Room for every new order, or else for a route many times the fleet's mean.
    room = min(2 * len(optional), 256 + 8 * len(optional) // len(plans.length))
    plans, optional = plans.with_room(room + 32), np.array(optional, np.int64)
    desk = Desk.for_plans(plans)
    insert_each(problem, plans, optional, desk)
    anneal(problem, plans, optional, int(moves), float(heat), value, desk, rng)
    return plans


def search(view: DeliveryView, settings: Annealing, value: RouteValue = NO_VALUE) -> Plans:
    """Return the best plans found for the accepted orders and as many open ones as pay."""
    moves = settings.moves * len(view.open)
    return improve(view.problem, view.plans, view.open, moves, settings.heat, view.rng, value)


def inserted(view: DeliveryView, plans: Plans, orders: np.ndarray) -> Plans:
    """Return a copy of `plans` with those of `orders` that pay, each where it costs least."""
    return improve(view.problem, plans, orders, 0, 0.0, view.rng)


def planned_orders(plans: Plans) -> np.ndarray:
    """Return the order of every stop that is not a loading."""
    in_use = np.arange(plans.stops.shape[1]) < plans.length[:, None]
    return plans.stops[in_use & (plans.stops >= 0)]


def changed_routes(view: DeliveryView, plans: Plans) -> dict[int, np.ndarray]:
    """Return the routes of `plans` that are not the view's."""
    old = view.plans
    width = min(old.stops.shape[1], plans.stops.shape[1])
    differ = (old.stops[:, :width] != plans.stops[:, :width]) & (
        np.arange(width) < old.length[:, None]
    )
    changed = np.flatnonzero((old.length != plans.length) | differ.any(axis=1))
    return {vehicle: plans.route(vehicle) for vehicle in changed.tolist()}
