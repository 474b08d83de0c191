"""The baseline of Chen, Ulmer and Thomas (2022): distant orders fly, and near ones go by van.

A second threshold, which the paper tries separately, keeps vans from long detours.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from pydantic import Field

from mobisim import progress
from mobisim.compiled import NONE
from mobisim.engine.decisions import Chosen
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.drones import options_of
from mobisim.learning.delivery.method import DeliveryMethod
from mobisim.learning.delivery.practice import DeliveryPractice, DeliverySchedule
from mobisim.learning.trainable import Fit, Job
from mobisim.scenario.draws import Purpose

STEPS = np.array([-1, -0.5, 0, 0.5, 1])


class Training(DeliverySchedule):
    rounds: int = Field(4, ge=0)
    orders_per_round: int = Field(250_000, ge=1, le=10**7)


@dataclass(frozen=True)
class Threshold:
    """A van takes what is near the depot or near its route; a drone, whatever else it can."""

    distance_m: float
    detour_s: float

    def deliver(self, view: DeliveryView) -> Chosen:
        van, drone, from_depot_m = options_of(view)
        near = from_depot_m <= self.distance_m
        if van != NONE:
            short = view.insertions.detour_s[van] <= self.detour_s
            if near or short:
                return Chosen([van])
        return Chosen([] if drone == NONE else [drone])


class TunedThreshold(DeliveryMethod):
    """Searches a grid of both thresholds, which each round narrows around the best."""

    TRAINING = Training

    def learn(self, job: Job[DeliveryPractice[Any]]) -> Fit:
        practice, settings = job.practice, job.practice.settings
        city = practice.worlds[0].city
        typical_m = np.median(city.from_depots_m().min(axis=0))
        best = np.array([typical_m, typical_m / city.speeds.hourly_ms.mean()]) / 2
        curve: list[dict[str, float]] = []
        reach = best.copy()
        while len(curve) < settings.rounds and practice.time_used < 1:
            points = [(best + reach * step).clip(min=0) for step in product(STEPS, repeat=2)]
            policies = [Threshold(*point) for point in points]
            orders = settings.orders_per_round / len(points)
            costs = practice.mean_costs(policies, Purpose.TUNE, orders)
            best, reach = points[int(np.argmin(costs))], reach / 2
            curve.append({"round": len(curve) + 1, "cost": min(costs)})
            progress.report(f"Tuning {job.name}", len(curve), settings.rounds, f"{min(costs):.5g}")
        return Fit({"thresholds": best}, curve, len(curve) >= settings.rounds)

    def policy(self, weights: dict[str, np.ndarray], running: Any) -> Threshold:
        return Threshold(*weights["thresholds"])
