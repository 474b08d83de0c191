"""A user's table of delivery orders."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mobisim.demand.order_model import OrderTerms
from mobisim.demand.orders import MAX_ORDERS, Orders
from mobisim.demand.places import DESTINATION, ORIGIN, PLACE_ALIASES, coordinates, read_nodes
from mobisim.demand.tables import checked_numbers, is_blank, read_table, refuse, text_of
from mobisim.demand.timestamps import UNDATED, local_times
from mobisim.errors import InputError
from mobisim.network.roads import NO_NODE, Roads
from mobisim.network.speeds import DAY_S
from mobisim.network.zones import zone_names
from mobisim.solvers.problem import KINDS, PICKUP

TIMES = ("request", "ready", "earliest", "latest")
ALIASES = {
    "order_id": ("request_id", "order", "id"),
    **PLACE_ALIASES,
    "kind": ("type", "order_type"),
    "dropoff_lon": (*PLACE_ALIASES["dropoff_lon"], "delivery_lon", "lon", "lng", "longitude"),
    "dropoff_lat": (*PLACE_ALIASES["dropoff_lat"], "delivery_lat", "lat", "latitude"),
    "destination_node": (*PLACE_ALIASES["destination_node"], "node"),
    "depot": (),
    "request_time": ("order_time", "placement_time", "request_datetime", "placed", "time"),
    "ready_time": ("ready",),
    "earliest_time": ("earliest", "window_start"),
    "latest_time": ("latest", "window_end", "deadline", "due", "due_time"),
    **{f"{name}_s": () for name in TIMES},
    "size": ("demand", "load", "quantity", "weight"),
    "service_s": (),
    "service_min": ("service_minutes",),
}
EXPECTED = "lon and lat (or destination_node), and request_time (or request_s)"


@dataclass(frozen=True, eq=False)
class OrderContext:
    """What a file of orders is read against."""

    roads: Roads
    snap_m: float
    depots: dict[str, int]  # each depot's node, by name and by number
    nearest_depot: np.ndarray
    start_s: float
    horizon_s: float
    timezone: str | None
    usual_kind: int
    terms: OrderTerms


def read_orders(path: Path, context: OrderContext) -> Orders:
    """Read one day's orders. A cell that cannot be understood is an error that names its line."""
    table = _without_total(read_table(path, ALIASES), path)
    destination = _places(table, path, context, DESTINATION, np.ones(len(table), bool))
    if not 0 < len(table) <= MAX_ORDERS:
        raise InputError(f"{path}: it has {len(table):,} orders; give 1 to {MAX_ORDERS:,}.")
    if (destination == NO_NODE).all():
        raise InputError(
            f"{path}: no order is on the network, or within {context.snap_m:g} m of it. Are "
            "longitude and latitude swapped, or is the network of another city?"
        )
    kind = _kinds(table, path, context)
    origin = _depots(table, path, context, destination)
    if (kind == PICKUP).any():
        pickup = _places(table, path, context, ORIGIN, kind == PICKUP)
        origin = np.where(kind == PICKUP, pickup, origin)
    request_s, ready_s, earliest_s, due_s = _times(table, path, context)
    size, service_s, service_min = (
        checked_numbers(table, path, name, least=0, optional=True)
        for name in ("size", "service_s", "service_min")
    )
    records = context.terms.records(
        kind,
        request_s=np.fmax(request_s, 0),
        ready_s=np.fmax(ready_s, 0),
        earliest_s=np.fmax(earliest_s, 0),
        due_s=due_s,
        size=size,
        service_s=np.where(np.isnan(service_s), 60 * service_min, service_s),
        origin=origin.clip(min=0),
        destination=destination.clip(min=0),
    )
    return Orders.of(records, _ids(table, path), (origin != NO_NODE) & (destination != NO_NODE))


