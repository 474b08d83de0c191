"""Check a delivery run's records against the rules. It shares no code with the engine."""

import networkx as nx
import numpy as np
import pytest

EPS = 1e-4


def audit(result, graph=None, *, half_service=False, hard=None):
    """With `graph`, also check each leg's length and time. Benchmarks give `hard` themselves."""
    requests, legs, kpis = result.requests, result.legs, result.kpis
    scenario = result.scenario
    own_rules = not scenario["demand"]["instance"]
    delayed = own_rules and scenario["network"]["delay_cv"] > 0
    served = requests[requests.status == "served"]
    others = requests[requests.status != "served"]
    assert requests.request_id.is_unique
    assert "open" not in set(requests.status)
    assert others[["vehicle_id", "pickup_s", "dropoff_s"]].isna().all().all()
    assert served[["vehicle_id", "pickup_s", "dropoff_s"]].notna().all().all()
    assert (kpis["requests"], kpis["served"]) == (len(requests), len(served))

    assert (served.pickup_s >= served.request_s - EPS).all()
    assert (served.dropoff_s >= np.maximum(served.pickup_s, served.earliest_s) - EPS).all()
    carried = served[served.kind != "visit"]
    assert (carried.pickup_s >= carried.ready_s - EPS).all()
    late_s = (served.dropoff_s - served.latest_s).clip(lower=0)
    assert served.late_s.to_numpy() == pytest.approx(late_s.to_numpy(), abs=EPS)
    if hard if hard is not None else scenario["service"]["windows"] == "hard" and not delayed:
        assert (late_s <= EPS).all()

    serving = legs[legs.kind.isin(["visit", "delivery"])]
    assert sorted(serving.request_id) == sorted(served.request_id)
    waited_s = 0.0
    for vehicle in result.vehicles.itertuples():
        own = served[served.vehicle_id == vehicle.vehicle_id].set_index("request_id")
        route = legs[legs.vehicle_id == vehicle.vehicle_id]
        waited_s += _follow(result, vehicle, route, own, half_service)
        if own_rules and len(route):
            assert route.to_node.iloc[-1] == vehicle.start_node
            assert delayed or route.end_s.iloc[-1] <= vehicle.end_s + EPS
        if graph is not None and vehicle.kind == "van":
            _check_travel(route, graph, scenario, delayed)

    if own_rules:
        costs = scenario["costs"]
        expected = (
            costs["driving_per_min"] * (legs.end_s - legs.start_s).sum() / 60
            + costs["per_km"] * legs.length_m.sum() / 1000
            + costs["waiting_per_min"] * waited_s / 60
            + costs["late_per_min"] * late_s.sum() / 60
            + costs["lead_per_min"] * (served.dropoff_s - served.request_s).sum() / 60
            + costs["rejection"] * len(others)
        )
        assert kpis["cost"] == pytest.approx(expected, abs=0.01)


def _follow(result, vehicle, route, own, half_service):
    """Replay one vehicle's legs with its own orders, and return the time it waited in the field."""
    node, free_s, resting, waited_s = vehicle.start_node, vehicle.start_s, True, 0.0
    aboard, gathered, waiting = {}, 0.0, own[own.kind != "visit"].sort_values("pickup_s")
    service, own_rules = result.scenario["service"], not result.scenario["demand"]["instance"]
    for leg in route.itertuples():
        assert leg.from_node == node
        assert free_s - EPS <= leg.start_s <= leg.end_s
        assert leg.onboard == len(aboard)
        assert leg.load == pytest.approx(sum(aboard.values()) + gathered, abs=EPS)
        assert leg.load <= vehicle.capacity + EPS
        assert vehicle.kind == "van" or len(aboard) <= 1
        if not resting and leg.kind != "home":
            waited_s += leg.start_s - free_s
        node, free_s, resting = leg.to_node, leg.end_s, leg.kind in ("depot", "load", "home")
        if leg.kind in ("depot", "home"):
            gathered = 0.0
            if vehicle.kind == "drone":
                free_s += result.scenario["drones"]["charge_s"]
            continue
        named = own.loc[leg.request_id]
        if leg.kind in ("load", "pickup"):
            event_s = named.pickup_s
            service_s = service["load_s"] * own_rules if leg.kind == "load" else named.service_s
            assert not aboard or (service["early_returns"] and own_rules)
            alike = waiting[waiting.kind == named.kind]
            # Two loadings can share an instant; an order belongs to the last before its drop-off.
            loaded = alike[(alike.pickup_s == event_s) & (alike.origin_node == node)]
            loaded = loaded[[_loaded_here(route, leg, index, own) for index in loaded.index]]
            assert leg.request_id in loaded.index
            aboard |= loaded["size"].to_dict()
            waiting, placed_s = waiting.drop(loaded.index), loaded.request_s.max()
        else:
            event_s, service_s, placed_s = named.dropoff_s, named.service_s, named.request_s
            assert named.destination_node == node
            if leg.kind == "visit":
                gathered += named["size"]
            else:
                del aboard[leg.request_id]  # a KeyError if this vehicle never loaded it
        assert result.kpis["sees_future"] or leg.start_s >= placed_s - EPS
        before_s = service_s / 2 * half_service
        assert event_s >= leg.end_s + before_s - EPS
        assert leg.kind not in ("load", "pickup") or own_rules or event_s <= vehicle.end_s + EPS
        waited_s += 0 if resting else event_s - before_s - leg.end_s
        free_s = event_s + service_s - before_s
    assert not aboard
    assert waiting.empty
    assert gathered <= vehicle.capacity + EPS
    return waited_s


def _loaded_here(route, leg, request_id, own):
    later = route.loc[leg.Index + 1 :]
    drop = later.index[(later.kind == "delivery") & (later.request_id == request_id)]
    between = later.loc[: drop[0]] if len(drop) else later
    again = between[(between.kind == leg.kind) & (between.to_node == leg.to_node)]
    at_once = own.pickup_s[again.request_id] == own.pickup_s[request_id]
    return len(drop) > 0 and not at_once.any()


def _check_travel(route, graph, scenario, delayed):
    speed_ms = np.resize(scenario["network"]["speed_kmh"], 24) / 3.6
    start_s = np.dot([int(part) for part in scenario["demand"]["start"].split(":")], (3600, 60, 1))
    hours_s = np.arange(24 * 8 + 1) * 3600
    odometer_m = np.r_[0, np.cumsum(np.resize(speed_ms, 24 * 8) * 3600)]
    for leg in route.itertuples():
        length_m = nx.shortest_path_length(graph, leg.from_node, leg.to_node, "length")
        assert leg.length_m == pytest.approx(length_m)
        driven_m = np.diff(np.interp(start_s + np.r_[leg.start_s, leg.end_s], hours_s, odometer_m))
        assert delayed or driven_m[0] == pytest.approx(length_m, abs=1e-3)
