"""The choice that van-and-drone policies make: a van, a drone or nobody."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE
from mobisim.engine.delivery.views import DeliveryView


class Options(NamedTuple):
    """The rows of `view.insertions` for the best van and the best drone; NONE if there is none."""

    van: int
    drone: int
    from_depot_m: float  # by road


def options_of(view: DeliveryView) -> Options:
    """A van takes the shortest detour; drones work first in, first out."""
    insertions, order = view.insertions, view.problem.orders[view.order]
    flies = view.vehicles.flight_ms[insertions.vehicle] > 0
    return Options(
        _least(insertions.detour_s, ~flies),
        _least(insertions.dropoff_s, flies),
        float(view.city.distances.between(order["origin"], order["destination"])),
    )


def _least(values: np.ndarray, among: np.ndarray) -> int:
    return int(np.where(among, values, np.inf).argmin()) if among.any() else NONE
