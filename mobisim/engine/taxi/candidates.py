"""Find the feasible (request, vehicle) pairs that a policy chooses among."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel
from mobisim.engine.taxi.search import SLACK_M, nearest
from mobisim.engine.taxi.state import OPEN, State
from mobisim.engine.taxi.supply import Rules, Supply, find_supply
from mobisim.network.distances import Distances, road_m
from mobisim.network.speeds import Speeds, arrives, hour_around, reach_m
from mobisim.solvers.problem import CREW


class Shortlist(NamedTuple):
    """Scratch space: the nearest vehicles, and which row of them each node has."""

    best: np.ndarray
    best_m: np.ndarray
    found: np.ndarray
    row_at: np.ndarray


@kernel
def find_pairs(
    state: State,
    distances: Distances,
    speeds: Speeds,
    rules: Rules,
    now_s: float,
    only: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Pair each open request with the vehicles that can reach it soonest, within its limit.

    `only`, unless empty, lists the positions in `state.open` to search for. Returns the whole
    and the fractional columns of `Pairs`, the first row in use, and when the next vehicle is free.
    """
    supply = find_supply(state, distances, speeds, rules, np.empty(0, CREW), now_s)
    searches = len(only) if len(only) else state.counts[0].open
    shape = searches, max(1, min(rules.candidates, len(supply.available.members)))
    lists = Shortlist(
        np.empty(shape, np.int32),
        np.empty(shape),
        np.empty(searches, np.int32),
        np.full(len(state.seen_at_node), NONE, np.int32),
    )
    rows, times = np.empty((2, searches * shape[1]), np.int32), np.empty((3, searches * shape[1]))
    first = _fill(state, supply, distances, speeds, rules, now_s, only, lists, rows, times)
    return rows, times, first, supply.next_free_s


@lean_kernel
def _fill(
    state: State,
    supply: Supply,
    distances: Distances,
    speeds: Speeds,
    rules: Rules,
    now_s: float,
    only: np.ndarray,
    lists: Shortlist,
    rows: np.ndarray,
    times: np.ndarray,
) -> int:
    """Write the pairs from the end backwards, and return where they begin.

    Where vehicles are all alike, requests at one node share the list of the newest among them,
    which reaches farthest.
    """
    drivers, first, used, next_s = state.drivers, rows.shape[1], 0, now_s + rules.revisit_s
    hour = hour_around(speeds, now_s)
    for search in range(len(lists.found) - 1, -1, -1):
        position = only[search] if len(only) else search
        request = state.requests[state.open[position]]
        if request.out_of_reach and len(supply.fresh.members) == 0:
            continue
        best, best_m = lists.best[used], lists.best_m[used]
        if request.request_s >= next_s:
            # A booking waits while some vehicle could still leave at the next decision.
            limit_m = reach_m(speeds, next_s, request.request_s)
            if nearest(supply, drivers, distances, rules, request, limit_m, best[:1], best_m[:1]):
                request.out_of_reach = False
                continue
        limit_m, row = (
            reach_m(speeds, now_s, request.latest_s) + SLACK_M,
            lists.row_at[request.origin],
        )
        if row == NONE:
            found = nearest(supply, drivers, distances, rules, request, limit_m, best, best_m)
            if rules.plain:
                lists.row_at[request.origin], lists.found[used] = used, found
                used += 1
        else:
            best, best_m, found = lists.best[row], lists.best_m[row], lists.found[row]
            while found and best_m[found - 1] > limit_m:
                found -= 1
        request.out_of_reach = found == 0
        for rank in range(found - 1, -1, -1):
            index = best[rank]
            car = supply.cars[index]
            # Through float32 this equals the table's entry, without the cache miss.
            length_m: float = np.float64(np.float32(best_m[rank] - car.handicap_m))
            if car.pace != 1:
                length_m = road_m(distances, car.node, request.origin)
            board_s = arrives(speeds, hour, car.ready_s, length_m * car.pace)[0]
            if board_s > request.latest_s:
                continue
            board_s = max(board_s, request.request_s)
            end_s = arrives(speeds, hour, board_s + rules.stop_s, request.direct_m * car.pace)[0]
            end_s += rules.stop_s
            if not rules.plain and end_s > drivers[index].until_s:
                continue
            first -= 1
            rows[0, first], rows[1, first], request.had_candidate = position, index, True
            times[0, first], times[1, first], times[2, first] = (
                board_s - now_s,
                length_m,
                end_s - board_s,
            )
    return first


@kernel
def crowded_out(
    state: State,
    candidates: int,
    chosen: np.ndarray,
    pair_request: np.ndarray,
    pair_vehicle: np.ndarray,
) -> np.ndarray:
    """Return the open positions whose full lists of candidates all went to other requests."""
    taken = np.zeros(len(state.vehicles), np.bool_)
    for pair in chosen:
        taken[pair_vehicle[pair]] = True
    positions = np.empty(len(pair_request) // candidates, np.int32)
    count = lost = 0
    for pair in range(len(pair_request)):
        position = pair_request[pair]
        if pair > 0 and position != pair_request[pair - 1]:
            lost = 0
        if taken[pair_vehicle[pair]]:
            lost += 1
            if lost == candidates and state.requests[state.open[position]].status == OPEN:
                positions[count] = position
                count += 1
    return positions[:count]
