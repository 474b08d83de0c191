"""A delivery fleet as the route solvers take it: one crew for each spell of a vehicle's work."""

from typing import NamedTuple

import numpy as np

from mobisim.demand.tables import refuse, text_of
from mobisim.scenario.delivery.settings import DeliveryScenario, Vans
from mobisim.scenario.roster import NEVER_S, Roster, roster_of
from mobisim.solvers.problem import new_crews


class Staff(NamedTuple):
    """Crews, the vehicle that each one is, and what the records say of each vehicle besides."""

    crews: np.ndarray
    vehicle: np.ndarray
    columns: dict[str, np.ndarray]


def depot_names(scenario: DeliveryScenario) -> dict[str, int]:
    """Return each depot's row, by the name or number that files call it."""
    names = (depot.name or str(row + 1) for row, depot in enumerate(scenario.depots))
    return {name.strip().casefold(): row for row, name in enumerate(names)}


def staff_of(scenario: DeliveryScenario, depots: np.ndarray) -> Staff:
    """Deal vans and drones out to the depots in turn. Breaks are taken there."""
    fleet, drones, per_km = scenario.fleet, scenario.drones, scenario.costs.per_km
    hours = scenario.demand.start, scenario.demand.end
    roster = roster_of(fleet, per_km, hours, daily=False)
    rows, depot = np.divmod(np.arange(fleet.size), len(depots))  # each depot's take the shifts
    if fleet.types or fleet.file:
        rows, depot = np.arange(fleet.size), _depot_rows(scenario, roster)
    vans, van = _crews(roster, rows, depots[depot], per_km)
    columns = {name: column[rows] for name, column in roster.columns(fleet.size).items()}

    as_vans = Vans(**drones.model_dump(include={"capacity", "shifts"}))
    roster = roster_of(as_vans, per_km, hours, daily=False)
    rows, depot = np.divmod(np.arange(drones.size), len(depots))
    flying, drone = _crews(roster, rows, depots[depot], per_km)
    flying["flight_ms"], flying["charge_s"] = drones.speed_kmh / 3.6, drones.charge_s
    return Staff(np.concatenate([vans, flying]), np.r_[van, fleet.size + drone], columns)


def _crews(
    roster: Roster, rows: np.ndarray, home: np.ndarray, per_km: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the crews of vehicles that are these `rows` of a roster, and each one's vehicle."""
    traits = roster.of(len(rows))[rows]
    stints_s = roster.stints_s[traits["schedule"]]
    works = stints_s[..., 0] < NEVER_S
    works[:, 0] = True
    vehicle, (ready_s, end_s) = np.nonzero(works)[0], stints_s[works].T
    traits, never = traits[vehicle], ready_s == NEVER_S
    crews = new_crews(
        len(vehicle),
        node=home[vehicle],
        home=home[vehicle],
        ready_s=np.where(never, 0, ready_s),
        end_s=np.select([never, end_s == NEVER_S], [-1, np.inf], end_s),
        capacity=traits["capacity"],
        pace=traits["pace"],
        range_m=traits["full_m"] * traits["pace"],
        extra_per_m=(traits["cost_per_km"] - per_km) / 1000,
    )
    return crews, vehicle


def _depot_rows(scenario: DeliveryScenario, roster: Roster) -> np.ndarray:
    size, table, path = scenario.fleet.size, roster.table, scenario.fleet.file
    # Dealing each schedule out by itself gives every depot its share of every type.
    order = np.argsort(roster.of(size)["schedule"], kind="stable")
    dealt = np.argsort(order) % len(scenario.depots)
    if table is None or path is None:
        return dealt
    names, given = depot_names(scenario), text_of(table, "depot")
    rows = given.str.casefold().map(names).to_numpy(float, na_value=np.nan)
    unknown = given.notna().to_numpy() & np.isnan(rows)
    refuse(table, path, unknown, "depot", f"Give one of: {', '.join(names)}.")
    rows = np.resize(rows, size)
    return np.where(np.isnan(rows), dealt, rows).astype(np.int64)
