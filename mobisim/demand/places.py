"""Turn a table's coordinates or node ids into nodes."""

from pathlib import Path

import numpy as np
import pandas as pd

from mobisim.demand.tables import numbers, require
from mobisim.network.roads import Roads

PLACE_ALIASES: dict[str, tuple[str, ...]] = {
    "pickup_lon": ("pickup_longitude", "origin_lon", "start_lon"),
    "pickup_lat": ("pickup_latitude", "origin_lat", "start_lat"),
    "dropoff_lon": ("dropoff_longitude", "destination_lon", "end_lon"),
    "dropoff_lat": ("dropoff_latitude", "destination_lat", "end_lat"),
    "origin_node": (),
    "destination_node": (),
}
ORIGIN = ("origin_node", "pickup_lon", "pickup_lat")
DESTINATION = ("destination_node", "dropoff_lon", "dropoff_lat")


def read_nodes(
    table: pd.DataFrame,
    path: Path,
    roads: Roads,
    snap_m: float,
    end: tuple[str, str, str],
    expected: str,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the node at one end of each row, and whether its cells could be read."""
    node_column, *names = end
    if node_column in table:
        ids = numbers(table[node_column], path)
        readable = (np.abs(ids) < 2**53) & (ids % 1 == 0)
        return roads.find(np.where(readable, ids, 0).astype(np.int64)), readable
    require(table, path, names, expected)
    lon, lat = (numbers(table[name], path, below_thousand=True) for name in names)
    readable = ~np.isnan(lon + lat)
    # Trips often share places, and each place needs snapping once.
    place, distinct = pd.factorize(np.where(readable, lon + 1j * lat, 0))
    node = roads.snap(np.column_stack([distinct.real, distinct.imag]).clip(-360, 360), snap_m)
    return node[place], readable
