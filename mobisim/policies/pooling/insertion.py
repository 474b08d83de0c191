"""Insertion (Jaw 1986): each request in turn takes the place that adds least time."""

from typing import Annotated

import numpy as np
from pydantic import Field

from mobisim.compiled import Shortcuts
from mobisim.engine.pooling.views import PoolingView
from mobisim.scenario.city import City
from mobisim.solvers.problem import Plans
from mobisim.solvers.sharing import insert_in_turn

Count = Annotated[int, Field(ge=1, le=100_000)]
WIDENING = 4


class Insertion:
    """Tries a request in its nearest `vehicles`, and in more if it fits none of those.

    One that fits no vehicle is tried again later if `retry`. The time is riders' delay, plus
    `driving_weight` times the vehicle's driving.
    """

    def __init__(
        self,
        vehicles: Count = 64,
        retry: bool = False,
        driving_weight: Annotated[float, Field(ge=0, le=1e6)] = 0.0,
    ) -> None:
        self.vehicles, self.retry, self.driving_weight = vehicles, retry, driving_weight

    def start(self, city: City) -> None:
        self._tried_s, self._shortcut = -np.inf, Shortcuts()

    def pool(self, view: PoolingView) -> Plans:
        plans, requests = view.plans(), view.requests
        riders = requests.number
        if not self.retry:
            riders = riders[requests.news_s > self._tried_s]
        problem, self._tried_s = view.problem, view.now_s
        if self.driving_weight:
            problem = problem._replace(
                rules=problem.rules._replace(driving_per_s=self.driving_weight)
            )
        count = self.vehicles
        while len(riders) or count == self.vehicles:
            nearby = view.nearby(riders, count)
            left = self._shortcut(insert_in_turn, problem, plans, nearby, view.board)
            riders = nearby.riders[:left]
            count *= WIDENING
        return plans

    def rehearse(self, view: PoolingView) -> None:
        self.pool(view)
        self.start(view.city)
