"""A place that a scenario names, such as a depot or a charger."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from mobisim.errors import InputError
from mobisim.network.roads import NO_NODE, Roads
from mobisim.scenario.values import NodeId, Section


class Site(Section):
    name: Annotated[str, BeforeValidator(str)] | None = None
    lon: float | None = Field(None, ge=-180, le=180)
    lat: float | None = Field(None, ge=-90, le=90)
    node: NodeId | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.lon, self.lat].count(None) != (0 if self.node is None else 2):
            raise ValueError("give lon and lat, or node")
        return self


def nodes_of(
    sites: Sequence[Site], sources: Sequence[str], roads: Roads, snap_m: float
) -> np.ndarray:
    """Return each site's node. `sources` say where each was written."""
    nodes = roads.find(np.array([site.node or 0 for site in sites], np.int64))
    if placed := [row for row, site in enumerate(sites) if site.node is None]:
        lonlat = np.array([(sites[row].lon, sites[row].lat) for row in placed])
        nodes[placed] = roads.snap(lonlat, snap_m)
    if (nodes == NO_NODE).any():
        site = sites[row := int(nodes.argmin())]
        problem = (
            f"no road lies within {snap_m:g} m of lon {site.lon}, lat {site.lat}. "
            "Are the two swapped?"
            if site.node is None
            else f"node {site.node} is not in the strongly connected part of the road network."
        )
        raise InputError(f"{sources[row]}: {problem}")
    return nodes
