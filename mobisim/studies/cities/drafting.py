"""Write a first scenario for a city."""

import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mobisim.demand.timeline import Window
from mobisim.errors import InputError
from mobisim.network.roads import Roads
from mobisim.scenario.loading import settings_of, with_months
from mobisim.scenario.settings import Scenario
from mobisim.scenario.streets import load_roads
from mobisim.scenario.trip_files import TripFiles
from mobisim.scenario.writing import scenario_text
from mobisim.storage import atomic_file
from mobisim.studies.cities import proposing
from mobisim.studies.destination import absolute, check_file
from mobisim.studies.wording import tally

COMMENTS = {
    "": "Written by `mobisim init`. Paths are relative to this file.\n"
    "`mobisim check` shows what is read; docs/scenarios.md lists every key.",
    "network.file": "Only drivable roads that can all reach one another are used.",
    "network.place": "Downloaded once. © OpenStreetMap contributors (ODbL).",
    "network.box": "West, south, east, north. Downloads are © OpenStreetMap contributors (ODbL).",
    "network.calibrate": "Speeds are fitted to these trips' recorded durations.",
    "network.snap_m": "A trip that starts or ends farther than this from a node is left out.",
    "demand.trips": "Replayed as recorded.",
    "demand.history": "All that policies learn from. The replayed day is always left out of it.",
    "demand.fit": "Each seed draws a new day from a model fitted to these trips, so no policy\n"
    "learns from the requests that it is judged on. To replay the recorded day\n"
    "itself, rename `fit` to `trips`, and give other days as `history`.",
    "demand.per_day": "GENERATED demand: plausible in shape, but not this city's own. Replace it\n"
    "with `trips` or `fit` before you trust a figure.",
    "demand.zones": "The polygons of the trips' zones. Places are drawn from a zone's nodes.",
    "demand.date": "`mobisim check --set demand.date=null` lists the file's other days.",
    "demand.start": "The hours simulated.",
    "fleet.size": "An estimate. Where trips run mostly one way, try --policy km+reactive.\n"
    "`mobisim compare --target 'orr>=0.9'` finds the fleet that a target needs.",
    "fleet.seats": "A larger party is refused.",
    "service.max_wait_s": "From request to pickup.",
    "service.batch_s": "Between decisions; 0 decides on each arrival.",
    "fares": "For trips with no recorded fare. These are New York's of 2015, in dollars.",
}


class Draft(NamedTuple):
    """A scenario file that was written, and what its user should know of it."""

    path: Path
    fleet_size: int
    notes: list[str]


