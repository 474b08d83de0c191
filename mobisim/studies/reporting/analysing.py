"""The analysis functions, made to take a Result, a Study or a saved folder alike."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from matplotlib.figure import Figure

from mobisim.analysis import charts, equity, fleet, maps, service, study_charts, tracks
from mobisim.analysis.sources import duration_s, is_delivery
from mobisim.analysis.zoning import ZoneChoice
from mobisim.errors import InputError
from mobisim.studies.comparison.folder import load
from mobisim.studies.comparison.study import Study
from mobisim.studies.results import Result

Source = Result | Study | str | Path
P = ParamSpec("P")
T = TypeVar("T")

COLUMNS = {
    "requests": "request_s origin_node destination_node status vehicle_id assigned_s pickup_s "
    "dropoff_s fare",
    "legs": "vehicle_id kind from_node to_node start_s end_s length_m onboard",
    "vehicles": "vehicle_id start_node",
}
DELIVERY_COLUMNS = {"requests": "late_s", "vehicles": "start_s end_s"}
KPIS = ("policy", "seed", "requests", "served", "orr")


def opened(source: Source) -> Result | Study:
    """Return the result or study that `source` is, or that a folder holds."""
    if isinstance(source, str | os.PathLike):
        found = load(source)
        if isinstance(found, Result) and (flaw := _flaw(found)):
            raise InputError(f"{source}: not a whole results folder: {flaw}.")
        return found
    if not isinstance(source, Result | Study):
        raise InputError(f"Give a Result, a Study or a saved folder, not {type(source).__name__}.")
    return source


def _flaw(run: Result) -> str | None:
    for table, names in [*COLUMNS.items(), *(DELIVERY_COLUMNS.items() if is_delivery(run) else ())]:
        if missing := set(names.split()) - set(getattr(run, table)):
            return f"{table}.parquet has no column {min(missing)}"
    if missing := set(KPIS) - set(run.kpis):
        return f"kpis.json has no {min(missing)}"
    try:
        return None if duration_s(run) > 0 else "in scenario.yaml, the day ends before it starts"
    except ValueError as error:
        return f"in scenario.yaml, {error}"


def run_of(source: Source) -> Result:
    """Return a run; of a study, its example."""
    found = opened(source)
    return found if isinstance(found, Result) else found.example()


def study_of(source: Source) -> Study:
    """Return a study, and refuse a single run."""
    if isinstance(found := opened(source), Result):
        raise InputError("This is one run, and the chart needs a study. Use mobisim compare.")
    return found


def difference_map(
    source: Source, baseline: Source, column: str = "orr", *, zones: ZoneChoice = None
) -> Figure:
    """Map one run's `column` of `by_zone` less another's. Blue is better for riders."""
    return maps.difference_map(run_of(source), run_of(baseline), column, zones=zones)


def _taking(
    opener: Callable[[Source], Any], function: Callable[Concatenate[Any, P], T]
) -> Callable[Concatenate[Source, P], T]:
    @wraps(function)
    def on_source(source: Source, /, *arguments: P.args, **options: P.kwargs) -> T:
        return function(opener(source), *arguments, **options)

    return on_source


overall = _taking(run_of, service.overall)
by_hour = _taking(run_of, service.by_hour)
by_zone = _taking(run_of, service.by_zone)
request_times = _taking(run_of, service.request_times)
by_vehicle = _taking(run_of, fleet.by_vehicle)
by_charger = _taking(run_of, fleet.by_charger)
vehicle_states = _taking(run_of, fleet.vehicle_states)
fairness = _taking(run_of, equity.fairness)
lorenz = _taking(run_of, equity.lorenz)
request_points = _taking(run_of, tracks.request_points)
routes = _taking(run_of, tracks.routes)

service_chart = _taking(run_of, charts.service_chart)
wait_chart = _taking(run_of, charts.wait_chart)
state_chart = _taking(run_of, charts.state_chart)
distance_chart = _taking(run_of, charts.distance_chart)
income_chart = _taking(run_of, charts.income_chart)
lorenz_chart = _taking(run_of, charts.lorenz_chart)
gantt_chart = _taking(run_of, charts.gantt_chart)

zone_map = _taking(run_of, maps.zone_map)
demand_map = _taking(run_of, maps.demand_map)
unserved_map = _taking(run_of, maps.unserved_map)
wait_map = _taking(run_of, maps.wait_map)
route_map = _taking(run_of, maps.route_map)

forest_plot = _taking(study_of, study_charts.forest_plot)
seed_chart = _taking(study_of, study_charts.seed_chart)
sweep_chart = _taking(study_of, study_charts.sweep_chart)
