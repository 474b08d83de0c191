"""Cheapest insertion."""

from mobisim.engine.decisions import Chosen
from mobisim.engine.delivery.views import DeliveryView


class CheapestInsertion:
    """Puts each order where it adds least to the cost, unless refusing it is cheaper still."""

    def deliver(self, view: DeliveryView) -> Chosen:
        cost = view.insertions.cost
        row = cost.argmin()
        return Chosen([row] if cost[row] < view.city.rules.rejection else [])
