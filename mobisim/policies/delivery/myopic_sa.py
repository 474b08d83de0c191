"""Cheapest insertion, then simulated annealing on today's known orders."""

from dataclasses import dataclass

from mobisim.engine.delivery.decisions import Routes
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.search import HEAT, MOVES, Heat, Moves, changed_routes, search


@dataclass(frozen=True)
class MyopicAnnealing:
    """Anneals the uncommitted stops for `moves` moves for each new order."""

    moves: Moves = MOVES
    heat: Heat = HEAT
    replans = True

    def deliver(self, view: DeliveryView) -> Routes:
        plans = search(view, self.moves * len(view.open), self.heat)
        return Routes(changed_routes(view, plans))
