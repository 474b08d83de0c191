"""Write the analysis for spreadsheets and for GIS."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import geopandas
import pandas as pd
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from mobisim.analysis.fleet import by_vehicle, vehicle_states
from mobisim.analysis.places import OSM_CREDIT, OSM_LICENCE, NoMap, places_of
from mobisim.analysis.service import by_hour, by_zone, overall
from mobisim.analysis.tracks import request_points, routes
from mobisim.analysis.zoning import ZoneChoice
from mobisim.errors import InputError
from mobisim.progress import log
from mobisim.storage import atomic_file, atomic_folder
from mobisim.studies.comparison.folder import TABLES
from mobisim.studies.destination import absolute, check_destination, check_writable, held_in
from mobisim.studies.reporting.analysing import Source, opened, run_of
from mobisim.studies.results import Result
from mobisim.studies.tables import write_csv

RUN_TABLES = ("overall", "by_hour", "by_zone", "by_vehicle", "vehicle_states", "requests", "legs")


def export_csv(
    source: Source, folder: str | Path, *, zones: ZoneChoice = None, overwrite: bool = False
) -> Path:
    """Write a run's or a study's tables into a new folder, and return it.

    Text that a spreadsheet would take for a formula gets a leading apostrophe.
    `overwrite` allows a folder that holds an earlier export and nothing else.
    """
    found, target = opened(source), absolute(folder)
    own = held_in(target) & {f"{name}.csv" for name in (*RUN_TABLES, *TABLES)}
    check_destination(target, own, overwrite=overwrite)
    if isinstance(found, Result):
        tables = dict(_run_tables(found, zones))
    else:
        tables = {name: table for name in TABLES if len(table := getattr(found, name))}
    with atomic_folder(target, replace=overwrite) as new:
        for name, table in tables.items():
            write_csv(table, new / f"{name}.csv")
    return target


def _run_tables(run: Result, zones: ZoneChoice) -> Iterator[tuple[str, pd.DataFrame]]:
    for tabulate in (overall, by_hour, by_vehicle, vehicle_states):
        yield tabulate.__name__, tabulate(run).reset_index()
    try:
        yield "by_zone", by_zone(run, zones=zones).drop(columns="geometry").reset_index()
    except NoMap as error:
        log.warning("by_zone.csv is left out. %s", error)
    yield from (("requests", run.requests), ("legs", run.legs))


def export_geopackage(
    source: Source, file: str | Path, *, zones: ZoneChoice = None, overwrite: bool = False
) -> Path:
    """Write the layers `zones`, `requests`, `routes` and `streets`, and return the file."""
    run, target = run_of(source), absolute(file)
    if target.suffix.lower() != ".gpkg" or target.is_dir():
        raise InputError(f"{target}: give a file whose name ends in .gpkg.")
    check_writable(target)
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists. Choose another name, or pass overwrite=True.")
    places = places_of(run)
    layers = {
        "zones": by_zone(run, zones=zones).reset_index(),
        "requests": request_points(run),
        "routes": routes(run),
    }
    if roads := places.roads:
        ends = {"from_node": roads.node_id[roads.tail], "to_node": roads.node_id[roads.head]}
        lines = shapely.linestrings(roads.lonlat[[roads.tail, roads.head]].swapaxes(0, 1))
        layers["streets"] = geopandas.GeoDataFrame(
            ends | {"length_m": roads.length_m}, geometry=lines, crs=places.crs
        )
    credit = {"DESCRIPTION": f"Streets {OSM_CREDIT}, {OSM_LICENCE}"} if places.from_osm else None
    with atomic_file(target) as new, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")  # a benchmark has none
        try:
            for name, layer in layers.items():
                layer.to_file(new, layer=name, driver="GPKG", index=False, layer_metadata=credit)
        except (DataLayerError, DataSourceError) as error:  # GDAL's words for a full disk
            raise OSError(str(error)) from error
    return target
