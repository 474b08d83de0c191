"""The few numbers of a matching weight that are tuned rather than learned."""

import numpy as np
from pydantic import Field

from mobisim.engine.taxi.views import DispatchView
from mobisim.scenario.settings import Seconds, Section


class Terms(Section):
    """Weight = bonus + fare - pickup cost - trip cost + `value_weight` x change in value."""

    bonus: float = 0.0
    pickup_cost_per_s: float = 0.0
    trip_cost_per_s: float = 0.0
    lookahead_s: Seconds = 0.0
    value_weight: float = Field(1.0, ge=0)

    def net_fare(self, view: DispatchView) -> np.ndarray:
        """Return each pair's weight without the value term."""
        pairs = view.pairs
        weight = (view.requests.fare + self.bonus).take(pairs.request)
        weight -= self.pickup_cost_per_s * pairs.pickup_s
        weight -= self.trip_cost_per_s * pairs.trip_s
        return weight

    def in_other_money(self, rate: float) -> "Terms":
        """Return the same terms for fares `rate` times as large."""
        money = ("bonus", "pickup_cost_per_s", "trip_cost_per_s")
        return self.model_copy(update={name: getattr(self, name) * rate for name in money})
