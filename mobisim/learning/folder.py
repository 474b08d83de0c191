"""A trained policy, and the folder that stores it."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import ValidationError

from mobisim.errors import InputError
from mobisim.learning.cells import same_city
from mobisim.network.roads import Roads
from mobisim.scenario.values import Section

FORMAT_VERSION = 1
SETTINGS_FILE, WEIGHTS_FILE, CARD_FILE = "policy.json", "weights.safetensors", "README.md"


class BaseRecord(Section):
    """What is known of any trained policy."""

    format_version: int = FORMAT_VERSION
    policy: str
    cell_m: float = 0.0  # if it is tied to no city
    job: str  # a digest of the data and options
    complete: bool  # false if a time limit cut it short
    origin: dict[str, Any]  # the command, device, data and learning curve
    weights_sha256: str = ""

    def data_facts(self) -> dict[str, str]:
        """Return the model card's lines on what it was trained on."""
        return {
            "Streets": "; ".join(self.origin["streets"]),
            "Demand seen": ", ".join(self.origin["data"]) or "none: made-up requests",
        }

    def own_facts(self) -> dict[str, str]:
        """Return further lines for the model card's list."""
        return {}

    def appendix(self) -> list[str]:
        """Return lines to end the model card with."""
        return []

    def model_card(self) -> str:
        """Describe the policy in Markdown."""
        origin = self.origin
        facts = {
            "Device": origin["device"],
            "Training time": f"{origin['minutes']:.1f} min, workers: {origin['workers']}"
            + ("" if self.complete else ", cut short by the time limit"),
            **self.data_facts(),
            **({"Trained beside": f"`{origin['partner']}`"} if "partner" in origin else {}),
            **({"Started from": f"`{origin['source']}`"} if "source" in origin else {}),
            "Made by": f"mobisim {origin['version']}",
            **self.own_facts(),
        }
        heading = [f"# Model card: `{self.policy}`", "", "```sh", origin["command"], "```", ""]
        listed = [f"- **{name}:** {fact}" for name, fact in facts.items()]
        return "\n".join([*heading, *listed, *self.appendix()]) + "\n"


R = TypeVar("R", bound=BaseRecord, covariant=True)


@dataclass(frozen=True, eq=False)
class Stored(Generic[R]):
    """A policy's settings and arrays. `weights["cells"]` outlines the city that it fits."""

    RECORD: ClassVar[type[Any]]

    record: R
    weights: dict[str, np.ndarray]

    def covers(self, roads: Roads) -> bool:
        """Whether it was trained on the ground of `roads`."""
        return same_city(self.weights["cells"], self.record.cell_m, roads)

    def save(self, folder: Path) -> None:
        """Write the settings, weights and model card into an existing folder."""
        data = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in self.weights.items()})
        record = self.record.model_copy(update={"weights_sha256": hashlib.sha256(data).hexdigest()})
        (folder / WEIGHTS_FILE).write_bytes(data)
        (folder / SETTINGS_FILE).write_text(record.model_dump_json(indent=1) + "\n", "utf-8")
        (folder / CARD_FILE).write_text(record.model_card(), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a folder that `save` wrote."""
        try:
            record = cls.RECORD.model_validate(read_settings(folder))
        except ValidationError as error:
            raise _damaged(folder) from error
        data = _read(folder, WEIGHTS_FILE)
        if hashlib.sha256(data).hexdigest() != record.weights_sha256:
            raise InputError(
                f"{folder / WEIGHTS_FILE}: damaged, or from another policy. Train it again."
            )
        return cls(record, safetensors.numpy.load(data))


def score_name(curve: list[dict[str, float]]) -> str:
    """Return what a learning curve calls its validation figure."""
    return next(name for name in curve[0] if name not in ("round", "loss", "table"))


def read_settings(folder: Path) -> dict[str, Any]:
    """Return a trained folder's settings, which name its `policy`."""
    try:
        values = json.loads(_read(folder, SETTINGS_FILE))
        newer = values["format_version"] > FORMAT_VERSION
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise _damaged(folder) from error
    if newer:
        raise InputError(f"{folder}: trained by a newer mobisim. Upgrade to use it.")
    if not isinstance(values.get("policy"), str):
        raise _damaged(folder)
    return values


def check_source(held: str, name: str, usable: Collection[str]) -> None:
    """Raise unless the policy `name` can start from the weights of the policy `held`."""
    if held not in usable:
        raise InputError(
            f"policy.source is {held}, but {name} can start only from {' or '.join(usable)}."
        )


def _read(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except FileNotFoundError as error:
        raise InputError(f"{folder}: not a trained policy; it has no {name}.") from error


def _damaged(folder: Path) -> InputError:
    return InputError(f"{folder / SETTINGS_FILE}: damaged. Train it again.")
