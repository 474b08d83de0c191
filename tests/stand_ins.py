"""Small stand-ins for the files and the work in the manual's examples."""

import itertools

import networkx as nx
import numpy as np
import osmium
import pandas as pd

from mobisim.paths import bundled

# The examples' depots and chargers are in Manhattan, so these streets are too.
LONS, LATS = np.linspace(-74.006, -73.964, 11), np.linspace(40.72, 40.8, 26)
CITY = """network: {file: city.graphml}
demand: {trips: trips.csv, date: 2024-03-06, history: trips.csv, start: "8:00", end: "9:00"}
fleet: {size: 9}
"""
ORTEC = """NAME : one address
DIMENSION : 2
EDGE_WEIGHT_TYPE : EXPLICIT
CAPACITY : 1000
EDGE_WEIGHT_SECTION
0 10
10 0
NODE_COORD_SECTION
1 0 0
2 1 1
DEMAND_SECTION
1 0
2 1
DEPOT_SECTION
1
-1
SERVICE_TIME_SECTION
1 0
2 0
TIME_WINDOW_SECTION
1 0 90000
2 3600 80000
EOF
"""
VRP = """NAME : two customers
TYPE : CVRP
DIMENSION : 3
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 0 0
2 30 40
3 40 30
DEMAND_SECTION
1 0
2 6
3 3
DEPOT_SECTION
1
-1
EOF
"""
TEXTS = {
    "ORTEC-n200.txt": ORTEC,
    "X-n101-k25.vrp": VRP,
    "stops.csv": "x,y,demand,capacity\n0,0,0,10\n3,4,6,\n4,3,5,\n",
    "monday.csv": "lon,lat,request_time\n-73.99,40.75,8:30\n-73.98,40.745,9:00\n",
    "mine.py": (bundled("policies") / "example.py").read_text("utf-8"),
}
DAYS = {"2016-03-28.parquet": [1], "2016-03-29.parquet": [4], "2016-04-04.parquet": [5]}
DAYS |= {f"{name}.csv": [4 + n] for n, name in enumerate(["mon", "tue", "wed"])}
DAYS |= {"trips.csv": [4, 5, 6]}
GERMAN = {"request_time": "Abfahrt", "pickup_lon": "X1", "pickup_lat": "Y1"}
GERMAN |= {"dropoff_lon": "X2", "dropoff_lat": "Y2"}

MORNING = "--set demand.start=8:00 --set demand.end=9:00 --set demand.scale=0.01"
BRIEFLY = "--set policy.rounds=1 --set policy.updates_per_round=1"
UNTUNED = f"{BRIEFLY} --set policy.tuning_generations=0"
FEW_PROBLEMS = "--set policy.problems=2 --set policy.validation_problems=2"
# A command that has all of a rule's words gets its flags, which replace the command's own.
SHRINKING = [
    ("compare", "--workers 1 --seeds 2"),
    ("compare --precision", "--seeds 5 --max-seeds 5"),
    ("compare --target", "--set fleet.size=20 --max-fleet 40"),
    ("compare scenarios/studies/dispatch.yaml", "--set demand.scale=0.002"),
    ("scenarios/nyc_taxi.yaml", MORNING),
    ("scenarios/nyc_pooling.yaml", MORNING),
    ("scenarios/nyc_electric.yaml", MORNING),
    # At the usual load for each van, so that the shipped weights fit.
    ("scenarios/same_day.yaml", "--set demand.per_day=50 --set fleet.size=1"),
    ("icd", "--set policy.iterations=1 --set policy.scenarios=2"),
    ("solve --count", "--count 2"),
    ("run city.yaml ddqn-km", UNTUNED),
    ("train", f"{BRIEFLY} --set policy.workers=1 --device cpu"),
    ("train ddqn-km", UNTUNED),
    ("train drlsa", "--set policy.orders_per_round=20 --set policy.validation_orders=20"),
    ("train nazari", FEW_PROBLEMS),
    ("train pomo", FEW_PROBLEMS),
]


def shrunk(arguments):
    """Return a command's arguments, with flags that leave it little work."""
    added = [flags for words, flags in SHRINKING if set(words.split()) <= set(arguments)]
    return [*arguments, *" ".join(added).split()]


def write_stand_ins(folder, *, with_scenario):
    """Write each file that the manual asks its reader to bring."""
    for name, text in (TEXTS | ({"city.yaml": CITY} if with_scenario else {})).items():
        (folder / name).write_text(text, "utf-8")
    _write_maps(folder)
    for name, days in DAYS.items():
        write = _trips(days).to_csv if name.endswith(".csv") else _trips(days).to_parquet
        write(folder / name, index=False)
    _trips([4]).rename(columns=GERMAN).to_csv(folder / "fahrten.csv", index=False)


def _write_maps(folder):
    ids = 1 + np.arange(LONS.size * LATS.size).reshape(LONS.size, LATS.size)
    places = dict(zip(ids.ravel().tolist(), itertools.product(LONS, LATS), strict=True))
    streets = [*ids.tolist(), *ids.T.tolist()]
    graph = nx.Graph(crs="EPSG:4326")
    with osmium.SimpleWriter(folder / "city.osm.pbf") as writer:
        for node, (lon, lat) in places.items():
            writer.add_node(osmium.osm.mutable.Node(id=node, location=(lon, lat)))
            graph.add_node(node, x=lon, y=lat)
        for way, nodes in enumerate(streets, 1):
            writer.add_way(osmium.osm.mutable.Way(id=way, nodes=nodes, tags={"highway": "primary"}))
            nx.add_path(graph, nodes, length=350.0)
    nx.write_graphml(nx.MultiDiGraph(graph), folder / "city.graphml")


def _trips(days):
    """A trip each minute from 8:00 to 9:00, on these days of March 2024."""
    rng, minutes = np.random.default_rng(days), pd.to_timedelta(range(60), "min")
    times = [pd.Timestamp(2024, 3, day, 8) + minute for day in days for minute in minutes]
    places = {
        f"{end}_{axis}": rng.choice(values, len(times))
        for end in ("pickup", "dropoff")
        for axis, values in (("lon", LONS), ("lat", LATS))
    }
    return pd.DataFrame({"request_time": times} | places)
