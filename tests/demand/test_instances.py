"""Benchmark readers: small files written here, and the published ones where they are at hand."""

import json

import numpy as np
import pytest
from delivery_audit import audit

import mobisim
from mobisim import Chosen, InputError, PolicyError, Routes


def run(path, policy="myopic", seed=0, **options):
    overrides = {"demand.instance": path, **{f"policy.{k}": v for k, v in options.items()}}
    return mobisim.run("scenarios/same_day.yaml", policy, seed=seed, overrides=overrides)


ORTEC = """NAME : two waves to one address
DIMENSION : 3
EDGE_WEIGHT_TYPE : EXPLICIT
CAPACITY : 1000
EDGE_WEIGHT_SECTION
0 10 10
10 0 0
10 0 0
NODE_COORD_SECTION
1 0 0
2 1 1
3 1 1
DEMAND_SECTION
1 0
2 1
3 1
DEPOT_SECTION
1
-1
SERVICE_TIME_SECTION
1 0
2 0
3 0
TIME_WINDOW_SECTION
1 0 90000
2 3600 80000
3 7200 80000
EOF
"""
SOLOMON = """TINY

VEHICLE
NUMBER     CAPACITY
  2         10

CUSTOMER
CUST NO.   XCOORD.   YCOORD.    DEMAND   READY TIME   DUE DATE   SERVICE TIME

    0     0     0     0     0   100     0
    1   2.5     1     6    20    50     5
    2     0    -4     6     0    60     5
"""
VOCCIA = (
    "Req\tX_Coor\tY_Coor\tArr\tE\tL\n0\t5\t5\t-1\t0\t540\n1\t6\t6\t0\t0\t99\n2\t5\t17\t1\t0\t300\n"
)
GRUBHUB = {
    "restaurants.txt": "restaurant\tx\ty\nr1\t0\t0\n",
    "orders.txt": "order\tx\ty\tplacement_time\trestaurant\tready_time\n"
    "o1\t1000\t0\t0\tr1\t5\no2\t1000\t0\t0\tr1\t9\n",
    "couriers.txt": "courier\tx\ty\ton_time\toff_time\nc1\t0\t0\t0\t10\n",
    "instance_parameters.txt": "meters_per_minute\tpickup service minutes\t"
    "dropoff service minutes\ttarget click-to-door\n320\t4\t4\t40\n",
}


def meals(town, old="", new=""):
    for name, text in GRUBHUB.items():
        town.table(text.replace(old, new), name)
    return town.folder


def test_icd_and_hindsight_wait_for_the_second_wave_where_greedy_drives_twice(town):
    path = town.table(ORTEC, "waves.txt")
    results = (
        run(path),
        run(path, "icd", iterations=30, scenarios=3),
        run(path, "hindsight", epoch_s=1),
    )
    assert [result.kpis["cost"] for result in results] == [40, 20, 20]
    assert results[0].requests.request_id.tolist() == list(range(1, 201))
    assert results[1].legs.start_s.min() == 7200
    for result in results:
        audit(result, hard=True)


def test_a_wave_must_take_what_cannot_wait(town):
    class Lazy:
        def deliver(self, view):
            return Chosen([])

    with pytest.raises(PolicyError, match="at 3600 s: order 0 cannot wait"):
        run(town.table(ORTEC, "waves.txt"), Lazy())


def test_a_bundle_leaves_when_its_last_meal_is_ready_and_service_straddles_each_event(town):
    result = run(meals(town))
    assert (result.requests.pickup_s / 60).tolist() == [9, 9]
    assert sorted(result.requests.dropoff_s / 60) == [17, 21]  # 9 + 2 + 4 + 2, and 4 more
    assert result.legs.length_m.sum() == 1000
    audit(result, half_service=True, hard=False)


def test_no_meal_is_picked_up_after_the_shift(town):
    assert run(meals(town, "r1\t9", "r1\t11")).requests.status.tolist() == ["served", "unreachable"]


def test_voccias_farthest_customer_is_an_hour_away_and_the_scenario_gives_the_fleet(town):
    overrides = {"demand.instance": town.table(VOCCIA, "day.txt"), "fleet.size": 1}
    result = mobisim.run("same_day", overrides=overrides)
    assert (result.requests.dropoff_s / 60).tolist() == [10, 80]
    audit(result, hard=True)


