"""The headline figures of a delivery run, from its records and its prices."""

from typing import Any

import numpy as np

from mobisim.analysis.kpis import p95, statistic_of
from mobisim.demand.dynamism import degrees_of_dynamism
from mobisim.engine.delivery.records import cost_parts
from mobisim.engine.records import Records
from mobisim.solvers.problem import Rules


def delivery_kpis(
    records: Records, rules: Rules, *, horizon_s: float, metric: bool
) -> dict[str, Any]:
    """Return the KPIs that `docs/results.md` defines; None where there is nothing to average."""
    requests, legs = records.requests, records.legs
    served = requests.dropoff_s.notna().to_numpy()
    request_s, size = requests.request_s.to_numpy(), requests["size"].to_numpy()
    lead_s = (requests.dropoff_s.to_numpy() - request_s)[served]
    wait_s = (requests.pickup_s.to_numpy() - request_s)[served]
    late_s = requests.late_s.to_numpy()[served]
    driving_s, length_m = float((legs.end_s - legs.start_s).sum()), float(legs.length_m.sum())
    parts = cost_parts(records, rules)
    dynamism: tuple[float | None, ...] = (None, None, None)
    if len(requests):
        due_s = requests.latest_s.to_numpy()
        day_s = max(horizon_s, request_s.max(), due_s[due_s < np.inf].max(initial=1))
        booked = requests.booked.to_numpy()
        dynamism = degrees_of_dynamism(booked, request_s, due_s.clip(max=day_s), day_s)
    return {
        "requests": len(requests),
        "served": int(served.sum()),
        "orr": statistic_of(np.mean, served),
        "demand_served": float(size[served].sum() / size.sum()) if size.any() else None,
        "cost": round(float(sum(parts.values())), 6),
        **{f"cost_{name}": round(float(part), 6) for name, part in parts.items()},
        "late_orders": int((late_s > 0).sum()),
        "late_mean_s": statistic_of(np.mean, late_s),
        "late_max_s": statistic_of(np.max, late_s),
        "click_to_door_mean_s": statistic_of(np.mean, lead_s),
        "click_to_door_p95_s": statistic_of(p95, lead_s),
        "wait_mean_s": statistic_of(np.mean, wait_s),
        "wait_p95_s": statistic_of(p95, wait_s),
        "adi": float(requests.fare.to_numpy()[served].sum()),
        "vehicles": len(records.vehicles),
        "trips": int(legs.kind.isin(["load", "pickup"]).sum()),
        "driving_s": driving_s,
        "distance_km": length_m / 1000 if metric else None,
        **dict(zip(("dod", "dod_effective", "dod_time_windows"), dynamism, strict=True)),
        "unserved": requests.status[~served].value_counts().sort_index().to_dict(),
    }
