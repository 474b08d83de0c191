"""The places and rules of a delivery scenario: what a policy may know before the day starts."""

from dataclasses import dataclass

import numpy as np

from mobisim.compiled import read_only
from mobisim.demand.instances.instance import MINUTE_S, Instance
from mobisim.network.distances import Distances
from mobisim.network.roads import Roads
from mobisim.network.speeds import Speeds
from mobisim.scenario.delivery.settings import DeliveryScenario
from mobisim.scenario.sites import nodes_of
from mobisim.scenario.streets import load_roads
from mobisim.scenario.travel import Travel, load_travel
from mobisim.solvers.problem import Rules


@dataclass(frozen=True, eq=False)
class Area:
    """Places, travel times and rules.

    A benchmark instance has no `roads`: its `distances` are seconds, driven at a speed of 1.

    Attributes
    ----------
    node_id : each node's id in the records.
    xy_m : (nodes, 2) positions on a plane.
    depots : nodes.
    metric : whether lengths and positions are really metres.
    """

    node_id: np.ndarray
    xy_m: np.ndarray
    distances: Distances
    speeds: Speeds
    depots: np.ndarray
    rules: Rules
    streets: str
    roads: Roads | None = None
    metric: bool = True
    travel: Travel | None = None

    def from_depots_m(self) -> np.ndarray:
        """Return the road distance from each depot to each node, shape (depots, nodes)."""
        return self.distances.between(self.depots[:, None], np.arange(len(self.node_id)))


def road_area(scenario: DeliveryScenario) -> Area:
    """Load a scenario's streets, and put its depots on them."""
    network, service, costs = scenario.network, scenario.service, scenario.costs
    assert network  # the settings require it
    roads, streets = load_roads(network)
    travel = load_travel(scenario, roads)
    depots = nodes_of(scenario.depots, ["depots"] * len(scenario.depots), roads, network.snap_m)
    idle_return = service.return_when_idle
    if idle_return is None:
        idle_return = scenario.demand.visit_share + scenario.demand.pickup_share < 1
    rules = Rules(
        per_m=costs.per_km / 1000,
        driving_per_s=costs.driving_per_min / MINUTE_S,
        waiting_per_s=costs.waiting_per_min / MINUTE_S,
        late_per_s=costs.late_per_min / MINUTE_S,
        lead_per_s=costs.lead_per_min / MINUTE_S,
        rejection=costs.rejection,
        hard_windows=service.windows == "hard",
        reassign=service.reassign,
        early_returns=service.early_returns,
        return_when_idle=idle_return,
    )
    return Area(
        roads.node_id,
        roads.xy_m,
        travel.distances,
        travel.speeds,
        read_only(depots.astype(np.int64)),
        rules,
        streets,
        roads,
        travel=travel,
    )


def instance_area(instance: Instance, name: str) -> Area:
    """Return a benchmark's own places and rules."""
    homes = np.unique(instance.crews["home"])
    return Area(
        read_only(np.arange(len(instance.xy))),
        read_only(np.ascontiguousarray(instance.xy, np.float64)),
        Distances(read_only(instance.travel_s)),
        Speeds.from_kmh([3.6], 0),
        read_only(homes[homes >= 0]),
        instance.rules,
        f"{name}: {instance.title}, under its own rules",
        metric=instance.metric,
    )
