import networkx as nx
import numpy as np
import pandas as pd
import pytest
from towns import random_graph, random_trips

import mobisim
from mobisim import InputError
from mobisim.network import distances, labels
from mobisim.network.osm import roads_from_file


@pytest.fixture
def as_if_large(monkeypatch):
    def switch():
        monkeypatch.setattr(distances, "MAX_TABLE_NODES", 0)
        monkeypatch.setattr(distances, "NEIGHBOURS", 16)

    return switch


@pytest.mark.parametrize("seed", range(5))
def test_labels_give_the_shortest_distances(town, as_if_large, seed):
    as_if_large()
    graph = random_graph(np.random.default_rng(seed), 2 + 60 * seed)
    nx.write_graphml(graph, town.folder / "roads.graphml")
    roads = roads_from_file(town.folder / "roads.graphml")
    found, nodes = distances.load_distances(roads), np.arange(len(roads))
    expected = nx.floyd_warshall_numpy(graph, roads.node_id.tolist(), "length")
    assert not len(found.table_m) and (found.between(nodes[:, None], nodes) == expected).all()
    assert (found.between(nodes[:, None], nodes, rough=True) <= expected).all()
    assert (found.near_m == np.sort(expected.T)[:, :8]).all()


class Scatter:
    def reposition(self, view):
        return mobisim.Moves(view.idle, view.rng.integers(150, size=len(view.idle)))


@pytest.mark.parametrize("policy", ["km", ("km", Scatter), "insertion"])
def test_a_day_is_the_same_with_labels_as_with_a_table(town, as_if_large, policy):
    rng = np.random.default_rng(7)
    graph = random_graph(rng, 150)
    for *_, edge in graph.edges(data=True):
        edge["length"] += 1
    scenario = town.scenario(random_trips(rng, graph, 400, 2000), 40, graph, demand={"dod": 0.8})
    by_table = mobisim.run(scenario, policy)
    as_if_large()
    pd.testing.assert_frame_equal(mobisim.run(scenario, policy).legs, by_table.legs)


def test_a_graph_whose_labels_would_not_fit_is_refused(town, as_if_large, monkeypatch):
    as_if_large()
    monkeypatch.setattr(labels, "MAX_LABEL_BYTES", 100)
    with pytest.raises(InputError, match="Routing on this road network would take"):
        mobisim.run(town.scenario([(0, 0, 1)]))


def test_clusters_of_a_large_mixed_fleet_hide_no_candidate(town, as_if_large):
    rng = np.random.default_rng(8)
    graph = random_graph(rng, 600)
    types = [{"name": "slow", "speed_factor": 0.6}, {"name": "fast", "speed_factor": 1.5}]
    trips = random_trips(rng, graph, 600, 1500)
    scenario = town.scenario(trips, 250, graph, fleet={"types": types}, service={"max_wait_s": 90})
    by_table = mobisim.run(scenario)
    as_if_large()
    pd.testing.assert_frame_equal(mobisim.run(scenario).legs, by_table.legs)


@pytest.mark.parametrize("metres", [0.37, 1e5])
def test_a_tables_bounds_hold_for_tiny_and_for_continental_roads(town, metres):
    graph = random_graph(rng := np.random.default_rng(3), 40)
    for *_, edge in graph.edges(data=True):
        edge["length"] = metres * rng.uniform(1, 50)
    nx.write_graphml(graph, town.folder / "roads.graphml")
    found = distances.load_distances(roads_from_file(town.folder / "roads.graphml"))
    least_m = [[distances.least_road_m(found, one, to) for one in range(40)] for to in range(40)]
    nodes = np.arange(40)
    assert (found.between(nodes, nodes[:, None]) == found.table_m).all()
    assert (least_m <= found.table_m).all() and np.max(least_m) > 10 * metres
