"""The situations that a policy practises in, and the workers that simulate them."""

import signal
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import joblib
import numpy as np

from mobisim.engine.taxi.decisions import DispatchPolicy
from mobisim.engine.taxi.simulation import TaxiSimulation
from mobisim.learning.settings import Training
from mobisim.scenario.draws import Draw, Purpose
from mobisim.scenario.settings import Scenario
from mobisim.scenario.world import Day, World

T = TypeVar("T")

# Practice decides no more often than this, which keeps training time bounded.
SHORTEST_BATCH_S = 30.0
# Below this many requests a day, starting workers costs more than it saves.
PARALLEL_FROM = 20_000
MAX_WORKERS = 16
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
        return _world(self.scenario.model_dump_json())

    def day(self, draw: Draw) -> Day:
        """Return a practice day."""
        return self.world.day(draw, vehicles=self.vehicles, volume=self.volume)


@lru_cache(maxsize=8)
def _world(scenario_json: str) -> World:
    return World(Scenario.model_validate_json(scenario_json))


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


def _start_worker(job: list[str]) -> None:
    """Leave Ctrl-C to the parent. Workers and their worlds are reused only for an equal `job`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Practice:
    """One training job's situations, workers and time limit. Use it in a `with` block."""

    def __init__(
        self, scenarios: Sequence[Scenario], settings: Training, minutes: float | None = None
    ) -> None:
        self.scenarios, self.settings = scenarios, settings
        self._started_s = time.monotonic()
        self._allowed_s = np.inf if minutes is None else minutes * 60
        self._pending: Generator[Any, None, None] | None = None

    def __enter__(self) -> "Practice":
        _world.cache_clear()  # a file may have changed since an earlier job
        busiest = max(len(world.typical) * world.scenario.demand.sample for world in self.worlds)
        workers = min(joblib.cpu_count(), MAX_WORKERS) if busiest >= PARALLEL_FROM else 1
        self.workers = self.settings.workers or workers
        job = [world.learning_key for world in self.worlds]
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            self._pool = joblib.Parallel(
                self.workers,
                return_as="generator",
                batch_size=1,
                pre_dispatch="all",
                max_nbytes=None,
                initializer=_start_worker,
                initargs=(job,),
            ).__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        if self._pending:
            with warnings.catch_warnings(action="ignore"):  # about the work that an error cancels
                self._pending.close()
        self._pool.__exit__(*exception)

    def map(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Start `function` on each tuple of arguments now; yield the results in order."""
        results = self._pending = self._pool([joblib.delayed(function)(*call) for call in calls])
        return results

    @property
    def elapsed_s(self) -> float:
        """Seconds since the job began."""
        return time.monotonic() - self._started_s

    @property
    def time_used(self) -> float:
        """The share of the time limit that is spent; 0 with no limit."""
        return self.elapsed_s / self._allowed_s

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

    def draw(self, purpose: Purpose, number: int) -> Draw:
        """Return the randomness of this job's `number`-th day for `purpose`."""
        return Draw(self.settings.seed * 2**32 + number, purpose)

    def varied(self, number: int) -> Situation:
        """Return the `number`-th training situation, anywhere between the listed ones."""
        rng = np.random.default_rng([self.settings.seed, number])
        scenario = self.scenarios[number % len(self.scenarios)]
        sizes = np.log(self.settings.fleet_sizes or [scenario.fleet.size])
        vehicles = np.exp(rng.uniform(sizes.min(), sizes.max()))
        thin = self.settings.smallest_volume ** rng.random() if rng.random() < THIN_DAYS else 1.0
        volume = thin * rng.uniform(*VOLUME_RANGE)
        return Situation(scenario, max(1, round(vehicles * thin)), volume)
