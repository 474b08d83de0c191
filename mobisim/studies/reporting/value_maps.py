"""What a learned dispatcher thinks one more vehicle is worth, place by place."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import shapely
from matplotlib.figure import Figure

from mobisim.analysis.labels import time_of_day
from mobisim.analysis.maps import choropleth
from mobisim.analysis.places import Places, places_of
from mobisim.analysis.sources import duration_s, is_delivery, opening_s, setting
from mobisim.analysis.style import plain
from mobisim.engine.simulation import Events
from mobisim.errors import InputError
from mobisim.policies.choice import Choice, choose
from mobisim.policies.registry import is_registered
from mobisim.scenario.draws import Draw
from mobisim.scenario.settings import Scenario
from mobisim.scenario.validation import validate
from mobisim.scenario.values import clock_s
from mobisim.studies.kinds import simulation_of, world_of
from mobisim.studies.reporting.analysing import Source, run_of
from mobisim.studies.results import Result


class _Reached(Exception):
    """Ends a day early."""


def learned_values(
    source: Source, policy: str | Path | None = None, *, at: str | None = None
) -> geopandas.GeoDataFrame:
    """Return the `value`, in fares, of one more free vehicle in each of a dispatcher's cells.

    Values may depend on live supply and demand, so the run is played again until `at`.

    Parameters
    ----------
    policy : a name or trained folder, such as ``value-km``. By default, the run's own.
    at : a time of day, such as ``"8:30"``. By default, the middle of the run.
    """
    run = run_of(source)
    return _cells(run, places_of(run), policy, at)


def value_map(source: Source, policy: str | Path | None = None, *, at: str | None = None) -> Figure:
    """Map `learned_values`."""
    run = run_of(source)
    cells = _cells(run, places := places_of(run), policy, at)
    title = f"Value of a vehicle at {cells.attrs['at']}\n{plain(cells.attrs['policy'])}"
    # A few remote cells are worth far less than the rest, and would take up the whole scale.
    limits = cells.value.quantile(0.15), cells.value.max()
    return choropleth(places, cells, cells.value, title, "viridis", limits)


def _cells(
    run: Result, places: Places, policy: str | Path | None, at: str | None
) -> geopandas.GeoDataFrame:
    if is_delivery(run):
        raise InputError("Values are learned by place only for taxis, and this is a delivery run.")
    at_s = _moment_s(run, at)
    scenario = validate(Scenario, run.scenario, lambda key: "The run's scenario")
    choice = _choice(run, scenario, policy)
    found = []

    def look(simulation: Any) -> Events:
        if not hasattr(dispatcher := simulation.policy, "cell_of"):
            raise InputError(f"Policy {choice.name} learns no values by place. Try value-km.")
        yield simulation.env.timeout(at_s)
        dispatcher.refresh(simulation.view())
        found.append(dispatcher)
        raise _Reached

    with suppress(_Reached):
        simulation_of(world_of(scenario), Draw(run.kpis["seed"]), choice, [look]).run()
    values = found[0].values
    half = values.cell_m / 2 / np.diff(places.on_plane(np.array([[0, 0], [1, 1]])), axis=0)
    squares = shapely.box(*(values.cells - half).T, *(values.cells + half).T)
    cells = geopandas.GeoDataFrame(
        {"value": found[0].table[:, 0]}, geometry=squares, crs=places.crs
    )
    cells = cells.iloc[np.unique(found[0].cell_of)]  # the others hold no street of this graph
    cells.attrs = {"policy": choice.name, "at": time_of_day(opening_s(run) + at_s)}
    return cells


def _moment_s(run: Result, at: str | None) -> float:
    try:
        at_s = duration_s(run) / 2 if at is None else clock_s(at) - opening_s(run)
    except ValueError as error:
        raise InputError(f"at is {at!r}: {error}.") from error
    if not 0 <= at_s < duration_s(run):
        ends = (time_of_day(opening_s(run) + s) for s in (0, duration_s(run)))
        raise InputError(f"at is {at}, but the run lasts from {' until '.join(ends)}.")
    return at_s


def _choice(run: Result, scenario: Scenario, policy: str | Path | None) -> Choice:
    """A saved run may name a registered policy or a folder of weights, but never a user's code."""
    if policy is not None:
        return choose(policy, scenario.model_copy(update={"policy": {}}))
    if setting(run, "policy.name"):
        return choose(None, scenario)
    origin = run.manifest.get("policy", {})
    _, _, mover = origin.get("name", "").partition("+")
    if "folder" not in origin or (mover and not is_registered(mover)):
        raise InputError(f"The run's policy, {run.kpis['policy']}, is your own. Pass it as policy.")
    moving = origin.get("reposition", {}).get("folder")
    folder = Path(origin["folder"])
    return choose((folder, Path(moving) if moving else mover) if mover else folder, scenario)
