"""The same-day delivery days of Voccia, Campbell and Thomas (Transportation Science, 2019)."""

from pathlib import Path

import numpy as np

from mobisim.demand.instances.instance import (
    MINUTE_S,
    REJECTION,
    Instance,
    refuse_too_many_places,
    table_of,
)
from mobisim.demand.orders import Orders
from mobisim.demand.tables import checked_numbers, read_table, refuse, require
from mobisim.errors import InputError
from mobisim.solvers.problem import PARCEL, Rules, new_crews, new_orders

COLUMNS = ("Req", "X_Coor", "Y_Coor", "Arr", "E", "L")
FARTHEST_S = 3600.0


def read_voccia(path: Path, vehicles: int) -> Instance:
    """Read one day. Its first row is the depot; the file does not give the fleet."""
    table = read_table(path, dict.fromkeys(COLUMNS, ()))
    require(table, path, COLUMNS, ", ".join(COLUMNS))
    if len(table) < 2:
        raise InputError(f"{path}: it needs the depot's row and at least one request.")
    refuse_too_many_places(path, len(table))
    number, x, y, placed, opens, due = (checked_numbers(table, path, name) for name in COLUMNS)
    is_depot = np.arange(len(table)) == 0
    refuse(table, path, is_depot & (number != 0), "Req", "The first row must be 0, the depot.")
    repeated = np.ones(len(table), bool)
    repeated[np.unique(number, return_index=True)[1]] = False
    refuse(table, path, repeated | (number % 1 > 0), "Req", "Give each its own whole number.")
    refuse(table, path, ~is_depot & (placed < 0), "Arr", "Give a time, 0 or more.")
    refuse(table, path, due < opens, "L", "That is before E, when the window opens.")
    xy = np.column_stack([x, y])
    per_unit_s = FARTHEST_S / (np.abs(xy - xy[0]).sum(axis=1).max() or 1.0)
    records = new_orders(
        len(xy),
        kind=PARCEL,
        request_s=placed * MINUTE_S,
        earliest_s=opens * MINUTE_S,
        due_s=due * MINUTE_S,
        limit_s=due * MINUTE_S,
        size=1,
        destination=np.arange(len(xy)),
    )
    orders = Orders.of(records[1:], number[1:].astype(np.int64))
    return Instance(
        title="Voccia",
        travel_s=table_of(xy, "cityblock", lambda distance: distance * per_unit_s),
        xy=xy,
        rules=Rules(
            driving_per_s=1 / MINUTE_S, rejection=REJECTION, early_returns=False, final_trips=True
        ),
        crews=new_crews(vehicles, ready_s=max(0, opens[0]) * MINUTE_S, end_s=due[0] * MINUTE_S),
        orders=lambda seed, rng: orders,
        horizon_s=float(due[0] * MINUTE_S),
        takes_fleet=True,
    )
