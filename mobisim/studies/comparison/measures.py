"""The KPIs that a study compares: what each is called, and which way is better."""

import math
from typing import NamedTuple

from mobisim.analysis import labels
from mobisim.errors import InputError, suggest

MORE, NEITHER, LESS = 1, 0, -1


class Measure(NamedTuple):
    """A KPI as a study's sentences name it. Its unit is the one that charts `show` it in."""

    title: str
    better: int
    show: labels.Measure

    @property
    def is_share(self) -> bool:
        """Whether it runs from 0 to 1, and is shown in percent."""
        return self.show.unit == "%"

    def amount(self, value: float, sign: str = "") -> str:
        """Spell a value to three figures, or with `sign` ``+`` a difference."""
        if math.isnan(value) or not value:
            return "n/a" if value else "0"
        value *= self.show.scale
        return f"{value:{sign},.0f}" if abs(value) >= 99.95 else f"{value:{sign}.3g}"

    def level(self, value: float) -> str:
        """Spell a value with its unit."""
        unit = "" if math.isnan(value) else self.show.unit
        return f"{self.amount(value)}{'' if self.is_share else ' '}{unit}".strip()

    def change(self, value: float, sign: str = "+") -> str:
        """Spell a difference with its unit."""
        unit = "" if math.isnan(value) else self.show.difference_unit
        return f"{self.amount(value, sign)} {unit}".strip()


_SHARED = {
    "served": ("the number served", MORE),
    "wait_mean_s": ("the mean wait", LESS),
    "wait_p95_s": ("the 95th percentile of waits", LESS),
    "distance_km": ("the distance driven", NEITHER),
}
# Only some taxi runs have these, and a study lists those that any of its runs has.
OPTIONAL = {
    "delay_mean_s": ("the mean delay", LESS),
    "pooled_share": ("the share of rides that are shared", NEITHER),
    "occupancy": ("occupancy", NEITHER),
    "saved_km": ("the distance saved by sharing", MORE),
    "energy_kwh": ("the energy used", LESS),
    "energy_cost": ("the cost of energy", LESS),
    "queue_mean_s": ("the mean queue at a charger", LESS),
    "missed_pickups": ("the number of pickups past the wait limit", LESS),
    "declines": ("the number of matches declined", LESS),
}
# A kind's first KPI decides the verdict, unless the study names another.
_COMPARED = {
    "taxi": {
        "adi": ("driver income (ADI)", MORE),
        "orr": ("the order response rate (ORR)", MORE),
        "profit": ("profit", MORE),
        **_SHARED,
        "wait_median_s": ("the median wait", LESS),
        "response_mean_s": ("the mean response time", LESS),
        "utilisation": ("utilisation", NEITHER),
        "empty_km": ("empty distance", LESS),
        "empty_share": ("the empty share of distance", LESS),
        "reposition_km": ("repositioning distance", NEITHER),
        "income_gini": ("the Gini coefficient of drivers' income", LESS),
        **OPTIONAL,
    },
    "delivery": {
        "cost": ("cost", LESS),
        "orr": ("the share served", MORE),
        "demand_served": ("the share of demand served", MORE),
        **_SHARED,
        "late_orders": ("the number of late orders", LESS),
        "late_mean_s": ("mean lateness", LESS),
        "late_max_s": ("the greatest lateness", LESS),
        "click_to_door_mean_s": ("the mean time from order to door", LESS),
        "click_to_door_p95_s": ("the 95th percentile of order to door", LESS),
        "driving_s": ("driving time", NEITHER),
        "trips": ("the number of trips", NEITHER),
        **{
            f"cost_{part}": (f"the cost of {part.replace('_', ' ')}", LESS)
            for part in ("driving", "waiting", "lateness", "lead_time", "rejection")
        },
    },
}
MEASURES = {
    kind: {name: Measure(*entry, labels.measure(name)) for name, entry in compared.items()}
    for kind, compared in _COMPARED.items()
}
HEADLINES = {
    "taxi": ("adi", "orr", "profit", "wait_mean_s", "empty_km"),
    "delivery": ("cost", "orr", "late_orders", "click_to_door_mean_s", "distance_km"),
}


def known_kpi(name: str | None, kind: str) -> str:
    """Return the KPI that `name` means in a scenario of `kind`; by default, its main one."""
    if name is None:
        return next(iter(MEASURES[kind]))
    if name not in MEASURES[kind]:
        raise InputError(f"A {kind} study has no KPI '{name}'. {suggest(name, MEASURES[kind])}")
    return name
