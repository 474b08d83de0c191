"""The situations that a dispatcher practises in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.engine.taxi.simulation import TaxiSimulation
from mobisim.learning.dispatch.settings import Training
from mobisim.learning.workers import Workers, loaded
from mobisim.scenario.draws import Draw
from mobisim.scenario.settings import Scenario
from mobisim.scenario.world import Day, World

# Practice decides no more often than this, which keeps training time bounded.
SHORTEST_BATCH_S = 30.0
# Below this many requests a day, starting workers costs more than it saves.
PARALLEL_FROM = 20_000
THIN_DAYS = 0.2
VOLUME_RANGE = (0.9, 1.15)


@dataclass(frozen=True)
class Situation:
    """A scenario with a fleet size and a multiple of its demand."""

    scenario: Scenario
    vehicles: int
    volume: float = 1.0

    @property
    def world(self) -> World:
        """The loaded scenario, kept by each process that uses it."""
        return loaded(World, self.scenario)

    def day(self, draw: Draw) -> Day:
        """Return a practice day."""
        return self.world.day(draw, vehicles=self.vehicles, volume=self.volume)


def fare_unit(world: World) -> float:
    """Return a typical fare: the mean of those recorded in the past, or that of 3 km."""
    fares, recorded = world.scenario.fares, world.typical.fare
    recorded = recorded[recorded > 0]
    return float(recorded.mean() if len(recorded) else fares.base + 3 * fares.per_km) or 1.0


def income_share(situation: Situation, draw: Draw, policy: DispatchPolicy) -> float:
    """Return the share of a day's fares that `policy` earns."""
    day, city = situation.day(draw), situation.world.city
    city = city.deciding_every(max(city.service.batch_s, SHORTEST_BATCH_S))
    return TaxiSimulation(city, day, policy).run().income / (float(day.requests.fare.sum()) or 1.0)


class Practice(Workers[Scenario, Training]):
    """One training job's situations, workers and time limit. Use it in a `with` block."""

    def _is_heavy(self) -> bool:
        busiest = max(len(world.typical) * world.scenario.demand.sample for world in self.worlds)
        return busiest >= PARALLEL_FROM

    @cached_property
    def situations(self) -> list[Situation]:
        """Those that get terms of their own: each scenario and fleet size, and a few thin ones."""
        thin = self.settings.smallest_volume
        found = []
        for scenario in self.scenarios:
            sizes = sorted(set(self.settings.fleet_sizes or [scenario.fleet.size]))
            found += [Situation(scenario, size) for size in sizes]
            if thin < 1:
                some = sizes[1::2] or sizes
                found += [Situation(scenario, max(1, round(size * thin)), thin) for size in some]
        return found

    @property
    def worlds(self) -> list[World]:
        """Each scenario, loaded."""
        return list(dict.fromkeys(situation.world for situation in self.situations))

    def varied(self, number: int) -> Situation:
        """Return the `number`-th training situation, anywhere between the listed ones."""
        rng = np.random.default_rng([self.settings.seed, number])
        scenario = self.scenarios[number % len(self.scenarios)]
        sizes = np.log(self.settings.fleet_sizes or [scenario.fleet.size])
        vehicles = np.exp(rng.uniform(sizes.min(), sizes.max()))
        thin = self.settings.smallest_volume ** rng.random() if rng.random() < THIN_DAYS else 1.0
        volume = thin * rng.uniform(*VOLUME_RANGE)
        return Situation(scenario, max(1, round(vehicles * thin)), volume)
