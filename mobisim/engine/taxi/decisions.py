"""What a dispatcher answers, and the checks that every answer passes before it takes effect."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mobisim.compiled import kernel
from mobisim.engine.decisions import BadDecision, Chosen, as_array, whole_numbers
from mobisim.engine.taxi.views import DispatchView
from mobisim.solvers.matching import match

# Sums of weights up to this size stay finite inside the matcher.
MAX_WEIGHT = 1e200


@dataclass(frozen=True, slots=True)
class Weights:
    """A score for every row of `view.pairs`; the best matching among positive scores is made."""

    values: ArrayLike


class DispatchPolicy(Protocol):
    """Decides which vehicle serves which request.

    A policy may also have `lookahead_s`, to be offered vehicles that finish that soon;
    `min_candidates`, to be offered more for each request; and a method `start(city)`, which is
    called before each day.
    """

    def dispatch(self, view: DispatchView) -> Weights | Chosen: ...


def chosen_rows(decision: Any, view: Any) -> np.ndarray:
    """Validate a decision, and return the rows of `view.pairs` that it amounts to."""
    pairs, requests, vehicles = view.pairs, len(view.requests), len(view.vehicles)
    count = len(pairs.request)
    if isinstance(decision, Weights):
        values = as_array(decision.values)
        if values.shape != (count,) or values.dtype.kind not in "fiub":
            raise BadDecision(
                f"Weights needs one number for each of the {count} pairs, "
                f"not {values.dtype} of shape {values.shape}"
            )
        values = values.astype(np.float64)
        if (row := _first_unusable(values)) >= 0:
            raise BadDecision(f"row {row} has the weight {values[row]}; weights must be finite")
        return match(pairs.request, pairs.vehicle, values, requests, vehicles)[0]
    if not isinstance(decision, Chosen):
        raise BadDecision(f"dispatch must return Weights or Chosen, not {type(decision).__name__}")
    rows = whole_numbers(decision.rows, "Chosen needs a list of whole row numbers")
    if (place := _first_clash(rows, pairs.request, pairs.vehicle, requests, vehicles)) >= 0:
        row = rows[place]
        if not 0 <= row < count:
            raise BadDecision(f"row {row} is not among the {count} pairs")
        if pairs.vehicle[row] in pairs.vehicle[rows[:place]]:
            raise BadDecision(f"row {row} uses vehicle {pairs.vehicle[row]} a second time")
        raise BadDecision(f"row {row} serves request {pairs.request[row]} a second time")
    return rows


@kernel
def _first_unusable(weights: np.ndarray) -> int:
    for row in range(len(weights)):
        if not abs(weights[row]) <= MAX_WEIGHT:
            return row
    return -1


@kernel
def _first_clash(
    rows: np.ndarray, request: np.ndarray, vehicle: np.ndarray, requests: int, vehicles: int
) -> int:
    served, used = np.zeros(requests, np.bool_), np.zeros(vehicles, np.bool_)
    for place in range(len(rows)):
        row = rows[place]
        if row < 0 or row >= len(request) or served[request[row]] or used[vehicle[row]]:
            return place
        served[request[row]] = used[vehicle[row]] = True
    return -1
