"""The headline figures of a run, from its records alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mobisim.analysis.duty import stints_of
from mobisim.analysis.energy import electric_kpis
from mobisim.analysis.inequality import gini
from mobisim.demand.dynamism import degrees_of_dynamism
from mobisim.engine.records import Records
from mobisim.engine.taxi.costs import running_cost


def kpis_of(
    records: Records,
    *,
    horizon_s: float,
    max_wait_s: float,
    price_per_kwh: float,
    warmup_s: float = 0.0,
) -> dict[str, Any]:
    """Return the KPIs that `docs/results.md` defines; None where there is nothing to average."""
    counted = after_warmup(records, warmup_s)
    requests, legs = counted.requests, counted.legs
    served = requests.pickup_s.notna().to_numpy()
    request_s, booked = requests.request_s.to_numpy(), requests.booked.to_numpy()
    pickup_s = requests.pickup_s.to_numpy()[served]
    wait_s = pickup_s - request_s[served]
    response_s = (requests.assigned_s.to_numpy()[served] - request_s[served]).clip(min=0)
    dynamism: tuple[float | None, ...] = (None, None, None)
    if len(requests):
        dynamism = degrees_of_dynamism(booked, request_s, request_s + max_wait_s, horizon_s)

    carrying, length_km = legs.onboard.to_numpy() > 0, legs.length_m.to_numpy() / 1000
    total_km, empty_km = float(length_km.sum()), float(length_km[~carrying].sum())
    adi = float(requests.fare.to_numpy()[served].sum())
    electric = electric_kpis(counted, price_per_kwh) if "used_kwh" in legs else {}
    income = np.bincount(
        requests.vehicle_id.to_numpy(np.int64, na_value=0),
        requests.fare.to_numpy() * served,
        len(records.vehicles),
    )
    return {
        "requests": len(requests),
        "served": int(served.sum()),
        "orr": statistic_of(np.mean, served),
        "adi": adi,
        "profit": adi - running_cost(counted) - electric.get("energy_cost", 0.0),
        "wait_mean_s": statistic_of(np.mean, wait_s),
        "wait_median_s": statistic_of(np.median, wait_s),
        "wait_p95_s": statistic_of(p95, wait_s),
        "response_mean_s": statistic_of(np.mean, response_s),
        "vehicles": len(records.vehicles),
        "utilisation": _utilisation(records, warmup_s, horizon_s),
        "distance_km": total_km,
        "empty_km": empty_km,
        "reposition_km": float(length_km[(legs.kind == "reposition").to_numpy()].sum()),
        "empty_share": empty_km / total_km if total_km else None,
        "income_gini": gini(income),
        **(_pooling_kpis(counted) if "pooled" in requests else {}),
        **electric,
        **(_mishaps(requests[served], max_wait_s) if "promised_s" in requests else {}),
        **({"declines": int(requests.declines.sum())} if "declines" in requests else {}),
        **dict(zip(("dod", "dod_effective", "dod_time_windows"), dynamism, strict=True)),
        "unserved": requests.status[~served].value_counts().sort_index().to_dict(),
    }


def _pooling_kpis(records: Records) -> dict[str, Any]:
    requests, legs = records.requests, records.legs
    rides, length_m = requests[requests.pickup_s.notna()], legs.length_m.to_numpy()
    carrying_m = float(length_m[legs.onboard > 0].sum())
    return {
        "delay_mean_s": statistic_of(np.mean, rides.delay_s.to_numpy()),
        "delay_p95_s": statistic_of(p95, rides.delay_s.to_numpy()),
        "pooled_share": statistic_of(np.mean, rides.pooled.to_numpy()),
        "occupancy": float(length_m @ legs.onboard.to_numpy()) / carrying_m if carrying_m else None,
        "saved_km": (float(rides.direct_m.sum()) - carrying_m) / 1000,
    }


def _mishaps(rides: pd.DataFrame, max_wait_s: float) -> dict[str, Any]:
    """Say how far random delays made pickups miss their plans."""
    late_s = (rides.pickup_s - rides.promised_s).to_numpy().clip(min=0)
    missed = rides.pickup_s - rides.request_s > max_wait_s + 1e-6
    return {
        "pickup_late_mean_s": statistic_of(np.mean, late_s),
        "missed_pickups": int(missed.sum()),
    }


def after_warmup(records: Records, warmup_s: float) -> Records:
    """Keep the requests that are made, and the legs that start, from `warmup_s` on."""
    if not warmup_s:
        return records
    requests, legs = records.requests, records.legs
    kept = requests[requests.request_s >= warmup_s], legs[legs.start_s >= warmup_s]
    return Records(*kept, records.vehicles)


def _utilisation(records: Records, from_s: float, to_s: float) -> float:
    legs = records.legs
    start_s, end_s = (legs[name].to_numpy().clip(from_s, to_s) for name in ("start_s", "end_s"))
    carrying_s = (end_s - start_s)[legs.onboard.to_numpy() > 0].sum()
    _, *spans_s = stints_of(records.vehicles)
    duty_s = np.diff(np.clip(spans_s, from_s, to_s), axis=0).sum()
    return float(carrying_s / duty_s) if duty_s else 0.0


def p95(values: np.ndarray) -> float:
    """Return the 95th percentile."""
    return np.percentile(values, 95)


def statistic_of(statistic: Callable[[np.ndarray], Any], values: np.ndarray) -> float | None:
    """Return a statistic of `values`, or None if there are none."""
    return float(statistic(values)) if len(values) else None
