"""Delivery on a 10 km road from a depot at node 0, driven at 100 s a kilometre."""

import numpy as np
import pandas as pd
import pytest
from delivery_audit import audit
from towns import order, random_graph

import mobisim
from mobisim import Chosen, PolicyError, Routes


def run(town, orders, policy="myopic", **settings):
    result = mobisim.run(town.deliveries(orders, **settings), policy)
    audit(result, town.graph)
    return result


def legs_of(result):
    return result.legs[["kind", "to_node", "start_s", "end_s"]].to_numpy().tolist()


def test_a_parcel_is_loaded_delivered_and_the_van_comes_home(town):
    result = run(town, [order(3, 50)], service={"load_s": 20, "stop_s": 30})
    assert legs_of(result) == [["load", 0, 50, 50], ["delivery", 3, 70, 370], ["home", 0, 400, 700]]
    assert result.requests[["pickup_s", "dropoff_s"]].to_numpy().tolist() == [[50, 370]]
    assert (result.kpis["cost"], result.kpis["click_to_door_mean_s"]) == (600, 320)


def test_a_later_parcel_needs_a_return_though_the_van_passes_its_door(town):
    result = run(town, [order(5), order(3, 10)])
    assert result.requests.dropoff_s.tolist() == [500, 1300]


def test_a_van_waits_at_the_depot_for_a_window_and_takes_what_comes_meanwhile(town):
    result = run(town, [order(5, earliest_s=1000), order(6, 400)])
    assert legs_of(result)[0][0] == "load"
    assert result.kpis["trips"] == 1
    assert result.kpis["cost"] == 1200


def test_a_leg_under_way_is_finished(town):
    result = run(town, [order(10, kind="visit"), order(2, 100, kind="visit", latest_s=1500)])
    assert result.requests.status.tolist() == ["served", "no_room"]


def test_a_pickup_precedes_its_delivery(town):
    result = run(town, [order(2, origin_node=6)])
    assert legs_of(result) == [
        ["pickup", 6, 0, 600],
        ["delivery", 2, 600, 1000],
        ["home", 0, 1000, 1200],
    ]


def test_capacity_splits_the_day_into_trips(town):
    result = run(town, [order(1, size=2), order(2, size=2), order(3)], fleet={"capacity": 3})
    assert (result.kpis["trips"], result.kpis["cost"]) == (2, 800)


def test_what_visits_gather_is_left_at_the_depot(town):
    visits = [order(node, kind="visit", size=2) for node in (1, 2)]
    result = run(town, visits, fleet={"capacity": 3})
    assert (result.kpis["served"], result.kpis["cost"]) == (2, 600)


def test_each_parcel_leaves_from_its_own_depot(town):
    result = run(town, [order(9), order(1), order(8, depot=1)], vehicles=2, depots=(0, 10))
    assert result.requests.origin_node.tolist() == [10, 0, 0]
    assert result.requests.vehicle_id.tolist() == [1, 0, 0]


def test_a_soft_window_costs_and_a_hard_one_refuses(town):
    orders, costs = [order(5, latest_s=200)], {"late_per_min": 120}
    soft = run(town, orders, service={"windows": "soft"}, costs=costs).kpis
    assert (soft["cost_lateness"], soft["late_orders"], soft["late_max_s"]) == (600, 1, 300)
    assert run(town, orders).kpis["unserved"] == {"unreachable": 1}


def test_waiting_costs_in_the_field_but_not_at_the_depot(town):
    visits = [order(1, kind="visit", earliest_s=500), order(2, 450, kind="visit", earliest_s=900)]
    assert run(town, visits, costs={"waiting_per_min": 60}).kpis["cost_waiting"] == 300


