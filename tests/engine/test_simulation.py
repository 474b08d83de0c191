import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from audit import audit
from towns import line_graph, random_graph, random_trips

import mobisim
from mobisim import Chosen, Weights


class Coin:
    def __init__(self, lookahead_s=0.0):
        self.lookahead_s = lookahead_s

    def dispatch(self, view):
        return Weights(view.rng.normal(0.5, 1, len(view.pairs.request)))


def test_one_ride_to_the_second(town):
    result = mobisim.run(
        town.scenario([(10, 2, 5)], service={"stop_s": 20}, demand={"end": "1:00"})
    )
    (request,) = result.requests.itertuples()
    assert (request.assigned_s, request.pickup_s, request.dropoff_s) == (30, 230, 550)
    assert request.fare == pytest.approx(4 + 3 * 2.33)
    columns = ["kind", "from_node", "to_node", "start_s", "end_s", "length_m", "onboard"]
    assert result.legs[columns].to_numpy().tolist() == [
        ["pickup", 0, 2, 30, 230, 2000, 0],
        ["ride", 2, 5, 250, 550, 3000, 1],
    ]
    assert result.kpis["utilisation"] == pytest.approx(300 / 3600)


def test_on_arrival_decisions_come_at_the_instant_of_a_request_or_a_drop_off(town):
    scenario = town.scenario([(10.5, 0, 2), (50, 3, 4)], service={"batch_s": 0})
    result = mobisim.run(scenario, overrides={"policy.lookahead_s": 0})
    assert result.requests.assigned_s.tolist() == [10.5, 210.5]


@pytest.mark.parametrize(("lookahead_s", "pickup_s"), [(0, 120), (30, 100)])
def test_a_vehicle_about_to_finish_is_offered_only_on_request(town, lookahead_s, pickup_s):
    scenario = town.scenario([(0, 0, 1), (40, 1, 2)])
    result = mobisim.run(scenario, overrides={"policy.lookahead_s": lookahead_s})
    assert result.requests.pickup_s[1] == pickup_s


@pytest.mark.parametrize(("max_wait_s", "status"), [(300, "served"), (299.9, "no_vehicle")])
def test_the_wait_limit_is_exact(town, max_wait_s, status):
    result = mobisim.run(town.scenario([(0, 3, 4)], service={"max_wait_s": max_wait_s}))
    assert result.requests.status.tolist() == [status]


def test_every_unserved_request_has_its_reason(town):
    trips = pd.DataFrame(
        {
            "request_s": 0,
            "origin_node": [0, 1, 9, 1, 0],
            "destination_node": 10,
            "party": [4, 1, 1, 1, 5],
            "patience_s": [5, None, None, 100, None],
        }
    )
    statuses = mobisim.run(town.scenario(trips)).requests.status.tolist()
    assert statuses == ["served", "not_matched", "no_vehicle", "cancelled", "party_too_large"]


@pytest.mark.parametrize("batch_s", [0, 30])
def test_a_booking_is_met_on_time_by_a_vehicle_too_far_for_a_hail(town, batch_s):
    scenario = town.scenario([(2000, 8, 9)], service={"max_wait_s": 60, "batch_s": batch_s})
    assert mobisim.run(scenario).kpis["served"] == 0
    result = mobisim.run(scenario, overrides={"demand.dod": 0})
    assert result.requests.pickup_s[0] == 2000
    assert 1170 <= result.legs.start_s[0] <= 1200  # it leaves just in time


def test_a_ride_under_way_at_the_horizon_finishes(town):
    result = mobisim.run(town.scenario([(3590, 0, 10)], demand={"end": "1:00"}))
    assert result.requests.dropoff_s[0] == 4600


def test_a_crowd_at_one_node_is_served_at_once(town):
    result = mobisim.run(town.scenario([(0, 1, 2)] * 100, [0] * 100))
    assert result.requests.assigned_s.tolist() == [0] * 100


def test_a_day_with_no_requests_has_no_averages(town):
    kpis = mobisim.run(town.scenario([(0, 1, 2)], demand={"sample": 0.01})).kpis
    assert (kpis["requests"], kpis["adi"], kpis["orr"], kpis["wait_p95_s"]) == (0, 0, None, None)


def test_a_users_process_shares_the_clock(town):
    idle = []

    def count_idle(simulation):
        while True:
            view = simulation.view()
            idle.append(int((view.vehicles.free_s <= view.now_s).sum()))
            yield simulation.env.timeout(200)

    scenario = town.scenario([(0, 0, 5)], demand={"end": "0:15"})
    assert mobisim.run(scenario, processes=[count_idle]).kpis["served"] == 1
    assert idle == [1, 0, 0, 1, 1]


