"""The headline figures of a run, from its records alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mobisim.demand.dynamism import degrees_of_dynamism
from mobisim.engine.records import Records


def kpis_of(
    records: Records, *, horizon_s: float, max_wait_s: float, cost_per_km: float
) -> dict[str, Any]:
    """Return the KPIs that `docs/results.md` defines; None where there is nothing to average."""
    requests, legs = records.requests, records.legs
    served = requests.pickup_s.notna().to_numpy()
    request_s, booked = requests.request_s.to_numpy(), requests.booked.to_numpy()
    pickup_s = requests.pickup_s.to_numpy()[served]
    wait_s = pickup_s - request_s[served]
    response_s = (requests.assigned_s.to_numpy()[served] - request_s[served]).clip(min=0)
    dynamism: tuple[float | None, ...] = (None, None, None)
    if len(requests):
        dynamism = degrees_of_dynamism(booked, request_s, request_s + max_wait_s, horizon_s)

    carrying, length_km = legs.onboard.to_numpy() > 0, legs.length_m.to_numpy() / 1000
    start_s, end_s = (legs[name].to_numpy().clip(max=horizon_s) for name in ("start_s", "end_s"))
    fleet_s = len(records.vehicles) * horizon_s
    total_km, empty_km = float(length_km.sum()), float(length_km[~carrying].sum())
    adi = float(requests.fare.to_numpy()[served].sum())
    return {
        "requests": len(requests),
        "served": int(served.sum()),
        "orr": statistic_of(np.mean, served),
        "adi": adi,
        "profit": adi - cost_per_km * total_km,
        "wait_mean_s": statistic_of(np.mean, wait_s),
        "wait_median_s": statistic_of(np.median, wait_s),
        "wait_p95_s": statistic_of(lambda values: np.percentile(values, 95), wait_s),
        "response_mean_s": statistic_of(np.mean, response_s),
        "vehicles": len(records.vehicles),
        "utilisation": float((end_s - start_s)[carrying].sum() / fleet_s),
        "distance_km": total_km,
        "empty_km": empty_km,
        "reposition_km": float(length_km[legs.request_id.isna().to_numpy()].sum()),
        "empty_share": empty_km / total_km if total_km else None,
        **dict(zip(("dod", "dod_effective", "dod_time_windows"), dynamism, strict=True)),
        "unserved": requests.status[~served].value_counts().sort_index().to_dict(),
    }


def statistic_of(statistic: Callable[[np.ndarray], Any], values: np.ndarray) -> float | None:
    """Return a statistic of `values`, or None if there are none."""
    return float(statistic(values)) if len(values) else None
