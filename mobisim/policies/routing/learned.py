"""What the learned solvers share: their weights, and the way from problems to tensors and back."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch
from pydantic import PrivateAttr

from mobisim.errors import InputError
from mobisim.learning.devices import one_thread, pick_device
from mobisim.learning.folder import read_settings
from mobisim.learning.routing.batch import Batch
from mobisim.learning.routing.constructor import Constructor
from mobisim.learning.routing.decoding import Built, problems_at_once
from mobisim.learning.routing.method import FAMILIES
from mobisim.learning.routing.trained import TrainedConstructor
from mobisim.policies.routing.shipped import shipped_folder
from mobisim.policies.routing.solver import Solver
from mobisim.scenario.values import LowerCase
from mobisim.solvers.static.problem import Routes, Vrp, routes_of

MEAN_DISTANCE = 0.5214  # between two random points of the unit square


class Learned(Solver):
    """Builds tours with a network of its `FAMILY`: the user's, or the nearest in size."""

    FAMILY: ClassVar[str]
    AT_ONCE = 256

    weights: Path | None = None
    split: bool = False
    device: Annotated[Literal["cpu", "cuda", "auto"], LowerCase] = "cpu"

    _trained: TrainedConstructor | None = PrivateAttr(None)
    _networks: dict[Path | None, Constructor] = PrivateAttr(default_factory=dict)

    @abstractmethod
    def tours(self, network: Constructor, batch: Batch, generator: torch.Generator) -> Built:
        """Build some tours on each problem."""

    def breadth(self, customers: int) -> int:
        """Return how many tours are built side by side on a problem."""
        return 1

    @property
    def images(self) -> int:
        """Under how many symmetries each problem is solved."""
        return 1

    @property
    def splits(self) -> bool:
        return self.split

    @property
    def weights_folder(self) -> Path | None:
        return self.weights and self.weights.expanduser()

    def use(self, trained: TrainedConstructor) -> None:
        self._trained = trained
        self._networks.clear()

    def prepare(self) -> None:
        self._network(100)

    def solve(self, problems: Sequence[Vrp], seed: int) -> list[Routes]:
        customers, device = problems[0].customers, pick_device(self.device)
        network, generator = self._network(customers), torch.Generator(device).manual_seed(seed)
        size = problems_at_once(customers + 1, self.breadth(customers))
        step, routes = max(1, size // self.images), []
        with one_thread(), torch.no_grad():
            for first in range(0, len(problems), step):
                batch = batch_of(problems[first : first + step], self.split).mirrored(self.images)
                parts = [self.tours(network, p.to(device), generator) for p in batch.parts(size)]
                best = Built.joined([part.shortest() for part in parts]).shortest(self.images)
                routes += [routes_of(path) for path in best.path[:, 0].cpu().numpy()]
        return routes

    def _network(self, customers: int) -> Constructor:
        folder = (
            None if self._trained else self.weights_folder or shipped_folder(self.FAMILY, customers)
        )
        if folder not in self._networks:
            if folder and (held := read_settings(folder)["policy"]) != self.FAMILY:
                raise InputError(f"policy.weights holds {held}, where {self.FAMILY} is needed.")
            trained = TrainedConstructor.load(folder) if folder else self._trained
            assert trained
            network = FAMILIES[self.FAMILY].network_of(trained)
            self._networks[folder] = network.requires_grad_(False).to(pick_device(self.device))
        return self._networks[folder]


def batch_of(problems: Sequence[Vrp], split: bool) -> Batch:
    """Return problems of one size as tensors, whatever their units."""
    xy, distance = (np.stack(part) for part in zip(*map(_in_unit_square, problems), strict=True))
    return Batch(
        torch.tensor(xy).float(),
        torch.tensor(distance).float(),
        torch.tensor(np.stack([vrp.demand for vrp in problems])).int(),
        torch.tensor([vrp.capacity for vrp in problems]).int(),
        torch.full((len(problems),), split),
    )


def _in_unit_square(vrp: Vrp) -> tuple[np.ndarray, np.ndarray]:
    """Return positions that fill the square as random ones would, and lengths to match."""
    xy, lengths = vrp.flat_xy(), vrp.lengths()
    low, high = xy.min(axis=0), xy.max(axis=0)
    side = (high - low).max() * (len(xy) + 1) / (len(xy) - 1)
    xy = 0.5 + (xy - (low + high) / 2) / (side or 1)
    # Summed over pairs, lengths are made to match straight lines: they may be times on roads.
    from_some = np.linalg.norm(xy[:32, None] - xy, axis=2).mean() or MEAN_DISTANCE
    return xy, lengths * from_some / (lengths[:32].mean() or 1)
