"""A day of delivery."""

import math
import time
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from mobisim.compiled import announce_compiling, read_only
from mobisim.engine.decisions import BadDecision, Chosen
from mobisim.engine.delivery.commitment import advance
from mobisim.engine.delivery.decisions import DeliveryPolicy, Routes, carry_out, change_of
from mobisim.engine.delivery.offers import find_offers, route_totals
from mobisim.engine.delivery.state import (
    DECLINED,
    NO_ROOM,
    OPEN,
    UNREACHABLE,
    State,
    initial_state,
)
from mobisim.engine.delivery.views import DeliveryView
from mobisim.engine.simulation import Decisions, Events, Process, Simulation
from mobisim.errors import PolicyError
from mobisim.scenario.delivery.area import Area
from mobisim.scenario.delivery.world import DeliveryDay
from mobisim.solvers.problem import Plans, Problem

NO_ORDERS = read_only(np.zeros(0, np.int64))


class DeliverySimulation(Simulation):
    """Runs a delivery policy through a day of orders, with a decision whenever one is placed.

    With `foresight`, every order is revealed at the start, though none can be loaded or served
    before it is placed.
    """

    state: State

    def __init__(
        self,
        city: Area,
        day: DeliveryDay,
        policy: DeliveryPolicy,
        *,
        name: str | None = None,
        processes: Iterable[Process] = (),
        foresight: bool = False,
    ) -> None:
        super().__init__(city, policy, day.draw, day.horizon_s, name, processes)
        self.city, self.day, self.policy, self.foresight = city, day, policy, foresight
        self.state = initial_state(day)
        self._known_s = day.orders.records["request_s"] * (not foresight)
        self._revealed, self._open = 0, NO_ORDERS
        self._crews = read_only(self.state.crews.view())
        self._problem = self._problem_of(0, self._crews)
        self._no_plans = Plans.empty(len(day.crews), 2)
        self._load_kernels()

    def view(self) -> DeliveryView:
        """Bring the state up to the clock, and return what a policy would see."""
        self._advance(float(self.env.now))
        return self._view()

    def _view(self) -> DeliveryView:
        return DeliveryView(
            self._problem,
            self.state.plans,
            self.state.desk,
            self._open,
            self._now_s,
            self._horizon_s,
            self.city,
            self.day.forecast,
            self._rng,
        )

    def _problem_of(self, revealed: int, crews: np.ndarray) -> Problem:
        city, orders = self.city, read_only(self.state.orders[:revealed])
        return Problem(city.distances, city.speeds, city.xy_m, city.rules, orders, crews)

    def _advance(self, now_s: float) -> None:
        now_s, self.state = max(now_s, self._now_s), self.state.with_stops_to_spare()
        self.shortcut(advance, self._problem, self.state, self._now_s, now_s, self._horizon_s)
        self._now_s = now_s

    def _decisions(self) -> Decisions[DeliveryView]:
        times_s, wave_s = np.unique(self._known_s), self.city.rules.wave_s
        if wave_s and len(times_s) and not self.foresight:  # a wave may bring no new order
            times_s = np.arange(times_s[0], self._horizon_s + 1, wave_s)
        revealed = np.searchsorted(self._known_s, times_s, "right")
        status, postponed = self.state.outcomes["status"], NO_ORDERS
        for now_s, count in zip(times_s.tolist(), revealed.tolist(), strict=True):
            yield from self._reviews(now_s)
            yield from self._wait_until(now_s)
            self._advance(now_s)
            first = int(postponed[0]) if len(postponed) else self._revealed
            waiting = self._open = read_only(first + np.flatnonzero(status[first:count] == OPEN))
            self._revealed, self._problem = count, self._problem_of(count, self._crews)
            while len(self._open):
                view, started_s = self._view(), time.perf_counter()
                if getattr(self.policy, "replans", False) or len(view.insertions):
                    self.deciding_s += time.perf_counter() - started_s
                    if self._paused_for is self.policy:
                        yield view
                    self._ask(self.policy.deliver, view, self._apply)
                else:
                    self._apply(Chosen([]), view)
            if wave_s:
                postponed = waiting[status[waiting] == OPEN]
        yield from self._reviews(math.inf)

    def _reviews(self, until_s: float) -> Events:
        """Ask the policy again, with no order open, at each `review_s` that it sets."""
        while self._now_s < (review_s := self._review_s()) < until_s:
            yield from self._wait_until(review_s)
            self._advance(review_s)
            self._ask(self.policy.deliver, self._view(), self._apply)

    def _review_s(self) -> float:
        review_s: Any = getattr(self.policy, "review_s", math.inf)
        if not isinstance(review_s, float | Real) or math.isnan(review_s):
            raise PolicyError(f"Policy {self.name}: review_s is {review_s!r}; give seconds.")
        return float(review_s)

    def _apply(self, decision: Any, view: DeliveryView) -> None:
        change = change_of(decision, view)
        if len(change.vehicles):
            self.state = self.state.with_width(change.plans.stops.shape[1])
            carry_out(change, self._problem, self.state, self._now_s, self._horizon_s)
        decided = len(self._open) if isinstance(decision, Routes) else 1
        status = self.state.outcomes["status"]
        for order in self._open[:decided].tolist():
            if status[order] == OPEN:
                status[order] = self._refusal(order)
        self._open = self._open[decided:]

    def _refusal(self, order: int) -> int:
        """Return the status of an order that was not taken: why, or `OPEN` until the next wave."""
        wave_s, state = self.city.rules.wave_s, self.state
        if wave_s:
            if self._now_s < self._horizon_s and self._fits_idle(order, self._now_s + 2 * wave_s):
                return OPEN
            raise BadDecision(f"order {order} cannot wait for the next wave, and must be routed")
        if len(find_offers(self._problem, state.plans, order, state.desk)):
            return DECLINED
        return NO_ROOM if self._fits_idle(order, self._now_s) else UNREACHABLE

    def _fits_idle(self, order: int, from_s: float) -> bool:
        """Whether a vehicle with nothing else to do could serve an order, from where it starts."""
        crews = self.day.crews.copy()
        crews["ready_s"] = np.maximum(crews["ready_s"], from_s)
        problem = self._problem_of(self._revealed, read_only(crews))
        return len(find_offers(problem, self._no_plans, order, self.state.desk)) > 0

    def _finish(self) -> None:
        self._advance(math.inf)

    def _load_kernels(self) -> None:
        """Run each kernel on nothing, so that compiling counts as set-up and not as simulation."""
        announce_compiling(advance, "the simulator", 15)
        self._advance(0.0)
        nobody = self._problem_of(0, self._crews[:0])
        find_offers(nobody, Plans.empty(0, 2), 0, self.state.desk)
        route_totals(nobody, Plans.empty(0, 2), self.state.desk)
        carry_out(change_of(Chosen([]), self._view()), self._problem, self.state, 0.0, 0.0)
