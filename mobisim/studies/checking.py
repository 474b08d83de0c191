"""A quick conformance check for users' own policies."""

from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.errors import PolicyError
from mobisim.studies.results import Result
from mobisim.studies.running import run

SMALL_DAY = {"demand.start": "8:00", "demand.end": "9:00", "demand.scale": 0.05, "fleet.size": 150}


def check_policy(policy: str | DispatchPolicy | type) -> Result:
    """Run `policy` on a small morning: in batches, on arrival and with bookings.

    Raises `PolicyError` if it fails, breaks a rule, or decides differently on the same seed.
    Returns the result of the run in batches.
    """
    first, again, *_ = (
        run("scenarios/nyc_taxi.yaml", policy, overrides=SMALL_DAY | change)
        for change in ({}, {}, {"service.batch_s": 0}, {"demand.dod": 0.5})
    )
    if not first.legs.equals(again.legs):
        raise PolicyError(
            f"Policy {first.kpis['policy']} decided differently on the same seed. Draw random "
            "numbers from view.rng, and reset any memory in a start(city) method."
        )
    return first
