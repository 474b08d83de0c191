"""Tune a policy's terms by CMA-ES. Baselines and learned policies get this same search."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mobisim.engine.decisions import DispatchPolicy
from mobisim.learning.practice import Practice, Situation, fare_unit, income_share
from mobisim.learning.terms import Terms
from mobisim.scenario.world import Purpose

POPULATION = 8


@dataclass(frozen=True)
class Range:
    """Where the search for one term starts, its first step and its bounds; money in fares."""

    start: float
    step: float
    low: float
    high: float


MYOPIC_SEARCH = {
    "bonus": Range(0.5, 0.3, -2, 10),
    "pickup_cost_per_s": Range(0.004, 0.0015, -0.002, 0.05),
    "trip_cost_per_s": Range(0.0015, 0.0004, -0.002, 0.02),
    "lookahead_s": Range(30, 30, 0, 300),
}
VALUE_SEARCH = {
    "bonus": Range(0.1, 0.1, -2, 10),
    "pickup_cost_per_s": Range(0.001, 0.0005, -0.002, 0.05),
    "trip_cost_per_s": Range(0.0002, 0.0002, -0.002, 0.02),
    "lookahead_s": Range(30, 30, 0, 300),
    "value_weight": Range(0.85, 0.15, 0, 3),
}


def tune(
    practice: Practice,
    situation: Situation,
    search: dict[str, Range],
    make_policy: Callable[[Terms], DispatchPolicy],
    on_generation: Callable[[float], None],
) -> Terms:
    """Return the terms with the highest income that the search finds.

    All candidates of a generation meet the same day, and each generation a new one, so the
    result is the centre of the search rather than one day's lucky best.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about optional packages
        from cmaes import CMA

    start, step, low, high = np.array([list(vars(found).values()) for found in search.values()]).T
    unit = fare_unit(situation.world)

    def terms_at(point: np.ndarray) -> Terms:
        values = (start + step * point).clip(low, high)
        return Terms(**dict(zip(search, values.tolist(), strict=True))).in_other_money(unit)

    bounds = np.column_stack([low - start - step, high - start]) / step[:, None]
    seed = practice.settings.seed % 2**32
    optimizer = CMA(np.zeros(len(search)), 1.0, bounds, seed=seed, population_size=POPULATION)
    for generation in range(practice.settings.tuning_generations):
        if practice.time_used >= 1:
            break
        draw = practice.draw(Purpose.TUNE, generation)
        points = [optimizer.ask() for _ in range(POPULATION)]
        calls = [(situation, draw, make_policy(terms_at(point))) for point in points]
        shares = list(practice.map(income_share, calls))
        optimizer.tell([(point, -share) for point, share in zip(points, shares, strict=True)])
        on_generation(max(shares))
    return terms_at(optimizer.mean)
