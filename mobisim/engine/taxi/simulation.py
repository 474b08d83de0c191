"""A day of taxi dispatch, with one party to a vehicle."""

import math
from collections.abc import Iterator
from numbers import Integral

import numpy as np

from mobisim.compiled import announce_compiling, read_only
from mobisim.engine.decisions import Chosen
from mobisim.engine.taxi.candidates import crowded_out, find_pairs
from mobisim.engine.taxi.decisions import Weights, chosen_rows
from mobisim.engine.taxi.fleet import FleetSimulation
from mobisim.engine.taxi.rides import assign_rides, expect_delays
from mobisim.engine.taxi.state import update_open
from mobisim.engine.taxi.views import NO_PAIRS, DispatchView, Pairs
from mobisim.errors import PolicyError
from mobisim.scenario.settings import MAX_CANDIDATES

EVERY_REQUEST = np.empty(0, np.int32)


class TaxiSimulation(FleetSimulation):
    """Runs a dispatch policy through a day of requests."""

    def _prepare(self) -> None:
        lookahead_s = self._seconds(self.policy, "lookahead_s", 0.0, least=0)
        wanted = getattr(self.policy, "min_candidates", 1)
        if not isinstance(wanted, Integral) or not 1 <= int(wanted) <= MAX_CANDIDATES:
            raise PolicyError(
                f"Policy {self.name}: min_candidates is {wanted!r}; give 1 to {MAX_CANDIDATES}."
            )
        self._rules = self._rules_for(max(self.city.service.candidates, int(wanted)), lookahead_s)
        announce_compiling(find_pairs, "the simulator", 15)
        view = self._look(update_open(self.state, -1.0))
        chosen_rows(Chosen([]), view)
        self._commit(chosen_rows(Weights([]), view), view.pairs)

    def _move_to(self, now_s: float) -> None:
        super()._move_to(now_s)
        if len(self.state.delays):
            self.shortcut(expect_delays, self.state, self._speeds, self._rules.stop_s, now_s)

    def _look(self, waiting: int, only: np.ndarray = EVERY_REQUEST) -> DispatchView:
        given = self.state, self._streets.distances, self._speeds, self._rules, self._now_s
        rows, times, first, self._next_free_s = self.shortcut(find_pairs, *given, only)
        pairs = NO_PAIRS
        if first < rows.shape[1]:
            rows, times = read_only(rows)[:, first:], read_only(times)[:, first:]
            pairs = Pairs(rows[0], rows[1], times[0], times[1], times[2])
        return DispatchView(self, waiting, self._now_s, self._rng, pairs)

    def _decide(self, view: DispatchView) -> Iterator[DispatchView]:
        """Ask the policy; then again for any requests whose candidates all went to others."""
        while len(view.pairs.request):
            if self._paused_for is self.policy:
                yield view
            rows = self._ask(self.policy.dispatch, view, chosen_rows)
            crowded = self._commit(rows, view.pairs)
            if not len(crowded):
                break
            view = self._look(len(view.requests), crowded)
        if not self.city.service.batch_s and len(view.pairs.request):
            # A ride just assigned may be the next to end.
            ends_s = self.state.vehicles["free_s"][view.pairs.vehicle] - self._rules.lookahead_s
            soonest_s = ends_s.min(where=ends_s > self._now_s, initial=math.inf)
            self._next_free_s = min(self._next_free_s, float(soonest_s))

    def _commit(self, rows: np.ndarray, pairs: Pairs) -> np.ndarray:
        if self._habits.declines:
            self.state = self.state.with_spare_declines(len(rows))
        state, rules, self._view = self.state, self._rules, None
        terms = self._speeds, self._habits, rules.stop_s, self._now_s
        rows = rows[: self.shortcut(assign_rides, state, *terms, rows, pairs[:4], self.promised_s)]
        if 0 < len(pairs.request) < rules.candidates:  # then no request had a full list
            return rows[:0]
        return self.shortcut(
            crowded_out, state, rules.candidates, rows, pairs.request, pairs.vehicle
        )
