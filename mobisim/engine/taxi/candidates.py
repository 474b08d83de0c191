"""Find the feasible (request, vehicle) pairs that a policy chooses among."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel
from mobisim.engine.taxi.state import OPEN, State
from mobisim.network.distances import Distances, road_m
from mobisim.network.speeds import Speeds, arrival_s, reach_m

# Keeps a vehicle that arrives exactly at the limit from being lost to rounding.
SLACK_M = 1e-6
# A table look-up misses the CPU's cache, and costs about this many steps of a neighbour walk.
STEPS_PER_LOOKUP = 8


class Rules(NamedTuple):
    """What makes a pair a candidate."""

    candidates: int  # vehicles offered to each request
    lookahead_s: float  # vehicles that finish this soon are available
    revisit_s: float  # the longest time until the next decision
    stop_s: float


class Supply(NamedTuple):
    """The available vehicles at one instant."""

    available: np.ndarray
    fresh: np.ndarray  # those not available at the previous search
    first_at: np.ndarray  # by node: a chain through `next_at`
    next_at: np.ndarray
    handicap_m: np.ndarray  # by vehicle: how far others drive while it finishes its ride
    next_free_s: float  # when one more vehicle becomes available


@kernel
def find_supply(state: State, speeds: Speeds, lookahead_s: float, now_s: float) -> Supply:
    """List the vehicles that are idle, about to be, or moving empty, and index them by node."""
    vehicles = state.vehicles
    available, fresh = np.empty(len(vehicles), np.int32), np.empty(len(vehicles), np.int32)
    first_at = np.full(len(state.seen_at_node), NONE, np.int32)
    next_at, handicap_m = np.empty(len(vehicles), np.int32), np.empty(len(vehicles))
    count = fresh_count = 0
    next_free_s = np.inf
    for index in range(len(vehicles) - 1, -1, -1):
        vehicle = vehicles[index]
        if vehicle.free_s - lookahead_s > now_s and vehicle.target == NONE:
            vehicle.was_available = False
            next_free_s = min(next_free_s, vehicle.free_s - lookahead_s)
            continue
        available[count] = index
        count += 1
        if not vehicle.was_available:
            fresh[fresh_count] = index
            fresh_count += 1
        vehicle.was_available = True
        next_at[index], first_at[vehicle.free_node] = first_at[vehicle.free_node], index
        handicap_m[index] = reach_m(speeds, now_s, vehicle.free_s) if vehicle.free_s > now_s else 0
    return Supply(
        available[:count], fresh[:fresh_count], first_at, next_at, handicap_m, next_free_s
    )


@kernel
def find_pairs(
    state: State,
    distances: Distances,
    speeds: Speeds,
    rules: Rules,
    now_s: float,
    only: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Pair each open request with the vehicles that can reach it soonest, within its limit.

    `only`, unless empty, lists the positions in `state.open` to search for. Returns the columns
    of `Pairs`, then when the next vehicle becomes available.
    """
    supply = find_supply(state, speeds, rules.lookahead_s, now_s)
    requests, vehicles, waiting = state.requests, state.vehicles, state.open
    searches = len(only) if len(only) else state.counts[0].open
    most = searches * min(rules.candidates, len(supply.available))
    pair_request, pair_vehicle = np.empty(most, np.int32), np.empty(most, np.int32)
    pickup_s, pickup_m, trip_s = np.empty(most), np.empty(most), np.empty(most)
    best, best_m = np.empty(rules.candidates, np.int32), np.empty(rules.candidates)
    size, next_s = 0, now_s + rules.revisit_s
    for search in range(searches):
        position = only[search] if len(only) else search
        request = requests[waiting[position]]
        if request.out_of_reach and len(supply.fresh) == 0:
            continue
        if request.request_s >= next_s:
            # A booking waits while some vehicle could still leave at the next decision.
            limit_m = reach_m(speeds, next_s, request.request_s)
            if _nearest(vehicles, supply, distances, request, limit_m, best[:1], best_m[:1]):
                request.out_of_reach = False
                continue
        limit_m = reach_m(speeds, now_s, request.latest_s) + SLACK_M
        found = _nearest(vehicles, supply, distances, request, limit_m, best, best_m)
        request.out_of_reach = found == 0
        for rank in range(found):
            vehicle = vehicles[best[rank]]
            # Through float32 this equals the table's entry, without the cache miss.
            length_m = np.float64(np.float32(best_m[rank] - supply.handicap_m[best[rank]]))
            board_s = arrival_s(speeds, max(now_s, vehicle.free_s), length_m)
            if board_s > request.latest_s:
                continue
            board_s = max(board_s, request.request_s)
            end_s = arrival_s(speeds, board_s + rules.stop_s, request.direct_m) + rules.stop_s
            pair_request[size], pair_vehicle[size] = position, best[rank]
            pickup_s[size], pickup_m[size], trip_s[size] = (
                board_s - now_s,
                length_m,
                end_s - board_s,
            )
            request.had_candidate = True
            size += 1
    return (
        pair_request[:size],
        pair_vehicle[:size],
        pickup_s[:size],
        pickup_m[:size],
        trip_s[:size],
        supply.next_free_s,
    )


@lean_kernel
def _nearest(
    vehicles: np.ndarray,
    supply: Supply,
    distances: Distances,
    request: np.record,
    limit_m: float,
    best: np.ndarray,
    best_m: np.ndarray,
) -> int:
    """Fill `best` with the soonest vehicles within `limit_m`, and return how many there are."""
    pool = supply.fresh if request.out_of_reach else supply.available
    origin, handicap_m, found = request.origin, supply.handicap_m, 0
    near_node, near_m = distances.near_node, distances.near_m
    first_at, next_at, neighbours = supply.first_at, supply.next_at, near_node.shape[1]

    # Walk outwards from the rider, unless asking each vehicle is less work.
    steps = min(neighbours - 1, STEPS_PER_LOOKUP * len(pool))
    if steps == neighbours - 1 or near_m[origin, steps] > limit_m:
        bound_m = limit_m
        for step in range(neighbours):
            if near_m[origin, step] > bound_m:
                return found
            index = first_at[near_node[origin, step]]
            while index != NONE:
                effective_m = near_m[origin, step] + handicap_m[index]
                if effective_m <= bound_m and vehicles[index].seats >= request.party:
                    found = _rank(best, best_m, found, index, effective_m)
                    bound_m = best_m[-1] if found == len(best) else limit_m
                index = next_at[index]
        if neighbours == len(first_at):
            return found

    found = 0
    for index in pool:
        effective_m = road_m(distances, vehicles[index].free_node, origin) + handicap_m[index]
        if effective_m <= limit_m and vehicles[index].seats >= request.party:
            found = _rank(best, best_m, found, index, effective_m)
    return found


@lean_kernel
def _rank(best: np.ndarray, best_m: np.ndarray, found: int, index: int, length_m: float) -> int:
    """Insert a vehicle into the sorted list, lower numbers first among equals."""
    place = found
    while place > 0 and (length_m, index) < (best_m[place - 1], best[place - 1]):
        if place < len(best):
            best[place], best_m[place] = best[place - 1], best_m[place - 1]
        place -= 1
    if place < len(best):
        best[place], best_m[place] = index, length_m
    return min(found + 1, len(best))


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
