"""A replay buffer that lives on the training device."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mobisim.learning.dispatch.context import Snapshots
from mobisim.learning.dispatch.experience import Experience, Rides


def _columns(batch: Experience) -> list[Tensor]:
    return [*batch.before, *batch.rides, *batch.after, batch.has_road]


def _batch(columns: Sequence[Tensor]) -> Experience:
    state, ride = len(Snapshots._fields), len(Rides._fields)
    return Experience(
        Snapshots(*columns[:state]),
        Rides(*columns[state : state + ride]),
        Snapshots(*columns[state + ride : -1]),
        columns[-1],
    )


def select(batch: Experience, rows: Tensor | slice) -> Experience:
    """Return some slots of `batch`."""
    return _batch([column[rows] for column in _columns(batch)])


class Replay:
    """Holds the latest `capacity` slots, in buffers that never move."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self.capacity, self.device = capacity, device
        self._buffers: list[Tensor] = []
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def add(self, batch: Experience) -> None:
        """Store a batch over the oldest slots."""
        columns = [column[-self.capacity :] for column in _columns(batch)]
        self._buffers = self._buffers or [
            torch.empty(self.capacity, *column.shape[1:], dtype=column.dtype, device=self.device)
            for column in columns
        ]
        count = len(columns[0])
        rows = (self._added + torch.arange(count, device=self.device)) % self.capacity
        for buffer, column in zip(self._buffers, columns, strict=True):
            buffer[rows] = column.to(self.device)
        self._added += count

    def gather(self, rows: Tensor) -> Experience:
        """Return the slots at `rows`."""
        return _batch([buffer.index_select(0, rows) for buffer in self._buffers])
