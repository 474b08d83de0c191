"""Batch matching (Munkres 1957)."""

from dataclasses import dataclass

from mobisim.engine.taxi.decisions import Weights
from mobisim.engine.taxi.views import DispatchView


@dataclass(frozen=True)
class KM:
    """Make the most matches, and among those the least total pickup time."""

    lookahead_s: float = 15.0  # within 0.5% of the best setting at 1,000 to 5,000 vehicles

    def dispatch(self, view: DispatchView) -> Weights:
        service = view.city.service
        # One more match must outweigh any saving in the pickup times of all the others.
        longest_pickup_s = service.max_wait_s + service.booking_lead_s + 1
        return Weights(len(view.requests) * longest_pickup_s - view.pairs.pickup_s)
