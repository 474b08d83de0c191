"""Find the available vehicles that reach a rider soonest."""

import numpy as np

from mobisim.compiled import NONE, ZERO, lean_kernel
from mobisim.engine.taxi.answers import has_declined
from mobisim.engine.taxi.supply import Rules, Supply, kept_m
from mobisim.network.distances import Distances, least_road_m, road_m
from mobisim.network.landmarks import at_least_m
from mobisim.solvers.ranking import rank

# Keeps a vehicle that arrives exactly at a limit from being lost to rounding.
SLACK_M = 1e-6
# A table look-up misses the CPU's cache, and costs about this many steps of a neighbour walk.
STEPS_PER_LOOKUP = 8
FEW = 4  # this many vehicles are always asked, since even deciding to walk misses that cache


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
    pool, chain = (supply.fresh, 1) if request.out_of_reach else (supply.available, 0)
    origin, cars, found, bound_m = request.origin, supply.cars, ZERO, limit_m
    near_node, near_m = distances.near_node, distances.near_m
    first_at, neighbours, least_pace = supply.first_at[chain], near_node.shape[1], supply.least_pace

    # Walk outwards from the rider, unless asking each vehicle is less work.
    steps = min(neighbours - 1, STEPS_PER_LOOKUP * len(pool.members))
    if len(pool.members) > FEW and (
        steps == neighbours - 1 or near_m[origin, steps] * least_pace > limit_m
    ):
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
                index = car.next[chain]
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
