"""Notices and progress, sent through `logging` so that only the command line prints."""

import logging

log = logging.getLogger("mobisim")


def report(task: str, done: int, total: int, detail: str = "") -> None:
    """Log that `done` of the `total` steps of `task` are finished."""
    log.info("%s %d/%d %s", task, done, total, detail, extra={"step": (task, done, total, detail)})
