"""A static problem as a table: a row for the depot, and one for each customer."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mobisim.demand import tables
from mobisim.demand.table_files import TableFile
from mobisim.errors import InputError
from mobisim.progress import log
from mobisim.solvers.static.problem import refuse_too_many_customers

ALIASES = {
    "id": ("name", "customer", "node", "cust_no"),
    "kind": ("type", "role"),
    "x": ("xcoord", "x_coordinate", "east", "easting", "x_m", "x_km"),
    "y": ("ycoord", "y_coordinate", "north", "northing", "y_m", "y_km"),
    "lon": ("longitude", "lng", "long"),
    "lat": ("latitude",),
    "demand": ("size", "quantity", "load", "weight"),
    "capacity": ("vehicle_capacity",),
    "vehicles": ("num_vehicles", "fleet_size"),
    "earliest": ("ready", "ready_time", "opens", "open", "tw_early", "tw_start", "window_start"),
    "latest": (
        "due",
        "due_date",
        "due_time",
        "deadline",
        "closes",
        "close",
        "tw_late",
        "tw_end",
        "window_end",
    ),
    "service": ("service_time", "service_duration"),
}


def table_facts(path: Path) -> dict[str, Any]:
    """Return the table's values for the fields of `Vrp`."""
    table = tables.read_table(path, ALIASES)
    on_globe = "x" not in table and "y" not in table and ("lon" in table or "lat" in table)
    axes = ("lon", "lat") if on_globe else ("x", "y")
    expected = "VRPLIB text, Solomon's text, or a table with x, y (or lon, lat) and demand"
    tables.require(table, path, (*axes, "demand"), expected)
    if len(table) < 2:
        raise InputError(f"{path}: it needs a row for the depot, and one for each customer.")
    refuse_too_many_customers(path, len(table) - 1)
    _name_unused_columns(path)
    table = _depot_first(table, path)
    demand = tables.checked_numbers(table[1:], path, "demand", least=0)
    vehicles = _stated_once(table, path, "vehicles", 1)
    return {
        "xy": np.column_stack([_coordinates(table, path, axis) for axis in axes]),
        "on_globe": on_globe,
        "demand": np.append(0, demand),
        "capacity": _stated_once(table, path, "capacity", 1e-6),
        "vehicles": vehicles and int(vehicles),
        "windows": _windows(table, path),
        "service": _optional(table, path, "service", 0),
    }


def _name_unused_columns(path: Path) -> None:
    """One may hold a rule under a name that is not known."""
    file = TableFile(path, {name: (name, *others) for name, others in ALIASES.items()})
    unused = [name for at, name in enumerate(file.header) if name and at not in file.found.values()]
    if unused:
        log.warning("%s: these columns are not used: %s", path, ", ".join(unused))


def _depot_first(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The depot is the row that is called so, or else the first."""
    labels = (tables.text_of(table, name).str.lower() for name in ("kind", "id"))
    marked = np.logical_or.reduce([label.isin(["depot"]) for label in labels])
    if marked.sum() > 1:
        raise InputError(f"{tables.where(table, path, np.flatnonzero(marked)[1])}: a second depot.")
    table = table.iloc[np.argsort(~marked, kind="stable")]
    remedy = "The depot has no demand. Put it in the first row, or name it 'depot' in a column id."
    tables.refuse(table[:1], path, _optional(table, path, "demand", 0)[:1] > 0, "demand", remedy)
    return table


def _coordinates(table: pd.DataFrame, path: Path, axis: str) -> np.ndarray:
    most = {"lon": 180, "lat": 90}.get(axis, 1e12)
    values = tables.numbers(table[axis], path, below_thousand=most < 1000)
    remedy = f"Give degrees from {-most} to {most}." if most < 1000 else "Give a number."
    tables.refuse(table, path, ~(np.abs(values) <= most), axis, remedy)
    return values


def _optional(
    table: pd.DataFrame, path: Path, name: str, blank: float, least: float = 0
) -> np.ndarray:
    values = tables.checked_numbers(table, path, name, least=least, optional=True)
    return np.where(np.isnan(values), blank, values)


def _stated_once(table: pd.DataFrame, path: Path, name: str, least: float) -> float | None:
    values = _optional(table, path, name, 0, least)
    differs = (values > 0) & (values != values.max())
    tables.refuse(table, path, differs, name, "All vehicles are alike: give one value.")
    return float(values.max()) or None


def _windows(table: pd.DataFrame, path: Path) -> np.ndarray | None:
    opens, closes = _optional(table, path, "earliest", 0), _optional(table, path, "latest", np.inf)
    tables.refuse(table, path, closes < opens, "latest", "That is before the window opens.")
    return np.column_stack([opens, closes]) if np.isfinite(closes).any() else None
