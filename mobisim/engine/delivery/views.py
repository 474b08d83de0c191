"""What a delivery policy sees: read-only arrays, valid during one call, with nothing unrevealed."""

from functools import cached_property

import numpy as np

from mobisim.compiled import read_only
from mobisim.demand.forecast import Forecast
from mobisim.engine.delivery.offers import find_offers, route_totals
from mobisim.engine.views import Column, ReadOnly, Table
from mobisim.scenario.delivery.area import Area
from mobisim.solvers.problem import Desk, Plans, Problem


class Insertions(Table):
    """Feasible ways to add the new order: each vehicle's cheapest.

    Where that means going back to the depot with orders aboard (`early_return`), the vehicle's
    cheapest way without doing so follows it.

    Attributes
    ----------
    vehicle : row in `view.vehicles`, which is also the vehicle's id.
    cost : what it adds to the day's cost.
    detour_s, detour_m : what it adds in driving and service, and in distance.
    dropoff_s, return_s : when the order would be served, and the vehicle be home.
    """

    vehicle = Column()
    cost = Column()
    detour_s = Column()
    detour_m = Column()
    dropoff_s = Column()
    return_s = Column()
    early_return = Column()


class OrdersView(Table):
    """Every order revealed so far. Times count from the scenario's start; places are nodes."""

    request_s = Column()
    ready_s = Column()
    earliest_s = Column()
    due_s = Column()
    size = Column()
    service_s = Column()
    origin = Column()
    destination = Column()
    kind = Column()
    vehicle = Column()
    aboard = Column()


class CrewsView(Table):
    """The fleet. Once its committed stops are made, a vehicle is at `node` at `ready_s`."""

    node = Column()
    ready_s = Column()
    end_s = Column()
    home = Column()
    load = Column()
    capacity = Column()
    flight_ms = Column()


class DeliveryView(ReadOnly):
    """One decision's view of the simulation.

    Attributes
    ----------
    now_s, horizon_s : the time, and when orders are expected to stop.
    open : the orders that await a decision now, as rows of `orders`.
    city : the places, travel times and rules.
    rng : a generator for the policy alone.
    problem, plans : the arrays that `mobisim.solvers` takes. Copy `plans` before changing it.
    """

    now_s: float
    horizon_s: float
    open: np.ndarray
    orders: OrdersView
    vehicles: CrewsView
    city: Area
    rng: np.random.Generator
    problem: Problem
    _plans: Plans
    _desk: Desk
    _forecast: Forecast

    def __init__(
        self,
        problem: Problem,
        plans: Plans,
        desk: Desk,
        open: np.ndarray,
        now_s: float,
        horizon_s: float,
        city: Area,
        forecast: Forecast,
        rng: np.random.Generator,
    ) -> None:
        vars(self).update(
            now_s=now_s,
            horizon_s=horizon_s,
            open=open,
            orders=OrdersView(problem.orders, None, len(problem.orders)),
            vehicles=CrewsView(problem.crews, None, len(problem.crews)),
            city=city,
            rng=rng,
            problem=problem,
            _plans=plans,
            _desk=desk,
            _forecast=forecast,
        )

    @property
    def order(self) -> int:
        """The new order: the first of `open`."""
        return int(self.open[0])

    @cached_property
    def plans(self) -> Plans:
        """Each vehicle's stops that are not yet committed."""
        return Plans(*(read_only(array.view()) for array in self._plans))

    @cached_property
    def insertions(self) -> Insertions:
        """The ways to add the new order."""
        offers = self._offers(self.order)
        return Insertions(offers, None, len(offers))

    def route(self, vehicle: int) -> list[int]:
        """Return a vehicle's stops: `order` to serve it, and `~order` to load at its origin."""
        return self._plans.route(vehicle).tolist()

    @property
    def route_cost(self) -> np.ndarray:
        """What each vehicle's route is still to cost."""
        return self._totals[0]

    @property
    def busy_s(self) -> np.ndarray:
        """The driving and service in each vehicle's route."""
        return self._totals[1]

    @property
    def return_s(self) -> np.ndarray:
        """When each vehicle will be home."""
        return self._totals[2]

    def sample_orders(self, ahead_s: float) -> np.ndarray:
        """Draw one guess at the orders of the next `ahead_s`, with the columns of `orders`."""
        until_s = min(self.now_s + ahead_s, max(self.now_s, self.horizon_s))
        return self._forecast.sample(self.problem.orders, self.now_s, until_s, self.rng)

    @cached_property
    def _totals(self) -> np.ndarray:
        return read_only(route_totals(self.problem, self._plans, self._desk))

    def _offers(self, order: int) -> np.ndarray:
        return find_offers(self.problem, self._plans, order, self._desk)
