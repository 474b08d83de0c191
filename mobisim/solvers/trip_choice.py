"""Choose one trip for each vehicle, with no rider in two: pooling's integer programme."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.sparse import csc_array

from mobisim.solvers.trips import Trips

# With more trips than this, those that the linear relaxation takes whole are fixed first.
EXACT_TRIPS = 300
NODES = 200
# Offering a little more of each rider than there is makes their prices the least that hold.
SURPLUS = 1e-4
WHOLE = 0.99


def pack(trips: Trips, gain: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the trips with the greatest total `gain`, and each rider's dual price.

    Riders that are `held` must be in one. If HiGHS finds nothing, every route stays as it is.
    """
    rows, kept = trips.rows, np.flatnonzero(trips.rows["kept"])
    owner = np.searchsorted(kept, np.arange(len(rows)))
    gain = gain - gain[kept][owner]
    if not len(rows):
        return kept, np.zeros(len(held))
    # A column holds its trip's riders, then its vehicle.
    members = np.column_stack([trips.riders, len(held) + owner])
    used = np.arange(members.shape[1]) < rows["size"][:, None]
    used[:, -1] = True
    starts = np.r_[0, np.cumsum(rows["size"] + 1)]
    shape = len(held) + len(kept), len(rows)
    matrix = csc_array((np.ones(starts[-1]), members[used], starts), shape=shape)
    is_listed = np.bincount(matrix.indices, minlength=shape[0]) > 0
    exact = np.r_[held, np.ones(len(kept), bool)] & is_listed

    share, price = _relaxed(matrix, gain, exact, owner, rows["size"] == 0)
    fixed = share > WHOLE
    if fixed.sum() == len(kept):
        return np.flatnonzero(fixed), price
    for taken in ([fixed] if len(rows) > EXACT_TRIPS else []) + [np.zeros_like(fixed)]:
        if (chosen := _completed(matrix, gain, exact, taken)) is not None:
            return chosen, price
    return kept, price


def _relaxed(
    matrix: Any, gain: np.ndarray, exact: np.ndarray, owner: np.ndarray, is_empty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each trip's share in the linear relaxation, and each rider's price.

    A vehicle's best trip with no rider becomes its row's slack, which saves the simplex method a
    step for each vehicle.
    """
    riders = len(exact) - owner[-1] - 1
    empty = np.flatnonzero(is_empty)
    empty = empty[np.lexsort((-gain[empty], owner[empty]))]
    resting, first = np.unique(owner[empty], return_index=True)
    rest, exact = np.zeros(owner[-1] + 1), exact.copy()
    rest[resting], exact[riders + resting] = gain[empty[first]], False
    gain = gain - rest[owner]
    useful = np.flatnonzero(~is_empty & ((gain > 0) | (matrix.T @ exact > 0)))

    share, price = np.zeros(len(gain)), np.zeros(len(exact))
    if len(useful):
        by_row, room = matrix[:, useful].tocsr(), 1 + SURPLUS * (np.arange(len(exact)) < riders)
        loose = ~exact & (np.diff(by_row.indptr) > 0)
        rules = by_row[loose], room[loose], by_row[exact], np.ones(exact.sum())
        found = linprog(-gain[useful], *rules, method="highs-ds", options={"presolve": False})
        if not found.success:
            return share, price[:riders]
        share[useful], price[loose] = found.x, -found.ineqlin.marginals
    share[empty[first]] = 1 - np.bincount(owner, share)[resting]
    return share, price[:riders]


def _completed(
    matrix: Any, gain: np.ndarray, exact: np.ndarray, taken: np.ndarray
) -> np.ndarray | None:
    """Solve the programme over what the `taken` trips leave."""
    filled = matrix @ taken > 0
    free = np.flatnonzero(matrix.T @ filled == 0)
    if not len(free):
        return None
    found = milp(
        -gain[free],
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(matrix[:, free][~filled], exact[~filled], 1),
        options={"node_limit": NODES, "mip_rel_gap": 0 if len(free) <= EXACT_TRIPS else 1e-3},
    )
    return None if found.x is None else np.r_[np.flatnonzero(taken), free[found.x > 0.5]]
