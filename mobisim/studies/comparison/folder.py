"""The folder that stores a study."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from mobisim.errors import InputError
from mobisim.progress import log
from mobisim.storage import HIDDEN, atomic_file
from mobisim.studies import results
from mobisim.studies.comparison.study import Study
from mobisim.studies.destination import absolute, held_in
from mobisim.studies.reporting.report_file import REPORT_FILE, is_report
from mobisim.studies.tables import with_nulls, write_csv

FORMAT_VERSION = 1
STUDY_FILE, FINISHED, EXAMPLES = "study.json", "finished", "examples"
TABLES = ("runs", "comparison", "timings", "sizing")
FACTS = ("summary", "notes", "policies", "swept", "kpi", "best", "failed", "scenario", "manifest")
RESUME = "Repeat its command to resume it."


class _Damaged(InputError):
    """A study file cannot be read. The study's saved runs can make it again."""

    def __init__(self, folder: Path, error: Exception) -> None:
        super().__init__(
            f"{folder / STUDY_FILE}: damaged, or not a study's ({error}). Repeat the study's "
            "command to make it again from the saved runs."
        )


def check_study_folder(folder: Path) -> None:
    """Raise unless `folder` is new, empty or a study's."""
    held = {name for name in held_in(folder) if not name.startswith(HIDDEN)}
    if held and STUDY_FILE not in held:
        raise InputError(
            f"{folder} holds other files, such as {min(held)}. Give --out a new or empty folder, "
            "or that of a study to resume."
        )
    try:
        if held:
            _read(folder)
    except _Damaged:
        if FINISHED not in held:
            raise


def mark_under_way(folder: Path) -> None:
    """Claim `folder` for a study whose tables are yet to come.

    An earlier study there stays whole until they do, but is marked so as not to pass for them.
    """
    try:
        values = _read(folder)
    except _Damaged:
        values = {"finished": False}
    with atomic_file(folder / STUDY_FILE) as path:
        path.write_bytes(_encoded(values | {"followed": True} if values["finished"] else values))


def write_study(study: Study, folder: Path) -> None:
    """Write a study into the folder that holds its runs."""
    tables = {name: getattr(study, name) for name in TABLES}
    values = {"finished": True} | {name: getattr(study, name) for name in FACTS}
    values["examples"] = {
        name: kept.name for name, kept in study.examples.items() if isinstance(kept, Path)
    }
    values["tables"] = {name: _columns_of(table) for name, table in tables.items()}
    file, data = folder / STUDY_FILE, _encoded(values)
    outdated = [f"{name}.csv" for name, table in tables.items() if table.columns.empty]
    if is_report(folder / REPORT_FILE) and file.read_bytes() != data:
        outdated.append(REPORT_FILE)  # it would pass for this study's
    with ExitStack() as staged:  # all are written before any takes its place, the study file last
        staged.enter_context(atomic_file(file)).write_bytes(data)
        for name, table in tables.items():
            if not table.columns.empty:
                write_csv(table, staged.enter_context(atomic_file(folder / f"{name}.csv")))
        for name in outdated:
            (folder / name).unlink(missing_ok=True)


def load(folder: str | Path) -> results.Result | Study:
    """Read the folder of a run or of a study."""
    folder = absolute(folder)
    if not (folder / STUDY_FILE).is_file():
        return results.load(folder)
    values = _read(folder)
    if not values["finished"]:
        raise InputError(f"{folder}: the study is unfinished. {RESUME}")
    if values.get("followed"):
        log.warning("%s: this is an earlier study; the latest is unfinished. %s", folder, RESUME)
    try:
        examples = {n: folder / EXAMPLES / Path(key).name for n, key in values["examples"].items()}
        return Study(
            **{name: values[name] for name in FACTS},
            **{name: _table_of(values["tables"][name]) for name in TABLES},
            examples=examples,
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise _Damaged(folder, error) from error


def _read(folder: Path) -> dict[str, Any]:
    try:
        values = json.loads((folder / STUDY_FILE).read_bytes())
        newer, _ = values["format_version"] > FORMAT_VERSION, values["finished"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _Damaged(folder, error) from error
    if newer:
        raise InputError(f"{folder}: written by a newer mobisim. Upgrade to read it.")
    return values


def _encoded(values: dict[str, Any]) -> bytes:
    text = json.dumps({"format_version": FORMAT_VERSION, **values}, indent=1, default=str)
    return f"{text}\n".encode()


def _columns_of(table: pd.DataFrame) -> dict[str, Any]:
    plain = with_nulls(table)
    return {n: {"type": str(table[n].dtype), "values": plain[n].tolist()} for n in table.columns}


def _table_of(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({n: pd.Series(c["values"], dtype=c["type"]) for n, c in columns.items()})
