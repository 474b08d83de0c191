"""The streets and rules of a scenario: what a policy may know before the day starts."""

from dataclasses import dataclass, replace

from mobisim.network.distances import Distances, load_distances
from mobisim.network.grid import grid_roads
from mobisim.network.osm import roads_from_file, roads_from_place
from mobisim.network.roads import Roads
from mobisim.network.speeds import Speeds
from mobisim.scenario.settings import Fares, Network, Scenario, Service


@dataclass(frozen=True, eq=False)
class City:
    """Roads, travel times and the rules of service. It holds nothing about demand."""

    roads: Roads
    distances: Distances
    speeds: Speeds
    service: Service
    fares: Fares
    streets: str  # where the roads came from, in words

    def deciding_every(self, batch_s: float) -> "City":
        """Return the same city with another time between decisions."""
        return replace(self, service=self.service.model_copy(update={"batch_s": batch_s}))


def load_city(scenario: Scenario) -> City:
    """Load or build a scenario's streets and distances."""
    roads, streets = load_roads(scenario.network)
    speeds = Speeds.from_kmh(scenario.network.speed_kmh, scenario.demand.start)
    return City(roads, load_distances(roads), speeds, scenario.service, scenario.fares, streets)


def load_roads(network: Network) -> tuple[Roads, str]:
    """Return a network's roads, and where they came from in words."""
    if network.grid:
        return grid_roads(**network.grid.model_dump()), "generated one-way grid, not real streets"
    if network.file:
        return roads_from_file(network.file), network.file.name
    roads = roads_from_place(
        str(network.place), nominatim_url=network.nominatim_url, overpass_url=network.overpass_url
    )
    return roads, f"{network.place}, © OpenStreetMap contributors (ODbL)"
