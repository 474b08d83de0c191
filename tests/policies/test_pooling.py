from itertools import permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from audit import audit
from towns import line_graph, random_graph, random_trips

import mobisim
from mobisim import Chosen, PolicyError
from mobisim.policies.pooling.rtv import RTV
from mobisim.solvers.problem import Desk
from mobisim.solvers.timing import STRICT, walk

LOOSE = {"max_wait_s": 5000, "max_delay_s": 5000}


def times(result):
    audit(result)
    return result.requests[["pickup_s", "dropoff_s"]].round(3).to_numpy().tolist()


@pytest.mark.parametrize("policy", ["insertion", "rtv"])
@pytest.mark.parametrize(("seats", "second", "km"), [(2, [200, 600], 10), (1, [1800, 2200], 22)])
def test_a_rider_on_the_way_adds_nothing_if_there_is_a_seat(town, policy, seats, second, km):
    scenario = town.scenario([(0, 0, 10), (30, 2, 6)], fleet={"seats": seats}, service=LOOSE)
    result = mobisim.run(scenario, policy)
    assert times(result) == [[0, 1000], second]
    assert result.kpis["distance_km"] == pytest.approx(km)
    assert result.kpis["pooled_share"] == (seats == 2)
    assert result.kpis["saved_km"] == pytest.approx(4 * (seats == 2))
    assert result.kpis["occupancy"] == pytest.approx(1.4 if seats == 2 else 1)


def test_a_moving_vehicle_turns_at_its_next_node(town):
    scenario = town.scenario([(0, 2, 10), (150, 1, 10)], [2], service=LOOSE)
    result = mobisim.run(scenario, "insertion")
    assert times(result) == [[0, 1400], [500, 1400]]
    assert result.legs.iloc[1][["kind", "to_node", "end_s"]].tolist() == ["diverted", 4, 200]


@pytest.mark.parametrize("policy", ["insertion", "rtv"])
@pytest.mark.parametrize(("max_delay_s", "served"), [(600, 2), (599, 1)])
def test_the_delay_limit_holds_for_a_rider_already_aboard(town, policy, max_delay_s, served):
    service = {"max_wait_s": 400, "max_delay_s": max_delay_s}
    result = mobisim.run(town.scenario([(0, 2, 10), (150, 1, 10)], [2], service=service), policy)
    assert result.kpis["served"] == served


def test_boarding_takes_time_and_parties_take_seats(town):
    trips = pd.DataFrame(
        {"request_s": 0, "origin_node": 0, "destination_node": [3, 4, 5, 6], "party": [3, 1, 1, 5]}
    )
    result = mobisim.run(
        town.scenario(trips, service={"stop_s": 10, "max_wait_s": 100}), "insertion"
    )
    assert result.requests.status.tolist() == ["served", "served", "not_matched", "party_too_large"]
    assert sorted(result.requests.dropoff_s[:2]) == [320, 430]


@pytest.mark.parametrize(("policy", "served"), [("insertion", 1), ("rtv", 2)])
def test_the_programme_serves_two_where_insertion_serves_one(town, policy, served):
    trips = [(0, 3, 0), (0, 6, 10), (0, 7, 11)]
    sections = {"fleet": {"seats": 2}, "service": {"max_wait_s": 200}}
    assert (
        mobisim.run(town.scenario(trips, [5], line_graph(12), **sections), policy).kpis["served"]
        == served
    )


@pytest.mark.parametrize(("reassign", "vehicles"), [(True, [1, 0]), (False, [0])])
def test_a_waiting_rider_changes_vehicle_so_that_another_is_served(town, reassign, vehicles):
    sections = {"fleet": {"seats": 1}, "service": {"max_wait_s": 400}}
    scenario = town.scenario([(0, 5, 10), (30, 1, 0)], [3, 8], **sections)
    result = mobisim.run(scenario, "rtv", overrides={"policy.reassign": reassign})
    audit(result)
    assert result.requests.vehicle_id.dropna().tolist() == vehicles


