import networkx as nx
import numpy as np
import osmnx
import pytest
from towns import DEGREES_PER_KM, line_graph, random_graph

from mobisim import InputError
from mobisim.network import distances
from mobisim.network.grid import grid_roads
from mobisim.network.osm import roads_from_file
from mobisim.network.roads import NO_NODE
from mobisim.network.speeds import Speeds, arrival_s, reach_m
from mobisim.network.zones import load_zones
from mobisim.scenario.loading import load_scenario


def roads_of(graph, folder):
    nx.write_graphml(graph, folder / "g.graphml")
    return roads_from_file(folder / "g.graphml")


@pytest.mark.parametrize("seed", range(3))
def test_distances_equal_networkx_with_parallel_and_empty_edges(seed, tmp_path):
    graph = random_graph(np.random.default_rng(seed))
    roads = roads_of(graph, tmp_path)
    origin, destination = np.indices((len(roads), len(roads)))
    expected = nx.floyd_warshall_numpy(graph, roads.node_id.tolist(), weight="length")
    assert (distances.load_distances(roads).between(origin, destination) == expected).all()


def test_only_the_largest_strongly_connected_part_is_kept(tmp_path):
    graph = line_graph(6)
    graph.remove_edge(2, 1)
    assert roads_of(graph, tmp_path).node_id.tolist() == [2, 3, 4, 5]


def test_snapping_stops_at_the_limit(tmp_path):
    points = np.array([[3.1, 0.2], [3.0, 0.26], [40, 0]]) * DEGREES_PER_KM
    assert roads_of(line_graph(), tmp_path).snap(points, 250).tolist() == [3, NO_NODE, NO_NODE]


def test_a_projected_graph_gives_the_same_places(tmp_path):
    graph = random_graph(np.random.default_rng(0))
    osmnx.save_graphml(osmnx.project_graph(graph), tmp_path / "utm.graphml")
    projected = roads_from_file(tmp_path / "utm.graphml")
    assert projected.lonlat == pytest.approx(roads_of(graph, tmp_path).lonlat, abs=1e-8)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda graph: graph.edges[0, 1, 0].pop("length"), "'length' is missing"),
        (lambda graph: graph.edges[0, 1, 0].update(length=-1.0), "from 0 to 1 has length -1"),
        (lambda graph: graph.nodes[0].update(x=585000.0), "do not fit its crs"),
        (lambda graph: graph.clear_edges(), "no edges"),
    ],
)
def test_a_faulty_graph_is_named(damage, message, tmp_path):
    damage(graph := line_graph())
    with pytest.raises(InputError, match=message):
        roads_of(graph, tmp_path)


def test_too_large_a_network_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(distances, "MAX_NODES", 5)
    with pytest.raises(InputError, match="11 nodes; the limit is 5"):
        distances.load_distances(roads_of(line_graph(), tmp_path))


def test_speed_changes_on_the_hour():
    speeds = Speeds.from_kmh([36, 18] + [72] * 22, start_s=3500)
    assert arrival_s(speeds, 0.0, 1500.0) == pytest.approx(100 + 100)
    assert reach_m(speeds, 0.0, 3800.0) == pytest.approx(1000 + 18000 + 2000)


def test_the_generated_grid_is_mostly_one_way_and_serves_every_zone():
    scenario = load_scenario("nyc_taxi")
    roads = grid_roads(**scenario.network.grid.model_dump())
    edges = set(zip(roads.tail.tolist(), roads.head.tolist(), strict=True))
    assert 0.5 < np.mean([(head, tail) not in edges for tail, head in edges]) < 0.9
    zones = load_zones(scenario.demand.zones, roads, 250)
    assert len(zones.name) == 61 and zones.size.min() > 0
    assert len(set(zones.node)) > 0.95 * len(roads)


def test_manhattan_has_4519_connected_nodes(data):
    assert len(roads_from_file(data / "manhattan" / "drive.graphml")) == 4519
