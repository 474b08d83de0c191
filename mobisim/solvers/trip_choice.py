"""Choose one trip for each vehicle, with no rider in two: pooling's integer programme."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.sparse import csc_array, hstack

from mobisim.solvers.trips import Trips

# With more trips than this, those that the linear relaxation takes whole are fixed first.
EXACT_TRIPS = 300
NODES = 200
# Offering a little more of each rider than there is makes their prices the least that hold.
SURPLUS = 1e-4
WHOLE = 0.99
SIMPLEX = {"presolve": False, "simplex_dual_edge_weight_strategy": "dantzig"}
# That heuristic takes 5 ms however small the programme. After presolving, HiGHS 1.12 may print.
BRANCHING = {"presolve": False, "node_limit": NODES, "mip_heuristic_run_feasibility_jump": False}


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

    share, price = _relaxed(matrix, gain, held, owner, rows["size"])
    fixed = share > WHOLE
    if fixed.sum() == len(kept):
        return np.flatnonzero(fixed), price
    for taken in ([fixed] if len(rows) > EXACT_TRIPS else []) + [np.zeros_like(fixed)]:
        if (chosen := _completed(matrix, gain, exact, taken)) is not None:
            return chosen, price
    return kept, price


def _relaxed(
    matrix: Any, gain: np.ndarray, held: np.ndarray, owner: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each trip's share in the linear relaxation, and each rider's price.

    It is posed so that the dual simplex method starts near the end. A vehicle's best trip with no
    rider is its row's slack, and every other column has a cost: a rider is worth `worth`, which is
    charged to each trip that takes one and to leaving one out.
    """
    riders, empty = len(held), np.flatnonzero(size == 0)
    empty = empty[np.lexsort((-gain[empty], owner[empty]))]
    resting, first = np.unique(owner[empty], return_index=True)
    rest, share, price = np.zeros(owner[-1] + 1), np.zeros(len(gain)), np.zeros(riders)
    rest[resting] = gain[empty[first]]
    if len(useful := np.flatnonzero(size)):
        gain, by_row = (gain - rest[owner])[useful], matrix[:, useful].tocsr()
        worth, is_listed = max(0.0, (gain / size[useful]).max()), np.diff(by_row.indptr) > 0
        new, loose = np.flatnonzero(~held & is_listed[:riders]), np.zeros_like(is_listed)
        loose[riders + resting] = True
        left_out = csc_array(
            (np.ones(len(new)), new, np.arange(len(new) + 1)), (len(loose), len(new))
        )
        by_row, room = hstack([by_row, left_out], "csr"), np.ones(len(loose))
        room[new] += SURPLUS
        cost = np.r_[worth * size[useful] - gain, np.full(len(new), worth)]
        loose, exact = loose & is_listed, ~loose & is_listed
        rules = by_row[loose], room[loose], by_row[exact], room[exact]
        found = linprog(cost, *rules, method="highs-ds", options=SIMPLEX)
        if not found.success:
            return share, price
        share[useful] = found.x[: len(useful)]
        price[new] = worth - found.eqlin.marginals[np.cumsum(exact)[new] - 1]
    share[empty[first]] = 1 - np.bincount(owner, share)[resting]
    return share, price


def _completed(
    matrix: Any, gain: np.ndarray, exact: np.ndarray, taken: np.ndarray
) -> np.ndarray | None:
    """Solve the programme over what the `taken` trips leave."""
    filled = matrix @ taken > 0
    free = np.flatnonzero(matrix.T @ filled == 0)
    if not len(free):
        return None
    rules = LinearConstraint(matrix[:, free][~filled], exact[~filled], 1)
    options = BRANCHING | {"mip_rel_gap": 0 if len(free) <= EXACT_TRIPS else 1e-3}
    with warnings.catch_warnings(action="ignore"):  # SciPy warns of HiGHS's own options
        found = milp(
            -gain[free], integrality=1, bounds=Bounds(0, 1), constraints=rules, options=options
        )
    return None if found.x is None else np.r_[np.flatnonzero(taken), free[found.x > 0.5]]
