"""The KPIs that a study compares: what each is called, and which way is better."""

import math
from typing import NamedTuple

from mobisim.errors import InputError, suggest

MORE, NEITHER, LESS = 1, 0, -1


class Measure(NamedTuple):
    """A KPI. Its `unit` is ``%`` for a share from 0 to 1."""

    title: str
    better: int
    unit: str = ""

    def amount(self, value: float, sign: str = "") -> str:
        """Spell a value, or with `sign` ``+`` a difference. Shares are in percent."""
        if math.isnan(value) or not value:
            return "n/a" if value else "0"
        value *= 100 if self.unit == "%" else 1
        return f"{value:{sign},.0f}" if abs(value) >= 99.95 else f"{value:{sign}.3g}"

    def level(self, value: float) -> str:
        """Spell a value with its unit."""
        unit = self.unit if self.unit in ("", "%") else f" {self.unit}"
        return self.amount(value) + ("" if math.isnan(value) else unit)

    def change(self, value: float, sign: str = "+") -> str:
        """Spell a difference with its unit."""
        unit = "points" if self.unit == "%" else self.unit
        return f"{self.amount(value, sign)} {'' if math.isnan(value) else unit}".strip()


_SHARED = {
    "served": Measure("the number served", MORE),
    "wait_mean_s": Measure("the mean wait", LESS, "s"),
    "wait_p95_s": Measure("the 95th percentile of waits", LESS, "s"),
    "distance_km": Measure("the distance driven", NEITHER, "km"),
}
# Only some taxi runs have these, and a study lists those that any of its runs has.
OPTIONAL = {
    "delay_mean_s": Measure("the mean delay", LESS, "s"),
    "pooled_share": Measure("the share of rides that are shared", NEITHER, "%"),
    "occupancy": Measure("occupancy", NEITHER),
    "saved_km": Measure("the distance saved by sharing", MORE, "km"),
    "energy_kwh": Measure("the energy used", LESS, "kWh"),
    "energy_cost": Measure("the cost of energy", LESS),
    "queue_mean_s": Measure("the mean queue at a charger", LESS, "s"),
    "missed_pickups": Measure("the number of pickups past the wait limit", LESS),
    "declines": Measure("the number of matches declined", LESS),
}
# A kind's first KPI decides the verdict, unless the study names another.
MEASURES = {
    "taxi": {
        "adi": Measure("driver income (ADI)", MORE),
        "orr": Measure("the order response rate (ORR)", MORE, "%"),
        "profit": Measure("profit", MORE),
        **_SHARED,
        "wait_median_s": Measure("the median wait", LESS, "s"),
        "response_mean_s": Measure("the mean response time", LESS, "s"),
        "utilisation": Measure("utilisation", NEITHER, "%"),
        "empty_km": Measure("empty distance", LESS, "km"),
        "empty_share": Measure("the empty share of distance", LESS, "%"),
        "reposition_km": Measure("repositioning distance", NEITHER, "km"),
        "income_gini": Measure("the Gini coefficient of drivers' income", LESS),
        **OPTIONAL,
    },
    "delivery": {
        "cost": Measure("cost", LESS),
        "orr": Measure("the share served", MORE, "%"),
        "demand_served": Measure("the share of demand served", MORE, "%"),
        **_SHARED,
        "late_orders": Measure("the number of late orders", LESS),
        "late_mean_s": Measure("mean lateness", LESS, "s"),
        "late_max_s": Measure("the greatest lateness", LESS, "s"),
        "click_to_door_mean_s": Measure("the mean time from order to door", LESS, "s"),
        "click_to_door_p95_s": Measure("the 95th percentile of order to door", LESS, "s"),
        "driving_s": Measure("driving time", NEITHER, "s"),
        "trips": Measure("the number of trips", NEITHER),
        **{
            f"cost_{part}": Measure(f"the cost of {part.replace('_', ' ')}", LESS)
            for part in ("driving", "waiting", "lateness", "lead_time", "rejection")
        },
    },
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
