"""What a pooling policy sees: read-only arrays, valid during one call, and no future."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mobisim.compiled import Shortcuts, kernel, read_only
from mobisim.engine.pooling.state import Pool
from mobisim.engine.taxi.search import SLACK_M, nearest
from mobisim.engine.taxi.state import State
from mobisim.engine.taxi.supply import Rules, find_supply
from mobisim.engine.taxi.views import Fleet, FleetView
from mobisim.network.speeds import reach_m
from mobisim.solvers.insertion import insert
from mobisim.solvers.problem import Plans, Problem
from mobisim.solvers.sharing import Board, Nearby, each_insertion

# `pairs` tries this many of the nearest vehicles for each that it may offer.
TRIED_PER_CANDIDATE = 4


class Insertions(NamedTuple):
    """For each request and nearby vehicle, the feasible insertion that adds least delay.

    Attributes
    ----------
    request, vehicle : rows in `view.requests` and `view.vehicles`.
    added_s : the delay that it adds, summed over the vehicle's riders and the new one.
    pickup_s : seconds from now until the rider boards.
    load_at, drop_at : the positions in the route before which the two stops go.
    """

    request: np.ndarray
    vehicle: np.ndarray
    added_s: np.ndarray
    pickup_s: np.ndarray
    load_at: np.ndarray
    drop_at: np.ndarray


class PoolingView(FleetView):
    """One decision's view of a shared fleet.

    A route lists stops: a request's `number` for its drop-off, and `~number` for its pickup.
    `problem` holds riders and vehicles as `mobisim.solvers` takes them, and `board` is scratch
    space for those solvers.
    """

    problem: Problem
    board: Board
    _pool: Pool
    _rules: Rules
    _shortcut: Shortcuts

    def __init__(
        self,
        fleet: Fleet,
        waiting: int,
        now_s: float,
        rng: np.random.Generator,
        problem: Problem,
        pool: Pool,
        board: Board,
        rules: Rules,
    ) -> None:
        super().__init__(fleet, waiting, now_s, rng)
        vars(self).update(
            problem=problem, board=board, _pool=pool, _rules=rules, _shortcut=fleet.shortcut
        )

    def plans(self) -> Plans:
        """Return a copy of every route, with room for more stops."""
        return Plans(self._pool.plans.stops.copy(), self._pool.plans.length.copy())

    def nearby(self, riders: np.ndarray, count: int) -> Nearby:
        """Return up to `count` vehicles that could reach each rider in time, soonest first."""
        riders = np.array(riders, np.int64).reshape(-1)
        known = self._state, self.problem, self._rules
        return Nearby(riders, *self._shortcut(_nearby, *known, riders, int(count), self.now_s))

    @cached_property
    def pairs(self) -> Insertions:
        """The insertions that `Weights` and `Chosen` refer to."""
        plans, most = self._pool.plans, self._rules.candidates
        nearby = self.nearby(self.requests.number, TRIED_PER_CANDIDATE * most)
        request, vehicle, added_s, board_s, *places = each_insertion(
            self.problem, plans, nearby, self.board, most
        )
        return Insertions(
            *map(read_only, (request, vehicle, added_s, board_s - self.now_s, *places))
        )

    def plans_with(self, rows: np.ndarray) -> Plans:
        """Return the routes with these rows of `pairs` carried out, one to a vehicle."""
        _insert_rows(plans := self.plans(), self.requests.number, self.pairs, rows)
        return plans


@kernel
def _nearby(
    state: State, problem: Problem, rules: Rules, riders: np.ndarray, count: int, now_s: float
) -> tuple[np.ndarray, np.ndarray]:
    supply = find_supply(state, problem.distances, problem.speeds, rules, problem.crews, now_s)
    count = max(1, min(count, len(problem.crews)))
    vehicles, found = np.empty((len(riders), count), np.int64), np.zeros(len(riders), np.int64)
    best_m = np.empty(count)
    for row, index in enumerate(riders):
        if not 0 <= index < len(problem.orders) or not problem.orders[index].size:
            raise IndexError("a rider is not the number of a known request")
        request = state.requests[index]
        limit_m = reach_m(problem.speeds, now_s, request.latest_s) + SLACK_M
        found[row] = nearest(
            supply, state.drivers, problem.distances, rules, request, limit_m, vehicles[row], best_m
        )
        request.had_candidate |= found[row] > 0
    return vehicles, found


@kernel
def _insert_rows(plans: Plans, numbers: np.ndarray, pairs: Insertions, rows: np.ndarray) -> None:
    for row in rows:
        vehicle, rider = pairs.vehicle[row], numbers[pairs.request[row]]
        stops, places = plans.stops[vehicle], (pairs.load_at[row], pairs.drop_at[row])
        plans.length[vehicle] = insert(stops, plans.length[vehicle], rider, *places, stops)
