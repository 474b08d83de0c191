"""A flat map of one city, in metres."""

from dataclasses import dataclass

import numpy as np

METRES_PER_DEGREE = 111_195.0


@dataclass(frozen=True)
class Plane:
    """An equirectangular projection about (`lon`, `lat`); it needs no GIS library."""

    lon: float
    lat: float

    @classmethod
    def around(cls, lonlat: np.ndarray) -> "Plane":
        """Centre a plane on points of shape (n, 2)."""
        lon, lat = (lonlat.min(axis=0) + lonlat.max(axis=0)) / 2
        return cls(float(lon), float(lat))

    def to_metres(self, lonlat: np.ndarray) -> np.ndarray:
        """Return metres east and north of the centre, shape (n, 2)."""
        return (lonlat - (self.lon, self.lat)) * self._scale()

    def to_degrees(self, xy_m: np.ndarray) -> np.ndarray:
        """Invert `to_metres`."""
        return xy_m / self._scale() + (self.lon, self.lat)

    def _scale(self) -> np.ndarray:
        return METRES_PER_DEGREE * np.array([np.cos(np.radians(self.lat)), 1.0])


def nearest(targets: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row of `targets` nearest each of `points`, and how far it is in metres.

    Both hold finite (longitude, latitude) rows.
    """
    from scipy.spatial import KDTree

    plane = Plane.around(targets)
    distance_m, row = KDTree(plane.to_metres(targets)).query(plane.to_metres(points))
    return row.astype(np.int32), distance_m


def great_circle_m(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the metres over the globe between (longitude, latitude) rows."""
    return np.degrees(arc(one, other)) * METRES_PER_DEGREE


def arc(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the radians between points whose last axis is (longitude, latitude)."""
    one, other = np.radians(one), np.radians(other)
    half = np.sin((other - one) / 2) ** 2
    chord = half[..., 1] + np.cos(one[..., 1]) * np.cos(other[..., 1]) * half[..., 0]
    return 2 * np.arcsin(np.sqrt(chord.clip(max=1)))
