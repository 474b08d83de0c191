"""Train a policy for a scenario, and save it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mobisim.errors import InputError
from mobisim.learning.trainable import Trainable
from mobisim.policies.choice import choose, chosen
from mobisim.policies.partners import trainee_and_partner
from mobisim.policies.registry import BUILT_IN, SOLVERS
from mobisim.policies.weights import job_key, source_of, split_options
from mobisim.scenario.loading import load_scenario
from mobisim.studies.kinds import world_of
from mobisim.studies.training.order import Order


def train(
    scenario: str | Path | Sequence[str | Path],
    policy: str,
    *,
    out: str | Path | None = None,
    device: str = "auto",
    minutes: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Path:
    """Train `policy` on a scenario's past days, and return the folder that holds it.

    An interrupted job goes on from its last checkpoint when it is asked for again.

    Parameters
    ----------
    scenario : one scenario, or several of one city that the weights should all serve. For a
        route constructor such as ``pomo``, the size of its random problems, as in ``cvrp50``.
    out : by default ``trained/<scenario>-<policy>``.
    device : ``auto``, ``cpu`` or ``cuda``.
    minutes : stop after about this long, with the best weights so far.
    overrides : scenario keys, and training options such as ``{"policy.rounds": 100}``.
    overwrite : replace an earlier policy in `out`.
    """
    from mobisim.learning.devices import pick_device

    pick_device(device)
    if minutes is not None and not minutes > 0:
        raise InputError(f"minutes is {minutes}; give more than 0.")
    names = [scenario] if isinstance(scenario, str | Path) else list(scenario)
    order = Order(names, str(policy), device, overrides or {}, out, overwrite)
    if order.policy.lower() in SOLVERS:
        from mobisim.studies.training.constructors import train_constructor

        return train_constructor(order, minutes)
    return _train_on_days(order, minutes)


def _train_on_days(order: Order, minutes: float | None) -> Path:
    policy = order.policy
    scenarios = [load_scenario(name, order.overrides, policy=policy) for name in order.scenarios]
    if len({scenario.kind for scenario in scenarios}) > 1:
        raise InputError("Taxi and delivery scenarios cannot be trained on together.")
    alone = scenarios[0].kind == "taxi" and policy.lower() in BUILT_IN["repositioning"]
    if alone:
        options = {key: value for key, value in scenarios[0].policy.items() if key != "name"}
        choice, partner = chosen(policy, options, "repositioning"), None
    else:
        choice, partner = trainee_and_partner(choose(policy, scenarios[0]))
    if choice.made is None:
        choice.check_fit(world_of(scenarios[0]))
    if choice.folder or not isinstance(method := choice.made, Trainable):
        others = "myopic or ddqn-km" if scenarios[0].kind == "taxi" else "avi or drlsa"
        raise InputError(f"Policy {policy} has nothing to train. Try {others}.")
    training, running = split_options(method, choice.options, choice.name)
    if running.model_fields_set:
        option = min(running.model_fields_set)
        raise InputError(f"policy.{option} is not an option of training; set it when you run.")
    order.folder(choice.name)  # a bad --out is refused before the slow loading

    source = source_of(method, choice.name, training)
    practice = method.PRACTICE(scenarios, training, minutes, partner)
    for world in practice.worlds:
        choice.check_fit(world)
        method.check_history(world, choice.name)
    with practice:
        key = job_key(choice.name, practice.worlds, practice.settings, source, partner)
        return order.carry_out(choice.name, key, practice, source, method.train)
