"""A quick conformance check for users' own policies."""

from pathlib import Path
from typing import Any

from mobisim.engine.delivery.decisions import DeliveryPolicy
from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.errors import PolicyError
from mobisim.policies.registry import BUILT_IN, policy_class
from mobisim.studies.results import Result
from mobisim.studies.running import run

MORNING = {"demand.start": "8:00", "demand.end": "9:00", "demand.scale": 0.05, "fleet.size": 150}
SMALL_DAY = {"demand.per_day": 60, "fleet.size": 2}
MIXED = {"demand.visit_share": 0.3, "demand.pickup_share": 0.3, "network.delay_cv": 0.3}
TRIALS: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "taxi": [
        ("nyc_taxi", MORNING),
        ("nyc_taxi", MORNING | {"service.batch_s": 0}),
        ("nyc_taxi", MORNING | {"demand.dod": 0.5}),
    ],
    "delivery": [("same_day", SMALL_DAY), ("same_day", SMALL_DAY | MIXED), ("dynamic_vrp", {})],
}


def check_policy(policy: str | DispatchPolicy | DeliveryPolicy | type | tuple[Any, Any]) -> Result:
    """Run `policy` on a few small days of its kind, and return the result of the first.

    A dispatcher meets batches, decisions on arrival and bookings. A delivery policy meets parcels,
    mixed orders with delays, and soft windows. Raises `PolicyError` if it fails, breaks a rule, or
    decides differently on the same seed.
    """
    trials = TRIALS.get(_kind_of(policy), TRIALS["taxi"])
    again, first, *_ = (run(name, policy, overrides=keys) for name, keys in [trials[0], *trials])
    if not first.legs.equals(again.legs):
        raise PolicyError(
            f"Policy {first.kpis['policy']} decided differently on the same seed. Draw random "
            "numbers from view.rng, and reset any memory in a start(city) method."
        )
    return first


def _kind_of(policy: object) -> str:
    if isinstance(policy, str):
        for kind, family in BUILT_IN.items():
            if policy.lower() in family:
                return kind
        if "+" not in policy and not Path(policy).is_dir():
            policy = policy_class(policy, "taxi")
    return "delivery" if hasattr(policy, "deliver") and not hasattr(policy, "dispatch") else "taxi"
