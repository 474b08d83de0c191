"""The state of a taxi simulation, as arrays that kernels advance."""

from typing import NamedTuple

import numpy as np

from mobisim.compiled import FALSE, NONE, TRUE, lean_kernel, record, shared_kernel
from mobisim.engine.plans import LEG, STOP, parked
from mobisim.scenario.city import City
from mobisim.scenario.day import Day
from mobisim.scenario.travel import delay_factors

STATUSES = ("open", "served", "no_vehicle", "not_matched", "cancelled", "party_too_large")
OPEN, SERVED, NO_VEHICLE, NOT_MATCHED, CANCELLED, PARTY_TOO_LARGE = range(len(STATUSES))
LEG_KINDS = ("pickup", "ride", "reposition", "diverted", "charger")
TO_PICKUP, TO_DROPOFF, REPOSITIONING, DIVERTED, TO_CHARGER = range(len(LEG_KINDS))

REQUEST = record(
    request_s="f8",
    latest_s="f8",  # the end of the pickup window
    cancel_s="f8",  # when the rider gives up if still unassigned
    offer_s="f8",  # when dispatch starts to consider it
    news_s="f8",  # when it was offered, or a driver last declined it
    assigned_s="f8",
    fare="f8",
    direct_m="f8",
    origin="i4",
    destination="i4",
    party="i4",
    vehicle="i4",
    number="i4",  # its own row
    declined="i4",  # the last of its rows in `declines`
    status="i1",
    booked="?",
    had_candidate="?",
    out_of_reach="?",  # the last search found nobody, so only newly free vehicles can help
)
# What only some fleets need of a vehicle, kept apart so that the others' scans stay short.
DRIVER = record(
    pace="f8",
    range_m="f8",  # what is left when its plan ends
    full_m="f8",
    low_m="f8",  # with less than this to spare, it takes no rider until it has charged
    battery_kwh="f8",
    cost_per_km="f8",
    from_s="f8",  # its present or next spell of work
    until_s="f8",
    off_s="f8",  # the time off duty before that
    overrun_s="f8",  # how much later than expected its plan will end
    income="f8",
    schedule="i4",
    stint="i4",
    routed="?",  # it has a shared route, which may still change
)
DECLINE = record(request="i4", vehicle="i4", earlier="i4")
SESSION = record(plug_s="f8", unplug_s="f8", kwh="f8", cost="f8", stop="i4", charger="i4")
COUNTS = record(
    offered="i8", open="i8", stops="i8", legs="i8", declines="i8", sessions="i8", income="f8"
)


class State(NamedTuple):
    """Arrays of records. `counts[0]` says how much of those that fill up is in use."""

    requests: np.ndarray
    stops: np.ndarray  # request r's pickup is stop 2r, its drop-off 2r + 1; then the others
    vehicles: np.ndarray
    drivers: np.ndarray
    counts: np.ndarray
    seen_at_node: np.ndarray  # requests offered so far, by origin
    offer_order: np.ndarray
    open: np.ndarray  # waiting requests, earliest `request_s` first
    legs: np.ndarray
    declines: np.ndarray
    delays: np.ndarray  # factors on the way to each request's stops; empty if there are none

    def with_spare_stops(self, spare: int) -> "State":
        """Return the state with room for `spare` more stops that are no request's."""
        if (needed := self.counts["stops"][0] + spare) <= len(self.stops):
            return self
        return self._replace(stops=grown(self.stops, needed), legs=grown(self.legs, needed))

    def with_spare_declines(self, spare: int) -> "State":
        """Return the state with room to note `spare` more refusals."""
        if (needed := self.counts["declines"][0] + spare) <= len(self.declines):
            return self
        return self._replace(declines=grown(self.declines, needed))


