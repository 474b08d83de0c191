"""Fetch a place's drivable streets from Nominatim and Overpass.

OSMnx's own client retries without end and accepts partial answers, so it is not used.
"""

import json
import time
from xml.etree import ElementTree

import requests

from mobisim.errors import InputError

CONNECT_S = 10
QUERY_S = 180
DEADLINE_S = 300
HEADERS = {"User-Agent": "mobisim (fleet simulator)"}

DRIVABLE = (
    '["highway"~"^((motorway|trunk|primary|secondary|tertiary)(_link)?'
    '|unclassified|residential|living_street|road)$"]'
    '["area"!="yes"]["access"!~"^(private|no)$"]["motor_vehicle"!="no"]["motorcar"!="no"]'
)


def download_streets(place: str, *, nominatim_url: str, overpass_url: str) -> bytes:
    """Return OSM XML that holds the drivable ways of `place` and their nodes."""
    try:
        found = json.loads(_fetch(nominatim_url, {"q": place, "format": "json", "limit": "10"}))
        area = next((hit for hit in found if hit.get("osm_type") == "relation"), None)
        if area is None:
            raise InputError(
                f"network.place: OpenStreetMap has no boundary named '{place}'. "
                "Give a city or district with its region and country."
            )
        query = (
            f"[out:xml][timeout:{QUERY_S}];rel({int(area['osm_id'])});map_to_area->.place;"
            f"way{DRIVABLE}(area.place);(._;>;);out;"
        )
        streets = _fetch(overpass_url, {"data": query})
        answer = ElementTree.fromstring(streets)
    except (OSError, json.JSONDecodeError, ElementTree.ParseError) as error:
        raise InputError(
            f"network.place: could not download '{place}' from OpenStreetMap "
            f"({type(error).__name__}: {error}). Check the connection, or set network.file to a "
            "saved GraphML graph."
        ) from error
    if (remark := answer.findtext("remark")) is not None:
        raise InputError(
            f"network.place: Overpass sent only part of '{place}' ({remark.strip()}). "
            "Try again later, or choose a smaller place."
        )
    if answer.find("way") is None:
        raise InputError(f"network.place: '{place}' has no drivable streets.")
    return streets


def _fetch(url: str, params: dict[str, str]) -> bytes:
    deadline = time.monotonic() + DEADLINE_S
    timeout = (CONNECT_S, QUERY_S + CONNECT_S)
    with requests.get(url, params, headers=HEADERS, timeout=timeout, stream=True) as response:
        response.raise_for_status()
        body = bytearray()
        for chunk in response.iter_content(1 << 16):
            body += chunk
            if time.monotonic() > deadline:
                raise TimeoutError(f"no complete answer within {DEADLINE_S} s")
    return bytes(body)
