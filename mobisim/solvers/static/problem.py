"""A vehicle routing problem with one depot and identical vehicles."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mobisim.errors import InputError
from mobisim.network.plane import arc

MAX_CUSTOMERS = 2000
MAX_LOAD = 10**7  # in whole units; PyVRP multiplies any excess by a large penalty
NOISE = 1e-12
EARTH_RADIUS_KM = 6371.0088

# The small terms keep a length that is exactly on a step from falling off it in floating point.
ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "exact": lambda length: length,
    "nearest": lambda length: np.floor(length + 0.5),
    "tenths": lambda length: np.floor(10 * length + 1e-9) / 10,
    "down": lambda length: np.floor(length + 1e-9),
    "up": lambda length: np.ceil(length - 1e-9),
}

Routes = list[list[int]]  # customers count from 1, and the depot is left out


@dataclass(frozen=True, eq=False)
class Vrp:
    """Node 0 is the depot, and every array has a row for it.

    Attributes
    ----------
    xy : (nodes, 2) positions; longitude and latitude if `on_globe`, and then lengths are km.
    demand, capacity : in whole multiples of `load_unit`.
    table : (from, to) lengths, if they are not those of straight lines.
    rounding : what is done to each leg's length; a key of `ROUNDINGS`.
    vehicles : the most routes allowed, if there is a limit.
    windows : (nodes, 2) the first and last time at which service may start. The depot's holds the
        whole route.
    service : the time spent at each node. It matters only with `windows`.
    speed : the length driven in a unit of time.
    """

    name: str
    xy: np.ndarray
    demand: np.ndarray
    capacity: int
    table: np.ndarray | None = None
    rounding: str = "exact"
    vehicles: int | None = None
    windows: np.ndarray | None = None
    service: np.ndarray | None = None
    speed: float = 1.0
    on_globe: bool = False
    load_unit: float = 1.0

    @property
    def customers(self) -> int:
        """How many there are."""
        return len(self.demand) - 1

    @property
    def stop_times(self) -> np.ndarray:
        """The time spent at each node, which at the depot is none."""
        return (
            np.zeros(len(self.demand)) if self.service is None else np.append(0, self.service[1:])
        )

    def legs(self, origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
        """Return the length from each origin to its destination."""
        if self.table is not None:
            length = np.where(origin == destination, 0.0, self.table[origin, destination])
        elif self.on_globe:
            length = EARTH_RADIUS_KM * arc(self.xy[origin], self.xy[destination])
        else:
            x, y = self.xy.T
            length = np.hypot(x[origin] - x[destination], y[origin] - y[destination])
        return ROUNDINGS[self.rounding](length)

    def lengths(self) -> np.ndarray:
        """Return the length of every leg, (from, to)."""
        nodes = np.arange(len(self.demand))
        return self.legs(nodes[:, None], nodes)

    def flat_xy(self) -> np.ndarray:
        """Return positions whose two axes have the same scale."""
        if not self.on_globe:
            return self.xy
        east = (self.xy[:, 0] - self.xy[0, 0] + 180) % 360 - 180
        return np.column_stack([east * np.cos(np.radians(self.xy[0, 1])), self.xy[:, 1]])


def refuse_too_many_customers(source: object, count: int) -> None:
    """Raise before anything is built that grows with the square of `count`."""
    if count > MAX_CUSTOMERS:
        raise InputError(f"{source}: {count:,} customers; the limit is {MAX_CUSTOMERS:,}.")


def whole_loads(demand: np.ndarray, capacity: float) -> tuple[np.ndarray, int, float]:
    """Return demands and a capacity as whole numbers, and their unit.

    Where no power of ten makes them whole, they are rounded so that what fits truly does.
    """
    loads = np.append(min(capacity, demand[1:].sum() or 1), demand[1:])
    finest = math.floor(math.log10(MAX_LOAD / loads.max()))
    for power in range(min(0, finest), finest + 1):
        scaled = loads * 10.0**power
        if np.allclose(scaled, np.rint(scaled), rtol=NOISE, atol=0):
            break
    sizes, room = np.ceil(scaled * (1 - NOISE)).astype(np.int64), int(scaled[0] * (1 + NOISE))
    sizes[loads <= loads[0]] = sizes[loads <= loads[0]].clip(max=room)
    sizes[0] = 0
    return sizes, room, 10.0**-power


def routes_of(tour: np.ndarray) -> Routes:
    """Cut a sequence of nodes at each visit to the depot."""
    parts = (part[part > 0].tolist() for part in np.split(tour, np.flatnonzero(tour == 0)))
    return [part for part in parts if part]
