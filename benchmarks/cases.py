"""What `everything.py` times: each policy and feature, at three sizes."""

from pathlib import Path
from typing import NamedTuple

import yaml

import mobisim
from mobisim.paths import bundled
from mobisim.policies.registry import BUILT_IN, SOLVERS

SIZES = ("small", "usual", "large")
PLUG_IN = f"{bundled('policies') / 'example.py'}:NetFare"
POOLING = ("insertion", "rtv", "neuradp")


class Case(NamedTuple):
    """`keys` has the overrides of each size. With no `scenario`, they are `solve`'s arguments."""

    name: str
    scenario: str | None
    policy: str
    keys: dict[str, dict]


def taxis(name, policy, hours, extra=None, scenario="nyc_taxi", vehicles=4700):
    """The small fleet has 100 vehicles where the usual has 4,700, and works the whole day."""
    keys = {
        size: {"demand.scale": times, "fleet.size": max(1, round(vehicles * times))}
        | (hours if size != "small" else {})
        | (extra(times) if callable(extra) else extra or {})
        for size, times in zip(SIZES, (1 / 47, 1, 10), strict=True)
    }
    return Case(name, scenario, policy, keys)


def vans(name, policy, scenario="same_day", extra=None):
    """The small day has one van."""
    given = yaml.safe_load((bundled("scenarios") / f"{scenario}.yaml").read_bytes())
    counts = {"demand.per_day": given["demand"]["per_day"], "fleet.size": given["fleet"]["size"]}
    if "drones" in given:
        counts["drones.size"] = given["drones"]["size"]
    keys = {
        size: {key: max(1, round(count * times)) for key, count in counts.items()} | (extra or {})
        for size, times in zip(SIZES, (1 / counts["fleet.size"], 1, 10), strict=True)
    }
    return Case(name, scenario, policy, keys)


def dispatch(hours, folder):
    for policy in BUILT_IN["taxi"]:
        if policy not in (*POOLING, "ev-value"):
            yield taxis(f"`{policy}`", policy, hours)
    yield taxis("A NumPy plug-in", PLUG_IN, hours)


def repositioning(hours, folder):
    for policy in (*(f"km+{mover}" for mover in BUILT_IN["repositioning"]), "ddqn-km+ca2c"):
        yield taxis(f"`{policy}`", policy, hours)


def pooling(hours, folder):
    for policy in POOLING:
        yield taxis(f"`{policy}+reactive`", f"{policy}+reactive", hours, None, "nyc_pooling", 3000)


def features(hours, folder):
    def plugs(times):
        return {"charging.plugs": max(1, round(15 * times))}

    for policy in ("km", "ev-value"):
        yield taxis(f"Electric, `{policy}`", policy, hours, plugs, "nyc_electric")
    shifts = {"fleet.shifts": ["6:00-18:00", "12:00-24:00"], "fleet.breaks": ["18:00-18:30"]}
    for name, extra in {
        "Half pre-booked": {"demand.dod": 0.5},
        "Shifts and breaks": shifts,
        "Drivers decline": {"behaviour.decline_share": 0.2, "demand.patience_s": 180},
        "Random delays": {"network.delay_cv": 0.3},
    }.items():
        yield taxis(name, "km", hours, extra)
    yield taxis("A surge", "km", hours, scenario="nyc_surge")


def odd(hours, folder):
    for policy in ("km", "ddqn-km", "insertion"):
        yield taxis(f"2-second batches, `{policy}`", policy, hours, {"service.batch_s": 2})
        yield taxis(f"On arrival, `{policy}`", policy, hours, {"service.batch_s": 0})
        yield taxis(f"A hundredth of the fleet, `{policy}`", policy, hours, vehicles=47)
        yield taxis(f"Ten times the fleet, `{policy}`", policy, hours, vehicles=47_000)
        yield taxis(f"One pickup node, `{policy}`", policy, hours, _one_node(folder))
        week = taxis(f"A week, `{policy}`", policy, {}, {"demand.end": "168:00"})
        del week.keys["large"]  # past the limit of 20 million requests
        yield week


def _one_node(folder):
    """Replay the default day with every pickup moved to its busiest node."""

    def keys(times):
        if not (path := Path(folder, f"one_node_{times:g}.parquet")).exists():
            day = mobisim.run("nyc_taxi", overrides={"demand.scale": times, "fleet.size": 1})
            trips = day.requests[["request_s", "destination_node"]]
            trips.assign(origin_node=day.requests.origin_node.mode()[0]).to_parquet(path)
        return {"demand.trips": str(path), "demand.scale": 1}

    return keys


def delivery(hours, folder):
    for policy, entry in BUILT_IN["delivery"].items():
        if entry.roams:
            yield Case(f"`{policy}`", "stochastic_vrp", policy, {"usual": {}})
        elif not entry.waves and policy not in SOLVERS:
            yield vans(f"`{policy}`", policy, "vans_and_drones" if entry.drones else "same_day")
    free = {"demand.window_s": None, "fleet.capacity": None, "fleet.shifts": None}
    yield vans("No windows, shifts or capacity, `myopic`", "myopic", extra=free)


def static(hours, folder):
    for policy in SOLVERS:
        counts = zip(SIZES, (1, 10, 100), strict=True)
        keys = {size: {"random": 100, "count": count} for size, count in counts}
        yield Case(f"`{policy}`", None, policy, keys)


GROUPS = {
    group.__name__: group
    for group in (dispatch, repositioning, pooling, features, odd, delivery, static)
}
