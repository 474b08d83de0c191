"""Simulate one day of a scenario."""

import platform
import time
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from mobisim.engine.delivery.decisions import DeliveryPolicy
from mobisim.engine.records import Records
from mobisim.engine.simulation import Process
from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.errors import InputError
from mobisim.policies.choice import Choice, choose
from mobisim.policies.registry import is_registered
from mobisim.progress import log
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.draws import Draw
from mobisim.scenario.loading import load_scenario
from mobisim.studies.destination import absolute, check_destination
from mobisim.studies.kinds import AnyWorld, figures_of, records_of, simulation_of, world_of
from mobisim.studies.results import FILES, FORMAT_VERSION, Result
from mobisim.studies.software import versions


def run(
    scenario: str | Path,
    policy: str | Path | DispatchPolicy | DeliveryPolicy | type | tuple[Any, Any] | None = None,
    *,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    processes: Iterable[Process] = (),
    policy_stream: int = 0,
) -> Result:
    """Simulate one day.

    Parameters
    ----------
    scenario : a YAML file, or a bundled one such as ``scenarios/nyc_taxi.yaml``.
    policy : a name, a trained folder, ``file.py:Class``, a class or an instance. Add
        repositioning as in ``km+flow``, or as the second of a pair.
        By default, the scenario's own, or ``km`` for taxis and ``myopic`` for delivery.
    seed : with the same seed, every policy meets the same requests and fleet.
    overrides : values by dotted key, such as ``{"fleet.size": 3000, "policy.bonus": 2}``.
    out : a folder to save the result in; `overwrite` lets it replace an earlier result.
    processes : SimPy generator functions of your own, each called with the simulation.
    policy_stream : another number gives the policy other random numbers, on the same day.
    """
    started_s = time.process_time()
    for name, number in (("seed", seed), ("policy stream", policy_stream)):
        if not isinstance(number, Integral) or number < 0:
            raise InputError(f"The {name} is {number!r}; give a whole number, 0 or more.")
    settings = load_scenario(scenario, overrides, policy=policy)
    if out is not None:
        check_destination(absolute(out), FILES, overwrite=overwrite)
    choice = choose(policy, settings)
    world = world_of(settings)
    for key in overrides or ():
        if isinstance(world, DeliveryWorld) and world.ignores(key.strip().lower()):
            log.warning("%s has no effect: the instance has its own places, fleet and rules", key)
    draw = Draw(int(seed), policy_stream=int(policy_stream))
    kpis, _, records = simulate(world, choice, draw, processes=processes, started_s=started_s)
    result = result_of(kpis, records, resolved(world, choice), manifest_of(world, choice), draw)
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result


def simulate(
    world: AnyWorld,
    choice: Choice,
    draw: Draw,
    *,
    processes: Iterable[Process] = (),
    warmup_s: float = 0.0,
    started_s: float | None = None,
) -> tuple[dict[str, Any], dict[str, Any], Records]:
    """Return a day's KPIs, those from `warmup_s` on, and its records.

    `started_s` is the CPU time at which setting up began, if that was before this call.
    """
    started_s = time.process_time() if started_s is None else started_s
    simulation = simulation_of(world, draw, choice, processes)

    ready_s = time.process_time()
    records = records_of(simulation.run())
    finished_s = time.process_time()

    kpis = {
        "policy": choice.full_name,
        "seed": draw.seed,
        **figures_of(world, simulation, records),
        "streets": world.city.streets,
        "decision_mean_s": simulation.deciding_s / max(1, simulation.decisions),
        "setup_cpu_s": ready_s - started_s,
        "sim_cpu_s": finished_s - ready_s,
    }
    counted = figures_of(world, simulation, records, warmup_s) if warmup_s else {}
    return kpis, kpis | counted, records


def result_of(
    kpis: dict[str, Any],
    records: Records,
    scenario: dict[str, Any],
    manifest: dict[str, Any],
    draw: Draw,
) -> Result:
    """Put a day's parts together."""
    stream = {"policy_stream": draw.policy_stream} if draw.policy_stream else {}
    manifest = {"format_version": FORMAT_VERSION, "seed": draw.seed, **stream, **manifest}
    return Result(kpis, records.requests, records.legs, records.vehicles, scenario, manifest)


def resolved(world: AnyWorld, choice: Choice) -> dict[str, Any]:
    """Return every setting of a run, defaults included."""
    parts = [choice, choice.mover] if choice.mover else [choice]
    by_name = all(not part.folder and is_registered(part.name) for part in parts)
    policy = ({"name": choice.full_name} if by_name else {}) | choice.options
    if choice.mover and choice.mover.options:
        policy["reposition"] = choice.mover.options
    return world.scenario.model_copy(update={"policy": policy}).model_dump(
        mode="json", fallback=str
    )


def manifest_of(world: AnyWorld, choice: Choice) -> dict[str, Any]:
    """Say where a run's policy, software and data came from."""
    moving = {"reposition": choice.mover.origin} if choice.mover else {}
    return {
        "policy": {"name": choice.full_name, **choice.origin, **moving},
        "versions": {"python": platform.python_version(), **versions()},
        "inputs": {str(path): world.hashes[path] for path in world.scenario.files()},
        "roads": world.city.roads.key if world.city.roads else None,
    }
