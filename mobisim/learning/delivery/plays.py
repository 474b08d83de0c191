"""The experience that `paired_td` learns from, and its options. Workers need no torch for it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from mobisim.engine.delivery.decisions import DeliveryPolicy
from mobisim.learning.delivery.practice import DeliverySchedule, play, world_for
from mobisim.scenario.delivery.settings import DeliveryScenario
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.draws import Draw, Stream

Play = tuple[Sequence[np.ndarray], Sequence[float]]


class PairedTraining(DeliverySchedule):
    """The options of learners that use `PairedTD`."""

    rounds: int = Field(120, ge=0)
    validate_every: int = Field(10, ge=1)
    plays: int = Field(4, ge=2, le=64)
    hidden: int = Field(64, ge=8, le=1024, multiple_of=8)
    discount: float = Field(1.0, gt=0, le=1)  # for each decision
    trace_decay: float = Field(0.7, ge=0, le=1)
    exploration: float = Field(0.3, ge=0, le=1)
    learning_rate: float = Field(2e-3, gt=0)
    updates_per_round: int = Field(100, ge=1)
    batch_steps: int = Field(128, ge=1, le=65536)
    replay_rounds: int = Field(8, ge=1, le=1024)


class Plays(NamedTuple):
    """Some days' decisions, each of shape (steps, plays, ...).

    Attributes
    ----------
    inputs : what the network takes.
    cost : what comes between this step's value and the next's, in the network's unit.
    last : (steps,) marks the end of each day.
    """

    inputs: np.ndarray
    cost: np.ndarray
    last: np.ndarray


class Explorer(DeliveryPolicy, Protocol):
    """A policy that notes its decisions."""

    def noted(self) -> Play:
        """Return each step's inputs and cost."""
        ...


# Makes one from the settings, the world, the weights, the share of training done and a generator.
NewExplorer = Callable[
    [Any, DeliveryWorld, dict[str, np.ndarray], float, np.random.Generator], Explorer
]


def play_paired(
    explorer: NewExplorer,
    settings: PairedTraining,
    scenario: DeliveryScenario,
    draws: Sequence[Draw],
    weights: dict[str, np.ndarray],
    progress: float,
) -> Plays:
    """Play each day several times, and join the days a step at a time."""
    world, days = world_for(scenario), []
    for draw in draws:
        rngs = draw.rng(Stream.POLICY).spawn(settings.plays)
        explorers = [explorer(settings, world, weights, progress, rng) for rng in rngs]
        for policy in explorers:
            play(world, draw, policy)
        days.append([policy.noted() for policy in explorers])
    days = [day for day in days if len(day[0][0])]
    if not days:
        return Plays(np.zeros((0, 0), np.float32), np.zeros((0, 0), np.float32), np.zeros(0, bool))
    inputs, cost = (
        np.concatenate([np.stack([noted[column] for noted in day], axis=1) for day in days])
        for column in (0, 1)
    )
    last = np.zeros(len(cost), bool)
    last[np.cumsum([len(day[0][0]) for day in days]) - 1] = True
    return Plays(inputs.astype(np.float32), cost.astype(np.float32), last)
