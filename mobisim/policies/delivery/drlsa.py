"""Deep reinforcement learning with simulated annealing (Joe and Lau, ICAPS 2020).

The search minimises the cost added now plus a learned value of the routes that it leaves.

Departures from the paper: the network also sees where and how busy each vehicle will be through
the day; it learns by TD(λ) from several plays of each day; exploring perturbs the value that
guides the search, or refuses an order; and where the scenario allows, orders may change
vehicle.
"""

from functools import partial
from typing import Any

import numpy as np

from mobisim.engine.delivery.decisions import Routes
from mobisim.engine.delivery.views import DeliveryView
from mobisim.learning.delivery.method import DeliveryMethod
from mobisim.learning.delivery.plays import PairedTraining, Play
from mobisim.learning.delivery.practice import DeliveryPractice
from mobisim.learning.delivery.search import Annealing, Moves, Searching, changed_routes, search
from mobisim.learning.trainable import Fit, Job
from mobisim.scenario.delivery.world import DeliveryWorld
from mobisim.solvers.problem import Desk
from mobisim.solvers.route_value import RouteValue, survey

LAYERS = ("first", "second", "third", "last")
RADIUS_M = 4000.0
# The day's span, for the features, runs this long past the last order.
AFTER_S = 7200.0


class Training(PairedTraining):
    training_moves: Moves = 100


class GuidedAnnealing(Searching):
    """Anneals on cost plus value."""

    def __init__(self, weights: dict[str, np.ndarray], settings: Annealing) -> None:
        self.settings = settings
        self.layers = [np.array(weights[name], np.float32) for name in LAYERS]
        self.unit = float(weights["unit"][0])

    def value_at(self, view: DeliveryView) -> RouteValue:
        """Return the network, set up for this moment."""
        east_m, north_m = view.city.xy_m[view.city.depots].mean(axis=0).tolist()
        scales = self.unit, view.now_s, view.horizon_s + AFTER_S, east_m, north_m, RADIUS_M
        return RouteValue(*self.layers, *scales)  # type: ignore[arg-type,call-arg]

    def deliver(self, view: DeliveryView) -> Routes:
        return Routes(changed_routes(view, search(view, self.settings, self.value_at(view))))


class _Explorer(GuidedAnnealing):
    """Sometimes searches under a perturbed value, and notes each decision's cost and result."""

    def __init__(
        self,
        settings: Training,
        world: DeliveryWorld,
        weights: dict[str, np.ndarray],
        progress: float,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(weights, Annealing(moves=settings.training_moves))
        self.share = settings.exploration * (1 - 0.7 * progress)
        self.orders_a_day, self.rng = world.orders_a_day, rng
        self.features: list[np.ndarray] = []
        self.costs: list[float] = []

    def deliver(self, view: DeliveryView) -> Routes:
        guide = value = self.value_at(view)
        if self.rng.random() < self.share:
            noise = self.rng.normal(0, 3 / len(value.last) ** 0.5, value.last.shape)
            guide = value._replace(last=value.last + noise.astype(np.float32))
        view.rng = self.rng
        plans = search(view, self.settings, guide)
        if view.city.rules.hard_windows and self.rng.random() < self.share / self.orders_a_day:
            plans = view.plans.with_room(0)  # a perturbation seldom outweighs a rejection
        desk = Desk.for_plans(plans)
        cost, features, planned = survey(view.problem, plans, value, desk)
        before, _, planned_before = survey(view.problem, view.plans.with_room(0), value, desk)
        refused = len(view.open) - (planned - planned_before)
        self.costs.append((cost - before + view.city.rules.rejection * refused) / self.unit)
        self.features.append(features)
        return Routes(changed_routes(view, plans))

    def noted(self) -> Play:
        # A value belongs to the routes after a decision, so the next decision's cost follows it.
        return self.features, [*self.costs[1:], 0.0]


def _unit(world: DeliveryWorld) -> float:
    """Return the scale of one decision's effect: an order refused, or an hour's worth of cost."""
    rules = world.city.rules
    per_s = max(rules.driving_per_s, rules.waiting_per_s, rules.lead_per_s, rules.per_m * 4)
    return min(rules.rejection, 3600 * per_s) or rules.rejection or 1.0


class DRLSA(DeliveryMethod):
    """Learns the value that `GuidedAnnealing` searches with."""

    TRAINING, RUNNING = Training, Annealing

    def learn(self, job: Job[DeliveryPractice[Any]]) -> Fit:
        from mobisim.learning.delivery.course import learn_paired
        from mobisim.learning.delivery.networks import RouteNetwork

        settings = job.practice.settings
        network = RouteNetwork(settings.hidden, _unit(job.practice.worlds[0]), settings.seed)
        policy = partial(GuidedAnnealing, settings=Annealing(moves=settings.training_moves))
        return learn_paired(job, network, _Explorer, policy)

    def policy(self, weights: dict[str, np.ndarray], running: Annealing) -> GuidedAnnealing:
        return GuidedAnnealing(weights, running)