def least_delay(seconds, start, riders, seats, limits):
    best = np.inf
    for order in permutations([(rider, end) for rider in riders for end in (0, 1)]):
        node, clock, aboard, delay = start, 0.0, set(), 0.0
        for rider, end in order:
            clock, node = clock + seconds[node][rider[end]], rider[end]
            late = clock - end * seconds[rider[0]][rider[1]]
            if (
                (rider in aboard) != end
                or late > limits[end] + 1e-9
                or len(aboard) + 1 - end > seats
            ):
                break
            aboard, delay = aboard ^ {rider}, delay + end * late
        else:
            best = min(best, delay)
    return best


class FirstDecisionOnly:
    def __init__(self):
        self.rtv = RTV(trips=1000)

    def pool(self, view):
        return self.rtv.pool(view) if view.now_s == 0 else Chosen([])


@pytest.mark.parametrize("seed", range(12))
def test_rtv_equals_brute_force(town, seed):
    rng = np.random.default_rng(seed)
    graph, seats, limits = random_graph(rng, 12), int(rng.integers(1, 4)), (90, 130)
    trips, starts = random_trips(rng, graph, 4, 0), rng.choice(list(graph), 2).tolist()
    service = dict(zip(("max_wait_s", "max_delay_s"), limits, strict=True))
    scenario = town.scenario(trips, starts, graph, fleet={"seats": seats}, service=service)
    result = mobisim.run(scenario, FirstDecisionOnly())

    seconds = dict(
        nx.all_pairs_dijkstra_path_length(
            graph, weight=lambda a, b, e: min(x["length"] for x in e.values()) / 10
        )
    )
    riders = list(zip(trips.origin_node, trips.destination_node, trips.index, strict=True))
    outcomes, known = [], {}
    for owners in product((None, 0, 1), repeat=len(riders)):
        delay = 0.0
        for vehicle, start in enumerate(starts):
            own = tuple(
                rider for rider, owner in zip(riders, owners, strict=True) if owner == vehicle
            )
            if (start, own) not in known:
                parts_fit = all(
                    known[start, own[:i] + own[i + 1 :]] < np.inf for i in range(len(own))
                )
                known[start, own] = (
                    least_delay(seconds, start, own, seats, limits) if parts_fit else np.inf
                )
            delay += known[start, own]
        outcomes += [(owners.count(None), delay)] * (delay < np.inf)
    unserved, delay = min(outcomes)
    assert result.kpis["served"] == len(riders) - unserved
    assert result.requests.delay_s.sum() == pytest.approx(delay, abs=0.05)


class CheckedInsertions:
    """Tries every pair of places, and compares the best with what the view offers."""

    checked = 0

    def pool(self, view):
        plans, pairs = view.plans(), view.pairs
        trace = Desk.for_plans(plans).trace

        def cost(vehicle, stops):
            return walk(
                view.problem, vehicle, np.array(stops, np.int32), len(stops), trace, STRICT
            )[0]

        offered = dict(
            zip(zip(pairs.request, pairs.vehicle, strict=True), pairs.added_s, strict=True)
        )
        for (row, rider), vehicle in product(
            enumerate(view.requests.number.tolist()), range(len(view.vehicles))
        ):
            route = plans.route(vehicle).tolist()
            best = min(
                cost(vehicle, [*route[:i], ~rider, *route[i:j], rider, *route[j:]])
                for i in range(len(route) + 1)
                for j in range(i, len(route) + 1)
            )
            assert offered.get((row, vehicle), np.inf) == pytest.approx(
                best - cost(vehicle, route), abs=1e-3
            )
            self.checked += len(route) > 2 and best < np.inf
        return mobisim.Weights(1e6 - pairs.added_s)


@pytest.mark.parametrize("seed", range(3))
def test_pruning_never_hides_the_cheapest_insertion(town, seed):
    rng = np.random.default_rng(seed)
    graph, policy = random_graph(rng), CheckedInsertions()
    sections = {
        "network": {"speed_kmh": [36, 20] * 12},
        "demand": {"dod": 0.8, "start": "0:50"},
        "service": {
            "max_wait_s": 200,
            "max_delay_s": 300,
            "stop_s": 5 * seed,
            "booking_lead_s": 200,
        },
    }
    mobisim.run(town.scenario(random_trips(rng, graph, 60, 1200), 3, graph, **sections), policy)
    assert policy.checked > 20


