"""The tables that a finished taxi simulation leaves."""

import numpy as np
import pandas as pd

from mobisim.engine.records import Records, labels, leg_columns
from mobisim.engine.taxi.simulation import TaxiSimulation
from mobisim.engine.taxi.state import SERVED, STATUSES


def records_of(simulation: TaxiSimulation) -> Records:
    """Tabulate a simulation that has run."""
    day, node_id = simulation.day, simulation.city.roads.node_id
    vehicles = {
        "vehicle_id": np.arange(len(day.start_nodes)),
        "start_node": node_id[day.start_nodes],
        "seats": day.seats,
    }
    return Records(_requests(simulation), _legs(simulation), pd.DataFrame(vehicles))


def _requests(simulation: TaxiSimulation) -> pd.DataFrame:
    day, node_id = simulation.day, simulation.city.roads.node_id
    requests = simulation.state.requests
    arrive_s = simulation.state.stops["arrive_s"][: 2 * len(requests)]
    served = requests["status"] == SERVED
    columns = {
        "request_id": day.requests.request_id,
        "request_s": day.requests.request_s,
        "origin_node": node_id[day.requests.origin],
        "destination_node": node_id[day.requests.destination],
        "status": labels(requests["status"], STATUSES),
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


def _legs(simulation: TaxiSimulation) -> pd.DataFrame:
    columns, stop = leg_columns(simulation.state, simulation.city.roads.node_id)
    request_id = simulation.day.requests.request_id
    if (moves := stop >= 2 * len(request_id)).any():
        rows = np.where(moves, -1, stop // 2)
        columns["request_id"] = pd.array(request_id).take(rows, allow_fill=True)
    else:
        columns["request_id"] = request_id[stop // 2]
    columns["kind"] = labels(np.where(moves, 2, stop % 2), ("pickup", "ride", "reposition"))
    return pd.DataFrame(columns)
