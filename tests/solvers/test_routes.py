"""Insertion and annealing against brute force, on a plane with unit speed."""

from itertools import permutations

import numpy as np
import pytest
import torch

from mobisim.compiled import read_only
from mobisim.learning.delivery.networks import RouteNetwork
from mobisim.learning.delivery.search import improve
from mobisim.network.distances import Distances
from mobisim.network.speeds import Speeds, arrival_s, departure_s
from mobisim.solvers.insertion import LONG_ROUTE, cheapest
from mobisim.solvers.problem import (
    PARCEL,
    PICKUP,
    VISIT,
    Desk,
    Plans,
    Problem,
    Rules,
    new_crews,
    new_orders,
)
from mobisim.solvers.route_value import FEATURES, RouteValue, embed, fleet_value


def problem_of(xy, orders, crews, **rules):
    xy = np.array(xy, float)
    table = np.linalg.norm(xy[:, None] - xy, axis=2).astype(np.float32)
    none = (read_only(np.zeros((0, 0), kind)) for kind in (np.int32, np.float32))
    rules = Rules(driving_per_s=1.0, rejection=1e6, **rules)
    arrays = Distances(read_only(table), *none), Speeds.from_kmh([3.6], 0), read_only(xy)
    return Problem(*arrays, rules, read_only(orders), read_only(crews))


def plans_of(*routes):
    plans = Plans.empty(len(routes), 24)
    for vehicle, route in enumerate(routes):
        plans.stops[vehicle, : len(route)], plans.length[vehicle] = route, len(route)
    return plans


def plain_cost(problem, route):
    """Time one vehicle's route from the depot at node 0, in the most obvious way."""
    orders, crew, rules = problem.orders, problem.crews[0], problem.rules
    node, clock, cost, aboard = 0, 0.0, 0.0, set()
    for position, stop in enumerate(route):
        order = orders[max(stop, ~stop)]
        target = order["origin" if stop < 0 else "destination"]
        length = float(problem.distances.table_m[target, node])
        node, clock, cost = target, clock + length, cost + length
        if stop < 0:
            cargo = set()
            for later in route[position + 1 :]:
                if orders[max(later, ~later)]["source"] == order["source"]:
                    if later < 0:
                        break
                    cargo |= {later} if orders[later]["kind"] != VISIT else set()
            if not cargo or (aboard and not rules.early_returns):
                return np.inf
            aboard |= cargo
            clock = max(clock, orders["ready_s"][list(cargo)].max()) + order["collect_s"]
        else:
            clock = max(clock, order["earliest_s"])
            if clock > order["limit_s"] or (order["kind"] != VISIT and stop not in aboard):
                return np.inf
            aboard.discard(stop)
            cost += rules.late_per_s * max(0, clock - order["due_s"]) + rules.lead_per_s * clock
            clock += order["service_s"]
        if orders["size"][list(aboard)].sum() > crew["capacity"]:
            return np.inf
    length = float(problem.distances.table_m[0, node])
    return cost + length if clock + length <= crew["end_s"] else np.inf


def random_problem(rng, count):
    kind = rng.choice([VISIT, PARCEL, PICKUP], count)
    earliest_s, hard = rng.choice([0, 100, 400], count), bool(rng.integers(2))
    due_s = earliest_s + rng.choice([250, 600, 3000], count)
    orders = new_orders(
        count,
        kind=kind,
        origin=np.where(kind == PICKUP, rng.integers(1, 4, count), 0),
        destination=rng.integers(1, 12, count),
        ready_s=rng.choice([0, 0, 150], count),
        earliest_s=earliest_s,
        due_s=due_s,
        limit_s=due_s if hard else np.inf,
        size=(kind != VISIT) * rng.integers(1, 3, count),
        collect_s=5,
        service_s=10,
    )
    crews = new_crews(1, capacity=rng.integers(2, 6), end_s=1500)
    rules = {"late_per_s": 2.0, "lead_per_s": float(rng.choice([0, 0.1]))}
    xy = rng.uniform(0, 100, (12, 2))
    return problem_of(xy, orders, crews, early_returns=bool(rng.integers(2)), **rules)


@pytest.mark.parametrize("seed", range(60))
def test_the_cheapest_insertion_is_as_good_as_brute_force(seed):
    problem, route = random_problem(np.random.default_rng(seed), 9), []
    for index in range(9):
        options = []
        for drop_at in range(len(route) + 1):
            options.append(longer := [*route[:drop_at], index, *route[drop_at:]])
            if problem.orders[index]["kind"] != VISIT:
                options += [[*longer[:at], ~index, *longer[at:]] for at in range(drop_at + 1)]
        now = loaded_at(problem, route)
        pure = [option for option in options if now.items() <= loaded_at(problem, option).items()]
        before, best = plain_cost(problem, route), min(plain_cost(problem, o) for o in pure)
        plans = improve(problem, plans_of(route), [index], 0, 0.0, np.random.default_rng(0))
        desk, stops = Desk.for_plans(plans_of(route)), plans_of(route).stops[0]
        added = cheapest(problem, 0, stops, len(route), index, np.inf, True, desk)[0]
        route = plans.route(0).tolist()
        assert before + added <= best + 1e-3
        assert (index in route) == (added < np.inf)
        assert index not in route or plain_cost(problem, route) == pytest.approx(before + added)


