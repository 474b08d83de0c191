"""The torch networks that delivery policies train. Layers hold their bias as a last row."""

import torch
from torch import Tensor, nn

from mobisim.solvers.route_value import FEATURES


def _layer(*shape: int, generator: torch.Generator, zero: bool = False) -> nn.Parameter:
    *batch, inputs, outputs = shape
    weights = torch.randn(*batch, inputs + 1, outputs, generator=generator) * (1 / inputs) ** 0.5
    weights[..., -1, :] = 0
    return nn.Parameter(weights * (not zero))


def _apply(layer: Tensor, inputs: Tensor) -> Tensor:
    return nn.functional.linear(inputs, layer[:-1].T, layer[-1])


class RouteNetwork(nn.Module):
    """The network of `solvers.route_value`. It starts at zero, which is the myopic policy."""

    def __init__(self, hidden: int, unit: float, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.first = _layer(FEATURES, hidden, generator=generator)
        self.second = _layer(hidden, hidden // 2, generator=generator)
        self.third = _layer(hidden // 2, hidden, generator=generator)
        self.last = _layer(hidden, 1, generator=generator, zero=True)
        self.register_buffer("unit", torch.tensor([unit]))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Map (..., vehicles, FEATURES) to the later cost in units, twice: no choice remains."""
        codes = _apply(self.second, _apply(self.first, features).relu()).relu()
        hidden = _apply(self.third, codes.mean(-2)).relu()
        value = (hidden @ self.last[:-1, 0]) * features.shape[-2]
        return value, value


class ChoiceNetwork(nn.Module):
    """Orders refused from now on, for each of `choices`: a network for each of `patterns`.

    An input row is the features, then each choice's availability, the pattern and the choice made.
    """

    def __init__(self, features: int, patterns: int, choices: int, hidden: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.features = features
        self.first = _layer(patterns, features, hidden, generator=generator)
        self.second = _layer(patterns, hidden, hidden, generator=generator)
        self.last = _layer(patterns, hidden, choices, generator=generator, zero=True)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the value of the choice made, and of the best available."""
        rows = inputs.flatten(0, -2)
        features, allowed = rows[:, : self.features], rows[:, self.features : -2] > 0
        pattern, chosen = rows[:, -2].long(), rows[:, -1:].long()
        outputs = rows.new_zeros(allowed.shape)
        for index in range(len(self.first)):
            own = (pattern == index).nonzero()[:, 0]
            hidden = _apply(self.second[index], _apply(self.first[index], features[own]).relu())
            outputs = outputs.index_add(0, own, _apply(self.last[index], hidden.relu()))
        # The first output is refusing's value; the others are differences from it.
        values = outputs[:, :1] + nn.functional.pad(outputs[:, 1:], (1, 0))
        best = values.masked_fill(~allowed, torch.inf).amin(1)
        return values.gather(1, chosen).view(inputs.shape[:-1]), best.view(inputs.shape[:-1])
