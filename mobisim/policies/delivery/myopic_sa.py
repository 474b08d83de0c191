"""Cheapest insertion, then simulated annealing on the orders known so far."""

from mobisim.engine.delivery.decisions import Routes
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.search import (
    HEAT,
    MOVES,
    Annealing,
    Heat,
    Moves,
    Searching,
    changed_routes,
    search,
)


class MyopicAnnealing(Searching):
    """Anneals the uncommitted stops for `moves` moves for each new order."""

    def __init__(self, moves: Moves = MOVES, heat: Heat = HEAT) -> None:
        self.settings = Annealing(moves=moves, heat=heat)

    def deliver(self, view: DeliveryView) -> Routes:
        return Routes(changed_routes(view, search(view, self.settings)))
