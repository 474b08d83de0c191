"""The experience that `paired_td` learns from, and its options. Workers need no torch for it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from mobisim.learning.delivery.practice import DeliverySchedule

Play = tuple[Sequence[np.ndarray], Sequence[float]]


class PairedTraining(DeliverySchedule):
    """The options of learners that use `PairedTD`."""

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


def stack_plays(days: Sequence[Sequence[Play]]) -> Plays:
    """Join days, each of which is several plays' inputs and costs, a step at a time."""
    days = [day for day in days if len(day[0][0])]
    if not days:
        return Plays(np.zeros((0, 0), np.float32), np.zeros((0, 0), np.float32), np.zeros(0, bool))
    inputs, cost = (
        np.concatenate([np.stack([play[column] for play in day], axis=1) for day in days])
        for column in (0, 1)
    )
    last = np.zeros(len(cost), bool)
    last[np.cumsum([len(day[0][0]) for day in days]) - 1] = True
    return Plays(inputs.astype(np.float32), cost.astype(np.float32), last)
