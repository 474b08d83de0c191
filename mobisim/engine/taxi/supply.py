"""The vehicles that are available at one instant."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, kernel, lean_kernel, record
from mobisim.engine.taxi.state import State
from mobisim.network.clusters import Clusters, clustered
from mobisim.network.distances import Distances
from mobisim.network.speeds import Speeds, reach_m

# No ride lasts this long, so a shift that ends later limits nothing.
LONGEST_RIDE_S = 6 * 3600.0

# Times are given as the metres that a vehicle of ordinary pace drives in them.
CAR = record(
    ready_s="f8",
    handicap_m="f8",  # until then
    pace="f8",
    node="i4",
    next="2i4",  # another at the same node: of those available, and of the fresh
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
    first_at: np.ndarray  # (2, nodes): where each chain through `cars` begins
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
    first_at = np.full((2, len(state.seen_at_node)), NONE, np.int32)
    limits = np.empty(0 if rules.plain else len(vehicles), LIMITS)
    unoccupied, next_free_s = _unoccupied(vehicles, crews, rules.lookahead_s, now_s, available)
    count, fresh_count, least_pace = 0, 0, 1.0
    for index in available[:unoccupied]:
        vehicle, car = vehicles[index], cars[index]
        node, ready_s = vehicle.free_node, vehicle.free_s
        if len(crews):
            node, ready_s = crews[index].node, crews[index].ready_s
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
            car.next[1], first_at[1, node] = first_at[1, node], index
            fresh_count += 1
        vehicle.was_available = True
        car.node, car.next[0], first_at[0, node] = node, first_at[0, node], index
        car.ready_s = max(now_s, ready_s)
        car.handicap_m = reach_m(speeds, now_s, ready_s) if ready_s > now_s else 0
    pools = (
        clustered(distances, available[:count], cars["node"]),
        clustered(distances, fresh[:fresh_count], cars["node"]),
    )
    return Supply(*pools, first_at, cars, limits, state.declines, least_pace, next_free_s)


@lean_kernel
def _unoccupied(
    vehicles: np.ndarray, crews: np.ndarray, lookahead_s: float, now_s: float, into: np.ndarray
) -> tuple[int, float]:
    """List those with no ride beyond the look-ahead, last first; and say when the next has none.

    The loop has no branch on the vehicle, since the CPU could not predict it.
    """
    count, next_s = 0, np.inf
    for index in range(len(vehicles) - 1, -1, -1):
        vehicle = vehicles[index]
        offered_s = (crews[index].ready_s if len(crews) else vehicle.free_s) - lookahead_s
        is_free = (offered_s <= now_s) | (vehicle.target != NONE)
        into[count] = index
        count += is_free
        vehicle.was_available &= is_free
        offered_s = np.inf if is_free else offered_s
        next_s = offered_s if offered_s < next_s else next_s
    return count, next_s


@lean_kernel
def kept_m(driver: np.record, reserve_m: np.ndarray, node: int) -> float:
    """Return the range that a vehicle must have left at a node, to reach a charger."""
    return reserve_m[node] if driver.battery_kwh else 0.0


@lean_kernel
def is_low(driver: np.record, reserve_m: np.ndarray, node: int) -> bool:
    """Whether a vehicle whose plan ends at `node` must charge before it works again."""
    return driver.low_m > 0 and driver.range_m - reserve_m[node] < driver.low_m
