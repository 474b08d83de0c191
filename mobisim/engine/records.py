"""The tables that a finished simulation leaves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mobisim.engine.simulation import Simulation
from mobisim.engine.state import SERVED, STATUSES


@dataclass(frozen=True, eq=False)
class Records:
    """One row for each request, each movement and each vehicle. Nodes carry the graph's ids."""

    requests: pd.DataFrame
    legs: pd.DataFrame
    vehicles: pd.DataFrame


def records_of(simulation: Simulation) -> Records:
    """Tabulate a simulation that has run."""
    day, node_id = simulation.day, simulation.city.roads.node_id
    vehicles = {
        "vehicle_id": np.arange(len(day.start_nodes)),
        "start_node": node_id[day.start_nodes],
        "seats": day.seats,
    }
    return Records(_requests(simulation), _legs(simulation), pd.DataFrame(vehicles))


def _labels(codes: np.ndarray, names: tuple[str, ...]) -> pd.api.extensions.ExtensionArray:
    return pd.array(names, dtype="str").take(codes)


def _requests(simulation: Simulation) -> pd.DataFrame:
    day, node_id = simulation.day, simulation.city.roads.node_id
    requests, arrive_s = simulation.state.requests, simulation.state.stops["arrive_s"]
    served = requests["status"] == SERVED
    columns = {
        "request_id": day.requests.request_id,
        "request_s": day.requests.request_s,
        "origin_node": node_id[day.requests.origin],
        "destination_node": node_id[day.requests.destination],
        "status": _labels(requests["status"], STATUSES),
        "vehicle_id": pd.arrays.IntegerArray(requests["vehicle"].astype(np.int64), ~served),
        "assigned_s": requests["assigned_s"].copy(),
        "pickup_s": np.where(served, np.maximum(arrive_s[::2], day.requests.request_s), np.nan),
        "dropoff_s": np.where(served, arrive_s[1::2], np.nan),
        "fare": day.requests.fare,
        "direct_m": day.direct_m,
        "party": requests["party"].copy(),
        "patience_s": day.requests.patience_s,
        "booked": day.booked,
    }
    return pd.DataFrame(columns)


def _legs(simulation: Simulation) -> pd.DataFrame:
    state, node_id = simulation.state, simulation.city.roads.node_id
    legs = state.legs[: state.counts["legs"][0]]
    # NumPy sorts 16-bit keys by radix, several times faster than wider ones.
    vehicle = legs["vehicle"].astype(np.min_scalar_type(len(state.vehicles)))
    legs = legs.take(np.argsort(vehicle, kind="stable"))
    stops = state.stops.take(legs["stop"])
    columns = {
        "vehicle_id": legs["vehicle"].astype(np.int64),
        "kind": _labels(legs["stop"] % 2, ("pickup", "ride")),
        "from_node": node_id[legs["from_node"]],
        "to_node": node_id[stops["node"]],
        "start_s": stops["depart_s"],
        "end_s": stops["arrive_s"],
        "length_m": stops["length_m"],
        "onboard": legs["onboard"],
        "request_id": simulation.day.requests.request_id[legs["stop"] // 2],
    }
    return pd.DataFrame(columns)
