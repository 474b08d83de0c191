"""How a delivery policy is trained and stored, and which scenarios its weights fit."""

import math
from abc import abstractmethod
from pathlib import PureWindowsPath
from typing import Any, Literal

import numpy as np
from pydantic import Field

from mobisim.engine.delivery.decisions import DeliveryPolicy
from mobisim.errors import InputError
from mobisim.learning.cells import lay_cells
from mobisim.learning.delivery.practice import DeliveryPractice
from mobisim.learning.folder import BaseRecord, Stored
from mobisim.learning.trainable import Fit, Job, Trainable
from mobisim.progress import log
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.scenario.values import Section, as_list

CELL_M = 400.0
# Shipped weights serve up to this ratio of orders a vehicle, and this difference in dynamism.
LOAD_RATIO, DOD_GAP = 1.35, 0.21
FREE_KEYS = (
    *(f"network.{key}" for key in ("file", "place", "box", "grid", "snap_m", "delay_cv")),
    *(f"network.{server}_url" for server in ("nominatim", "overpass", "tlc")),
    *(f"demand.{key}" for key in ("orders", "history", "per_day", "dod", "timezone")),
    "fleet.size",
    "drones.size",
)
# These are compared by name, so that weights still fit when the files have moved.
FILE_KEYS = "fleet.file", "network.calibrate"
# These mean nothing to a scenario that only replays a file.
DRAWING_KEYS = {f"demand.{key}" for key in ("customers", "radius_m", "notice_s")}


class Setting(Section):
    """A scenario that was trained on. `rules` holds the keys that any other must share."""

    rules: dict[str, Any]
    vehicles: int
    drones: int
    orders: float | None  # a day's, if known
    dod: float

    @classmethod
    def of(cls, world: DeliveryWorld) -> "Setting":
        """Describe a scenario without looking at the day that it replays."""
        scenario = world.scenario
        # Without defaults, so that a key added in a later release changes no stored setting.
        sections = scenario.model_dump(mode="json", exclude={"policy"}, exclude_defaults=True)
        rules = {"depots": sections.pop("depots")}
        rules |= {f"{name}.{k}": v for name, keys in sections.items() for k, v in keys.items()}
        return cls(
            rules={key: value for key, value in rules.items() if key not in FREE_KEYS},
            vehicles=scenario.fleet.size,
            drones=scenario.drones.size,
            orders=world.orders_a_day if world.knows_demand else None,
            dod=scenario.demand.dod,
        )

    def difference(self, other: "Setting") -> str | None:
        """Return a key in which the rules differ."""
        keys = (self.rules.keys() | other.rules.keys()) - set(FREE_KEYS)
        if self.orders is None:
            keys -= DRAWING_KEYS
        return next((key for key in sorted(keys) if self._rule(key) != other._rule(key)), None)

    def _rule(self, key: str) -> Any:
        value = self.rules.get(key)
        if key in FILE_KEYS:
            return [PureWindowsPath(path).name for path in as_list(value)]  # takes either slash
        return value

    def gap(self, other: "Setting") -> float:
        """How unlike two settings are in load and dynamism; 1 is the most that weights bridge."""
        if self.orders is None or other.orders is None:
            return abs(self.dod - other.dod)
        ratios = [
            self.orders / other.orders * max(1, theirs) / max(1, mine)
            for mine, theirs in ((self.vehicles, other.vehicles), (self.drones, other.drones))
            if mine or theirs
        ]
        load = max(abs(math.log(ratio)) for ratio in ratios) / math.log(LOAD_RATIO)
        return math.hypot(load, (self.dod - other.dod) / DOD_GAP)


class DeliveryRecord(BaseRecord):
    """All of a trained delivery policy but its arrays."""

    kind: Literal["delivery"] = "delivery"
    settings: tuple[Setting, ...] = Field(min_length=1)

    def own_facts(self) -> dict[str, str]:
        days = [
            f"{s.vehicles} vehicles{f', {s.drones} drones' * bool(s.drones)}, "
            f"{s.orders:.0f} orders a day, dynamism {s.dod:g}"
            for s in self.settings
        ]
        facts = {
            "Trained for": "; ".join(days),
            "Fits": "the same city, depots, hours, windows and costs; any other is refused",
        }
        if not self.origin["data"]:
            facts["Demand seen"] = "days drawn from the scenario's model"
        if curve := self.origin["curve"]:
            facts["Validation cost"] = f"{min(row['cost'] for row in curve):,.0f} a day"
        return facts


class TrainedDelivery(Stored[DeliveryRecord]):
    """A delivery policy's settings and arrays."""

    RECORD = DeliveryRecord


class DeliveryMethod(Trainable):
    """A delivery policy that needs training."""

    PRACTICE, STORED = DeliveryPractice, TrainedDelivery

    @abstractmethod
    def learn(self, job: Job[DeliveryPractice[Any]]) -> Fit:
        """Learn the weights."""

    @abstractmethod
    def policy(self, weights: dict[str, np.ndarray], running: Any) -> DeliveryPolicy:
        """Build the policy."""

    def train(self, job: Job[DeliveryPractice[Any]]) -> TrainedDelivery:
        worlds, fit = job.practice.worlds, self.learn(job)
        cells, cell_m = lay_cells([w.city.roads for w in worlds if w.city.roads], CELL_M)
        record = DeliveryRecord(
            policy=job.name,
            cell_m=cell_m,
            job=job.key,
            complete=fit.complete,
            origin=job.origin(fit, [path for world in worlds for path in world.history]),
            settings=tuple(map(Setting.of, worlds)),
        )
        return TrainedDelivery(record, fit.weights | {"cells": cells})

    def misfit(self, trained: TrainedDelivery, world: DeliveryWorld) -> str | None:
        if not (world.city.roads and trained.covers(world.city.roads)):
            return "another city"
        keys = [Setting.of(world).difference(setting) for setting in trained.record.settings]
        return f"another value of {keys[0]}" if all(keys) else None

    def gap(self, trained: TrainedDelivery, world: DeliveryWorld) -> float:
        return min(map(Setting.of(world).gap, trained.record.settings))

    def ready(
        self, trained: TrainedDelivery, world: DeliveryWorld, running: Any
    ) -> tuple[DeliveryPolicy, dict[str, Any]]:
        if not world.knows_demand:
            log.warning(
                "With no demand.history, %s expects the %.0f orders a day that it was trained on. "
                "If this day is far from that, add past days or use myopic-sa.",
                trained.record.policy,
                trained.record.settings[0].orders,
            )
        try:
            return self.policy(trained.weights, running), {}
        except KeyError as error:
            raise InputError(f"The weights of {trained.record.policy} lack {error}.") from error

    def check_history(self, world: DeliveryWorld, name: str) -> None:
        if not world.knows_demand:
            raise InputError(
                f"Policy {name} has no weights for this scenario, and never trains on the day that "
                "it is judged on. Add past days as demand.history, or use a policy that needs no "
                "training, such as myopic-sa."
            )
