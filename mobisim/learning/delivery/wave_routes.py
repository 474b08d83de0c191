"""Turn the orders chosen for a wave into an answer."""

import time

import numpy as np

from mobisim.engine.delivery.decisions import Routes
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.search import inserted
from mobisim.solvers.waves import Effort, WaveRouter

# More than this many iterations for each order gain nothing worth their time.
ITERATIONS_AN_ORDER = 1500


def route_wave(
    view: DeliveryView, router: WaveRouter, orders: np.ndarray, deadline_s: float, iterations: float
) -> Routes:
    """Route `orders` on unused vehicles, with cheapest insertion to fall back on."""
    if not len(orders):
        return Routes({})
    plans = inserted(view, view.plans, orders)
    row_of = {order: row for row, order in enumerate(orders.tolist())}
    used = np.flatnonzero(plans.length).tolist()
    routes = [[row_of[stop] for stop in plans.route(v).tolist() if stop >= 0] for v in used]
    effort = Effort(deadline_s, min(iterations, ITERATIONS_AN_ORDER * len(orders)), thorough=True)
    leave_s, seed = view.now_s + view.city.rules.wave_s, int(view.rng.integers(2**31))
    if time.perf_counter() < deadline_s:
        # PyVRP ends lower from its own start than from this one.
        found = router.solve(
            view.problem.orders[orders], leave_s, effort, seed, vehicles=len(routes)
        )
        routes = found or routes
    unused = np.flatnonzero(view.problem.crews["last_pickup_s"] == np.inf).tolist()
    return Routes(
        {v: [~orders[rows[0]], *orders[rows]] for v, rows in zip(unused, routes, strict=False)}
    )
