"""What differs between running a taxi scenario and a delivery one."""

from collections.abc import Iterable
from typing import Any

from mobisim.analysis.delivery_kpis import delivery_kpis
from mobisim.analysis.kpis import after_warmup, kpis_of
from mobisim.engine.delivery import records as delivery_records
from mobisim.engine.delivery.roaming import RoamingSimulation
from mobisim.engine.delivery.simulation import DeliverySimulation
from mobisim.engine.pooling.simulation import taxi_simulation
from mobisim.engine.records import Records
from mobisim.engine.simulation import Process
from mobisim.engine.taxi import records as taxi_records
from mobisim.engine.taxi.fleet import FleetSimulation
from mobisim.errors import InputError
from mobisim.policies.choice import Choice
from mobisim.policies.registry import foresees
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.draws import Draw
from mobisim.scenario.loading import AnyScenario
from mobisim.scenario.settings import Scenario
from mobisim.scenario.world import World

AnyWorld = World | DeliveryWorld
AnySimulation = FleetSimulation | DeliverySimulation


def world_of(scenario: AnyScenario) -> AnyWorld:
    """Load a scenario's streets and data."""
    return World(scenario) if isinstance(scenario, Scenario) else DeliveryWorld(scenario)


def simulation_of(
    world: AnyWorld, draw: Draw, choice: Choice, processes: Iterable[Process]
) -> AnySimulation:
    """Return a day that is ready to run."""
    choice.check_fit(world)
    shared: dict[str, Any] = {"name": choice.full_name, "processes": processes}
    if isinstance(world, World):
        shared["repositioner"] = choice.mover and choice.mover.ready_for(world)
        return taxi_simulation(world.city, world.day(draw), choice.ready_for(world), **shared)
    foresight = choice.built_in and foresees(choice.name)
    day, policy = world.day(draw), choice.ready_for(world)
    if getattr(policy, "roams", False):
        if not world.can_roam:
            raise InputError(
                f"Policy {choice.name} roams, which needs a scenario like stochastic_vrp."
            )
        return RoamingSimulation(world.city, day, policy, **shared)
    return DeliverySimulation(world.city, day, policy, foresight=foresight, **shared)


def records_of(simulation: AnySimulation) -> Records:
    """Tabulate a simulation that has run."""
    if isinstance(simulation, FleetSimulation):
        return taxi_records.records_of(simulation)
    return delivery_records.records_of(simulation)


def figures_of(
    world: AnyWorld, simulation: AnySimulation, records: Records, warmup_s: float = 0.0
) -> dict[str, Any]:
    """Return the KPIs that depend on the kind of scenario."""
    if isinstance(world, World):
        terms = {
            "max_wait_s": world.city.service.max_wait_s,
            "price_per_kwh": float(world.city.stations.price.mean()),
        }
        kpis = kpis_of(records, horizon_s=world.horizon_s, warmup_s=warmup_s, **terms)
        return kpis | {"dropped_rows": world.dropped}
    city, counted = world.city, after_warmup(records, warmup_s)
    kpis = delivery_kpis(counted, city.rules, horizon_s=world.horizon_s, metric=city.metric)
    return kpis | {
        "sees_future": isinstance(simulation, DeliverySimulation) and simulation.foresight
    }
