"""Trips and an integer programme (Alonso-Mora, PNAS 2017).

Departures from the paper: enumeration stops at counts rather than at a time limit; riders change
vehicle only while at most two wait for theirs, and within a margin of delay unless a new request
needs it; large programmes are rounded from their relaxation.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from mobisim.compiled import announce_compiling
from mobisim.engine.pooling.views import PoolingView
from mobisim.solvers.links import Limits
from mobisim.solvers.ordering import MOST_RIDERS
from mobisim.solvers.problem import Plans
from mobisim.solvers.trip_choice import pack
from mobisim.solvers.trips import Trips, find_trips, movable_riders, take_trips

Count = Annotated[int, Field(ge=1, le=1000)]
MOST_MOVABLE = 2
# Leaving a request unserved costs this many times the longest delay allowed.
PENALTY = 10
# A route stays as it is unless another saves more than this.
INERTIA_S = 0.01


class RTV:
    """Serves the most requests, then with the least delay.

    Each request is tried in its nearest `vehicles`, and linked to the `links` cheapest. A vehicle
    gets up to `trips` groups of 2 to `trip_size`, in their best order if they are `exhaustive`
    riders or fewer, with those aboard. A waiting rider may go to a vehicle that adds up to
    `margin_s` more delay than its own.
    """

    def __init__(
        self,
        vehicles: Count = 48,
        links: Count = 8,
        trips: Count = 24,
        trip_size: Annotated[int, Field(ge=1, le=16)] = 4,
        exhaustive: Annotated[int, Field(ge=0, le=MOST_RIDERS)] = 4,
        reassign: bool = True,
        margin_s: Annotated[float, Field(ge=0, le=1e6)] = 30.0,
    ) -> None:
        self.vehicles, self.reassign = vehicles, reassign
        self.limits = Limits(links, trips, trip_size, exhaustive, float(margin_s))

    def pool(self, view: PoolingView) -> Plans:
        plans = view.plans()
        trips, held = self.trips_of(view, plans)
        take_trips(plans, trips, pack(trips, worth_of(trips, view), held)[0])
        return plans

    def rehearse(self, view: PoolingView) -> None:
        announce_compiling(find_trips, "the search for trips", 20)
        self.pool(view)

    def trips_of(self, view: PoolingView, plans: Plans) -> tuple[Trips, np.ndarray]:
        """Return the trips, and which of their riders have already been accepted."""
        accepted = movable_riders(plans, MOST_MOVABLE * self.reassign)
        nearby = view.nearby(np.r_[view.requests.number, accepted], self.vehicles)
        trips = find_trips(view.problem, plans, nearby, view.board, self.limits)
        return trips, np.arange(len(nearby.riders)) >= len(view.requests)


def worth_of(trips: Trips, view: PoolingView) -> np.ndarray:
    """Return each trip's riders, less their delay as a share of the penalty for one unserved."""
    rows, penalty_s = trips.rows, PENALTY * (view.city.service.max_delay_s + 60)
    return rows["size"] - (rows["cost"] - INERTIA_S * rows["kept"]) / penalty_s
