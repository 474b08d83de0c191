"""Where the bundled files and the cache live."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent


def bundled(name: str) -> Path:
    """Return the shipped `scenarios` or `policies` folder, in a wheel or in a checkout."""
    installed = PACKAGE / "_bundled"
    return (installed if installed.is_dir() else PACKAGE.parent) / name


def cache_dir() -> Path:
    """Return the cache folder: `MOBISIM_CACHE`, or the platform's place for caches."""
    chosen = os.environ.get("MOBISIM_CACHE")
    return (
        Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("mobisim")
    )
