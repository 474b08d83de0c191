"""Where the bundled files and the cache live."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import platformdirs

from mobisim.progress import log

PACKAGE = Path(__file__).resolve().parent


def bundled(name: str) -> Path:
    """Return the shipped `scenarios` or `policies` folder, in a wheel or in a checkout."""
    installed = PACKAGE / "_bundled"
    return (installed if installed.is_dir() else PACKAGE.parent) / name


def cache_dir() -> Path:
    """Return the cache folder: `MOBISIM_CACHE`, or the platform's place for caches.

    If that cannot be written, as for a user with no home, a temporary one serves this process.
    """
    return _writable_cache(os.environ.get("MOBISIM_CACHE"))


@cache
def _writable_cache(chosen: str | None) -> Path:
    try:
        folder = Path(chosen or platformdirs.user_cache_dir("mobisim")).expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
        trouble = "" if os.access(folder, os.W_OK) else f"{folder} is read-only"
    except (OSError, RuntimeError) as error:  # the latter if there is no home at all
        trouble = str(error)
    if not trouble:
        return folder
    log.warning(
        "The cache cannot be written (%s), so set-up is done afresh each time. To keep it, set "
        "MOBISIM_CACHE to a writable folder.",
        trouble,
    )
    folder = Path(tempfile.mkdtemp(prefix="mobisim-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["MOBISIM_CACHE"] = str(folder)  # for workers
    return folder
