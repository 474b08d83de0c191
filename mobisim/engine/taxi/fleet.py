"""A day of a taxi fleet: all that hailing and pooling have in common."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from mobisim.compiled import NONE
from mobisim.engine.decisions import BadDecision
from mobisim.engine.plans import move_vehicles
from mobisim.engine.simulation import Decisions, Process, Simulation
from mobisim.engine.taxi.answers import Habits
from mobisim.engine.taxi.charging import Wishes, by_threshold, checked_charges
from mobisim.engine.taxi.cruising import Streets, cruise, end_moves, start_moves
from mobisim.engine.taxi.plugs import Bookings, book
from mobisim.engine.taxi.repositioning import RepositionPolicy, checked_moves
from mobisim.engine.taxi.shifts import change_shifts, send_away
from mobisim.engine.taxi.state import SESSION, State, grown, initial_state, update_open
from mobisim.engine.taxi.supply import Rules
from mobisim.engine.taxi.views import NO_PAIRS, DispatchView
from mobisim.errors import PolicyError
from mobisim.network.hops import Exits
from mobisim.scenario.city import City
from mobisim.scenario.day import Day

# When deciding on arrival, waiting requests are looked at again at least this often.
REVISIT_S = 30.0
NOBODY = np.zeros(0, np.int64)


class FleetSimulation(Simulation):
    """Keeps the clock of decisions, and the fleet's shifts, empty moves and charging.

    Idle vehicles are moved by `repositioner`, or by the policy itself if it has that method.
    Batteries are charged by the policy if it has a method `charge`, or else by thresholds.
    """

    state: State

    def __init__(
        self,
        city: City,
        day: Day,
        policy: Any,
        *,
        name: str | None = None,
        processes: Iterable[Process] = (),
        repositioner: RepositionPolicy | None = None,
    ) -> None:
        super().__init__(city, policy, day.draw, day.horizon_s, name, processes)
        self.city, self.day, self.policy = city, day, policy
        self.state = state = initial_state(day, city)
        self.promised_s = np.full(len(state.delays) // 2, np.nan)
        self.bookings = Bookings(np.zeros(city.stations.first_plug[-1]), np.zeros(0, SESSION))
        self._speeds, self._habits = day.speeds or city.speeds, Habits.of(day)
        exits = Exits.of(city.roads, city.travel.edge_m)
        self._streets = Streets(exits, city.distances, self._speeds, city.stations.reserve_m)
        self._absences = sorted(day.absences, key=lambda absence: -absence.start_s)
        self._has_shifts, self._next_free_s = day.roster.has_shifts, math.inf
        self._view: Any = None
        self._offer_s = np.append(state.requests["offer_s"][state.offer_order], np.inf)
        self._offered = state.counts["offered"]
        electric = state.drivers["battery_kwh"] > 0
        self._is_electric, self._charger = electric.any(), getattr(policy, "charge", None)
        if not self._charger:
            state.drivers["low_m"][electric] = (
                city.charging.threshold * state.drivers["full_m"][electric]
            )
        self._mover: Any = repositioner or (policy if hasattr(policy, "reposition") else None)
        if self._mover:
            self._moves_made = 0
            self._every_s = self._seconds(self._mover, "every_s", 60.0, least=1)
        if start := getattr(repositioner, "start", None):
            self._call(start, city)
        self._prepare()
        self._load_kernels()

    @property
    def income(self) -> float:
        """The fares of the requests served so far."""
        return float(self.state.counts["income"][0])

    def view(self) -> Any:
        """Bring the state up to the clock, and return what a policy would see."""
        return self._view_at(float(self.env.now))

    @abstractmethod
    def _prepare(self) -> None:
        """Finish setting up, and compile what deciding needs."""

    @abstractmethod
    def _look(self, waiting: int) -> Any:
        """Return the policy's view of the present."""

    @abstractmethod
    def _decide(self, view: Any) -> Iterator[Any]:
        """Ask the policy, and carry out its answer."""

    def _rules_for(self, candidates: int, lookahead_s: float) -> Rules:
        service, drivers = self.city.service, self.state.drivers
        alike = (drivers["pace"] == 1).all() and np.isinf(drivers["full_m"]).all()
        alike &= len(set(self.state.vehicles["seats"].tolist())) <= 1
        plain = alike and not (self._has_shifts or self._absences or self._habits.declines)
        timing = lookahead_s, service.batch_s or REVISIT_S, service.stop_s
        return Rules(candidates, *timing, bool(plain), self.city.stations.reserve_m)

    def _view_at(self, now_s: float) -> Any:
        if self._view is None or now_s > self._now_s:
            self._now_s = max(now_s, self._now_s)
            self._move_to(self._now_s)
            self._view = self._look(self.shortcut(update_open, self.state, self._now_s))
        return self._view

    def _fleet_view(self) -> DispatchView:
        waiting, now_s = self.shortcut(update_open, self.state, self._now_s), self._now_s
        return DispatchView(self, waiting, now_s, self._rng, NO_PAIRS)

    def _move_to(self, now_s: float) -> None:
        while self._absences and self._absences[-1].start_s <= now_s:
            start_s, end_s, leaving = self._absences.pop()
            if self._mover:
                self.shortcut(cruise, self.state, self._streets, start_s)
            send_away(self.state, leaving, float(start_s), float(end_s))
        if self._mover:
            self.shortcut(cruise, self.state, self._streets, now_s)
        if self._has_shifts:
            self.shortcut(change_shifts, self.state, self.day.roster.stints_s, now_s)
        self.shortcut(move_vehicles, self.state, now_s)

    def _finish(self) -> None:
        if self._mover:  # moves stop at their next node once the last request has ended
            self._move_to(max(self._now_s, self.day.horizon_s))
            end_moves(self.state, np.arange(len(self.state.vehicles)))
        super()._finish()

    def _decisions(self) -> Decisions[Any]:
        now_s = self._next_decision_s(-1.0, waiting=0)
        while True:
            while self._mover and (move_s := self._moves_made * self._every_s) < now_s:
                if move_s >= self.day.horizon_s:
                    break
                yield from self._wait_until(move_s)
                yield from self._reposition(move_s)
            if now_s == math.inf:
                return
            yield from self._wait_until(now_s)
            view = self._view_at(now_s)
            yield from self._decide(view)
            if self._is_electric and now_s < self.day.horizon_s:
                self._charge()
            now_s = self._next_decision_s(now_s, len(view.requests))

    def _next_decision_s(self, now_s: float, waiting: int) -> float:
        next_offer_s = float(self._offer_s[self._offered[0]])
        batch_s = self.city.service.batch_s
        if self._is_electric and now_s + REVISIT_S < self.day.horizon_s:
            next_offer_s = min(next_offer_s, now_s + REVISIT_S if now_s >= 0 else 0.0)
        if not batch_s:
            later_s = min(self._next_free_s, now_s + REVISIT_S) if waiting else math.inf
            return max(now_s, min(next_offer_s, later_s))
        if not waiting and next_offer_s == math.inf:
            return math.inf
        following = round(now_s / batch_s) + 1 if now_s >= 0 else 0
        return batch_s * max(following, 0 if waiting else math.ceil(next_offer_s / batch_s))

    def _reposition(self, now_s: float) -> Iterator[DispatchView]:
        self._now_s, self._view = max(now_s, self._now_s), None
        self._move_to(self._now_s)
        view = self._fleet_view()
        if self._paused_for is self._mover:
            yield view
        vehicles, nodes = self._ask(self._mover.reposition, view, checked_moves)
        self.state = self.state.with_spare_stops(len(vehicles))
        start_moves(self.state, vehicles, nodes, self._now_s)
        self._moves_made += 1

    def _charge(self) -> None:
        if self._charger:
            view = self._fleet_view()
            self._ask(self._charger, view, lambda *answer: self._book(checked_charges(*answer)))
        else:
            self._book(by_threshold(self.state, self.city, self._now_s))

    def _book(self, wishes: Wishes) -> None:
        self.state, self._view = self.state.with_spare_stops(count := len(wishes[0])), None
        sessions = grown(self.bookings.sessions, self.state.counts["sessions"][0] + count)
        self.bookings = Bookings(self.bookings.plug_free_s, sessions)
        row = self.shortcut(
            book, self.state, self.bookings, self.city.stations, self._streets, self._now_s, wishes
        )
        if row != NONE:
            raise BadDecision(f"vehicle {wishes[0][row]} cannot reach charger {wishes[2][row]}")

    def _seconds(self, policy: object, name: str, default: float, least: float) -> float:
        seconds = getattr(policy, name, default)
        if not isinstance(seconds, Real) or not least <= float(seconds) < math.inf:
            raise PolicyError(
                f"Policy {self.name}: {name} is {seconds!r}; give seconds, {least} or more."
            )
        return float(seconds)

    def _load_kernels(self) -> None:
        """Run each kernel on nothing, so that compiling counts as set-up and not as simulation."""
        self._move_to(-1.0)
        if self._mover:
            start_moves(self.state, NOBODY, NOBODY, 0.0)
            end_moves(self.state, NOBODY)
        if self._is_electric:
            self._book(by_threshold(self.state, self.city, -math.inf))
