"""A scenario's chargers, on its roads."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mobisim.compiled import read_only
from mobisim.demand.tables import checked_numbers, read_table, where
from mobisim.errors import InputError
from mobisim.network.roads import Roads
from mobisim.scenario.electric_settings import MAX_CHARGERS, Charger, Charging
from mobisim.scenario.sites import nodes_of
from mobisim.scenario.travel import Travel
from mobisim.scenario.validation import validate

CURVE_POINTS = 101
ALIASES = {
    "lon": ("longitude", "lng"),
    "lat": ("latitude",),
    "node": ("node_id",),
    "plugs": ("connectors", "ports"),
    "power_kw": ("kw", "power"),
}


class Stations(NamedTuple):
    """Chargers and prices. With none, every array but `price` and `hours_to` is empty.

    Attributes
    ----------
    node, power_kw : (chargers,)
    first_plug : (chargers + 1,) charger c has the plugs from `first_plug[c]` to the next one's.
    reserve_m : (nodes,) how far each node is from its nearest charger.
    price : (24,) of a kWh, by the hour.
    hours_to : how long 1 kW takes to bring an empty 1 kWh battery to each hundredth of full.
    """

    node: np.ndarray
    power_kw: np.ndarray
    first_plug: np.ndarray
    reserve_m: np.ndarray
    price: np.ndarray
    hours_to: np.ndarray


def stations_of(charging: Charging, roads: Roads, travel: Travel, snap_m: float) -> Stations:
    """Put a scenario's chargers on their nodes."""
    chargers, sources = list(charging.chargers), ["charging.chargers"] * len(charging.chargers)
    for source, values in _rows(charging.file) if charging.file else ():
        chargers.append(validate(Charger, values, source))
        sources.append(source)
    node = nodes_of(chargers, sources, roads, snap_m)
    power_kw = np.array([charger.power_kw or charging.power_kw for charger in chargers], float)
    first_plug = np.cumsum([0, *(charger.plugs or charging.plugs for charger in chargers)])
    middles = (np.arange(CURVE_POINTS - 1) + 0.5) / (CURVE_POINTS - 1)
    power = np.interp(middles, np.linspace(0, 1, len(charging.curve)), charging.curve)
    hours_to = np.r_[0, np.cumsum(1 / power)] / (CURVE_POINTS - 1)
    price = np.resize(np.array(charging.price_per_kwh, float), 24)
    arrays = node, power_kw, first_plug, _reserve_m(node, roads, travel), price, hours_to
    return Stations(*map(read_only, arrays))


def _reserve_m(chargers: np.ndarray, roads: Roads, travel: Travel) -> np.ndarray:
    if not len(chargers):
        return np.zeros(0)
    from scipy.sparse.csgraph import dijkstra

    backwards = roads.backwards(travel.edge_m)
    nearest = dijkstra(backwards, indices=chargers, min_only=True, return_predecessors=True)[2]
    return travel.distances.between(np.arange(len(roads)), nearest)


def _rows(path: Path) -> Iterator[tuple[str, dict[str, float]]]:
    """Yield where each of a file's chargers is written, and its cells that are filled."""
    table = read_table(path, ALIASES)
    if not 1 <= len(table) <= MAX_CHARGERS:
        raise InputError(
            f"{path}: it has {len(table):,} chargers; give 1 to {MAX_CHARGERS:,}, with the "
            "columns lon and lat, or node."
        )
    columns = {name: checked_numbers(table, path, name, optional=True) for name in table}
    for row in range(len(table)):
        cells = {name: column[row] for name, column in columns.items() if not np.isnan(column[row])}
        yield where(table, path, row), cells
