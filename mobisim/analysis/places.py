"""Where a run's nodes lie. Results hold no geometry, so it is found again, never downloaded."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from mobisim.analysis.saved_files import file_name, unchanged_file, unchanged_polygons
from mobisim.analysis.sources import Run, has_metres, setting
from mobisim.demand.instances.reading import instance_files, read_instance
from mobisim.errors import InputError
from mobisim.network.grid import grid_roads
from mobisim.network.osm import is_osm_data, roads_from_file
from mobisim.network.plane import Plane
from mobisim.network.roads import Roads
from mobisim.paths import cache_dir
from mobisim.scenario.inputs import Grid
from mobisim.scenario.validation import validate
from mobisim.storage import read_arrays

OSM_CREDIT = "© OpenStreetMap contributors, ODbL"
OSM_LICENCE = "https://www.openstreetmap.org/copyright"


class NoMap(InputError):
    """A run's places cannot be found."""


@dataclass(frozen=True, eq=False)
class Places:
    """The nodes of a run on a plane.

    Attributes
    ----------
    node_id, xy : (nodes,) the records' ids, and (nodes, 2) positions, in metres if `metric`.
    roads : None for a benchmark instance, which has no streets and no place on Earth.
    from_osm : whether maps must credit OpenStreetMap.
    note : what a reader should know of how the streets were found.
    """

    node_id: np.ndarray
    xy: np.ndarray
    roads: Roads | None = None
    metric: bool = True
    from_osm: bool = False
    note: str = ""

    @property
    def coordinates(self) -> np.ndarray:
        """Positions in `crs`."""
        return self.roads.lonlat if self.roads else self.xy

    @property
    def crs(self) -> str | None:
        """WGS 84, or None for a benchmark's own plane."""
        return "EPSG:4326" if self.roads else None

    def on_plane(self, coordinates: np.ndarray) -> np.ndarray:
        """Turn positions in `crs` into those of `xy`."""
        return Plane.around(self.roads.lonlat).to_metres(coordinates) if self.roads else coordinates

    def rows(self, nodes: pd.Series) -> np.ndarray:
        """Return the row of each node id, or -1 where it is missing."""
        rows = pd.Index(self.node_id).get_indexer(nodes.fillna(0).to_numpy(np.int64))
        return np.where(nodes.isna(), -1, rows)


def places_of(run: Run) -> Places:
    """Return the very places that `run` used, or raise `NoMap` with the reason."""
    try:
        return _instance_places(run) if setting(run, "demand.instance") else _road_places(run)
    except InputError as error:
        remedy = (
            "Run the scenario once on this machine" if _downloaded(run) else "Put the original back"
        )
        raise NoMap(f"No map can be drawn: {error} {remedy} to get maps.") from error


def _instance_places(run: Run) -> Places:
    path = Path(str(setting(run, "demand.instance")))
    files = [unchanged_file(run, file) for file in instance_files(path) or [path]]
    xy = read_instance(path if path.is_dir() else files[0], 1).xy
    return Places(np.arange(len(xy)), np.asarray(xy, float), metric=has_metres(run))


def _road_places(run: Run) -> Places:
    key, note = run.manifest.get("roads"), ""
    try:
        roads, from_osm = _rebuilt_roads(run)
        if key not in (None, roads.key):
            raise InputError("the scenario no longer gives the streets that the run used.")
    except InputError as error:
        if (cached := _cached_roads(key)) is None:
            raise
        roads, from_osm = cached, not setting(run, "network.grid")
        if not _downloaded(run):
            note = f"{error} The maps use the cache's copy of the run's own streets."
    return Places(roads.node_id, roads.xy_m, roads, from_osm=from_osm, note=note)


def _rebuilt_roads(run: Run) -> tuple[Roads, bool]:
    """Return the roads, and whether they are OpenStreetMap's."""
    if recorded := setting(run, "network.file"):
        path = unchanged_file(run, recorded)
        with path.open("rb") as file:
            head = file.read(1 << 16).lower()
        marked = is_osm_data(path) or any(mark in head for mark in (b"osm", b"openstreetmap"))
        box = setting(run, "network.box")
        return roads_from_file(path, box and tuple(box)), marked
    if recorded := setting(run, "network.grid.polygons"):
        layout = setting(run, "network.grid") | {"polygons": unchanged_polygons(run, recorded)}
        grid = validate(Grid, layout, f"the grid over {file_name(recorded)}")
        return grid_roads(**grid.model_dump()), False
    raise InputError(
        f"the streets of {_downloaded(run)} are not in this machine's cache, "
        "and the analysis downloads nothing."
    )


def _downloaded(run: Run) -> object:
    """Return the place or box whose streets the run downloaded, if it did."""
    area = setting(run, "network.place") or setting(run, "network.box")
    return None if setting(run, "network.file") else area


def _cached_roads(key: str | None) -> Roads | None:
    """Entries are named after their sources, which may be lost, so look at what each holds."""
    names = tuple(field.name for field in fields(Roads))
    for entry in cache_dir().glob("roads-*/*/"):
        try:
            roads = Roads(*read_arrays(entry, names))
        except (OSError, ValueError, EOFError):
            continue
        if roads.key == key:
            return roads
    return None
