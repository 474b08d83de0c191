"""What the worker processes of training and of studies have in common."""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

USUAL_WORKERS, MAX_WORKERS = 16, 256  # the most that are started unasked, and that can be asked for
DIED = "worker process died, as in a crash or for want of memory."


def default_workers() -> int:
    """Return one for each core that this process may use, up to `USUAL_WORKERS`."""
    import joblib

    return min(joblib.cpu_count(), USUAL_WORKERS)


@contextmanager
def spawning() -> Iterator[None]:
    """Ignore Ctrl-C for the moment that starting workers takes, so that they are born deaf to it.

    A terminal signals every process of a command, and each would print its own traceback.
    """
    if threading.current_thread() is not threading.main_thread():  # only that may set handlers
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def start_worker(parent: int, job: object = None) -> None:
    """Leave Ctrl-C and standard output to the `parent`, and do not outlive it.

    joblib reuses workers, with the worlds that they keep, only for an equal `job`.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    gc.set_threshold(200_000)  # as in the command line: importing torch makes many lasting objects
    threading.Thread(target=watch, daemon=True).start()