def init(
    out: str | Path = "city.yaml",
    *,
    place: str | None = None,
    box: str | Sequence[float] | None = None,
    map: str | Path | None = None,
    trips: str | Path | None = None,
    zones: str | Path | None = None,
    date: str | datetime.date | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Draft:
    """Write a commented taxi scenario, with a proposed fleet size.

    Parameters
    ----------
    out : the YAML file to write; `overwrite` lets it replace an earlier one.
    place, box, map : the streets: a name, (west, south, east, north), or a file, which a box cuts.
    trips : a file of recorded trips, or a month such as ``yellow_tripdata_2024-01``. Without it,
        demand is generated.
    zones : polygons, if the trips give zones other than Manhattan's.
    date : the day to replay, of a file that holds several. By default, its last usual weekday.
    overrides : any other values by dotted key, such as ``{"demand.timezone": "Europe/Oslo"}``.
    """
    target = _destination(out, overwrite)
    sources: dict[str, Any] = {"network.place": place, "network.box": box, "network.file": map}
    sources |= {"demand.trips": trips, "demand.zones": zones, "demand.date": date}
    given = {key: value for key, value in sources.items() if value is not None}
    given |= {key.strip().lower(): value for key, value in (overrides or {}).items()}
    if not any(key.startswith("network.grid") or key in list(sources)[:3] for key in given):
        raise InputError("Give the streets with --place, --box or --map.")
    if given.keys() & {"demand.rates", "kind"}:
        raise InputError(
            "mobisim init writes taxi scenarios from trips; see scenarios/ for others."
        )
    if not given.keys() & {"demand.trips", "demand.fit"} and (zones or date):
        raise InputError("--zones and --date describe a trip file. Give one with --trips.")

    scenario = _settings(given)
    loaded = with_months(scenario)
    assert isinstance(loaded, Scenario)
    roads, streets = load_roads(scenario.network)
    proposed, notes = _proposal(scenario, loaded, roads, given)
    final = _settings(given | proposed)
    values = _values(final)
    with atomic_file(target) as new:
        new.write_text(scenario_text(values, COMMENTS, target.parent), "utf-8")
        _destination(out, overwrite)  # reading a city takes long enough for a file to appear
    notes = [f"Streets: {streets}; {len(roads):,} nodes.", *notes]
    return Draft(target, final.fleet.size, notes)


def _destination(out: str | Path, overwrite: bool) -> Path:
    target = absolute(out)
    if target.suffix.lower() not in (".yaml", ".yml") or target.is_dir():
        raise InputError(f"{out}: give --out the name of a file that ends in .yaml.")
    check_file(target, overwrite=overwrite)
    return target


def _settings(keys: Mapping[str, Any]) -> Scenario:
    """Validate `keys`, with stand-ins for those that are yet to be proposed."""
    values = {"kind": "taxi", "demand": {"per_day": 1}, "fleet": {"size": 1}}
    scenario = settings_of(values, keys, "mobisim init", "mobisim init")
    assert isinstance(scenario, Scenario)
    return scenario


def _proposal(
    scenario: Scenario, loaded: Scenario, roads: Roads, given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return the keys that the user has not chosen, and notes on them."""
    demand = loaded.demand
    if demand.per_day:
        keys = proposing.generated_keys(loaded, roads, chosen="demand.per_day" in given)
        note = (
            f"No trips were given, so demand is generated: {keys['demand.per_day']:,.0f} requests "
            "a day, plausible but not this city's own."
        )
        return {key: value for key, value in keys.items() if key not in given}, [note]
    file = TripFiles(loaded.network, demand, roads)[demand.trips or demand.fit[0]]
    if demand.date:
        file.during(Window(demand.start, demand.end, demand.date))  # raises if it has no trips
    trips = file.sample()
    name = scenario.demand.trips or scenario.demand.fit[0]  # a month keeps its name
    keys = {
        key: name if value == file.path else value
        for key, value in proposing.recorded_keys(loaded, file, trips).items()
        if key not in given or key == "demand.trips"
    }
    rows = len(trips.requests) + sum(trips.dropped.values())
    notes = [
        f"Trips: {file.layout.name} layout, {file.timeline.span}; {len(trips.requests):,} of "
        f"{'a sample of ' * (trips.share < 1)}{rows:,} rows can be used."
        + (f" Left out: {tally(trips.dropped)}." if trips.dropped else "")
    ]
    if "demand.fit" in keys:
        notes.append("With only one day, each run draws a new day like it; see `fit` in the file.")
    if "demand.history" in keys and (date := keys.get("demand.date", demand.date)):
        notes.append(f"{date:%A} {date} is replayed, and policies learn from other days.")
    return keys, notes


def _values(scenario: Scenario) -> dict[str, Any]:
    """Return the keys that were set, and the defaults that are most worth changing."""
    shown = {
        "network": {"snap_m"},
        "demand": {"start", "end"},
        "fleet": {"seats"},
        "service": {"max_wait_s", "batch_s"},
        "fares": {"base", "per_km"},
    }
    chosen, values = scenario.model_dump(exclude_unset=True), {}
    for name, whole in scenario.model_dump().items():
        if name in shown:
            keys = shown[name] | chosen.get(name, {}).keys()
            values[name] = {k: v for k, v in whole.items() if k in keys and v not in (None, ())}
        elif name in chosen:
            values[name] = chosen[name]
    return values
