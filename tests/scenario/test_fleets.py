import numpy as np
import pandas as pd
import pytest
from audit import audit
from towns import order, random_graph, random_trips

import mobisim
from mobisim import InputError
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.loading import load_scenario

TYPES = [
    {"name": "car", "count": 3},
    {"name": "Van", "seats": 6, "speed_factor": 0.5, "cost_per_km": 2},
]


def run(scenario, policy="km", **overrides):
    result = mobisim.run(
        scenario, policy, overrides={k.replace("_", ".", 1): v for k, v in overrides.items()}
    )
    audit(result)
    return result


def test_a_large_party_gets_the_van_at_its_speed_and_cost(town):
    trips = pd.DataFrame({"request_s": 0, "origin_node": 1, "destination_node": 3, "party": [6, 7]})
    result = run(town.scenario(trips, fleet={"size": None, "types": TYPES}))
    assert sorted(result.vehicles.type) == ["Van", "car", "car", "car"]
    assert result.requests.status.tolist() == ["served", "party_too_large"]
    assert result.requests.dropoff_s[0] == pytest.approx(600)
    assert result.kpis["profit"] == pytest.approx(result.kpis["adi"] - 6)


def test_another_size_keeps_the_mix(town):
    result = run(town.scenario([(0, 0, 1)], fleet={"types": TYPES}), fleet_size=40)
    assert result.vehicles.type.value_counts().to_dict() == {"car": 30, "Van": 10}


@pytest.mark.parametrize("policy", ["km", "insertion"])
def test_a_ride_must_fit_within_a_spell_of_work(town, policy):
    trips = [(0, 0, 1), (540, 0, 1), (1500, 1, 5), (2400, 1, 2), (3300, 2, 5), (4000, 5, 4)]
    fleet = {"shifts": "0:10-1:00", "breaks": "0:30-0:40"}
    result = run(town.scenario(trips, fleet=fleet, service={"max_wait_s": 100}), policy)
    assert result.requests.pickup_s.fillna(-1).tolist() == [-1, 600, -1, 2400, 3300, -1]
    assert result.kpis["utilisation"] == pytest.approx(500 / 2400)


def test_a_night_shift_also_covers_the_first_morning(town):
    result = run(
        town.scenario([(0, 0, 1), (40000, 1, 0), (80000, 1, 2)], fleet={"shifts": "22:00-6:00"})
    )
    assert (result.requests.status == "served").tolist() == [True, False, True]


def test_a_range_without_a_battery_is_for_the_whole_day(town):
    result = run(town.scenario([(0, 0, 4), (500, 4, 8), (1000, 4, 6)], fleet={"range_km": 7}))
    assert (result.requests.status == "served").tolist() == [True, False, True]


@pytest.mark.parametrize(
    "text",
    [
        "name,type,seats,shift,breaks,start_node\nA,van,,8:00-16:00,12:00-12:30,3\nB,,2,,,7\n",
        "\ufeffOur fleet\r\n\r\nVehicle ID;Type;Seats;Shift Start;Shift End;Break;Lon;Lat\r\n"
        "A;VAN;;08:00:00;4:00 PM;12:00 - 12:30;0,027;0\r\n;;;;;;;\r\nB;;2,0;;;;0,063;0\r\n"
        "Total;;2;;;;;\r\n",
    ],
)
def test_a_file_of_vehicles_as_people_save_it(town, text):
    town.table(text, "cars.csv")
    fleet = {"file": "cars.csv", "types": TYPES, "size": None, "start_nodes": None}
    vehicles = run(town.scenario([(0, 0, 1)], fleet=fleet)).vehicles
    assert vehicles[["name", "seats", "start_node", "speed_factor"]].to_numpy().tolist() == [
        ["A", 6, 3, 0.5],
        ["B", 2, 7, 1],
    ]
    assert vehicles.stints_s[0].startswith("28800-43200 45000-57600 115200-")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,seats\nA,2\nB,many\n", "line 3: seats is 'many'"),
        ("name,seats\nA,2\nB,0\n", "line 3: seats is '0"),
        ("name,type\nA,vann\n", "line 2: type 'vann' is not in fleet.types. Did you mean 'van'"),
        ("name,shift_start\nA,8:00\n", "line 2: shift_end is empty"),
        ("name,start_node\nA,99\n", "line 2: start_node is '99'"),
        ("name,seats\nA,2\nAs of May\n", "line 3: only one cell is filled"),
        ("colour\nred\n", "no column is known"),
    ],
)
def test_a_faulty_file_of_vehicles_is_refused_by_line(town, text, message):
    town.table(text, "cars.csv")
    with pytest.raises(InputError, match=message):
        run(town.scenario([(0, 0, 1)], 1, fleet={"file": "cars.csv", "types": TYPES}))