def _without_total(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Leave out an unlabelled last row of sums, which would pass for an order off the map."""
    if len(table) < 3 or not {"dropoff_lon", "dropoff_lat"} <= set(table):
        return table
    place = coordinates(table, path, DESTINATION).T
    summed = np.allclose(place[:, -1], place[:, :-1].sum(axis=1), atol=0.01)
    return table[:-1] if summed and np.abs(place[:, -1]).max() > 1 else table


def _places(
    table: pd.DataFrame,
    path: Path,
    context: OrderContext,
    end: tuple[str, str, str],
    needed: np.ndarray,
) -> np.ndarray:
    expected = EXPECTED if end == DESTINATION else "pickup_lon and pickup_lat for each pickup"
    node, readable = read_nodes(table, path, context.roads, context.snap_m, end, expected)
    for column in end[:1] if end[0] in table else end[1:]:
        refuse(table, path, needed & is_blank(table, column), column, "Give the order's place.")
    column = end[0] if end[0] in table else end[1]
    refuse(
        table, path, needed & ~readable, column, "It, and its latitude if any, must be a number."
    )
    return node


def _kinds(table: pd.DataFrame, path: Path, context: OrderContext) -> np.ndarray:
    has_origin = ~np.logical_and.reduce([is_blank(table, column) for column in ORIGIN])
    kind = np.where(has_origin, PICKUP, context.usual_kind)
    if "kind" in table:
        named = pd.Index(KINDS).get_indexer(text_of(table, "kind").str.casefold())
        unknown = (named < 0) & ~is_blank(table, "kind")
        refuse(table, path, unknown, "kind", f"Give one of {', '.join(KINDS)}.")
        kind = np.where(named < 0, kind, named)
    return kind


def _depots(
    table: pd.DataFrame, path: Path, context: OrderContext, destination: np.ndarray
) -> np.ndarray:
    nearest = context.nearest_depot[destination]
    if "depot" not in table:
        return nearest
    named, blank = zone_names(table["depot"]).map(context.depots), is_blank(table, "depot")
    remedy = f"Give one of the scenario's depots: {', '.join(context.depots)}."
    refuse(table, path, named.isna().to_numpy() & ~blank, "depot", remedy)
    return np.where(blank, nearest, named.fillna(0)).astype(np.int32)


def _times(table: pd.DataFrame, path: Path, context: OrderContext) -> list[np.ndarray]:
    """Return each of `TIMES` in seconds from the start, NaN where it is not given."""
    columns = {name: f"{name}_s" if f"{name}_s" in table else f"{name}_time" for name in TIMES}
    if not any(column in table for column in columns.values()):
        raise InputError(
            f"{path}: no column for request_time. Expected {EXPECTED}; leave its cells empty for "
            "orders known at the start."
        )
    clocks = _clocks(table, path, columns, context.timezone)
    midnight = _midnight(clocks)
    seconds = []
    for name, column in columns.items():
        if name in clocks:
            day = np.where(clocks[name].dt.normalize() == UNDATED, UNDATED, midnight)
            since = clocks[name] - pd.to_datetime(day)
            seconds.append(since.dt.total_seconds().to_numpy() - context.start_s)
        else:
            seconds.append(checked_numbers(table, path, column, optional=True))
        days = max(DAY_S, context.horizon_s) * (1 if name == "request" else 31)
        remedy = "That is on a later day. Give one day a file, with dates on its windows."
        refuse(table, path, seconds[-1] >= days, column, remedy)
    request_s, _, earliest_s, due_s = seconds
    remedy = "That is before the order is placed or its window opens. Past midnight, add the date."
    refuse(table, path, due_s < np.fmax(request_s, earliest_s), columns["latest"], remedy)
    return seconds


def _clocks(
    table: pd.DataFrame, path: Path, columns: dict[str, str], timezone: str | None
) -> dict[str, pd.Series]:
    """Read the columns of clock times together, so that all their dates are read one way."""
    cells = {
        name: table[column][~is_blank(table, column)].astype("string")
        for name, column in columns.items()
        if column.endswith("_time") and not is_blank(table, column).all()
    }
    if not cells:
        return {}
    together = pd.concat(cells).rename(columns[next(iter(cells))])
    times = local_times(together, path, timezone=timezone, leads="any")
    clocks = {name: times[name].reindex(table.index) for name in cells}
    for name, clock in clocks.items():
        unread = clock.isna().to_numpy() & ~is_blank(table, columns[name])
        refuse(table, path, unread, columns[name], "Write a time like 14:30 or 2016-04-04 14:30.")
    return clocks


def _midnight(clocks: dict[str, pd.Series]) -> pd.Timestamp:
    """Return the day of the deliveries. If windows have dates, orders may be placed earlier."""
    for name in ("earliest", "latest", "ready", "request"):
        days = clocks[name].dt.normalize().dropna() if name in clocks else pd.Series()
        if len(days := days[days != UNDATED]):
            return days.min()
    return UNDATED


def _ids(table: pd.DataFrame, path: Path) -> np.ndarray | None:
    if "order_id" not in table:
        return None
    ids = text_of(table, "order_id")
    refuse(table, path, is_blank(table, "order_id"), "order_id", "Give every order an id, or none.")
    refuse(table, path, ids.duplicated().to_numpy(), "order_id", "An earlier order has that id.")
    whole = ids.str.fullmatch(r"0|[1-9]\d{0,17}").all()
    return ids.to_numpy(np.int64 if whole else object)
