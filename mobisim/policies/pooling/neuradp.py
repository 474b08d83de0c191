"""NeurADP (Shah, AAAI 2020): the integer programme of `rtv`, with a value on each new route.

Departures from the paper: a route is described at fixed moments ahead, not read by an LSTM;
targets span five minutes of the decisions that were made, not one that is solved again; and a
request earns its vehicle 1 less its dual price, which `credit` 0 turns off.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from mobisim.engine.pooling.views import PoolingView
from mobisim.engine.taxi.fleet import FleetSimulation
from mobisim.learning.networks import perceptron
from mobisim.learning.replay import joined, select
from mobisim.learning.taxi import routes
from mobisim.learning.taxi.agent import Agent, AgentTraining, Brain, floats, thinking
from mobisim.learning.taxi.context import Snapshots
from mobisim.learning.taxi.encoder import Encoder
from mobisim.learning.taxi.method import AgentMethod
from mobisim.learning.taxi.places import Layout
from mobisim.learning.taxi.practice import Situation
from mobisim.learning.taxi.settings import Discount
from mobisim.policies.pooling.rtv import RTV, worth_of
from mobisim.scenario.city import City
from mobisim.scenario.draws import Draw
from mobisim.scenario.values import Share
from mobisim.solvers.problem import Desk, Plans
from mobisim.solvers.trip_choice import pack
from mobisim.solvers.trips import Trips, take_trips

FOLLOWED = 256  # vehicles a day whose routes are learned from
NOISE = (0.15, 0.0)


class Training(AgentTraining):
    rounds: int = Field(8, ge=0)
    updates_per_round: int = Field(600, ge=1)
    learning_rate: float = Field(0.002, gt=0)
    target_rate: float = Field(0.03, gt=0, le=1)
    replay_days: int = Field(4, ge=1)
    discount: Discount = 0.8
    cell_m: float = Field(600.0, ge=10)
    credit: Share = 1.0


class Routes(NamedTuple):
    """The followed vehicles' routes after one decision, and the city then."""

    city: Snapshots
    features: Tensor  # (batch, vehicles, routes.FEATURES)
    cells: Tensor  # (batch, vehicles, routes.PLACES)


class Steps(NamedTuple):
    before: Routes
    reward: Tensor  # (batch, vehicles)
    kept: Tensor  # (batch,) the discount on what follows
    after: Routes


class RouteValues(Brain[Training]):
    """The requests that a vehicle with this route will go on to add."""

    def __init__(self, layout: Layout, settings: Training) -> None:
        super().__init__(layout, settings)
        self.encoder = Encoder(layout, routes.PLACES * settings.hidden)
        self.route = nn.Linear(routes.FEATURES, settings.hidden)
        self.mix = perceptron(settings.hidden, settings.hidden, 1)
        for parameter in self.mix[-1].parameters():  # at first, it is the myopic programme
            nn.init.zeros_(parameter)

    def codes(self, city: Snapshots) -> Tensor:
        """Return a vector for each cell as each of a route's places: (batch, rows, hidden)."""
        return self.encoder(city.local, city.city).view(len(city.city), -1, self.settings.hidden)

    def value(self, codes: Tensor, features: Tensor, cells: Tensor) -> Tensor:
        """Return the value of each route, shape (batch, routes)."""
        rows = cells * routes.PLACES + torch.arange(routes.PLACES, device=cells.device)
        rows = rows + codes.shape[1] * torch.arange(len(codes), device=cells.device)[:, None, None]
        places = nn.functional.embedding_bag(rows.flatten(0, 1), codes.flatten(0, 1), mode="sum")
        return self.mix(self.route(features.flatten(0, 1)) + places).view(cells.shape[:2])

    def forward(self, state: Routes) -> Tensor:
        return self.value(self.codes(state.city), state.features, state.cells)

    def loss(self, target: Self, batch: Steps) -> Tensor:
        with torch.no_grad():
            wanted = batch.reward + batch.kept[:, None] * target(batch.after)
        return nn.functional.mse_loss(self(batch.before), wanted)


class NeuralPooling(Agent[RouteValues]):
    """Scores each trip as its riders plus the value of the route that it leaves."""

    def start(self, city: City) -> None:
        super().start(city)
        self._rtv = RTV(reassign=False)
        self._earned: np.ndarray | None = None

    def rehearse(self, view: PoolingView) -> None:
        self.pool(view)
        self.start(view.city)

    def pool(self, view: PoolingView) -> Plans:
        plans, new_step = view.plans(), self.look(view)
        trips, held = self._rtv.trips_of(view, plans)
        rows, desk = trips.rows, view.board.desk
        described = self._described(view, rows["vehicle"], trips.stops, rows["length"], desk)
        with thinking():
            self._codes: Tensor = self.brain.codes(self.snapshot) if new_step else self._codes
            score = worth_of(trips, view) + self.brain.value(self._codes, *described)[0].numpy()
        if self.training:
            score += view.rng.normal(0, self.fading(*NOISE), len(rows)) * (rows["size"] > 0)
        chosen, price = pack(trips, score, held)
        take_trips(plans, trips, chosen)
        if self.training:
            self._credit(view, trips, chosen, price)
            if new_step:
                self._note(view, plans, desk)
        return plans

    def _described(
        self,
        view: PoolingView,
        vehicle: np.ndarray,
        stops: np.ndarray,
        length: np.ndarray,
        desk: Desk,
    ) -> tuple[Tensor, Tensor]:
        columns = vehicle.astype(np.int64), stops, length.astype(np.int64)
        features, nodes = routes.describe(view.problem, *columns, desk, view.now_s)
        return torch.from_numpy(features)[None], torch.from_numpy(self.places.zone_of[nodes])[None]

    def _credit(
        self, view: PoolingView, trips: Trips, chosen: np.ndarray, price: np.ndarray
    ) -> None:
        if self._earned is not None:
            rows, riders, settings = trips.rows[chosen], trips.riders[chosen], self.brain.settings
            taken = np.arange(riders.shape[1]) < rows["size"][:, None]
            paid = (price[riders * taken] * taken).sum(axis=1) if len(price) else 0.0
            kept = settings.discount_over(view.now_s - self.log[-1][0])
            self._earned[rows["vehicle"]] += kept * (rows["size"] - settings.credit * paid)

    def _note(self, view: PoolingView, plans: Plans, desk: Desk) -> None:
        if not self.log:
            self._followed = np.resize(view.rng.permutation(len(view.vehicles)), FOLLOWED)
        some, self._earned = self._followed, np.zeros(len(view.vehicles))
        described = self._described(view, some, plans.stops[some], plans.length[some], desk)
        self.log.append((view.now_s, Routes(self.snapshot, *described), self._earned))

    def experience(self, day: FleetSimulation) -> Steps:
        times_s, states, earned = zip(*self.log, strict=True)
        every = joined([*states, states[-1]])
        kept = self.brain.settings.discount_over(np.diff(times_s, append=np.inf))
        kept[-1] = 0
        reward = floats(np.array(earned)[:, self._followed])
        return Steps(select(every, slice(-1)), reward, floats(kept), select(every, slice(1, None)))


class NeurADP(AgentMethod):
    """Its checkpoints are chosen by the share of requests served."""

    TRAINING, BRAIN, AGENT, SCORE = Training, RouteValues, NeuralPooling, "share_served"

    @staticmethod
    def score(situation: Situation, draw: Draw, agent: NeuralPooling) -> float:
        requests = situation.play(draw, agent).state.requests
        return float((requests["vehicle"] >= 0).mean()) if len(requests) else 0.0
