"""The processes that simulate a training job's days, and its time limit."""

import os
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from pydantic import Field

from mobisim.errors import WorkerError
from mobisim.learning.processes import DIED, MAX_WORKERS, default_workers, spawning, start_worker
from mobisim.scenario.draws import Draw, Purpose
from mobisim.scenario.values import Section


class Schedule(Section):
    """The training options that every method has."""

    seed: int = Field(0, ge=0)
    rounds: int = Field(0, ge=0)
    validate_every: int = Field(1, ge=1)
    workers: int | None = Field(None, ge=1, le=MAX_WORKERS)


class Descending(Schedule):
    """The options of gradient descent on replayed days."""

    updates_per_round: int = Field(250, ge=1)
    replay_days: int = Field(4, ge=1, le=1024)
    learning_rate: float = Field(2e-3, gt=0)
    target_rate: float = Field(0.05, gt=0, le=1)


class Partner(Protocol):
    """The policy that works beside the one in training: a mover if `moves`, else a dispatcher."""

    @property
    def name(self) -> str: ...
    @property
    def moves(self) -> bool: ...
    def ready_for(self, world: Any) -> Any: ...


T = TypeVar("T")
ScenarioT = TypeVar("ScenarioT", bound=Section)
ScheduleT = TypeVar("ScheduleT", bound=Schedule, covariant=True)


def loaded(world_type: Callable[[ScenarioT], T], scenario: ScenarioT) -> T:
    """Return a scenario's world, which each process keeps."""
    return _world(world_type, type(scenario), scenario.model_dump_json())


@lru_cache(maxsize=8)
def _world(world_type: Callable[[Any], T], scenario_type: type[Section], scenario_json: str) -> T:
    return world_type(scenario_type.model_validate_json(scenario_json))


class Workers(ABC, Generic[ScenarioT, ScheduleT]):
    """One training job's scenarios, workers and time limit. Use it in a `with` block."""

    def __init__(
        self,
        scenarios: Sequence[ScenarioT],
        settings: ScheduleT,
        minutes: float | None = None,
        partner: Partner | None = None,
    ) -> None:
        _world.cache_clear()  # a file may have changed since an earlier job
        self.scenarios, self.settings, self.partner = scenarios, settings, partner
        self._started_s = time.monotonic()
        self._allowed_s = np.inf if minutes is None else minutes * 60
        self._pending: Generator[Any, None, None] | None = None

    @property
    @abstractmethod
    def worlds(self) -> list[Any]:
        """Each scenario, loaded."""

    @abstractmethod
    def _is_heavy(self) -> bool:
        """Whether the days take long enough to repay starting workers."""

    def __enter__(self) -> Self:
        import joblib  # not at the top, since a run that does not train has no use for it

        workers = default_workers() if self._is_heavy() else 1
        self.workers = self.settings.workers or workers
        job = [world.learning_key for world in self.worlds]
        if self.partner:
            for world in self.worlds:  # it may need training itself, which workers must not start
                self.partner.ready_for(world)
            job.append(repr(self.partner))
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            self._pool = joblib.Parallel(
                self.workers,
                return_as="generator",
                batch_size=1,
                pre_dispatch="all",
                max_nbytes=None,
                initializer=start_worker,
                initargs=(os.getpid(), job),
            ).__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        if self._pending:
            with warnings.catch_warnings(action="ignore"):  # about the work that an error cancels
                self._pending.close()
        self._pool.__exit__(*exception)
        if isinstance(exception[1], BrokenExecutor):
            raise WorkerError(f"A {DIED} Repeat the command, with fewer policy.workers if need be.")

    def map(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Start `function` on each tuple of arguments now; yield the results in order."""
        from joblib import delayed

        tasks = [delayed(function)(*call) for call in calls]
        with spawning() if self.workers > 1 and not self._pending else nullcontext():
            results = self._pending = self._pool(tasks)
        return results

    @property
    def elapsed_s(self) -> float:
        """Seconds since the job began."""
        return time.monotonic() - self._started_s

    @property
    def time_used(self) -> float:
        """The share of the time limit that is spent; 0 with no limit."""
        return self.elapsed_s / self._allowed_s

    def draw(self, purpose: Purpose, number: int) -> Draw:
        """Return the randomness of this job's `number`-th day for `purpose`."""
        return Draw(self.settings.seed * 2**32 + number, purpose)
