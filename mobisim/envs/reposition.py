"""The repositioning environment: the agent draws idle vehicles from zone to zone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mobisim.engine.taxi.fleet import FleetSimulation
from mobisim.engine.taxi.repositioning import Moves
from mobisim.engine.taxi.views import DispatchView
from mobisim.envs.agent import checked_numbers, unit_box
from mobisim.envs.episodes import Info, load_world
from mobisim.envs.taxi import TaxiEnv, ZoneAgent
from mobisim.scenario.city import City
from mobisim.scenario.draws import Draw


class RepositionAgent(ZoneAgent):
    """Gives each zone a pull. Idle vehicles may leave for neighbours that pull harder."""

    rows = ZoneAgent.rows + 1  # the requests since the last step

    def __init__(self, city: City, every_s: float) -> None:
        super().__init__(city)
        self.action_space, self.every_s = unit_box(self.zones, low=-1), every_s

    def start(self, city: City) -> None:
        super().start(city)
        self._seen: np.ndarray = np.zeros(self.zones)

    def reposition(self, view: DispatchView) -> Moves:
        return self._answer(view)

    def decide(self, view: DispatchView, action: Any) -> Moves:
        pull, neighbours = checked_numbers(action, self.zones), self.layout.neighbours
        chances = (pull[neighbours] - pull[:, None]).clip(min=0) * self.places.is_open
        edges = chances.cumsum(axis=1)
        idle = view.idle
        zone = self._zone_of[view.vehicles.free_node[idle]]
        total = edges[zone, -1]
        marks = view.rng.random(len(idle)) * np.maximum(1.0, total)
        leaving = marks < total
        zone = zone[leaving]
        way = (edges[zone] > marks[leaving, None]).argmax(axis=1)
        return Moves(idle[leaving], self.places.draw(neighbours[zone, way], view))

    def _counts(self, view: DispatchView) -> np.ndarray:
        before, self._seen = self._seen, np.bincount(self._zone_of, view.seen_at_node, self.zones)
        return np.vstack([super()._counts(view), self._seen - before], dtype=np.float32)


class RepositionEnv(TaxiEnv):
    """A step is one round of empty moves, and the rewards add up to the day's `profit`.

    Parameters
    ----------
    scenario, overrides : as for `mobisim.run`.
    dispatch : the policy that matches requests to vehicles.
    every_s : the time between steps.
    shared : the options of `DayEnv`.
    """

    def __init__(
        self,
        scenario: str | Path = "scenarios/nyc_taxi.yaml",
        overrides: Mapping[str, Any] | None = None,
        *,
        dispatch: object = "km",
        every_s: float = 300.0,
        **shared: Any,
    ) -> None:
        world = load_world(scenario, overrides, "taxi", RepositionAgent)
        agent = RepositionAgent(world.city, every_s)
        super().__init__(world, agent, (dispatch, agent), **shared)

    def _start(self, draw: Draw) -> FleetSimulation:
        self._legs, self._cost = 0, 0.0
        self._per_km = self._world.roster.of(self._world.scenario.fleet.size)["cost_per_km"]
        return super()._start(draw)

    def _earned(self, kpis: Info | None) -> float:
        if kpis:  # with the cost of any energy
            return kpis["profit"]
        state = self._simulation.state
        first, self._legs = self._legs, int(state.counts["legs"][0])
        legs = state.legs[first : self._legs]
        length_km = state.stops["length_m"][legs["stop"]] / 1000
        self._cost += float(length_km @ self._per_km[legs["vehicle"]])
        return self._simulation.income - self._cost
