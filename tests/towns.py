"""Tiny scenarios, written as a user would write them."""

import networkx as nx
import numpy as np
import pandas as pd
import yaml

FIRST_ID = 5_000_000_000  # OSM ids exceed 32 bits
DEGREES_PER_KM = 1 / 111.195


def line_graph(nodes=11, gap_m=1000.0, first_id=0):
    """A two-way road along the equator."""
    graph = nx.MultiDiGraph(crs="EPSG:4326")
    for index in range(nodes):
        graph.add_node(first_id + index, x=index * gap_m / 1000 * DEGREES_PER_KM, y=0.0)
    for node in range(first_id, first_id + nodes - 1):
        graph.add_edge(node, node + 1, length=gap_m)
        graph.add_edge(node + 1, node, length=gap_m)
    return graph


def random_graph(rng, nodes=30):
    """A one-way ring with random short cuts, parallel edges and edges of no length."""
    graph = nx.MultiDiGraph(crs="EPSG:4326")
    ids = (FIRST_ID + 7 * rng.permutation(nodes)).tolist()
    for node in ids:
        graph.add_node(node, x=10 + rng.uniform(0, 0.02), y=50 + rng.uniform(0, 0.02))
    ring = zip(ids, ids[1:] + ids[:1], strict=True)
    for tail, head in [*ring, *rng.choice(ids, (2 * nodes, 2)).tolist()]:
        graph.add_edge(tail, head, length=float(rng.integers(0, 12) * 50))
    return graph


def random_trips(rng, graph, count, within_s):
    ends = np.array([rng.choice(list(graph), 2, replace=False) for _ in range(count)])
    return pd.DataFrame(
        {
            "request_s": rng.uniform(0, within_s, count).round(),
            "origin_node": ends[:, 0],
            "destination_node": ends[:, 1],
        }
    )


class Town:
    """Writes scenario files. By default: a 10 km road, driven at 100 s a kilometre."""

    def __init__(self, folder):
        self.folder = folder

    def table(self, trips, name="trips.csv"):
        """Write text, a frame, or rows of (request_s, origin_node, destination_node[, fare])."""
        path = self.folder / name
        if isinstance(trips, str):
            path.write_bytes(trips.encode())
            return path
        if not isinstance(trips, pd.DataFrame):
            columns = ["request_s", "origin_node", "destination_node", "fare"]
            trips = pd.DataFrame(trips, columns=columns[: len(trips[0])])
        trips.to_csv(path, index=False)
        return path

    def scenario(self, trips, vehicles=(0,), graph=None, **sections):
        self.graph = line_graph() if graph is None else graph
        nx.write_graphml(self.graph, self.folder / "roads.graphml")
        fleet = {"size": vehicles}
        if not isinstance(vehicles, int):
            fleet = {"size": len(vehicles), "start_nodes": list(vehicles)}
        settings = {
            "network": {"file": "roads.graphml", "speed_kmh": 36},
            "demand": {"trips": self.table(trips).name},
            "fleet": fleet,
            "service": {"max_wait_s": 600},
        }
        for name, values in sections.items():
            settings[name] = settings.get(name, {}) | values
        path = self.folder / "town.yaml"
        path.write_text(yaml.safe_dump(settings))
        return path

    def deliveries(self, orders, vehicles=1, graph=None, depots=(0,), **sections):
        """Write a delivery scenario. `orders` is text, or dicts with a file's columns for keys."""
        self.graph = line_graph() if graph is None else graph
        nx.write_graphml(self.graph, self.folder / "roads.graphml")
        settings = {
            "kind": "delivery",
            "network": {"file": "roads.graphml", "speed_kmh": 36},
            "depots": [{"node": node} for node in depots],
            "demand": {},
            "fleet": {"size": vehicles},
            "costs": {"driving_per_min": 60, "rejection": 100_000},  # a cost of 1 a second
        }
        if orders is not None:
            table = orders if isinstance(orders, str) else pd.DataFrame(orders)
            settings["demand"]["orders"] = self.table(table, "orders.csv").name
        for name, values in sections.items():
            settings[name] = settings.get(name, {}) | values
        path = self.folder / "town.yaml"
        path.write_text(yaml.safe_dump(settings))
        return path


def order(node, request_s=0, **columns):
    return {"node": node, "request_s": request_s, **columns}
