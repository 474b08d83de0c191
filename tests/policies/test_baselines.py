import pytest

import mobisim
from mobisim.learning.dispatch.terms import Terms
from mobisim.policies.dispatch.myopic import Myopic


@pytest.mark.parametrize(("policy", "empty_km"), [("nearest", 6), ("km", 4)])
def test_batch_matching_drives_less_than_first_come(town, policy, empty_km):
    result = mobisim.run(town.scenario([(1, 2, 10), (2, 5, 10)], [0, 3]), policy)
    assert result.kpis["empty_km"] == empty_km


def test_km_puts_more_matches_before_shorter_pickups(town):
    scenario = town.scenario([(0, 3, 10), (0, 6, 10)], [0, 3], service={"max_wait_s": 300})
    assert mobisim.run(scenario, "km").requests.vehicle_id.tolist() == [0, 1]


@pytest.mark.parametrize(("cost_per_km", "income"), [(1, 12), (3, 5)])
def test_myopic_trades_fare_against_pickup(town, cost_per_km, income):
    scenario = town.scenario([(0, 1, 10, 5), (0, 4, 10, 12)])
    policy = Myopic(Terms(pickup_cost_per_s=cost_per_km / 100))
    assert mobisim.run(scenario, policy).kpis["adi"] == income