@pytest.mark.parametrize("seed", range(40))
def test_random_scenarios_pass_the_audit(town, seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng)
    scenario = town.scenario(
        random_trips(rng, graph, 150, 5400),
        int(rng.integers(1, 25)),
        graph,
        network={"speed_kmh": rng.uniform(8, 40, rng.choice([1, 24])).tolist()},
        demand={
            "start": "7:40",
            "dod": float(rng.choice([0, 0.6, 1])),
            "patience_s": [None, 120][seed % 2],
            "party_shares": [0.6, 0.1, 0.1, 0.1, 0.1],
        },
        service={
            "max_wait_s": int(rng.choice([0, 120, 900])),
            "batch_s": float(rng.choice([0, 7.3, 30, 200])),
            "stop_s": int(rng.choice([0, 25])),
            "candidates": int(rng.choice([1, 3, 16])),
        },
    )
    options = {"policy.lookahead_s": int(rng.choice([0, 60, 2000]))}
    result = mobisim.run(scenario, ["km", "nearest", Coin][seed % 3], seed=seed, overrides=options)
    assert result.kpis["requests"] == 150
    audit(result, graph)


@pytest.mark.parametrize(
    ("nodes", "vehicles", "max_wait_s", "lookahead_s"),
    [(40, 3, 200, 0), (40, 60, 200, 90), (700, 150, 300, 60), (700, 90, 3000, 0)],
)
def test_each_request_is_offered_exactly_its_soonest_vehicles(
    town, nodes, vehicles, max_wait_s, lookahead_s
):
    rng = np.random.default_rng(nodes + vehicles)
    graph = random_graph(rng, nodes)
    seconds = nx.floyd_warshall_numpy(graph, sorted(graph), weight="length") / 10
    asked_at = set()

    class Checker(Coin):
        def dispatch(self, view):
            fleet, pairs = view.vehicles, view.pairs
            free = fleet.free_s - self.lookahead_s <= view.now_s
            for row, origin in enumerate(
                view.requests.origin if view.now_s not in asked_at else []
            ):
                there_s = np.maximum(fleet.free_s, view.now_s) + seconds[fleet.free_node, origin]
                in_time = np.sort(there_s[free & (there_s <= view.requests.latest_s[row])])
                assert pairs.pickup_s[pairs.request == row] + view.now_s == pytest.approx(
                    in_time[:4]
                )
            asked_at.add(view.now_s)
            return super().dispatch(view)

    service = {"max_wait_s": max_wait_s, "candidates": 4}
    trips = random_trips(rng, graph, 12 * vehicles, 900)
    mobisim.run(town.scenario(trips, vehicles, graph, service=service), Checker(lookahead_s))
    assert len(asked_at) > 10


def test_a_loss_system_blocks_as_erlang_says(town):
    """M/G/c/c: riders leave a hub, and a way back of no length returns the vehicle at once."""
    rng, servers, offered = np.random.default_rng(0), 5, 4.0
    lengths_m = [200.0, 500.0, 2300.0]
    graph = line_graph(4)
    graph.clear_edges()
    for node, length_m in enumerate(lengths_m, start=1):
        graph.add_edge(0, node, length=length_m)
        graph.add_edge(node, 0, length=0.0)
    request_s = rng.exponential(np.mean(lengths_m) / 10 / offered, 30_000).cumsum()
    trips = [(time, 0, int(rng.integers(1, 4))) for time in request_s]
    rules = {"service": {"max_wait_s": 0, "batch_s": 0}, "demand": {"end": "240:00"}}
    kpis = mobisim.run(town.scenario(trips, [0] * servers, graph, **rules), "nearest").kpis
    terms = [offered**count / math.factorial(count) for count in range(servers + 1)]
    assert 1 - kpis["orr"] == pytest.approx(terms[-1] / sum(terms), abs=0.01)


def test_the_view_holds_no_future_request_but_every_booking(town):
    seen = []

    class Spy:
        def dispatch(self, view):
            requests = view.requests
            assert (requests.booked | (requests.request_s <= view.now_s)).all()
            assert view.bookings.booked.all() and not hasattr(requests, "cancel_s")
            seen.append(len(view.bookings) + requests.booked.sum())
            return Chosen([])

    trips = [(second, 0, 1) for second in range(0, 8000, 100)]
    mobisim.run(town.scenario(trips, demand={"dod": 0.5}), Spy())
    assert seen[0] == 40


def test_the_audit_catches_tampering(town):
    result = mobisim.run(town.scenario([(0, 1, 2), (500, 3, 4)]))
    audit(result, town.graph)
    result.legs.loc[2, "from_node"] = 9
    with pytest.raises(AssertionError, match="teleported"):
        audit(result)
