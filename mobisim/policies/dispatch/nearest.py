"""First come, first served, by the nearest vehicle (Liao 2003)."""

from dataclasses import dataclass

import numpy as np

from mobisim.compiled import kernel, read_only
from mobisim.engine.decisions import Chosen
from mobisim.engine.taxi.views import DispatchView
from mobisim.scenario.city import City


@dataclass(frozen=True)
class Nearest:
    """Each request, oldest first, takes the free vehicle that reaches it soonest."""

    lookahead_s: float = 15.0

    def start(self, city: City) -> None:
        nothing = read_only(np.empty(0, np.int32))
        _first_free(nothing, nothing, 0)  # compiles now, not while the day is timed

    def dispatch(self, view: DispatchView) -> Chosen:
        return Chosen(_first_free(view.pairs.request, view.pairs.vehicle, len(view.vehicles)))


@kernel
def _first_free(request: np.ndarray, vehicle: np.ndarray, vehicles: int) -> np.ndarray:
    rows, used = np.empty(len(request), np.int64), np.zeros(vehicles, np.bool_)
    count, last_served = 0, -1
    for row in range(len(request)):
        if request[row] != last_served and not used[vehicle[row]]:
            rows[count], used[vehicle[row]], last_served = row, True, request[row]
            count += 1
    return rows[:count]
