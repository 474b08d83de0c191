"""Train a route constructor on random problems."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mobisim import __version__
from mobisim.errors import InputError
from mobisim.learning.folder import check_source, read_settings
from mobisim.learning.routing.method import FAMILIES, RandomProblems
from mobisim.learning.routing.settings import Training
from mobisim.learning.routing.trained import TrainedConstructor
from mobisim.policies.options import checked, policy_options
from mobisim.policies.routing.shipped import shipped_folder
from mobisim.storage import digest
from mobisim.studies.training.order import Order

LEAST_CUSTOMERS, MOST_CUSTOMERS = 3, 500
MOST_NUMBERS = 2 * 10**9  # that one update holds at once


def train_constructor(order: Order, minutes: float | None) -> Path:
    """Train the family that `order` names, and return its folder."""
    name = order.policy.lower()
    if name not in FAMILIES:
        instead = (
            "It adapts pomo's weights: train those." if name == "eas" else "Try nazari or pomo."
        )
        raise InputError(f"Policy {name} has nothing to train. {instead}")
    family, customers = FAMILIES[name], _customers(order.scenarios, name)
    settings = checked(family.training, _options(order.overrides), name)
    _refuse_too_large(settings, customers)
    source = _source(str(settings.source), name, customers) if settings.source else None
    options = settings.model_dump(exclude={"workers"})
    key = digest(name, __version__, customers, options, source and source.record.weights_sha256)
    with RandomProblems([], settings, minutes) as practice:
        return order.carry_out(
            name, key, practice, source, lambda job: family.train(job, customers)
        )


def _customers(scenarios: Sequence[str | Path], name: str) -> int:
    size = re.fullmatch(r"c?vrp[-_]?(\d{1,9})", " ".join(map(str, scenarios)), re.IGNORECASE)
    if not size or not LEAST_CUSTOMERS <= int(size[1]) <= MOST_CUSTOMERS:
        raise InputError(
            f"Policy {name} trains on random problems of one size. In place of {scenarios[-1]}, "
            f"give one of cvrp{LEAST_CUSTOMERS} to cvrp{MOST_CUSTOMERS}, such as cvrp50."
        )
    return int(size[1])


def _options(overrides: Mapping[str, Any]) -> dict[str, Any]:
    options, others = policy_options(overrides)
    if others:
        raise InputError(f"Unknown key '{min(others)}'. Options of training start with 'policy.'.")
    return options


def _refuse_too_large(settings: Training, customers: int) -> None:
    decisions = settings.problems * (settings.tours or customers) * customers
    offered = min(settings.candidates or customers, customers)
    if decisions * (offered * settings.width * settings.replayed + customers) > 8 * MOST_NUMBERS:
        raise InputError(
            "One update would not fit in memory. Lower policy.problems or policy.tours."
        )


def _source(named: str, name: str, customers: int) -> TrainedConstructor:
    is_shipped = named.lower() in FAMILIES
    folder = shipped_folder(named.lower(), customers) if is_shipped else Path(named).expanduser()
    check_source(read_settings(folder)["policy"], name, FAMILIES[name].sources)
    return TrainedConstructor.load(folder)
