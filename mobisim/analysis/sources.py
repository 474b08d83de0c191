"""What the analysis reads of a run and of a study."""

from collections.abc import Sequence
from typing import Any, Protocol

import pandas as pd

from mobisim.scenario.values import clock_s


class Run(Protocol):
    """One simulated day, as `mobisim.Result` holds it."""

    @property
    def kpis(self) -> dict[str, Any]: ...
    @property
    def requests(self) -> pd.DataFrame: ...
    @property
    def legs(self) -> pd.DataFrame: ...
    @property
    def vehicles(self) -> pd.DataFrame: ...
    @property
    def scenario(self) -> dict[str, Any]: ...
    @property
    def manifest(self) -> dict[str, Any]: ...


class Comparison(Protocol):
    """Policies run on the same seeds, as `mobisim.Study` holds them."""

    @property
    def runs(self) -> pd.DataFrame: ...
    @property
    def comparison(self) -> pd.DataFrame: ...
    @property
    def policies(self) -> Sequence[str]: ...
    @property
    def swept(self) -> Sequence[str]: ...
    @property
    def kpi(self) -> str: ...


def setting(run: Run, key: str) -> Any:
    """Return the value of a dotted scenario key, or None if the run has none."""
    value: Any = run.scenario
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def is_delivery(run: Run) -> bool:
    """Whether the run delivered orders, rather than drove riders."""
    return setting(run, "kind") == "delivery"


def has_metres(run: Run) -> bool:
    """Whether `legs.length_m` holds metres, which in most benchmark instances it does not."""
    return run.kpis.get("distance_km") is not None


def opening_s(run: Run) -> int:
    """Return the time of day at which the records' clock reads zero."""
    return 0 if setting(run, "demand.instance") else clock_s(setting(run, "demand.start") or 0)


def duration_s(run: Run) -> float:
    """Return how long the day lasts: a taxi day's horizon, or until deliveries are done."""
    if is_delivery(run):
        return last_event_s(run)
    return float(clock_s(setting(run, "demand.end") or 24) - opening_s(run))


def last_event_s(run: Run) -> float:
    """Return when the last request was made or the last leg ended; at least a second."""
    times = run.requests.request_s, run.requests.dropoff_s.dropna(), run.legs.end_s
    return float(max(column.to_numpy().max(initial=1.0) for column in times))


def customer_nodes(run: Run) -> pd.Series:
    """Return where each request counts: a rider's origin, or an order's destination."""
    return run.requests.destination_node if is_delivery(run) else run.requests.origin_node
