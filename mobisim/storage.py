"""Writes that are whole or absent, and the on-disk cache built on them."""

import hashlib
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TypeVar

import numpy as np
from filelock import FileLock

from mobisim.errors import writing
from mobisim.paths import cache_dir

T = TypeVar("T")

# Raise this when the meaning or layout of any cached entry changes.
CACHE_LAYOUT = 1
HIDDEN = ".mobisim-"  # starts the name of whatever is only there while writing


def file_hash(path: Path) -> str:
    """Return the SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """Return a short key that changes whenever any part does."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        state.update(b"\0")
    return state.hexdigest()[:20]


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `target` once the block succeeds."""
    with _staging(target) as folder:
        yield folder / target.name
        (folder / target.name).replace(target)


@contextmanager
def atomic_folder(target: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `target` once the block succeeds.

    A `target` that holds files is a `WriteError` unless `replace` is set.
    """
    with _staging(target) as folder:
        (new := folder / "new").mkdir()
        yield new
        recover(target)
        earlier = _set_aside(target)
        try:
            if replace and target.exists():
                if earlier.exists():
                    earlier.rename(folder / "earliest")
                target.rename(earlier)
            elif target.exists():
                target.rmdir()
            new.rename(target)
        except BaseException:
            recover(target)
            raise
        with suppress(OSError):
            earlier.rename(folder / "earlier")


def recover(target: Path) -> None:
    """Put a folder back, if the process that was replacing it died between the two renames."""
    with suppress(OSError):  # there is none, or `target` holds its successor
        _set_aside(target).rename(target)


def discard(target: Path) -> None:
    """Remove a folder, if it exists, all at once."""
    if target.exists():
        with _staging(target) as folder:
            target.rename(folder / "earlier")


def _set_aside(target: Path) -> Path:
    return target.parent / f"{target.name}.mobisim-earlier"


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    """Yield a new hidden folder beside `target`; whatever is not moved out of it is removed.

    So is what killed writers of `target` left. That is renamed first, so that a writer who is
    still alive fails, and cannot put half of its files in place.
    """
    shared = target.parent / f"{HIDDEN}{digest(target.name)}"
    folder = shared / uuid.uuid4().hex[:12]
    try:
        with writing(target):
            folder.mkdir(parents=True)
            for other in set(shared.iterdir()) - {folder}:
                with suppress(OSError):
                    shutil.rmtree(other.rename(folder / other.name))
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            shared.rmdir()


def cached(kind: str, key: str, build: Callable[[Path], None], read: Callable[[Path], T]) -> T:
    """Read a cache entry, first calling `build` on an empty folder if it is missing or damaged."""
    entry = cache_dir() / f"{kind}-{CACHE_LAYOUT}" / key
    with writing(entry):
        entry.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(entry.with_suffix(".lock")).acquire()
    with held:
        with suppress(Exception):  # readers of damaged files raise all sorts
            return read(entry)
        with atomic_folder(entry, replace=True) as folder:
            build(folder)
        return read(entry)


def cached_file(kind: str, key: str, name: str, write: Callable[[Path], None]) -> Path:
    """Return a file in the cache, first calling `write` with a path if it is missing or damaged."""

    def build(folder: Path) -> None:
        write(folder / name)
        (folder / "sha256").write_text(file_hash(folder / name))

    def whole(folder: Path) -> Path:
        if (folder / "sha256").read_text() != file_hash(folder / name):
            raise ValueError("the entry is damaged")
        return folder / name

    return cached(kind, key, build, whole)


def read_arrays(folder: Path, names: tuple[str, ...]) -> list[np.ndarray]:
    """Map the named `.npy` files of `folder` into memory, read-only."""
    return [np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in names]


def write_arrays(folder: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Save each array as a `.npy` file of its name."""
    for name, array in arrays.items():
        with (folder / f"{name}.npy").open("wb") as file:
            # Given a real file, NumPy writes through C, and misses a full disk in the last block.
            np.save(SimpleNamespace(write=file.write), array)


def cached_arrays(
    kind: str, key: str, names: tuple[str, ...], compute: Callable[[], Mapping[str, np.ndarray]]
) -> list[np.ndarray]:
    """Return the named arrays of `compute()`, which runs only if the cache lacks them."""

    def build(folder: Path) -> None:
        arrays = compute()
        write_arrays(folder, {name: arrays[name] for name in names})
        (folder / "checksum").write_bytes(_checksum(read_arrays(folder, names)))

    def read(folder: Path) -> list[np.ndarray]:
        arrays = read_arrays(folder, names)
        if (folder / "checksum").read_bytes() != _checksum(arrays):
            raise ValueError("the entry is damaged")
        return arrays

    return cached(kind, key, build, read)


def _checksum(arrays: list[np.ndarray]) -> bytes:
    parts = [(a.dtype, a.shape, zlib.crc32(a.ravel(order="K").view(np.uint8).data)) for a in arrays]
    return digest(parts).encode()