@pytest.mark.parametrize("policy", ["myopic", "myopic-sa", "msa", "hindsight"])
def test_an_order_that_nobody_can_serve_is_rejected_with_its_reason(town, policy):
    orders = [order(1, size=9), order(77), order(10), order(2, 5000), order(3)]
    result = run(town, orders, policy, fleet={"capacity": 5, "shifts": ["0:00-0:20"]})
    expected = ["too_large", "off_network", "unreachable", "served", "unreachable"]
    assert result.requests.status.tolist() == expected
    assert result.kpis["cost"] == 400_600


def test_a_drone_flies_straight_and_charges_between_parcels(town):
    drones = {"size": 1, "speed_kmh": 72, "charge_s": 50}
    result = run(town, [order(4), order(4)], drones=drones, fleet={"shifts": ["0:00-0:01"]})
    assert result.requests.dropoff_s.tolist() == pytest.approx([200, 650])


def test_a_day_with_no_orders_runs(town):
    result = run(town, None, "msa", demand={"per_day": 1e-9})
    assert (result.kpis["requests"], result.kpis["cost"], result.kpis["orr"]) == (0, 0, None)


def test_dod_sets_the_share_revealed_and_leaves_the_orders_as_they_are():
    days = [mobisim.run("same_day", overrides={"demand.dod": d}, seed=3) for d in (0.25, 1)]
    assert [day.kpis["dod"] for day in days] == pytest.approx([0.25, 1], abs=0.002)
    columns = ["destination_node", "latest_s"]
    early, late = (day.requests.set_index("request_id").sort_index()[columns] for day in days)
    assert early.equals(late)


