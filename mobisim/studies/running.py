"""Simulate one day of a scenario."""

import platform
import time
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any

from mobisim.engine.delivery.decisions import DeliveryPolicy
from mobisim.engine.simulation import Process
from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.errors import InputError
from mobisim.policies.choice import Choice, choose
from mobisim.policies.registry import is_registered
from mobisim.progress import log
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.draws import Draw
from mobisim.scenario.loading import load_scenario
from mobisim.studies.destination import check_destination
from mobisim.studies.kinds import AnyWorld, figures_of, records_of, simulation_of, world_of
from mobisim.studies.results import FILES, FORMAT_VERSION, Result

VERSIONED = ("mobisim", "numpy", "numba", "scipy", "simpy", "pandas", "torch", "pyvrp")


def run(
    scenario: str | Path,
    policy: str | Path | DispatchPolicy | DeliveryPolicy | type | tuple[Any, Any] | None = None,
    *,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    processes: Iterable[Process] = (),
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
    """
    started_s = time.process_time()
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}; give a whole number, 0 or more.")
    settings = load_scenario(scenario, overrides, policy=policy)
    if out is not None:
        check_destination(Path(out).expanduser().resolve(), FILES, overwrite=overwrite)
    choice = choose(policy, settings)
    world = world_of(settings)
    for key in overrides or ():
        if isinstance(world, DeliveryWorld) and world.ignores(key.strip().lower()):
            log.warning("%s has no effect: the instance has its own places, fleet and rules", key)
    simulation = simulation_of(world, Draw(int(seed)), choice, processes)

    ready_s = time.process_time()
    records = records_of(simulation.run())
    finished_s = time.process_time()

    kpis = {
        "policy": choice.full_name,
        "seed": int(seed),
        **figures_of(world, simulation, records),
        "streets": world.city.streets,
        "decision_mean_s": simulation.deciding_s / max(1, simulation.decisions),
        "setup_cpu_s": ready_s - started_s,
        "sim_cpu_s": finished_s - ready_s,
    }
    tables = records.requests, records.legs, records.vehicles
    result = Result(kpis, *tables, _resolved(world, choice), _manifest(world, choice, int(seed)))
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result


def _resolved(world: AnyWorld, choice: Choice) -> dict[str, Any]:
    parts = [choice, choice.mover] if choice.mover else [choice]
    by_name = all(not part.folder and is_registered(part.name) for part in parts)
    policy = ({"name": choice.full_name} if by_name else {}) | choice.options
    if choice.mover and choice.mover.options:
        policy["reposition"] = choice.mover.options
    return world.scenario.model_copy(update={"policy": policy}).model_dump(
        mode="json", fallback=str
    )


def _manifest(world: AnyWorld, choice: Choice, seed: int) -> dict[str, Any]:
    moving = {"reposition": choice.mover.origin} if choice.mover else {}
    return {
        "format_version": FORMAT_VERSION,
        "seed": seed,
        "policy": {"name": choice.full_name, **choice.origin, **moving},
        "versions": {"python": platform.python_version(), **{n: version(n) for n in VERSIONED}},
        "inputs": {str(path): sha256 for path, sha256 in world.hashes.items()},
        "roads": world.city.roads.key if world.city.roads else None,
    }
