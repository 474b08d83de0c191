"""Choose a first scenario's demand, hours and fleet from a city's streets and trips."""

import datetime
import math
from typing import Any

import numpy as np

from mobisim.demand.durations import durations_s
from mobisim.demand.generated import Generated
from mobisim.demand.requests import Requests
from mobisim.demand.timeline import midnight_s
from mobisim.demand.trips import TripFile, Trips
from mobisim.network.plane import Plane, great_circle_m
from mobisim.network.roads import Roads
from mobisim.network.speeds import DAY_S, HOUR_S
from mobisim.scenario.history import full_days, is_weekend
from mobisim.scenario.settings import Scenario
from mobisim.scenario.values import MAX_VEHICLES

REQUESTS_PER_NODE = 10  # a day; Manhattan's yellow cabs had about 70
REQUESTS_RANGE = (1000, 500_000)
FEWEST_TO_FIT = 200
FEWEST_TO_CALIBRATE = 200
DETOUR = 1.3  # road distance over straight distance
URBAN_MS = 15 / 3.6
BELIEVABLE_MS = (0.4, 40.0)
BELIEVABLE_SHARE = 0.7
FETCHING_SHARE = 0.25  # the drive to a pickup, against the ride
SEATED_SHARE = 0.99


def generated_keys(scenario: Scenario, roads: Roads, *, chosen: bool) -> dict[str, Any]:
    """Return the keys to add to a scenario with no trips, whose `per_day` may be `chosen`."""
    per_day = _round(np.clip(REQUESTS_PER_NODE * len(roads), *REQUESTS_RANGE))
    if chosen and scenario.demand.per_day:
        per_day = scenario.demand.per_day
    day = Generated(roads, per_day).draw(0, DAY_S, 1.0, np.random.default_rng(0))
    fleet = fleet_size(day, np.full(len(day), np.nan), 1.0, scenario, roads)
    return {"demand.per_day": per_day, "fleet.size": fleet}


def recorded_keys(scenario: Scenario, file: TripFile, trips: Trips) -> dict[str, Any]:
    """Return the keys to add to a scenario that replays `file`, given its sample `trips`.

    Of several days one is replayed, and the others are its history. A single day cannot be both
    learned from and judged on, so days like it are drawn instead.
    """
    demand, timeline = scenario.demand, file.timeline
    requests = trips.requests.later_by(timeline.relative * demand.start)
    duration_s, keys = durations_s(file, trips), dict[str, Any]()
    several = timeline.needs_date(demand.end) and (timeline.length_days > 1 or demand.date)
    if several and not demand.fit:
        keys |= {"demand.date": _usual_day(file, trips), "demand.history": file.path}
    elif not (demand.fit or demand.history) and (
        len(requests) >= FEWEST_TO_FIT or timeline.needs_date(demand.end)
    ):
        keys |= {"demand.trips": None, "demand.fit": file.path}
    if not timeline.relative and not {"start", "end"} & demand.model_fields_set:
        hour = requests.request_s % DAY_S // HOUR_S
        keys |= {"demand.start": int(hour.min()), "demand.end": int(hour.max()) + 1}
    roads = file.reading.ground.roads
    believable = _is_believable(duration_s, _road_m(requests, roads))
    enough = max(FEWEST_TO_CALIBRATE, BELIEVABLE_SHARE * (duration_s > 0).sum())
    if believable.sum() >= enough and "speed_kmh" not in scenario.network.model_fields_set:
        keys["network.calibrate"] = file.path
    days = timeline.length_days * trips.share
    keys["fleet.size"] = fleet_size(requests, duration_s, days, scenario, roads)
    parties = np.nan_to_num(requests.party, nan=1)
    keys["fleet.seats"] = int(np.quantile(parties, SEATED_SHARE).clip(scenario.fleet.seats, 1000))
    return keys


def fleet_size(
    requests: Requests, duration_s: np.ndarray, days: float, scenario: Scenario, roads: Roads
) -> int:
    """Return a fleet that about copes: those busy in a busy hour, and one idle in each district.

    By Little's law, the busy ones are an hour's requests times the hours that each takes.
    `requests` are `days` days' worth, and are timed from any midnight.
    """
    demand, wait_s = scenario.demand, scenario.service.max_wait_s
    road_m = _road_m(requests, roads)
    ride_s = np.where(_is_believable(duration_s, road_m), duration_s, road_m / URBAN_MS)
    fetching_s = np.minimum(wait_s / 2, FETCHING_SHARE * ride_s.mean())
    work_s = ride_s + fetching_s + 2 * scenario.service.stop_s
    clock_s = requests.request_s % DAY_S
    hourly_s = np.bincount((clock_s // HOUR_S).astype(int), work_s, 24) / days
    # A record of a few minutes keeps its vehicles busy for about one ride.
    busy = hourly_s / min(HOUR_S, max(np.ptp(clock_s), work_s.mean(), 1))
    busy *= demand.scale * demand.sample
    busy = busy[np.arange(demand.start // 3600, math.ceil(demand.end / HOUR_S)) % 24]
    district = Plane.around(roads.lonlat).to_metres(roads.lonlat[requests.origin]) // max(
        100, wait_s * URBAN_MS
    )
    districts = len(np.unique(district[:, 0] + 1j * district[:, 1]))
    typical = np.quantile(busy[busy > 0], 0.75) if busy.any() else 0
    return int(min(_round(typical + districts), MAX_VEHICLES))


def _road_m(requests: Requests, roads: Roads) -> np.ndarray:
    """Estimate road distances without routing, which a large map takes minutes to prepare."""
    return DETOUR * great_circle_m(
        roads.lonlat[requests.origin], roads.lonlat[requests.destination]
    )


def _is_believable(duration_s: np.ndarray, road_m: np.ndarray) -> np.ndarray:
    return (road_m > BELIEVABLE_MS[0] * duration_s) & (road_m < BELIEVABLE_MS[1] * duration_s)


def _usual_day(file: TripFile, trips: Trips) -> datetime.date:
    """Return the last full weekday, which has the most history before it."""
    clock_s = file.timeline.clock_s[trips.requests.request_id]
    usable = {
        day: int(((clock_s >= midnight_s(day)) & (clock_s < midnight_s(day) + DAY_S)).sum())
        for day in file.timeline.days
    }
    days = full_days({day: n for day, n in usable.items() if n} or usable, file.timezone)
    weekdays = [day for day in days if not is_weekend(day)] or days or list(usable)
    usual = np.median([usable[day] for day in weekdays])
    return max(day for day in weekdays if usable[day] >= 0.9 * usual)  # not a holiday


def _round(count: float) -> float:
    """Round up to two figures, since the estimate has no more."""
    step = 10 ** max(0, math.floor(math.log10(max(count, 1))) - 1)
    return max(1, math.ceil(count / step) * step)
