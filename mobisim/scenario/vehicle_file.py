"""Read a table with one row for each vehicle."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mobisim.demand.tables import checked_numbers, is_blank, read_table, refuse, text_of, where
from mobisim.errors import InputError
from mobisim.network.roads import NO_NODE, Roads
from mobisim.scenario.values import MAX_VEHICLES

NUMBERS = {
    "seats": ("seat_count",),
    "capacity": ("load",),
    "cost_per_km": (),
    "range_km": (),
    "speed_factor": (),
    "battery_kwh": (),
    "kwh_per_km": (),
    "start_charge": (),
}
ALIASES = {
    "name": ("vehicle", "vehicle_id", "id"),
    "type": ("vehicle_type", "kind"),
    **NUMBERS,
    "shift": ("shifts",),
    "shift_start": ("start", "start_time"),
    "shift_end": ("end", "end_time"),
    "breaks": ("break",),
    "break_start": (),
    "break_end": (),
    "start_node": ("node",),
    "lon": ("longitude", "start_lon"),
    "lat": ("latitude", "start_lat"),
    "depot": (),
}


class Listed(NamedTuple):
    """A file's vehicles: each has the traits `distinct[which]`, first given at `places[which]`."""

    table: pd.DataFrame
    distinct: list[dict[str, Any]]
    places: list[str]
    which: np.ndarray


def count_vehicles(path: Any) -> int:
    """Return a file's number of vehicles; 1 if there is no such file, which its key reports."""
    return len(_table(path)) if isinstance(path, Path) and path.is_file() else 1


def read_vehicles(path: Path) -> Listed:
    """Read a file's traits under the scenario's names for them, unchecked."""
    table = _table(path)
    traits = pd.DataFrame(
        {name: checked_numbers(table, path, name, optional=True) for name in NUMBERS}, table.index
    )
    traits["type"] = text_of(table, "type")
    traits["shifts"] = _spans(table, path, "shift", "shift")
    traits["breaks"] = _spans(table, path, "breaks", "break")
    which = traits.groupby(list(traits), dropna=False, sort=False).ngroup().to_numpy()
    first = np.unique(which, return_index=True)[1]
    distinct = [
        {
            name: re.split(r"\s*[,;+]\s*", value) if name in ("shifts", "breaks") else value
            for name, value in row.items()
            if pd.notna(value)
        }
        for row in traits.iloc[first].to_dict("records")
    ]
    return Listed(table, distinct, [where(table, path, row) for row in first], which)


def start_nodes(table: pd.DataFrame, path: Path, roads: Roads, snap_m: float) -> np.ndarray:
    """Return where each vehicle starts; `NO_NODE` where the file does not say."""
    ids, lon, lat = (
        checked_numbers(table, path, name, optional=True) for name in ("start_node", "lon", "lat")
    )
    refuse(table, path, np.isnan(lon) != np.isnan(lat), "lon", "Give both lon and lat.")
    nodes, by_id, placed = np.full(len(table), NO_NODE), ~np.isnan(ids), ~np.isnan(lon)
    nodes[placed] = roads.snap(np.column_stack([lon, lat])[placed].clip(-360, 360), snap_m)
    nodes[by_id] = roads.find(ids[by_id].clip(-(2**53), 2**53).astype(np.int64))
    remedy = "It is not in the strongly connected part of the road network."
    refuse(table, path, by_id & (nodes == NO_NODE), "start_node", remedy)
    remedy = f"No road lies within {snap_m:g} m. Are lon and lat swapped?"
    refuse(table, path, placed & (nodes == NO_NODE), "lon", remedy)
    return nodes


def _table(path: Path) -> pd.DataFrame:
    table = read_table(path, ALIASES)
    if not len(table.columns):
        raise InputError(f"{path}: no column is known. Use some of {', '.join(ALIASES)}.")
    filled = np.sum([~is_blank(table, name) for name in table], axis=0)
    if len(table) > 1 and filled[-1] == 1 < filled[:-1].min():
        raise InputError(
            f"{where(table, path, len(table) - 1)}: only one cell is filled. If it is a note, "
            "remove it; if it is a vehicle, fill in another."
        )
    if not 1 <= len(table) <= MAX_VEHICLES:
        raise InputError(f"{path}: it has {len(table):,} vehicles; give 1 to {MAX_VEHICLES:,}.")
    return table


def _spans(table: pd.DataFrame, path: Path, whole: str, prefix: str) -> pd.Series:
    start, end = (text_of(table, f"{prefix}_{side}") for side in ("start", "end"))
    for side, own, other in ("start", start, end), ("end", end, start):
        faulty = (own.isna() & other.notna()).to_numpy()
        refuse(table, path, faulty, f"{prefix}_{side}", "Give both a start and an end.")
    return text_of(table, whole).fillna(start + "-" + end)
