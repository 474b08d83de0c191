"""The available vehicles at one instant, and those nearest a rider."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, ZERO, kernel, lean_kernel, record
from mobisim.engine.taxi.answers import has_declined
from mobisim.engine.taxi.state import State
from mobisim.network.clusters import Clusters, clustered
from mobisim.network.distances import Distances, least_road_m, road_m
from mobisim.network.landmarks import at_least_m
from mobisim.network.speeds import Speeds, reach_m
from mobisim.solvers.ranking import rank

# Keeps a vehicle that arrives exactly at a limit from being lost to rounding.
SLACK_M = 1e-6
# A table look-up misses the CPU's cache, and costs about this many steps of a neighbour walk.
STEPS_PER_LOOKUP = 8
# No ride lasts this long, so a shift that ends later limits nothing.
LONGEST_RIDE_S = 6 * 3600.0

# Times are given as the metres that a vehicle of ordinary pace drives in them.
CAR = record(
    ready_s="f8",
    handicap_m="f8",  # until then
    pace="f8",
    node="i4",
    next="i4",  # another at the same node
)
LIMITS = record(range_m="f8", shift_m="f8", seats="i8")


class Rules(NamedTuple):
    """What makes a vehicle a candidate."""

    candidates: int  # vehicles offered to each request
    lookahead_s: float  # vehicles that finish this soon are available
    revisit_s: float  # the longest time until the next decision
    stop_s: float
    plain: bool  # vehicles are all alike, with no ranges, shifts or declining drivers
    reserve_m: np.ndarray  # by node: the way to a charger. Empty if there are none


class Supply(NamedTuple):
    """An index of vehicles by node."""

    available: Clusters
    fresh: Clusters  # those not available at the previous search
    first_at: np.ndarray  # by node: a chain through `cars`
    cars: np.ndarray
    limits: np.ndarray  # empty for a plain fleet
    declines: np.ndarray
    least_pace: float
    next_free_s: float  # when one more vehicle becomes available


@kernel
def find_supply(
    state: State,
    distances: Distances,
    speeds: Speeds,
    rules: Rules,
    crews: np.ndarray,
    now_s: float,
) -> Supply:
    """Index the vehicles that are idle, about to be, or moving empty.

    Shared vehicles have `crews`, and are available from the next node at which they can turn.
    """
    vehicles, cars = state.vehicles, np.empty(len(state.vehicles), CAR)
    available, fresh = np.empty(len(vehicles), np.int32), np.empty(len(vehicles), np.int32)
    first_at = np.full(len(state.seen_at_node), NONE, np.int32)
    limits = np.empty(0 if rules.plain else len(vehicles), LIMITS)
    count = fresh_count = 0
    next_free_s, least_pace = np.inf, 1.0
    for index in range(len(vehicles) - 1, -1, -1):
        vehicle, car = vehicles[index], cars[index]
        node, ready_s = vehicle.free_node, vehicle.free_s
        if len(crews):
            node, ready_s = crews[index].node, crews[index].ready_s
        if ready_s - rules.lookahead_s > now_s and vehicle.target == NONE:
            vehicle.was_available = False
            next_free_s = min(next_free_s, ready_s - rules.lookahead_s)
            continue
        car.pace = 1.0
        if not rules.plain:
            driver = state.drivers[index]
            if ready_s < driver.from_s or is_low(driver, rules.reserve_m, vehicle.free_node):
                vehicle.was_available = False
                continue
            car.pace, least_pace = driver.pace, min(least_pace, driver.pace)
            limit = limits[index]
            limit.seats = vehicle.seats
            limit.range_m = crews[index].range_m / driver.pace if len(crews) else driver.range_m
            ends = driver.until_s < now_s + LONGEST_RIDE_S
            limit.shift_m = (
                reach_m(speeds, now_s, driver.until_s - 2 * rules.stop_s) if ends else np.inf
            )
        available[count] = index
        count += 1
        if not vehicle.was_available:
            fresh[fresh_count] = index
            fresh_count += 1
        vehicle.was_available = True
        car.node, car.next, first_at[node] = node, first_at[node], index
        car.ready_s = max(now_s, ready_s)
        car.handicap_m = reach_m(speeds, now_s, ready_s) if ready_s > now_s else 0
    pools = (
        clustered(distances, available[:count], cars["node"]),
        clustered(distances, fresh[:fresh_count], cars["node"]),
    )
    return Supply(*pools, first_at, cars, limits, state.declines, least_pace, next_free_s)


@lean_kernel
def kept_m(driver: np.record, reserve_m: np.ndarray, node: int) -> float:
    """Return the range that a vehicle must have left at a node, to reach a charger."""
    return reserve_m[node] if driver.battery_kwh else 0.0


@lean_kernel
def is_low(driver: np.record, reserve_m: np.ndarray, node: int) -> bool:
    """Whether a vehicle whose plan ends at `node` must charge before it works again."""
    return driver.low_m > 0 and driver.range_m - reserve_m[node] < driver.low_m


@lean_kernel
def nearest(
    supply: Supply,
    drivers: np.ndarray,
    distances: Distances,
    rules: Rules,
    request: np.record,
    limit_m: float,
    best: np.ndarray,
    best_m: np.ndarray,
) -> int:
    """Fill `best` with the soonest vehicles within `limit_m`, and return how many there are."""
    pool = supply.fresh if request.out_of_reach else supply.available
    origin, cars, found, bound_m = request.origin, supply.cars, ZERO, limit_m
    near_node, near_m = distances.near_node, distances.near_m
    first_at, neighbours, least_pace = supply.first_at, near_node.shape[1], supply.least_pace

    # Walk outwards from the rider, unless asking each vehicle is less work.
    steps = min(neighbours - 1, STEPS_PER_LOOKUP * len(pool.members))
    if steps == neighbours - 1 or near_m[origin, steps] * least_pace > limit_m:
        for step in range(neighbours):
            length_m: float = np.float64(near_m[origin, step])
            if length_m * least_pace > bound_m:
                return found
            index = first_at[near_node[origin, step]]
            while index != NONE:
                if found == len(best) and (length_m * least_pace, index) > (bound_m, best[-1]):
                    break  # a chain's numbers rise, so no later one can win a tie either
                car = cars[index]
                effective_m = length_m * car.pace + car.handicap_m
                if effective_m <= bound_m and _suits(
                    supply, drivers, rules, request, index, length_m
                ):
                    found = rank(best, best_m, found, index, effective_m)
                    bound_m = best_m[-1] if found == len(best) else limit_m
                index = car.next
        if neighbours == len(first_at):
            return found

    landmarks, walked = distances.landmarks, found
    for cluster in range(len(pool.first) - 1):
        if (
            len(pool.landmarks)
            and at_least_m(pool.landmarks, cluster, landmarks, origin) * least_pace > bound_m
        ):
            continue
        for index in pool.members[pool.first[cluster] : pool.first[cluster + 1]]:
            car = cars[index]
            if least_road_m(distances, car.node, origin) * car.pace + car.handicap_m > bound_m:
                continue
            if walked and _is_among(best, found, index):
                continue
            length_m = road_m(distances, car.node, origin)
            effective_m = length_m * car.pace + car.handicap_m
            if effective_m <= bound_m and _suits(supply, drivers, rules, request, index, length_m):
                found = rank(best, best_m, found, index, effective_m)
                bound_m = best_m[-1] if found == len(best) else bound_m
    return found


@lean_kernel
def _is_among(best: np.ndarray, found: int, index: int) -> bool:
    place = 0
    while place < found and best[place] != index:
        place += 1
    return place < found


@lean_kernel
def _suits(
    supply: Supply, drivers: np.ndarray, rules: Rules, request: np.record, index: int, away_m: float
) -> bool:
    if rules.plain:
        return True
    car, limit, whole_m = supply.cars[index], supply.limits[index], away_m + request.direct_m
    return (
        limit.seats >= request.party
        and whole_m * car.pace + car.handicap_m <= limit.shift_m + SLACK_M
        and whole_m + kept_m(drivers[index], rules.reserve_m, request.destination) <= limit.range_m
        and not has_declined(supply.declines, request, index)
    )
