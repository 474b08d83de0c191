"""A trained policy, and the folder that stores it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import Field, ValidationError

from mobisim.errors import InputError
from mobisim.learning.terms import Terms
from mobisim.scenario.settings import Section
from mobisim.scenario.world import World

FORMAT_VERSION = 1
SETTINGS_FILE, WEIGHTS_FILE, CARD_FILE = "policy.json", "weights.safetensors", "README.md"


class Tuned(Section):
    """The terms found for one situation, and what tells that situation from others."""

    vehicles: int
    volume: float  # the share of the full demand
    load: float  # hours of riding asked for, for each vehicle-hour
    speed_kmh: float  # the mean over the day's hours
    fare_unit: float
    terms: Terms = Terms()

    @classmethod
    def describing(cls, world: World, vehicles: int, volume: float, fare_unit: float) -> "Tuned":
        """Describe a situation from its past days alone."""
        demand, city, typical = world.scenario.demand, world.city, world.typical
        length_m = city.distances.between(typical.origin, typical.destination)
        riding_s = (length_m / city.speeds.at(typical.request_s)).sum() * demand.sample * volume
        return cls(
            vehicles=vehicles,
            volume=demand.sample * demand.scale * volume,
            load=max(1e-9, riding_s / (vehicles * world.horizon_s)),
            speed_kmh=city.speeds.hourly_ms.mean() * 3.6,
            fare_unit=fare_unit,
        )

    def gap(self, other: "Tuned", *, load_known: bool) -> float:
        """How unlike two situations are. Scarcity of vehicles matters most."""
        thinness = self.volume / other.volume
        scarcity = (
            self.load / other.load if load_known else thinness * other.vehicles / self.vehicles
        )
        ratios = (scarcity, thinness, self.speed_kmh / other.speed_kmh)
        return float(np.abs(np.log(ratios)) @ (1, 0.5, 3))


class Record(Section):
    """All of a trained policy but its arrays."""

    format_version: int = FORMAT_VERSION
    policy: str
    cell_m: float
    discount: float
    hidden: int
    day_ends_s: float  # the clock time at which training days ended
    tuned: tuple[Tuned, ...] = Field(min_length=1)
    job: str  # a digest of the data and options
    complete: bool  # false if a time limit cut it short
    origin: dict[str, Any]  # the command, device, data and learning curve
    weights_sha256: str = ""


@dataclass(frozen=True, eq=False)
class Trained:
    """A policy's settings and arrays. `weights["cells"]` outlines the city that it fits."""

    record: Record
    weights: dict[str, np.ndarray]

    def save(self, folder: Path) -> None:
        """Write the settings, weights and model card into an existing folder."""
        data = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in self.weights.items()})
        record = self.record.model_copy(update={"weights_sha256": hashlib.sha256(data).hexdigest()})
        (folder / WEIGHTS_FILE).write_bytes(data)
        (folder / SETTINGS_FILE).write_text(record.model_dump_json(indent=1) + "\n", "utf-8")
        (folder / CARD_FILE).write_text(_model_card(record), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Trained":
        """Read a folder that `save` wrote."""
        try:
            values = json.loads((folder / SETTINGS_FILE).read_bytes())
            if values["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder}: trained by a newer mobisim. Upgrade to use it.")
            record, data = Record.model_validate(values), (folder / WEIGHTS_FILE).read_bytes()
        except FileNotFoundError as error:
            raise InputError(
                f"{folder}: not a trained policy; it has no {Path(error.filename).name}."
            ) from error
        except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError) as error:
            raise InputError(f"{folder / SETTINGS_FILE}: damaged. Train it again.") from error
        if hashlib.sha256(data).hexdigest() != record.weights_sha256:
            raise InputError(
                f"{folder / WEIGHTS_FILE}: damaged, or from another policy. Train it again."
            )
        return cls(record, safetensors.numpy.load(data))


def _model_card(record: Record) -> str:
    origin = record.origin
    facts = {
        "Device": origin["device"],
        "Training time": f"{origin['minutes']:.1f} min, workers: {origin['workers']}"
        + ("" if record.complete else ", cut short by the time limit"),
        "Streets": "; ".join(origin["streets"]),
        "Demand seen": ", ".join(origin["data"]) or "none: made-up requests",
        "Fits": "road graphs that cover the same ground; any other is refused",
        "Made by": f"mobisim {origin['version']}",
    }
    best: dict[float, float] = {}
    for check in origin["curve"]:
        table = check.get("table", 0)
        best[table] = max(best.get(table, 0.0), check["income_share"])
    if best:
        share = np.mean(list(best.values()))
        facts["Validation income"] = f"{share:.1%} of fares over the situations below, untuned"
    names = list(Terms.model_fields)
    rows = [
        [t.vehicles, t.volume, t.speed_kmh, t.load, *t.terms.model_dump().values()]
        for t in record.tuned
    ]
    lines = [
        f"# Model card: `{record.policy}`",
        "",
        "```sh",
        origin["command"],
        "```",
        "",
        *(f"- **{name}:** {fact}" for name, fact in facts.items()),
        "",
        "A run takes the terms of the most similar situation below. Load is hours of riding asked",
        "for, for each vehicle-hour.",
        "",
        f"| Vehicles | Share of demand | Mean km/h | Load | {' | '.join(names)} |",
        "|---" * (4 + len(names)) + "|",
        *(f"| {row[0]} | {' | '.join(f'{value:.3g}' for value in row[1:])} |" for row in rows),
    ]
    return "\n".join(lines) + "\n"
