"""Double DQN with action search (van Hasselt 2016; Wang, ICDM 2018)."""

import copy
import math
from typing import Any

import torch
from torch import Tensor

from mobisim.learning.dispatch.experience import Experience
from mobisim.learning.dispatch.replay import Replay
from mobisim.learning.dispatch.returns import DISCOUNT_PERIOD_S, SLOT_S
from mobisim.learning.dispatch.settings import Training
from mobisim.learning.dispatch.targets import slot_targets
from mobisim.learning.dispatch.values import HEADS, ValueNetwork, Values

FINAL_LEARNING_RATE = 0.05  # as a share of the first
GRAPH_WARM_UP = 3


class DQN:
    """Fits a `ValueNetwork` to replayed slots. Unless `double`, the target also chooses."""

    def __init__(
        self,
        network: ValueNetwork,
        settings: Training,
        *,
        double: bool,
        slots_a_day: int,
        device: torch.device,
    ) -> None:
        self.settings, self.double, self.device = settings, double, device
        self.online = network.to(device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.replay = Replay(settings.replay_days * slots_a_day, device)
        # The rate, the batch's rows and the loss are fixed tensors, as a CUDA graph needs.
        self._rate = torch.tensor(settings.learning_rate, device=device)
        self._rows = torch.zeros(settings.batch_slots, dtype=torch.long, device=device)
        self._loss_sum = torch.zeros((), device=device)
        self._optimizer = torch.optim.Adam(
            self.online.parameters(), self._rate, fused=True, capturable=device.type == "cuda"
        )
        self._graph: torch.cuda.CUDAGraph | None = None
        self._eager_steps = 0

    def values(self) -> Values:
        """Return a CPU copy of the target network: an average of the online one, so steadier."""
        return copy.deepcopy(self.target).cpu()

    def remember(self, day: Experience) -> None:
        """Add a day to the replay buffer."""
        self.replay.add(day)

    def learn(self, progress: float, generator: torch.Generator) -> float:
        """Make one round's updates at `progress` (0 to 1) of training; return the mean loss."""
        settings = self.settings
        fading = (1 + math.cos(math.pi * progress)) / 2
        self._rate.fill_(settings.learning_rate * max(fading, FINAL_LEARNING_RATE))
        shape = (settings.updates_per_round, settings.batch_slots)
        self._loss_sum.zero_()
        for rows in torch.randint(len(self.replay), shape, generator=generator).to(self.device):
            self._rows.copy_(rows)
            if self.device.type == "cuda":
                self._graphed_update()
            else:
                self.update()
        return self._loss_sum.item() / settings.updates_per_round

    def loss(self, batch: Experience) -> Tensor:
        """Return the Huber loss of every cell and head.

        Head 0 regresses on the Double DQN target. Head h forecasts the value h slots on, so it
        regresses on head h - 1 of the next slot.
        """
        before, after, target = batch.before, batch.after, self.target
        heads = self.online(before)
        with torch.no_grad():
            judge = target.tables(target(before), before.left_s)
            chooser = target.tables(heads, before.left_s) if self.double else judge
            following = target(after)
            waited = target.discount ** (SLOT_S / DISCOUNT_PERIOD_S) * (after.left_s > 0)[:, None]
            now = slot_targets(batch.rides, chooser, judge, following[..., 0] * waited)
            wanted = torch.cat([now[..., None], following[..., :-1]], dim=2)
            within_day = target.ahead_s[:HEADS] < before.left_s[:, None, None]
        errors = torch.nn.functional.huber_loss(heads, wanted, reduction="none")
        return (errors * (within_day & batch.has_road[..., None])).mean()

    def update(self) -> None:
        """Take one gradient step, and move the target network after the online one."""
        loss = self.loss(self.replay.gather(self._rows))
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        with torch.no_grad():
            for slow, fast in zip(self.target.parameters(), self.online.parameters(), strict=True):
                slow.lerp_(fast, self.settings.target_rate)
            self._loss_sum += loss

    def _graphed_update(self) -> None:
        """Replay `update` as one CUDA graph; its small kernels are slow to launch singly."""
        if self._eager_steps < GRAPH_WARM_UP:
            self._eager_steps += 1
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                self.update()
            torch.cuda.current_stream().wait_stream(side)
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self.update()
        self._graph.replay()

    def state_dict(self) -> dict[str, Any]:
        """Return all but the replay buffer, which a resumed run fills again."""
        return {
            "online": self.online.state_dict(),
            "target": self.target.state_dict(),
            "moments": self._optimizer.state_dict()["state"],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take up a saved state, on this learner's device."""
        self.online.load_state_dict(state["online"])
        self.target.load_state_dict(state["target"])
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state["moments"]})
        self._optimizer.param_groups[0]["lr"] = self._rate
