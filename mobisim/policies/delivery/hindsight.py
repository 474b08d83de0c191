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
    Annealing,
    Heat,
    Moves,
    Searching,
    changed_routes,
    search,
)


class Hindsight(Searching):
    """Anneals for `moves` an order. Waves go to PyVRP instead, for up to `epoch_s` in all."""

    def __init__(
        self,
        moves: Moves = 1500,
        heat: Heat = HEAT,
        epoch_s: Annotated[float, Field(gt=0, le=86400)] = 30.0,
    ) -> None:
        self.settings, self.epoch_s = Annealing(moves=moves, heat=heat), epoch_s

    def deliver(self, view: DeliveryView) -> Routes:
        if not view.city.rules.wave_s:
            return Routes(changed_routes(view, search(view, self.settings)))
        from mobisim.learning.delivery.wave_routes import route_wave
        from mobisim.solvers.waves import WaveRouter

        deadline_s = time.perf_counter() + self.epoch_s
        return route_wave(view, WaveRouter(view.problem), view.open, deadline_s, math.inf)
