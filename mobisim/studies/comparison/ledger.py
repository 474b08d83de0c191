"""The finished runs of a study, each saved as it comes in."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mobisim.errors import InputError, writing
from mobisim.storage import HIDDEN, atomic_file, atomic_folder, discard
from mobisim.studies import results
from mobisim.studies.comparison.folder import EXAMPLES, FINISHED, check_study_folder, mark_under_way
from mobisim.studies.results import Result

LOCK = f"{HIDDEN}lock"


class Ledger:
    """KPIs and example days by the key of their run. With no `folder`, they stay in memory.

    With `overwrite`, the folder's runs are passed over, and dropped once a new one has finished.
    """

    def __init__(self, folder: Path | None, *, overwrite: bool = False) -> None:
        self._folder, self._overwrite = folder, overwrite
        self._kpis: dict[str, dict[str, Any]] = {}
        self._examples: dict[str, Result | Path] = {}
        self._changed = False

    def kpis(self, key: str) -> dict[str, Any] | None:
        """Return a run's KPIs; None if it is not there, or is damaged."""
        if key not in self._kpis and self._folder and not self._overwrite:
            with suppress(OSError, ValueError, KeyError, TypeError):
                saved = json.loads((self._folder / FINISHED / f"{key}.json").read_bytes())
                self._kpis[saved["key"]] = dict(saved["kpis"])
        return self._kpis.get(key)

    def example(self, key: str) -> Result | Path | None:
        """Return a run's whole result or its folder; None if it was not kept, or is damaged."""
        if key not in self._examples and self._folder and not self._overwrite and self.kpis(key):
            with suppress(InputError):
                results.load(folder := self._folder / EXAMPLES / key)
                self._examples[key] = folder
        return self._examples.get(key)

    def add(self, key: str, kpis: dict[str, Any], example: Result | None) -> None:
        """Keep a finished run."""
        if self._folder:
            self._save(self._folder, key, kpis, example)
        self._kpis[key] = kpis
        if example:
            self._examples[key] = self._folder / EXAMPLES / key if self._folder else example

    def drop_earlier_examples(self) -> None:
        """Finish overwriting. The earlier study needed these until the new one was written."""
        if self._folder and self._overwrite:
            for folder in [*(self._folder / EXAMPLES).glob("*/")]:
                if folder.name not in self._examples:
                    discard(folder)

    def _save(self, folder: Path, key: str, kpis: dict[str, Any], example: Result | None) -> None:
        if not self._changed:
            mark_under_way(folder)
            if self._overwrite:
                discard(folder / FINISHED)
            self._changed = True
        if example:
            with atomic_folder(folder / EXAMPLES / key, replace=True) as new:
                example.write_files(new)
        with atomic_file(folder / FINISHED / f"{key}.json") as path:
            path.write_text(json.dumps({"key": key, "kpis": kpis}), "utf-8")


@contextmanager
def open_ledger(folder: Path | None, *, overwrite: bool) -> Iterator[Ledger]:
    """Hold a study's folder for the block, and clear away what a killed study left in it."""
    if folder is None:
        yield Ledger(None)
        return
    check_study_folder(folder)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(folder / LOCK).acquire(timeout=0)
        except Timeout:
            message = f"Another study is running in {folder}. Choose another --out."
            raise InputError(message) from None
    with held:
        for home in (folder, folder / FINISHED, folder / EXAMPLES):
            for left in [*home.glob(f"{HIDDEN}*/")]:
                shutil.rmtree(left, ignore_errors=True)
        yield Ledger(folder, overwrite=overwrite)
