from itertools import combinations, product

import numpy as np
import pytest

from mobisim.solvers.trip_choice import pack
from mobisim.solvers.trips import TRIP, Trips

RIDERS, VEHICLES = 7, 4


def random_trips(rng):
    """Rider v waits for vehicle v, if v is below `held`. The last rider has no trip at all."""
    held, listed = int(rng.integers(VEHICLES + 1)), []
    for vehicle in range(VEHICLES):
        groups = [group for size in range(3) for group in combinations(range(RIDERS - 1), size)]
        listed += [(vehicle, group, False) for group in groups if rng.random() < 0.3]
        listed.append((vehicle, (vehicle,) * (vehicle < held), True))
    rows, riders = np.zeros(len(listed), TRIP), np.zeros((len(listed), 2), np.int32)
    for row, (vehicle, group, kept) in enumerate(listed):
        rows["vehicle"][row], rows["size"][row], rows["kept"][row] = vehicle, len(group), kept
        riders[row, : len(group)] = group
    return Trips(rows, riders, riders), [group for _, group, _ in listed], np.arange(RIDERS) < held


def is_allowed(chosen, groups, held):
    taken = [rider for row in chosen for rider in groups[row]]
    return len(taken) == len(set(taken)) and set(np.flatnonzero(held)) <= set(taken)


@pytest.mark.parametrize("seed", range(25))
def test_the_packing_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    trips, groups, held = random_trips(rng)
    gain = trips.rows["size"] + rng.normal(0, 0.8, len(groups))
    options = [np.flatnonzero(trips.rows["vehicle"] == vehicle) for vehicle in range(VEHICLES)]
    best = max(gain[list(way)].sum() for way in product(*options) if is_allowed(way, groups, held))
    chosen, price = pack(trips, gain, held)
    assert sorted(trips.rows["vehicle"][chosen]) == list(range(VEHICLES))
    assert is_allowed(chosen, groups, held) and gain[chosen].sum() == pytest.approx(best)
    assert (price >= -1e-9).all() and price[-1] == 0


def test_a_riders_price_is_what_the_next_best_vehicle_would_gain():
    rows = np.zeros(4, TRIP)
    rows["vehicle"], rows["size"], rows["kept"] = [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]
    riders = np.zeros((4, 1), np.int32)
    chosen, price = pack(Trips(rows, riders, riders), np.array([5, 1, 3, 0.5]), np.zeros(1, bool))
    assert sorted(chosen) == [0, 3] and price == pytest.approx([2.5])
