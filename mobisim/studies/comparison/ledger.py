"""The finished runs of a study, each saved as it comes in."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mobisim.errors import InputError
from mobisim.storage import atomic_file, atomic_folder
from mobisim.studies import results
from mobisim.studies.comparison.study import EXAMPLES, STUDY_FILE, mark_unfinished, read_study_file
from mobisim.studies.destination import held_in
from mobisim.studies.results import Result

FINISHED, LOCK = "finished", ".mobisim-lock"


class Ledger:
    """KPIs and example days by the key of their run. With no `folder`, they stay in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._kpis: dict[str, dict[str, Any]] = {}
        self._examples: dict[str, Result] = {}
        self._changed = False

    def kpis(self, key: str) -> dict[str, Any] | None:
        """Return a run's KPIs; None if it is not there, or is damaged."""
        if key not in self._kpis and self.folder:
            try:
                saved = json.loads((self.folder / FINISHED / f"{key}.json").read_bytes())
                self._kpis[saved["key"]] = dict(saved["kpis"])
            except (OSError, ValueError, KeyError, TypeError):
                return None
        return self._kpis.get(key)

    def example(self, key: str) -> Result | Path | None:
        """Return a run's whole result or the folder that holds it, if it was kept."""
        if not self.folder:
            return self._examples.get(key)
        folder = self.folder / EXAMPLES / key
        return folder if all((folder / name).is_file() for name in results.FILES) else None

    def add(self, key: str, kpis: dict[str, Any], example: Result | None) -> None:
        """Keep a finished run."""
        self._kpis[key] = kpis
        if not self.folder:
            self._examples |= {key: example} if example else {}
            return
        if not self._changed:  # an earlier study's tables must not pass for this one's
            mark_unfinished(self.folder)
            self._changed = True
        if example:
            with atomic_folder(self.folder / EXAMPLES / key, replace=True) as new:
                example.save(new)
        with atomic_file(self.folder / FINISHED / f"{key}.json") as path:
            path.write_text(json.dumps({"key": key, "kpis": kpis}), "utf-8")


def check_study_folder(folder: Path) -> None:
    """Raise unless `folder` is new, empty or a study's."""
    held = {name for name in held_in(folder) if not name.startswith(".mobisim-")}
    if STUDY_FILE in held:
        read_study_file(folder)
    elif held:
        raise InputError(
            f"{folder} holds other files, such as {min(held)}. Give --out a new or empty folder, "
            "or that of a study to resume."
        )


@contextmanager
def open_ledger(folder: Path | None, *, overwrite: bool) -> Iterator[Ledger]:
    """Hold a study's folder for the block. With `overwrite`, drop the runs that it has."""
    if folder is None:
        yield Ledger(None)
        return
    check_study_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another study is running in {folder}. Choose another --out.") from None
    with held:
        if overwrite:
            mark_unfinished(folder)
            for name in (FINISHED, EXAMPLES):
                shutil.rmtree(folder / name, ignore_errors=True)
        yield Ledger(folder)