def grown(array: np.ndarray, needed: int) -> np.ndarray:
    """Return `array`, or a longer copy if it has fewer than `needed` rows."""
    if needed <= len(array):
        return array
    longer = np.zeros(needed + len(array) // 2, array.dtype)
    longer[: len(array)] = array
    return longer


def initial_state(day: Day, city: City) -> State:
    """Lay out a day before anything has happened."""
    count, traits = len(day.requests), day.roster.of(len(day.start_nodes))
    requests = _requests(day, city)
    too_large = day.requests.party > traits["seats"].max(initial=day.roster.traits["seats"][0])
    requests["status"] = np.where(too_large, PARTY_TOO_LARGE, OPEN)
    drivers = np.zeros(len(traits), DRIVER)
    for name in ("pace", "full_m", "battery_kwh", "cost_per_km", "schedule"):
        drivers[name] = traits[name]
    drivers["range_m"] = traits["full_m"] * traits["start_charge"]
    drivers["from_s"], drivers["until_s"] = day.roster.stints_s[traits["schedule"], 0].T
    vehicles = parked(day.start_nodes)
    vehicles["seats"] = traits["seats"]
    vehicles["free_s"] = drivers["off_s"] = drivers["from_s"]
    counts = np.zeros(1, COUNTS)
    counts["stops"] = 2 * count
    return State(
        requests,
        np.zeros(2 * count, STOP),
        vehicles,
        drivers,
        counts,
        np.zeros(len(city.roads), np.int64),
        np.argsort(requests["offer_s"], kind="stable").astype(np.int32),
        np.zeros(count, np.int32),
        np.zeros(2 * count, LEG),
        np.zeros(0, DECLINE),
        delay_factors(day.delay_cv, day.draw, count, 2).ravel(),
    )


def _requests(day: Day, city: City) -> np.ndarray:
    given, service, travel = day.requests, city.service, city.travel
    requests, request_s = np.zeros(len(given), REQUEST), given.request_s
    for name in ("request_s", "fare", "origin", "destination"):
        requests[name] = getattr(given, name)
    early_s = (request_s - service.booking_lead_s).clip(min=0)
    requests["offer_s"] = requests["news_s"] = np.where(day.booked, early_s, request_s)
    requests["number"] = np.arange(len(given))
    requests["party"] = given.party.clip(max=np.iinfo(np.int32).max)
    requests["latest_s"] = request_s + service.max_wait_s
    requests["cancel_s"] = request_s + given.patience_s
    requests["assigned_s"], requests["booked"] = np.nan, day.booked
    requests["vehicle"] = requests["declined"] = NONE
    requests["direct_m"] = day.direct_m
    if travel.true_lengths:
        requests["direct_m"] = travel.distances.between(given.origin, given.destination)
    return requests


@shared_kernel
def update_open(state: State, now_s: float) -> int:
    """Admit requests that are due, close those that have ended, and count the rest."""
    requests, waiting, counts = state.requests, state.open, state.counts[0]
    first = counts.offered
    while counts.offered < len(requests):
        request = requests[state.offer_order[counts.offered]]
        if request.offer_s > now_s:
            break
        counts.offered += 1
        state.seen_at_node[request.origin] += 1
    size, new = counts.open, state.offer_order[first : counts.offered]
    for booked in (TRUE, FALSE):  # each kind is offered in order, but bookings earlier
        size = _merge(requests, new, booked, waiting, size)

    kept = 0
    for position in range(size):
        request = requests[waiting[position]]
        if request.status != OPEN:
            continue
        if now_s <= min(request.latest_s, request.cancel_s):
            waiting[kept] = waiting[position]
            kept += 1
        elif request.cancel_s < request.latest_s:
            request.status = CANCELLED
        else:
            request.status = NOT_MATCHED if request.had_candidate else NO_VEHICLE
    counts.open = kept
    return kept


@lean_kernel
def _merge(
    requests: np.ndarray, new: np.ndarray, booked: bool, waiting: np.ndarray, size: int
) -> int:
    """Merge the `new` requests of one kind into the first `size` waiting; return the new size."""
    added = 0
    for index in new:
        added += requests[index].booked == booked
    old, place = size - 1, size + added - 1
    for index in new[::-1]:
        if requests[index].booked == booked:
            while old >= 0 and waiting[old] > index:
                waiting[place] = waiting[old]
                old, place = old - 1, place - 1
            waiting[place] = index
            place -= 1
    return size + added
