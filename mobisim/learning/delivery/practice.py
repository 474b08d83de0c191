"""The days that a delivery policy practises on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from mobisim.engine.delivery.decisions import DeliveryPolicy
from mobisim.engine.delivery.records import cost_parts, records_of
from mobisim.engine.delivery.simulation import DeliverySimulation
from mobisim.learning.workers import Schedule, ScheduleT, Workers, loaded
from mobisim.scenario.delivery.settings import DeliveryScenario
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.draws import Draw, Purpose

# Below this many orders in all, starting workers costs more than it saves.
PARALLEL_FROM = 100_000


class DeliverySchedule(Schedule):
    """Days are counted in orders, so that small scenarios get more of them."""

    orders_per_round: int = Field(4000, ge=1, le=10**7)
    validation_orders: int = Field(4000, ge=1, le=10**7)


def world_for(scenario: DeliveryScenario) -> DeliveryWorld:
    """Return the loaded scenario, kept by each process that uses it."""
    return loaded(DeliveryWorld, scenario)


def play(world: DeliveryWorld, draw: Draw, policy: DeliveryPolicy) -> DeliverySimulation:
    """Simulate one practice day."""
    return DeliverySimulation(world.city, world.day(draw), policy).run()


class DeliveryPractice(Workers[DeliveryScenario, ScheduleT]):
    """One training job's scenarios, workers and time limit. Use it in a `with` block."""

    @property
    def worlds(self) -> list[DeliveryWorld]:
        return [world_for(scenario) for scenario in self.scenarios]

    def _is_heavy(self) -> bool:
        settings: Any = self.settings
        return max(1, settings.rounds) * settings.orders_per_round >= PARALLEL_FROM

    def days(self, purpose: Purpose, orders: float, turn: int = 0) -> list[tuple[Any, ...]]:
        """Return the `turn`-th set of days that hold about `orders`, as (scenario, draws)."""
        share = orders / len(self.scenarios)
        calls = []
        for scenario in self.scenarios:
            count = max(1, round(share / max(1.0, world_for(scenario).orders_a_day)))
            numbers = np.arange(turn * count, (turn + 1) * count)
            for part in np.array_split(numbers, min(count, 2 * self.workers)):
                calls.append((scenario, [self.draw(purpose, n) for n in part.tolist()]))
        return calls

    def mean_costs(
        self, policies: Sequence[DeliveryPolicy], purpose: Purpose, orders: float
    ) -> list[float]:
        """Return each policy's mean cost over the same days."""
        days = self.days(purpose, orders)
        costs: Iterator[list[float]] = self.map(
            _costs, [(*share, policy) for policy in policies for share in days]
        )
        by_share = list(costs)
        return [
            float(np.mean(np.concatenate(by_share[first : first + len(days)])))
            for first in range(0, len(by_share), len(days))
        ]


def _costs(scenario: DeliveryScenario, draws: list[Draw], policy: DeliveryPolicy) -> list[float]:
    world = world_for(scenario)
    days = (records_of(play(world, draw, policy)) for draw in draws)
    return [round(sum(cost_parts(records, world.city.rules).values()), 6) for records in days]
