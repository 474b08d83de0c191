"""The one HTTP client: a deadline, a size limit, progress, and no partial answers."""

import time
from collections.abc import Mapping
from pathlib import Path

import requests
import urllib3

from mobisim import progress
from mobisim.errors import writing

CONNECT_S = 10
SILENCE_S = 200  # Overpass says nothing while it works
MAX_BYTES = 2 << 30
REPORTS = 10
HEADERS = {"User-Agent": "mobisim (fleet simulator)"}


def fetch(
    url: str, target: Path, *, deadline_s: float, params: Mapping[str, str] | None = None
) -> None:
    """Save an answer in `target`. Raises `OSError` unless all of it comes, and in time."""
    deadline = time.monotonic() + deadline_s
    timeout = min(CONNECT_S, deadline_s), min(SILENCE_S, deadline_s)
    with requests.get(url, params, headers=HEADERS, timeout=timeout, stream=True) as response:
        response.raise_for_status()
        if response.status_code != requests.codes.ok:
            raise OSError(f"the server answered with status {response.status_code}")
        expected, saved, reported_mb = response.raw.length_remaining or 0, 0, 0
        _save(target, "wb", b"")
        try:
            # read1 returns whatever has come, so a trickle cannot outlast the deadline.
            while chunk := response.raw.read1(1 << 16, decode_content=True):
                saved += _save(target, "ab", chunk)
                if max(expected, saved) > MAX_BYTES:
                    raise OSError(f"the answer is larger than the limit of {MAX_BYTES >> 30} GB")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"no complete answer within {deadline_s:g} s")
                reported_mb = _report(target.name, response.raw.tell(), expected, reported_mb)
        except urllib3.exceptions.HTTPError as error:
            raise OSError(f"the answer was cut short: {error}") from error


def _save(target: Path, mode: str, data: bytes) -> int:
    """Write apart from reading, so that a full disk is not taken for a bad connection."""
    with writing(target), target.open(mode) as file:
        return file.write(data)


def _report(name: str, received: int, expected: int, reported_mb: int) -> int:
    """Report progress now and then, and return the megabytes last reported."""
    done_mb, total_mb = received >> 20, expected >> 20
    due_mb = min(total_mb, reported_mb + total_mb // REPORTS) if total_mb else 2 * reported_mb
    if done_mb <= reported_mb or done_mb < due_mb:
        return reported_mb
    if total_mb:
        progress.report(f"Downloading {name}", done_mb, total_mb, "MB")
    else:
        progress.log.info("Downloading %s: %d MB so far", name, done_mb)
    return done_mb
