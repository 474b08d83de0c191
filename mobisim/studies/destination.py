"""Guard the places that commands write to, so that nothing a user saved is lost."""

import os
from collections.abc import Collection
from pathlib import Path

from mobisim.errors import InputError
from mobisim.storage import HIDDEN, recover
from mobisim.studies.reporting.report_file import REPORT_FILE, is_report


def absolute(name: str | Path) -> Path:
    """Return the place that a user names."""
    return Path(name).expanduser().resolve()


def check_writable(target: Path) -> None:
    """Raise unless a file or folder can be made at `target`."""
    parent = next((path for path in target.parents if path.exists()), target)
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{target}: cannot write in {parent}. Choose another --out.")


def check_file(target: Path, *, overwrite: bool) -> None:
    """Raise unless `target` is a new file, or may be overwritten."""
    check_writable(target)
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists. Choose another --out, or add --overwrite.")


def held_in(folder: Path) -> set[str]:
    """Return the names in an output folder. Raise if it cannot be one."""
    check_writable(folder)
    recover(folder)
    if not folder.exists():
        return set()
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if folder == Path.cwd():
        raise InputError(f"{folder} is the working directory. Give --out a folder of its own.")
    return {path.name for path in folder.iterdir()}


def check_destination(folder: Path, own_files: Collection[str], *, overwrite: bool) -> None:
    """Raise unless `folder` is new, empty, or may be overwritten and holds only `own_files`."""
    held = held_in(folder)
    if held & set(own_files):  # a report goes with what it reports, finished or not
        held -= {REPORT_FILE} if is_report(folder / REPORT_FILE) else set()
        held = {name for name in held if not name.startswith(HIDDEN)}
    if held and held != set(own_files):
        raise InputError(
            f"{folder} holds other files, such as {min(held - set(own_files) or held)}. "
            "Give --out a new or empty folder."
        )
    if held and not overwrite:
        raise InputError(f"{folder} holds earlier work. Choose another --out, or add --overwrite.")
