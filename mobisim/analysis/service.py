"""How well requests were served: overall, by hour and by zone."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mobisim.analysis.fleet import driving, spread, with_profit
from mobisim.analysis.places import places_of
from mobisim.analysis.sources import (
    Run,
    customer_nodes,
    is_delivery,
    last_event_s,
    opening_s,
)
from mobisim.analysis.zoning import ZoneChoice, zoning_of
from mobisim.network.speeds import HOUR_S

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def request_times(run: Run) -> pd.DataFrame:
    """Return each request's waits in seconds, which are empty unless it was served.

    `response_s` runs from the request to the assignment, and `pickup_s` from then to the pickup.
    Together they are `wait_s`.
    """
    requests = run.requests
    wait_s = requests.pickup_s - requests.request_s
    response_s = (requests.assigned_s - requests.request_s).clip(lower=0).where(wait_s.notna())
    times = {"response_s": response_s, "pickup_s": wait_s - response_s, "wait_s": wait_s}
    return pd.DataFrame(times | {"click_to_door_s": requests.dropoff_s - requests.request_s})


def _service(run: Run, group: np.ndarray, groups: int) -> pd.DataFrame:
    """Summarise the requests of each group from 0 to `groups`; those of group -1 are left out."""
    requests, served = run.requests, run.requests.status == "served"
    sums = {"requests": 1, "served": served, "unserved": ~served}
    if is_delivery(run):
        sums["late_orders"] = requests.late_s > 0
    else:
        sums["adi"] = requests.fare.where(served, 0.0)
    table = pd.DataFrame(sums).groupby(group).sum().reindex(range(groups), fill_value=0)
    table.insert(3, "orr", table.served / table.requests)
    times = request_times(run).groupby(group)
    for name in ("response", "pickup", "wait"):
        table[f"{name}_mean_s"] = times[f"{name}_s"].mean()
    table["wait_p95_s"] = times.wait_s.quantile(0.95)
    if is_delivery(run):
        table["click_to_door_mean_s"] = times.click_to_door_s.mean()
        table["click_to_door_p95_s"] = times.click_to_door_s.quantile(0.95)
    return table


def overall(run: Run) -> pd.DataFrame:
    """Return one row for the whole day, with the columns of `by_hour`."""
    table = _service(run, np.zeros(len(run.requests), int), 1).assign(**driving(run).sum())
    return with_profit(table, "adi").set_axis(pd.Index([run.kpis["policy"]], name="policy"))


def by_hour(run: Run) -> pd.DataFrame:
    """Return service and driving for each hour of the clock, counting on past midnight.

    A request counts in the hour in which it was made. A leg is shared among the hours it spans.
    """
    first, late_s = divmod(opening_s(run), HOUR_S)
    hour = ((run.requests.request_s.to_numpy().clip(min=0) + late_s) // HOUR_S).astype(int)
    hours = max(hour.max(initial=0) + 1, int(np.ceil((last_event_s(run) + late_s) / HOUR_S)))
    table, edges_s = _service(run, hour, hours), np.arange(hours + 1) * HOUR_S - late_s
    start_s, end_s = run.legs.start_s.to_numpy(), run.legs.end_s.to_numpy()
    for name, amounts in driving(run).items():
        table[name] = spread(start_s, end_s, amounts.to_numpy(), edges_s)
    return with_profit(table, "adi").set_axis(pd.Index(table.index + int(first), name="hour"))


def by_zone(run: Run, *, zones: ZoneChoice = None) -> "GeoDataFrame":
    """Return service in each zone that had a request: by riders' origins, or orders' customers.

    `zones` is a file of polygons or an H3 resolution. By default it is the scenario's polygons,
    or else hexagons; `attrs["zones"]` says which.
    """
    places = places_of(run)
    shapes, of_node, description = zoning_of(run, places, zones)
    rows = places.rows(customer_nodes(run))
    table = _service(run, np.where(rows < 0, -1, of_node[rows]), len(shapes))
    joined = shapes.join(table.set_axis(shapes.index))[["name", *table, "geometry"]]
    joined = joined[joined.requests > 0].rename_axis("zone")
    joined.attrs["zones"] = description
    return joined
