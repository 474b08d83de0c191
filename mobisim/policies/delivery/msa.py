"""The multiple scenario approach (Bent and Van Hentenryck 2004; Voccia et al. 2019).

Each decision plans for several sampled futures, takes the sampled orders out again, and follows
the plan that agrees most with the others. An order is accepted if any plan has room for it, and a
vehicle waits where the chosen plan has it wait.

Departures from the papers: scenarios are drawn afresh at each order, not kept in a pool, and are
solved by annealing.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from mobisim.compiled import NONE, kernel, read_only
from mobisim.engine.delivery.decisions import Routes
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.search import (
    HEAT,
    MOVES,
    Heat,
    Moves,
    Searching,
    changed_routes,
    empty_problem,
    improve,
    planned_orders,
)
from mobisim.scenario.delivery.area import Area
from mobisim.scenario.values import Seconds
from mobisim.solvers.problem import PICKUP, Desk, Plans, Problem
from mobisim.solvers.slack import look_back
from mobisim.solvers.timing import STRICT, walk

MARGIN_S = 1e-3  # keeps the longest hold feasible under rounding


class Candidate(NamedTuple):
    """A scenario's plan for the real orders.

    Attributes
    ----------
    takers : the vehicle of each open order, or NONE.
    next_steps : for each vehicle, a number that is equal where its next step is.
    """

    plans: Plans
    hold_s: np.ndarray
    takers: np.ndarray
    next_steps: np.ndarray
    cost: float


class MSA(Searching):
    """Samples `scenarios` futures of `ahead_s`, and anneals each for `scenario_moves`."""

    def __init__(
        self,
        scenarios: Annotated[int, Field(ge=1, le=10_000)] = 20,
        ahead_s: Seconds | None = None,
        scenario_moves: Moves = 200,
        moves: Moves = MOVES,
        heat: Heat = HEAT,
    ) -> None:
        self.scenarios, self.ahead_s = scenarios, ahead_s
        self.scenario_moves, self.moves, self.heat = scenario_moves, moves, heat

    def start(self, city: Area) -> None:
        super().start(city)
        plans = Plans.empty(1, 2)
        _strip(
            empty_problem(city), plans, 0, read_only(np.zeros(0, np.int64)), Desk.for_plans(plans)
        )

    def deliver(self, view: DeliveryView) -> Routes:
        crews = view.problem.crews.copy()
        held, crews["hold_s"] = np.flatnonzero(crews["hold_s"]), 0
        problem = view.problem._replace(crews=read_only(crews))
        moves = self.moves * len(view.open)
        plans = improve(problem, view.plans, view.open, moves, self.heat, view.rng)
        ahead_s = _usual_ahead_s(view) if self.ahead_s is None else self.ahead_s
        unplaced = np.setdiff1d(view.open, planned_orders(plans))
        solved = (
            self._solve(view, problem, plans, unplaced, ahead_s) for _ in range(self.scenarios)
        )
        holds = {}
        if candidates := [candidate for candidate in solved if candidate.cost < np.inf]:
            chosen = candidates[_consensus_of(candidates, problem.rules.reassign)]
            plans = chosen.plans
            holds = {v: float(chosen.hold_s[v]) for v in np.flatnonzero(chosen.hold_s).tolist()}
        routes = {vehicle: plans.route(vehicle) for vehicle in (*held.tolist(), *holds)}
        return Routes(routes | changed_routes(view, plans), holds)

    def _solve(
        self,
        view: DeliveryView,
        problem: Problem,
        plans: Plans,
        unplaced: np.ndarray,
        ahead_s: float,
    ) -> Candidate:
        known, sampled = len(problem.orders), view.sample_orders(ahead_s)
        orders = np.empty(known + len(sampled), sampled.dtype)
        orders[:known], orders[known:] = problem.orders, sampled
        scenario = problem._replace(orders=read_only(orders))
        optional = np.concatenate([unplaced, np.arange(known, len(orders))])
        plans = improve(scenario, plans, optional, self.scenario_moves, self.heat, view.rng)
        return Candidate(plans, *_strip(scenario, plans, known, view.open, Desk.for_plans(plans)))


def _usual_ahead_s(view: DeliveryView) -> float:
    """Look as far ahead as recent orders have had from placing to deadline."""
    orders = view.problem.orders[-50:]
    return float(np.median((orders["due_s"] - orders["request_s"]).clip(600, 14400)))


def consensus(choices: Sequence[Sequence[Hashable]], costs: Sequence[float]) -> int:
    """Return the plan whose choices the most others share; among equals, the cheapest."""
    counts = [Counter(column) for column in zip(*choices, strict=True)]
    scores = [sum(count[c] for count, c in zip(counts, row, strict=True)) for row in choices]
    return min(range(len(scores)), key=lambda plan: (-scores[plan], costs[plan]))


def _consensus_of(candidates: list[Candidate], reassign: bool) -> int:
    """What cannot be undone is settled first: taking orders, then their vehicles if final."""
    takers = np.array([candidate.takers for candidate in candidates])
    costs, taken = [candidate.cost for candidate in candidates], (takers != NONE).sum(axis=1)
    rows = np.flatnonzero(taken == taken.max()).tolist()
    if not reassign:
        agreed = takers[rows[consensus(takers[rows].tolist(), [costs[row] for row in rows])]]
        rows = [row for row in rows if (takers[row] == agreed).all()]
    steps = np.array([candidates[row].next_steps for row in rows])
    disputed = steps[:, (steps != steps[0]).any(axis=0)].tolist()
    return rows[consensus(disputed, [costs[row] for row in rows])]


@kernel
def _strip(
    scenario: Problem, plans: Plans, known: int, new: np.ndarray, desk: Desk
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Take the sampled orders out of `plans`, and return the rest of a `Candidate`."""
    vehicles, trace = len(plans.length), desk.trace
    hold_s, next_steps, cost = np.zeros(vehicles), np.zeros(vehicles, np.int64), 0.0
    vehicle_of = np.full(known, NONE, np.int64)
    for vehicle in range(vehicles):
        stops, count = plans.stops[vehicle], plans.length[vehicle]
        if not count:
            continue
        count = walk(scenario, vehicle, stops, count, trace, STRICT)[1]
        first = scenario.orders[max(stops[0], ~stops[0])]
        loads = stops[0] < 0 and first.kind != PICKUP
        sets_out_s = trace[0].event_s - trace[0].before_s if loads else trace[0].depart_s
        kept = 0
        for position in range(count):
            if stops[position] < known:
                stops[kept] = stops[position]
                kept += 1
        route_cost, kept = walk(scenario, vehicle, stops, kept, trace, STRICT)
        plans.length[vehicle], cost = kept, cost + route_cost
        if not kept:
            continue
        step = trace[0]
        loads = stops[0] < 0 and scenario.orders[~stops[0]].kind != PICKUP
        delay_s = sets_out_s - (step.event_s - step.before_s if loads else step.depart_s)
        if delay_s > 0:
            hold_s[vehicle] = _latest_hold_s(scenario, vehicle, kept, desk, delay_s)
        # The next step is a stop, or the set of orders that leave together.
        for position in range(kept):
            if position and (stops[position] < 0 or stops[0] >= 0):
                break
            if stops[position] >= 0:
                next_steps[vehicle] += (stops[position] + 1) ** 3
        next_steps[vehicle] *= -1 if hold_s[vehicle] else 1
        for position in range(kept):
            if stops[position] >= 0:
                vehicle_of[stops[position]] = vehicle
    takers = np.empty(len(new), np.int64)
    for row in range(len(new)):
        takers[row] = vehicle_of[new[row]]
        cost += scenario.rules.rejection if takers[row] == NONE else 0.0
    return hold_s, takers, next_steps, cost


@kernel
def _latest_hold_s(problem: Problem, vehicle: int, count: int, desk: Desk, delay_s: float) -> float:
    """Put off a traced route's first stop by `delay_s`, or by as much as the route can bear."""
    step = desk.trace[0]
    look_back(problem, problem.crews[vehicle], desk.trace, count)
    hold_s = min(step.event_s + delay_s, step.latest_s + step.before_s - MARGIN_S)
    return hold_s if hold_s > step.event_s else 0.0
