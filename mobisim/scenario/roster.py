"""Each vehicle of a fleet: its traits, and the hours that it works."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mobisim.compiled import read_only, record
from mobisim.demand.tables import text_of
from mobisim.errors import InputError, suggest
from mobisim.network.speeds import DAY_S
from mobisim.scenario.validation import validate
from mobisim.scenario.values import MAX_END_S
from mobisim.scenario.vehicle_file import read_vehicles
from mobisim.scenario.vehicle_settings import Mixed

NEVER_S = 2.0 * MAX_END_S  # later than any day can last
KWH_PER_KM = 0.2
TRAITS = record(
    seats="f8",
    capacity="f8",
    cost_per_km="f8",
    pace="f8",  # times as long as the city's speeds say
    full_m="f8",  # its range when full
    start_charge="f8",
    battery_kwh="f8",  # 0 unless it is electric
    schedule="i4",
)

Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Roster:
    """A pattern of vehicles, which a larger fleet repeats and a smaller one cuts short.

    Attributes
    ----------
    traits, types : (pattern,) records, and the names of their types if they have any.
    stints_s : (schedules, most + 1, 2) when work starts and stops, padded with `NEVER_S`.
    table : the file that listed them, if one did.
    """

    traits: np.ndarray
    types: np.ndarray | None
    stints_s: np.ndarray
    table: pd.DataFrame | None = None

    def of(self, vehicles: int) -> np.ndarray:
        """Return the traits of a fleet of this size."""
        return self.traits.take(np.arange(vehicles) % len(self.traits))

    @property
    def has_shifts(self) -> bool:
        """Whether any vehicle is ever off duty."""
        return bool((self.stints_s[:, 0] != (0, NEVER_S)).any())

    def columns(self, vehicles: int) -> dict[str, np.ndarray]:
        """Return what the records say of each vehicle, where the scenario has anything to say."""
        columns = {}
        if self.types is not None:
            columns["type"] = np.resize(self.types, vehicles)
        if self.table is not None and "name" in self.table:
            columns["name"] = np.resize(text_of(self.table, "name").fillna("").to_numpy(), vehicles)
        traits = self.of(vehicles)
        columns["cost_per_km"], columns["speed_factor"] = traits["cost_per_km"], 1 / traits["pace"]
        if np.isfinite(traits["full_m"]).any():
            columns["range_km"] = traits["full_m"] / 1000
        if self.has_shifts:
            spelled = [
                " ".join(f"{start:.0f}-{end:.0f}" for start, end in stints if start < NEVER_S)
                for stints in self.stints_s
            ]
            columns["stints_s"] = np.array(spelled, object)[traits["schedule"]]
        return columns


def roster_of(fleet: Mixed, cost_per_km: float, hours: Span, *, daily: bool) -> Roster:
    """Lay out a scenario's fleet for the clock times `hours`. With `daily`, shifts recur."""
    usual: dict[str, Any] = {"cost_per_km": cost_per_km} | _stated(fleet, fleet.TRAITS)
    kinds = {kind.name.casefold(): usual | _stated(kind, fleet.TRAITS) for kind in fleet.types}
    table, names = None, [kind.name for kind in fleet.types]
    if fleet.file:
        table, rows, places, which = read_vehicles(fleet.file)
        names = [row.pop("type", "") for row in rows]
        models = [
            usual | _listed(fleet, row, place, kinds, name)
            for row, place, name in zip(rows, places, names, strict=True)
        ]
    else:
        models = list(kinds.values()) or [usual]
        which = _interleaved([kind.count for kind in fleet.types] or [1])
    # The vehicles of one model take its shifts in turn.
    turns = np.array([len(model.get("shifts") or [0]) for model in models])
    if not fleet.file:
        which = np.resize(which, min(len(which) * np.lcm.reduce(turns), max(len(which), 10**6)))
    turn = pd.Series(which).groupby(which).cumcount().to_numpy() % turns[which]
    schedules = [
        _stints(shifts, model.get("breaks", ()), hours, daily)
        for model in models
        for shifts in [[shift] for shift in model.get("shifts", ())] or [model.get("own", ())]
    ]
    traits = np.array([_traits(model) for model in models], TRAITS)[which]
    traits["schedule"] = (np.cumsum(turns) - turns)[which] + turn
    stints_s = np.full((len(schedules), 1 + max(map(len, schedules)), 2), NEVER_S)
    for row, stints in enumerate(schedules):
        stints_s[row, : len(stints)] = np.reshape(stints, (-1, 2))
    types = np.array(names, object)[which] if any(names) else None
    return Roster(read_only(traits), types, read_only(stints_s), table)


