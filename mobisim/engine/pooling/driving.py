"""Drive along shared routes, node by node, so that a vehicle can always turn at its next."""

from mobisim.compiled import lean_kernel, shared_kernel
from mobisim.engine.plans import append_stop
from mobisim.engine.pooling.state import Pool
from mobisim.engine.taxi.cruising import Streets
from mobisim.engine.taxi.rides import delay_factor
from mobisim.engine.taxi.state import DIVERTED, State
from mobisim.network.distances import road_m
from mobisim.network.hops import next_hop
from mobisim.network.speeds import arrival_s, departure_s
from mobisim.solvers.insertion import remove
from mobisim.solvers.problem import Problem
from mobisim.solvers.timing import LENIENT, walk


@shared_kernel
def drive(state: State, pool: Pool, streets: Streets, now_s: float) -> None:
    """Make every stop reached by `now_s`, and go on to the first node not yet passed."""
    for vehicle in range(len(pool.crews)):
        crew, progress = pool.crews[vehicle], pool.progress[vehicle]
        while pool.plans.length[vehicle] and crew.ready_s <= now_s:
            stop = pool.plans.stops[vehicle, 0]
            order = pool.orders[max(stop, ~stop)]
            target, record = (
                (order.origin, 2 * ~stop) if stop < 0 else (order.destination, 2 * stop + 1)
            )
            left_m = road_m(streets.distances, crew.node, target)
            if not progress.under_way:
                if stop < 0 and order.ready_s > crew.ready_s:  # sets out no sooner than it must
                    needed_s = departure_s(streets.speeds, order.ready_s, left_m * crew.pace)
                    crew.ready_s = max(crew.ready_s, min(needed_s, now_s))
                    if needed_s > now_s:
                        break
                progress.depart_s, progress.length_m = crew.ready_s, 0.0
            if crew.node == target:
                _call(state, pool, vehicle, stop, record)
                continue
            if crew.ready_s == now_s:
                break
            crew.node = next_hop(streets.exits, streets.distances, crew.node, target)[0]
            # Taken as a difference, the hops add up to exactly the length that was planned.
            hop_m = left_m - road_m(streets.distances, crew.node, target)
            stretched_m = hop_m * crew.pace * delay_factor(state, record)
            crew.ready_s = arrival_s(streets.speeds, crew.ready_s, stretched_m)
            crew.range_m -= hop_m * crew.pace
            progress.length_m, progress.under_way = progress.length_m + hop_m, True


@shared_kernel
def _call(state: State, pool: Pool, vehicle: int, stop: int, record: int) -> None:
    crew, route, index = pool.crews[vehicle], pool.plans.stops[vehicle], max(stop, ~stop)
    order, count = pool.orders[index], remove(route, pool.plans.length[vehicle], 0)
    _end_leg(state, pool, vehicle, record)
    if stop < 0:
        for other in route[:count]:
            if other >= 0 and pool.orders[other].aboard:
                pool.riders[other].shared = pool.riders[index].shared = True
    change, order.aboard = 1 if stop < 0 else -1, True
    crew.aboard, crew.load = crew.aboard + change, crew.load + change * order.size
    crew.ready_s = max(crew.ready_s, order.ready_s) + order.service_s
    pool.plans.length[vehicle] = count
    if not count:
        note_end(state, pool, vehicle, crew.node, crew.ready_s, 0.0)


@shared_kernel
def _end_leg(state: State, pool: Pool, vehicle: int, record: int) -> None:
    progress, stop, moving = pool.progress[vehicle], state.stops[record], state.vehicles[vehicle]
    stop.node, stop.length_m = pool.crews[vehicle].node, progress.length_m
    stop.depart_s, stop.arrive_s = progress.depart_s, pool.crews[vehicle].ready_s
    route_end, progress.under_way = moving.free_node, False
    append_stop(state.stops, record, moving, moving.free_s)
    moving.free_node = route_end


@lean_kernel
def turn(state: State, pool: Pool, vehicle: int) -> None:
    """End a vehicle's leg at its next node, as it is now bound elsewhere."""
    if pool.progress[vehicle].under_way:
        counts = state.counts[0]
        state.stops[counts.stops].kind = DIVERTED
        _end_leg(state, pool, vehicle, counts.stops)
        counts.stops += 1


@shared_kernel
def note_end(state: State, pool: Pool, vehicle: int, node: int, end_s: float, way_m: float) -> None:
    """Record where and when a vehicle's route ends, and how long it is, for others to see."""
    moving, driver, crew = state.vehicles[vehicle], state.drivers[vehicle], pool.crews[vehicle]
    moving.free_node, moving.free_s = node, max(end_s, driver.from_s)
    driver.range_m, driver.routed = (
        (crew.range_m - way_m) / crew.pace,
        pool.plans.length[vehicle] > 0,
    )


@shared_kernel
def retime(problem: Problem, state: State, pool: Pool, vehicle: int) -> None:
    """Time a vehicle's route afresh, and note its end. The desk is left with its trace."""
    trace, crew, count = pool.desk.trace, pool.crews[vehicle], pool.plans.length[vehicle]
    walk(problem, vehicle, pool.plans.stops[vehicle], count, trace, LENIENT)
    node = trace[count - 1].node if count else crew.node
    way_m = 0.0
    for step in trace[:count]:
        way_m += step.length_m
    note_end(state, pool, vehicle, node, trace[count].depart_s, way_m)


@shared_kernel
def muster(problem: Problem, state: State, pool: Pool, now_s: float) -> None:
    """Start the crews of vehicles with no route from where they are, and excuse known delays."""
    for vehicle in range(len(pool.crews)):
        crew, moving, driver = pool.crews[vehicle], state.vehicles[vehicle], state.drivers[vehicle]
        count = pool.plans.length[vehicle]
        if not count:
            crew.node, crew.ready_s = moving.free_node, max(now_s, moving.free_s)
            crew.range_m, crew.end_s = driver.range_m * crew.pace, driver.until_s
            continue
        if len(state.delays):
            retime(problem, state, pool, vehicle)
            for position, stop in enumerate(pool.plans.stops[vehicle, :count]):
                order, event_s = pool.orders[max(stop, ~stop)], pool.desk.trace[position].event_s
                if stop < 0:
                    order.pickup_limit_s = max(state.requests[~stop].latest_s, event_s)
                else:
                    order.limit_s = max(order.limit_s, event_s)
            crew.end_s = max(crew.end_s, pool.desk.trace[count].depart_s)
        moving.free_s = max(moving.free_s, crew.ready_s)
