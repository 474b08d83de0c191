"""A policy of your own: mobisim run scenarios/nyc_taxi.yaml --policy policies/example.py:NetFare"""

from dataclasses import dataclass

from mobisim import DispatchView, Weights


@dataclass(frozen=True)
class NetFare:
    """Weigh each pair by its fare and a bonus for serving, less the cost of the time it takes."""

    cost_per_s: float = 0.02  # change it with --set policy.cost_per_s=0.01
    bonus: float = 100.0
    lookahead_s: float = 15.0  # also consider vehicles that finish this soon

    def dispatch(self, view: DispatchView) -> Weights:
        pairs = view.pairs
        fare = view.requests.fare[pairs.request]
        busy_s = 5 * pairs.pickup_s + pairs.trip_s  # the drive to the rider is also their wait
        return Weights(self.bonus + fare - self.cost_per_s * busy_s)
