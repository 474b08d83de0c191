"""Riders and vehicles in the form that the route solvers take."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import NONE, record, shared_kernel
from mobisim.engine.taxi.state import State
from mobisim.network.speeds import Speeds, arrival_s
from mobisim.solvers.problem import ORDER, PICKUP, Desk, Plans, new_crews

# The leg that a vehicle is on, as far as its next node.
PROGRESS = record(depart_s="f8", length_m="f8", under_way="?")
RIDER = record(mark="i8", shared="?")
COUNTS = record(offered="i8", known="i8", marks="i8")
# Beyond its longest route, plans have room for two stops for each seat and these.
SPARE_STOPS = 8
MOST_SPARE_STOPS = 128


class Pool(NamedTuple):
    """Order r is request r, and is blank until that is known. `plans` can still change."""

    orders: np.ndarray
    crews: np.ndarray
    plans: Plans
    desk: Desk
    progress: np.ndarray
    riders: np.ndarray
    counts: np.ndarray
    changed: np.ndarray  # scratch space, for a list of vehicles


def initial_pool(state: State) -> Pool:
    """Lay out a day before anything has happened."""
    vehicles, drivers, count = state.vehicles, state.drivers, len(state.requests)
    crews = new_crews(
        len(vehicles),
        home=NONE,
        capacity=vehicles["seats"],
        pace=drivers["pace"],
        electric=drivers["battery_kwh"] > 0,
    )
    plans, progress = Plans.empty(len(crews), 2), np.zeros(len(crews), PROGRESS)
    orders, riders = np.zeros(count, ORDER), np.zeros(count, RIDER)
    counts, changed = np.zeros(1, COUNTS), np.zeros(len(crews), np.int64)
    return Pool(orders, crews, plans, Desk.for_plans(plans), progress, riders, counts, changed)


@shared_kernel
def reveal(state: State, pool: Pool, speeds: Speeds, stop_s: float, max_delay_s: float) -> int:
    """Write out the orders of newly offered requests, and return one more than the highest."""
    counts = pool.counts[0]
    for index in state.offer_order[counts.offered : state.counts[0].offered]:
        request, order = state.requests[index], pool.orders[index]
        order.request_s = order.ready_s = order.earliest_s = request.request_s
        order.due_s = arrival_s(speeds, request.request_s, request.direct_m)
        order.pickup_limit_s, order.limit_s = request.latest_s, order.due_s + max_delay_s
        order.origin, order.destination = request.origin, request.destination
        order.size, order.collect_s, order.service_s = request.party, stop_s, stop_s
        order.kind, order.source, order.vehicle = PICKUP, index, NONE
        counts.known = max(counts.known, index + 1)
    counts.offered = state.counts[0].offered
    return counts.known
