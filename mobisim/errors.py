"""The errors that are no fault of mobisim's. The command line prints them without a traceback."""

import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

# A policy that calls sys.exit has failed too, and must not end the program.
POLICY_FAULTS = (Exception, SystemExit)


class InputError(ValueError):
    """A scenario, data file, option or folder cannot be used as given."""


class PolicyError(InputError):
    """A policy failed, or made a decision that breaks the rules."""


class WriteError(OSError):
    """A place cannot be written, as when its disk is full."""


class WorkerError(RuntimeError):
    """A worker process died."""


@contextmanager
def writing(place: object) -> Iterator[None]:
    """Name `place` if the block cannot write, since a full disk's own error names nothing."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else f"the disk may be full; {error}"
        raise WriteError(f"{place}: cannot be written ({reason}).") from error


def policy_failure(subject: str, error: BaseException) -> PolicyError:
    """Return the error that says what `subject` raised, and in which line."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return PolicyError(
        f"{subject} raised {type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
    )


@contextmanager
def blaming(policy: str) -> Iterator[None]:
    """Report what the block raises as the policy's fault, unless it is already a clear error."""
    try:
        yield
    except (InputError, WriteError):
        raise
    except POLICY_FAULTS as error:
        raise policy_failure(f"Policy {policy}", error) from error


def interrupt_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """Return the Ctrl-C that led to `error`, if any. Kernels and imports turn one into others."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__  # unlike causes, contexts never form a loop
    return error


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest of `choices`, or lists them all."""
    names = sorted(choices)
    close = get_close_matches(word.lower(), names, n=1)
    if close:
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
