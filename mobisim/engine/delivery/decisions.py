"""What a delivery policy answers, and the checks that an answer passes before it takes effect."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mobisim.compiled import NONE, shared_kernel
from mobisim.engine.decisions import BadDecision, Chosen, whole_numbers
from mobisim.engine.delivery.commitment import schedule
from mobisim.engine.delivery.state import SERVED, State
from mobisim.engine.delivery.views import DeliveryView
from mobisim.solvers.insertion import is_working
from mobisim.solvers.problem import Plans, Problem
from mobisim.solvers.timing import FAULTS, OVERTIME, STRICT, walk

MAX_HOLD_S = 31 * 86400.0
DEPOT, STAY = -1, -2


@dataclass(frozen=True, slots=True)
class Routes:
    """New routes for some vehicles, which decides all of `view.open`: those left out are declined.

    Attributes
    ----------
    stops : by vehicle, in the form of `view.route`. Other vehicles keep theirs.
    hold_s : for any of those vehicles, a time before which its next stop is not to begin.
    """

    stops: Mapping[int, ArrayLike]
    hold_s: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Heading:
    """A roaming vehicle heads for one of `view.open`, refills at the `DEPOT`, or will `STAY`."""

    order: int


class DeliveryPolicy(Protocol):
    """Decides whether to take each order, and how to fit it in.

    `deliver` is called only if the order has an insertion, unless the policy has an attribute
    `replans` that is true. It may also have a method `start(city)`, called before each day,
    and an attribute `review_s`: a time at which it is to be asked again, with no order open.
    """

    def deliver(self, view: DeliveryView) -> Chosen | Routes | Heading: ...


class Change(NamedTuple):
    """A decision as arrays: row `i` of `plans` is for `vehicles[i]`."""

    vehicles: np.ndarray
    plans: Plans
    hold_s: np.ndarray


def change_of(decision: Any, view: DeliveryView) -> Change:
    """Check a decision's form, and that it loses, repeats and invents no order."""
    holds: Mapping[int, float] = {}
    if isinstance(decision, Chosen):
        routes = _chosen_route(decision, view)
    elif isinstance(decision, Routes):
        routes, holds = _checked_routes(decision, view), decision.hold_s
    else:
        raise BadDecision(f"deliver must return Chosen or Routes, not {type(decision).__name__}")
    plans = Plans.empty(len(routes), max(map(len, routes.values()), default=0))
    for row, stops in enumerate(routes.values()):
        plans.stops[row, : len(stops)], plans.length[row] = stops, len(stops)
    hold_s = np.array([holds.get(vehicle, 0.0) for vehicle in routes], np.float64)
    return Change(np.array(list(routes), np.int64), plans, hold_s)


def _chosen_route(decision: Chosen, view: DeliveryView) -> dict[int, list[int]]:
    rows = whole_numbers(decision.rows, "Chosen needs a list of whole row numbers")
    if len(rows) > 1:
        raise BadDecision(f"row {rows[1]} would insert the order a second time; choose one or none")
    if not len(rows):
        return {}
    if not 0 <= rows[0] < len(view.insertions):
        raise BadDecision(f"row {rows[0]} is not among the {len(view.insertions)} insertions")
    offer = view.insertions._records[rows[0]]
    stops = view.route(vehicle := int(offer["vehicle"]))
    stops.insert(offer["drop_at"], view.order)
    if offer["load_at"] != NONE:
        stops.insert(offer["load_at"], ~view.order)
    return {vehicle: stops}


def _checked_routes(decision: Routes, view: DeliveryView) -> dict[int, list[int]]:
    if not isinstance(decision.stops, Mapping) or not isinstance(decision.hold_s, Mapping):
        raise BadDecision("Routes needs dictionaries with vehicles for keys")
    routes: dict[int, list[int]] = {}
    held: set[int] = set()
    served: set[int] = set()
    for vehicle, given in decision.stops.items():
        if not isinstance(vehicle, Integral) or not 0 <= int(vehicle) < len(view.vehicles):
            raise BadDecision(f"vehicle {vehicle!r} is not among the {len(view.vehicles)}")
        needed = f"the route of vehicle {vehicle} must be a list of whole numbers"
        stops = routes[int(vehicle)] = whole_numbers(given, needed).tolist()
        held.update(stop for stop in view.route(vehicle) if stop >= 0)
        for stop in stops:
            if max(stop, ~stop) >= len(view.orders):
                raise BadDecision(f"vehicle {vehicle}'s stop {stop} is for no known order")
            if stop in served:
                raise BadDecision(f"order {stop} is served a second time, by vehicle {vehicle}")
            if stop >= 0:
                served.add(stop)
    if lost := held - served:
        raise BadDecision(f"order {min(lost)} was accepted, but is no longer in any route")
    if extra := served - held - set(view.open.tolist()):
        raise BadDecision(f"order {min(extra)} is neither open nor in a route that is replaced")
    for vehicle, hold_s in decision.hold_s.items():
        if vehicle not in routes:
            raise BadDecision(f"hold_s names vehicle {vehicle!r}, which is given no route")
        if not isinstance(hold_s, Real) or not abs(float(hold_s)) <= view.now_s + MAX_HOLD_S:
            raise BadDecision(f"vehicle {vehicle}'s hold_s is {hold_s!r}; give a time in seconds")
    return routes


def carry_out(
    change: Change, problem: Problem, state: State, now_s: float, horizon_s: float
) -> None:
    """Adopt the new routes if they keep every rule, or else change nothing and say why not."""
    if (row := _adopt(change, problem, state, now_s, horizon_s)) != NONE:
        fault = state.desk.trace[0]
        reason = FAULTS[fault["fault"]].format(fault["culprit"])
        raise BadDecision(f"vehicle {change.vehicles[row]} {reason}")


@shared_kernel
def _adopt(change: Change, problem: Problem, state: State, now_s: float, horizon_s: float) -> int:
    new, trace = change.plans, state.desk.trace
    for row, vehicle in enumerate(change.vehicles):
        crew = state.crews[vehicle]
        old_hold_s, crew.hold_s = crew.hold_s, change.hold_s[row]
        cost, new.length[row] = walk(
            problem, vehicle, new.stops[row], new.length[row], trace, STRICT
        )
        crew.hold_s = old_hold_s
        if cost < math.inf and new.length[row] and problem.rules.one_trip and not is_working(crew):
            cost, trace[0].fault = math.inf, OVERTIME
        if cost == math.inf:
            return row
    for row, vehicle in enumerate(change.vehicles):
        state.plans.length[vehicle] = new.length[row]
        for position in range(new.length[row]):
            stop = new.stops[row, position]
            state.plans.stops[vehicle, position] = stop
            if stop >= 0:
                order, outcome = state.orders[stop], state.outcomes[stop]
                order.vehicle = vehicle
                if outcome.status != SERVED:
                    outcome.status, outcome.assigned_s = SERVED, now_s
        state.crews[vehicle].hold_s, state.duties[vehicle].planned_s = change.hold_s[row], now_s
        schedule(problem, state, vehicle, horizon_s)
    return NONE