def loaded_at(problem, route):
    """Return each order's loading stop. A new one may also split a trip, and do better still."""
    latest, found = {}, {}
    for stop in route:
        order = problem.orders[max(stop, ~stop)]
        if stop < 0:
            latest[order["source"]] = stop
        elif order["kind"] != VISIT:
            found[stop] = latest.get(order["source"])
    return found


def test_annealing_uncrosses_a_square():
    orders = new_orders(3, kind=VISIT, destination=[1, 2, 3])
    problem = problem_of([(0, 0), (0, 1), (1, 1), (1, 0)], orders, new_crews(1))
    assert plain_cost(problem, [0, 2, 1]) == pytest.approx(4.83, abs=0.01)
    plans = improve(problem, plans_of([0, 2, 1]), [], 200, 0.3, np.random.default_rng(0))
    assert plain_cost(problem, plans.route(0).tolist()) == 4


@pytest.mark.parametrize("seed", range(8))
def test_annealing_finds_the_best_of_all_tours(seed):
    rng = np.random.default_rng(seed)
    orders = new_orders(6, kind=VISIT, destination=range(1, 7), due_s=rng.uniform(0, 300, 6))
    problem = problem_of(rng.uniform(0, 100, (7, 2)), orders, new_crews(1), late_per_s=2.0)
    best = min(plain_cost(problem, tour) for tour in permutations(range(6)))
    plans = improve(problem, plans_of(range(6)), [], 2000, 0.3, rng)
    assert plain_cost(problem, plans.route(0).tolist()) == pytest.approx(best)


def test_a_value_changes_what_the_search_settles_on():
    """Joining the busy vehicle costs 5 now and 10 later; using the other, 7 now and 4 later."""
    orders = new_orders(2, kind=VISIT, destination=[1, 2])
    orders["vehicle"][0] = 0
    problem = problem_of([(0, 0), (1, 0), (3.5, 0)], orders, new_crews(2), reassign=False)
    first, second = np.zeros((FEATURES + 1, 8), np.float32), np.zeros((9, 4), np.float32)
    third, last = np.zeros((5, 8), np.float32), np.zeros((9, 1), np.float32)
    first[5, 0], first[-1, 0] = 16, -1  # the stops of a route beyond its first
    second[0, 0], third[0, 0], last[0, 0] = 1, 1, 6

    def lengths(unit):
        value, rng = RouteValue(first, second, third, last, unit), np.random.default_rng(0)
        return improve(problem, plans_of([0], []), [1], 200, 0.3, rng, value).length.tolist()

    assert (lengths(0.0), lengths(1.0)) == ([2, 0], [1, 1])


def test_the_search_evaluates_the_network_that_torch_trains():
    network, features = RouteNetwork(24, 7.0, seed=1), torch.rand(3, FEATURES)
    with torch.no_grad():
        for layer in network.parameters():
            layer.normal_(generator=torch.Generator().manual_seed(2))
        expected = 7.0 * float(network(features)[0])
    value = RouteValue(*(layer.detach().numpy() for layer in network.parameters()), 7.0)
    codes, hidden = np.zeros((3, 12), np.float32), np.zeros(48, np.float32)
    for row in range(3):
        embed(value, features[row].numpy(), hidden, codes[row])
    assert fleet_value(value, codes.sum(axis=0), 3, hidden) == pytest.approx(expected, rel=1e-4)


def test_departure_undoes_arrival_across_changes_of_speed():
    rng = np.random.default_rng(0)
    speeds = Speeds.from_kmh(rng.uniform(5, 40, 24), 1234)
    for depart_s, length_m in rng.uniform(0, 90_000, (200, 2)):
        arrive_s = arrival_s(speeds, depart_s, length_m)
        assert departure_s(speeds, arrive_s, length_m) == pytest.approx(depart_s, abs=1e-6)


def test_a_long_route_at_one_speed_still_gets_the_cheapest_place():
    rng, count = np.random.default_rng(0), LONG_ROUTE + 20
    orders = new_orders(count + 1, kind=VISIT, destination=np.arange(1, count + 2), service_s=10)
    problem = problem_of(rng.uniform(0, 100, (count + 2, 2)), orders, new_crews(1))
    plans, route = Plans.empty(1, count + 2), list(range(count))
    plans.stops[0, :count] = route
    costs = [plain_cost(problem, [*route[:at], count, *route[at:]]) for at in range(count + 1)]
    desk = Desk.for_plans(plans)
    added, _, place = cheapest(problem, 0, plans.stops[0], count, count, np.inf, np.True_, desk)
    assert place == np.argmin(costs)
    assert added == pytest.approx(min(costs) - plain_cost(problem, route))
