"""The findings of `mobisim check`, for the terminal."""

import textwrap
from collections.abc import Callable
from typing import Any

from mobisim.studies.wording import tally

LABEL_WIDTH, WIDTH = 18, 100


def _metres(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {metres:,.0f} m" for name, metres in figures.items())


def _speeds(hourly_kmh: list[float]) -> str:
    if len(set(hourly_kmh)) == 1:
        return f"{hourly_kmh[0]:g} km/h all day"
    return f"{', '.join(f'{speed:g}' for speed in hourly_kmh)} km/h, by the hour from 0:00"


def _calibration(fit: dict[str, Any]) -> str:
    error = fit["median_error"]
    judged = "" if error is None else f"; the median error on others is {error:.1%}"
    return f"by area, on {fit['trips']:,} trips{judged}"


def _columns(headers: dict[str, str]) -> str:
    return ", ".join(
        name if name == header else f"{header} as {name}" for name, header in headers.items()
    )


def _plain(value: object) -> str:
    return f"{value:,}" if isinstance(value, int | float) else str(value)


# A fact's label and wording. Any other is shown under its own name.
SHOWN: dict[str, tuple[str, Callable[[Any], str]]] = {
    "length_km": ("Length", "{:,.0f} km, counting each direction".format),
    "left_out": ("Left out", tally),
    "speed_kmh": ("Speeds", _speeds),
    "calibration": ("Calibrated", _calibration),
    "history": ("Learns from", ", ".join),
    "columns": ("Columns", _columns),
    "days": ("Days", lambda days: ", ".join(f"{day}\xa0({n:,})" for day, n in days.items())),
    "sampled": ("Sampled", lambda _: "the counts below are of about a million rows"),
    "dropped": ("Dropped", tally),
    "spread_s": ("Rounded times", "spread over {:g} s".format),
    "snap_m": ("Snapping distance", _metres),
    "depot_snap_m": ("Snapping distance", _metres),
}


def in_words(facts: dict[str, Any], scenario: str) -> str:
    """Lay out what `mobisim.check` returned."""
    sections = [("Network", facts["network"]), ("Demand", facts["demand"])]
    sections += [(f"{file['key']}: {file['path']}", file) for file in facts["files"]]
    lines = []
    for heading, section in [*sections, ("Fleet", facts["fleet"])]:
        lines.append(heading)
        for name, value in section.items():
            if value and name not in ("key", "path"):
                label, wording = SHOWN.get(name, (name.replace("_", " ").capitalize(), _plain))
                first = f"  {label:{LABEL_WIDTH}} "
                rest = " " * len(first)
                lines += textwrap.wrap(
                    wording(value),
                    WIDTH,
                    initial_indent=first,
                    subsequent_indent=rest,
                    break_on_hyphens=False,
                )
    lines += ["", *(f"Note: {note}" for note in facts["notes"])]
    lines.append(f"{scenario} is a valid {facts['kind']} scenario.")
    return "\n".join(lines).replace("\xa0", " ")