def _stated(section: Any, traits: type[Any]) -> dict[str, Any]:
    values = {name: getattr(section, name) for name in traits.model_fields}
    return {name: value for name, value in values.items() if value not in (None, ())}


def _listed(
    fleet: Mixed, row: dict[str, Any], place: str, kinds: dict[str, dict[str, Any]], name: str
) -> dict[str, Any]:
    """Check a file's row, and fill it in from its type. It works all the shifts that it lists."""
    if kinds and name and name.casefold() not in kinds:
        raise InputError(f"{place}: type '{name}' is not in fleet.types. {suggest(name, kinds)}")
    if "seats" in fleet.TRAITS.model_fields and "capacity" in row:
        row.setdefault("seats", row.pop("capacity"))
    own = _stated(validate(fleet.TRAITS, row, place), fleet.TRAITS)
    if "shifts" in own:
        own |= {"own": own["shifts"], "shifts": ()}
    return kinds.get(name.casefold(), {}) | own


def _interleaved(counts: list[int]) -> np.ndarray:
    """Order the vehicles of several types so that any first few have about the whole's mix."""
    position = np.concatenate([(np.arange(count) + 0.5) / max(1, count) for count in counts])
    return np.repeat(np.arange(len(counts)), counts)[np.argsort(position, kind="stable")]


def _traits(model: dict[str, Any]) -> tuple[float, ...]:
    battery_kwh, range_km = model.get("battery_kwh", 0.0), model.get("range_km", np.inf)
    if battery_kwh:
        by_consumption_km = battery_kwh / model.get("kwh_per_km", KWH_PER_KM)
        if (
            "range_km" in model
            and "kwh_per_km" in model
            and abs(range_km / by_consumption_km - 1) > 0.01
        ):
            raise InputError("fleet: with battery_kwh, give kwh_per_km or range_km, not both.")
        range_km = model.get("range_km", by_consumption_km)
    return (
        model.get("seats", 0),
        model.get("capacity", np.inf),
        model["cost_per_km"],
        1 / model.get("speed_factor", 1.0),
        1000 * range_km,
        model.get("start_charge", 1.0) if battery_kwh else 1.0,
        battery_kwh,
        0,
    )


def _stints(shifts: Any, breaks: Any, hours: Span, daily: bool) -> list[Span]:
    """Return the unbroken spells of work, in seconds from the scenario's start."""
    start_s, end_s = hours

    def recurring(spans: Any) -> np.ndarray:
        spans = np.reshape(spans, (-1, 2)).astype(float)
        days = np.arange(-1, end_s // DAY_S + 2) if daily and (spans[:, 0] < DAY_S).all() else [0]
        return (spans + DAY_S * np.reshape(days, (-1, 1, 1))).reshape(-1, 2) - start_s

    on, off = recurring(shifts) if shifts else np.array([[0.0, NEVER_S]]), recurring(breaks)
    edges = np.unique(np.r_[0, on.ravel(), off.ravel()].clip(min=0))

    def covered(spans: np.ndarray) -> np.ndarray:
        return ((spans[:, :1] <= edges) & (edges < spans[:, 1:])).sum(axis=0) > 0

    changes = np.flatnonzero(np.diff(covered(on) & ~covered(off), prepend=False))
    return [(first, last) for first, last in edges[changes].reshape(-1, 2).tolist()]
