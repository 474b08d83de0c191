"""TD(λ) on the differences between plays of one day.

What a day costs depends far more on its orders than on any one decision. So each day is played
several times, and only how a play fares against the others is learned: the orders' share of the
noise cancels. Values are then known up to a constant at each step, which no choice depends on.
"""

import copy
from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mobisim.compiled import kernel
from mobisim.learning.delivery.plays import PairedTraining, Plays


class PairedTD:
    """Trains a network that maps inputs to (the value of what was done, the best value there)."""

    def __init__(self, network: nn.Module, settings: PairedTraining, device: torch.device) -> None:
        self.network, self.settings, self.device = network.to(device), settings, device
        self.optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
        self._new: list[Plays] = []
        self._replay: deque[tuple[Tensor, np.ndarray, np.ndarray]] = deque(
            maxlen=settings.replay_rounds
        )

    def values(self) -> nn.Module:
        """Return a copy of the network, on the CPU."""
        return copy.deepcopy(self.network).cpu()

    def remember(self, day: Plays) -> None:
        """Add to the round's experience."""
        self._new.append(day)

    def learn(self, progress: float, generator: torch.Generator) -> float:
        """Compute targets with the network as it stands, fit them, and return the mean loss."""
        settings = self.settings
        for shape in {plays.inputs.shape[1:] for plays in self._new if len(plays.last)}:
            alike = [plays for plays in self._new if plays.inputs.shape[1:] == shape]
            inputs, cost, last = (np.concatenate(column) for column in zip(*alike, strict=True))
            self._replay.append((torch.from_numpy(inputs).to(self.device), cost, last))
        self._new.clear()
        if not self._replay:
            return 0.0
        targets = [self._targets(*stored) for stored in self._replay]
        for group in self.optimizer.param_groups:
            group["lr"] = settings.learning_rate * (1 - 0.95 * progress)
        total = torch.zeros((), device=self.device)
        for update in range(settings.updates_per_round):
            stored, target = self._replay[part := update % len(targets)][0], targets[part]
            steps = torch.randint(len(target), (settings.batch_steps,), generator=generator)
            error = self.network(stored[steps := steps.to(self.device)])[0] - target[steps]
            error = error - error.mean(1, keepdim=True)
            loss = nn.functional.huber_loss(error, torch.zeros_like(error), delta=4.0)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            total += loss.detach()
        return float(total) / settings.updates_per_round

    def _targets(self, inputs: Tensor, cost: np.ndarray, last: np.ndarray) -> Tensor:
        with torch.no_grad():
            best = torch.cat([self.network(part)[1] for part in inputs.split(256)]).cpu().numpy()
        target = lambda_returns(cost, best, last, self.settings.discount, self.settings.trace_decay)
        return torch.from_numpy(target).to(self.device)

    def state_dict(self) -> dict[str, Any]:
        """Return all but the replay, which fills again within a few rounds."""
        return {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore a checkpoint."""
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])


@kernel
def lambda_returns(
    cost: np.ndarray, best: np.ndarray, last: np.ndarray, discount: float, decay: float
) -> np.ndarray:
    """Return each step's cost plus a mix of the next step's best value and its own return."""
    target = np.empty(cost.shape, np.float32)
    for step in range(len(cost) - 1, -1, -1):
        for play in range(cost.shape[1]):
            later = 0.0
            if not last[step]:
                later = (1 - decay) * best[step + 1, play] + decay * target[step + 1, play]
            target[step, play] = cost[step, play] + discount * later
    return target
