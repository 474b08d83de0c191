"""Grubhub's meal-delivery days (Reyes, Erera, Savelsbergh, Sahasrabudhe and O'Neil, 2018)."""

from pathlib import Path

import numpy as np
import pandas as pd

from mobisim.compiled import NONE
from mobisim.demand.instances.instance import (
    MINUTE_S,
    REJECTION,
    Instance,
    refuse_too_many_places,
    table_of,
)
from mobisim.demand.orders import Orders
from mobisim.demand.tables import checked_numbers, is_blank, read_table, refuse, require
from mobisim.errors import InputError
from mobisim.solvers.problem import PICKUP, Rules, new_crews, new_orders

TABLES = {
    "restaurants.txt": ("restaurant", "x", "y"),
    "orders.txt": ("order", "x", "y", "placement_time", "restaurant", "ready_time"),
    "couriers.txt": ("courier", "x", "y", "on_time", "off_time"),
    "instance_parameters.txt": (
        "meters_per_minute",
        "pickup service minutes",
        "dropoff service minutes",
        "target click-to-door",
    ),
}


class _File:
    def __init__(self, folder: Path, name: str) -> None:
        self.path, columns = folder / name, TABLES[name]
        if not self.path.is_file():
            raise InputError(f"{folder}: not a Grubhub instance; it has no {name}.")
        self.table = read_table(self.path, dict.fromkeys(columns, ()))
        require(self.table, self.path, columns, ", ".join(columns))
        if not len(self.table):
            raise InputError(f"{self.path}: it has no rows below its header.")

    def numbers(self, column: str, least: float = 0.0) -> np.ndarray:
        return checked_numbers(self.table, self.path, column, least=least)

    def names(self, column: str) -> pd.Index:
        self.refuse(is_blank(self.table, column), column, "Give a name.")
        return pd.Index(self.table[column].str.strip())

    def own_names(self, column: str) -> pd.Index:
        names = self.names(column)
        self.refuse(names.str.casefold().duplicated(), column, "An earlier row has that name.")
        return names

    def xy_m(self) -> np.ndarray:
        return np.column_stack([self.numbers(axis, -np.inf) for axis in "xy"])

    def refuse(self, faulty: np.ndarray, column: str, remedy: str) -> None:
        refuse(self.table, self.path, faulty, column, remedy)


def read_grubhub(folder: Path) -> Instance:
    """Read one day's folder. Places are its restaurants, then diners, then couriers' starts."""
    restaurants, meals, couriers, parameters = (_File(folder, name) for name in TABLES)
    speed_name, *others = TABLES["instance_parameters.txt"]
    per_minute_m = parameters.numbers(speed_name, 1)[0]
    pickup_s, dropoff_s, target_s = (parameters.numbers(n)[0] * MINUTE_S for n in others)
    known = restaurants.own_names("restaurant").str.casefold()
    origin = known.get_indexer(meals.names("restaurant").str.casefold())
    meals.refuse(origin < 0, "restaurant", "It is not in restaurants.txt.")
    placed_s, ready_s = (
        meals.numbers(name) * MINUTE_S for name in ("placement_time", "ready_time")
    )
    on_s, off_s = (couriers.numbers(name) * MINUTE_S for name in ("on_time", "off_time"))
    couriers.refuse(off_s < on_s, "off_time", "That is before on_time.")
    xy_m = np.concatenate([file.xy_m() for file in (restaurants, meals, couriers)])
    refuse_too_many_places(folder, len(xy_m))

    records = new_orders(
        len(origin),
        kind=PICKUP,
        request_s=placed_s,
        ready_s=ready_s,
        due_s=placed_s + target_s,
        size=1,
        collect_s=pickup_s,
        service_s=dropoff_s,
        origin=origin,
        destination=len(known) + np.arange(len(origin)),
    )
    orders = Orders.of(records, meals.own_names("order").to_numpy(object))
    starts = np.arange(len(xy_m) - len(on_s), len(xy_m))
    return Instance(
        title="Grubhub meals",
        travel_s=table_of(xy_m, "euclidean", lambda m: np.ceil(m / per_minute_m) * MINUTE_S),
        xy=xy_m,
        rules=Rules(
            lead_per_s=1 / MINUTE_S,
            rejection=REJECTION,
            service_before=0.5,
            hard_windows=False,  # the published evaluator does not enforce the maximum either
            early_returns=False,
            final_trips=True,
        ),
        crews=new_crews(len(on_s), node=starts, home=NONE, ready_s=on_s, last_pickup_s=off_s),
        orders=lambda seed, rng: orders,
        horizon_s=float(max(placed_s.max(), off_s.max())),
        metric=True,
        vehicle_names=couriers.own_names("courier").to_numpy(object),
    )
