"""A day of ride pooling."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mobisim.compiled import NONE, announce_compiling, read_only
from mobisim.engine.decisions import BadDecision
from mobisim.engine.plans import move_vehicles
from mobisim.engine.pooling.decisions import PROBLEMS, adopt, plans_of
from mobisim.engine.pooling.driving import drive, muster
from mobisim.engine.pooling.state import MOST_SPARE_STOPS, SPARE_STOPS, initial_pool, reveal
from mobisim.engine.pooling.views import PoolingView
from mobisim.engine.taxi.fleet import FleetSimulation
from mobisim.engine.taxi.simulation import TaxiSimulation
from mobisim.engine.taxi.state import update_open
from mobisim.scenario.city import City
from mobisim.scenario.day import Day
from mobisim.solvers.problem import Desk, Problem, Rules
from mobisim.solvers.sharing import Board

RIDERS_DELAY = Rules(late_per_s=1.0, lone_pickups=True)  # due when a direct ride would end
NO_POSITIONS = read_only(np.zeros((0, 2)))


class PoolingSimulation(FleetSimulation):
    """Runs a pooling policy through a day of requests."""

    def _prepare(self) -> None:
        service, seats = self.city.service, int(self.state.vehicles["seats"].max(initial=0))
        self._spare = min(2 * seats + SPARE_STOPS, MOST_SPARE_STOPS)
        self.pool = initial_pool(self.state)
        self._make_room()
        self._crews = read_only(self.pool.crews.view())
        self._rules = self._rules_for(
            service.candidates, service.max_wait_s + service.booking_lead_s
        )
        self._problem = self._problem_of(0)
        announce_compiling(adopt, "the pooling simulator", 30)
        self._move_to(-1.0)
        view = self._look(update_open(self.state, -1.0))
        self._apply(view.plans(), view)
        if rehearse := getattr(self.policy, "rehearse", None):
            self._call(rehearse, view)

    def _problem_of(self, known: int) -> Problem:
        streets, orders = self._streets, read_only(self.pool.orders[:known])
        parts = streets.distances, streets.speeds, NO_POSITIONS, RIDERS_DELAY, orders, self._crews
        return Problem(*parts, streets.reserve_m)

    def _move_to(self, now_s: float) -> None:
        self.shortcut(drive, self.state, self.pool, self._streets, now_s)
        super()._move_to(now_s)
        self.shortcut(muster, self._problem, self.state, self.pool, max(now_s, 0.0))

    def _finish(self) -> None:
        super()._finish()
        self.shortcut(drive, self.state, self.pool, self._streets, math.inf)
        move_vehicles(self.state, math.inf)

    def _look(self, waiting: int) -> PoolingView:
        service = self.city.service
        known = self.shortcut(
            reveal, self.state, self.pool, self._speeds, service.stop_s, service.max_delay_s
        )
        self._problem = problem = self._problem_of(known)
        shared = problem, self.pool, self._board, self._rules
        return PoolingView(self, waiting, self._now_s, self._rng, *shared)

    def _decide(self, view: PoolingView) -> Iterator[PoolingView]:
        if len(view.requests):
            if self._paused_for is self.policy:
                yield view
            self._ask(self.policy.pool, view, self._apply)

    def _apply(self, decision: Any, view: PoolingView) -> None:
        plans, self._view = plans_of(decision, view), None
        self.state = self.state.with_spare_stops(len(plans.length))
        if self._habits.declines:
            self.state = self.state.with_spare_declines(len(view.requests))
        terms = self._habits, self._now_s, self.promised_s
        vehicle = self.shortcut(adopt, self._problem, self.state, self.pool, plans, *terms)
        if vehicle != NONE:
            fault = self.pool.desk.trace[0]
            raise BadDecision(
                f"vehicle {vehicle} {PROBLEMS[fault['fault']].format(fault['culprit'])}"
            )
        self._make_room()

    def _make_room(self) -> None:
        """Widen the plans if any route could not take `_spare` more stops."""
        plans = self.pool.plans
        if plans.length.max(initial=0) + self._spare > plans.stops.shape[1]:
            plans = plans.with_room(self._spare + SPARE_STOPS // 2)
            self.pool = self.pool._replace(plans=plans, desk=Desk.for_plans(plans))
            self._board = Board.for_plans(plans)


def taxi_simulation(city: City, day: Day, policy: Any, **others: Any) -> FleetSimulation:
    """Return a day that is ready to run: pooled, unless the policy is a dispatcher."""
    kind = TaxiSimulation if hasattr(policy, "dispatch") else PoolingSimulation
    return kind(city, day, policy, **others)
