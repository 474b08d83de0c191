"""How a command ends when it fails or is stopped: one line, and an exit code."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from mobisim.cli.terminal import tell
from mobisim.errors import InputError, WorkerError, interrupt_behind

RESEND_S = 0.05


@contextmanager
def clear_ending() -> Iterator[None]:
    """Exit with 2 on bad input, with 1 if the machine fails, and as shells do on a signal."""
    try:
        with _tidy_streams(), _sure_signals():
            yield
    except BaseException as error:
        if stop := interrupt_behind(error):
            _end("Interrupted. Whatever was saved is kept.", 128 + _signal_of(stop))
        if isinstance(error, MemoryError):
            _end(f"Error: out of memory. {error}".strip(), 1)
        if isinstance(error, InputError | OSError | WorkerError):
            _end(f"Error: {error}", 2 if isinstance(error, InputError) else 1)
        raise


def _end(message: str, code: int) -> NoReturn:
    with _tidy_streams():
        tell(message)
    sys.exit(code)


@contextmanager
def _sure_signals() -> Iterator[None]:
    """Clean up on SIGTERM as on Ctrl-C, and lose neither.

    Python drops an exception in a finaliser or in one of the compiler's callbacks, so a signal
    that lands there is sent again.
    """
    resending: dict[threading.Timer, KeyboardInterrupt] = {}

    def on_dropped(dropped: Any) -> None:
        if isinstance(stop := dropped.exc_value, KeyboardInterrupt):
            timer = threading.Timer(RESEND_S, os.kill, (os.getpid(), _signal_of(stop)))
            resending[timer] = stop
            timer.start()
        else:
            hook(dropped)

    hook, sys.unraisablehook = sys.unraisablehook, on_dropped
    handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)
        sys.unraisablehook = hook
        for timer in resending:
            timer.cancel()
        if resending:  # a callback that was cut short may have led to any error meanwhile
            raise resending.popitem()[1]


def _terminate(number: int, _: object) -> NoReturn:
    signal.signal(number, signal.SIG_DFL)  # a second one kills at once
    raise KeyboardInterrupt(number)


def _signal_of(stop: KeyboardInterrupt) -> int:
    return signal.SIGTERM if stop.args == (signal.SIGTERM,) else signal.SIGINT


@contextmanager
def _tidy_streams() -> Iterator[None]:
    """Drop output that cannot be written, which Python would try again on exit, and complain."""
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()  # if closed
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
