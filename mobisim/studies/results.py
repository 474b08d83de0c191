"""The result of a run, and the folder that stores it."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from mobisim.errors import InputError
from mobisim.storage import atomic_folder, recover
from mobisim.studies.destination import absolute, check_destination

FORMAT_VERSION = 1
TABLES = ("requests", "legs", "vehicles")
FILES = ("kpis.json", "manifest.json", "scenario.yaml", *(f"{name}.parquet" for name in TABLES))


@dataclass(frozen=True, eq=False)
class Result:
    """One simulated day.

    Attributes
    ----------
    kpis : the figures that ``mobisim run --json`` prints.
    requests, legs, vehicles : a row for each request, movement and vehicle.
    scenario : every setting, defaults included.
    manifest : the policy, seed, versions and input hashes.
    """

    kpis: dict[str, Any]
    requests: pd.DataFrame = field(repr=False)
    legs: pd.DataFrame = field(repr=False)
    vehicles: pd.DataFrame = field(repr=False)
    scenario: dict[str, Any] = field(repr=False)
    manifest: dict[str, Any] = field(repr=False)

    def _repr_html_(self) -> str:
        rows = []
        for name, value in self.kpis.items():
            parts = value.items() if isinstance(value, dict) else [("", value)]
            rows += [(f"{name} {part}".strip(), _cell(figure)) for part, figure in parts]
        return pd.DataFrame(rows, columns=["KPI", "Value"]).to_html(index=False, border=0)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write a results folder, whole or not at all."""
        target = absolute(folder)
        check_destination(target, FILES, overwrite=overwrite)
        with atomic_folder(target, replace=overwrite) as new:
            self.write_files(new)

    def write_files(self, folder: Path) -> None:
        """Write a results folder's files into an existing folder."""
        for name in TABLES:
            getattr(self, name).to_parquet(
                folder / f"{name}.parquet", index=False, write_page_checksum=True
            )
        for name, values in (("kpis", self.kpis), ("manifest", self.manifest)):
            (folder / f"{name}.json").write_text(json.dumps(values, indent=2) + "\n", "utf-8")
        text = yaml.safe_dump(self.scenario, sort_keys=False, allow_unicode=True)
        (folder / "scenario.yaml").write_text(text, "utf-8")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "n/a" if value is None else str(value)


def load(folder: str | Path) -> Result:
    """Read a results folder."""
    recover(folder := absolute(folder))
    manifest = _read(folder, "manifest.json", json.loads)
    if not isinstance(version := manifest.get("format_version"), int):
        raise InputError(f"{folder}: not a whole results folder: manifest.json has no version.")
    if version > FORMAT_VERSION:
        raise InputError(f"{folder}: written by a newer mobisim. Upgrade to read it.")
    return Result(
        kpis=_read(folder, "kpis.json", json.loads),
        scenario=_read(folder, "scenario.yaml", yaml.safe_load),
        manifest=manifest,
        **{name: _read(folder, f"{name}.parquet", _table) for name in TABLES},
    )


def _read(folder: Path, name: str, parse: Callable[[bytes], Any]) -> Any:
    try:
        if not isinstance(found := parse((folder / name).read_bytes()), dict | pd.DataFrame):
            raise ValueError("it holds no keys")
    except (OSError, ValueError, yaml.YAMLError) as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{folder}: not a whole results folder: {name}: {reason}") from error
    return found


def _table(data: bytes) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(data), page_checksum_verification=True)
