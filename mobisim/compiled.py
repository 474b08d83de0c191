"""The decorator that compiles kernels, and their on-disk cache."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from mobisim.paths import PACKAGE, cache_dir
from mobisim.progress import log
from mobisim.storage import digest

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _kernel_folder() -> str:
    # numba notices edits only to a kernel's own file, not to what it calls, so the folder is
    # named after every file that holds a kernel.
    sources = [path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))]
    kernels = [source for source in sources if b"mobisim.compiled" in source]
    key = digest(kernels, str(PACKAGE), numba.__version__, numba.config.BOUNDSCHECK)
    return str(cache_dir() / "kernels" / key)


def kernel(function: F) -> F:
    """Compile `function` with numba on first use, and keep the result in the cache."""
    return _compile(function)


def lean_kernel(function: F) -> F:
    """Like `kernel`, for inner loops that neither allocate nor return arrays.

    It skips reference counting, which otherwise costs two atomic operations an array a call.
    """
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: F, **options: bool) -> F:
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _kernel_folder()
    try:
        return cast(F, numba.njit(cache=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def announce_compiling() -> None:
    """Say so if no kernel has been compiled yet, since the wait looks like a hang."""
    if not any(Path(_kernel_folder()).rglob("*.nbi")):
        log.info("Compiling the simulator (first run only, about 10 s)")
