"""A day's delivery orders."""

from dataclasses import dataclass

import numpy as np

from mobisim.solvers.problem import VISIT

MAX_ORDERS = 200_000


@dataclass(frozen=True, eq=False)
class Orders:
    """One row an order, in order of `request_s`.

    Attributes
    ----------
    records : of the type `solvers.problem.ORDER`.
    ids : the source's own ids, or row numbers.
    on_roads : false where a place is off the network, and its node a mere placeholder.
    """

    records: np.ndarray
    ids: np.ndarray
    on_roads: np.ndarray

    def __len__(self) -> int:
        return len(self.records)

    @classmethod
    def of(
        cls, records: np.ndarray, ids: np.ndarray | None = None, on_roads: np.ndarray | None = None
    ) -> "Orders":
        """Sort orders by the time they are placed."""
        rows = np.argsort(records["request_s"], kind="stable")
        ids = np.arange(len(rows)) if ids is None else ids
        on_roads = np.ones(len(rows), bool) if on_roads is None else on_roads
        return cls(records[rows], ids[rows], on_roads[rows])

    def with_known(self, known: np.ndarray) -> "Orders":
        """Make the marked orders known, and their parcels ready, at the start. Windows stay."""
        records = self.records.copy()
        at_once = known & (
            (records["ready_s"] == records["request_s"]) | (records["kind"] == VISIT)
        )
        records["ready_s"][at_once] = records["request_s"][known] = 0
        return Orders.of(records, self.ids, self.on_roads)