def test_vans_have_their_own_speed_load_cost_range_and_breaks(town):
    town.table(
        "name,capacity,speed_factor,cost_per_km,range_km,breaks\nbike,1,0.5,0,5,0:20-0:40\ntruck,9,1,100,,\n",
        "vans.csv",
    )
    orders = [
        order(2, 0, size=1),
        order(3, 0, size=1),
        order(1, 1500, size=1),
        order(1, 4000, size=5),
    ]
    costs = {"driving_per_min": 0}
    result = mobisim.run(town.deliveries(orders, None, fleet={"file": "vans.csv"}, costs=costs))
    assert result.vehicles.name.tolist() == ["bike", "truck"]
    assert result.requests.vehicle_id.tolist() == [0, 1, 0, 1]
    assert result.requests.dropoff_s.tolist() == pytest.approx([400, 300, 2600, 4100])
    assert result.kpis["cost"] == pytest.approx(800)


def busy(town, **sections):
    rng = np.random.default_rng(0)
    graph = random_graph(rng)
    return town.scenario(random_trips(rng, graph, 1500, 30000), 20, graph, **sections)


@pytest.mark.parametrize("policy", ["km", "insertion"])
def test_drivers_decline_their_share_and_the_rider_is_offered_to_others(town, policy):
    kpis = run(busy(town), policy, behaviour_decline_share=0.25).kpis
    assert kpis["declines"] / (kpis["declines"] + kpis["served"]) == pytest.approx(0.25, abs=0.03)
    assert kpis["orr"] > 0.99


def test_riders_cancel_by_the_wait_that_they_are_told(town):
    trips = [(3000 * n, 2, 0) for n in range(28)]  # each is told 200 s
    kept = [
        mobisim.run(town.scenario(trips, behaviour={"cancel_per_min": 0.2}), seed=seed).kpis["orr"]
        for seed in range(12)
    ]
    assert np.mean(kept) == pytest.approx(np.exp(-0.2 * 200 / 60), abs=0.07)


@pytest.mark.parametrize("policy", ["km", "myopic"])
def test_a_fairness_weight_evens_out_incomes(town, policy):
    options = {"policy_tuning_generations": 0} if policy == "myopic" else {}
    plain, fair = (run(busy(town), policy, policy_fairness=w, **options).kpis for w in (0, 2))
    assert fair["income_gini"] < plain["income_gini"] / 2


def test_a_fault_that_spans_a_rows_cells_names_the_row_alone(town):
    town.table("lon,lat\n0,0\n0,\n", "chargers.csv")
    with pytest.raises(InputError, match=r"chargers.csv, line 3: give lon and lat, or node\.$"):
        run(town.scenario([(0, 0, 1)], charging={"file": "chargers.csv"}))


def test_each_depots_drones_take_the_shifts_in_turn(town):
    drones = {"size": 5, "shifts": ["7:00-12:00", "22:00-2:00"], "capacity": 3}
    path = town.deliveries([order(3)], depots=(0, 9), demand={"start": "8:00"}, drones=drones)
    crews = DeliveryWorld(load_scenario(path)).crews[1:]
    early, late = (0, 4 * 3600), (14 * 3600, 18 * 3600)
    assert crews[["ready_s", "end_s"]].tolist() == [early, early, late, late, early]
    assert crews["home"].tolist() == [0, 9, 0, 9, 0]
    assert set(crews["capacity"]) == {3}
