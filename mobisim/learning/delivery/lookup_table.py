"""A dynamic lookup table over (time, spare time), whose cells split where it pays (Ulmer 2019)."""

from typing import Any

import numpy as np
import torch

from mobisim.compiled import kernel

# A cell's mean weighs its history as at most this many visits, since the policy keeps changing.
MEMORY = 20_000
COUNT, MEAN, SQUARE = range(3)


class Table(torch.nn.Module):
    """Rows of (time, spare time, size) in ticks, and each cell's value; `side` ticks square."""

    def __init__(self, cells: np.ndarray, value: np.ndarray, side: int, tick_s: float) -> None:
        super().__init__()
        self.register_buffer("squares", torch.tensor(cells, dtype=torch.int16))
        self.register_buffer("value", torch.tensor(value, dtype=torch.float32))
        self.register_buffer("scale", torch.tensor([side, tick_s]))

    def load_state_dict(self, state: Any, strict: bool = True, assign: bool = False) -> Any:
        self.squares, self.value = state["squares"], state["value"]  # their number changes
        return super().load_state_dict(state, strict, assign)


class TableLearner:
    """Keeps the running mean of what followed each visit. A cell's figures lie at its corner."""

    def __init__(self, side: int, tick_s: float, splits: int, split_threshold: float) -> None:
        first_size = 2**splits  # ticks on a side; a cell is quartered down to 1
        side = -(-side // first_size) * first_size
        self.tick_s, self.split_threshold = tick_s, split_threshold
        self.size = np.full((side, side), first_size, np.int16)
        self.figures = np.zeros((3, side, side))
        self._visits: list[np.ndarray] = []

    def values(self) -> Table:
        """Return the cells that have been visited."""
        time, spare = np.nonzero(self.figures[COUNT])
        cells = np.column_stack([time, spare, self.size[time, spare]])
        return Table(cells, self.figures[MEAN, time, spare], len(self.size), self.tick_s)

    def remember(self, day: np.ndarray) -> None:
        """Take rows of (time, spare time, what followed), the first two in seconds."""
        self._visits.append(day)

    def learn(self, progress: float, generator: torch.Generator) -> float:
        """Update the visited cells, split the noisy ones, and return the mean squared error."""
        visits, self._visits = np.concatenate(self._visits), []
        ticks = (visits[:, :2] / self.tick_s).astype(np.int64).clip(0, len(self.size) - 1)
        error = _observe(self.size, self.figures, ticks, visits[:, 2].copy())
        count, mean, square = self.figures
        time, spare = np.nonzero(count)
        if len(time):
            visited = count[time, spare]
            spread = np.sqrt((square - mean**2)[time, spare].clip(min=0))
            worth = visited / visited.mean() * spread / (spread.mean() or 1.0)
            due = (worth > self.split_threshold) & (visited >= MEMORY)
            for corner in zip(time[due], spare[due], strict=True):
                self._split(*corner)
        return error

    def _split(self, time: int, spare: int) -> None:
        if half := self.size[time, spare] // 2:
            self.size[time : time + 2 * half, spare : spare + 2 * half] = half
            inherited = self.figures[:, time, spare] / (16, 1, 1)
            corners = np.s_[:, time : time + half + 1 : half, spare : spare + half + 1 : half]
            self.figures[corners] = inherited[:, None, None]

    def state_dict(self) -> dict[str, Any]:
        """Return a checkpoint."""
        return {"size": torch.tensor(self.size), "figures": torch.tensor(self.figures)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore a checkpoint."""
        self.size, self.figures = state["size"].numpy(), state["figures"].numpy()


@kernel
def _observe(size: np.ndarray, figures: np.ndarray, ticks: np.ndarray, seen: np.ndarray) -> float:
    error = 0.0
    for row in range(len(seen)):
        side = size[ticks[row, 0], ticks[row, 1]]
        time, spare = ticks[row, 0] // side * side, ticks[row, 1] // side * side
        figures[COUNT, time, spare] += 1
        step = 1 / min(figures[COUNT, time, spare], MEMORY)
        error += (seen[row] - figures[MEAN, time, spare]) ** 2
        figures[MEAN, time, spare] += step * (seen[row] - figures[MEAN, time, spare])
        figures[SQUARE, time, spare] += step * (seen[row] ** 2 - figures[SQUARE, time, spare])
    return error / max(1, len(seen))
