"""The decorators that compile kernels, their on-disk cache, and the arrays they take."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from mobisim.errors import interrupt_behind, writing
from mobisim.paths import PACKAGE, cache_dir
from mobisim.progress import log
from mobisim.storage import digest

NONE = -1  # in place of an index

# numba compiles a callee again for each plain constant that it is given, but not for NumPy's.
TRUE, FALSE = cast(bool, np.True_), cast(bool, np.False_)
ZERO = cast(int, np.int64(0))

OFTEN = 50  # calls, which cost about as much as making a shortcut

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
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


def shared_kernel(function: F) -> F:
    """Like `lean_kernel`, for one too long to copy into each of its callers."""
    return _compile(function, _nrt=False)


def vector_kernel(function: F) -> F:
    """Like `shared_kernel`, for sums of finite numbers that may be added in any order."""
    return _compile(function, _nrt=False, fastmath=True)


class Shortcuts:
    """Calls kernels whose arguments keep their types, as they do within one simulation.

    numba takes up to 7 µs a call to find the types of nested tuples. Once a kernel has been called
    often, its machine code is therefore entered directly, and nothing checks them.
    """

    def __init__(self) -> None:
        self._calls: Counter[Any] = Counter()
        self._entries: dict[Any, Any] = {}

    def __call__(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        if entry := self._entries.get(function):
            return entry(*arguments)
        self._calls[function] += 1
        if self._calls[function] == OFTEN:
            # A time that happens to be whole now must not have later ones cut to match it.
            hints = (part.annotation for part in signature(function).parameters.values())
            given = zip(hints, cast(tuple[Any, ...], arguments), strict=True)
            types = tuple(numba.typeof(0.0 if hint is float else value) for hint, value in given)
            self._entries[function] = cast(Any, function).compile(types)
        return function(*arguments)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Shortcuts, ()  # machine code cannot be copied to a worker


def record(**fields: str) -> np.dtype:
    """Return the type of an array whose rows kernels read by field name."""
    return np.dtype(list(fields.items()), align=True)


def read_only(array: np.ndarray) -> np.ndarray:
    """Lock `array` against writing, and return it."""
    array.setflags(write=False)
    return array


class _KernelCache(FunctionCache):
    """numba's cache, but a damaged entry is compiled again, and a full disk is named."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception as error:
            if interrupt_behind(error):
                raise
            with writing(self.cache_path):
                return self.flush()

    def save_overload(self, *arguments: Any) -> None:
        with writing(self.cache_path):
            super().save_overload(*arguments)


def _compile(function: F, **options: bool) -> F:
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _kernel_folder()
    try:
        compiled: Any = numba.njit(error_model="numpy", **options)(function)
        compiled._cache = _KernelCache(function)  # all that cache=True does, with numba's own class
        return cast(F, compiled)
    finally:
        numba.config.CACHE_DIR = users_folder


def announce_compiling(function: Callable[..., Any], what: str, seconds: int) -> None:
    """Say so if a kernel has yet to be compiled, since the wait looks like a hang."""
    stored = Path(_kernel_folder()).rglob(f"*.{function.__name__}-*.nbi")
    if not any(stored):
        log.info("Compiling %s (first run only, about %d s)", what, seconds)