def rewrite(routes):
    class Rewriting:
        def pool(self, view):
            plans = view.plans()
            for vehicle, stops in routes.get(view.now_s, {}).items():
                plans.stops[vehicle, : len(stops)], plans.length[vehicle] = stops, len(stops)
            return plans

    return Rewriting()


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ({0: {0: [~0, ~1, 0, 1]}}, "vehicle 0 exceeds its capacity with order 1"),
        ({0: {0: [0, ~0]}}, "vehicle 0 delivers an order that it has not loaded"),
        ({0: {0: [~2, 2]}}, "stop for 2, which is no known rider"),
        ({0: {0: [~0, 0], 1: [~0, 0]}}, "vehicle 1 is given rider 0, who is in another route"),
        ({0: {0: [~0, 0, ~1, 1]}}, "vehicle 0 misses the time window of order 1"),
        ({0: {0: [~0, 0]}, 30: {0: []}}, "at 30 s: vehicle 0 drops rider 0"),
        ({0: {0: [~0, 0]}, 150: {0: [], 1: [0]}}, "vehicle 1 takes order 0, which must stay"),
    ],
)
def test_a_route_that_breaks_a_rule_is_refused(town, routes, message):
    scenario = town.scenario([(0, 1, 9), (0, 1, 8), (900, 1, 2)], [0, 0], fleet={"seats": 1})
    with pytest.raises(PolicyError, match=message):
        mobisim.run(scenario, rewrite(routes))


@pytest.mark.parametrize("policy", ["insertion", "rtv"])
def test_a_crowd_at_one_node_gets_every_vehicle_there(town, policy):
    scenario = town.scenario(
        [(0, 0, 9)] * 130, [0] * 140, fleet={"seats": 1}, service={"max_wait_s": 90}
    )
    assert mobisim.run(scenario, policy).kpis["served"] == 130


def test_neuradp_learns_to_keep_its_seat_for_the_shorter_rides(town):
    # The long ride is nearer, and so has less delay. Taking it forgoes three short ones.
    trips = [(0, 1, 10), (0, 0, 1), (330, 1, 0), (630, 0, 1)]
    town.table([*trips, (5000, 0, 1)], "past.csv")
    sections = {"fleet": {"seats": 1}, "service": {"max_wait_s": 110}}
    scenario = town.scenario(trips, [1], demand={"history": "past.csv", "end": "0:20"}, **sections)
    training = {"policy.updates_per_round": 60, "policy.target_rate": 0.3, "policy.hidden": 16}
    served = [
        mobisim.run(scenario, "neuradp", overrides=training | {"policy.rounds": rounds}).kpis[
            "served"
        ]
        for rounds in (0, 12)
    ]
    assert served == [mobisim.run(scenario, "rtv").kpis["served"], 3] == [1, 3]


def test_a_dispatcher_may_have_an_attribute_called_pool(town):
    class Mine:
        pool = ()

        def dispatch(self, view):
            return Chosen([0])

    assert mobisim.run(town.scenario([(0, 0, 1)]), Mine()).kpis["served"] == 1


@pytest.mark.parametrize("margin_s", [0, 1e6])
def test_a_new_request_displaces_a_waiting_rider_whatever_the_margin(town, margin_s):
    """Only vehicle 0 reaches the second rider in time. The first then waits 200 s longer."""
    trips, service = [(0, 4, 10), (30, 1, 0)], {"max_wait_s": 450, "max_delay_s": 450}
    scenario = town.scenario(trips, [2, 8], fleet={"seats": 1}, service=service)
    result = mobisim.run(scenario, "rtv", overrides={"policy.margin_s": margin_s})
    assert result.requests.vehicle_id.tolist() == [1, 0]
    assert times(result) == [[430, 1030], [300, 400]]
