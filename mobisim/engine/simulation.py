"""One day on a SimPy clock: what taxis and delivery have in common."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Self, TypeVar

import simpy

from mobisim.compiled import Shortcuts
from mobisim.engine.decisions import BadDecision
from mobisim.engine.plans import Moving, move_vehicles
from mobisim.errors import POLICY_FAULTS, PolicyError, WriteError, policy_failure
from mobisim.scenario.draws import Draw, Stream

Events = Generator[simpy.Event, Any, None]
Process = Callable[[Any], Events]
View = TypeVar("View")
Decisions = Generator[simpy.Event | View, Any, None]
T = TypeVar("T")


class Simulation(ABC):
    """Asks a policy for decisions, and moves the vehicles.

    Each of `processes` is a SimPy generator function that takes the simulation. It may wait on
    `env` and call `view()`; at equal times it runs before the policy.
    """

    state: Moving

    def __init__(
        self,
        city: object,
        policy: object,
        draw: Draw,
        horizon_s: float,
        name: str | None,
        processes: Iterable[Process],
    ) -> None:
        self.name = name or type(policy).__name__
        self.env = simpy.Environment()
        self.shortcut = Shortcuts()
        self.decisions = 0
        self.deciding_s = 0.0
        self._rng = draw.rng(Stream.POLICY)
        self._processes = list(processes)
        self._paused_for: object = None
        self._now_s, self._horizon_s = 0.0, horizon_s
        if hasattr(policy, "start"):
            self._call(policy.start, city)

    def run(self) -> Self:
        """Simulate until every request has ended and every vehicle has finished."""
        deciding, horizon = self._begin(self._decisions())
        self.env.run(deciding & horizon)
        self._finish()
        return self

    def pausing_for(self, policy: object) -> Iterator[Any]:
        """Simulate the day, pausing before each call to `policy` to yield the view it will get."""
        env, decisions, self._paused_for = self.env, self._decisions(), policy
        deciding, horizon = self._begin(_until_pause(decisions))
        while True:
            while deciding.is_alive:
                env.step()
            if not deciding.ok or deciding.value is None:
                break
            yield deciding.value
            # SimPy starts a process ahead of other events, so none slips in during the pause.
            deciding = env.process(_until_pause(decisions))
        env.run(deciding & horizon)
        self._finish()

    @abstractmethod
    def view(self) -> Any:
        """Bring the state up to the clock, and return what a policy would see."""

    @abstractmethod
    def _decisions(self) -> Decisions[Any]:
        """Wake for each decision: yield the events to wait for, and the views to pause at."""

    def _begin(self, decisions: Generator[Any, Any, Any]) -> tuple[simpy.Process, simpy.Event]:
        deciding = self.env.process(decisions)
        for process in self._processes:
            self.env.process(process(self))
        return deciding, self.env.timeout(self._horizon_s)

    def _finish(self) -> None:
        move_vehicles(self.state, math.inf)

    def _wait_until(self, now_s: float) -> Events:
        # SimPy's clock sums delays and drifts, so decisions keep their own exact time.
        yield self.env.timeout(max(0.0, now_s - self.env.now))
        if self._processes:
            yield self.env.timeout(0)

    def _ask(self, method: Callable[[View], Any], view: View, check: Callable[[Any, View], T]) -> T:
        """Get one decision, and return what `check` makes of it."""
        started_s = time.perf_counter()
        try:
            outcome = check(self._call(method, view), view)
        except BadDecision as error:
            raise PolicyError(f"Policy {self.name} at {self._now_s:g} s: {error}.") from None
        self.deciding_s += time.perf_counter() - started_s
        self.decisions += 1
        return outcome

    def _call(self, method: Callable[[Any], Any], argument: object) -> Any:
        try:
            return method(argument)
        except WriteError:  # from compiling one of its kernels
            raise
        except POLICY_FAULTS as error:
            raise policy_failure(f"Policy {self.name} at {self._now_s:g} s", error) from error


def _until_pause(decisions: Decisions[View]) -> Generator[simpy.Event, Any, View | None]:
    for step in decisions:
        if not isinstance(step, simpy.Event):
            return step
        yield step
    return None
