"""Standard output for results, and standard error for all else."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

from mobisim.errors import writing
from mobisim.progress import log

if TYPE_CHECKING:
    from rich.console import Console


def reserve_standard_output() -> None:
    """Send what compiled libraries print to standard error, so that it cannot spoil `--json`.

    It lasts as long as the process, since C's buffers are written out only then.
    """
    if (own := sys.__stdout__) and own is sys.stdout and sys.stderr:
        sys.stdout = os.fdopen(os.dup(1), "w", encoding=own.encoding, errors=own.errors)
        os.dup2(2, 1)


def show(*lines: object) -> None:
    """Print results, in one piece, so that a reader such as `head` may leave early."""
    with writing("Standard output"):
        sys.stdout.write("".join(f"{line}\n" for line in lines))
        sys.stdout.flush()


def tell(*lines: object) -> None:
    """Print notices. Work goes on if nobody can read them."""
    with suppress(OSError):
        print(*lines, sep="\n", file=sys.stderr, flush=True)


def console(file: Any) -> "Console":
    """Return a console that takes text as it is."""
    from rich.console import Console

    return Console(file=file, markup=False, highlight=False, emoji=False)


@contextmanager
def working() -> Iterator[None]:
    """Show notices and progress while the block runs, and keep policies' prints off the results."""
    handler, level = _Bars() if sys.stderr.isatty() else _Lines(), log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        handler.close()


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


class _Bars(logging.Handler):
    def __init__(self) -> None:
        from rich import progress

        super().__init__()
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(20),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            console=console(sys.stderr),
        )
        self._tasks: dict[str, progress.TaskID] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if not hasattr(record, "step"):
            self._bars.console.print(record.getMessage(), soft_wrap=True)
            return
        task, done, total, detail = record.step
        if task not in self._tasks:
            self._bars.start()
            self._tasks[task] = self._bars.add_task(task, total=total, detail=detail)
        self._bars.update(self._tasks[task], completed=done, total=total, detail=detail)

    def close(self) -> None:
        if self._tasks:
            self._tasks.clear()
            self._bars.stop()
        super().close()
