"""Refuse a problem that a solver cannot solve, before any time is spent on it."""

import numpy as np

from mobisim.errors import InputError
from mobisim.policies.routing.solver import Solver
from mobisim.solvers.static.problem import MAX_CUSTOMERS, Vrp
from mobisim.solvers.static.verification import lateness_in


def refuse_unsolvable(vrp: Vrp, solver: Solver, name: str) -> None:
    """Raise if no routes exist, or if `solver` cannot honour the problem's limits."""
    fleet = vrp.vehicles if solver.splits or (vrp.vehicles or np.inf) < vrp.customers else None
    if not solver.KEEPS_LIMITS and (vrp.windows is not None or fleet):
        limit, lift = "time windows or a limit on a route's length", ""
        if vrp.windows is None:
            limit, lift = f"a limit of {fleet} vehicles", ", or lift it with --set vehicles=null"
        raise InputError(
            f"{vrp.name}: it has {limit}, which {name} cannot honour. Use pyvrp or ortools{lift}."
        )
    if vrp.demand.max() > vrp.capacity and not (solver.splits and vrp.capacity):
        wanted, capacity = vrp.demand.max() * vrp.load_unit, vrp.capacity * vrp.load_unit
        raise InputError(
            f"{vrp.name}: customer {vrp.demand.argmax()} wants {wanted:g}, over the capacity of "
            f"{capacity:g}. Raise that with --set capacity, or use a learned policy with "
            "--set policy.split=true."
        )
    needed, most = -(-int(vrp.demand.sum()) // vrp.capacity), fleet or MAX_CUSTOMERS
    if needed > most:
        raise InputError(
            f"{vrp.name}: the demand fills {needed:,} vehicles; the limit is {most:,}."
        )
    if vrp.windows is not None:
        _refuse_unreachable(vrp)


def _refuse_unreachable(vrp: Vrp) -> None:
    if vrp.table is None:  # in a table, the way by another customer may be the quicker
        alone = (lateness_in(vrp, [customer]) for customer in range(1, vrp.customers + 1))
        if fault := next(filter(None, alone), None):
            raise InputError(f"{vrp.name}: even with a vehicle to itself, {fault}.")
