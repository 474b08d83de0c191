"""Samples of the orders still to come, made without knowing them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

TIMES = ("request_s", "ready_s", "earliest_s", "due_s", "limit_s")


class Forecast(Protocol):
    """Draws orders placed after `now_s` and up to `until_s`, given those `revealed` so far."""

    def sample(
        self, revealed: np.ndarray, now_s: float, until_s: float, rng: np.random.Generator
    ) -> np.ndarray: ...


class LikeOtherDays:
    """Resamples other days, past or drawn, which are loaded when first needed.

    With `once_each`, a place that has ordered today does not order again.
    """

    def __init__(self, load: Callable[[], Sequence[np.ndarray]], *, once_each: bool) -> None:
        self._load, self._once_each = load, once_each

    @cached_property
    def _pool(self) -> tuple[np.ndarray, np.ndarray, int]:
        days = self._load()
        orders = np.concatenate(days)
        orders = orders[np.argsort(orders["request_s"], kind="stable")]
        return orders, orders["request_s"].copy(), len(days)

    def sample(
        self, revealed: np.ndarray, now_s: float, until_s: float, rng: np.random.Generator
    ) -> np.ndarray:
        orders, request_s, days = self._pool
        first, end = np.searchsorted(request_s, (now_s, until_s), "right")
        count = rng.poisson((end - first) / days)
        drawn = orders[first + np.sort(rng.integers(max(1, end - first), size=count))]
        if self._once_each:
            drawn = drawn[np.sort(np.unique(drawn["destination"], return_index=True)[1])]
            drawn = drawn[~np.isin(drawn["destination"], revealed["destination"])]
        return drawn


class LikeTodaySoFar:
    """Expects orders to go on at the last hour's rate, each like one already placed today."""

    RECENT_S = 3600.0

    def sample(
        self, revealed: np.ndarray, now_s: float, until_s: float, rng: np.random.Generator
    ) -> np.ndarray:
        request_s = revealed["request_s"]
        first, recent = np.searchsorted(request_s, (0, max(0, now_s - self.RECENT_S)), "right")
        count = rng.poisson((len(revealed) - recent) * (until_s - now_s) / self.RECENT_S)
        drawn = revealed[first + rng.integers(max(1, len(revealed) - first), size=count)]
        shift_s = np.sort(rng.uniform(now_s, until_s, count)) - drawn["request_s"]
        for name in TIMES:
            drawn[name] += shift_s
        drawn["vehicle"], drawn["aboard"] = -1, False
        return drawn
