"""Load a scenario as a run would, and say what was read instead of running it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mobisim.demand import order_files
from mobisim.demand.durations import durations_s
from mobisim.demand.places import DESTINATION, ORIGIN, coordinates
from mobisim.demand.tables import read_table
from mobisim.demand.timeline import Window, clocks_change
from mobisim.demand.timestamps import UNDATED
from mobisim.demand.trips import TripFile, Trips
from mobisim.network.plane import nearest
from mobisim.network.roads import Roads
from mobisim.policies.choice import choose
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.draws import Draw, Purpose
from mobisim.scenario.inputs import Network
from mobisim.scenario.loading import load_scenario
from mobisim.scenario.models import fitted_trips
from mobisim.scenario.streets import load_map
from mobisim.scenario.values import clock_text
from mobisim.scenario.world import World
from mobisim.studies.kinds import AnyWorld, world_of

Facts = dict[str, Any]


def check(scenario: str | Path, *, overrides: Mapping[str, Any] | None = None) -> Facts:
    """Validate a scenario and its files. Raises `InputError` where a run would.

    Returns what ``mobisim check --json`` prints: the sections `network`, `demand`, `files` and
    `fleet`, and `notes`. A trip file of several days needs no `demand.date` here.
    """
    settings = load_scenario(scenario, overrides)
    choice, world = choose(None, settings), world_of(settings)
    choice.check_fit(world)
    facts = _taxi_facts(world) if isinstance(world, World) else _delivery_facts(world)
    return {"kind": settings.kind, "network": _network_facts(world), **facts}


def _network_facts(world: AnyWorld) -> Facts:
    city, network = world.city, world.scenario.network
    if city.roads is None or network is None:  # a benchmark instance
        return {"streets": city.streets}
    roads = city.roads
    return {
        "streets": city.streets,
        "nodes": len(roads),
        "edges": len(roads.tail),
        "length_km": round(float(roads.length_m.sum()) / 1000, 1),
        "left_out": load_map(network).left_out,
        "speed_kmh": (3.6 * city.speeds.hourly_ms).round(1).tolist(),
        "calibration": city.travel.fit if city.travel else None,
    }


def _taxi_facts(world: World) -> Facts:
    scenario, demand, files = world.scenario, world.scenario.demand, world.trip_files
    facts: Facts = {"source": _source(world), "hours": _hours(demand.start, demand.end)}
    read, notes, day = [], [], None
    seats = int(world.roster.of(scenario.fleet.size)["seats"].max())
    if demand.trips and not demand.date and files[demand.trips].timeline.needs_date(demand.end):
        read.append(_file_facts("trips", files[demand.trips], files[demand.trips].sample()))
        notes.append("The trip file holds several days. To run one, choose it with demand.date.")
    else:
        day = world.day(Draw(0))
        facts["requests"] = len(day.requests)
        if too_large := int((day.requests.party > seats).sum()):
            notes.append(f"{too_large:,} parties are larger than any vehicle, and will be refused.")
    if demand.trips and day:
        file = files[demand.trips]
        read.append(
            _file_facts("trips", file, file.during(Window(demand.start, demand.end, demand.date)))
        )
        date = demand.date or min(file.timeline.days, default=None)
        if date and clocks_change(date, file.timezone):
            notes.append(f"The clocks change on {date}; requests keep their wall-clock times.")
    read += [
        _file_facts("fit", files[path], fitted_trips(files[path], demand)) for path in demand.fit
    ]
    for path in dict.fromkeys(past.path for past in world.past):
        if path != demand.trips:
            read.append(_file_facts("history", files[path], files[path].sample()))
    facts["history"] = [label.name for label in world.history]
    if world.history:
        for purpose in (Purpose.TRAIN, Purpose.VALIDATE):  # between them, they read every day
            world.day(Draw(0, purpose))
    if not world.knows_demand:
        notes.append("With no demand.history, policies that learn know only made-up requests.")
    if scenario.zones.polygons:
        world.city.zone_of_node()
    fleet = {"vehicles": scenario.fleet.size, "seats": seats}
    fleet |= {
        "chargers": len(world.city.stations.node),
        "plugs": int(world.city.stations.first_plug[-1]),
    }
    return {"demand": facts, "files": read, "fleet": fleet, "notes": notes}


def _source(world: World) -> str:
    demand = world.scenario.demand
    if demand.trips:
        return f"replayed from {demand.trips.name}" + (f", {demand.date}" if demand.date else "")
    if demand.per_day:
        return "generated, not the city's own"
    names = ", ".join(path.name for path in demand.fit or (demand.rates,) if path)
    return f"drawn from a model fitted to {names}" if demand.fit else f"drawn from {names}"


def _file_facts(key: str, file: TripFile, trips: Trips) -> Facts:
    table, ground = file.table, file.reading.ground
    places = file.cells(trips.requests, () if file.layout.centroids else ORIGIN + DESTINATION)
    return {
        "key": f"demand.{key}",
        "path": str(file.path),
        "layout": file.layout.name,
        "columns": {name: table.header[index].strip() for name, index in table.found.items()},
        "rows": len(file.timeline.clock_s),
        "days": {str(day): n for day, n in file.timeline.days.items() if day != UNDATED.date()},
        "sampled": trips.share < 1,
        "usable": len(trips.requests),
        "dropped": trips.dropped,
        "spread_s": file.spread_s,
        "with_fare": int((trips.requests.fare >= 0).sum()),
        "with_party": int((trips.requests.party > 0).sum()),
        "with_duration": int((durations_s(file, trips) > 0).sum()),
        "snap_m": _snapping(places, file.path, ground.roads),
    }


def _delivery_facts(world: DeliveryWorld) -> Facts:
    scenario, demand, roads = world.scenario, world.scenario.demand, world.city.roads
    day = world.day(Draw(0))
    replayed = None if world.can_roam else demand.instance or demand.orders
    facts: Facts = {"source": f"replayed from {replayed.name}" if replayed else "generated"}
    fleet: Facts = {"vehicles": len(set(day.staff.vehicle)), "depots": len(world.city.depots)}
    read = []
    if roads and (network := scenario.network):
        facts |= {"hours": _hours(demand.start, demand.end)}
        facts["history"] = [path.name for path in world.history]
        named = [("orders", demand.orders), *(("history", path) for path in world.history)]
        read = [_order_facts(key, path, world, roads, network) for key, path in named if path]
        placed = [(depot.lon, depot.lat) for depot in scenario.depots if depot.node is None]
        fleet["depot_snap_m"] = _distances_m(np.array(placed, float).reshape(-1, 2), roads)
    facts["requests"] = len(day.orders)
    return {"demand": facts, "files": read, "fleet": fleet, "notes": []}


def _order_facts(
    key: str, path: Path, world: DeliveryWorld, roads: Roads, network: Network
) -> Facts:
    on_roads = world.read(path).on_roads
    cells = read_table(path, order_files.ALIASES)[: len(on_roads)]
    return {
        "key": f"demand.{key}",
        "path": str(path),
        "rows": len(on_roads),
        "usable": int(on_roads.sum()),
        "dropped": {} if on_roads.all() else {"off_network": int((~on_roads).sum())},
        "snap_m": _snapping(cells, path, roads, network.snap_m),
    }


def _snapping(
    cells: pd.DataFrame, path: Path, roads: Roads, limit_m: float = np.inf
) -> Facts | None:
    """Say how far the places that are given by coordinates moved to reach their nodes."""
    ends = [
        end for end in (ORIGIN, DESTINATION) if end[0] not in cells and set(end[1:]) <= set(cells)
    ]
    lonlat = np.concatenate([np.zeros((0, 2)), *(coordinates(cells, path, end) for end in ends)])
    return _distances_m(lonlat[~np.isnan(lonlat).any(axis=1)], roads, limit_m)


def _distances_m(lonlat: np.ndarray, roads: Roads, limit_m: float = np.inf) -> Facts | None:
    away_m = nearest(roads.lonlat, lonlat.clip(-360, 360))[1]
    if not len(away_m := away_m[away_m <= limit_m]):
        return None
    figures = np.quantile(away_m, (0.5, 0.95, 1)).round(1).tolist()
    return dict(zip(("median", "p95", "max"), figures, strict=True))


def _hours(start_s: int, end_s: int) -> str:
    return " to ".join(clock_text(time_s).removesuffix(":00") for time_s in (start_s, end_s))
