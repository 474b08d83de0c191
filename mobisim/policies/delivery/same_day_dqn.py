"""Deep Q-learning for vans and drones (Chen, Ulmer and Thomas, EJOR 2022).

Each order goes to a van, a drone or nobody. Each pattern of what is feasible has its own network.

Departures from the paper: targets are Q(λ) returns, compared between plays of the same day; and
the vehicles' times enter as quantiles, so that one network serves nearby fleet sizes.
"""

from typing import Any

import numpy as np
from pydantic import Field

from mobisim.compiled import NONE
from mobisim.engine.decisions import Chosen
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.drones import Options, options_of
from mobisim.learning.delivery.method import DeliveryMethod
from mobisim.learning.delivery.plays import PairedTraining, Play
from mobisim.learning.delivery.practice import DeliveryPractice
from mobisim.learning.trainable import Fit, Job
from mobisim.network.speeds import HOUR_S
from mobisim.scenario.delivery.world import DeliveryWorld

REFUSE, VAN, DRONE = range(CHOICES := 3)
PATTERNS = 4
QUANTILES = np.linspace(0, 1, 4)
FEATURES = 6 + 3 * len(QUANTILES)


class Training(PairedTraining):
    orders_per_round: int = Field(16_000, ge=1, le=10**7)
    validation_orders: int = Field(20_000, ge=1, le=10**7)
    exploration: float = Field(0.2, ge=0, le=1)
    trace_decay: float = Field(0.9, ge=0, le=1)


def describe(view: DeliveryView, options: Options) -> np.ndarray:
    """Return the time, the order, its cost to a van and a drone, and when vehicles are free."""
    features, insertions = np.zeros(FEATURES, np.float32), view.insertions
    features[:2] = 2 * view.now_s / view.horizon_s - 1, options.from_depot_m / 5000
    for slot, row in ((2, options.van), (4, options.drone)):
        if row != NONE:
            waited_s = insertions.return_s[row] - view.now_s
            features[slot : slot + 2] = insertions.detour_s[row] / 900, waited_s / (3 * HOUR_S)
    flies = view.vehicles.flight_ms > 0
    times_s = view.vehicles.ready_s[~flies], view.return_s[~flies], view.return_s[flies]
    spread = [np.sort(s)[(QUANTILES * (len(s) - 1)).round().astype(int)] for s in times_s]
    features[6:] = (np.concatenate(spread) - view.now_s) / (3 * HOUR_S)
    return features


class QPolicy:
    """Takes the choice after which the fewest orders are expected to be refused."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.layers = [weights[name] for name in ("first", "second", "last")]

    def deliver(self, view: DeliveryView) -> Chosen:
        options = options_of(view)
        return _answer(options, self.choose(describe(view, options), options))

    def choose(self, features: np.ndarray, options: Options) -> int:
        """Return `REFUSE`, `VAN` or `DRONE`."""
        outputs, allowed = features, _allowed(options)
        for depth, layers in enumerate(self.layers):
            layer = layers[allowed[VAN] + 2 * allowed[DRONE]]
            outputs = (outputs.clip(min=0) if depth else outputs) @ layer[:-1] + layer[-1]
        outputs[REFUSE] = 0  # the other outputs are differences from it
        return min((DRONE, VAN, REFUSE), key=lambda c: outputs[c] if allowed[c] else np.inf)


def _allowed(options: Options) -> tuple[bool, bool, bool]:
    return True, options.van != NONE, options.drone != NONE


def _answer(options: Options, choice: int) -> Chosen:
    return Chosen([] if choice == REFUSE else [options.van if choice == VAN else options.drone])


class _Explorer(QPolicy):
    replans = True  # every play must have a step for every order

    def __init__(
        self,
        settings: Training,
        world: DeliveryWorld,
        weights: dict[str, np.ndarray],
        progress: float,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(weights)
        self.share, self.rng = settings.exploration * (1 - 0.9 * progress), rng
        self.inputs: list[np.ndarray] = []
        self.costs: list[float] = []

    def deliver(self, view: DeliveryView) -> Chosen:
        options = options_of(view)
        features, allowed = describe(view, options), _allowed(options)
        choice = self.choose(features, options)
        if self.rng.random() < self.share:
            choice = int((self.rng.random(CHOICES) * allowed).argmax())
        self.inputs.append(
            np.append(features, (*allowed, allowed[VAN] + 2 * allowed[DRONE], choice))
        )
        self.costs.append(float(choice == REFUSE))
        return _answer(options, choice)

    def noted(self) -> Play:
        return self.inputs, self.costs


class SameDayDQN(DeliveryMethod):
    """Learns the networks of `QPolicy`."""

    TRAINING = Training

    def learn(self, job: Job[DeliveryPractice[Any]]) -> Fit:
        from mobisim.learning.delivery.course import learn_paired
        from mobisim.learning.delivery.networks import ChoiceNetwork

        settings = job.practice.settings
        network = ChoiceNetwork(FEATURES, PATTERNS, CHOICES, settings.hidden, settings.seed)
        return learn_paired(job, network, _Explorer, QPolicy)

    def policy(self, weights: dict[str, np.ndarray], running: Any) -> QPolicy:
        return QPolicy(weights)
