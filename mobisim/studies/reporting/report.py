"""Write a run or a study as one HTML file."""

import os
from pathlib import Path

from mobisim.errors import InputError
from mobisim.storage import atomic_file
from mobisim.studies.destination import absolute, check_writable
from mobisim.studies.reporting.analysing import Source, opened
from mobisim.studies.reporting.report_file import REPORT_FILE, is_report
from mobisim.studies.reporting.run_page import run_page
from mobisim.studies.reporting.study_page import study_page
from mobisim.studies.results import Result


def report(folder: Source, out: str | Path | None = None, overwrite: bool = False) -> Path:
    """Write a report that opens offline, and return its path.

    Parameters
    ----------
    folder : a saved run or study; or a `Result` or `Study`, which needs `out`.
    out : the file to write, or a folder for it. By default, ``report.html`` in `folder`.
    overwrite : an earlier report is always replaced; this allows any other file to be.
    """
    source = opened(folder)
    home = absolute(folder) if isinstance(folder, str | os.PathLike) else None
    target = _target(home, out, overwrite)
    name = home.name if home else ""
    page = run_page(source, name) if isinstance(source, Result) else study_page(source, name)
    with atomic_file(target) as new:
        new.write_text(page.html(), "utf-8", "replace")
    return target


def _target(home: Path | None, out: str | Path | None, overwrite: bool) -> Path:
    target = home if out is None else absolute(out)
    if target is None:
        raise InputError("This result is not in a folder. Give `out`, the file to write.")
    if target.is_dir() or str(out).endswith(("/", os.sep)):
        target /= REPORT_FILE
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{target}: a report is a web page. Give --out a name ending in .html.")
    check_writable(target)
    if target.exists() and not (target.is_file() and (overwrite or is_report(target))):
        raise InputError(
            f"{target} exists and is not an earlier report. Choose another --out, or add "
            "--overwrite."
        )
    return target
