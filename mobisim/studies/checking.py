"""A quick conformance check for users' own policies."""

from pathlib import Path
from typing import Any

from mobisim.errors import PolicyError
from mobisim.learning.folder import read_settings
from mobisim.policies.registry import BUILT_IN, SOLVERS, is_built_in, policy_class
from mobisim.policies.routing.solver import Solver
from mobisim.studies.results import Result
from mobisim.studies.routing.solutions import Solutions
from mobisim.studies.routing.solving import solve
from mobisim.studies.running import run

MORNING = {"demand.start": "8:00", "demand.end": "9:00", "demand.scale": 0.05, "fleet.size": 150}
SMALL_DAY = {"demand.per_day": 60, "fleet.size": 2}
MIXED = {"demand.visit_share": 0.3, "demand.pickup_share": 0.3, "network.delay_cv": 0.3}
MORNINGS = [MORNING, MORNING | {"service.batch_s": 0}, MORNING | {"demand.dod": 0.5}]
TRIALS: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "taxi": [("nyc_taxi", keys) for keys in MORNINGS],
    "charging": [("nyc_electric", keys | {"fleet.start_charge": 0.2}) for keys in MORNINGS],
    "delivery": [("same_day", SMALL_DAY), ("same_day", SMALL_DAY | MIXED), ("dynamic_vrp", {})],
    "roaming": [("stochastic_vrp", {})],
}
CUSTOMERS = (20, 20, 1)


def check_policy(policy: Any) -> Result | Solutions:
    """Run `policy`, as `run` or `solve` takes it, on a few small cases; return the first's result.

    A dispatching or pooling policy meets batches, decisions on arrival and bookings, with low
    batteries if it charges. One that only repositions meets them beside ``km``. A delivery policy
    meets parcels, mixed orders with delays, and soft windows; a roaming one, customers who give
    up. A `Solver` meets random problems. Raises `PolicyError` if it fails, breaks a rule, or
    decides differently on the same seed.
    """
    kind = _kind_of(policy)
    if kind == "routing":
        return _check_solver(policy() if isinstance(policy, type) else policy)
    if kind == "repositioning":
        kind, policy = "taxi", ("km", policy)
    trials = [TRIALS[kind][0], *TRIALS[kind]]
    again, first, *_ = (run(name, policy, overrides=keys) for name, keys in trials)
    if not first.legs.equals(again.legs):
        raise PolicyError(
            f"Policy {first.kpis['policy']} decided differently on the same seed. Draw random "
            "numbers from view.rng, and reset any memory in a start(city) method."
        )
    return first


def _check_solver(solver: Any) -> Solutions:
    first, again, *_ = (solve(policy=solver, random=size, count=2) for size in CUSTOMERS)
    if [solution.routes for solution in first] != [solution.routes for solution in again]:
        raise PolicyError(
            f"Policy {first[0].policy} decided differently on the same seed. Seed its random "
            "numbers with solve's `seed`, and bound its search by steps and not by time."
        )
    return first


def _kind_of(policy: Any) -> str:
    """Return `routing`, `repositioning` or a key of `TRIALS`."""
    if isinstance(policy, tuple):
        return _kind_of(policy[0])
    if isinstance(policy, str | Path):
        return _kind_of_name(str(policy))
    if issubclass(policy if isinstance(policy, type) else type(policy), Solver):
        return "routing"
    if hasattr(policy, "dispatch") or hasattr(policy, "pool"):
        return "charging" if hasattr(policy, "charge") else "taxi"
    if hasattr(policy, "deliver"):
        return "roaming" if getattr(policy, "roams", False) else "delivery"
    return "repositioning" if hasattr(policy, "reposition") else "taxi"


def _kind_of_name(name: str) -> str:
    if name.lower() in SOLVERS:
        return "routing"
    if is_built_in(key := name.lower()):
        kind = next(kind for kind, family in BUILT_IN.items() if key in family)
        return "roaming" if BUILT_IN[kind][key].roams else kind
    if Path(name).is_dir():
        return _kind_of_name(read_settings(Path(name))["policy"])
    first = name.rpartition("+")[0]
    if first and not Path(name.rpartition(":")[0]).is_file():
        return _kind_of_name(first.strip())
    return _kind_of(policy_class(name, "taxi"))
