"""Approximate value iteration on a dynamic lookup table (Ulmer 2019).

The table gives what is still to be gained, from the time and the spare time that a decision
leaves. It chooses between refusing an order and each vehicle's cheapest insertions, with and
without an early return to the depot.

Departures from the paper, which has one vehicle: each vehicle reads the one table with its own
spare time, and is credited with what its later orders add to the fleet; cells start at 64 minutes;
values are interpolated, and carried on flat past the last visited cell, which is optimistic; the
table's weight is tuned. With soft windows it holds the fleet's later cost by its mean spare time.
"""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from mobisim.compiled import kernel
from mobisim.engine.decisions import Chosen
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.method import DeliveryMethod
from mobisim.learning.delivery.practice import DeliveryPractice, DeliverySchedule, play, world_for
from mobisim.learning.trainable import Fit, Job
from mobisim.scenario.delivery.settings import DeliveryScenario
from mobisim.scenario.draws import Draw, Purpose

SHORTEST_TICK_S, MOST_TICKS = 60.0, 1024
# Spare time that would have gone unused is free. The table cannot see that, so its weight is tuned.
TRUSTS = (0.1, 0.2, 0.3, 0.45, 0.7, 1.0)
# Where shifts do not end, spare time is counted until this long after the last order.
AFTER_S = 14400.0


class Training(DeliverySchedule):
    rounds: int = Field(24, ge=0)
    validate_every: int = Field(4, ge=1)
    orders_per_round: int = Field(20_000, ge=1, le=10**7)
    validation_orders: int = Field(20_000, ge=1, le=10**7)
    practice_trust: float = Field(0.25, ge=0, le=1)
    exploration: float = Field(0.01, ge=0, le=1)
    splits: int = Field(6, ge=0, le=10)
    split_threshold: float = Field(1.5, gt=0)


class TablePolicy:
    """Maximises what an order brings now plus the table's value."""

    def __init__(self, weights: dict[str, np.ndarray], trust: float) -> None:
        side, self.tick_s = weights["scale"].tolist()
        cells = weights["squares"].astype(np.int64)
        self.grid = trust * interpolated(cells, weights["value"].astype(np.float64), int(side))

    def deliver(self, view: DeliveryView) -> Chosen:
        return self.decide(view)[0]

    def decide(
        self, view: DeliveryView, refuse: bool = False
    ) -> tuple[Chosen, np.ndarray, np.ndarray]:
        """Also return the spare time that is left, and what is gained, by table reader."""
        insertions, rules = view.insertions, view.city.rules
        end_s = np.minimum(view.vehicles.end_s, view.horizon_s + AFTER_S)
        spare_s = end_s - view.vehicles.ready_s - view.busy_s
        reader, detour_s = insertions.vehicle, insertions.detour_s
        gain, refusal = rules.rejection - insertions.cost, 0.0
        if not rules.hard_windows:
            reader, detour_s = np.zeros_like(reader), detour_s / len(spare_s)
            spare_s, gain, refusal = spare_s.mean(keepdims=True), -insertions.cost, -rules.rejection
        values = self.grid[min(int(view.now_s / self.tick_s), len(self.grid) - 1)]
        ticks = np.arange(0.5, len(values)) * self.tick_s
        before, after = np.interp([spare_s[reader], spare_s[reader] - detour_s], ticks, values)
        score, gained = gain + after - before, np.zeros(len(spare_s))
        if score[row := score.argmax()] <= refusal or refuse:
            return Chosen([]), spare_s, gained + refusal
        spare_s[reader[row]] -= detour_s[row]
        # A vehicle is credited only with what the others would not have made of the order.
        gained[reader[row]] = gain[row] - score[reader != reader[row]].max(initial=0)
        return Chosen([row]), spare_s, gained


@kernel
def interpolated(cells: np.ndarray, value: np.ndarray, side: int) -> np.ndarray:
    """Return the value at every (time, spare time), linear between the cells' middles."""
    grid, known = np.zeros((side, side)), np.zeros((side, side), np.int64)
    for row in range(len(cells)):
        time, spare, size = cells[row, 0], cells[row, 1], cells[row, 2]
        for tick in range(time, time + size):
            grid[tick, spare], known[tick, spare] = value[row], size
    for time in range(side):
        last_middle, last_value, filled = -1.0, 0.0, 0
        for spare in range(side):
            if not known[time, spare]:
                continue
            middle, here = spare + (known[time, spare] - 1) / 2, grid[time, spare]
            # Writing stops short of the next cell's corner, which is still to be read.
            while filled <= middle:
                share = (middle - filled) / (middle - last_middle) if last_middle >= 0 else 0.0
                grid[time, filled] = here + share * (last_value - here)
                filled += 1
            last_middle, last_value = middle, here
        for spare in range(filled, side):
            grid[time, spare] = last_value
    return grid


class _Recorder:
    def __init__(self, policy: TablePolicy, exploration: float) -> None:
        self.policy, self.exploration = policy, exploration
        self.steps: list[tuple[float, np.ndarray, np.ndarray]] = []

    def deliver(self, view: DeliveryView) -> Chosen:
        chosen, spare_s, gained = self.policy.decide(
            view, refuse=view.city.rules.hard_windows and view.rng.random() < self.exploration
        )
        self.steps.append((view.now_s, spare_s, gained))
        return chosen


def _collect(
    settings: Training,
    scenario: DeliveryScenario,
    draws: list[Draw],
    weights: dict[str, np.ndarray],
    progress: float,
) -> np.ndarray:
    policy, visits = TablePolicy(weights, settings.practice_trust), [np.zeros((0, 3))]
    for draw in draws:
        play(world_for(scenario), draw, recorder := _Recorder(policy, settings.exploration))
        if recorder.steps:
            now_s, spare_s, gained = map(np.array, zip(*recorder.steps, strict=True))
            later = gained.sum(axis=0) - gained.cumsum(axis=0)
            settled = np.diff(now_s, append=np.inf) > 0  # the last decision of each instant
            columns = np.broadcast_arrays(now_s[settled, None], spare_s[settled], later[settled])
            visits.append(np.stack(columns, axis=-1).reshape(-1, 3))
    return np.concatenate(visits)


class AVI(DeliveryMethod):
    """Fills the table by simulation."""

    TRAINING = Training

    def learn(self, job: Job[DeliveryPractice[Any]]) -> Fit:
        from mobisim.learning.delivery.course import learn
        from mobisim.learning.delivery.lookup_table import TableLearner

        span_s = max(world.horizon_s for world in job.practice.worlds) + AFTER_S
        tick_s = max(SHORTEST_TICK_S, span_s / MOST_TICKS)
        settings = job.practice.settings
        learner = TableLearner(
            int(span_s / tick_s), tick_s, settings.splits, settings.split_threshold
        )
        trust = settings.practice_trust
        fit = learn(job, learner, partial(_collect, settings), partial(TablePolicy, trust=trust))
        policies = [TablePolicy(fit.weights, trust) for trust in TRUSTS]
        costs = job.practice.mean_costs(policies, Purpose.TUNE, settings.validation_orders)
        fit.weights["trust"] = np.array([TRUSTS[np.argmin(costs)]])
        return fit

    def policy(self, weights: dict[str, np.ndarray], running: Any) -> TablePolicy:
        return TablePolicy(weights, float(weights["trust"][0]))
