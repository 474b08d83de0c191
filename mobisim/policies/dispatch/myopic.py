"""Matching on what a ride pays now."""

from mobisim.engine.taxi.decisions import Weights
from mobisim.engine.taxi.views import DispatchView
from mobisim.learning.dispatch.method import Method
from mobisim.learning.dispatch.terms import Terms
from mobisim.learning.dispatch.trained import Trained
from mobisim.learning.dispatch.tuning import MYOPIC_SEARCH


class Myopic:
    """KM on bonus + fare - a x pickup time - b x trip time."""

    def __init__(self, terms: Terms) -> None:
        self.terms, self.lookahead_s = terms, terms.lookahead_s

    def dispatch(self, view: DispatchView) -> Weights:
        return Weights(self.terms.net_fare(view))


class TunedMyopic(Method):
    """`Myopic`, with its terms tuned on past days."""

    searches = (MYOPIC_SEARCH,)

    def policy(self, trained: Trained, situation: int, unit: float, terms: Terms) -> Myopic:
        return Myopic(terms)
