"""Keep the day that is being judged out of what policies learn from."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from mobisim.progress import log


def past_days(
    history: Iterable[Path], replayed: Path | None, hashes: Mapping[Path, str]
) -> list[Path]:
    """Return the past days' files, less any copy of the replayed day."""
    past = []
    for path in history:
        if replayed and hashes[path] == hashes[replayed]:
            log.warning("demand.history repeats the replayed day, which is left out of the history")
        else:
            past.append(path)
    return past
