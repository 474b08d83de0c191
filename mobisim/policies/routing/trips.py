"""Between a delivery scenario and a static problem: pose one at a depot, and deal out its trips."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from mobisim.engine.delivery.views import DeliveryView
from mobisim.network.speeds import arrival_s
from mobisim.solvers.problem import STEP, Plans
from mobisim.solvers.static.problem import Vrp, whole_loads
from mobisim.solvers.timing import LENIENT, STRICT, walk

VANS_TRIED = 8  # for each trip, of those that are free soonest
SAMPLE_M = 1000.0


class TripSheet:
    """A copy of each vehicle's route, `without` some orders, to which whole trips can be added."""

    def __init__(self, view: DeliveryView, plans: Plans, without: Iterable[int] = ()) -> None:
        self._problem, gone = view.problem, set(without)
        self._routes = {
            vehicle: [stop for stop in plans.route(vehicle).tolist() if stop not in gone]
            for vehicle in np.flatnonzero(plans.length).tolist()
        }
        self._free_s = view.problem.crews["ready_s"].copy()
        for vehicle, stops in self._routes.items():
            self._adopt(vehicle, stops, LENIENT)

    def plans(self) -> Plans:
        """Return the routes as arrays."""
        plans = Plans.empty(len(self._free_s), max(map(len, self._routes.values()), default=0))
        for vehicle, stops in self._routes.items():
            plans.stops[vehicle, : len(stops)], plans.length[vehicle] = stops, len(stops)
        return plans

    def cost(self) -> float:
        """Return what the routes are still to cost."""
        vehicles = range(len(self._free_s))
        return sum(self._walk(v, self._routes.get(v, []), LENIENT)[0] for v in vehicles)

    def loadings_s(self) -> np.ndarray:
        """Return when each planned loading begins."""
        walks = (self._walk(vehicle, stops, LENIENT) for vehicle, stops in self._routes.items())
        steps = [trace[: len(stops)][stops < 0] for _, stops, trace in walks]
        loadings = np.concatenate([np.zeros(0, STEP), *steps])
        return loadings["event_s"] - loadings["before_s"]

    def problem_at(self, depot: int, chosen: np.ndarray, with_limits: bool) -> Vrp | None:
        """Pose the `chosen` orders as if all left with the first van, at that hour's speed."""
        problem, vans = self._problem, self._vans(depot)
        if not len(vans):
            return None
        orders, crews = problem.orders[chosen], problem.crews[vans]
        nodes, leave_s = np.append(depot, orders["destination"]), self._free_s[vans[0]]
        leave_s = max(leave_s, orders["ready_s"].min()) + orders["collect_s"].max()
        speed_ms = SAMPLE_M / (arrival_s(problem.speeds, leave_s, SAMPLE_M) - leave_s)
        travel_s = problem.distances.between(nodes[:, None], nodes) / speed_ms
        capacity = crews["capacity"].max()
        demand, room, _ = whole_loads(np.append(0, orders["size"].clip(max=capacity)), capacity)
        windows = vehicles = None
        if with_limits:
            opens_s = np.maximum(orders["earliest_s"], leave_s + travel_s[0, 1:])
            closes_s = np.maximum(orders["due_s"], opens_s)
            back_s = (opens_s + orders["service_s"] + travel_s[1:, 0]).max() + 1
            day_s = leave_s, max(crews["end_s"].max(), back_s)
            windows = np.vstack([day_s, np.column_stack([opens_s, closes_s])])
            vehicles = len(vans) if problem.rules.one_trip else None
        service_s = np.append(0, orders["service_s"])
        xy_m = problem.xy_m[nodes]
        return Vrp("trips", xy_m, demand, room, travel_s, "exact", vehicles, windows, service_s)

    def deal(self, depot: int, trips: list[list[int]]) -> None:
        """Give each trip, most urgent first, to the first free van that can make it.

        Failing that, the first van takes the stops that it can, and the rest are a new trip.
        """
        due_s = self._problem.orders["due_s"]
        waiting = deque(sorted(trips, key=lambda trip: (due_s[trip].min(), -len(trip))))
        while waiting and (vans := self._vans(depot)[:VANS_TRIED].tolist()):
            trip = waiting.popleft()
            if any(self._add(van, self._routes.get(van, []), trip) for van in vans):
                continue
            before, taken = self._routes.get(vans[0], []), list[int]()
            for order in trip:
                if self._add(vans[0], before, [*taken, order]):
                    taken.append(order)
            if taken:
                waiting.appendleft([order for order in trip if order not in taken])

    def _vans(self, depot: int) -> np.ndarray:
        """Return the road vehicles that can make another trip from `depot`, soonest first."""
        crews = self._problem.crews
        usable = np.isin(crews["home"], (depot, -1)) & (crews["flight_ms"] == 0)
        usable &= self._free_s < np.minimum(crews["end_s"], crews["last_pickup_s"])
        if self._problem.rules.one_trip:
            usable[[vehicle for vehicle, stops in self._routes.items() if stops]] = False
        vans = np.flatnonzero(usable)
        return vans[np.argsort(self._free_s[vans], kind="stable")]

    def _add(self, vehicle: int, before: list[int], trip: list[int]) -> bool:
        return self._adopt(vehicle, [*before, ~trip[0], *trip], STRICT)

    def _adopt(self, vehicle: int, stops: list[int], strict: bool) -> bool:
        cost, kept, trace = self._walk(vehicle, stops, strict)
        if cost < math.inf:
            self._routes[vehicle], self._free_s[vehicle] = (
                kept.tolist(),
                trace[len(kept)]["arrive_s"],
            )
        return cost < math.inf

    def _walk(
        self, vehicle: int, stops: list[int], strict: bool
    ) -> tuple[float, np.ndarray, np.ndarray]:
        route, trace = np.array([*stops, 0], np.int32), np.zeros(len(stops) + 1, STEP)
        cost, count = walk(self._problem, vehicle, route, len(stops), trace, strict)
        return cost, route[:count], trace
