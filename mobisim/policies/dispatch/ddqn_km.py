"""Matching on values learned by (Double) DQN with action search (Wang, ICDM 2018).

Departures from the paper: a ride's reward is its fare less the request's dual price; action
search runs over the requests that were really open; Q is factored into a reward and a value.
"""

import math

import numpy as np
import torch

from mobisim.errors import InputError
from mobisim.learning.devices import device_name, pick_device
from mobisim.learning.dispatch.course import learn
from mobisim.learning.dispatch.dispatcher import ValueDispatch
from mobisim.learning.dispatch.dqn import DQN
from mobisim.learning.dispatch.method import Method
from mobisim.learning.dispatch.practice import Practice
from mobisim.learning.dispatch.returns import SLOT_S
from mobisim.learning.dispatch.terms import Terms
from mobisim.learning.dispatch.trained import Trained
from mobisim.learning.dispatch.tuning import VALUE_SEARCH, WEAK_VALUE_SEARCH
from mobisim.learning.dispatch.values import ValueNetwork
from mobisim.learning.trainable import Fit, Job


def _network(
    cells: np.ndarray, cell_m: float, discount: float, hidden: int, seed: int = 0
) -> ValueNetwork:
    with torch.random.fork_rng(devices=[]):  # leaves the user's own generator as it was
        torch.default_generator.manual_seed(seed)
        return ValueNetwork(cells, cell_m, discount, hidden)


class DoubleDQNKM(Method):
    """The online network chooses the action, and the target network values it."""

    searches = (VALUE_SEARCH, WEAK_VALUE_SEARCH)
    double = True

    def learn(self, job: Job[Practice], cells: np.ndarray, cell_m: float) -> Fit:
        settings, device = job.practice.settings, pick_device(job.device)
        horizon_s = max(world.horizon_s for world in job.practice.worlds)
        learner = DQN(
            _network(cells, cell_m, settings.discount, settings.hidden, settings.seed),
            settings,
            double=self.double,
            slots_a_day=math.ceil(horizon_s / SLOT_S),
            device=device,
        )
        best = learn(
            job.practice,
            learner,
            label=f"Training {job.name}",
            device=device_name(device),
            checkpoint=job.checkpoint("learner.pt"),
        )
        weights = {name: tensor.numpy() for name, tensor in best.values.state_dict().items()}
        return Fit(
            weights, best.curve, best.rounds >= settings.rounds, ", then ".join(best.devices)
        )

    def policy(self, trained: Trained, situation: int, unit: float, terms: Terms) -> ValueDispatch:
        record, weights = trained.record, dict(trained.weights)
        network = _network(weights.pop("cells"), record.cell_m, record.discount, record.hidden)
        try:
            network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        except RuntimeError as error:
            raise InputError(f"The weights of {record.policy} do not fit its settings.") from error
        return ValueDispatch(network, terms, unit, record.day_ends_s)


class DQNKM(DoubleDQNKM):
    """The target network both chooses and values the action."""

    double = False