@pytest.mark.parametrize("dod", [0, 0.5, 1])
def test_solomon_legs_are_truncated_at_any_dynamism(town, dod):
    overrides = {"demand.instance": town.table(SOLOMON, "tiny.txt"), "demand.dod": dod}
    result = mobisim.run("same_day", overrides=overrides)
    assert (result.kpis["cost"], result.kpis["dod"]) == pytest.approx((2 * 2.6 + 2 * 4, dod))
    assert sorted(result.requests.latest_s / 60) == [50, 60]
    audit(result, hard=True)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (ORTEC, "10 0 0\n10", "10 0\n10", "line 7: expected 3 numbers"),
        (ORTEC, "2 3600", "2 soon", "line 26: expected numbers"),
        (ORTEC, "2 3600", "2 nan", "line 26: 'nan' is out of range"),
        (ORTEC, "2 3600", "2 85000", "line 26: it closes before it opens"),
        (ORTEC, "2 1\n", "2 1001\n", "line 15: the demand exceeds CAPACITY"),
        (ORTEC, "2 1\n", "", "line 13: DEMAND_SECTION has 2 rows, but DIMENSION is 3"),
        (ORTEC, "3 1\nDEPOT", "4 1\nDEPOT", "line 16: expected node 3"),
        (ORTEC, "TIME_WINDOW_SECTION", "EOF", "line 28: the file ends with no TIME_WINDOW"),
        (ORTEC, "DIMENSION : 3", "DIMENSION : 90000", "90,000 places; the limit is 20,000"),
        (SOLOMON, "20    50", "20", "line 11: expected 7 numbers"),
        (SOLOMON, "20    50", "70    50", "line 11: the due date is before"),
        (SOLOMON, "  2     0    -4", "  7     0    -4", "line 12: customers must be numbered"),
        (VOCCIA, "0\t99", "0\tlate", "line 3: L is 'late'"),
        (VOCCIA, "\n2\t", "\n\n1\t", "line 5: Req is '1'"),
        (VOCCIA, "\t0\t300", "", "line 4: E is empty"),
        ("Dear Sir", "", "", "line 1: not the start of an ORTEC, Solomon or Voccia file"),
    ],
)
def test_a_malformed_instance_names_its_line(town, text, old, new, message):
    with pytest.raises(InputError, match=f"bad.txt.*{message}"):
        run(town.table(text.replace(old, new, 1), "bad.txt"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("r1\t9", "r7\t9", "orders.txt, line 3: restaurant is 'r7'"),
        ("o2\t1000", "o2\tfar", "orders.txt, line 3: x is 'far'"),
        ("o2", "o1", "orders.txt, line 3: order is 'o1'"),
        ("0\t10\n", "20\t10\n", "couriers.txt, line 2: off_time"),
        ("320", "0", "instance_parameters.txt, line 2: meters_per_minute is '0'"),
    ],
)
def test_a_malformed_meal_day_names_its_line(town, old, new, message):
    with pytest.raises(InputError, match=message):
        run(meals(town, old, new))


@pytest.mark.parametrize("text", [ORTEC, SOLOMON, VOCCIA])
def test_an_instance_saved_by_another_editor_gives_the_same_day(town, text):
    resaved = "\ufeff\r\n" + text.lower().replace("\t", ";").replace("\n", "\r\n\r\n")
    clean, other = (run(town.table(spelling, "day.txt")) for spelling in (text, resaved))
    assert clean.legs.equals(other.legs)


class Replay:
    replans = True

    def __init__(self, routes_by_epoch):
        self.routes, self.used = routes_by_epoch, 0

    def deliver(self, view):
        stops = {}
        for ids in self.routes[str(int(view.now_s // 3600))]:
            stops[self.used], self.used = [-ids[0], *(np.array(ids) - 1)], self.used + 1
        return Routes(stops)


@pytest.mark.parametrize("index", range(5))
def test_the_published_ortec_solutions_replay_at_their_published_costs(data, index):
    folder = data / "delivery" / "ortec"
    best = json.loads((folder / "best_dynamic_solutions.json").read_bytes())[index]
    result = run(folder / f"{best['instance']}.txt", Replay(best["routes_by_epoch"]), best["seed"])
    assert result.kpis["cost"] == best["cost"]
    assert result.requests.groupby("request_s").size().tolist() == best["requests_per_epoch"]
    audit(result, hard=True)


def test_the_best_known_solomon_routes_replay_at_their_cost(data):
    lines = (data / "vrplib" / "RC101.sol").read_text().splitlines()
    routes = [[int(n) - 1 for n in line.split(":")[1].split()] for line in lines if ":" in line]

    class Best:
        def deliver(self, view):
            rows = {node - 1: row for row, node in enumerate(view.orders.destination)}
            return Routes({v: [rows[n] for n in route] for v, route in enumerate(routes)})

    overrides = {"demand.instance": data / "vrplib" / "RC101.txt", "demand.dod": 0}
    assert mobisim.run("same_day", Best(), overrides=overrides).kpis["cost"] == 1619.8


def test_a_real_meal_day_keeps_grubhubs_rules_and_beats_the_published_mean(data):
    result = run(data / "delivery" / "grubhub" / "0o50t100s1p100", "myopic-sa")
    audit(result, half_service=True, hard=False)
    assert (result.kpis["served"], result.kpis["vehicles"]) == (252, 61)
    assert result.kpis["click_to_door_mean_s"] / 60 < 31.19
    minutes = (result.legs.end_s - result.legs.start_s) / 60
    assert minutes.to_numpy() == pytest.approx(np.ceil(result.legs.length_m / 320))


@pytest.mark.parametrize("policy", ["myopic", "myopic-sa", "hindsight"])
def test_the_real_voccia_day_keeps_its_rules(data, policy):
    result = run(next((data / "delivery" / "voccia").glob("*.txt")), policy)
    audit(result, hard=True)
    assert result.kpis["requests"] == 103
    assert result.legs.end_s.max() <= 540 * 60
