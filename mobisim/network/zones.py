"""Zone polygons, and the road nodes that belong to each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mobisim.errors import InputError
from mobisim.network.plane import Plane
from mobisim.network.roads import Roads
from mobisim.storage import cached_arrays, digest, file_hash

ID_COLUMNS = ("zone_id", "locationid", "zone", "id")


@dataclass(frozen=True, eq=False)
class Zones:
    """Zone `i` is called `name[i]` and holds the nodes `node[first[i]:first[i + 1]]`."""

    name: np.ndarray
    first: np.ndarray
    node: np.ndarray

    @property
    def size(self) -> np.ndarray:
        """The number of nodes in each zone."""
        return np.diff(self.first)


def zone_names(column: Any) -> Any:
    """Spell a pandas column of zone ids one way, so that 7, 7.0 and ' 7' are one zone."""
    return column.astype(str).str.strip().str.removesuffix(".0").str.casefold()


def read_polygons(path: Path) -> Any:
    """Return a GeoSeries in WGS 84 with one shape for each zone name."""
    import geopandas

    try:
        frame = geopandas.read_file(path)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path}: not a readable file of polygons: {error}") from error
    columns = {str(column).lower(): column for column in frame.columns}
    id_column = next((columns[name] for name in ID_COLUMNS if name in columns), None)
    if id_column is None:
        raise InputError(f"{path}: no column names the zones. Call one 'zone_id'.")
    if getattr(frame, "crs", None) is None:
        raise InputError(f"{path}: the polygons have no coordinate system. Save them with one.")
    shapes = frame.geometry.to_crs("EPSG:4326").make_valid()
    return shapes.to_frame().dissolve(zone_names(frame[id_column]).to_numpy()).geometry


def load_zones(path: Path, roads: Roads, snap_m: float) -> Zones:
    """Find each zone's nodes: those inside it, or else the nearest one within `snap_m`."""

    def compute() -> dict[str, np.ndarray]:
        import shapely

        polygons = read_polygons(path)
        plane = Plane.around(roads.lonlat)
        points = shapely.STRtree(shapely.points(plane.to_metres(roads.lonlat)))
        members = []
        for shape in shapely.transform(polygons.to_numpy(), plane.to_metres):
            inside = points.query(shape, predicate="intersects")
            found = inside if len(inside) else points.query_nearest(shape, max_distance=snap_m)
            members.append(np.sort(found))
        return {
            "name": np.array(list(polygons.index), dtype=str),
            "first": np.cumsum([0, *map(len, members)]),
            "node": np.concatenate(members).astype(np.int32),
        }

    key = digest(file_hash(path), roads.key, snap_m)
    return Zones(*cached_arrays("zones", key, ("name", "first", "node"), compute))