def random_day(town, seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng)
    nodes, count = list(graph), 30
    request_s = rng.uniform(0, 5000, count).round() * (rng.random(count) < 0.7)
    earliest_s = request_s + rng.choice([0, 300, 2000], count)
    kind = rng.choice(["visit", "parcel", "pickup"], count, p=rng.dirichlet([1, 1, 1]))
    orders = {
        "request_s": request_s,
        "earliest_s": earliest_s,
        "latest_s": earliest_s + rng.choice([0, 400, 1500, 9000], count),
        "kind": kind,
        "node": rng.choice(nodes, count),
        "origin_node": pd.array(np.where(kind == "pickup", rng.choice(nodes[:6], count), None)),
        "size": rng.choice([0, 0.7, 1, 3], count),
    }
    return town.deliveries(
        orders,
        int(rng.integers(1, 4)),
        graph,
        nodes[: rng.integers(1, 3)],
        network={
            "speed_kmh": rng.uniform(8, 40, rng.choice([1, 24])).tolist(),
            "delay_cv": float(rng.choice([0, 0, 0.5])),
        },
        demand={"start": "0:20", "end": "2:00"},
        fleet={"capacity": int(rng.integers(2, 8)), "shifts": ["0:00-2:30", "0:50-1:50"]},
        drones={"size": int(rng.integers(2)), "charge_s": 100, "capacity": 1},
        service={
            "windows": str(rng.choice(["hard", "soft"])),
            "stop_s": int(rng.choice([0, 90])),
            "load_s": int(rng.choice([0, 120])),
            **{
                key: bool(rng.integers(2))
                for key in ("reassign", "early_returns", "return_when_idle")
            },
        },
        costs={"waiting_per_min": int(rng.choice([0, 30])), "per_km": 7, "lead_per_min": 1},
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_days_keep_every_rule(town, seed):
    policy = ["myopic", "myopic-sa", "msa", "hindsight"][seed % 4]
    options = {"policy.scenarios": 3} if policy == "msa" else {}
    result = mobisim.run(random_day(town, seed), policy, seed=seed, overrides=options)
    audit(result, town.graph)
    assert result.kpis["served"] > 0


class Accountant:
    """Cheapest insertion, adding up what each decision is said to cost."""

    def __init__(self):
        self.total, self.seen = 0.0, []

    def deliver(self, view):
        self.total += view.insertions.cost.min()
        self.seen.append((view.now_s, view.orders.request_s.max(), view.vehicles.ready_s[0]))
        return Chosen([view.insertions.cost.argmin()])


@pytest.mark.parametrize("seed", range(6))
def test_the_changes_in_plan_add_up_to_the_days_cost(town, seed):
    overrides = {"network.speed_kmh": 20, "network.delay_cv": 0, "service.return_when_idle": False}
    result = mobisim.run(random_day(town, seed), policy := Accountant(), overrides=overrides)
    assert policy.total + result.kpis["cost_rejection"] == pytest.approx(result.kpis["cost"])
    assert all(latest_s <= now_s for now_s, latest_s, _ in policy.seen)


def test_a_delay_is_unknown_until_it_happens_and_shows_in_the_records(town):
    orders = [order(10, kind="visit", latest_s=1000), order(9, 100, kind="visit")]
    scenario, arrivals = town.deliveries(orders, network={"delay_cv": 0.5}), []
    for seed in range(40):
        result = mobisim.run(scenario, policy := Accountant(), seed=seed)
        assert policy.seen[1][2] == 1000
        arrivals.append(result.requests.dropoff_s[0])
        assert result.requests.late_s[0] == pytest.approx(max(0, arrivals[-1] - 1000), abs=1e-4)
    assert np.mean(arrivals) == pytest.approx(1000, rel=0.2)
    assert np.std(arrivals) == pytest.approx(500, rel=0.4)


class Second:
    """Takes the first order on vehicle 0, and gives `answer` for the next."""

    replans = True

    def __init__(self, answer):
        self.answer = answer

    def deliver(self, view):
        return self.answer if view.order else Routes({0: [~0, 0]})


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must return Chosen or Routes, not NoneType"),
        (Chosen([7]), "row 7 is not among the 2 insertions"),
        (Chosen([0, 1]), "row 1 would insert the order a second time"),
        (Chosen([0.0]), "whole row numbers"),
        (Routes([1]), "needs dictionaries"),
        (Routes({2: []}), "vehicle 2 is not among the 2"),
        (Routes({1: [~1, 1, 2]}), "stop 2 is for no known order"),
        (Routes({1: [~1, 1, 1]}), "order 1 is served a second time"),
        (Routes({0: [~1, 1]}), "order 0 was accepted, but is no longer in any route"),
        (Routes({1: [~0, 0]}), "order 0 is neither open nor in a route that is replaced"),
        (Routes({1: [1]}), "vehicle 1 delivers an order that it has not loaded"),
        (Routes({1: [1, ~1]}), "vehicle 1 delivers an order that it has not loaded"),
        (Routes({0: [~0, 0, 1]}), "vehicle 0 exceeds its capacity"),
        (Routes({1: [~1, 1]}, {1: 9000}), "vehicle 1 misses the time window of order 1"),
        (Routes({1: [~1, 1]}, {1: np.nan}), "hold_s is nan"),
        (Routes({0: [], 1: [~0, 0]}), "takes order 0, which must stay with another vehicle"),
    ],
)
def test_a_bad_answer_names_the_policy_the_time_and_the_fault(town, answer, message):
    orders = [order(3, earliest_s=900), order(2, 60, latest_s=5000), order(1, 99)]
    scenario = town.deliveries(orders, 2, fleet={"capacity": 1}, service={"reassign": False})
    with pytest.raises(PolicyError, match=f"Policy Second at 60 s: .*{message}"):
        mobisim.run(scenario, Second(answer))


def test_a_loaded_parcel_cannot_change_vehicle(town):
    class Thief:
        def deliver(self, view):
            return Routes({0: [], 1: [1]} if view.now_s else {0: [~0, 0, 1]})

    with pytest.raises(PolicyError, match="order 1, which must stay with another vehicle"):
        mobisim.run(town.deliveries([order(3), order(4), order(1, 50)], 2), Thief())


def test_the_view_cannot_be_written_to(town):
    class Vandal:
        def deliver(self, view):
            view.problem.orders["limit_s"] = np.inf

    with pytest.raises(PolicyError, match="read-only"):
        mobisim.run(town.deliveries([order(3)]), Vandal())
