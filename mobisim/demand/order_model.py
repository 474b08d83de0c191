"""Stochastic delivery demand around a set of depots."""

from dataclasses import dataclass

import numpy as np

from mobisim.demand.orders import Orders
from mobisim.solvers.problem import PARCEL, PICKUP, VISIT, new_orders

# Regular customers belong to the scenario, so every seed meets the same ones.
CUSTOMER_SEED = 0


@dataclass(frozen=True)
class OrderTerms:
    """What an order gets unless it says otherwise."""

    window_s: float
    stop_s: float
    load_s: float
    hard_windows: bool

    def records(self, kind: np.ndarray, **columns: np.ndarray) -> np.ndarray:
        """Build orders, filling in `due_s`, `size` and `service_s` where absent or NaN."""
        opens_s = np.maximum(columns["request_s"], columns["earliest_s"])
        defaults = {
            "due_s": opens_s + self.window_s,
            "size": kind != VISIT,
            "service_s": self.stop_s,
        }
        for name, default in defaults.items():
            given = columns.get(name, np.nan)
            columns[name] = np.where(np.isnan(given), default, given)
        return new_orders(
            len(kind),
            kind=kind,
            limit_s=columns["due_s"] if self.hard_windows else np.inf,
            collect_s=np.where(kind == PICKUP, columns["service_s"], self.load_s),
            **columns,
        )


@dataclass(frozen=True, eq=False)
class OrderModel:
    """Places are drawn evenly from `nodes`, and windows open evenly up to `horizon_s`.

    With `customers`, there are that many pairs of place and window, each ordering at most once.
    """

    nodes: np.ndarray
    nearest_depot: np.ndarray  # by node
    per_day: float
    customers: int | None
    visit_share: float
    pickup_share: float
    horizon_s: float
    notice_s: float
    terms: OrderTerms

    def draw(self, rng: np.random.Generator) -> Orders:
        """Draw one day."""
        if self.customers:
            regulars = self._wishes(self.customers, np.random.default_rng(CUSTOMER_SEED))
            today = rng.random(self.customers) < self.per_day / self.customers
            kind, origin, destination, opens_s = (column[today] for column in regulars)
        else:
            kind, origin, destination, opens_s = self._wishes(rng.poisson(self.per_day), rng)
        request_s = opens_s - rng.random(len(kind)) * np.minimum(self.notice_s, opens_s)
        return Orders.of(
            self.terms.records(
                kind,
                request_s=request_s,
                earliest_s=opens_s,
                origin=origin,
                destination=destination,
            )
        )

    def _wishes(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        destination = rng.choice(self.nodes, count)
        opens_s = rng.uniform(0, self.horizon_s, count)
        cuts = np.cumsum([self.visit_share, self.pickup_share])
        kind = np.array([VISIT, PICKUP, PARCEL])[np.searchsorted(cuts, rng.random(count), "right")]
        elsewhere = rng.choice(self.nodes, count)
        origin = np.where(kind == PICKUP, elsewhere, self.nearest_depot[destination])
        return kind, origin, destination, opens_s
