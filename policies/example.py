"""A policy of your own: mobisim run scenarios/nyc_taxi.yaml --policy policies/example.py:NetFare"""

from dataclasses import dataclass

from mobisim import DispatchView, Weights


@dataclass(frozen=True)
class NetFare:
    """Weigh each pair by its fare, less the cost of the time it takes."""

    cost_per_s: float = 0.005  # change it with --set policy.cost_per_s=0.01
    lookahead_s: float = 30.0  # also consider vehicles that finish this soon

    def dispatch(self, view: DispatchView) -> Weights:
        pairs = view.pairs
        fare = view.requests.fare[pairs.request]
        return Weights(fare - self.cost_per_s * (pairs.pickup_s + pairs.trip_s))
