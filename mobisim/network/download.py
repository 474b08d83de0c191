"""Fetch the drivable streets of a place or a box from Nominatim and Overpass."""

import json
from pathlib import Path
from xml.etree import ElementTree

from mobisim.errors import InputError, WriteError
from mobisim.network.access import STREETS
from mobisim.network.fetching import fetch
from mobisim.network.sketch import Box

QUERY_S = 180
DEADLINE_S = 600
MAX_BOX_DEGREES = 3.0
MAX_SEARCH_BYTES = 1 << 20


def download_streets(
    area: str | Box, target: Path, *, nominatim_url: str, overpass_url: str
) -> None:
    """Save OSM XML that holds the streets of `area` and their nodes."""
    key, name = ("place", f"'{area}'") if isinstance(area, str) else ("box", "the box")
    streets = f'way["highway"~"^({"|".join(STREETS)})$"]'
    try:
        if isinstance(area, str):
            boundary = _boundary(area, nominatim_url, target)
            search = f"{boundary};map_to_area->.place;{streets}(area.place)"
        else:
            search = f"{streets}({_corners(area)})"
        query = f"[out:xml][timeout:{QUERY_S}];{search};(._;>;);out;"
        fetch(overpass_url, target, params={"data": query}, deadline_s=DEADLINE_S)
        remark = _remark(target)
    except WriteError:
        raise
    except (OSError, ElementTree.ParseError) as error:
        raise InputError(
            f"network.{key}: could not download {name} from OpenStreetMap "
            f"({type(error).__name__}: {error}). Check the connection, or set network.file to a "
            "saved map."
        ) from error
    if remark is not None:
        raise InputError(
            f"network.{key}: Overpass sent only part of {name} ({remark.strip()}). "
            f"Try again later, or choose a smaller {key}."
        )


def _boundary(place: str, url: str, scratch: Path) -> str:
    """Return the Overpass statement that selects a place's boundary."""
    fetch(url, scratch, params={"q": place, "format": "json", "limit": "10"}, deadline_s=DEADLINE_S)
    try:
        with scratch.open("rb") as file:
            hits = json.loads(file.read(MAX_SEARCH_BYTES))
        found = [int(hit["osm_id"]) for hit in hits if hit.get("osm_type") == "relation"]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise OSError("the answer is not a list of places") from error
    if not found:
        raise InputError(
            f"network.place: OpenStreetMap has no boundary named '{place}'. "
            "Give a city or district with its region and country."
        )
    return f"rel({found[0]})"


def _corners(box: Box) -> str:
    west, south, east, north = box
    if max(east - west, north - south) > MAX_BOX_DEGREES:
        raise InputError(
            f"network.box: a download spans at most {MAX_BOX_DEGREES:g} degrees each way. "
            "Give west, south, east, north, or set network.file to an extract."
        )
    return f"{south:.7f},{west:.7f},{north:.7f},{east:.7f}"


def _remark(path: Path) -> str | None:
    """Overpass reports running out of time or memory inside an answer that looks whole."""
    events = ElementTree.iterparse(path, ("start", "end"))
    _, root = next(events)
    for event, element in events:
        if event == "end" and element.tag == "remark":
            return element.text or ""
        root.clear()
    return None
