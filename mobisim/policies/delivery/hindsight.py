"""One long search over the whole day. It sees the future, so it is a yardstick and not a policy.

It is a heuristic, and so no proven bound.
"""

import math
import time
from typing import Annotated

from pydantic import Field

from mobisim.engine.delivery.decisions import Routes
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.search import (
    HEAT,
    Heat,
    Moves,
    Searching,
    changed_routes,
    improve,
)

FEWEST_ORDERS = 100  # a smaller day is searched as long as one of this many


class Hindsight(Searching):
    """Anneals for `moves` an order. Waves go to PyVRP instead, for up to `epoch_s` in all."""

    def __init__(
        self,
        moves: Moves = 600,
        heat: Heat = HEAT,
        epoch_s: Annotated[float, Field(gt=0, le=86400)] = 30.0,
    ) -> None:
        self.moves, self.heat, self.epoch_s = moves, heat, epoch_s

    def deliver(self, view: DeliveryView) -> Routes:
        if not view.city.rules.wave_s:
            moves, heat = self.moves * max(FEWEST_ORDERS, len(view.open)), self.heat
            plans = improve(view.problem, view.plans, view.open, moves, heat, view.rng)
            return Routes(changed_routes(view, plans))
        from mobisim.learning.delivery.wave_routes import route_wave
        from mobisim.solvers.waves import WaveRouter

        deadline_s = time.perf_counter() + self.epoch_s
        return route_wave(view, WaveRouter(view.problem), view.open, deadline_s, math.inf)
