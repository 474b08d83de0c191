"""Zone polygons, and the road nodes that belong to each."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mobisim.errors import InputError
from mobisim.network.plane import Plane
from mobisim.network.roads import NO_NODE, Roads
from mobisim.packing import refuse_bomb
from mobisim.progress import log
from mobisim.storage import cached_arrays, digest, file_hash

ID_COLUMNS = ("zone_id", "locationid", "location_id", "area_numbe", "zone", "id")
REDRAWS = 8
# A zone only touches the map if it has this few nodes, and this share of the usual density.
FEW_NODES, SPARSE = 5, 0.1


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

    @classmethod
    def joined(cls, parts: Sequence["Zones"]) -> "Zones":
        """Put sets of zones with different names together."""
        name, size, node = (
            np.concatenate([getattr(part, column) for part in parts])
            for column in ("name", "size", "node")
        )
        return cls(name, np.append(0, np.cumsum(size)), node)

    def find(self, column: Any) -> np.ndarray:
        """Return the zone that each cell of a pandas column names, or -1."""
        import pandas as pd

        code, spelled = pd.factorize(column, use_na_sentinel=False)
        return pd.Index(self.name).get_indexer(zone_names(pd.Series(spelled)))[code]

    def draw(self, zone: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a random node of each `zone`; `NO_NODE` for -1, or if it has none."""
        size = np.append(self.size, 0)[zone]
        place = self.first[zone] + rng.integers(size.clip(min=1))
        return np.append(self.node, np.int32(NO_NODE))[np.where(size > 0, place, -1)]

    def draw_apart(
        self, zone: np.ndarray, other: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Like `draw`, but try to avoid the nodes `other`, so that a trip goes somewhere."""
        node = self.draw(zone, rng)
        for _ in range(REDRAWS):
            stuck = np.flatnonzero(node == other)
            node[stuck] = self.draw(zone[stuck], rng)
        return node


def zone_names(column: Any) -> Any:
    """Spell a pandas column of zone ids one way, so that 7, 7.0 and ' 7' are one zone."""
    return column.astype(str).str.strip().str.replace(r"[.,]00?$", "", regex=True).str.casefold()


def read_polygons(path: Path) -> Any:
    """Return a GeoSeries in WGS 84 with one shape for each zone name."""
    import geopandas
    from shapely.errors import ShapelyError

    try:
        frame = geopandas.read_file(
            _within_archive(path) if path.suffix.lower() == ".zip" else path
        )
    except InputError:
        raise
    except (RuntimeError, ValueError, ShapelyError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a readable file of polygons: {error}") from error
    columns = {str(column).lower(): column for column in frame.columns}
    id_column = next((columns[name] for name in ID_COLUMNS if name in columns), None)
    if id_column is None:
        raise InputError(f"{path}: no column names the zones. Call one 'zone_id'.")
    if getattr(frame, "crs", None) is None:
        raise InputError(f"{path}: the polygons have no coordinate system. Save them with one.")
    shapes = frame.geometry.to_crs("EPSG:4326").make_valid()
    zones = shapes.to_frame().dissolve(zone_names(frame[id_column]).to_numpy()).geometry
    if zones.is_empty.all():
        raise InputError(f"{path}: no zone has an outline. Coordinates must be plain numbers.")
    if zones.is_empty.any():
        names = ", ".join(zones.index[zones.is_empty][:20])
        log.warning("%s: these zones have no readable outline: %s", path, names)
    return zones


def _within_archive(path: Path) -> str | Path:
    """GDAL does not look for a shapefile in an archive's folders."""
    with zipfile.ZipFile(path) as archive:
        refuse_bomb(path, sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    shapes = [name for name in names if name.lower().endswith(".shp")]
    return f"/vsizip/{path}/{shapes[0]}" if len(shapes) == 1 else path


def load_zones(path: Path, roads: Roads, snap_m: float, *, on_map: bool = False) -> Zones:
    """Find each zone's nodes: those inside it, or else the nearest one within `snap_m`.

    With `on_map`, a zone that only touches the map's edge gets none. All of its trips would
    otherwise begin at the foot of one bridge.
    """

    def compute() -> dict[str, np.ndarray]:
        import shapely

        polygons = read_polygons(path)
        plane = Plane.around(roads.lonlat)
        points = shapely.STRtree(shapely.points(roads.xy_m))
        shapes = shapely.transform(polygons.to_numpy(), plane.to_metres)
        inside = [np.sort(points.query(shape, predicate="intersects")) for shape in shapes]
        members = [
            nodes if len(nodes) else np.sort(points.query_nearest(shape, max_distance=snap_m))
            for shape, nodes in zip(shapes, inside, strict=True)
        ]
        if on_map:
            middles = shapely.point_on_surface(shapes)
            is_far = ~np.isin(np.arange(len(shapes)), points.query(middles, "dwithin", snap_m)[0])
            beyond = is_far & _is_sparse(np.array([*map(len, inside)]), shapely.area(shapes))
            members = [
                nodes[:0] if out else nodes for nodes, out in zip(members, beyond, strict=True)
            ]
        return vars(_zones(np.array(list(polygons.index), dtype=str), members))

    key = digest(file_hash(path), roads.key, snap_m, on_map)
    return Zones(*cached_arrays("zones", key, ("name", "first", "node"), compute))


def nodes_around(roads: Roads, lonlat: np.ndarray, radius_m: np.ndarray) -> Zones:
    """Return circles about some points as zones."""
    from scipy.spatial import KDTree

    plane = Plane.around(roads.lonlat)
    tree, centres_m = KDTree(roads.xy_m), plane.to_metres(lonlat.clip(-360, 360))
    members = tree.query_ball_point(centres_m, radius_m, return_sorted=True)
    return _zones(np.arange(len(lonlat)), members)


def _zones(name: np.ndarray, members: Sequence[Any]) -> Zones:
    first = np.cumsum([0, *map(len, members)])
    return Zones(name, first, np.concatenate([[], *members]).astype(np.int32))


def _is_sparse(nodes: np.ndarray, area: np.ndarray) -> np.ndarray:
    density = nodes / area.clip(min=1)
    usual = np.median(density[nodes > 0]) if nodes.any() else 0
    return (nodes <= FEW_NODES) & (density <= SPARSE * usual)
