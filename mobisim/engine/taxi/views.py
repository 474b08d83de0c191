"""What a dispatcher sees: read-only arrays, valid during one call, with nothing from the future."""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from mobisim.compiled import Shortcuts, read_only
from mobisim.engine.taxi.plugs import Bookings
from mobisim.engine.taxi.state import State
from mobisim.engine.views import Column, ReadOnly, Table
from mobisim.scenario.city import City
from mobisim.scenario.day import Day


class Pairs(NamedTuple):
    """Feasible pairs, one a row: oldest request first, and within it the soonest vehicle first.

    Attributes
    ----------
    request : row in `view.requests`.
    vehicle : row in `view.vehicles`, which is also the vehicle's id.
    pickup_s : seconds from now until the rider boards.
    pickup_m : metres driven empty to get there.
    trip_s : seconds from boarding until the vehicle is free, stops included.
    """

    request: np.ndarray
    vehicle: np.ndarray
    pickup_s: np.ndarray
    pickup_m: np.ndarray
    trip_s: np.ndarray


NO_PAIRS = Pairs(*(read_only(np.empty(0, kind)) for kind in "iiddd"))


class RequestsView(Table):
    """Known requests. Times count from the scenario's start; places are rows of `city.roads`."""

    request_s = Column()
    latest_s = Column()
    news_s = Column()
    origin = Column()
    destination = Column()
    direct_m = Column()
    fare = Column()
    party = Column()
    booked = Column()
    number = Column()


class VehiclesView(Table):
    """The whole fleet. A vehicle's plan ends at `free_node` at `free_s`; then it is idle.

    On an empty move to `target`, which is otherwise -1, those two are its next node.
    """

    free_s = Column()
    free_node = Column()
    seats = Column()
    onboard = Column()
    target = Column()
    until_s = Column(extra=True)
    pace = Column(extra=True)
    cost_per_km = Column(extra=True)
    income = Column(extra=True)
    range_m = Column(extra=True)
    full_m = Column(extra=True)
    battery_kwh = Column(extra=True)
    routed = Column(extra=True)


class Fleet(Protocol):
    """The simulation that a view is of."""

    state: State
    city: City
    day: Day
    bookings: Bookings
    shortcut: Shortcuts


class FleetView(ReadOnly):
    """One decision's view of the simulation.

    Attributes
    ----------
    now_s, horizon_s : the time, and when the last request can be made.
    requests : every waiting request, whether or not it has a pair.
    vehicles : every vehicle.
    city : the roads, distances, speeds, chargers and rules.
    rng : a generator for the policy alone.
    """

    now_s: float
    horizon_s: float
    requests: RequestsView
    vehicles: VehiclesView
    city: City
    rng: np.random.Generator
    _state: State
    _plug_free_s: np.ndarray

    def __init__(self, fleet: Fleet, waiting: int, now_s: float, rng: np.random.Generator) -> None:
        state = fleet.state
        vars(self).update(
            now_s=now_s,
            horizon_s=fleet.day.horizon_s,
            requests=RequestsView(state.requests, state.open[:waiting], waiting),
            vehicles=VehiclesView(state.vehicles, None, len(state.vehicles), state.drivers),
            city=fleet.city,
            rng=rng,
            _state=state,
            _plug_free_s=fleet.bookings.plug_free_s,
        )

    @property
    def plug_free_s(self) -> np.ndarray:
        """When the bookings of each plug of `city.stations` end."""
        return read_only(self._plug_free_s.view())

    @cached_property
    def behind(self) -> np.ndarray:
        """How much less each vehicle has earned than the fleet's average for its time on duty."""
        drivers = self._state.drivers
        duty_s = (np.maximum(self.now_s, drivers["from_s"]) - drivers["off_s"]).clip(min=0)
        income = drivers["income"]
        return read_only(income.sum() * duty_s / max(duty_s.sum(), 1e-9) - income)

    @property
    def bookings(self) -> RequestsView:
        """Pre-booked requests that are too far off to be in `requests` yet."""
        state = self._state
        later = state.offer_order[state.counts["offered"][0] :]
        rows = later[state.requests["booked"][later]]
        return RequestsView(state.requests, rows, len(rows))

    @property
    def idle(self) -> np.ndarray:
        """The vehicles that stand still with no ride."""
        return np.flatnonzero((self.vehicles.free_s <= self.now_s) & (self.vehicles.target < 0))

    @cached_property
    def outlook(self) -> tuple[np.ndarray, np.ndarray]:
        """When each vehicle will next stand idle, and at which node; empty moves included."""
        vehicles, city = self.vehicles, self.city
        if not len(moving := np.flatnonzero(vehicles.target >= 0)):
            return vehicles.free_s, vehicles.free_node
        free_s, node = vehicles.free_s.copy(), vehicles.free_node.copy()
        left_m = city.distances.between(node[moving], vehicles.target[moving])
        free_s[moving] += left_m / city.speeds.at(np.array(self.now_s))
        node[moving] = vehicles.target[moving]
        return read_only(free_s), read_only(node)

    @property
    def seen_at_node(self) -> np.ndarray:
        """How many requests have come up at each node so far."""
        return read_only(self._state.seen_at_node.view())


class DispatchView(FleetView):
    """A view with the feasible `pairs`."""

    pairs: Pairs

    def __init__(
        self, fleet: Fleet, waiting: int, now_s: float, rng: np.random.Generator, pairs: Pairs
    ) -> None:
        super().__init__(fleet, waiting, now_s, rng)
        vars(self)["pairs"] = pairs
